//! No child or grandchild outlives the gateway, or its own entry.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Client, Fixture, Site, wait_until};

/// A server, a child and a daemon that all ignore SIGTERM and the end of their input.
fn stubborn_family() -> (Site, Fixture, Client) {
    let (site, server) = Site::with(json!({"stubborn": true, "children": ["plain", "daemon"]}));
    let mut client = site.connect();
    client.echo(json!({})).process();
    server.wait_until_running(3);
    (site, server, client)
}

#[test]
fn nothing_is_left_after_stdin_closes() {
    let (_site, server, mut client) = stubborn_family();
    assert!(client.close().success());
    server.wait_until_running(0);
}

#[test]
fn nothing_is_left_after_sigint() {
    let (_site, server, mut client) = stubborn_family();
    client.signal(Signal::INT);
    assert!(client.wait().success());
    server.wait_until_running(0);
}

#[test]
fn nothing_is_left_after_sigterm() {
    let (_site, server, mut client) = stubborn_family();
    client.signal(Signal::TERM);
    assert!(client.wait().success());
    server.wait_until_running(0);
}

#[test]
fn nothing_is_left_after_sigkill() {
    let (_site, server, client) = stubborn_family();
    client.signal(Signal::KILL);
    server.wait_until_running(0);
}

#[test]
fn a_server_is_first_given_the_end_of_its_input() {
    let (site, server) = Site::with("{}");
    let mut client = site.connect();
    client.echo(json!({})).process();
    client.signal(Signal::TERM);
    client.wait();
    assert_eq!(server.events("eof").len(), 1);
}

#[test]
fn a_hung_call_and_a_hung_handshake_do_not_keep_the_gateway_alive() {
    let (site, in_call) = Site::with("{}");
    let at_start = site.add("at_start", json!({"wait_for": site.path("never")}));
    let mut client = site.connect();
    client.begin("at_start", "echo", json!({}));
    client.begin("fx", "echo", json!({"hang": true}));
    in_call.wait_to_receive(1, "tools/call");
    at_start.wait_until_running(1);

    assert!(client.close().success());
    assert_eq!(in_call.received("notifications/cancelled").len(), 1);
    in_call.wait_until_running(0);
    at_start.wait_until_running(0);
}

#[test]
fn removing_an_entry_ends_the_server_behind_its_wrapper() {
    let (site, kept) = Site::with("{}");
    let wrapped = site.fixture(json!({"stubborn": true}));
    // The command after it keeps the shell from replacing itself with the server.
    let args = json!(["-c", r#""$0" "$1"; exit $?"#, Fixture::program(), wrapped.script]);
    site.entry("wrapped", json!({"command": "sh", "args": args}));
    let mut client = site.connect();
    client.pid_of("wrapped");
    let pid = client.pid_of("fx");

    site.remove("wrapped");
    wrapped.wait_until_running(0);
    assert_eq!(client.pid_of("fx"), pid);
    assert_eq!(kept.starts(), 1);
}

#[test]
fn a_crashed_servers_descendants_are_ended() {
    let (site, server) = Site::with(json!({"children": ["plain", "daemon"]}));
    let mut client = site.connect();
    server.wait_until_running(3);
    server.rewrite("{}");
    client.echo(json!({"exit": 1})).fails("SERVER_UNAVAILABLE");
    let successor = client.pid_of("fx");
    wait_until("only the new server to run", || json!(server.running()) == json!([successor]));
}

#[test]
fn a_gateway_ends_only_its_own_servers_when_another_shares_its_files() {
    let (site, server) = Site::with("{}");
    let [mut leaving, mut staying] = [site.connect(), site.connect()];
    leaving.pid_of("fx");
    let pid = staying.pid_of("fx");
    leaving.close();
    server.wait_until_running(1);
    assert_eq!(staying.pid_of("fx"), pid);
}

#[test]
fn a_command_leaves_nothing_behind() {
    let (site, server) = Site::with(json!({"children": ["plain"]}));
    site.run(&["call", "fx", "echo", r#"{"sleep_ms": 100}"#]).exits(0);
    assert_eq!(server.starts(), 1);
    server.wait_until_running(0);
}
