//! The `db` server. The functions here check what must hold on every database.

#[cfg(unix)]
mod postgres;
mod sqlite;

use gateway_servers::{Builtin, Context, db::Db};
use serde_json::{Value, json};

use crate::{Client, column, refusal};

const SHOP: &str = "
CREATE TABLE users (id integer PRIMARY KEY, name text NOT NULL, balance bigint);
CREATE TABLE orders (id integer PRIMARY KEY, buyer integer REFERENCES users);
CREATE VIEW rich AS SELECT name FROM users WHERE balance > 0;
INSERT INTO users VALUES (1, '用户', 9007199254740993), (2, 'it''s', NULL);
";
const COUNTING: &str = "WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c)";

async fn rows(db: &Client, sql: &str, params: Value) -> Value {
    db.ok("query", json!({"sql": sql, "params": params})).await["rows"].clone()
}

async fn values_are_bound_and_keep_their_digits(db: &Client) {
    let found = db
        .ok("query", json!({"sql": "SELECT name, id, balance FROM users ORDER BY id; -- all"}))
        .await;
    let expected = json!({
        "columns": ["name", "id", "balance"], "row_count": 2, "truncated": false,
        "rows": [{"id": 1, "name": "用户", "balance": "9007199254740993"},
                 {"id": 2, "name": "it's", "balance": null}],
    });
    assert_eq!(found, expected);
    let by_name = "SELECT id FROM users WHERE name = $2 AND id + 0 > $1";
    assert_eq!(rows(db, by_name, json!([0, "it's"])).await, json!([{"id": 2}]));
    assert_eq!(rows(db, by_name, json!([0, "' OR ''='"])).await, json!([]));
    assert_eq!(rows(db, by_name, json!([0, null])).await, json!([]));
    let by_balance = "SELECT id FROM users WHERE balance = $1";
    for exact in [json!([9_007_199_254_740_993_u64]), json!(["9007199254740993"])] {
        assert_eq!(rows(db, by_balance, exact).await, json!([{"id": 1}]));
    }
    assert_eq!(rows(db, "SELECT 1 AS a, 2 AS a", json!([])).await, json!([{"a": 1, "a_2": 2}]));

    db.fails("query", json!({"sql": by_balance}), "takes 1 value(s), but `params` has 0").await;
    db.fails("query", json!({"sql": by_balance, "params": [1e25]}), "as a string").await;
    db.fails("query", json!({"sql": by_balance, "params": [[1]]}), "params[0]").await;
    db.fails("query", json!({"sql": "SELECT nonsense FROM users"}), "nonsense").await;
    db.fails("query", json!({"sql": "SELECT 1\0 + 1"}), "NUL").await;
    db.fails("query", json!({"sql": "-- nothing"}), "The database").await;
}

async fn nothing_writes(db: &Client, also: &[&str]) {
    let everything = "SELECT * FROM users ORDER BY id";
    let before = (rows(db, everything, json!([])).await, db.ok("list_tables", json!({})).await);
    let writes = [
        "DELETE FROM users",
        "UPDATE users SET name = '' RETURNING id",
        "WITH w AS (SELECT 3) INSERT INTO users SELECT *, '', 0 FROM w RETURNING id",
        "DROP VIEW rich",
        "CREATE TEMP TABLE t (a integer)",
        "COMMIT",
        "VACUUM",
    ];
    for sql in writes.iter().chain(also) {
        db.fails("query", json!({"sql": sql}), "read-only").await;
        db.call("explain", json!({"sql": sql})).await;
        db.call("explain", json!({"sql": format!("ANALYZE {sql}")})).await;
    }
    for tool in ["query", "explain"] {
        db.fails(tool, json!({"sql": "SELECT 1; COMMIT; DELETE FROM users"}), "one at a time")
            .await;
    }
    let after = (rows(db, everything, json!([])).await, db.ok("list_tables", json!({})).await);
    assert_eq!(before, after);
}

/// `long` is an expression for a string of 20,000 bytes, in words.
async fn results_are_bounded(db: &Client, long: &str) {
    let endless = format!("{COUNTING} SELECT n FROM c");
    for (limit, expected) in [(json!(null), 100), (json!(3), 3), (json!(1_000_000), 1000)] {
        let found = db.ok("query", json!({"sql": endless, "limit": limit})).await;
        assert_eq!((&found["row_count"], &found["truncated"]), (&json!(expected), &json!(true)));
    }
    let exact = db.ok("query", json!({"sql": "SELECT id FROM users", "limit": 2})).await;
    assert_eq!(exact["truncated"], false);
    let wide =
        db.ok("query", json!({"sql": format!("{COUNTING} SELECT {long} AS v FROM c")})).await;
    assert_eq!(wide["row_count"], 7);
    let note = wide["note"].as_str().unwrap();
    assert!(note.contains("too large") && note.contains("cut at 16 KiB"), "{note}");
    db.fails("query", json!({"sql": format!("SELECT 1{}", ", 1".repeat(256))}), "256 columns")
        .await;
}

async fn tables_and_plans_are_described(db: &Client) {
    let all = db.ok("list_tables", json!({})).await;
    assert_eq!(column(&all["tables"], "name"), ["orders", "rich", "users"]);
    assert_eq!(column(&all["tables"], "kind"), ["table", "view", "table"]);
    let [id, buyer] = [0, 1].map(|at| &all["tables"][0]["columns"][at]);
    assert_eq!((&id["primary_key"], &id["nullable"]), (&json!(true), &json!(false)));
    assert_eq!((&buyer["references"], &buyer["nullable"]), (&json!("users"), &json!(true)));
    assert!(buyer["type"].as_str().unwrap().eq_ignore_ascii_case("integer"));
    for (filter, expected) in [
        (json!({"table": "USER"}), vec!["users"]),
        (json!({"table": "%"}), vec![]),
        (json!({"schema": "none"}), vec![]),
        (json!({"offset": 2}), vec!["users"]),
    ] {
        assert_eq!(column(&db.ok("list_tables", filter).await["tables"], "name"), expected);
    }
    // Were it run, this would never end.
    let sql = format!("{COUNTING} SELECT count(*) FROM c, users WHERE id = $1");
    let plan = db.ok("explain", json!({"sql": sql, "params": [1]})).await["plan"].to_string();
    assert!(plan.contains("users") && plan.contains("\\n  "), "{plan}");
}

#[tokio::test]
async fn a_bad_url_is_refused_without_being_quoted() {
    for (options, expected) in [
        (json!({"url": "mysql://a:hush@localhost/b"}), "must start with"),
        (json!({"url": "postgres://a:x@localhost/b?hush=1"}), "percent-encoded"),
        (json!({"url": "postgres://a:hush@/b"}), "must name a host"),
        (json!({"url": "postgres://a:x@hush@localhost/b"}), "write it as %40"),
        (json!({"url": "postgres://a:hush@localhost/b?port=6000"}), "as HOST:PORT"),
        (json!({"url": "sqlite:"}), "names no file"),
        (json!({"url": "sqlite:a.db", "seed": "a.sql"}), "`seed` needs"),
        (json!({"max_rows": 0}), "from 1 to"),
    ] {
        let error = Builtin::Db.check(&options).unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("hush"), "{error}");
    }
    assert!(
        refusal(Builtin::Db, json!({}), &Context::default()).await.contains("`url` is missing")
    );
    let db = Db::from_entry(&json!({"url": "postgres://a:hush@localhost/b"}), &Context::default());
    assert!(!format!("{:?}", db.unwrap()).contains("hush"));
}
