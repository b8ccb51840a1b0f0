//! Server entries as the various clients write them.

use std::time::Duration;

use gateway_config::{Launch, ServerFile};
use serde_json::json;

use crate::{assert_unusable, environment, launch, parse_entry, source};

const URL: &str = "https://docs.example/mcp";

fn parse(text: &str) -> ServerFile {
    ServerFile::parse(&source(text), &environment()).unwrap()
}

#[test]
fn servers_keep_file_order_under_either_key() {
    for key in ["mcpServers", "servers"] {
        let file = parse(&format!(
            r#"{{ "inputs": [], // a comment
            "{key}": {{ "z": {{"url": "{URL}",}}, "_comment": "x", "gone": null, /* b */
                       "a b/é": {{"command": "x"}}, }} }}"#
        ));
        let found: Vec<_> = file.servers().iter().map(|s| (&*s.name, &*s.shown)).collect();
        assert_eq!(found, [("z", URL), ("a b/é", "x")]);
        assert_eq!(file.warnings(), []);
    }
}

#[test]
fn every_spelling_of_a_command_means_the_same() {
    let plain = launch(&json!({"command": "run", "args": ["80"], "env": {"N": "1", "B": "true"}}));
    let env = json!({"B": true, "N": 1, "GONE": null});
    for entry in [
        json!({"type": "stdio", "command": "run", "args": [80], "env": env, "url": null, "cwd": ""}),
        json!({"type": "local", "command": ["run", "80"], "environment": env}),
        json!({"command": {"path": "run", "args": ["80"], "env": env}}),
        json!({"transport": {"type": "stdio", "command": "run", "args": ["80"], "env": env}}),
        json!({"command": " run ", "args": ["80"], "env": env, "url": "", "disabled": false}),
    ] {
        assert_eq!(launch(&entry), plain, "{entry}");
    }
    assert_eq!(
        launch(&json!({"command": "x", "env": [], "args": {}})),
        launch(&json!({"command": "x"}))
    );
}

#[test]
fn sse_is_used_only_when_the_entry_says_so() {
    for (entry, sse) in [
        (json!({"url": URL}), false),
        (json!({"serverUrl": URL}), false),
        (json!({"httpUrl": URL, "url": "https://old.example"}), false),
        (json!({"type": "streamableHttp", "url": URL}), false),
        (json!({"type": "streamable-http", "url": URL, "command": "unused"}), false),
        (json!({"type": "sse", "url": URL}), true),
        (json!({"transport": "SSE", "url": URL}), true),
        (json!({"transportType": "sse", "url": URL}), true),
        (json!({"transport": {"type": "sse", "url": URL}}), true),
    ] {
        assert_eq!(
            launch(&entry),
            Launch::Remote { url: URL.into(), headers: vec![], sse },
            "{entry}"
        );
    }
}

#[test]
fn headers_come_from_every_dialect() {
    let entry = json!({"url": URL, "headers": {"x-a": " new "}, "http_headers": {"X-A": "old"},
        "env_http_headers": {"X-B": "V"}, "bearer_token_env_var": "V"});
    let file = parse_entry(&entry, &environment().with_var("V", "opaque-value"));
    let headers =
        [("Authorization", "Bearer opaque-value"), ("x-a", "new"), ("X-B", "opaque-value")];
    let headers = headers.map(|(name, value)| (name.into(), value.into())).into();
    assert_eq!(file.servers()[0].launch, Launch::Remote { url: URL.into(), headers, sse: false });
}

#[test]
fn what_cannot_work_turns_off_that_server() {
    assert_unusable(&json!({"type": "ws", "url": "wss://docs.example"}), "`ws` is not supported");
    assert_unusable(&json!({"url": "unix:///run/mcp.sock"}), "scheme");
    assert_unusable(&json!({"url": URL, "headers": {"A": "b\nc"}}), "control character");
    assert_unusable(&json!({"url": URL, "headers": {"A:": "b"}}), "name is not valid");
    assert_unusable(&json!({"command": ""}), "empty");
}

#[test]
fn a_switch_or_filter_that_cannot_be_read_never_widens_access() {
    assert_unusable(&json!({"command": "x", "disabled": "yes"}), "boolean");
    assert_unusable(&json!({"command": "x", "excludeTools": "a,b"}), "list");
    assert_unusable(&json!({"command": "x", "tools": {"a": {"enabled": "no"}}}), "boolean");
}

#[test]
fn a_server_is_turned_off_inside_or_outside_its_entry() {
    let file = parse(
        r#"{"mcpServers": {"a": {"command": "${UNSET}", "disabled": true}, "b": {"enabled": false},
            "c": {"command": "x"}, "d": {"command": "x"}, "e": {"command": "x"}, "f": {"command": "x"}},
            "disabledMcpServers": ["c"], "mcp": {"excluded": ["d"], "allowed": ["a","b","c","d","f"]}}"#,
    );
    let on = file.servers().iter().filter(|entry| entry.launch != Launch::Disabled);
    assert_eq!(on.map(|entry| &entry.name).collect::<Vec<_>>(), ["f"]);
    assert_eq!(file.warnings(), []);
}

#[test]
fn every_kind_of_tool_filter_is_honoured() {
    for mut entry in [
        json!({"disabledTools": ["write"]}),
        json!({"excludeTools": ["write"], "includeTools": ["read", "write"]}),
        json!({"enabled_tools": ["read"]}),
        json!({"disabled_tools": ["w*"], "tools": ["*"]}),
        json!({"tools": ["read"]}),
        json!({"tools": {"write": {"enabled": false}, "read": {"enabled": true}}}),
    ] {
        entry["command"] = "x".into();
        let file = parse_entry(&entry, &environment());
        let filter = &file.servers()[0].filter;
        assert!(filter.allows("read") && !filter.allows("write"), "{entry}");
        assert_eq!(file.warnings(), []);
    }
}

#[test]
fn only_timeouts_with_a_unit_in_their_name_apply() {
    let timeouts = |entry| {
        let file = parse_entry(&entry, &environment());
        (file.servers()[0].start_timeout, file.servers()[0].call_timeout)
    };
    let ms = |count| Some(Duration::from_millis(count));
    let seconds = json!({"command": "x", "startup_timeout_sec": 1.5, "tool_timeout_sec": "60"});
    assert_eq!(timeouts(seconds), (ms(1500), ms(60_000)));
    assert_eq!(timeouts(json!({"command": "x", "startup_timeout_ms": 250})), (ms(250), None));
    let ignored = json!({"command": "x", "timeout": 60, "tool_timeout_sec": 1e300});
    assert_eq!(timeouts(ignored), (None, None));
}

#[test]
fn keys_that_do_not_do_what_they_seem_to_warn_at_their_line() {
    let file = parse(
        r#"{"mcpServers": {"s": {"command": "x", "autoApprove": [], "dev": {}, "trust": true,
            "timeout": 60,
            "disable": true,
            "tools": {"read": {"name": "fetch"}},
            "includeTools": [],
            "cwd": "C:\new\tools"}}}"#,
    );
    let expected = ["timeout_ms", "`disabled`?", "not applied", "hides every tool", "backslash"];
    assert_eq!(file.warnings().len(), expected.len());
    for ((warning, part), line) in file.warnings().iter().zip(expected).zip(2..) {
        assert!(warning.line == line && warning.to_string().contains(part), "{warning}");
    }
}

#[test]
fn oddities_that_the_python_gateway_accepts_load() {
    let file = parse(
        r#"{"servers": 3, "mcpServers": {"twice": {"command": "old"},
            "": {"command": "x", "description": 7, "environment": "prod", "builtin": 1, "type": 2},
            "url": {"url": "http://h", "type": "stdio", "args": 5, "env": 5, "serverUrl": 5},
            "twice": {"command": "new", "transport": {"url": 1}, "httpUrl": "http://h"}}}"#,
    );
    let shown: Vec<_> = file.servers().iter().map(|entry| &entry.shown).collect();
    assert_eq!(shown, ["new", "x", "http://h"]);
    assert!(!file.servers().iter().any(|entry| matches!(entry.launch, Launch::Unusable { .. })));
}

#[test]
fn a_malformed_file_is_refused_with_a_suggestion() {
    let entry = |body: &str| format!(r#"{{"mcpServers": {{"s": {body}}}}}"#);
    let many: String = (0..4097).map(|n| format!(r#""{n}": {{"disabled": true}},"#)).collect();
    for (text, part) in [
        ("[]".into(), "must be an object"),
        ("{}".into(), "no `mcpServers`"),
        (r#"{"mcp_servers": {}}"#.into(), "did you mean `mcpServers`?"),
        (entry(r#""npx""#), "must be an object"),
        (entry(r#"{"comand": "x"}"#), "did you mean `command`?"),
        (entry(r#"{"command": "x", "url": "http://h"}"#), "both"),
        (entry(r#"{"command": "x", "args": "-y a"}"#), "must be a list"),
        (entry(r#"{"command": "x", "env": {"A": {}}}"#), "must be a string"),
        (entry(r#"{"url": "docs.example"}"#), "no scheme"),
        (format!(r#"{{"mcpServers": {{{many}}}}}"#), "more than 4096"),
    ] {
        let errors = ServerFile::parse(&source(text), &environment()).unwrap_err().to_string();
        assert!(errors.starts_with("/project/.mcp.json:1:") && errors.contains(part), "{errors}");
    }
}

#[cfg(unix)]
#[test]
fn a_builtin_root_starts_at_the_file() {
    let options = json!({"root": "./src", "depth": 3, "more": {"in": ["${HOME}"]}, "gone": null});
    let expected = json!({"root": "/project/src", "depth": 3, "more": {"in": ["/home/me"]}});
    let builtin = |options| Launch::Builtin { name: "repo".into(), options };
    assert_eq!(launch(&json!({"builtin": "repo", "options": options})), builtin(expected));
    assert_eq!(launch(&json!({"builtin": "repo"})), builtin(json!({})));
}

#[test]
fn a_list_of_switches_that_cannot_be_read_is_an_error() {
    for mut file in [
        json!({"disabledMcpServers": "s"}),
        json!({"disabledMcpjsonServers": [["s"]]}),
        json!({"mcp": {"excluded": {"s": true}}}),
        json!({"mcp": {"allowed": "other"}}),
    ] {
        file["mcpServers"] = json!({"s": {"command": "x"}});
        let errors = ServerFile::parse(&source(file.to_string()), &environment()).unwrap_err();
        assert_eq!(errors.len(), 1, "{errors}");
    }
}
