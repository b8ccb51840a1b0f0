//! Static tokens, scopes, tenants and `DEV_MODE`.

use serde_json::{Value, json};

use super::begin_session;
use crate::harness::{
    Fixture, PROPER, Site, Web, assert_contains, assert_lacks, names, wait_until,
};

const PLAIN: &str = "plain-0123456789abcdef";
const SHELL: &str = "shell-0123456789abcdef";
const TENANT: &str = "tenant-0123456789abcdef";

fn site() -> (Site, Fixture) {
    let (site, fixture) = Site::with(json!({"tools": ["echo", "run", "drop"]}));
    let reader = json!({"allow": {"servers": ["fx"], "tools": {"fx": ["echo"]}}});
    site.rules(json!({
        "agents": {"backend": {"allow": {"servers": ["*"]}}, "reader": reader},
        "tenants": {"acme": {"allow": {"servers": ["f*"], "tools": {"fx": ["e*", "run"]}}}},
    }));
    site.settings(json!({"tools": {"fx": {"run": {"scopes": ["shell"]}}}, "auth": {"tokens": [
        {"token": PLAIN, "agent": "reader"},
        {"token": SHELL, "agent": "backend", "scopes": ["shell", "admin"]},
        {"token": TENANT, "agent": "backend", "tenant": "acme", "subject": "ann"},
    ]}}));
    (site, fixture)
}

fn catalog(web: &Web) -> Vec<String> {
    names(&web.get("/catalog").is(200).json()["tools"])
}

#[test]
fn without_a_known_token_nothing_is_served() {
    let (site, fixture) = site();
    let service = site.serve();
    for path in ["/mcp", "/mcp/fx", "/catalog", "/admin/tools"] {
        assert_eq!(service.get(path).is(401).header("www-authenticate"), r#"Bearer realm="mcp""#);
    }
    for wrong in
        ["dev-token-1", PLAIN.trim_end_matches('f'), &format!("{PLAIN}0"), &"x".repeat(20_000)]
    {
        let refusal = service.with(wrong).execute("fx", "echo", json!({})).is(401);
        assert_contains(refusal.header("www-authenticate"), &[r#"error="invalid_token""#]);
    }
    assert!(fixture.calls().is_empty());
    service.send("GET", "/catalog", &[("authorization", &format!("bearer  {PLAIN}"))], "").is(200);
}

#[test]
fn a_token_binds_its_agent_and_never_reaches_a_server_or_a_log() {
    let (site, fixture) = site();
    let service = site.serve();
    let arguments = json!({"agent_id": "backend", "server": "fx", "tool": "drop"});
    let claim = service
        .with(PLAIN)
        .curl("tools/call", json!({"name": "execute_tool", "arguments": arguments}));
    assert_eq!(claim.message().fails("DENIED_BY_POLICY")["rule"], "agents.reader.allow.tools.fx");
    let process = service.with(PLAIN).execute("fx", "echo", json!({})).message().process();
    for text in [
        process.to_string(),
        fixture.lines().concat(),
        json!(site.audit()).to_string(),
        service.process.stderr(),
    ] {
        assert_lacks(text, PLAIN);
    }
}

#[test]
fn a_tool_that_requires_a_scope_is_hidden_and_challenged_without_it() {
    let (site, _) = site();
    let service = site.serve();
    assert_eq!(catalog(&service.with(SHELL)), ["echo", "run", "drop"]);
    service.with(SHELL).execute("fx", "run", json!({})).is(200).message().ok();

    let refusal = service.with(TENANT).execute("fx", "run", json!({})).is(403);
    assert_contains(
        refusal.header("www-authenticate"),
        &[r#"error="insufficient_scope", scope="shell""#],
    );
    refusal.message().fails("INSUFFICIENT_SCOPE");
    service.with(TENANT).get("/admin/tools").is(403);
    assert_eq!(names(&service.with(SHELL).get("/admin/tools").is(200).json()["tools"]).len(), 3);
}

#[test]
fn a_tenant_is_a_ceiling_over_its_agents() {
    let (site, _) = site();
    let service = site.serve();
    assert_eq!(catalog(&service.with(TENANT)), ["echo"]);
    let refusal = service.with(TENANT).execute("fx", "drop", json!({})).message();
    assert_eq!(refusal.fails("DENIED_BY_POLICY")["rule"], "tenants.acme.allow.tools.fx");
    let metadata: Value = site.audit().pop().unwrap()["metadata"].take();
    assert_eq!([&metadata["tenant"], &metadata["subject"]], ["acme", "ann"]);
}

#[test]
fn a_session_is_of_no_use_with_another_token() {
    let (site, _) = site();
    let service = site.serve();
    let session = begin_session(&service.with(SHELL));
    let headers = [("mcp-session-id", &*session), PROPER[1]];
    service.with(PLAIN).send("GET", "/mcp", &headers, "").is(405);
    service.with(PLAIN).send("DELETE", "/mcp", &headers, "").is(404);
    service.with(SHELL).send("GET", "/mcp", &headers, "").is(200);
}

#[test]
fn losing_the_tokens_from_the_settings_revokes_them_and_opens_nothing() {
    let (site, _) = site();
    let service = site.serve();
    site.settings(json!({}));
    wait_until("the revocation", || service.with(PLAIN).get("/catalog").status != 200);
    service.with(PLAIN).get("/catalog").is(401);
    service.get("/catalog").is(401);
}

#[test]
fn a_token_whose_variable_is_unset_opens_nothing() {
    let site = Site::new();
    site.settings(json!({"auth": {"tokens": [{"token": "${UNSET}", "agent": "default"}]}}));
    let service = site.serve();
    for token in ["", "${UNSET}"] {
        service.with(token).get("/catalog").is(401);
    }
}

#[test]
fn dev_mode_says_so_and_gives_its_token_everything() {
    let (site, _) = site();
    site.save(".env", "\u{feff}# to try it\r\nexport DEV_MODE=\"1\"\r\n");
    let service = site.serve();
    service.process.wait_for_log(&["DEV_MODE IS ON"]);
    let dev = service.with("dev-token-1");
    assert_eq!(catalog(&dev), ["echo", "run", "drop"]);
    dev.execute("fx", "run", json!({})).message().ok();
    dev.get("/admin/tools").is(200);
    service.get("/catalog").is(401);
}

#[test]
fn there_can_be_a_thousand_tokens_and_one_may_be_16_kib_long() {
    let (site, _) = Site::with(json!({}));
    let with_tokens = |count: usize| {
        let token = |n| json!({"token": format!("{PLAIN}-{n}"), "agent": "default"});
        site.settings(json!({"auth": {"tokens": (0..count).map(token).collect::<Value>()}}));
    };
    with_tokens(1001);
    assert_contains(site.run(&["validate"]).exits(1).stderr, &["more than 1000 tokens"]);
    with_tokens(1000);
    let service = site.serve();
    service.with(&format!("{PLAIN}-999")).get("/catalog").is(200);
    for (length, why) in [(16_384, "it is unknown"), (16_385, "it is over 16384 bytes")] {
        assert_contains(service.with(&"x".repeat(length)).get("/catalog").is(401).text(), &[why]);
    }
}
