//! Each limit on rules and requests: at it, one past it, and far past it.
#![expect(clippy::unwrap_used, reason = "test helpers")]

use gateway_policy::{Identity, Policy};
use serde_json::{Value, json};

/// The limit, a text of a given size, and what is said of one that is too large.
type Case<'a> = (usize, &'a dyn Fn(usize) -> String, &'a str);

#[track_caller]
fn check(limit: usize, complaint: &str, refusal: impl Fn(usize) -> Option<String>) {
    assert_eq!(refusal(limit), None, "{complaint}");
    for size in [limit + 1, limit * if limit < 100_000 { 20 } else { 2 }] {
        let said = refusal(size).unwrap_or_default();
        assert!(said.contains(complaint) && said.len() < 1000, "{size}, {complaint}: {said}");
    }
}

fn allowing(key: &str, value: Value) -> String {
    let mut allow = json!({"servers": ["s"]});
    allow.as_object_mut().unwrap().insert(key.into(), value);
    json!({"agents": {"a": {"allow": allow}}}).to_string()
}

fn with_rule(name: &str, condition: Value) -> String {
    allowing("arguments", json!({"s": {"t": {name: condition}}}))
}

fn padded(start: &str, bytes: usize) -> String {
    start.to_owned() + &"0".repeat(bytes - start.len())
}

#[test]
fn limits_of_a_rules_file() {
    let role = json!({"role": "r", "agent": "a"});
    let cases: [Case<'_>; 11] = [
        (256, &|n| json!({"agents": {padded("", n): {}}}).to_string(), "256 bytes"),
        (256, &|n| json!({"tenants": {padded("", n): {}}}).to_string(), "256 bytes"),
        (256, &|n| allowing("servers", json!([padded("*", n)])), "256 bytes"),
        (2048, &|n| allowing("resources", json!({"s": [padded("*", n)]})), "2048 bytes"),
        (256, &|n| with_rule(&padded("", n), json!({"min": 1})), "256 bytes"),
        (8, &|n| with_rule(&vec!["a"; n].join("."), json!({"min": 1})), "cannot name an argument"),
        (1000, &|n| with_rule("x", json!({"one_of": vec![1; n]})), "1000 items"),
        (2048, &|n| with_rule("x", json!({"equals": padded("", n)})), "2,048 bytes"),
        (1000, &|n| json!({"identity": {"roles": vec![&role; n]}}).to_string(), "1000 entries"),
        (200_000, &|n| allowing("servers", json!(vec!["s"; n - 1])), "more than 200000"),
        (
            64,
            &|n| format!(r#"{{"_comment":{}{}}}"#, "[".repeat(n - 1), "]".repeat(n - 1)),
            "64 levels",
        ),
    ];
    for (limit, text, complaint) in cases {
        check(limit, complaint, |n| Policy::parse(&text(n)).err().map(|it| it.to_string()));
    }
}

#[test]
fn limits_of_an_argument() {
    let x = |json: String| format!(r#"{{"x":{json}}}"#);
    let string = |start, n| x(json!(padded(start, n)).to_string());
    let cases: [(&str, Value, Case<'_>); 6] = [
        ("x", json!({"matches": "*"}), (1 << 20, &|n| string("", n - 2), "1 MiB")),
        ("x", json!({"under": "/a"}), (4096, &|n| string("/a/", n), "4,096 bytes")),
        ("x", json!({"host": "a"}), (8192, &|n| string("http://a/", n), "8,192 bytes")),
        ("x", json!({"max": 1}), (100, &|n| x(padded("0.", n)), "too long")),
        ("x[]", json!({"max": 1}), (10_000, &|n| x(json!(vec![0; n]).to_string()), "10,000")),
        (
            "x",
            json!({"max": 1}),
            (10_000, &|n| x(format!("0{}", r#","y":0"#.repeat(n - 1))), "10,000"),
        ),
    ];
    for (name, condition, (limit, call, complaint)) in cases {
        let policy = Policy::parse(&with_rule(name, condition)).unwrap();
        let agent = policy.identify(Identity::default().bound(Some("a"))).unwrap();
        check(limit, complaint, |n| agent.arguments("s", "t", &call(n)).map(|it| it.to_string()));
    }
}

#[test]
fn limits_of_a_name_and_a_uri() {
    let policy = Policy::parse(&allowing("resources", json!({"s": ["a:*"]}))).unwrap();
    let agent = policy.identify(Identity::default().bound(Some("a"))).unwrap();
    let rule = |it: gateway_policy::Decision<'_>| (!it.is_allowed()).then(|| it.rule().to_owned());
    check(8192, "limits.uri_length", |n| rule(agent.resource("s", &padded("a:", n))));
    check(1024, "limits.name_length", |n| rule(agent.tool("s", &padded("", n))));
    check(1024, "limits.name_length", |n| rule(agent.prompt("s", &padded("", n))));
}
