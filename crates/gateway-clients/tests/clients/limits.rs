//! Switches, tool filters and timeouts keep their meaning, whether in the entry or outside it.

use gateway_clients::{Client, OnClash, Place, Scope};
use serde_json::{Value, json};

use crate::{Home, assert_notes, one};

const TOOLS: [&str; 3] = ["read", "write", "drop"];

/// A file with the servers `db` and `other`, and `outside` at its top.
fn two(client: Client, outside: Value) -> Value {
    let mut file = one(client, json!({"command": "db"}));
    let members = file.as_object_mut().unwrap();
    members.values_mut().next().unwrap()["other"] = json!({"command": "other"});
    members.extend(outside.as_object().unwrap().clone());
    file
}

#[test]
fn a_switch_in_the_entry_keeps_a_server_off() {
    for (client, key, value, is_off) in [
        (Client::Cline, "disabled", json!(true), true),
        (Client::RooCode, "disabled", json!("true"), true),
        (Client::Windsurf, "disabled", json!(false), false),
        (Client::Zed, "enabled", json!(false), true),
        (Client::OpenCode, "enabled", json!(false), true),
        (Client::OpenCode, "enabled", json!(true), false),
        (Client::Cline, "disabled", json!("perhaps"), true),
    ] {
        let home = Home::new();
        let servers = home.import(client, one(client, json!({"command": "db", key: value})));
        assert_eq!([servers[0].is_off, home.is_off("db")], [is_off; 2], "{client} {value}");
    }
}

#[test]
fn a_list_outside_the_entry_keeps_a_server_off() {
    for (client, outside) in [
        (Client::ClaudeCode, json!({"disabledMcpServers": ["db"]})),
        (Client::ClaudeCode, json!({"disabledMcpjsonServers": ["db"]})),
        (Client::GeminiCli, json!({"mcp": {"excluded": ["db"]}})),
        (Client::GeminiCli, json!({"mcp": {"allowed": ["other"]}})),
        (Client::OpenCode, json!({"tools": {"db*": false}})),
        (Client::OpenCode, json!({"permission": {"db_*": "deny"}})),
    ] {
        let home = Home::new();
        home.import(client, two(client, outside.clone()));
        assert_eq!([home.is_off("db"), home.is_off("other")], [true, false], "{outside}");
    }
}

#[test]
fn another_file_keeps_a_server_off() {
    let claude = ".claude/settings.json";
    for (client, path, text) in [
        (
            Client::GeminiCli,
            ".gemini/mcp-server-enablement.json",
            json!({"db": {"enabled": false}}),
        ),
        (Client::ClaudeCode, claude, json!({"deniedMcpServers": [{"serverName": "db"}]})),
        (Client::ClaudeCode, claude, json!({"allowedMcpServers": [{"serverName": "other"}]})),
        (Client::ClaudeCode, claude, json!({"permissions": {"deny": ["mcp__db"]}})),
        (Client::ClaudeCode, claude, json!({"permissions": {"deny": ["mcp__db__*"]}})),
    ] {
        let home = Home::new();
        home.save(format!("home/{path}"), text.to_string());
        home.import(client, two(client, json!({})));
        assert_eq!([home.is_off("db"), home.is_off("other")], [true, false], "{text}");
    }
}

#[test]
fn a_file_that_may_hold_a_restriction_must_be_readable() {
    let home = Home::new();
    home.save("home/.claude/settings.json", r#"{"permissions": {"deny": ["#);
    let file = home.save("home/.claude.json", two(Client::ClaudeCode, json!({})).to_string());
    let place = Place::of_file(&file, None, &home.environment).unwrap();
    let error = home.plan().import(&place, OnClash::KeepBoth).unwrap_err();
    assert!(error.to_string().contains(".claude/settings.json:1:"), "{error}");
}

#[test]
fn claude_codes_switch_for_one_project_counts_there_and_is_mentioned_elsewhere() {
    let home = Home::new();
    let project = home.root.join("project").display().to_string();
    let projects = json!({project: {"disabledMcpjsonServers": ["db"]}});
    home.save("home/.claude.json", json!({"projects": projects}).to_string());
    let shared = two(Client::ClaudeCode, json!({})).to_string();
    home.import_file(&home.save("project/.mcp.json", shared), None);
    assert_eq!([home.is_off("db"), home.is_off("other")], [true, false]);

    let (home, projects) = (Home::new(), json!({"/else": {"disabledMcpServers": ["db"]}}));
    let file = two(Client::ClaudeCode, json!({"projects": projects}));
    assert_notes(&home.import(Client::ClaudeCode, file)[0], &["off in some projects only"]);
}

#[test]
fn an_entry_that_claude_code_overrides_stays_off() {
    let home = Home::new();
    let project = home.root.join("project").display().to_string();
    let private = one(Client::ClaudeCode, json!({"command": "staging"}));
    home.save("home/.claude.json", json!({"projects": {project: private}}).to_string());
    let shared = one(Client::ClaudeCode, json!({"command": "production"}));
    home.save("project/.mcp.json", shared.to_string());
    let mut plan = home.plan();
    for place in Client::ClaudeCode.places(Scope::Project, &home.environment) {
        plan.import(&place, OnClash::KeepBoth).unwrap();
    }
    plan.apply().unwrap();
    assert_eq!(home.launch("db")["run"], json!(["staging"]));
    assert!(home.is_off("db-claude-code"));
}

#[test]
fn a_filter_in_the_entry_hides_the_same_tools() {
    for (client, mut entry, offered) in [
        (Client::Windsurf, json!({"disabledTools": ["drop"]}), &["read", "write"][..]),
        (Client::RooCode, json!({"disabledTools": []}), &TOOLS),
        (Client::GeminiCli, json!({"includeTools": []}), &[]),
        (Client::GeminiCli, json!({"includeTools": ["read(path)"]}), &["read"]),
        (
            Client::GeminiCli,
            json!({"includeTools": ["read", "drop"], "excludeTools": ["drop"]}),
            &["read"],
        ),
    ] {
        let home = Home::new();
        entry["command"] = json!("db");
        home.import(client, one(client, entry.clone()));
        assert_eq!(home.offered("db", &TOOLS), offered, "{entry}");
    }
}

#[test]
fn a_filter_outside_the_entry_hides_the_same_tools() {
    for (client, outside, offered) in [
        (Client::GeminiCli, json!({"tools": {"exclude": ["db__drop"]}}), &["read", "write"][..]),
        (Client::OpenCode, json!({"tools": {"db_dr*": false, "write": false}}), &["read", "write"]),
        (Client::OpenCode, json!({"tools": {"db_*": false, "db_read": true}}), &["read"]),
        (Client::OpenCode, json!({"permission": {"db_drop": "deny"}}), &["read", "write"]),
    ] {
        let home = Home::new();
        home.import(client, two(client, outside.clone()));
        assert_eq!(home.offered("db", &TOOLS), offered, "{outside}");
        assert_eq!(home.offered("other", &TOOLS), TOOLS, "{outside}");
        assert!(!home.is_off("db"), "{outside}");
    }
}

#[test]
fn claude_codes_permissions_hide_tools_and_asking_is_mentioned() {
    let home = Home::new();
    let permissions = json!({"deny": ["mcp__db__drop", "Bash(rm *)"], "ask": ["mcp__db__write"]});
    home.save("home/.claude/settings.json", json!({"permissions": permissions}).to_string());
    let servers = home.import(Client::ClaudeCode, two(Client::ClaudeCode, json!({})));
    assert_eq!(home.offered("db", &TOOLS), ["read", "write"]);
    assert_eq!(home.offered("other", &TOOLS), TOOLS);
    assert_notes(&servers[0], &["`mcp__db__write` in `permissions.ask`"]);
}

#[test]
fn each_projects_rule_and_each_hook_on_a_user_wide_server_is_named() {
    let home = Home::new();
    let hooks = |matchers: &[&str]| json!({"PreToolUse": Vec::from_iter(matchers.iter().map(|it| json!({"matcher": it})))});
    let user = hooks(&["mcp__db__.*", "Bash", "mcp__.*", "mcp__db2__.*", ".*Edit", ""]);
    home.save("home/.claude/settings.json", json!({"hooks": user}).to_string());
    let here = json!({"permissions": {"deny": ["mcp__db__drop", "mcp__db2", "Bash(rm *)"]}});
    home.save("project/.claude/settings.json", here.to_string());
    let there = hooks(&["mcp__(web|db)__read", "Edit|mcp__.*__write.*"]);
    let there = json!({"permissions": {"ask": ["mcp__db"]}, "hooks": there});
    home.save("there/.claude/settings.local.json", there.to_string());
    home.save("broken/.claude/settings.json", "{ broken");
    let mut file = json!({"mcpServers": {"db": {"command": "db"}}});
    for folder in ["home", "project", "there", "broken", "gone"] {
        file["projects"][home.root.join(folder).to_str().unwrap()] = json!({});
    }
    let expected = [
        "hook for `mcp__db__.*`",
        "`mcp__db__drop` in `permissions.deny`",
        "`mcp__db` in `permissions.ask`",
        "hook for `mcp__(web|db)__read`",
        "hook for `Edit|mcp__.*__write.*`",
        "broken/.claude/settings.json cannot be read",
    ];
    assert_notes(&home.import(Client::ClaudeCode, file)[0], &expected);
}

#[test]
fn codex_keeps_its_switch_its_filters_and_its_timeouts() {
    let home = Home::new();
    let text = r#"[mcp_servers.db]
command = "db"
enabled_tools = ["read", "drop"]
disabled_tools = ["drop"]
startup_timeout_ms = 2_500
tool_timeout_sec = "0.5"

[mcp_servers.other]
command = "other"
enabled = false

[mcp_servers.patient]
command = "patient"
tool_timeout_sec = 999999999"#;
    home.import(Client::Codex, text);
    assert_eq!(home.timeouts("patient")[1], Some(86_400.0));
    assert_eq!(home.offered("db", &TOOLS), ["read"]);
    assert_eq!(home.timeouts("db"), [Some(2.5), Some(0.5)]);
    assert_eq!([home.is_off("db"), home.is_off("other")], [false, true]);
}

#[test]
fn a_timeout_for_all_servers_goes_to_those_without_their_own() {
    let home = Home::new();
    let mut file = two(Client::Zed, json!({"context_server_timeout": 120}));
    file["context_servers"]["db"]["timeout"] = json!(5);
    home.import(Client::Zed, file);
    assert_eq!([home.timeouts("db")[1], home.timeouts("other")[1]], [Some(5.0), Some(120.0)]);

    let home = Home::new();
    home.save("home/.claude/settings.json", r#"{"env": {"MCP_TIMEOUT": "90000"}}"#);
    home.import(Client::ClaudeCode, two(Client::ClaudeCode, json!({})));
    assert_eq!(home.timeouts("db"), [Some(90.0), None]);
}
