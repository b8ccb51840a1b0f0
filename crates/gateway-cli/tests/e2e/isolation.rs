//! Which calls share a process.

use serde_json::{Value, json};

use crate::harness::{Client, Fixture, Site, wait_until};

fn isolated(isolation: Value) -> (Site, Fixture, Client) {
    let (site, server) = Site::with("{}");
    let all = json!({"allow": {"servers": ["*"]}});
    site.agents(json!({"default": all, "ann": all, "bob": all}));
    site.settings(json!({"servers": {"fx": {"isolation": isolation}}}));
    let client = site.connect();
    (site, server, client)
}

fn pid_for(client: &mut Client, agent: &str) -> Value {
    let call = json!({"agent_id": agent, "server": "fx", "tool": "echo"});
    client.call("execute_tool", call).process()["pid"].take()
}

#[test]
fn agents_share_one_process_by_default() {
    let (_site, server, mut client) = isolated(Value::Null);
    assert_eq!(pid_for(&mut client, "ann"), pid_for(&mut client, "bob"));
    assert_eq!(server.received("initialize").len(), 1);
}

#[test]
fn under_agent_isolation_each_agent_keeps_its_own_process() {
    let (_site, _, mut client) = isolated(json!("agent"));
    let [ann, bob, ann_again] = ["ann", "bob", "ann"].map(|agent| pid_for(&mut client, agent));
    assert_ne!(ann, bob);
    assert_eq!(ann, ann_again);
}

#[test]
fn under_agent_isolation_a_crash_spares_the_other_agents() {
    let (_site, _, mut client) = isolated(json!("agent"));
    let before = pid_for(&mut client, "ann");
    client.echo(json!({"exit": 1})).fails("SERVER_UNAVAILABLE");
    assert_eq!(pid_for(&mut client, "ann"), before);
}

#[test]
fn under_call_isolation_each_call_gets_a_process_that_then_ends() {
    let (_site, server, mut client) = isolated(json!("call"));
    let pids = [(); 2].map(|()| client.pid_of("fx"));
    assert_ne!(pids[0], pids[1]);
    let has_ended = |pid: &Value| server.events("eof").iter().any(|(ended, _)| pid == ended);
    wait_until("both processes to end", || pids.iter().all(has_ended));
}

#[test]
fn under_agent_isolation_an_agent_is_shown_the_tools_of_its_own_process() {
    let (_site, _, mut client) = isolated(json!("agent"));
    client.echo(json!({"tools": ["echo", "unlocked"]})).process();
    assert_eq!(client.tools_of("fx"), ["echo", "unlocked"]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_agent_that_leaves_the_rules_loses_its_process() {
    let (site, server, mut client) = isolated(json!("agent"));
    let [ann, bob] = ["ann", "bob"].map(|agent| pid_for(&mut client, agent));
    site.agents(json!({"bob": {"allow": {"servers": ["*"]}}}));
    wait_until("its process to end", || server.running().iter().all(|pid| ann != *pid));
    assert_eq!(pid_for(&mut client, "bob"), bob);
}
