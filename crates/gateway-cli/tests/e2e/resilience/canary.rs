//! Shifting versions from the command line, and under `/admin`.

use serde_json::{Value, json};

use crate::harness::{Site, Web, assert_contains, wait_until};

fn two_tools() -> Site {
    Site::with(json!({"tools": ["echo", "next"]})).0
}

fn order(web: &Web, verb: &str, mut body: Value) -> u16 {
    (body["server"], body["tool"]) = (json!("fx"), json!("echo"));
    web.send("POST", &format!("/admin/canary/{verb}"), &[], &body.to_string()).status
}

#[test]
fn a_command_reaches_a_running_gateway_and_outlasts_it() {
    let site = two_tools();
    let new = site.add("fx2", "{}");
    let mut client = site.connect();
    let old = client.pid_of("fx");
    site.run(&["canary", "register", "fx", "echo", "v2", "--to-server", "fx2"]).exits(0);
    let table = site.run(&["canary", "promote", "fx", "echo", "v2"]).exits(0).stdout;
    assert_contains(table, &["  0%  base  fx echo\n", "100%  v2    fx2 echo (stable)\n"]);
    wait_until("the promotion", || client.pid_of("fx") != old);
    assert_eq!(site.connect().echo(json!({})).process()["script"], json!(new.script));

    let after = site.run(&["canary", "rollback", "fx", "echo", "--json"]).exits(0).json();
    assert_eq!(after["canary"][0]["stable"], "base");
    wait_until("the rollback", || client.pid_of("fx") == old);
    let refusal = site.run(&["canary", "promote", "fx", "echo", "v3"]).exits(1).stderr;
    assert_contains(refusal, &["no version `v3`"]);
    assert_contains(site.run(&["canary", "reset", "fx", "echo"]).exits(0).stdout, &["No tool has"]);
}

#[test]
fn an_edit_of_the_tools_settings_beats_an_earlier_command() {
    let site = two_tools();
    let weigh = |weight| {
        let versions = json!({"v2": {"tool": "next", "weight": weight}});
        site.settings(json!({"canary": {"fx": {"echo": {"versions": versions}}}}));
    };
    let weight =
        || site.run(&["canary", "--json"]).json()["canary"][0]["versions"][1]["weight"].take();
    weigh(5);
    site.run(&["canary", "promote", "fx", "echo", "v2", "--weight", "50"]).exits(0);
    assert_eq!(weight(), 50);
    weigh(10);
    assert_eq!(weight(), 10);
}

#[test]
fn only_an_administrator_shifts_versions_and_that_ends_old_etags_at_once() {
    let site = two_tools();
    assert_eq!(order(&site.serve(), "rollback", json!({})), 403);
    site.settings(json!({"auth": {"tokens": [
        {"token": "agent-0123456789abcdef", "agent": "default"},
        {"token": "admin-0123456789abcdef", "agent": "default", "subject": "ops", "scopes": ["admin"]},
    ]}}));
    let service = site.serve();
    let [agent, admin] =
        ["agent", "admin"].map(|who| service.with(&format!("{who}-0123456789abcdef")));
    let version = json!({"version": "v2", "to_tool": "next"});
    assert_eq!(
        [&service.web, &agent, &admin].map(|web| order(web, "register", version.clone())),
        [401, 403, 200]
    );
    agent.get("/admin/resilience").is(403);
    assert_eq!(order(&admin, "promote", json!({"version": "v2", "wieght": 1})), 400);

    let tag = agent.get("/catalog").header("etag").to_owned();
    let revalidate = || agent.send("GET", "/catalog", &[("if-none-match", &tag)], "").status;
    assert_eq!(
        [revalidate(), order(&admin, "promote", json!({"version": "v2"})), revalidate()],
        [304, 200, 200]
    );
    assert_eq!(agent.execute("fx", "echo", json!({})).message().process()["tool"], "next");
    assert_eq!(admin.get("/admin/canary").json()["canary"][0]["versions"][1]["calls"], 1);
    let page = service.get("/metrics").text();
    let counts = |line: &str| line.starts_with("tool_version_calls") && line.ends_with("\"v2\"} 1");
    assert!(page.lines().any(counts), "{page}");
    let promotion =
        site.audit().into_iter().find(|record| record["operation"] == "promote").unwrap();
    assert_eq!(promotion["metadata"]["subject"], "ops");
}
