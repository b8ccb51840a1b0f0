//! Text that looks the same in two clients and means something else, and files as they are found.

use gateway_clients::{Client, OnClash, Place};
use serde_json::json;

use crate::dialects::sample;
use crate::{Home, assert_notes, one};

#[test]
fn timeout_has_its_clients_unit() {
    for (client, expected) in [
        (Client::ClaudeCode, [None, Some(3.0)]),
        (Client::GeminiCli, [None, Some(3.0)]),
        (Client::OpenCode, [Some(3.0), None]),
        (Client::Cline, [None, Some(3000.0)]),
        (Client::RooCode, [None, Some(3000.0)]),
        (Client::Zed, [None, Some(3000.0)]),
    ] {
        let home = Home::new();
        home.import(client, one(client, json!({"command": "db", "timeout": 3000})));
        assert_eq!(home.timeouts("db"), expected, "{client}");
    }
}

#[test]
fn a_timeout_without_a_known_unit_is_not_guessed() {
    let text = one(Client::Cline, json!({"command": "db", "timeout": 900})).to_string();
    for (dialect, note) in [
        (None, "seconds or milliseconds"),
        (Some(Client::Cursor), "documents none"),
        (Some(Client::ClaudeCode), "under 1000"),
    ] {
        let home = Home::new();
        assert_notes(&home.import_file(&home.save("copy.json", &text), dialect)[0], &[note]);
        assert_eq!(home.timeouts("db"), [None, None]);
    }
}

#[test]
fn a_bare_url_is_sse_only_for_cline() {
    for &client in Client::ALL.iter().filter(|client| **client != Client::Codex) {
        let home = Home::new();
        home.import(client, one(client, json!({"url": "https://w.example/"})));
        assert_eq!(home.launch("db")["sse"], client == Client::Cline, "{client}");

        let home = Home::new();
        home.import(client, one(client, json!({"type": "sse", "url": "https://w.example/"})));
        assert_eq!(home.launch("db")["sse"], true, "{client}");
    }
}

#[test]
fn an_unknown_type_is_mentioned() {
    let (home, entry) = (Home::new(), json!({"type": "htp", "url": "https://w.example/"}));
    assert_notes(&home.import(Client::Cursor, one(Client::Cursor, entry))[0], &["not known"]);
    assert_eq!(home.launch("db")["sse"], false);
}

#[test]
fn quotes_and_backslashes_survive_in_values_and_in_variables() {
    let awkward = r#"C:\new "a b" \u0041 é"#;
    for (client, reference) in [
        (Client::ClaudeCode, "${ODD}"),
        (Client::Cursor, "${env:ODD}"),
        (Client::GeminiCli, "$ODD"),
        (Client::OpenCode, "{env:ODD}"),
    ] {
        let mut home = Home::new();
        home.environment = home.environment.with_var("ODD", awkward);
        home.import(client, one(client, json!({"command": "db", "args": [awkward, reference]})));
        assert_eq!(home.launch("db")["run"], json!(["db", awkward, awkward]), "{client}");
    }
}

#[test]
fn a_variables_value_is_not_written() {
    let home = Home::new();
    home.import(Client::GeminiCli, sample(Client::GeminiCli));
    assert!(!home.read("gateway/.mcp.json").contains("t0ken"));
}

#[test]
fn each_spelling_is_a_variable_only_where_the_client_expands_it() {
    let written = ["pa$TOKEN", "${TOKEN}", "${env:TOKEN}", "{env:TOKEN}"];
    for (client, expected) in [
        (Client::GeminiCli, ["pat0ken", "t0ken", "t0ken", "{env:TOKEN}"]),
        (Client::ClaudeCode, ["pa$TOKEN", "t0ken", "t0ken", "{env:TOKEN}"]),
        (Client::Cursor, ["pa$TOKEN", "${TOKEN}", "t0ken", "{env:TOKEN}"]),
        (Client::Cline, ["pa$TOKEN", "${TOKEN}", "t0ken", "{env:TOKEN}"]),
        (Client::OpenCode, ["pa$TOKEN", "${TOKEN}", "$t0ken", "t0ken"]),
        (Client::ClaudeDesktop, written),
        (Client::Zed, written),
    ] {
        let home = Home::new();
        home.import(client, one(client, json!({"command": "db", "args": written})));
        assert_eq!(home.launch("db")["run"].as_array().unwrap()[1..], expected, "{client}");
    }
}

#[test]
fn an_unset_variable_is_empty_where_the_client_makes_it_so() {
    for (client, value, expected) in [
        (Client::GeminiCli, "a$UNSET", "a"),
        (Client::OpenCode, "a{env:UNSET}", "a"),
        (Client::ClaudeCode, "${UNSET:-b}", "b"),
    ] {
        let home = Home::new();
        let servers =
            home.import(client, one(client, json!({"command": "db", "env": {"A": value}})));
        assert!(servers[0].variables.is_empty());
        assert_eq!(home.launch("db")["env"]["A"], expected, "{client}");
    }
}

#[test]
fn what_forms_and_serialisers_leave_behind_is_read() {
    let (home, url) = (Home::new(), "https://w.example/");
    let servers = json!({
        "_comment": "not a server",
        "gone": null,
        "a": {"command": "db", "url": null, "env": [], "args": null, "headers": {}},
        "b": {"command": "db", "url": "", "transport": "stdio"},
        "c": {"transport": {"type": "stdio", "command": "db"}},
        "d": {"transport": "sse", "url": url, "command": null},
        "e": {"transport": {"type": "sse", "url": url}},
    });
    let imported = home.import(Client::Cursor, json!({"mcpServers": servers}));
    assert_eq!(imported.len(), 5);
    imported.iter().for_each(|server| assert_notes(server, &[]));
    for name in ["a", "b", "c"] {
        assert_eq!(home.launch(name), json!({"run": ["db"], "env": {}, "cwd": null}), "{name}");
    }
    for name in ["d", "e"] {
        assert_eq!(home.launch(name), json!({"url": url, "headers": {}, "sse": true}), "{name}");
    }
}

/// With a byte-order mark, with CRLF, and in UTF-16.
pub(crate) fn as_windows_saves(text: &str) -> [Vec<u8>; 3] {
    let (marked, crlf) = (format!("\u{feff}{text}"), text.replace('\n', "\r\n"));
    let wide = format!("\u{feff}{crlf}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    [marked.into(), crlf.into(), wide]
}

#[test]
fn a_file_that_windows_saved_gives_the_same_servers() {
    for client in [Client::VsCode, Client::Codex] {
        let plain = Home::new();
        plain.import(client, sample(client));
        for bytes in as_windows_saves(sample(client)) {
            let home = Home::new();
            home.import_file(&home.save(home.file_of(client), bytes), None);
            assert_eq!(home.read("gateway/.mcp.json"), plain.read("gateway/.mcp.json"));
        }
    }
}

#[test]
fn a_broken_file_is_named_with_its_line_and_without_its_secret() {
    for (name, text) in [
        ("a.json", "{\"mcpServers\": {\n\"db\": {\"env\": {\"KEY\": \"hunter2-s3cret\" \"B\"}}}}"),
        ("a.toml", "[mcp_servers.db]\nenv = { KEY = hunter2-s3cret }\n"),
    ] {
        let home = Home::new();
        let error = Place::of_file(&home.save(name, text), None, &home.environment).unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(shown.contains(&format!("{name}:2:")) && !shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn a_list_has_at_most_1024_servers() {
    let home = Home::new();
    let servers = (0..1025).map(|number| (format!("s{number}"), json!({"command": "db"})));
    let text = json!({"mcpServers": serde_json::Value::from_iter(servers)}).to_string();
    let place = Place::of_file(&home.save("a.json", text), None, &home.environment).unwrap();
    let error = home.plan().import(&place, OnClash::KeepBoth).unwrap_err();
    assert!(error.to_string().contains("more than 1024 servers"), "{error}");
}

#[test]
fn a_variable_is_required_only_where_the_gateway_would_fail_without_it() {
    let args = ["${A}", "${B:-${C}}", "${D"];
    let file = one(Client::ClaudeCode, json!({"command": "db", "args": args}));
    assert_eq!(Home::new().import(Client::ClaudeCode, file)[0].variables, ["A"]);
}

#[test]
fn a_list_of_1024_servers_is_moved_with_its_comments_and_credentials() {
    let home = Home::new();
    let entry = r#"{"command": "db", "env": {"KEY": "${file:/key}"}}"#;
    let lines = (0..1024).map(|number| format!("\"s{number}\": {entry}, // note\n"));
    let text = format!("{{\"mcpServers\": {{\n{}}}}}", String::from_iter(lines));
    let file = home.save(home.file_of(Client::Windsurf), text);
    assert_eq!(home.install(Client::Windsurf).places[0].1.len(), 1024);
    assert_eq!(home.read(file).matches("// note").count(), 1024);
    assert_eq!(home.read(&home.plan().files().settings).matches("/key").count(), 1024);
}
