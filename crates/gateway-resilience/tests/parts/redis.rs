//! The store on real servers, which each test starts on loopback.

use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt as _;
use gateway_resilience::{
    Bytes, Cache, Counter, Entry, Freshness, Key, RedisOptions, RedisStore, Store,
};
use tempfile::TempDir;

use crate::SECOND;
use crate::store::keeps_its_promises;

fn installed(program: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/peers/bin").join(program);
    assert!(path.exists(), "{} is missing: run tests/peers/install", path.display());
    path
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

async fn wait_until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let began = Instant::now();
    while !holds().await {
        assert!(began.elapsed() < 60 * SECOND, "gave up waiting for {what}");
        tokio::time::sleep(SECOND / 20).await;
    }
}

struct Server {
    process: Child,
    port: u16,
    folder: TempDir,
}

impl Server {
    async fn start(port: u16, settings: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let all = format!("bind 127.0.0.1\nport {port}\nrepl-diskless-sync-delay 0\n{settings}\n");
        std::fs::write(folder.path().join("conf"), all).unwrap();
        let mut command = Command::new(installed("redis-server"));
        command.current_dir(&folder).arg("./conf").stdout(Stdio::null());
        command.args(settings.contains("sentinel monitor").then_some("--sentinel"));
        let server = Self { process: command.spawn().unwrap(), port, folder };
        wait_until("Redis", async || TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
        server
    }

    fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    fn ask(&self, words: &str) -> String {
        let mut command = Command::new(installed("redis-cli"));
        command.args(["-h", "127.0.0.1", "-p", &self.port.to_string()]).args(words.split(' '));
        String::from_utf8(command.output().unwrap().stdout).unwrap().trim().to_owned()
    }

    fn signal(&self, name: &str) {
        let line = format!("kill -{name} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

fn connect(url: &str) -> RedisStore {
    let mut options = RedisOptions::default();
    options.timeout = 3 * SECOND;
    RedisStore::connect(url, &options).unwrap()
}

async fn works(store: &RedisStore) -> bool {
    store.put("probe", "1".into(), 60 * SECOND).await.is_ok()
}

async fn is_away_for(store: &RedisStore, reason: &str) {
    wait_until(reason, async || store.outage().is_some_and(|why| why.to_string().contains(reason)))
        .await;
}

/// The rights that the manual asks for.
const LEAST_USER: &str = "user app on >word ~mcp-gateway:* +@connection +cluster|slots \
                          +eval +get +set +del +incr +pttl +pexpire +xadd";

#[tokio::test]
#[ignore = "needs Redis"]
async fn what_version_1_left_is_read_and_added_to() {
    let server = Server::start(free_port(), "").await;
    include_str!("../fixtures/redis-v1.txt").lines().for_each(|line| _ = server.ask(line));
    let (store, hour) =
        (Arc::new(connect(&format!("redis://{}", server.address()))), 3600 * SECOND);

    let calls = [Counter::new("calls", 3, 9 * hour)];
    assert_eq!(store.charge(&calls).await, Ok(Ok(())));
    let wait = store.charge(&calls).await.unwrap().unwrap_err().retry_after;
    assert!((hour / 2..2 * hour).contains(&wait));

    let cache = Cache::<Bytes>::new(8, 1024, Some(store.clone()));
    let kept = cache.call(Key::of(["k"]), Freshness::new(hour, hour), async { Err("a miss") });
    assert_eq!(kept.await, Ok("kept".into()));
    assert_eq!(store.get("lasting").await, Ok(Some(Entry::new("value", None))));

    store.append("log", &["second".into()], 10).await.unwrap();
    let log = server.ask("xrange mcp-gateway:v1:log - +");
    assert!(log.starts_with("1-0\nrecord\nfirst\n") && log.ends_with("\nrecord\nsecond"), "{log}");
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn a_count_without_an_expiry_starts_again() {
    let server = Server::start(free_port(), "").await;
    server.ask("set mcp-gateway:v1:{quota}:calls 7");
    let store = connect(&format!("redis://{}", server.address()));
    let calls = [Counter::new("calls", 3, SECOND / 10)];
    tokio::time::sleep(store.charge(&calls).await.unwrap().unwrap_err().retry_after).await;
    assert_eq!(store.charge(&calls).await, Ok(Ok(())));
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn a_server_that_answers_but_cannot_serve_is_away_until_it_can() {
    let other = Server::start(free_port(), "").await;
    let follow = format!("replicaof 127.0.0.1 {}", other.port);
    let states = [
        (&*follow, "read only", "replicaof no one"),
        ("config set min-replicas-to-write 1", "replicas", "config set min-replicas-to-write 0"),
        ("acl setuser default -eval", "permission", "acl setuser default +eval"),
    ];
    let try_one = async |(cause, reason, cure): (&str, &str, &str)| {
        let server = Server::start(free_port(), "").await;
        let store = connect(&format!("redis://{}", server.address()));
        assert!(works(&store).await);
        assert_eq!(server.ask(cause), "OK");
        is_away_for(&store, reason).await;
        assert_eq!(server.ask(cure), "OK");
        wait_until(cure, async || store.outage().is_none()).await;
        server.ask("script flush");
        assert_eq!(store.charge(&[Counter::new("a", 1, SECOND)]).await, Ok(Ok(())));
    };
    futures_util::future::join_all(states.map(try_one)).await;
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn a_server_that_is_loading_its_data_is_away_until_it_has() {
    let first = Server::start(free_port(), "rdbcompression no").await;
    first.ask("eval for\ti=1,9999\tdo\tredis.call('setrange',i,1024,'x')end 0");
    assert_eq!(first.ask("save"), "OK");
    let settings = format!(
        "dir {}\nkey-load-delay 50000\nloading-process-events-interval-bytes 1024",
        first.folder.path().display()
    );
    let server = Server::start(free_port(), &settings).await;
    let store = connect(&format!("redis://{}", server.address()));
    is_away_for(&store, "loading").await;
    assert_eq!(server.ask("config set key-load-delay 0"), "OK");
    wait_until("the data", async || works(&store).await).await;
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn one_server_keeps_the_promises_under_keys_that_are_prefixed_and_expire() {
    let server = Server::start(free_port(), LEAST_USER).await;
    let store = connect(&format!("redis://app:word@{}/3", server.address()));
    keeps_its_promises(&store).await;
    store.append("log", &vec![Bytes::from("{}"); 1000], 200).await.unwrap();
    assert!((200..=300).contains(&server.ask("-n 3 xlen mcp-gateway:v1:log").parse().unwrap()));
    let keys = server.ask("-n 3 keys *");
    assert!(keys.contains("mcp-gateway:v1:{quota}:wide"), "{keys}");
    for key in keys.lines() {
        assert!(
            key.starts_with("mcp-gateway:v1:") && server.ask(&format!("-n 3 ttl {key}")) != "-1"
        );
    }
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn a_server_that_is_late_frozen_full_or_restarted_is_away_and_then_used_again() {
    let port = free_port();
    let store = connect(&format!("redis://127.0.0.1:{port}"));
    let is_away = async || store.outage().is_some();
    assert!(!works(&store).await && is_away().await);
    let server = Server::start(port, "").await;
    wait_until("the first connection", async || works(&store).await).await;

    server.signal("STOP");
    assert!(!works(&store).await);
    let refusal = store.get("probe").now_or_never().expect("no second wait");
    assert!(refusal.unwrap_err().to_string().contains("no answer"));
    server.signal("CONT");
    wait_until("the thaw", async || works(&store).await).await;

    server.ask("config set maxmemory 1");
    wait_until("the check", is_away).await;
    assert!(store.outage().unwrap().to_string().contains("maxmemory"));
    drop(server);
    let _server = Server::start(port, "").await;
    wait_until("the restart", async || works(&store).await).await;
    assert_eq!(store.outage(), None);
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn a_wrong_password_is_an_outage_that_does_not_quote_it() {
    let server = Server::start(free_port(), "requirepass s3cret/@word").await;
    assert!(works(&connect(&format!("redis://:s3cret%2F%40word@{}", server.address()))).await);
    let store = connect(&format!("redis://:wr0ng-word@{}", server.address()));
    let said = format!("{store:?} {}", store.get("k").await.unwrap_err());
    assert!(said.contains("password") && !said.contains("wr0ng"), "{said}");
    is_away_for(&connect(&format!("redis://{0},{0}", server.address())), "NOAUTH").await;
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn through_sentinels_it_follows_a_failover() {
    let master = Server::start(free_port(), "").await;
    let replica = Server::start(free_port(), &format!("replicaof 127.0.0.1 {}", master.port)).await;
    wait_until("the replica", async || master.ask("info replication").contains("state=online"))
        .await;
    let settings = format!(
        "requirepass watch\nsentinel monitor main 127.0.0.1 {} 1\n\
         sentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 3000",
        master.port
    );
    let sentinel = Server::start(free_port(), &settings).await;
    // The first is one that has died.
    let dead = Server::start(free_port(), "").await.address();
    let url =
        format!("redis+sentinel://{dead},{}/main?sentinel_password=watch", sentinel.address());
    let store = connect(&url);
    keeps_its_promises(&store).await;

    let once = [Counter::new("once", 1, 3600 * SECOND)];
    assert_eq!(store.charge(&once).await, Ok(Ok(())));
    wait_until("the copy", async || replica.ask("get mcp-gateway:v1:{quota}:once") == "1").await;
    wait_until("the sentinel", async || {
        !sentinel.ask("-a watch sentinel replicas main").is_empty()
    })
    .await;
    drop(master);
    wait_until("the failover", async || works(&store).await).await;
    assert!(store.charge(&once).await.unwrap().is_err());
    assert_eq!(replica.ask("get mcp-gateway:v1:probe"), "1");
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn a_sentinel_that_is_out_of_date_is_passed_over_and_failures_are_told_apart() {
    let master = Server::start(free_port(), "").await;
    let settings = format!("replicaof 127.0.0.1 {}\nreplica-read-only no", master.port);
    let writable_replica = Server::start(free_port(), &settings).await;
    let dead = Server::start(free_port(), "").await;
    let mut sentinels = Vec::new();
    for named in [&dead, &writable_replica, &master] {
        let settings = format!("sentinel monitor main 127.0.0.1 {} 9", named.port);
        sentinels.push(Server::start(free_port(), &settings).await);
    }
    let gone = dead.address();
    drop(dead);
    let all = Vec::from_iter(sentinels.iter().map(Server::address)).join(",");
    let store = connect(&format!("redis+sentinel://{all}/main"));
    wait_until("the third sentinel", async || works(&store).await).await;
    assert_eq!(master.ask("get mcp-gateway:v1:probe"), "1");

    for (hosts, reason) in [(format!("{all},{gone}"), "no master"), (gone, "no sentinel")] {
        let store = connect(&format!("redis+sentinel://{hosts}/other"));
        let said = store.get("k").await.unwrap_err().to_string();
        assert!(said.contains(reason), "{said}");
    }
}

/// A node for each range of slots.
async fn cluster(ranges: &[&str]) -> Vec<Server> {
    let mut nodes = Vec::<Server>::new();
    for slots in ranges {
        let bus = free_port();
        let settings = format!("cluster-enabled yes\ncluster-port {bus}\n{LEAST_USER}");
        let node = Server::start(free_port(), &settings).await;
        assert!(slots.is_empty() || node.ask(&format!("cluster addslotsrange {slots}")) == "OK");
        for other in &nodes {
            other.ask(&format!("cluster meet 127.0.0.1 {} {bus}", node.port));
        }
        nodes.push(node);
    }
    let is_whole = |node: &Server| node.ask("cluster info").contains("cluster_state:ok");
    wait_until("the cluster", async || nodes.iter().all(is_whole)).await;
    nodes
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn a_cluster_is_found_again_when_the_node_in_the_url_has_gone() {
    let mut nodes = cluster(&["0 16383", ""]).await;
    let store = connect(&format!("redis://app:word@{}", nodes[1].address()));
    assert!(works(&store).await);
    nodes.pop();
    nodes[0].ask("config set maxmemory 1");
    wait_until("the check", async || store.outage().is_some()).await;
    nodes[0].ask("config set maxmemory 0");
    wait_until("the other node", async || works(&store).await).await;
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn on_a_cluster_values_spread_and_counters_stay_together() {
    let nodes = cluster(&["0 5000", "5001 11000", "11001 16383"]).await;
    let store = connect(&format!("redis://app:word@{}", nodes[0].address()));
    keeps_its_promises(&store).await;
    store.append("log", &["{}".into(), "{}".into()], 10).await.unwrap();

    let other = connect(&format!("redis://{},{}", nodes[1].address(), nodes[2].address()));
    for number in 0..30 {
        let key = format!("value{number}");
        store.put(&key, key.clone().into(), 60 * SECOND).await.unwrap();
        assert_eq!(other.get(&key).await.unwrap().unwrap().value, key);
    }
    let holders = |keys| nodes.iter().filter(|node| !node.ask(keys).is_empty()).count();
    assert_eq!([holders("keys *value*"), holders("keys *quota*")], [3, 1]);
}
