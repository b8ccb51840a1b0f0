//! The headers of a request: the user's, and those that the specification asks for.

use gateway_proxy::Remote;
use gateway_proxy::wire::Reply;
use serde_json::json;

use crate::mock::{KINDS, Mock, Response, Style, tools};
use crate::support::{LEGACY, MODERN, Proxy, assert_has, call, spec, until};

fn with_headers(mock: &Mock, headers: &[(&str, &str)]) -> Proxy {
    let mut remote = Remote::new(mock.url("/mcp?tenant=a%20b"));
    remote.headers = headers.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Proxy::start(spec(remote))
}

fn annotated(name: &str) -> String {
    let properties = json!({
        "region": {"type": "string", "x-mcp-header": "Region"},
        "limit": {"type": "integer", "x-mcp-header": "Limit"},
        "options": {"properties": {"dry": {"type": "boolean", "x-mcp-header": "Dry"}}},
    });
    json!([{"name": name, "inputSchema": {"type": "object", "properties": properties}}]).to_string()
}

#[tokio::test]
async fn the_users_headers_go_with_every_request() {
    for (revision, style) in KINDS {
        let mock = Mock::new(revision, style);
        let proxy = with_headers(&mock, &[("Authorization", "Bearer t0ken\n"), ("X-Team", "a")]);
        proxy.echo().await.unwrap();
        proxy.fleet.shutdown().await;
        assert_eq!(mock.log()[0].target, "/mcp?tenant=a%20b");
        for request in mock.log() {
            assert_eq!(request.header("authorization"), Some("Bearer t0ken"), "{request:?}");
            assert_eq!(request.header("x-team"), Some("a"));
            assert_has(request.header("user-agent").unwrap(), "agent-mcp-gateway/");
        }
    }
}

#[tokio::test]
async fn the_protocols_headers_beat_the_users() {
    for revision in [MODERN, LEGACY] {
        let mock = Mock::new(revision, Style::Json);
        let clashing =
            [("Accept", "text/html"), ("Content-Type", "a/b"), ("MCP-Protocol-Version", "1")];
        with_headers(&mock, &clashing).echo().await.unwrap();
        let sent = &mock.seen("tools/call")[0];
        assert_eq!(sent.header("accept"), Some("application/json, text/event-stream"));
        assert_eq!(sent.header("content-type"), Some("application/json"));
        assert_eq!(sent.header("mcp-protocol-version"), Some(revision.as_str()));
    }
}

#[tokio::test]
async fn an_invalid_header_is_named_without_its_value() {
    let mock = Mock::new(MODERN, Style::Json);
    let refusal = with_headers(&mock, &[("X-Key", "one\ntwo")]).refusal().await;
    assert_eq!(refusal, r#"its header "X-Key" is not valid"#);
    assert_has(with_headers(&mock, &[("X Key", "v")]).refusal().await, r#""X Key""#);
    assert!(mock.log().is_empty());
}

#[tokio::test]
async fn a_modern_call_repeats_its_method_name_and_marked_arguments() {
    let mock = Mock::new(MODERN, Style::Json);
    mock.mcp().tools = annotated("查询");
    let proxy = mock.proxy();
    let arguments = r#"{"region":"line1\nline2","limit":100.0,"options":{"dry":false}}"#;
    proxy.run("查询", &call(arguments)).await.unwrap();
    proxy.run("查询", &call(r#"{"region":null}"#)).await.unwrap();
    let sent = mock.seen("tools/call");
    assert_eq!(sent[0].header("mcp-method"), Some("tools/call"));
    assert_eq!(sent[0].header("mcp-name"), Some("=?base64?5p+l6K+i?="));
    let names = ["mcp-param-region", "mcp-param-limit", "mcp-param-dry"];
    let expected = ["=?base64?bGluZTEKbGluZTI=?=", "100", "false"];
    assert_eq!(names.map(|name| sent[0].header(name)), expected.map(Some));
    assert_eq!(names.map(|name| sent[1].header(name)), [None; 3]);
}

#[tokio::test]
async fn a_legacy_call_has_none_of_the_modern_headers() {
    let mock = Mock::new(LEGACY, Style::Json);
    mock.mcp().tools = annotated("query");
    mock.proxy().run("query", &call(r#"{"region":"eu"}"#)).await.unwrap();
    let sent = &mock.seen("tools/call")[0];
    assert_eq!(["mcp-method", "mcp-name", "mcp-param-region"].map(|h| sent.header(h)), [None; 3]);
    assert_eq!(sent.at(&["params", "_meta"]), None);
}

#[tokio::test]
async fn a_tool_with_a_broken_annotation_is_hidden_only_where_headers_are_sent() {
    let schema = json!({"properties": {"a": {"type": "number", "x-mcp-header": "A"}}});
    let list = json!([{"name": "broken", "inputSchema": schema}, {"name": "echo"}]).to_string();
    for (revision, listed) in [(MODERN, &["echo"][..]), (LEGACY, &["broken", "echo"])] {
        let mock = Mock::new(revision, Style::Json);
        mock.mcp().tools = list.clone();
        assert_eq!(mock.connect().await.names(), listed);
    }
}

#[tokio::test]
async fn after_a_header_mismatch_the_next_call_has_the_new_headers() {
    let mock = Mock::new(MODERN, Style::Json);
    mock.mcp().tools = tools(&["query"]);
    let proxy = mock.connect().await;
    let before = proxy.known_tools();
    mock.once("tools/call", |request, mcp| {
        mcp.tools = annotated("query");
        Response::json(400, &request.error(-32020, "Mcp-Param-Region is missing"))
    });
    let call = call(r#"{"region":"eu"}"#);
    assert!(matches!(proxy.reply("query", &call).await, Ok(Reply::Error(_))));
    until(|| proxy.known_tools() != before).await;
    proxy.run("query", &call).await.unwrap();
    assert_eq!(mock.seen("tools/call")[1].header("mcp-param-region"), Some("eu"));
}
