//! Results over `max_result_tokens`, and reading on in them.

use serde_json::{Value, json};

use crate::harness::{Client, Fixture, Site, assert_contains, assert_lacks, wait_until};

const LIMIT: usize = 300;

fn limited() -> (Site, Fixture) {
    let (site, server) = Site::with("{}");
    let settings = json!({"max_result_tokens": LIMIT, "verbose_fields": ["trace"]});
    site.settings(json!({"tools": {"fx": {"*": settings}}}));
    (site, server)
}

fn text(text: impl ToString) -> Value {
    json!({"type": "text", "text": text.to_string()})
}

fn long_text() -> String {
    (0..400).map(|line| format!("line {line}: \"中文\" 😀\\\n")).collect()
}

fn relay(client: &mut Client, result: &Value) -> Value {
    client.echo(json!({"result": result.to_string()})).result()
}

/// The blocks of a page, and its notice.
fn split(mut page: Value) -> (Vec<Value>, Value) {
    let mut blocks: Vec<Value> = serde_json::from_value(page["content"].take()).unwrap();
    let last = blocks.last().and_then(|block| serde_json::from_str(block["text"].as_str()?).ok());
    let notice = last.filter(|notice: &Value| notice["truncated"] == true);
    blocks.truncate(blocks.len() - usize::from(notice.is_some()));
    (blocks, notice.unwrap_or_default())
}

/// The blocks of `page` and of all that follow it.
fn read_all(client: &mut Client, page: Value) -> Vec<Value> {
    let (mut blocks, notice) = split(page);
    if let Some(token) = notice.get("continuation_token") {
        let next = client.call("read_result", json!({"continuation_token": token})).ok();
        blocks.extend(read_all(client, next));
    }
    blocks
}

fn joined(blocks: &[Value]) -> String {
    blocks.iter().filter_map(|block| block["text"].as_str()).collect()
}

#[test]
fn without_the_setting_nothing_is_cut_and_read_result_is_not_listed() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    assert!(!client.listed().contains(&"read_result".into()));
    assert_eq!(client.echo(json!({"bytes": 1_000_000})).text().len(), 1_000_000);
}

#[test]
fn pages_keep_to_the_limit_and_rejoin_exactly() {
    let (site, server) = limited();
    let mut client = site.connect();
    assert!(client.listed().contains(&"read_result".into()));
    let short = json!({"content": [text(json!({"trace": 1}))]});
    assert_eq!(relay(&mut client, &short), short);

    let first = relay(&mut client, &json!({"content": [text(long_text())]}));
    assert!(first["content"].to_string().len() <= LIMIT * 4, "{first}");
    let blocks = read_all(&mut client, first);
    assert!(blocks.len() > 5 && blocks.iter().all(|block| block.to_string().len() <= LIMIT * 4));
    assert_eq!(joined(&blocks), long_text());
    assert_eq!(server.calls().len(), 2);
}

#[test]
fn a_binary_block_is_never_split_and_an_error_stays_one() {
    let (site, _) = limited();
    let mut client = site.connect();
    let image = json!({"type": "image", "mimeType": "image/png", "data": "QUJD".repeat(2000)});
    let content = [text("before"), image, text("after")];
    let first = relay(&mut client, &json!({"content": content, "isError": true}));
    assert_eq!(first["isError"], true);
    assert_eq!(read_all(&mut client, first), content);
}

#[test]
fn verbose_fields_go_first_and_the_whole_can_still_be_read() {
    let (site, _) = limited();
    let mut client = site.connect();
    let value = json!({"rows": [{"id": 1, "trace": long_text()}]});
    let first = relay(&mut client, &json!({"content": [text(&value)], "structuredContent": value}));
    let slim = json!({"rows": [{"id": 1}]});
    assert_eq!(first["structuredContent"], slim);
    let (blocks, notice) = split(first);
    assert_eq!(blocks, [text(slim)]);
    assert_eq!(notice["dropped_fields"], json!(["trace"]));
    assert!(notice["outputSchema"].is_string(), "{notice}");

    let token = json!({"continuation_token": notice["full_result_token"]});
    let whole = client.call("read_result", token).ok();
    assert_eq!(joined(&read_all(&mut client, whole)), value.to_string());
}

#[test]
fn structured_content_that_is_cut_is_announced_and_not_lost() {
    let (site, _) = limited();
    let mut client = site.connect();
    let value = json!({"body": long_text()});
    let first = relay(&mut client, &json!({"content": [], "structuredContent": value}));
    assert!(first.get("structuredContent").is_none());
    assert_contains(split(first.clone()).1.to_string(), &["outputSchema does not apply"]);
    assert_eq!(joined(&read_all(&mut client, first)), value.to_string());
}

#[test]
fn a_tool_that_may_be_cut_is_listed_without_its_output_schema() {
    let (site, server) = limited();
    let schema = json!({"type": "object"});
    server
        .rewrite(json!({"tools": [{"name": "t", "inputSchema": schema, "outputSchema": schema}]}));
    let mut client = site.gateway(&["--server", "fx"]).connect();
    assert_eq!(client.listed(), ["read_result", "t"]);
    assert_lacks(client.request("tools/list", json!({})).line, "outputSchema");
}

#[test]
fn only_the_same_caller_reads_on_and_only_while_it_is_allowed() {
    let (site, _) = limited();
    let all = json!({"allow": {"servers": ["*"]}});
    site.agents(json!({"default": all, "other": all}));
    let mut client = site.connect();
    let (_, notice) = split(relay(&mut client, &json!({"content": [text(long_text())]})));
    let token = &notice["continuation_token"];
    let mut read = |agent, token: &Value| {
        client.call("read_result", json!({"agent_id": agent, "continuation_token": token}))
    };
    read("other", token).fails("CONTINUATION_NOT_FOUND");
    read("default", &json!("0000000000000001-0")).fails("CONTINUATION_NOT_FOUND");
    assert_eq!(read("default", token).ok(), read("default", token).ok());

    site.agents(json!({"default": {}}));
    wait_until("the revocation", || !read("default", token).succeeded());
    read("default", token).fails("DENIED_BY_POLICY");
}

#[test]
fn the_call_command_prints_the_whole_result() {
    let (site, _) = limited();
    let printed = site.run(&["call", "fx", "echo", r#"{"bytes": 50000}"#]).exits(0).stdout;
    assert_eq!(printed.trim_end().len(), 50_000);
}
