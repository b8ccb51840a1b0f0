//! Which values count as secrets, and that none is ever shown.

use gateway_config::{ServerFile, Settings, load_rules};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{environment, parse_entry, source};

fn secrets(entry: &Value) -> Vec<String> {
    let environment =
        environment().with_var("MY_PAT", "from-variable").with_var("PWD", "/long/cwd");
    parse_entry(entry, &environment).secrets().iter().map(|s| s.expose().to_owned()).collect()
}

#[test]
fn a_whole_word_of_the_name_marks_a_secret() {
    let run_together = ["PGPASSWORD", "GITHUBTOKEN", "TOKEN2", "API_KEYS", "DB_CREDENTIALS"];
    for name in ["API_KEY", "GITHUB_PAT", "apiKey", "client-secret"].into_iter().chain(run_together)
    {
        assert_eq!(secrets(&json!({"command": "x", "env": {name: "value-123"}})), ["value-123"]);
    }
    for name in
        ["MONKEY", "KEYBOARD", "KEY_PATH", "TOKEN_FILE", "TOKEN_URL", "AUTH_MODE", "TOKEN_LIMIT"]
    {
        assert!(secrets(&json!({"command": "x", "env": {name: "value-123"}})).is_empty(), "{name}");
    }
    assert!(
        secrets(&json!({"command": "x", "args": ["${PWD}"], "env": {"KEY": "1234567"}})).is_empty()
    );
}

#[test]
fn secrets_are_found_in_arguments_urls_and_headers() {
    let args = |args: &[&str]| json!({"command": "x", "args": args});
    for (entry, expected) in [
        (args(&["id:${MY_PAT}"]), &["from-variable"][..]),
        (args(&["--api-key", "value-123", "--port", "12345678"]), &["value-123"]),
        (args(&["--token=value-123"]), &["value-123"]),
        (args(&["-e", "DB_PASSWORD=value-123"]), &["value-123"]),
        (args(&["--header", "Authorization: Bearer value-123"]), &["value-123"]),
        (args(&["-c", "serve --token value-123 --quiet"]), &["value-123"]),
        (args(&["--config", r#"{"apiKey": "value-123", "region": "eu-west-1"}"#]), &["value-123"]),
        (args(&["postgres://me:value%40123@db/x"]), &["value%40123", "value@123"]),
        (args(&["postgres://me:value/123@db/x"]), &["value/123"]),
        (json!({"url": "https://h:8443/@org/x?page=12345678&api_key=value-123"}), &["value-123"]),
        (
            json!({"url": "https://h", "headers": {"Authorization": "Bearer value-123"}}),
            &["value-123"],
        ),
        (
            json!({"builtin": "db", "options": {"url": "postgres://me:value-123@db"}}),
            &["value-123"],
        ),
    ] {
        assert_eq!(secrets(&entry), expected, "{entry}");
    }
}

#[test]
fn a_secret_that_reads_like_a_word_is_for_logs_only_and_warns() {
    for (value, logs_only) in
        [("postgres", true), ("postgres1", false), ("abcdefghijklmnop", false)]
    {
        let file =
            parse_entry(&json!({"command": "x", "env": {"PASSWORD": value}}), &environment());
        assert_eq!(file.secrets()[0].logs_only(), logs_only);
        assert_eq!(file.warnings().len(), usize::from(logs_only));
    }
}

#[test]
fn what_a_model_is_shown_holds_no_secret() {
    let environment = environment().with_var("TOKEN", "hush-1234");
    for (key, written, shown) in [
        ("url", "https://me:hush@h:1/@org/mcp?k=hush#x", "https://h:1/@org/mcp"),
        ("url", "https://me:hu/sh?@h/mcp", "https://h/mcp"),
        ("url", "https://${env:HOST}/${TOKEN}", "https://${env:HOST}/${TOKEN}"),
        ("url", "${URL:-https://me:hush@h}/mcp", "${URL:-***}/mcp"),
        ("url", "https://h/s/hush0a1b2c3d/mcp", "https://h/s/***/mcp"),
        ("command", r"C:\Program Files\node.exe", r"C:\Program Files\node.exe"),
        ("command", "serve --token hush", "serve …"),
    ] {
        let file =
            parse_entry(&json!({key: written, "description": "Uses ${TOKEN}"}), &environment);
        assert_eq!(file.servers()[0].shown, shown);
        assert_eq!(file.servers()[0].description.as_deref(), Some("Uses ${TOKEN}"));
    }
}

/// Every secret contains `hush`.
const FULL_OF_SECRETS: &str = r#"{"mcpServers": {
  "a": {"command": "npx", "timeout": 1, "args": ["-y", "@org/server", "--password",
        "hush", "-p", "hush", "-phush", "--key=hush", "hush0123456789", "db://me:hush@h"],
        "env": {"lower": "hush", "url": "hush",
                "B": "a \" hush", "C": "${UNSET:-hush}"}}, // was hush
  "b": {"url": "https://me:hush@h/mcp?k=hush", "timeout": 1, "oauth": {"clientSecret": "hush"},
        "headers": {"Authorization": "Bearer hush-hush"}, "apiKey": "hush"},
  "c": {"url": "https://h", "bearer_token_env_var": "hush"}
}}"#;

/// All that the three parsers print about `text`.
fn everything_said(text: &str) -> String {
    let (source, environment) = (source(text), environment().with_var("V", "hush"));
    let servers = ServerFile::parse(&source, &environment);
    let (settings, rules) =
        (Settings::parse(&source, &environment).err(), load_rules(&source).err());
    format!("{servers:?} {settings:?} {rules:?} {source:?} {environment:?}")
}

#[test]
fn quoted_lines_keep_what_is_harmless() {
    let file = ServerFile::parse(&source(FULL_OF_SECRETS), &environment()).unwrap();
    let lines: Vec<_> = file.warnings().iter().map(|warning| warning.source_line.trim()).collect();
    let command =
        r#""a": {"command": "npx", "timeout": 1, "args": ["-y", "@org/server", "--password","#;
    assert_eq!(lines[0], command);
    assert!(lines[1].contains(r#""https://***@h/mcp?***", "timeout": 1"#), "{}", lines[1]);
}

#[test]
fn no_slip_of_one_character_reveals_a_secret() {
    for layout in
        [FULL_OF_SECRETS.to_owned(), FULL_OF_SECRETS.replace(" // was hush", "").replace('\n', "")]
    {
        assert!(!everything_said(&layout).contains("hush"));
        for (index, _) in layout.match_indices(['"', ',', ':', '{', '}', '[', ']']) {
            let (before, after) = layout.split_at(index);
            for replacement in ["", "“", "'", "\\", "\"\""] {
                let text = format!("{before}{replacement}{}", after.split_at(1).1);
                // A slip inside a string can leave valid JSON in which a password is a host's name.
                if ServerFile::parse(&source(&text), &environment()).is_err() {
                    let said = everything_said(&text);
                    assert!(!said.contains("hush"), "{text}\n{said}");
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_value_loads_or_is_refused_with_help(
        value in r#"([${}:/@?#=~\-é“"\\ ']|\$\{|https://|:-|token){0,12}"#,
    ) {
        for entry in [json!({"url": value}), json!({"command": value, "args": [value], "timeout": 1})] {
            let text = json!({"servers": {"s": entry}}).to_string();
            match ServerFile::parse(&source(text), &environment()) {
                Ok(file) => prop_assert_eq!(file.servers().len(), 1),
                Err(errors) => prop_assert!(errors.to_string().contains("\nhelp: ")),
            }
        }
    }
}
