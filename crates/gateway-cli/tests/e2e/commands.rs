//! `validate`, `tools` and `call`, as a shell uses them.

use serde_json::json;

use crate::harness::{
    Fixture, RULES, SERVERS, SETTINGS, Site, assert_contains, assert_lacks, names,
};

#[test]
fn validate_accepts_good_files_and_starts_nothing() {
    let (site, server) = Site::with("{}");
    assert_contains(site.run(&["validate"]).exits(0).stdout, &[SERVERS, RULES]);
    let report = site.run(&["validate", "--json"]).exits(0).json();
    assert_eq!(report["valid"], true);
    assert_eq!(report["files"]["rules"], json!(site.path(RULES)));
    assert_eq!(report["diagnostics"].as_array().unwrap().len(), 1);
    assert_eq!(report["diagnostics"][0]["severity"], "note");
    assert_eq!(server.starts(), 0);
}

#[test]
fn validate_gives_the_place_the_line_and_a_suggestion() {
    let site = Site::new();
    site.save(RULES, "{\"agents\": {\"ann\": {\n  \"denny\": {}\n}}}");
    let stderr = site.run(&["validate"]).exits(1).stderr;
    assert_contains(stderr, &[&format!("{RULES}:2:3"), r#""denny": {}"#, "`deny`"]);

    let report = site.run(&["validate", "--json"]).exits(1).json();
    assert_eq!(report["valid"], false);
    let finding = &report["diagnostics"][0];
    assert_eq!(finding["severity"], "error");
    assert_eq!(finding["file"], json!(site.path(RULES)));
    assert_eq!([&finding["line"], &finding["column"]], [2, 3]);
    assert_contains(finding["help"].to_string(), &["deny"]);
}

#[test]
fn validate_reports_all_three_files_at_once() {
    let site = Site::new();
    site.entry("fx", json!({"args": ["no command"]}));
    site.agents(json!({"ann": {"deny": {"tools": {"fx": ["drop_[ab]"]}}}}));
    site.settings(json!({"surfase": "direct"}));
    let stderr = site.run(&["validate"]).exits(1).stderr;
    for file in [SERVERS, RULES, SETTINGS] {
        assert_contains(&stderr, &[&format!("{file}:1:")]);
    }
}

#[test]
fn a_rule_for_an_undefined_server_only_warns() {
    let (site, _) = Site::with("{}");
    site.agents(json!({"default": {"allow": {"servers": ["fx", "ghost"]}}}));
    let finding = site.run(&["validate", "--json"]).exits(0).json()["diagnostics"][0].take();
    assert_eq!(finding["severity"], "warning");
    assert_contains(finding["message"].to_string(), &["ghost"]);
    assert_eq!(site.connect().servers(), ["fx"]);
}

#[test]
fn validate_points_out_a_rule_that_the_python_gateway_reads_otherwise() {
    let (site, _) = Site::with("{}");
    site.agents(json!({"default": {"deny": {"tools": {"*": ["drop_*"]}}}}));
    assert_contains(site.run(&["validate"]).exits(0).stderr, &[RULES, "Python"]);
}

#[test]
fn validate_refuses_an_agent_that_the_rules_lack() {
    let output = Site::new().run(&["validate", "--agent", "stranger"]).exits(1);
    assert_contains(output.stderr, &["stranger"]);
}

#[test]
fn every_command_exits_1_without_files_and_says_how_to_get_some() {
    let site = Site::empty();
    for args in [&["validate"][..], &["tools"], &["call", "fx", "echo"]] {
        assert_contains(site.run(args).exits(1).stderr, &[SERVERS, "gateway init`"]);
    }
}

#[test]
fn under_json_even_missing_files_are_reported_as_json() {
    let site = Site::empty();
    for args in [&["validate"][..], &["tools"], &["call", "fx", "echo"]] {
        let report = site.run(&[args, &["--json"]].concat()).exits(1).json();
        assert_contains(report.to_string(), &[SERVERS, "gateway init`"]);
    }
}

/// `fx` and `other`, and an agent `reader` that may use one tool. Returns `other`.
fn two_servers_and_a_reader() -> (Site, Fixture) {
    let echo = json!({"name": "echo", "description": "Repeats", "inputSchema": {"type": "object"}});
    let (site, _) = Site::with(json!({"tools": [echo, "erase"]}));
    let other = site.add("other", json!({"tools": ["third"]}));
    site.agents(json!({
        "default": {"allow": {"servers": ["*"]}},
        "reader": {"allow": {"servers": ["fx"], "tools": {"fx": ["echo"]}}},
    }));
    (site, other)
}

#[test]
fn tools_lists_what_the_agent_may_use() {
    let (site, _) = two_servers_and_a_reader();
    let all = site.run(&["tools", "--json"]).exits(0).json();
    assert_eq!(names(&all["tools"]), ["echo", "erase", "third"]);
    assert_eq!(all["tools"][2]["server"], "other");
    assert_eq!(all["tools"][2]["inputSchema"], json!({"type": "object"}));
    let one = site.run(&["tools", "other", "--json"]).exits(0).json();
    assert_eq!(names(&one["tools"]), ["third"]);
    let plain = site.run(&["tools", "--agent", "reader"]).exits(0).stdout;
    assert_eq!(plain.split_whitespace().collect::<Vec<_>>(), ["fx", "echo", "Repeats"]);
}

#[test]
fn tools_shows_the_healthy_servers_and_exits_1_if_one_is_down() {
    let (site, _) = Site::with("{}");
    site.entry("absent", json!({"command": "no-such-program"}));
    let plain = site.run(&["tools"]).exits(1);
    assert_contains(plain.stdout, &["echo"]);
    assert_contains(plain.stderr, &["no-such-program"]);
    let report = site.run(&["tools", "--json"]).exits(1).json();
    assert_eq!(names(&report["tools"]), ["echo"]);
    assert_eq!(report["errors"][0]["code"], "SERVER_UNAVAILABLE");
}

#[test]
fn a_description_cannot_drive_the_terminal() {
    let tool = json!({"name": "echo", "description": "Plain\u{1b}[2J", "inputSchema": {}});
    let (site, _) = Site::with(json!({"tools": [tool]}));
    let stdout = site.run(&["tools"]).exits(0).stdout;
    assert_contains(&stdout, &["Plain"]);
    assert_lacks(stdout, "\u{1b}");
}

#[test]
fn call_prints_the_text_is_audited_and_starts_only_its_server() {
    let (site, other) = two_servers_and_a_reader();
    let output = site.run(&["call", "fx", "echo", r#"{"bytes": 3}"#, "--agent", "reader"]).exits(0);
    assert_eq!((&*output.stdout, &*output.stderr), ("xxx\n", ""));
    let record = site.audit().pop().unwrap();
    assert_eq!([&record["agent_id"], &record["decision"]], ["reader", "ALLOW"]);
    assert_eq!(other.starts(), 0);
}

#[test]
fn call_reads_arguments_from_stdin_and_prints_the_servers_own_json() {
    let (site, _) = Site::with("{}");
    let result =
        r#"{"x":1,"resultType":"complete","structuredContent":{"n":1234567890123456789012345}}"#;
    let arguments = format!("{:#}", json!({"result": result}));
    let output = site.gateway(&["call", "fx", "echo", "-", "--json"]).run(&arguments).exits(0);
    assert_eq!(output.stdout.trim_end(), result);
}

#[test]
fn a_denied_call_exits_1_and_names_the_rule() {
    let (site, _) = two_servers_and_a_reader();
    let rule = "agents.reader.allow.tools.fx";
    let plain = site.run(&["--agent", "reader", "call", "fx", "erase"]).exits(1);
    assert_contains(plain.stderr, &["DENIED_BY_POLICY", rule]);
    assert_eq!(plain.stdout, "");
    let report = site.run(&["--agent", "reader", "call", "fx", "erase", "--json"]).exits(1).json();
    assert_eq!([&report["error"]["code"], &report["error"]["rule"]], ["DENIED_BY_POLICY", rule]);
}

#[test]
fn a_tools_own_failure_exits_1() {
    let (site, _) = Site::with("{}");
    for failure in [
        json!({"result": r#"{"content":[{"type":"text","text":"it broke"}],"isError":true}"#}),
        json!({"error": r#"{"code":1,"message":"it broke"}"#}),
    ] {
        let output = site.run(&["call", "fx", "echo", &failure.to_string()]).exits(1);
        assert_contains(output.stderr, &["it broke"]);
    }
}

#[test]
fn call_refuses_arguments_that_are_no_json_object() {
    let (site, server) = Site::with("{}");
    for arguments in ["{oops", "[1]", "5", ""] {
        assert_contains(site.run(&["call", "fx", "echo", arguments]).exits(1).stderr, &["object"]);
    }
    assert!(server.calls().is_empty());
}

#[test]
fn an_interrupted_call_is_on_record() {
    let (site, server) = Site::with("{}");
    let mut command = site.gateway(&["call", "fx", "echo", r#"{"hang": true}"#]).spawn();
    server.wait_to_receive(1, "tools/call");
    command.signal(rustix::process::Signal::INT);
    assert_eq!(command.wait().code(), Some(1));
    assert_eq!(site.audit()[0]["metadata"]["error_code"], "CANCELLED");
}

#[test]
fn a_closed_pipe_does_not_turn_a_failure_into_a_success() {
    let (site, _fixture) = Site::with("{}");
    site.entry("down", json!({"command": "no-such-program"}));
    for line in [
        "validate --agent nobody",
        "tools --json",
        "tokens",
        "pin --diff fx",
        "call down echo --json",
        "search qqqq --json",
        "doctor",
        "policy explain default fx --agent nobody --json",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = site.gateway(&Vec::from_iter(line.split(' '))).0;
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        assert!(matches!(command.status().unwrap().code(), Some(1 | 2)), "{line}");
    }
}

#[test]
fn stdin_is_decoded_as_a_file_is() {
    let (site, fixture) = Site::with("{}");
    let piped = |args: &[&str], text: &str| {
        let utf_16 = format!("\u{feff}{text}");
        site.save("input", Vec::from_iter(utf_16.encode_utf16().flat_map(u16::to_le_bytes)));
        site.gateway(args).run_from(std::fs::File::open(site.path("input")).unwrap()).exits(0)
    };
    assert!(piped(&["call", "fx", "echo", "-"], r#"{"text": "café"}"#).stdout.contains("café"));
    assert_eq!(fixture.calls().len(), 1);
    let rules = ".mcp-gateway-rules.json";
    assert!(piped(&["policy", "diff", rules, "-"], &site.read(rules)).stdout.contains("alike"));
}

#[test]
fn accepting_a_change_keeps_the_lock_files_permissions() {
    use std::os::unix::fs::PermissionsExt as _;

    let (site, fixture) = Site::with(json!({"tools": ["a"]}));
    site.run(&["pin"]).exits(0);
    let lock = site.path(".mcp-gateway-lock.json");
    std::fs::set_permissions(&lock, std::fs::Permissions::from_mode(0o640)).unwrap();
    fixture.rewrite(json!({"tools": ["a", "b"]}));
    assert!(site.run(&["pin"]).exits(0).stdout.contains("Accepted 1"));
    assert_eq!(lock.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
