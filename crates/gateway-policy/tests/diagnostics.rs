//! What a person is told about a faulty or doubtful rules file.
#![expect(clippy::unwrap_used, reason = "test helpers")]

use gateway_policy::syntax::{MAX_BYTES, MAX_DIAGNOSTICS};
use gateway_policy::{Diagnostic, Policy};

fn agent(body: &str) -> String {
    format!(r#"{{"agents": {{"dev": {body} }} }}"#)
}

#[track_caller]
fn assert_refused(text: &str, message: &str, help: &str) {
    let errors = Policy::parse(text).unwrap_err();
    let fits = |error: &Diagnostic| {
        error.message.contains(message) && error.help.as_ref().unwrap().contains(help)
    };
    assert!(errors.iter().any(fits), "{errors}");
}

#[test]
fn an_error_shows_its_place_the_line_and_a_suggestion() {
    let errors =
        Policy::parse("{\r\n\t/* é */ \"agnets\": {}\r\n}").unwrap_err().with_file("r.json");
    let expected = [
        "r.json:2:10: error: unknown key `agnets`",
        "  |  /* é */ \"agnets\": {}",
        "  |          ^",
        "help: did you mean `agents`?",
    ];
    assert_eq!(errors.to_string(), expected.join("\n"));
    let json = serde_json::to_value(&errors).unwrap();
    assert_eq!((&json[0]["severity"], &json[0]["line"]), (&"error".into(), &2.into()));
}

#[test]
fn syntax_errors_say_how_to_mend_them() {
    for (text, message, help) in [
        ("", "empty", "`{}`"),
        ("// nothing", "empty", "`{}`"),
        (r#"{"a": 1 "b": 2}"#, "comma is missing", "add `,`"),
        (r#"{"a": ["x" "y"]}"#, "comma is missing", "add `,`"),
        ("{“a”: 1}", "typographic", "straight"),
        (r#"{"a": “b”}"#, "typographic", "straight"),
        ("{'a': 1}", "single quotes", "double"),
        ("{a: 1}", "no quotes", "double quotes"),
        (r#"{"a": "C:\Users\me"}"#, "backslash", r"C:\\Users"),
        (r#"{"a": "C:\users"}"#, "backslash", r"C:\\Users"),
        ("{\"a\": \"b,\n\"c\": 1}", "not closed", "closing"),
        (r#"{"a": True}"#, "not JSON", "lower case"),
        (r#"{"a": 0x10}"#, "number", "digits"),
        ("# note\n{}", "`#`", "`//`"),
        ("{\u{200b}}", "invisible", "delete"),
        (r#"{"a": {}"#, "never closed", "`}`"),
        ("{}}", "more text", "too many"),
    ] {
        assert_refused(text, message, help);
    }
}

#[test]
fn comments_trailing_commas_remarks_and_a_version_are_accepted() {
    let text = "\u{feff}{ // one\n \"version\": 1, \"$schema\": \"https://a//b\", /* two */
        \"_comment\": 1, \"_comment\": [2],
        \"agents\": { \"_comment\": \"x\", \"description\": { \"description\": \"y\", }, }, }";
    assert_eq!(Policy::parse(text).unwrap().agents().collect::<Vec<_>>(), ["description"]);
}

#[test]
fn whatever_could_silently_drop_a_restriction_is_an_error() {
    assert_refused(&agent(r#"{"Deny": {}}"#), "unknown key `Deny`", "did you mean `deny`?");
    assert_refused(&agent(r#"{"deny": {"tool": {}}}"#), "unknown key", "`tools`");
    assert_refused(&agent(r#"{"forbid": {}}"#), "unknown key", "`allow`, `deny`");
    assert_refused(&agent(r#"{"deny": {}, "deny": {}}"#), "duplicate key `deny`", "line 1");
    assert_refused(&agent(r#"{}, "dev": {}"#), "duplicate key `dev`", "merge");
    assert_refused(&agent(r#"{"allow": {"tools": {"db": null}}}"#), "not null", "brackets");
    assert_refused(&agent(r#"{"deny": {"servers": "db"}}"#), "must be a list", "brackets");
    assert_refused(&agent(r#"{"deny": {"servers": ["db[12]"]}}"#), "`db[12]`", "`?`");
    assert_refused(&agent(r#"{"deny": {"tools": {"db[12]": []}}}"#), "`db[12]`", "`?`");
    assert_refused(r#"{"agents": {"team.*": {}}}"#, "agent's name", "no wildcards");
    assert_refused(r#"{"defaults": {"deny_on_missing_agent": "no"}}"#, "boolean", "quotes");
}

#[test]
fn another_version_is_refused_without_complaints_about_its_keys() {
    let errors = Policy::parse(r#"{"future": 1, "version": 2}"#).unwrap_err();
    assert!(errors.len() == 1 && errors[0].message.contains("only version 1"), "{errors}");
}

#[test]
fn depth_and_size_are_limited() {
    assert_refused(&"[".repeat(1_000_000), "64 levels", "missing");
    assert_refused(&r#"{"a":"#.repeat(100_000), "64 levels", "missing");
    assert_refused(&" ".repeat(MAX_BYTES + 1), "larger than 8 MiB", "right file");
}

#[test]
fn many_errors_on_one_long_line_are_capped_and_windowed() {
    let keys: String = (0..50_000).map(|n| format!(r#""é{n}": 0, "#)).collect();
    let errors = Policy::parse(&format!("{{{keys}}}")).unwrap_err();
    assert_eq!(errors.len(), MAX_DIAGNOSTICS + 1);
    assert!(errors[MAX_DIAGNOSTICS].message.contains("only the first 100 errors"));
    let quote = &errors[50].source_line;
    assert!(quote.starts_with('…') && quote.contains("é50") && quote.len() < 200, "{quote}");
}

#[test]
fn rules_that_do_nothing_warn() {
    let body = r#"{"allow": {"servers": ["db"], "tools": {"db": [], "git": ["log"]}},
                   "deny": {"tools": {"db": ["drop "]}}}"#;
    let policy = Policy::parse(&agent(body)).unwrap();
    assert_eq!(policy.warnings().len(), 3);
    for (warning, part) in policy.warnings().iter().zip(["no tool", "`git` is not", "a space"]) {
        assert!(warning.message.contains(part), "{warning}");
    }
}

#[test]
fn a_rule_for_an_undefined_server_warns_with_the_nearest_name() {
    let body = r#"{"allow": {"servers": ["*", "g*", "x*"]}, "deny": {"tools": {"postgers": []}}}"#;
    let warnings = Policy::parse(&agent(body)).unwrap().undefined_servers(&["git", "postgres"]);
    assert_eq!(warnings.len(), 2);
    assert!(warnings[0].message.starts_with("`x*`"));
    assert_eq!(warnings[1].help.as_deref(), Some("did you mean `postgres`?"));
}

#[test]
fn each_rule_that_the_python_gateway_reads_differently_is_noted() {
    let text = r#"{"agents": {"dev": {"allow": {
        "servers": ["*", "db?", "db"],
        "tools": {"db": ["get_*", "*_v?", "*"], "db1":
            ["drop_?",
             "a*b"],
            "db2": [],
            "*": ["x"]}},
        "deny": {"servers": ["prod-*"]}}},
        "defaults": {"deny_on_missing_agent": false}}"#;
    let policy = Policy::parse(text).unwrap();
    let lines: Vec<_> = policy.differences().iter().map(|note| note.line).collect();
    assert_eq!(lines, [4, 5, 6, 7, 8, 9]);
    let ours = Policy::parse(&text.replacen('{', r#"{"version": 1, "#, 1)).unwrap();
    assert_eq!((ours.differences().len(), ours.warnings().len()), (0, policy.warnings().len()));
}
