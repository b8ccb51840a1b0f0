//! Probes, metrics and traces.

use std::process::Stdio;

use serde_json::json;

use super::{echo, request};
use crate::harness::{Guard, Site, Web, assert_contains, assert_lacks, free_port, wait_until};

#[test]
fn a_failed_server_degrades_readiness_without_ending_it() {
    let (site, _) = Site::with(json!({}));
    let service = site.serve();
    for path in ["/healthz", "/health"] {
        assert_eq!(service.get(path).is(200).json()["status"], "ok");
    }
    assert_eq!(service.get("/readyz").is(200).json()["status"], "ready");
    site.entry("broken", json!({"command": "/no/such/program"}));
    wait_until("the failure", || service.get("/readyz").is(200).json()["status"] == "degraded");
    assert_contains(service.get("/metrics").text(), &["gateway_server_up{server=\"broken\"} 0\n"]);
}

#[test]
fn metrics_count_calls_and_errors_and_made_up_names_cannot_grow_them() {
    let (site, _) = Site::with(json!({}));
    let service = site.serve();
    service.execute("fx", "echo", json!({})).message().ok();
    service.execute("fx", "echo", json!({"result": r#"{"content":[],"isError":true}"#})).message();
    for number in 0..300 {
        service
            .execute(&format!("s\"\n{number}"), "t", json!({}))
            .message()
            .fails("SERVER_UNAVAILABLE");
    }
    let page = service.get("/metrics").is(200).text();
    let labels = r#"operation="execute_tool",agent="default",server="fx",tool="echo""#;
    assert_contains(
        &page,
        &[
            &format!("gateway_calls_total{{{labels}}} 2\n"),
            &format!("gateway_call_errors_total{{{labels},code=\"TOOL_ERROR\"}} 1\n"),
            &format!("gateway_call_duration_seconds_bucket{{{labels},le=\"+Inf\"}} 2\n"),
            r#"server="s\" 0""#,
            "gateway_calls_total{operation=\"*\",agent=\"*\",server=\"*\",tool=\"*\"} 100\n",
            "gateway_http_requests_total{method=\"tools/call\",status=\"200\"} 302\n",
        ],
    );
    assert!(page.lines().all(|line| line.starts_with("# ") || line.starts_with("gateway_")));
}

#[test]
fn metrics_can_be_made_to_need_a_token() {
    let site = Site::new();
    site.settings(json!({"http": {"protect_metrics": true}}));
    let service = site.http(&[]).env("DEV_MODE", "1").serve();
    service.get("/metrics").is(401);
    service.with("dev-token-1").get("/metrics").is(200);
    service.get("/readyz").is(200);
}

#[test]
fn trace_context_reaches_the_server_and_the_audit_log() {
    let (site, _) = Site::with(json!({}));
    let service = site.serve();
    let call = |parent| {
        let headers = [("traceparent", parent), ("tracestate", "a=1"), ("baggage", "b=2")];
        service
            .post("/mcp", &request("tools/call", echo(json!({}))), &headers)
            .unwrap()
            .message()
            .echoed()
    };
    let parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    assert_eq!(
        call(parent).params()["_meta"],
        json!({"traceparent": parent, "tracestate": "a=1", "baggage": "b=2"})
    );
    assert_eq!(
        site.audit().pop().unwrap()["metadata"]["trace_id"],
        "0af7651916cd43dd8448eb211c80319c"
    );
    assert_lacks(call("00-not-a-trace").line, "trace");
}

#[cfg(feature = "otlp")]
#[test]
fn a_call_becomes_a_span_of_its_callers_trace() {
    use std::io::{BufRead as _, BufReader};

    let collector = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (site, _) = Site::with(json!({}));
    let service = (site.http(&[]).env("OTEL_EXPORTER_OTLP_HEADERS", "x-key=a%20b"))
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", collector.local_addr().unwrap()))
        .serve();
    let parent = [("traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")];
    service
        .post("/mcp", &request("tools/call", echo(json!({"private": 1}))), &parent)
        .unwrap()
        .message()
        .ok();

    let mut export = BufReader::new(collector.accept().unwrap().0);
    let head: Vec<_> =
        (&mut export).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    assert_contains(head.join("\n"), &["POST /v1/traces ", "x-key: a b"]);
    let body: serde_json::Value =
        serde_json::Deserializer::from_reader(export).into_iter().next().unwrap().unwrap();
    let span = &body["resourceSpans"][0]["scopeSpans"][0]["spans"][0];
    assert_eq!(
        [&span["traceId"], &span["parentSpanId"], &span["name"]],
        ["0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331", "execute_tool echo"]
    );
    assert_lacks(body.to_string(), "private");
}

#[test]
fn the_audit_log_can_be_stdout() {
    let (site, _) = Site::with(json!({}));
    let mut command = site.http(&[]).env("GATEWAY_AUDIT_LOG", "/dev/stdout");
    let port = free_port();
    command.0.env("GATEWAY_PORT", port.to_string()).stdout(Stdio::piped()).stderr(Stdio::null());
    let (mut process, web) =
        (Guard(command.0.spawn().unwrap()), Web::at(&format!("http://127.0.0.1:{port}")));
    wait_until("the service", || web.try_send("GET", "/healthz", &[], "").is_some());
    web.execute("fx", "echo", json!({})).message().ok();
    process.0.kill().unwrap();
    let record: serde_json::Value =
        serde_json::from_reader(process.0.stdout.take().unwrap()).unwrap();
    assert_eq!(record["metadata"]["tool"], "echo");
}
