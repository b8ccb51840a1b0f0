//! How servers start: eagerly or lazily, side by side, and each failing alone.

use serde_json::json;

use crate::harness::{Site, assert_contains, wait_until};

#[test]
fn servers_start_unasked_and_side_by_side() {
    let site = Site::new();
    let servers = ["a", "b", "c"].map(|name| site.add(name, json!({"wait_for": site.path("go")})));
    let _client = site.gateway(&[]).spawn();
    wait_until("all three to be starting", || servers.iter().all(|it| it.starts() == 1));
}

#[test]
fn the_gateway_answers_while_a_server_starts_and_calls_wait_for_it() {
    let site = Site::new();
    site.add("fx", json!({"wait_for": site.path("go")}));
    let mut client = site.gateway(&["--debug"]).connect();
    let waiting = client.begin("fx", "echo", json!({}));
    assert!(client.listed().contains(&"execute_tool".into()));
    assert_eq!(client.servers(), ["fx"]);
    assert_eq!(client.state_of("fx")["status"], "starting");
    site.save("go", "");
    client.answer(waiting).process();
}

#[test]
fn a_lazy_server_starts_once_at_its_first_use() {
    let (site, server) = Site::with("{}");
    let unused = site.add("unused", "{}");
    let mut client = site.gateway(&["--debug"]).env("GATEWAY_INIT_STRATEGY", "lazy").connect();
    client.listed();
    assert_eq!(client.servers(), ["fx", "unused"]);
    assert_eq!(client.state_of("fx")["status"], "idle");

    for id in [(); 10].map(|()| client.begin("fx", "echo", json!({}))) {
        client.answer(id).process();
    }
    assert_eq!((server.starts(), unused.starts()), (1, 0));
}

#[test]
fn a_servers_own_start_setting_beats_the_variable() {
    for (strategy, exception) in [("eager", "lazy"), ("lazy", "eager")] {
        let site = Site::new();
        let [eager, lazy] = ["eager", "lazy"].map(|name| site.add(name, "{}"));
        site.settings(json!({"servers": {exception: {"start": exception}}}));
        let mut client =
            site.gateway(&["--debug"]).env("GATEWAY_INIT_STRATEGY", strategy).connect();
        eager.wait_to_receive(1, "tools/list");
        assert_eq!(client.state_of("lazy")["status"], "idle");
        assert_eq!(lazy.starts(), 0);
    }
}

#[test]
fn a_denied_call_does_not_start_a_lazy_server() {
    let (site, server) = Site::with("{}");
    site.agents(json!({"default": {"allow": {"servers": []}}}));
    let mut client = site.gateway(&["--debug"]).env("GATEWAY_INIT_STRATEGY", "lazy").connect();
    client.echo(json!({})).fails("DENIED_BY_POLICY");
    client.call("fx__echo", json!({})).fails("DENIED_BY_POLICY");
    assert_eq!(client.state_of("fx")["status"], "idle");
    assert_eq!(server.starts(), 0);
}

#[test]
fn a_server_that_cannot_be_run_fails_alone_with_the_reason() {
    let (site, _) = Site::with("{}");
    site.save("plain.txt", "");
    site.entry("missing", json!({"command": "no-such-program"}));
    site.entry("plain", json!({"command": site.path("plain.txt")}));
    site.add_with("lost", "{}", json!({"cwd": "no-such-folder"}));
    site.add_with("unset", "{}", json!({"env": {"A": "${NO_SUCH_VARIABLE}"}}));
    let mut client = site.connect();
    for (server, reason) in [
        ("missing", "no-such-program"),
        ("plain", "plain.txt"),
        ("lost", "no-such-folder"),
        ("unset", "NO_SUCH_VARIABLE"),
    ] {
        let call = client.execute(server, "echo", json!({}));
        assert_contains(call.complaint("SERVER_UNAVAILABLE"), &[server, reason]);
        let listing = client.call("get_server_tools", json!({"server": server}));
        assert_contains(listing.complaint("SERVER_UNAVAILABLE"), &[reason]);
        let servers = client.ask("list_servers", json!({}));
        let shown = servers.as_array().unwrap().iter().find(|it| it["name"] == server).unwrap();
        assert_eq!(shown["status"], "failed");
        assert_contains(shown["error"].to_string(), &[reason]);
    }
    client.echo(json!({})).process();
}

#[test]
fn a_hung_server_holds_up_no_other() {
    let (site, _) = Site::with("{}");
    site.add("at_start", json!({"wait_for": site.path("never")}));
    let in_call = site.add("in_call", "{}");
    let mut client = site.connect();
    client.begin("at_start", "echo", json!({}));
    client.begin("in_call", "echo", json!({"hang": true}));
    in_call.wait_to_receive(1, "tools/call");
    client.echo(json!({})).process();
}

#[test]
fn a_start_timeout_is_per_server_named_in_the_error_and_followed_by_retries() {
    let site = Site::new();
    let hung = site.add("hung", json!({"wait_for": site.path("never")}));
    site.add("patient", json!({"sleep_ms": 400}));
    site.settings(json!({"servers": {"hung": {"start_timeout_ms": 200}}}));
    let mut client = site.connect();
    let complaint = client.execute("hung", "echo", json!({})).complaint("SERVER_UNAVAILABLE");
    assert_contains(complaint, &["200", "start_timeout_ms"]);
    client.execute("patient", "echo", json!({})).process();
    wait_until("a retry in the background", || hung.starts() >= 2);
}

#[test]
fn noise_on_a_servers_stdout_is_skipped_and_logged() {
    let (site, _) = Site::with(json!({"noise": true}));
    let mut client = site.connect();
    assert_eq!(client.pid_of("fx"), client.pid_of("fx"));
    client.wait_for_log(&["fx", "Listening on stdio"]);
}

#[test]
fn a_flood_on_a_servers_stderr_does_not_block_it() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    let flood = "chatter\n".repeat(20_000) + &"x".repeat(500_000);
    client.echo(json!({"stderr": flood, "bytes": 2})).ok();
    client.wait_for_log(&["fx", "chatter"]);
}
