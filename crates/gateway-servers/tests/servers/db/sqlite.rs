//! `db` on SQLite.

use std::fs;

use gateway_servers::{Builtin, Context};
use rusqlite::Connection;
use serde_json::json;
use tempfile::TempDir;

use super::{COUNTING, SHOP, rows};
use crate::{Client, column, refusal, rerun_with, start, until, within};

fn shop(sql: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    Connection::open(folder.path().join("shop.db")).unwrap().execute_batch(sql).unwrap();
    folder
}

async fn open(folder: &TempDir) -> Client {
    start(Builtin::Db, json!({"url": "sqlite:shop.db"}), &within(folder.path())).await
}

#[tokio::test]
async fn a_file_is_read() {
    let folder = shop(SHOP);
    let db = open(&folder).await;
    super::values_are_bound_and_keep_their_digits(&db).await;
    super::results_are_bounded(&db, "replace(hex(zeroblob(10000)), '00', 'a ')").await;
    super::tables_and_plans_are_described(&db).await;
    let kinds =
        rows(&db, "SELECT ? AS a, ? AS b, x'00ff' AS c, 1e999 AS d", json!([0.1, true])).await;
    assert_eq!(kinds, json!([{"a": 0.1, "b": 1, "c": "\\x00ff", "d": "inf"}]));
    db.fails("query", json!({"sql": "SELECT zeroblob(1000000000)"}), "too big").await;
}

#[tokio::test]
async fn neither_a_file_nor_a_seeded_database_can_be_changed() {
    let folder = shop(SHOP);
    fs::write(folder.path().join("seed.sql"), format!("\u{feff}{}", SHOP.replace('\n', "\r\n")))
        .unwrap();
    let seeded = json!({"url": "sqlite::memory:", "seed": "seed.sql"});
    let seeded = start(Builtin::Db, seeded, &within(folder.path())).await;
    let before = fs::read(folder.path().join("shop.db")).unwrap();
    let other = folder.path().join("other.db");
    let also = [
        &format!("ATTACH '{}' AS other", other.display()),
        &format!("VACUUM INTO '{}'", other.display()),
        "PRAGMA query_only = off",
        "PRAGMA user_version = 7",
        "PRAGMA journal_mode = wal",
        "PRAGMA writable_schema = on",
        "ANALYZE",
    ];
    for db in [open(&folder).await, seeded] {
        super::nothing_writes(&db, &also).await;
        db.fails("query", json!({"sql": "SELECT load_extension('none')"}), "not authorized").await;
        assert_eq!(rows(&db, "PRAGMA table_info(users)", json!([])).await[1]["name"], "name");
    }
    assert_eq!(fs::read(folder.path().join("shop.db")).unwrap(), before);
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[tokio::test]
async fn virtual_tables_broken_views_and_live_writers_are_served() {
    let folder = shop(
        "PRAGMA journal_mode = wal; CREATE VIRTUAL TABLE notes USING fts5 (body);
         CREATE VIRTUAL TABLE places USING rtree (id, low, high);
         CREATE VIEW broken AS SELECT * FROM gone;",
    );
    let db = open(&folder).await;
    let writer = Connection::open(folder.path().join("shop.db")).unwrap();
    writer.execute_batch("INSERT INTO notes VALUES ('fresh bread')").unwrap();
    assert_eq!(
        rows(&db, "SELECT * FROM notes('bread')", json!([])).await,
        json!([{"body": "fresh bread"}])
    );
    assert_eq!(rows(&db, "SELECT * FROM places", json!([])).await, json!([]));
    let tables = db.ok("list_tables", json!({})).await;
    assert_eq!(column(&tables["tables"], "name"), ["broken", "notes", "places"]);
}

#[tokio::test]
async fn no_statement_is_deep_enough_to_overflow_the_stack() {
    let db = start(Builtin::Db, json!({"url": "sqlite::memory:"}), &Context::default()).await;
    let chain: String = (1..2300).map(|n| format!(",t{n} AS(SELECT*FROM t{})", n - 1)).collect();
    for sql in [
        "END;".repeat(16_000),
        format!("SELECT 1{}", "+1".repeat(998)),
        format!("SELECT {}1{}", "(".repeat(30_000), ")".repeat(30_000)),
        format!("{}SELECT 1{}", "SELECT*FROM(".repeat(400), ")".repeat(400)),
        format!("WITH t0 AS(SELECT 1){chain}SELECT*FROM t2299"),
    ] {
        assert!(sql.len() < 64 * 1024);
        db.call("query", json!({"sql": sql})).await;
        assert_eq!(rows(&db, "SELECT 1 AS a", json!([])).await, json!([{"a": 1}]));
    }
}

#[tokio::test]
async fn many_tables_come_in_pages() {
    let tables: String = (100..250).map(|number| format!("CREATE TABLE t{number} (a);")).collect();
    let folder = shop(&format!("BEGIN; {tables} COMMIT"));
    let db = open(&folder).await;
    assert_eq!(db.ok("list_tables", json!({})).await["next_offset"], 100);
    let rest = db.ok("list_tables", json!({"offset": 100})).await;
    assert_eq!((&rest["tables"][0]["name"], &rest["truncated"]), (&json!("t200"), &json!(false)));
}

#[tokio::test]
async fn an_endless_query_is_stopped_by_its_limit_or_its_caller() {
    let folder = shop(SHOP);
    let endless = json!({"sql": format!("{COUNTING} SELECT count(*) FROM users, c")});
    let hasty = json!({"url": "sqlite:shop.db", "timeout_ms": 1});
    let hasty = start(Builtin::Db, hasty, &within(folder.path())).await;
    hasty.fails("query", endless.clone(), "longer than its limit of 1ms").await;

    // While the query runs, it holds a lock that keeps a writer out.
    let writer = Connection::open(folder.path().join("shop.db")).unwrap();
    writer.busy_timeout(std::time::Duration::ZERO).unwrap();
    let free = || writer.execute_batch("BEGIN EXCLUSIVE; COMMIT").is_ok();
    let patient = json!({"url": "sqlite:shop.db", "timeout_ms": 600_000});
    let patient = start(Builtin::Db, patient, &within(folder.path())).await;
    patient.cancel("query", endless, async || !free()).await;
    until(async || free()).await;
}

#[tokio::test]
async fn what_cannot_be_opened_is_named() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("text"), "neither SQL nor a database, but plain words").unwrap();
    let late = "-- café\r\nCREATE TABLE t (a);\r\nINSERT INTO t\r\nVALUS (1);\r\nSELECT 1;";
    fs::write(folder.path().join("late"), late).unwrap();
    fs::write(folder.path().join("wide"), "C\0R\0E\0A\0T\0E\0").unwrap();
    fs::write(folder.path().join("latin"), b"\n-- caf\xe9").unwrap();
    fs::File::create(folder.path().join("huge")).unwrap().set_len((64 << 20) + 1).unwrap();
    for (options, expected) in [
        (json!({"url": "sqlite::memory:", "seed": "wide"}), "NUL character"),
        (json!({"url": "sqlite::memory:", "seed": "latin"}), "line 2 is not UTF-8"),
        (json!({"url": "sqlite::memory:", "seed": "huge"}), "at most 64 MiB"),
        (json!({"url": "sqlite:missing.db"}), "missing.db`: there is no such file"),
        (json!({"url": "sqlite://text"}), "not a database"),
        (
            json!({"url": "sqlite::memory:", "seed": "text"}),
            "line 1: near \"neither\": syntax error",
        ),
        (json!({"url": "sqlite::memory:", "seed": "late"}), "line 4: near \"VALUS\""),
    ] {
        let error = refusal(Builtin::Db, options, &within(folder.path())).await;
        assert!(error.contains(expected), "{error}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 5);
}

#[tokio::test]
async fn a_seed_may_have_any_line_endings() {
    let folder = tempfile::tempdir().unwrap();
    for ending in ["\n", "\r\n", "\r"] {
        let seed = "CREATE TABLE t (a); -- a comment\nINSERT INTO t VALUES ('x\ny');";
        std::fs::write(folder.path().join("seed.sql"), seed.replace('\n', ending)).unwrap();
        let options = json!({"url": "sqlite::memory:", "seed": "seed.sql"});
        let db = crate::start(gateway_servers::Builtin::Db, options, &crate::within(folder.path()))
            .await;
        assert_eq!(
            db.ok("query", json!({"sql": "SELECT a FROM t"})).await["rows"],
            json!([{"a": "x\ny"}])
        );
    }
}

/// Were the rest of the seed copied for each statement, this would run out of time.
#[tokio::test]
async fn a_long_seed_of_short_statements_is_loaded() {
    let folder = tempfile::tempdir().unwrap();
    let (inserts, rest) = ("INSERT INTO t VALUES (1);".repeat(20_000), " ".repeat(24 << 20));
    let seed = format!("BEGIN; CREATE TABLE t (a); {inserts} -- {rest}");
    fs::write(folder.path().join("seed.sql"), seed).unwrap();
    let options = json!({"url": "sqlite::memory:", "seed": "seed.sql"});
    let db = start(Builtin::Db, options, &within(folder.path())).await;
    assert_eq!(rows(&db, "SELECT count(*) AS n FROM t", json!([])).await, json!([{"n": 20_000}]));
}

#[tokio::test]
async fn names_are_found_in_any_case_and_keys_may_hold_null() {
    let folder = shop(
        "CREATE TABLE Ärger (a integer PRIMARY KEY); CREATE TABLE b (a text PRIMARY KEY);
         CREATE TABLE c (a text PRIMARY KEY) WITHOUT ROWID; CREATE TABLE latinX (cafX);",
    );
    let file = folder.path().join("shop.db");
    let mut bytes = fs::read(&file).unwrap();
    for at in 2..bytes.len() {
        if matches!(&bytes[at - 2..=at], b"inX" | b"afX") {
            bytes[at] = 0xe9;
        }
    }
    fs::write(file, bytes).unwrap();
    let db = open(&folder).await;
    let tables = &db.ok("list_tables", json!({})).await["tables"];
    assert_eq!(column(tables, "name"), ["b", "c", "latin\u{fffd}", "Ärger"]);
    assert_eq!([0, 1, 3].map(|at| &tables[at]["columns"][0]["nullable"]), [true, false, false]);
    let found = db.ok("list_tables", json!({"table": "äR"})).await;
    assert_eq!(column(&found["tables"], "name"), ["Ärger"]);
}

#[tokio::test]
async fn a_file_left_in_the_middle_of_a_write_is_not_blamed_on_the_statement() {
    let (folder, live) = (shop(SHOP), shop(SHOP));
    let db = open(&folder).await;
    let writer = Connection::open(live.path().join("shop.db")).unwrap();
    let spill = "PRAGMA cache_size = 1; BEGIN; UPDATE users SET name = zeroblob(500000)";
    writer.execute_batch(spill).unwrap();
    for name in ["shop.db", "shop.db-journal"] {
        fs::copy(live.path().join(name), folder.path().join(name)).unwrap();
    }
    db.fails("query", json!({"sql": "SELECT * FROM users"}), "middle of a write").await;
}

#[tokio::test]
async fn a_statement_stays_within_the_memory_that_the_program_allows() {
    let test = "db::sqlite::a_statement_stays_within_the_memory_that_the_program_allows";
    if !rerun_with(test, "RUST_BACKTRACE", "0") {
        return;
    }
    gateway_servers::db::limit_sqlite_memory(32 << 20);
    let db = start(Builtin::Db, json!({"url": "sqlite::memory:"}), &Context::default()).await;
    let sort = |count| {
        let rows = format!("WITH c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT {count})");
        let sql = format!("{rows} SELECT n, hex(zeroblob(50000 + n)) FROM c ORDER BY -n");
        json!({"sql": sql, "limit": 1})
    };
    db.fails("query", sort(5000), "more memory than SQLite may use").await;
    assert_eq!(db.ok("query", sort(50)).await["rows"][0]["n"], 50);
}
