//! `db` on PostgreSQL. Each test starts a server of its own, on loopback, from the programs
//! that `tests/peers/install` provides.

use std::{
    fs,
    net::TcpListener,
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown},
        process::CommandExt,
    },
    path::PathBuf,
    process::Command,
};

use gateway_servers::{Builtin, Context};
use serde_json::json;
use tempfile::TempDir;

use super::{SHOP, rows};
use crate::{Client, column, start, until};

const NOBODY: u32 = 65_534;

struct Cluster {
    folder: TempDir,
    programs: PathBuf,
    /// PostgreSQL refuses to run as root.
    user: Option<u32>,
    port: u16,
}

impl Cluster {
    /// With the superuser `admin`, and `owner`, who owns the tables and has the password `p@ss`.
    fn start() -> Self {
        let programs = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/peers/postgresql/bin");
        let programs = fs::canonicalize(programs).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let user = (folder.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        chown(&folder, user, user).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let cluster = Self { folder, programs, user, port };
        cluster.run(
            "initdb",
            &["-D", "data", "-U", "admin", "-E", "UTF8", "--no-locale", "--no-sync"],
        );

        let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let other = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let settings = format!(
            "port = {port}\nlisten_addresses = '127.0.0.1'\nssl = on\nfsync = off\n\
             unix_socket_directories = '{}'",
            cluster.folder.path().display()
        );
        for (name, content) in [
            ("data/server.crt", own.cert.pem()),
            ("data/server.key", own.signing_key.serialize_pem()),
            (
                "data/pg_hba.conf",
                "local all all trust\nhost all all 127.0.0.1/32 scram-sha-256".into(),
            ),
            ("data/postgresql.conf", settings),
            ("other.crt", other.cert.pem()),
        ] {
            let file = cluster.folder.path().join(name);
            fs::write(&file, content).unwrap();
            fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
            chown(file, user, user).unwrap();
        }
        cluster.run("pg_ctl", &["-D", "data", "-l", "log", "--wait", "start"]);
        cluster.sql(&format!(
            "CREATE ROLE owner LOGIN PASSWORD 'p@ss'; GRANT ALL ON SCHEMA public TO owner;
             SET ROLE owner; {SHOP} CREATE SEQUENCE numbers;
             CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM users'"
        ));
        cluster
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.args(arguments).current_dir(&self.folder).env_clear();
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    fn run(&self, program: &str, arguments: &[&str]) -> String {
        let output = self.command(program, arguments).output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    fn sql(&self, sql: &str) -> String {
        self.run("psql", &["-XAtc", sql, &self.superuser()])
    }

    fn superuser(&self) -> String {
        format!(
            "postgres://admin@/postgres?host={}&port={}",
            self.folder.path().display(),
            self.port
        )
    }

    fn url(&self, query: &str) -> String {
        format!("postgres://owner:p%40ss@127.0.0.1:{}/postgres?{query}", self.port)
    }

    async fn client(&self, url: String, timeout_ms: u32) -> Client {
        let options = json!({"url": url, "timeout_ms": timeout_ms});
        start(Builtin::Db, options, &crate::within(self.folder.path())).await
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.command("pg_ctl", &["-D", "data", "-m", "immediate", "stop"]).output().ok();
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn every_type_is_read() {
    let cluster = Cluster::start();
    cluster.sql(
        "ALTER ROLE owner SET bytea_output = escape; ALTER ROLE owner SET extra_float_digits = 0;
         ALTER ROLE owner SET DateStyle = German",
    );
    let db = cluster.client(cluster.url(""), 60_000).await;
    db.fails("query", json!({"sql": "SELECT 'multiple commands'::int"}), "invalid input").await;
    super::values_are_bound_and_keep_their_digits(&db).await;
    super::results_are_bounded(&db, "repeat('a ', 10000)").await;
    super::tables_and_plans_are_described(&db).await;

    let digits = "1234567890123456789012345.000000000000000000001";
    let sql = r#"SELECT $1::numeric AS a, NOT $2 AS b, $3::date + 1 AS c, 0.1::float8 + 0.2 AS d, 'NaN'::real AS e,
                 '{"n": 1234567890123456789012345}'::jsonb AS f, ARRAY[1, 2] AS g, '\x00ff'::bytea AS h"#;
    let expected = json!([{
        "a": digits, "b": false, "c": "2024-02-29", "d": 0.1 + 0.2, "e": "NaN",
        "f": r#"{"n": 1234567890123456789012345}"#, "g": "{1,2}", "h": "\\x00ff",
    }]);
    assert_eq!(rows(&db, sql, json!([digits, true, "2024-02-28"])).await, expected);
    let huge = db.ok("query", json!({"sql": "SELECT repeat('a', 20000000)"})).await;
    assert_eq!((&huge["row_count"], &huge["truncated"]), (&json!(0), &json!(true)));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn neither_the_owner_nor_a_superuser_writes() {
    let cluster = Cluster::start();
    let file = cluster.folder.path().join("copy");
    let also = [
        "WITH gone AS (DELETE FROM users RETURNING id) SELECT * FROM gone",
        "SELECT * INTO copy FROM users",
        "SET transaction_read_only = off",
        "SET default_transaction_read_only = off",
        "EXPLAIN ANALYZE DELETE FROM users",
        "DO 'BEGIN DELETE FROM users; END'",
        "COPY users TO STDOUT",
        "COPY users FROM STDIN",
        &format!("COPY users TO '{}'", file.display()),
    ];
    for url in [cluster.url(""), cluster.superuser()] {
        let db = cluster.client(url, 60_000).await;
        super::nothing_writes(&db, &also).await;
        for sql in [
            "SELECT wipe()",
            "SELECT nextval('numbers')",
            "SELECT * FROM users FOR UPDATE",
            "SELECT set_config('transaction_read_only', 'off', true), wipe()",
            "SELECT pg_read_file('PG_VERSION')",
            &format!("SELECT lo_export(lo_create(0), '{}')", file.display()),
        ] {
            db.fails("query", json!({"sql": sql}), "The database").await;
        }
        db.call("query", json!({"sql": "SELECT lo_create(0)"})).await;
        rows(&db, "SELECT set_config('application_name', 'changed', false)", json!([])).await;
        let name = rows(&db, "SELECT current_setting('application_name') AS a", json!([])).await;
        assert_eq!(name, json!([{"a": "agent-mcp-gateway"}]));
    }
    let left = "SELECT count(*), (SELECT count(*) FROM pg_largeobject_metadata), nextval('numbers') FROM users";
    assert_eq!(cluster.sql(left), "2|0|1");
    assert!(!file.exists());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_database_stops_working_at_the_limit_or_on_cancelling() {
    let cluster = Cluster::start();
    let sleepers =
        || cluster.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
    let sleep =
        json!({"sql": "SELECT set_config('statement_timeout', '0', false), pg_sleep(3600)"});
    let patient = cluster.client(cluster.url(""), 600_000).await;
    patient.cancel("query", sleep.clone(), async || sleepers() == "1").await;
    until(async || sleepers() == "0").await;

    cluster.client(cluster.url(""), 500).await.fails("query", sleep, "longer than its limit").await;
    until(async || sleepers() == "0").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn sslmode_and_credentials_are_honoured() {
    let cluster = Cluster::start();
    let encrypted = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    for (query, expected) in [
        ("", true),
        ("sslmode=disable", false),
        ("sslmode=require&channel_binding=require", true),
        ("sslmode=verify-full&sslrootcert=data%2Fserver.crt", true),
    ] {
        let db = cluster.client(cluster.url(query), 60_000).await;
        assert_eq!(rows(&db, encrypted, json!([])).await, json!([{"ssl": expected}]), "{query}");
    }
    for query in ["sslmode=verify-full", "sslrootcert=other.crt"] {
        let db = cluster.client(cluster.url(query), 60_000).await;
        db.fails("list_tables", json!({}), "certificate").await;
    }

    let mut context = Context::default();
    context.credentials.insert("url".into(), cluster.url("").replace(":p%40ss", ""));
    for (password, accepted) in [("p@ss", true), ("hush-hush", false)] {
        context.credentials.insert("password".into(), password.into());
        let (result, text) =
            start(Builtin::Db, json!({}), &context).await.call("list_tables", json!({})).await;
        assert_eq!(result.is_error, Some(!accepted), "{text}");
        assert!(
            !text.contains(password) && (accepted || text.contains("authentication failed")),
            "{text}"
        );
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn names_are_found_in_any_case_and_a_key_refers_to_no_partition() {
    let cluster = Cluster::start();
    cluster.sql("CREATE DATABASE wide TEMPLATE template0 LOCALE 'C.UTF-8'");
    let url = cluster.superuser().replace("/postgres?", "/wide?");
    let tables = r#"CREATE TABLE events (id integer PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE early PARTITION OF events DEFAULT;
        CREATE TABLE U&"\00C4rger" (event integer REFERENCES events)"#;
    cluster.run("psql", &["-Xc", tables, &url]);
    let db = cluster.client(url, 60_000).await;
    for name in ["Är", "äR"] {
        let found = &db.ok("list_tables", json!({"table": name})).await["tables"];
        assert_eq!(column(found, "name"), ["Ärger"]);
        assert_eq!(found[0]["columns"][0]["references"], "events");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn of_several_hosts_the_url_says_which() {
    let (writer, reader) = (Cluster::start(), Cluster::start());
    reader.sql("ALTER ROLE admin SET default_transaction_read_only = on");
    let [one, other] = [&writer, &reader].map(|cluster| {
        let folder = cluster.folder.path().to_str().unwrap().replace('/', "%2F");
        format!("{folder}:{}", cluster.port)
    });
    let open = async |hosts: [&str; 2], query: &str| {
        let url = format!("postgres://admin@{}/postgres?{query}", hosts.join(","));
        writer.client(url, 60_000).await
    };
    let port = async |db: &Client| {
        rows(db, "SELECT current_setting('port')::int AS p", json!([])).await[0]["p"].take()
    };
    for (hosts, query, expected) in [
        ([&*one, &*other], "", &writer),
        ([&*one, &*other], "target_session_attrs=read-only", &reader),
        ([&*other, &*one], "target_session_attrs=read-write", &writer),
    ] {
        assert_eq!(port(&open(hosts, query).await).await, expected.port, "{query}");
    }
    let none = open([&one, &one], "target_session_attrs=read-only").await;
    none.fails("list_tables", json!({}), "target_session_attrs").await;
    let any = open([&one, &other], "load_balance_hosts=random").await;
    for cluster in [&writer, &reader] {
        until(async || port(&any).await == cluster.port).await;
    }
}
