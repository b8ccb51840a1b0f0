//! Redis, or a replica, goes away.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::JoinHandle;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Redis, acting, in_files, in_stream, quota, replicas, site, token};
use crate::harness::{Service, Web, assert_contains, wait_until};

/// Eight callers whose calls are numbered, and must all get their own answer.
struct Load {
    sent: Arc<AtomicU64>,
    stop: Arc<AtomicBool>,
    callers: Vec<JoinHandle<()>>,
}

impl Load {
    fn on(web: &Web) -> Self {
        let (sent, stop) = (Arc::<AtomicU64>::default(), Arc::<AtomicBool>::default());
        let caller = |sleep_ms: u64| {
            let (web, sent, stop) = (web.with(&token("first")), sent.clone(), stop.clone());
            std::thread::spawn(move || {
                while !stop.load(Relaxed) {
                    let args = json!({"number": sent.fetch_add(1, Relaxed), "sleep_ms": sleep_ms});
                    let answer = web.execute("fx", "echo", args.clone()).is(200).message();
                    assert_eq!(answer.echoed().params()["arguments"], args);
                }
            })
        };
        let callers = [0, 0, 1, 1, 5, 20, 50, 200].map(caller).into();
        Self { sent, stop, callers }
    }

    fn goes_on(&self) {
        let enough = self.sent.load(Relaxed) + 200;
        wait_until("more calls", || self.sent.load(Relaxed) >= enough);
    }

    /// The numbers of all calls.
    fn end(self) -> Vec<u64> {
        self.stop.store(true, Relaxed);
        self.callers.into_iter().for_each(|caller| caller.join().unwrap());
        (0..self.sent.load(Relaxed)).collect()
    }
}

fn numbers(records: &[Value]) -> Vec<u64> {
    let number = |record: &Value| record["metadata"]["args"]["number"].as_u64();
    let mut numbers: Vec<_> = records.iter().filter_map(number).collect();
    numbers.sort_unstable();
    numbers
}

fn wait_for_store(replicas: &[Service], status: &str, store: &str) {
    for replica in replicas {
        wait_until(store, || {
            let report = replica.get("/readyz").is(200).json();
            report["status"] == status && report["store"] == store
        });
    }
}

fn busy() -> Value {
    json!({"quotas": [quota("agent", 1 << 30)], "tools": {"fx": {"*": {"read_only": true, "cache": true}}}})
}

#[test]
#[ignore = "needs Redis and nginx"]
fn redis_killed_and_restarted_under_load_loses_no_call_and_no_record() {
    const DURABLE: &str = "--appendonly yes --appendfsync always";
    let (site, server) = site(busy());
    let mut redis = Redis::start(&site, DURABLE);
    let replicas = replicas(&site, &redis);
    let front = site.balance(&replicas);
    let load = Load::on(&front.web);
    load.goes_on();
    redis.signal(Signal::KILL);
    wait_for_store(&replicas, "degraded", "away");
    assert_contains(replicas[0].get("/metrics").text(), &["gateway_store_up 0\n"]);
    load.goes_on();
    redis.restart(DURABLE);
    wait_for_store(&replicas, "ready", "up");
    load.goes_on();

    let calls = load.end();
    assert_eq!((numbers(&in_files(&site)), server.calls().len()), (calls.clone(), calls.len()));
    // A batch whose answer was lost is sent again.
    let streamed = || Vec::from_iter(BTreeSet::from_iter(numbers(&in_stream(&redis))));
    wait_until("the backlog", || streamed() == calls);
}

#[test]
#[ignore = "needs Redis and nginx"]
fn a_replica_drained_under_load_loses_no_call_and_no_record() {
    let (site, server) = site(busy());
    let redis = Redis::start(&site, "");
    let mut replicas = replicas(&site, &redis);
    let front = site.balance(&replicas);
    let load = Load::on(&front.web);
    load.goes_on();
    replicas[0].process.signal(Signal::TERM);
    assert!(replicas[0].process.wait().success());
    load.goes_on();

    let calls = load.end();
    assert_eq!((numbers(&in_files(&site)), server.calls().len()), (calls.clone(), calls.len()));
    wait_until("the stream", || numbers(&in_stream(&redis)) == calls);
}

#[test]
#[ignore = "needs Redis"]
fn while_redis_is_frozen_each_replica_counts_alone_or_refuses() {
    for (when_away, admitted, code) in
        [("local", 3, "RATE_LIMITED"), ("refuse", 0, "STORE_UNAVAILABLE")]
    {
        let store = json!({"quotas_when_away": when_away, "timeout_ms": 1000});
        let (site, _) = site(json!({"quotas": [quota("subject", 3)], "store": store}));
        let redis = Redis::start(&site, "");
        let replicas = replicas(&site, &redis);
        redis.signal(Signal::STOP);
        for web in acting(&replicas, "first") {
            (0..admitted).for_each(|_| drop(web.execute("fx", "echo", json!({})).message().ok()));
            web.execute("fx", "echo", json!({})).message().fails(code);
        }
        redis.signal(Signal::CONT);
        wait_for_store(&replicas, "ready", "up");
        let both = acting(&replicas, "second");
        let calls =
            both.iter().cycle().take(6).map(|web| web.execute("fx", "echo", json!({})).message());
        assert_eq!(calls.filter(|answer| answer.succeeded()).count(), 3);
    }
}
