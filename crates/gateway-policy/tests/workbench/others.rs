//! Explanations, the matrix, files of tests and suggestions.

use gateway_policy::workbench::{
    Access, Effect, Inventory, Match, Request, Status, Suite, Usage, explain, matrix, suggest,
};
use gateway_policy::{Identity, Policy};
use serde_json::json;

use crate::{caller, parse, tangle, with_agent};

fn fixture() -> Policy {
    Policy::parse(include_str!("../fixtures/v1/rules.json")).unwrap()
}

#[test]
fn an_explanation_sorts_every_rule_that_matches() {
    let policy = with_agent(&json!({
        "allow": {"servers": ["db"], "tools": {"db": ["*_all"], "*": ["drop_*", "list"]}},
        "deny": {"tools": {"db": ["drop_*", "drop_all"]}},
    }));
    let ask = |tool| {
        explain(&policy, Identity::default().bound(Some("a")), &Request::tool("db", tool)).unwrap()
    };
    let rules = |all: &[Match]| {
        all.iter().map(|one| one.rule.rule.replace("agents.a.", "")).collect::<Vec<_>>()
    };
    let denied = ask("drop_all");
    assert_eq!((denied.decision, &*denied.rule.rule), (Effect::Deny, "agents.a.deny.tools.db[1]"));
    assert_eq!(
        rules(&denied.overrode),
        ["allow.servers[0]", "allow.tools.db[0]", "allow.tools.*[0]"]
    );
    assert_eq!(rules(&denied.agreeing), ["deny.tools.db[0]"]);
    assert_eq!(ask("list").reason, "nothing in this list matches `list`");
    assert_eq!(rules(&ask("list").overrode), ["allow.servers[0]", "allow.tools.*[1]"]);
    assert_eq!(ask("get_all").reason, "`*_all` matches `get_all`");
}

#[test]
fn a_matrix_has_real_tools_where_they_are_known_and_else_patterns() {
    let mut inventory = Inventory::default();
    inventory.add_tool("files", "drop_x", None);
    inventory.add_tool("files", "d*", None);
    inventory.add_server("web");
    let cells = |tenant| {
        let rows = matrix(&fixture(), &["writer"], tenant, &inventory).unwrap().rows;
        rows.iter()
            .map(|row| format!("{} {} {:?}", row.server, row.tool, row.access[0]))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        cells(None),
        ["files d* Limited", "files drop_x No", "web * Some", "web drop_* No", "web fetch Limited"]
    );
    assert_eq!(cells(Some("acme"))[2], "web * No");
}

#[test]
fn the_work_limit_is_never_taken_for_an_answer() {
    let policy = with_agent(&json!({"allow": {"servers": ["db"], "tools": {"db": tangle()}}}));
    let suite = json!({"tests": [{"agent": "a", "server": "db", "tool": "*", "expect": "deny"}]});
    assert_eq!(Suite::parse(&suite.to_string()).unwrap().run(&policy)[0].status, Status::Undecided);
    let rows = matrix(&policy, &["a"], None, &Inventory::default()).unwrap().rows;
    assert_eq!(rows[0].access, [Access::Undecided]);
}

#[test]
fn version_1_of_both_files_still_opens() {
    let outcomes = Suite::parse(include_str!("../fixtures/v1/tests.json")).unwrap().run(&fixture());
    assert_eq!(outcomes.iter().map(|one| one.status).collect::<Vec<_>>(), [Status::Passed; 8]);
}

#[test]
fn a_test_fails_on_another_decision_rule_or_agent() {
    for (test, message) in [
        (r#""agent":"writer","server":"*","tool":"d*","expect":"deny""#, "`dexample` of `"),
        (r#""agent":"writre","server":"db","expect":"deny""#, "`writre` is not in the rules"),
        (r#""agent":"writer","server":"web","expect":"allow","rule":"x""#, "expected the rule `x`"),
        (r#""agent":"writer","server":"web","expect":"unidentified""#, "acts as `writer`"),
        (
            r#""agent":"writer","server":"files","tool":"t","arguments":{"path":"a","path":"b"},"expect":"allow""#,
            "given more than once",
        ),
    ] {
        let outcome = Suite::parse(&format!(r#"{{"tests":[{{{test}}}]}}"#))
            .unwrap()
            .run(&fixture())
            .remove(0);
        assert_eq!(outcome.status, Status::Failed);
        assert!(outcome.message.contains(message), "{}", outcome.message);
    }
}

#[test]
fn a_file_of_tests_that_would_check_nothing_is_refused() {
    for (text, complaint) in [
        (r#"{"tests":[]}"#, "from 1 to"),
        (r#"{"version":2}"#, "only version 1"),
        (r#"{"tests":[7]}"#, "must be an object"),
        (r#"{"tests":[{"server":"s"}]}"#, "needs `server` and `expect`"),
        (r#"{"tests":[{"server":"s","expect":"denny"}]}"#, "did you mean `deny`"),
        (r#"{"tests":[{"server":"s","tol":"t","expect":"deny"}]}"#, "did you mean `tool`"),
        (r#"{"tests":[{"server":"s","tool":null,"expect":"deny"}]}"#, "not null"),
        (r#"{"tests":[{"server":"s","arguments":{},"expect":"deny"}]}"#, "only with `tool`"),
        (
            r#"{"tests":[{"server":"s","claims":{},"tenant":"t","expect":"deny"}]}"#,
            "leave those out",
        ),
    ] {
        let error = Suite::parse(text).unwrap_err().to_string();
        assert!(error.starts_with("1:") && error.contains(complaint), "{error}");
    }
}

#[test]
fn a_suggestion_keeps_comments_and_conditions_and_writes_no_wildcard() {
    let policy = Policy::parse(
        r#"{"agents": {"idle": {"allow": {"servers": ["*"]}}, // Ours.
            "a": {"allow": {"servers": ["*"], "arguments": {"db": {"*": {"n": {"max": 5}}}}}}}}"#,
    )
    .unwrap();
    let mut usage = Usage::new(&policy);
    for (server, tool) in
        [("db", "q\"1"), ("db", "q\"1"), ("db", "*"), ("d?", "t"), ("_comment", "t")]
    {
        usage.record("a", &Request::tool(server, tool));
    }
    let suggestion = suggest(&usage);
    assert!(suggestion.rules.contains("// Ours."));
    assert_eq!(
        (suggestion.left_out, suggestion.agents[0].requests, suggestion.agents[1].requests),
        (3, 0, 2)
    );
    let expected = parse(&json!({"agents": {"idle": {}, "a": {"allow": {
        "servers": ["db"], "tools": {"db": ["q\"1"]}, "arguments": {"db": {"*": {"n": {"max": 5}}}},
    }}}}));
    let suggested = Policy::parse(&suggestion.rules).unwrap();
    assert_eq!(gateway_policy::workbench::diff(&expected, &suggested), Default::default());
    assert!(caller(&suggested).tool("db", "q\"1").is_allowed());
}
