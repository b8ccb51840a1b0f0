//! While Redis is there, the replicas act as one.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{HOUR_MS, Redis, acting, in_files, in_stream, quota, replicas, site, trial};
use crate::harness::{Site, Web, assert_contains, assert_lacks, free_port, wait_until};

#[test]
#[ignore = "needs Redis"]
fn a_quota_admits_exactly_its_limit_across_replicas_under_concurrency() {
    let (site, server) = site(json!({"quotas": [quota("subject", 101), quota("tool", 1000)]}));
    let redis = Redis::start(&site, "");
    let replicas = replicas(&site, &redis);
    let callers = acting(&replicas, "first").into_iter().cycle().take(16).map(|web| {
        let call = move |_| web.execute("fx", "echo", json!({})).message();
        std::thread::spawn(|| (0..20).map(call).collect::<Vec<_>>())
    });
    let answers = Vec::from_iter(callers).into_iter().flat_map(|caller| caller.join().unwrap());
    let (admitted, refused): (Vec<_>, Vec<_>) = answers.partition(|answer| answer.succeeded());
    assert_eq!((admitted.len(), server.calls().len(), refused.len()), (101, 101, 219));
    assert!(refused.iter().all(|it| it.fails("RATE_LIMITED")["retryAfterMs"].as_u64() > Some(0)));
    acting(&replicas, "second")[0].execute("fx", "echo", json!({})).message().ok();
}

#[test]
#[ignore = "needs Redis"]
fn three_quotas_cost_a_call_one_command() {
    let quotas = ["agent", "subject", "tool"].map(|per| quota(per, 1000));
    let (site, _) = site(json!({"quotas": quotas, "store": {"audit_records": 0}}));
    let redis = Redis::start(&site, "--slowlog-log-slower-than 0 --slowlog-max-len 100000");
    let replicas = replicas(&site, &redis);
    for web in acting(&replicas, "first").iter().cycle().take(40) {
        web.execute("fx", "echo", json!({})).message().ok();
    }
    let log: Vec<Value> =
        redis.ask("--json slowlog get -1").parse::<Value>().unwrap().as_array().unwrap().clone();
    // What a script does comes from no address.
    let sent = log.iter().filter(|entry| entry[4].as_str().unwrap().starts_with("127."));
    assert_eq!(sent.filter(|entry| entry[3].to_string().contains("{quota}:")).count(), 40);
}

#[test]
#[ignore = "needs Redis"]
fn a_result_and_its_pages_cross_replicas_for_their_caller_alone() {
    let (site, server) = site(json!({"quotas": [quota("agent", 100)], "tools": {"fx": {
        "echo": {"read_only": true, "cache": {"ttl_ms": HOUR_MS}}, "next": {"max_result_tokens": 300},
    }}}));
    let redis = Redis::start(&site, "");
    let replicas = replicas(&site, &redis);
    let ([one, two], [_, stranger]) = (acting(&replicas, "first"), acting(&replicas, "second"));
    let pid = |web: &Web| web.execute("fx", "echo", json!({})).message().process()["pid"].take();
    let [cached, served, strangers] = [&one, &two, &stranger].map(pid);
    assert!(cached == served && strangers != cached && server.calls().len() == 2);

    let first = one.execute("fx", "next", json!({"bytes": 1500})).message().ok();
    let notice: Value = first["content"][1]["text"].as_str().unwrap().parse().unwrap();
    let arguments = json!({"continuation_token": notice["continuation_token"]});
    let read_on = |web: &Web| {
        web.curl("tools/call", json!({"name": "read_result", "arguments": arguments})).message()
    };
    read_on(&stranger).fails("CONTINUATION_NOT_FOUND");
    assert_eq!(
        first["content"][0]["text"].as_str().unwrap().len() + read_on(&two).text().len(),
        1500
    );

    wait_until("the records", || in_stream(&redis).len() == 6);
    assert!(in_files(&site).iter().all(|record| in_stream(&redis).contains(record)));
    let keys = redis.ask("keys *");
    assert_contains(&keys, &[":cache:", ":pages:", ":{quota}:", ":audit"]);
    for key in keys.lines() {
        assert!(
            key.starts_with("mcp-gateway:v1:") && redis.ask(&format!("ttl {key}")) != "-1",
            "{key}"
        );
    }
}

#[test]
#[ignore = "needs Redis"]
fn a_promotion_reaches_both_and_is_restored_to_an_emptied_redis() {
    let (site, _) = site(json!({"canary": trial(0)}));
    let redis = Redis::start(&site, "");
    let replicas = replicas(&site, &redis);
    let tool = |web: &Web| web.execute("fx", "echo", json!({})).message().process()["tool"].take();
    let all_reach = |name: &str| acting(&replicas, "first").iter().all(|web| tool(web) == name);
    assert!(all_reach("echo"));
    let promotion = json!({"server": "fx", "tool": "echo", "version": "v2"}).to_string();
    acting(&replicas, "admin")[0].send("POST", "/admin/canary/promote", &[], &promotion).is(200);
    wait_until("the promotion", || all_reach("next"));
    let [one, two] =
        acting(&replicas, "first").map(|web| web.get("/catalog").header("etag").to_owned());
    assert_eq!(one, two);

    redis.ask("flushall");
    wait_until("the restoration", || redis.ask("ttl mcp-gateway:v1:canary") == "-1");
    let late = site.replica("late").env("REDIS_URL", redis.url()).serve();
    assert_eq!(tool(&late.with(&super::token("first"))), "next");
    site.save(".env", format!("REDIS_URL={}\n", redis.url()));
    site.run(&["canary", "rollback", "fx", "echo"]).exits(0);
    wait_until("the rollback", || all_reach("echo"));
}

#[test]
#[ignore = "needs Redis"]
fn tls_is_verified_and_the_password_is_never_shown() {
    let (site, _) = Site::with("{}");
    let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    site.save("cert.pem", made.cert.pem());
    site.save("key.pem", made.signing_key.serialize_pem());
    let port = free_port();
    let redis = Redis::start(
        &site,
        &format!(
            "--tls-port {port} --tls-cert-file cert.pem --tls-key-file key.pem --tls-auth-clients no"
        ),
    );
    redis.ask("acl setuser gateway on >pa55-w0rd ~mcp-gateway:* +@all -@dangerous");
    let url = format!("rediss://gateway:pa55-w0rd@localhost:{port}");

    let doubting = site.replica("one").env("REDIS_URL", &url).serve();
    let log = doubting.process.wait_for_log(&["Redis is away", "certificate"]);
    assert_lacks(log + &doubting.get("/admin/resilience").text(), "pa55");
    let mut trusting =
        site.replica("two").env("REDIS_URL", &url).env("SSL_CERT_FILE", "cert.pem").serve();
    trusting.execute("fx", "echo", json!({})).message().ok();
    trusting.process.signal(Signal::TERM);
    assert!(trusting.process.wait().success());
    assert_eq!(in_stream(&redis).len(), 1);
}
