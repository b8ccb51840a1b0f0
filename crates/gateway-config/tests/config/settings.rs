//! The settings file.

use std::time::Duration;

use gateway_config::{Isolation, Settings, Surface, ToolSettings};

use crate::{environment, source};

fn parse(text: &str) -> Settings {
    Settings::parse(&source(text), &environment()).unwrap()
}

#[test]
fn null_and_absent_both_mean_the_default() {
    let settings = parse(
        r#"{"$schema": "x", "version": null, "surface": null, "audit": {"keep": null},
            "tools": {"_comment": "x", "db": null}}"#,
    );
    assert_eq!(settings, Settings::default());
    assert_eq!((settings.surface, &*settings.separator), (Surface::Discovery, "__"));
    assert_eq!((settings.max_name_length, settings.max_message_bytes), (48, 64 << 20));
    assert_eq!(settings.tool("db", "query"), ToolSettings::default());
    assert_eq!(settings.server("db").isolation, Isolation::Shared);
}

const PATTERNS: &str = r#"{
    "servers": {"db": {"isolation": "shared"}, "*": {"isolation": "call", "start_timeout_ms": 7}},
    "tools": {
        "db": {"query": {"timeout_ms": 1}, "q*": {"timeout_ms": 2, "always_listed": true},
               "quit": {"always_listed": false}, "*": {"timeout_ms": 3}},
        "*": {"ping": {"timeout_ms": 4, "read_only": true}, "x": {"always_listed": false}}}}"#;

#[test]
fn the_most_specific_pattern_wins_field_by_field() {
    let settings = parse(PATTERNS);
    let timeout = |server, tool| settings.tool(server, tool).timeout.map(|time| time.as_millis());
    let calls = [("db", "query"), ("db", "queue"), ("db", "ping"), ("git", "ping"), ("git", "log")];
    assert_eq!(calls.map(|(s, t)| timeout(s, t)), [Some(1), Some(2), Some(3), Some(4), None]);
    assert_eq!(settings.tool("db", "ping").read_only, Some(true));
    assert!(
        settings.tool("db", "query").always_listed && !settings.tool("db", "quit").always_listed
    );
    assert!(settings.lists_any_tool("db") && !settings.lists_any_tool("git"));
    let db = settings.server("db");
    assert_eq!(
        (db.isolation, db.start_timeout),
        (Isolation::Shared, Some(Duration::from_millis(7)))
    );
    assert_eq!(settings.server("git").isolation, Isolation::Call);
}

#[test]
fn a_section_is_merged_field_by_field_and_switched_by_a_boolean() {
    let settings = parse(
        r#"{"tools": {"db": {"*": {"cache": {"ttl_ms": 5, "stale_ms": 9}},
                             "query": {"cache": {"ttl_ms": 7}}, "now": {"cache": false}}}}"#,
    );
    let [query, now] = ["query", "now"].map(|tool| settings.tool("db", tool).cache);
    assert_eq!([query.ttl, query.stale], [7, 9].map(Duration::from_millis).map(Some));
    assert_eq!([query.enabled, now.enabled], [Some(true), Some(false)]);
}

#[test]
fn synonyms_are_groups_or_keys_with_their_equals() {
    let keyed = parse(r#"{"search": {"synonyms": {"sku": ["product", "货号"]}}}"#);
    assert_eq!(keyed, parse(r#"{"search": {"synonyms": [["sku", "product", "货号"]]}}"#));
    assert_eq!(keyed.search.synonyms.len(), 1);
}

#[test]
fn looking_up_a_tool_does_not_allocate() {
    let settings = parse(PATTERNS);
    let allocations =
        allocation_counter::measure(|| assert!(settings.tool("db", "query").always_listed));
    assert_eq!(allocations.count_total, 0);
}

#[test]
fn mistakes_are_refused_with_a_suggestion() {
    for (text, part) in [
        (r#"{"surfce": null}"#, "did you mean `surface`?"),
        (r#"{"surface": "Direct"}"#, "did you mean `direct`?"),
        (r#"{"version": 2}"#, "only version 1"),
        (r#"{"version": "1"}"#, "write 1, without quotes"),
        (r#"{"separator": "/"}"#, "1 to 4"),
        (r#"{"separator": ""}"#, "1 to 4"),
        (r#"{"max_name_length": 31}"#, "from 32 to 128"),
        (r#"{"max_name_length": 40.5}"#, "whole number"),
        (r#"{"max_message_bytes": "64MB"}"#, "without quotes or a unit"),
        (r#"{"audit": {"keep": -1}}"#, "from 0 to 1000"),
        (r#"{"audit": {"max_bytes": 1e999}}"#, "whole number"),
        (r#"{"audit": {"path": "${UNSET}/a"}}"#, "`UNSET` is not set"),
        (r#"{"audit": {"path": ""}}"#, "names no file"),
        (r#"{"wrap_results": true, "wrap_results": false}"#, "duplicate"),
        (r#"{"servers": {"a": {"protocol": "2020-01-01"}}}"#, "`2026-07-28`"),
        (r#"{"tools": {"a": {"b": {"timeout": 5}}}}"#, "did you mean `timeout_ms`?"),
        (r#"{"tools": {"a": {"b": {"timeout_ms": 0}}}}"#, "from 1 to"),
        (r#"{"tools": {"a": {"timeout_ms": 5}}}"#, "must be an object"),
        (r#"{"tools": {"db[12]": {}}}"#, "character classes"),
        (r#"{"tools": {"a": {"b": {"verbose_fields": "html"}}}}"#, "in brackets"),
        (r#"{"tools": {"a": {"b": {"cache": {"ttl": 5}}}}}"#, "`ttl_ms`"),
        (r#"{"tools": {"a": {"b": {"max_concurrent": 0}}}}"#, "from 1 to"),
        (r#"{"quotas": {"per": "agent"}}"#, "in brackets"),
        (r#"{"quotas": [{"per": "agent", "limit": 5}]}"#, "needs `per`, `limit` and `window_ms`"),
        (r#"{"quotas": [{"per": "agents", "limit": 5, "window_ms": 1}]}"#, "did you mean `agent`?"),
        (r#"{"store": {"prefix": "{a}"}}"#, "1 to 64 letters"),
        (r#"{"canary": {"db": {"q*": {}}}}"#, "exact names"),
        (r#"{"canary": {"a": {"b": {"versions": {"v": {"weight": 1}}}}}}"#, "another `server`"),
        (
            r#"{"canary": {"a": {"b": {"versions": {
                "v": {"tool": "c", "weight": 51}, "w": {"tool": "d", "weight": 50}}}}}}"#,
            "more than 100",
        ),
        (r#"{"search": {"dimensions": 1024}}"#, "4096 or 512"),
        (r#"{"search": {"model": "all-MiniLM-L6-v2"}}"#, "neither a name nor a folder"),
        (r#"{"search": {"synonyms": ["sku", "product"]}}"#, "in brackets"),
        (r#"{"search": {"synonyms": [["sku"]]}}"#, "2 to 64 members"),
        (r#"{"search": {"synonyms": [["sku", "--"]]}}"#, "cannot be a synonym"),
    ] {
        let errors = Settings::parse(&source(text), &environment()).unwrap_err().to_string();
        assert!(errors.contains(part), "{errors}");
    }
}
