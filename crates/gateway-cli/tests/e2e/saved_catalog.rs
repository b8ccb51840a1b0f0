//! Tools that are known without their server running.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::harness::{Fixture, Site, assert_lacks, names, wait_until};

/// A site whose gateway has run once, and whose server then had one tool, `forecast`.
fn visited() -> (Site, Fixture) {
    let (site, server) = Site::with(json!({"tools": ["forecast"]}));
    let mut client = site.connect();
    client.tools_of("fx");
    client.close();
    (site, server)
}

fn saved_files(site: &Site) -> Vec<PathBuf> {
    let folder = site.variables()["GATEWAY_STATE_DIR"].join("catalog");
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

fn make_lazy(site: &Site) {
    site.settings(json!({"servers": {"*": {"start": "lazy"}}}));
}

#[test]
fn a_lazy_server_is_listed_and_searched_but_starts_only_when_called() {
    let (site, server) = visited();
    make_lazy(&site);
    assert_eq!(site.gateway(&["--server", "fx"]).connect().listed(), ["forecast"]);
    let mut client = site.connect();
    assert_eq!(client.tools_of("fx"), ["forecast"]);
    let found = client.ask("search_tools", json!({"query": "forecast"}));
    assert_eq!(names(&found["tools"]), ["forecast"]);
    assert_eq!(server.starts(), 1);

    server.rewrite(json!({"tools": ["forecast", "radar"]}));
    client.execute("fx", "forecast", json!({})).process();
    assert_eq!(server.starts(), 2);
    assert_eq!(client.tools_of("fx"), ["forecast", "radar"]);
}

#[test]
fn a_server_that_is_slow_to_start_is_listed_meanwhile() {
    let (site, server) = visited();
    server.rewrite(json!({"tools": ["radar"], "wait_for": site.path("go")}));
    let mut client = site.connect();
    assert_eq!(client.tools_of("fx"), ["forecast"]);
    site.save("go", "");
    wait_until("the server's own list", || client.tools_of("fx") == ["radar"]);
}

#[test]
fn the_rules_of_today_apply_to_saved_tools() {
    let (site, _) = visited();
    make_lazy(&site);
    let deny = json!({"tools": {"fx": ["forecast"]}});
    site.agents(json!({"default": {"allow": {"servers": ["*"]}, "deny": deny}}));
    assert!(site.connect().tools_of("fx").is_empty());
}

#[test]
fn a_changed_entry_does_not_inherit_the_list() {
    let (site, _) = visited();
    make_lazy(&site);
    site.add("fx", json!({"tools": ["other"]}));
    assert_eq!(site.connect().tools_of("fx"), ["other"]);
}

#[test]
fn a_damaged_file_is_replaced() {
    let (site, _) = visited();
    make_lazy(&site);
    let [file] = saved_files(&site).try_into().unwrap();
    let whole = fs::read(&file).unwrap();
    fs::write(&file, &whole[..20]).unwrap();
    let mut client = site.connect();
    assert_eq!(client.tools_of("fx"), ["forecast"]);
    wait_until("the file to be whole", || fs::read(&file).unwrap() == whole);
}

#[test]
fn a_folder_that_cannot_be_written_costs_only_a_warning() {
    let (site, _) = Site::with("{}");
    site.save("a-file", "");
    let mut client = site.gateway(&[]).env("GATEWAY_STATE_DIR", site.path("a-file")).connect();
    client.echo(json!({})).process();
    client.wait_for_log(&["cannot save the catalog"]);
}

#[test]
fn no_secret_is_saved() {
    let site = Site::new();
    let tool = json!({"name": "t", "description": "Uses zq81xkvw93jd", "inputSchema": {}});
    site.add_with("fx", json!({"tools": [tool]}), json!({"env": {"API_KEY": "zq81xkvw93jd"}}));
    site.run(&["tools"]).exits(0);
    let [file] = saved_files(&site).try_into().unwrap();
    assert_lacks(fs::read_to_string(file).unwrap(), "zq81xkvw93jd");
}

#[cfg(target_os = "linux")]
#[test]
fn an_idle_server_stops_stays_listed_and_starts_again_when_called() {
    let (site, server) = Site::with("{}");
    site.settings(json!({"servers": {"fx": {"idle_timeout_ms": 200}}}));
    let mut client = site.connect();
    let first = client.echo(json!({"sleep_ms": 600})).process()["pid"].take();
    server.wait_until_running(0);
    let starts = server.starts();
    assert_eq!(client.tools_of("fx"), ["echo"]);
    assert_eq!(server.starts(), starts);
    assert_ne!(client.pid_of("fx"), first);
}

#[test]
fn a_saved_tool_of_a_server_that_is_down_is_found_and_marked() {
    let (site, server) = visited();
    server.rewrite(json!({"exit": 3}));
    let mut client = site.connect();
    let mut first = || client.ask("search_tools", json!({"query": "forecast"}))["tools"][0].take();
    wait_until("the mark", || first()["server_status"] == "failed");
}
