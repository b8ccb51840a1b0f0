use gateway_policy::Policy;
use gateway_policy::workbench::diff;
use serde_json::{Value, json};

use crate::{parse, tangle, with_agent};

/// A line for each change, then one for each open question.
fn lines(old: &Policy, new: &Policy) -> Vec<String> {
    let found = diff(old, new);
    let changes = found.changes.iter().map(|change| {
        let example = &change.example;
        let parts = [Some(&example.server), example.name.as_ref(), example.arguments.as_ref()];
        let parts: Vec<_> = parts.into_iter().flatten().map(String::as_str).collect();
        format!("{:?} {:?} {}", change.effect, change.who, parts.join(" ").trim())
    });
    let open = found.undecided.iter().map(|open| format!("{:?}? {}", open.effect, open.about));
    changes.chain(open).collect()
}

fn allowing(key: &str, under_db: Value) -> Policy {
    with_agent(&json!({"allow": {"servers": ["db"], key: {"db": under_db}}}))
}

#[test]
fn each_changed_pattern_gets_an_example() {
    let denying =
        |tools| with_agent(&json!({"allow": {"servers": ["db"]}, "deny": {"tools": {"*": tools}}}));
    assert_eq!(
        lines(&denying(json!(["drop_*", "kill"])), &denying(json!(["drop_t*", "*_all"]))),
        [
            r#"Allow Agent("a") db drop_example"#,
            r#"Allow Agent("a") db kill"#,
            r#"Deny Agent("a") db example_all"#
        ]
    );
}

#[test]
fn other_words_for_the_same_rules_are_no_change() {
    let (old, new) = (json!(["a*", "ab*", "?*b"]), json!(["*?b", "a", "a?*"]));
    assert_eq!(lines(&allowing("tools", old), &allowing("tools", new)), [""; 0]);
}

#[test]
fn many_patterns_that_are_open_at_both_ends_are_decided() {
    let words = |count| (0..count).map(|number| format!("*w{number}x*")).collect::<Vec<_>>();
    let found = lines(&allowing("tools", json!(words(1))), &allowing("tools", json!(words(40))));
    assert_eq!(found.len(), 39);
    assert!(found.iter().all(|line| line.starts_with("Allow Agent")));
}

#[test]
fn beyond_the_work_limit_it_says_so_unless_nothing_changed() {
    let tangled = allowing("tools", tangle());
    assert_eq!(lines(&allowing("tools", json!([])), &tangled), ["Allow? the server `db`"]);
    assert_eq!(lines(&tangled, &tangled), [""; 0]);
}

#[test]
fn narrower_arguments_are_proved_to_allow_nothing_new() {
    let rule = |condition| allowing("arguments", json!({"query": {"o.x[]": condition}}));
    for (wide, narrow, example) in [
        (json!({"max": 100}), json!({"max": 10}), "11"),
        (json!({"under": "/srv"}), json!({"under": "/srv/docs"}), r#""/srv/docs-other""#),
        (json!({"host": "*.a.test"}), json!({"host": "b.a.test"}), r#""https://example.a.test/""#),
        (json!({"matches": "v*"}), json!({"one_of": ["v1"]}), r#""vexample""#),
    ] {
        let expected = format!(r#"Deny Agent("a") db query {{"o":{{"x":[{example}]}}}}"#);
        assert_eq!(lines(&rule(wide), &rule(narrow)), [expected]);
    }
    let unproved = lines(&rule(json!({"matches": "a?*"})), &rule(json!({"matches": "a*?"})));
    assert_eq!(
        unproved,
        ["Allow? arguments to `query` of `db`", "Deny? arguments to `query` of `db`"]
    );
}

#[test]
fn an_open_range_is_not_taken_to_cover_a_number_that_overflows() {
    let rule = |condition| allowing("arguments", json!({"query": {"n": condition}}));
    let found = lines(&rule(json!({"min": 1})), &rule(json!({"equals": 1e30})));
    assert!(found[0].starts_with("Allow Agent"), "{found:?}");
}

#[test]
fn a_narrower_resource_list_only_denies() {
    let [old, new] = ["kb://*", "kb://open/*"].map(|uri| allowing("resources", json!([uri])));
    assert_eq!(lines(&old, &new), [r#"Deny Agent("a") db kb://example"#]);
}

#[test]
fn tenants_defaults_and_roles_are_compared() {
    let rules = |servers, strict, roles: [&str; 2], claim| {
        let roles = roles.map(|name| json!({"role": name, "agent": name}));
        parse(&json!({
            "agents": {"default": {}, "ops": {}},
            "tenants": {"t": {"allow": {"servers": servers, "tools": {"*": []}}}},
            "defaults": {"deny_on_missing_agent": strict},
            "identity": {"tenant_claim": claim, "roles": roles},
        }))
    };
    let old = rules(json!([]), true, ["default", "ops"], "org");
    let new = rules(json!(["db"]), false, ["ops", "default"], "team");
    assert_eq!(
        lines(&old, &new),
        [
            r#"Allow Tenant("t") db"#,
            "Allow Unnamed default",
            "Allow DefaultAgent $GATEWAY_DEFAULT_AGENT",
            r#"Allow Token(["ops", "default"]) ops"#,
            r#"Deny Token(["ops", "default"]) default"#,
            "Allow? tokens",
            "Deny? tokens",
        ]
    );
}
