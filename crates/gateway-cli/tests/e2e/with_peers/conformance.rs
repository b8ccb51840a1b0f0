//! `@modelcontextprotocol/conformance`, on both sides of the gateway.
//!
//! A scenario can pass with no check made, so the checks are counted too.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use super::{installed, script};
use crate::harness::{GATEWAY, LEGACY, MODERN, Site};

const SUITE: &str = "node_modules/@modelcontextprotocol/conformance";

/// The scored scenarios of one side: `server` or `client`.
fn scored(revision: &str, side: &str) -> Vec<String> {
    let all = fs::read_to_string(script(&format!("{SUITE}/requirements/{revision}.yaml"))).unwrap();
    let section = all.lines().skip_while(|line| *line != format!("{side}:")).skip(1);
    section.map_while(|line| line.strip_prefix("  - ")).map(Into::into).collect()
}

#[derive(Debug, Default, PartialEq)]
struct Tally {
    scenarios: usize,
    passed_checks: usize,
    /// The status of each check that neither passed nor only informs, by scenario and check.
    others: BTreeMap<String, String>,
}

fn tally(
    site: &Site,
    side: &str,
    revision: &str,
    scenarios: &[String],
    target: [&str; 2],
) -> Tally {
    let mut tally = Tally::default();
    let (confined, suite) = (script("confined.ts"), script(&format!("{SUITE}/dist/index.js")));
    for (number, scenario) in scenarios.iter().enumerate() {
        let folder = format!("results/{number}");
        let options =
            ["--scenario", scenario, "--spec-version", revision, "--force", "-o", &folder];
        let run =
            site.node(&[&["--import", &confined, &suite, side], &target[..], &options].concat());
        let output = run.env("GATEWAY", GATEWAY).env("BROWSER", site.path("browser")).run("");
        let mut path = site.path(folder);
        while !path.join("checks.json").exists() {
            path = fs::read_dir(path).expect(&output.stderr).next().unwrap().unwrap().path();
        }
        let checks: Vec<Value> =
            serde_json::from_str(&site.read(path.join("checks.json"))).unwrap();
        let passed = checks.iter().filter(|check| check["status"] == "SUCCESS");
        // Some checks are repeated for each request, and how many there are varies.
        let passed: std::collections::BTreeSet<_> =
            passed.map(|check| check["id"].to_string()).collect();
        tally.scenarios += usize::from(!passed.is_empty());
        tally.passed_checks += passed.len();
        for check in
            checks.iter().filter(|check| check["status"] != "SUCCESS" && check["status"] != "INFO")
        {
            eprintln!("{scenario}: {check}");
            let [id, status] = ["id", "status"].map(|key| check[key].as_str().unwrap());
            tally.others.insert(format!("{scenario}: {id}"), status.to_owned());
        }
        if passed.is_empty() {
            eprintln!("{scenario} made no check: {output:?}");
        }
    }
    tally
}

fn as_server(revision: &str, server_era: &str, scenarios: &[String]) -> Tally {
    let site = Site::new();
    site.add_protocol_server("fx");
    site.settings(json!({"servers": {"fx": {"protocol": server_era}}}));
    let service = site.serve();
    tally(&site, "server", revision, scenarios, ["--url", &format!("{}/mcp/fx", service.origin)])
}

fn as_client(revision: &str, scenarios: &[String]) -> Tally {
    let site = Site::empty();
    site.browser();
    let driver = format!(
        "{} {}",
        installed("target/peers/bin/node").display(),
        script("conformance-driver.ts")
    );
    tally(&site, "client", revision, scenarios, ["--command", &driver])
}

fn expect(scenarios: usize, passed_checks: usize, skipped: &[&str]) -> Tally {
    let others = skipped.iter().map(|check| (check.to_string(), "SKIPPED".to_owned()));
    Tally { scenarios, passed_checks, others: others.collect() }
}

#[test]
#[ignore = "needs Node and the conformance suite"]
fn as_a_modern_server() {
    assert_eq!(as_server(MODERN, MODERN, &scored(MODERN, "server")), expect(37, 118, &[]));
}

#[test]
#[ignore = "needs Node and the conformance suite"]
fn as_a_legacy_server() {
    assert_eq!(as_server(LEGACY, LEGACY, &scored(LEGACY, "server")), expect(30, 69, &[]));
}

#[test]
#[ignore = "needs Node and the conformance suite"]
fn as_a_legacy_server_in_front_of_a_modern_one() {
    assert_eq!(as_server(LEGACY, MODERN, &scored(LEGACY, "server")), expect(30, 69, &[]));
}

#[test]
#[ignore = "needs Node and the conformance suite"]
fn as_a_modern_client() {
    // A modern client sends no `initialize`, and the gateway declares capabilities only with a
    // client's call, for which the second scenario has no tool.
    let skipped = [
        "http-standard-headers: sep-2243-client-includes-standard-headers",
        "request-metadata: sep-2575-client-declares-elicitation-capability",
        "request-metadata: sep-2575-client-declares-roots-capability",
        "request-metadata: sep-2575-client-declares-sampling-capability",
    ];
    assert_eq!(as_client(MODERN, &scored(MODERN, "client")), expect(32, 317, &skipped));
}

#[test]
#[ignore = "needs Node and the conformance suite"]
fn as_a_legacy_client() {
    assert_eq!(as_client(LEGACY, &scored(LEGACY, "client")), expect(18, 194, &[]));
}

#[test]
#[ignore = "needs Node and the conformance suite"]
fn in_scenarios_that_are_not_scored() {
    let headers =
        ["http-header-validation", "http-custom-header-server-validation"].map(String::from);
    assert_eq!(as_server(MODERN, MODERN, &headers), expect(2, 10, &[]));
    assert_eq!(as_server(LEGACY, LEGACY, &["server-session-lifecycle".into()]), expect(1, 3, &[]));
    let client =
        ["auth/client-credentials-basic", "json-schema-2020-12-preservation"].map(String::from);
    assert_eq!(as_client(MODERN, &client), expect(2, 14, &[]));
}
