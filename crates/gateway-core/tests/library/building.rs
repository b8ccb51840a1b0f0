//! What a builder takes, what it refuses, and how the gateway is reloaded.

use std::fs;

use gateway_core::{BuildError, Builder, Caller, Endpoint, FileKind, FnTool, Gateway, json};

use crate::Orders;

pub(crate) fn open_to_all() -> Builder {
    Gateway::builder().rules(json!({
        "agents": {"default": {"allow": {"servers": ["*"]}}},
        "defaults": {"deny_on_missing_agent": false},
    }))
}

pub(crate) fn says(text: &'static str) -> FnTool {
    FnTool::new(text, format!("Says {text}"), move |()| async move { Ok(text) })
}

pub(crate) async fn listed(gateway: &Gateway, caller: &Caller) -> Vec<String> {
    let catalog = gateway.list(caller).await.unwrap();
    catalog.iter().map(|(server, tool)| format!("{server}.{}", tool.name())).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn two_gateways_share_nothing_and_go_to_any_thread() {
    let ask = |gateway: Gateway| {
        tokio::spawn(async move {
            let caller = Caller::default();
            gateway.reload().await.unwrap();
            gateway.reload_from(FileKind::Settings, json!({})).await.unwrap();
            listed(&gateway, &caller).await
        })
    };
    let one = open_to_all().tool("s", says("one")).build().unwrap();
    let two = open_to_all().tool("s", says("two")).build().unwrap();
    assert_eq!(ask(one.clone()).await.unwrap(), ["s.one"]);
    one.shutdown().await;
    assert_eq!(ask(two.clone()).await.unwrap(), ["s.two"]);
    assert_eq!(two.call(&Caller::default(), "s", "two", json!({})).await.unwrap().text(), "two");
}

#[tokio::test]
async fn without_rules_nothing_is_allowed() {
    let gateway = Gateway::builder().tool("s", says("one")).build().unwrap();
    for caller in [Caller::default(), Caller::bound("a")] {
        gateway.call(&caller, "s", "one", json!({})).await.unwrap_err();
    }
}

#[test]
fn mistakes_are_typed_errors() {
    assert_eq!(open_to_all().build().unwrap_err(), BuildError::NoRuntime);

    let orders = || Endpoint::handler(Orders);
    for (builder, name) in [
        (open_to_all().server("s", orders()).server("s", orders()), "s"),
        (open_to_all().server("s", orders()).tool("s", says("one")), "s"),
        (open_to_all().tool("s", says("one")).tool("s", says("one")), "s.one"),
    ] {
        assert_eq!(builder.build().unwrap_err(), BuildError::NameTaken(name.into()));
    }

    for builder in [open_to_all().sealing_key(""), open_to_all().accepted_key([7; 15])] {
        assert_eq!(builder.build().unwrap_err(), BuildError::ShortKey);
    }

    let misspelt = Gateway::builder().rules(json!({"agents": {"a": {"alow": {}}}}));
    let message = misspelt.build().unwrap_err().to_string();
    assert!(message.contains("<rules>:4:") && message.contains("`allow`"), "{message}");

    let message = Gateway::builder().settings_file("absent.json").build().unwrap_err().to_string();
    assert!(message.contains("absent.json") && !message.contains("--"), "{message}");
}

#[tokio::test]
async fn files_are_reloaded_and_a_broken_one_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let save = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
    save("servers.json", r#"{"mcpServers": {}}"#);
    save("variants.json", r#"{"variants": {"s": {"one": {"again": {"description": "Again"}}}}}"#);
    save("rules.json", r#"{"agents": {"a": {"allow": {"servers": ["s"]}}}}"#);
    let builder =
        Gateway::builder().tool("s", says("one")).rules_file(folder.path().join("rules.json"));
    let gateway = builder.servers_file(folder.path().join("servers.json")).build().unwrap();
    let caller = Caller::bound("a");
    assert_eq!(listed(&gateway, &caller).await, ["s.one", "s.one_again"]);

    save("rules.json", "{\n\"agents\": [");
    save("variants.json", r#"{"variants": {}}"#);
    let problem = gateway.reload().await.unwrap_err();
    assert!(problem.to_string().contains("rules.json:2:"), "{problem}");
    assert_eq!(listed(&gateway, &caller).await, ["s.one"]);

    save("rules.json", r#"{"agents": {"a": {}}}"#);
    gateway.reload().await.unwrap();
    assert_eq!(listed(&gateway, &caller).await, [""; 0]);
}

#[tokio::test]
async fn a_value_that_does_not_load_changes_nothing() {
    let gateway = open_to_all().tool("s", says("one")).build().unwrap();
    gateway.reload_from(FileKind::Rules, "{").await.unwrap_err();
    gateway.reload().await.unwrap();
    assert_eq!(listed(&gateway, &Caller::default()).await, ["s.one"]);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn dropping_the_last_clone_ends_the_children_and_theirs() {
    async fn until<T>(check: impl Fn() -> Option<T>) -> T {
        for _ in 0..3000 {
            if let Some(found) = check() {
                return found;
            }
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        panic!("it never happened");
    }
    let is_alive = |pid: &str| {
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
    };
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("pids");
    let script = "trap '' TERM; sleep 600 & echo $$ $! >\"$0\"; wait";
    let servers = json!({"mcpServers": {"deaf": {"command": "sh", "args": ["-c", script, file]}}});
    let gateway =
        open_to_all().servers(servers).watch(true).state_dir(folder.path()).build().unwrap();
    let pids = until(|| fs::read_to_string(&file).ok().filter(|pids| pids.ends_with('\n'))).await;

    let last = gateway.clone();
    drop(gateway);
    tokio::task::yield_now().await;
    assert_eq!(pids.split_whitespace().filter(|pid| is_alive(pid)).count(), 2, "{pids}");
    drop(last);
    until(|| (!pids.split_whitespace().any(is_alive)).then_some(())).await;
}
