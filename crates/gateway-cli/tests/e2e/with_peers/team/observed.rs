//! The compose file's topology as processes, and what Prometheus makes of it.

use serde_json::{Value, json};

use super::{HOUR_MS, NAMES, Redis, acting, quota, replicas, site, token};
use crate::harness::{Site, Web, assert_contains, wait_until};
use crate::with_peers::installed;
use crate::with_peers::services::deployed;

/// The values that `expression` has now.
fn query(prometheus: &Web, expression: &str) -> Vec<f64> {
    let encoded: String = expression.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let answer = prometheus.get(&format!("/api/v1/query?query={encoded}")).is(200).json();
    let value = |series: &Value| series["value"][1].as_str().unwrap().parse().unwrap();
    answer["data"]["result"].as_array().unwrap().iter().map(value).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

#[test]
#[ignore = "needs Redis, nginx and Prometheus"]
fn the_files_of_the_compose_file_work_as_they_are() {
    let site = Site::empty();
    for name in ["mcp.json", "mcp-gateway-rules.json", "mcp-gateway.json"] {
        let file = deployed(&format!("config/{name}"));
        let indented: String = file.lines().flat_map(|line| ["    ", line, "\n"]).collect();
        assert_contains(
            deployed("kubernetes/configmap.yaml"),
            &[&format!("{name}: |\n{indented}")],
        );
        site.save(name, file);
    }
    let redis = Redis::start(&site, "");
    let replicas = NAMES.map(|name| {
        (site.replica(name).env("REDIS_URL", redis.url()).env("MANUAL_DIR", installed("docs")))
            .env("AGENT_TOKEN", token("agent"))
            .env("ADMIN_TOKEN", token("admin"))
            .serve()
    });
    let (front, prometheus) = (site.balance(&replicas), site.scrape(&replicas));
    for _ in 0..4 {
        let listing = front.web.with(&token("agent")).execute("manual", "list_dir", json!({}));
        assert_contains(listing.message().text(), &["replicas.md"]);
    }
    front.web.get("/metrics").is(404);
    let state = front.web.with(&token("admin")).get("/admin/resilience").is(200).json();
    assert_eq!(state["store"]["status"], "up");
    let count =
        |event| query(&prometheus.web, &format!("sum(tcache_events_total{{event=\"{event}\"}})"));
    wait_until("the scrapes", || {
        ["miss", "shared_hit", "hit"].map(count).concat() == [1.0, 1.0, 2.0]
    });
}

#[test]
#[ignore = "needs Redis and Prometheus"]
fn every_query_of_the_dashboard_has_data_and_every_alert_its_metrics() {
    let (site, _) = site(
        json!({"quotas": [quota("agent", 1 << 30)], "canary": super::trial(100), "tools": {"fx": {
            "echo": {"read_only": true, "cache": true},
            "slow": {"timeout_ms": 20, "breaker": {"failures": 1, "recovery_ms": HOUR_MS}},
            "flaky": {"idempotent": true},
        }}}),
    );
    let redis = Redis::start(&site, "");
    let replicas = replicas(&site, &redis);
    let (prometheus, [one, two]) = (site.scrape(&replicas), acting(&replicas, "first"));
    one.execute("fx", "flaky", json!({"exit": 1, "unless": site.path("crashed")})).message().ok();
    one.execute("fx", "slow", json!({"hang": true})).message().fails("TIMEOUT");

    let dashboard: Value = deployed("grafana-dashboard.json").parse().unwrap();
    let targets =
        Vec::from_iter(items(&dashboard["panels"]).flat_map(|panel| items(&panel["targets"])));
    assert!(targets.len() > 20);
    for target in targets {
        let expression = target["expr"].as_str().unwrap().replace("$__rate_interval", "1m");
        wait_until(&expression, || {
            one.execute("fx", "echo", json!({})).message().ok();
            two.execute("fx", "echo", json!({"error": r#"{"code":1,"message":"no"}"#})).message();
            query(&prometheus.web, &expression).iter().any(|value| value.is_finite())
        });
    }

    let rules = || prometheus.web.get("/api/v1/rules").json()["data"]["groups"][0]["rules"].take();
    wait_until("the breaker's alert", || {
        items(&rules())
            .any(|rule| rule["name"] == "GatewayBreakerOpen" && rule["state"] == "pending")
    });
    for rule in items(&rules()) {
        assert_eq!(rule["health"], "ok", "{rule}");
        let words =
            rule["query"].as_str().unwrap().split(|c: char| c != '_' && !c.is_alphanumeric());
        for metric in words.filter(|word| word.starts_with("gateway_") || word.starts_with("tool_"))
        {
            assert!(!query(&prometheus.web, metric).is_empty(), "{metric}");
        }
    }

    // The names of calls are what a caller chose.
    one.execute("a\"b\\\n", "}", json!({})).message();
    site.peer("promtool", &["check", "metrics"]).run(&one.get("/metrics").text()).exits(0);
}
