//! Changes to the files take effect in a running gateway.

use std::fs;
use std::os::unix::fs::symlink;

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{
    Client, LIST_CHANGED, MODERN, RULES, SERVERS, Site, assert_contains, wait_for, wait_until,
};

/// Rules under which `default` may use these servers.
fn allowing(servers: &[&str]) -> String {
    let agents = json!({"default": {"allow": {"servers": servers}}});
    json!({"agents": agents, "defaults": {"deny_on_missing_agent": false}}).to_string()
}

fn two_servers() -> Site {
    let site = Site::new();
    site.add("a", "{}");
    site.add("b", "{}");
    site
}

#[track_caller]
fn wait_for_servers(client: &mut Client, expected: &[&str]) {
    wait_until(&format!("the servers to be {expected:?}"), || client.servers() == expected);
}

/// Waits for a reload of `key` in the status to have failed, and returns why.
#[track_caller]
fn reload_error(client: &mut Client, key: &str) -> String {
    wait_for("a failed reload", || {
        client.status()["reload_status"][key]["last_error"].as_str().map(String::from)
    })
}

#[test]
fn a_file_is_reloaded_each_time_it_is_written_or_renamed_into_place() {
    let site = two_servers();
    let mut client = site.connect();
    for _ in 0..2 {
        fs::write(site.path(RULES), allowing(&["a"])).unwrap();
        wait_for_servers(&mut client, &["a"]);
        site.save(RULES, allowing(&["b"]));
        wait_for_servers(&mut client, &["b"]);
    }
    client.execute("a", "echo", json!({})).fails("DENIED_BY_POLICY");
}

fn swap_link(site: &Site, link: &str, target: &str) {
    symlink(target, site.path("new-link")).unwrap();
    fs::rename(site.path("new-link"), site.path(link)).unwrap();
}

#[test]
fn a_swapped_symlink_and_its_new_target_are_followed() {
    let site = two_servers();
    site.save("one/rules", allowing(&["a"]));
    site.save("two/rules", allowing(&["b"]));
    swap_link(&site, RULES, "one/rules");
    let mut client = site.connect();
    assert_eq!(client.servers(), ["a"]);
    swap_link(&site, RULES, "two/rules");
    wait_for_servers(&mut client, &["b"]);
    fs::write(site.path("two/rules"), allowing(&[])).unwrap();
    wait_for_servers(&mut client, &[]);
}

/// Kubernetes updates a mounted ConfigMap this way.
#[test]
fn a_swapped_link_to_the_files_folder_is_followed() {
    let site = two_servers();
    site.save("one/rules", allowing(&["a"]));
    site.save("two/rules", allowing(&["b"]));
    swap_link(&site, "..data", "one");
    swap_link(&site, RULES, "..data/rules");
    let mut client = site.connect();
    assert_eq!(client.servers(), ["a"]);
    swap_link(&site, "..data", "two");
    wait_for_servers(&mut client, &["b"]);
}

/// An `envFile` is not watched, so only the signal can bring its change.
#[test]
fn sighup_reloads_and_restarts_only_what_changed() {
    let (site, _) = Site::with("{}");
    site.save("colour.env", "COLOUR=red");
    site.add_with("painted", "{}", json!({"envFile": "colour.env"}));
    let mut client = site.connect();
    let untouched = client.pid_of("fx");
    let colour = |client: &mut Client| {
        client.execute("painted", "echo", json!({"env": true})).process()["env"]["COLOUR"].take()
    };
    assert_eq!(colour(&mut client), "red");
    site.save("colour.env", "COLOUR=blue");
    client.signal(Signal::HUP);
    wait_until("the new variable", || colour(&mut client) == "blue");
    assert_eq!(client.pid_of("fx"), untouched);
}

#[test]
fn only_servers_whose_launch_changed_lose_their_process() {
    let site = Site::new();
    let [_, described, changed, removed] =
        ["untouched", "described", "changed", "removed"].map(|name| site.add(name, "{}"));
    let mut client = site.connect();
    let pids =
        |client: &mut Client| ["untouched", "described", "changed"].map(|it| client.pid_of(it));
    let before = pids(&mut client);
    client.pid_of("removed");

    site.save(RULES, allowing(&["*", "added"]));
    site.settings(json!({"tools": {"*": {"*": {"timeout_ms": 100_000}}}}));
    site.entry("described", described.entry(json!({"description": "New words"})));
    site.entry("changed", changed.entry(json!({"env": {"A": "1"}})));
    site.remove("removed");
    site.add("added", "{}");
    wait_until("the added server", || client.execute("added", "echo", json!({})).succeeded());

    let after = pids(&mut client);
    assert_eq!(after[..2], before[..2]);
    assert_ne!(after[2], before[2]);
    client.execute("removed", "echo", json!({})).fails("SERVER_UNAVAILABLE");
    wait_until("the old processes to end", || {
        [&changed, &removed].iter().all(|it| it.events("eof").len() == 1)
    });
}

#[test]
fn a_call_in_flight_finishes_though_its_server_and_its_grant_are_gone() {
    let (site, server) = Site::with("{}");
    let mut client = site.gateway(&["--debug"]).connect();
    let id = client.begin("fx", "echo", json!({"wait_for": site.path("go")}));
    server.wait_to_receive(1, "tools/call");
    site.remove("fx");
    site.save(RULES, allowing(&[]));
    wait_until("the removal", || client.status()["available_servers"] == json!([]));
    wait_until("the revocation", || client.echo(json!({})).line.contains("DENIED_BY_POLICY"));
    assert!(server.events("eof").is_empty());

    site.save("go", "");
    client.answer(id).process();
    wait_for("the server to end after its last call", || server.events("eof").pop());
}

#[test]
fn clients_of_both_eras_are_told_of_a_reload() {
    let site = two_servers();
    site.settings(json!({"surface": "direct"}));
    let mut clients = [site.connect(), site.gateway(&[]).connect_as(MODERN)];
    clients[1].subscribe();
    for client in &mut clients {
        assert_eq!(client.listed(), ["a__echo", "b__echo"]);
    }
    site.save(RULES, allowing(&["b"]));
    for client in &mut clients {
        wait_until("an announcement of the new list", || {
            client.notification(LIST_CHANGED);
            client.listed() == ["b__echo"]
        });
    }
}

#[test]
fn a_change_of_settings_applies_without_a_restart() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    let pid = client.pid_of("fx");
    site.settings(json!({"surface": "direct"}));
    wait_until("the direct surface", || client.listed() == ["fx__echo"]);
    assert_eq!(client.call("fx__echo", json!({})).process()["pid"], pid);
}

#[test]
fn a_broken_file_leaves_the_last_good_one_in_force_and_says_so_until_mended() {
    let site = two_servers();
    site.save(RULES, allowing(&["a"]));
    let mut client = site.gateway(&["--debug"]).connect();
    site.save(RULES, "{\n  \"agents\": oops\n}");
    let place = format!("{RULES}:2:");
    assert_contains(reload_error(&mut client, "gateway_rules"), &[&place]);
    client.wait_for_log(&[&place]);
    assert_eq!(client.servers(), ["a"]);

    site.save(RULES, allowing(&["b"]));
    wait_for_servers(&mut client, &["b"]);
    let history = client.status()["reload_status"]["gateway_rules"].take();
    assert_eq!(history["last_error"], json!(null));
    assert_eq!([&history["attempt_count"], &history["success_count"]], [2, 1]);
}

#[test]
fn deleted_files_stay_in_force_and_are_read_again_when_they_return() {
    let site = two_servers();
    site.save(RULES, allowing(&["a"]));
    // A file further down the search must not take over.
    site.save(format!("config/{RULES}"), allowing(&["*"]));
    let mut client = site.gateway(&["--debug"]).connect();
    let pid = client.pid_of("a");
    for (file, key) in [(RULES, "gateway_rules"), (SERVERS, "mcp_config")] {
        fs::remove_file(site.path(file)).unwrap();
        assert_contains(reload_error(&mut client, key), &[file]);
    }
    assert_eq!(client.servers(), ["a"]);
    assert_eq!(client.pid_of("a"), pid);
    site.save(RULES, allowing(&["b"]));
    wait_for_servers(&mut client, &["b"]);
}

#[test]
fn a_broken_server_file_does_not_delay_a_revocation() {
    let site = two_servers();
    let mut client = site.gateway(&["--debug"]).connect();
    site.save(SERVERS, "{");
    reload_error(&mut client, "mcp_config");
    site.save(RULES, allowing(&["b"]));
    wait_for_servers(&mut client, &["b"]);
}

#[test]
fn a_call_that_still_waits_for_its_server_is_judged_by_the_new_rules() {
    let site = Site::new();
    let server = site.add("fx", json!({"wait_for": site.path("go")}));
    let mut client = site.connect();
    let waiting = client.begin("fx", "echo", json!({}));
    assert_eq!(client.servers(), ["fx"]);
    site.agents(json!({"default": {}}));
    wait_until("the revocation", || client.servers().is_empty());
    site.save("go", "");
    client.answer(waiting).fails("DENIED_BY_POLICY");
    assert!(server.calls().is_empty());
}
