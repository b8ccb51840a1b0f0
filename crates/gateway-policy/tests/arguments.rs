//! Rules on arguments, and the ways in which a call might slip past one.
#![expect(clippy::unwrap_used, reason = "test helpers")]

use gateway_policy::{Identity, Policy, Principal};
use serde_json::json;

/// A policy in which agent `a` has `rule` for every tool, under `side`.
fn with_rule(side: &str, rule: &str) -> Result<Policy, String> {
    let text =
        format!(r#"{{"agents":{{"a":{{"{side}":{{"arguments":{{"*":{{"*":{rule}}}}}}}}}}}}}"#);
    Policy::parse(&text).map_err(|errors| errors.to_string())
}

fn agent(policy: &Policy) -> Principal<'_> {
    policy.identify(Identity::default().bound(Some("a"))).unwrap()
}

fn refusal(side: &str, rule: &str, arguments: &str) -> Option<String> {
    let policy = with_rule(side, rule).unwrap();
    agent(&policy).arguments("s", "t", arguments).map(|refusal| refusal.to_string())
}

/// An allow grants only what `holds`, and a deny passes only what `fails`.
#[track_caller]
fn check_calls(rule: &str, holds: &[&str], fails: &[&str], doubtful: &[&str]) {
    for (calls, expected) in
        [(holds, (true, false)), (fails, (false, true)), (doubtful, (false, false))]
    {
        for call in calls {
            let passes = |side| refusal(side, rule, call).is_none();
            assert_eq!((passes("allow"), passes("deny")), expected, "{rule} on {call}");
        }
    }
}

/// As `check_calls`, with one argument whose JSON text `encode` gives.
#[track_caller]
fn check(condition: &str, encode: fn(&str) -> String, groups: [&[&str]; 3]) {
    let calls = groups.map(|group| {
        group.iter().map(|value| format!(r#"{{"x":{}}}"#, encode(value))).collect::<Vec<_>>()
    });
    let [holds, fails, doubtful] =
        calls.each_ref().map(|group| group.iter().map(String::as_str).collect::<Vec<_>>());
    check_calls(&format!(r#"{{"x":{condition}}}"#), &holds, &fails, &doubtful);
}

fn string(value: &str) -> String {
    json!(value).to_string()
}

#[test]
fn a_missing_repeated_or_wrongly_typed_argument_passes_neither_side() {
    check_calls(
        r#"{"task_id":{"equals":1}}"#,
        &[r#"{"task_id":1}"#, r#" { "t\u0061sk_id" : 1 , "b":2, "b":3}"#],
        &[r#"{"task_id":2}"#],
        &[
            "{}",
            "",
            "null",
            "[1]",
            r#"{"task_id":2"#,
            r#"{"task_id":2}{"task_id":1}"#,
            r#"{"task_id":2,"task_id":1}"#,
            r#"{"task_id":1,"task_id":1}"#,
            r#"{"task_id":2,"t\u0061sk_id":1}"#,
            r#"{"task_id":2,"TASK_ID":1}"#,
            r#"{"task_id":2,"taſ\u212a_id":1}"#,
            r#"{"task_id":2,"taskId":1}"#,
            r#"{"task_id":2,"TASK_İD":1}"#,
            r#"{"task_id":2,"task_id\u0000":1}"#,
            r#"{"task_id":2,"\ud800":1}"#,
            r#"{"task_id":"1"}"#,
            r#"{"task_id":[1]}"#,
            r#"{"task_id":true}"#,
            r#"{"task_id":null}"#,
        ],
    );
}

#[test]
fn only_a_truly_absent_argument_is_optional() {
    let rule = r#"{"git.force":{"equals":true,"optional":true}}"#;
    for side in ["allow", "deny"] {
        assert_eq!(refusal(side, rule, "{}"), None);
        assert_eq!(refusal(side, rule, r#"{"git":{}}"#), None);
    }
    let doubtful = [
        r#"{"git":{"Force":true}}"#,
        r#"{"git":{"force":"true"}}"#,
        r#"{"git":{"force":null}}"#,
        r#"{"git.force":true}"#,
        r#"{"git[force]":true}"#,
        r#"{"git":"{\"force\":true}"}"#,
        r#"{"__proto__":{"git":{"force":true}}}"#,
    ];
    check_calls(rule, &[r#"{"git":{"force":true}}"#], &[r#"{"git":{"force":false}}"#], &doubtful);
    let deeper = r#"{"a.b.c":{"equals":true,"optional":true}}"#;
    check_calls(deeper, &[], &[], &[r#"{"a.b":{"c":true}}"#, r#"{"a":{"b.c":true}}"#]);
    check_calls(r#"{"a\\.b":{"equals":1}}"#, &[r#"{"a.b":1}"#], &[], &[r#"{"a":{"b":1}}"#]);
}

#[test]
fn every_item_of_a_list_is_judged() {
    check_calls(
        r#"{"e[].n":{"max":5}}"#,
        &[r#"{"e":[{"n":1},{"n":5}]}"#],
        &[r#"{"e":[{"n":6},{"n":7}]}"#],
        &[r#"{"e":[{"n":6},{"n":1}]}"#, r#"{"e":[{"n":6},{}]}"#, r#"{"e":[]}"#, r#"{"e":{"n":1}}"#],
    );
}

#[test]
fn numbers_are_compared_by_value_and_as_a_server_may_round_them() {
    let raw = str::to_owned;
    check(
        r#"{"equals":1}"#,
        raw,
        [
            &["1", "1.0", "1e0", "10E-1", "0.001e+3"],
            &["0", "-1", "2", "10", "0.1"],
            &[
                "0.9999999999999999999999999",
                "1.5",
                "0.6",
                "18446744073709551617",
                "1e999",
                "1e99999999999",
            ],
        ],
    );
    check(
        r#"{"one_of":[1234567890123456789012345,0]}"#,
        raw,
        [&["1234567890123456789012345", "-0", "0e9"], &["5"], &["1234567890123456789012346"]],
    );
    check(
        r#"{"min":-2.5,"max":10}"#,
        raw,
        [
            &["-2.5", "-2.49", "0", "1e1"],
            &["-2.51", "-30", "10.5", "100"],
            &["10.0000000000000000001"],
        ],
    );
    check(r#"{"min":1}"#, raw, [&["9e18"], &["0"], &["9223372036854775808", "1e30"]]);
    check(r#"{"max":-1}"#, raw, [&["-9e18"], &["0"], &["-1e30", "-0.1"]]);
    check(r#"{"min":1,"max":1e40}"#, raw, [&["1e30"], &[], &[]]);
}

#[test]
fn text_must_be_exact_for_an_allow_but_not_for_a_deny() {
    check(
        r#"{"one_of":["main","a*"]}"#,
        string,
        [&["main", "a*"], &["mains", "ab", ""], &["MAIN", " main\n", "ｍain", "main\0x"]],
    );
    check(
        r#"{"matches":["*drop table*","v?"]}"#,
        string,
        [&["x;\ndrop table t", "v1"], &["select 1", "v12"], &["DROP\n\tTABLE t", " v1"]],
    );
}

#[test]
fn a_deny_holds_whatever_a_language_trims_or_takes_for_one_letter() {
    let alike =
        ["\u{feff}main", "main\u{1f}", "\u{1}main", "ma\u{200b}in", "MAİN", "maın", "STRAẞE"];
    check(r#"{"one_of":["main","straße"]}"#, string, [&[], &["mäin", "ma in"], &alike]);
    check(r#"{"matches":"*a b*"}"#, string, [&[], &["ab"], &["a\u{1c}b", "a\u{feff}b"]]);
}

#[test]
fn a_path_that_could_expand_into_or_out_of_the_folder_passes_neither_side() {
    check(
        r#"{"under":"/srv/docs"}"#,
        string,
        [
            &[
                "/srv/docs/**/*.{md,txt}",
                "/srv/docs/[id]/.*rc",
                "/srv/docs/it's/$a",
                "/srv/docs/[...a]",
            ],
            &["/srv/[id]/a", "/srv/(group)/a", "/srv/x[o]cs", "/tmp/{a,b}"],
            &[
                "/srv/[d]ocs",
                "/srv/[]d]ocs",
                "/srv/[[:alpha:]]ocs",
                "/srv/{docs,a}",
                "/srv/@(docs)",
                "/srv/d\u{200c}ocs",
                "/srv/docs'",
                "/srv/docs/.\u{200c}./key",
                "/srv/docs/{..,a}/key",
                "/srv/docs/.{.,a}/key",
                "/srv/docs/{a/b/c,d/../../key}",
                "/srv/docs/**/../key",
                "/srv/docs/$EMPTY/../key",
                "/srv/docs/.$EMPTY./key",
                "/srv/docs/.*/key",
                "/srv/docs/.?/key",
                "/srv/docs/.[.]/key",
                "/srv/docs/..;/key",
                "/srv/docs/..::a/key",
                "/tmp/.?/srv/docs",
            ],
        ],
    );
    check(r#"{"under":"."}"#, string, [&["./{a,b}"], &[], &["{/key,a}", "\u{feff}/key", "'/key'"]]);
    check(r#"{"under":"C:/Users/me"}"#, string, [&[], &[], &["C:/Users/%USERNAME%"]]);
}

#[test]
fn a_pattern_beside_a_folder_or_a_host_also_judges_what_the_text_names() {
    for (condition, groups) in [
        (
            r#"{"under":"/srv","matches":"*.pem"}"#,
            [
                &["/srv/a.pem", "/srv//b/../a.pem"][..],
                &["/srv/a.md", "/tmp/a.pem/"],
                &["/srv/a.pem/", "/srv/a.pem/.", "/srv/a.pem/b/..", "/srv/a.pem.", "/srv/a.%70em"],
            ],
        ),
        (
            r#"{"under":".","matches":"open/*"}"#,
            [&["open/a"][..], &["shut/a"], &["open/../shut/a", "./open/a"]],
        ),
        (r#"{"under":".","matches":"./open/*"}"#, [&["./open/a"][..], &[], &[]]),
        (
            r#"{"under":"C:/a","equals":"C:\\a\\b"}"#,
            [&[r"C:\a\b"][..], &[r"C:\a\c"], &["C:/a/b", r"C:\a\b::$DATA"]],
        ),
        (
            r#"{"host":"a.test","matches":"https://a.test/open/*"}"#,
            [
                &["https://a.test/open/a?b=../c#d"][..],
                &["https://a.test/shut", "https://b.test/open/../a"],
                &[
                    "https://a.test/open/../shut",
                    "https://a.test/open/..%2fshut",
                    "https://a.test/%6fpen/a",
                    "https://a.test.:443//open/a",
                ],
            ],
        ),
        (
            r#"{"host":"a.test","matches":"*.md"}"#,
            [
                &["https://a.test/a.md"][..],
                &[],
                &["https://a.test/key#.md", "https://a.test/a.md?b"],
            ],
        ),
    ] {
        check(condition, string, groups);
    }
}

#[test]
fn paths_are_normalised() {
    check(
        r#"{"under":"/srv/docs/"}"#,
        string,
        [
            &[
                "/srv/docs",
                "//srv/./docs//a",
                "/srv/docs/a/../b",
                "/srv/docs/..a",
                "/srv/docs/50%25 é",
            ],
            &["/srv/docs2", "/srv", "/", "/etc/srv/docs"],
            &[
                "/srv/docs/../key",
                "/srv/x/../docs/a",
                "/../srv/docs",
                "srv/docs",
                "~/docs",
                "",
                "/SRV/Docs/a",
                "/srv/docs/..\\key",
                "/srv/docs/%2e%2e/key",
                "/srv/docs/%252e%252e/key",
                "/srv/%64ocs/a",
                "/srv/docs/a\0",
                "/srv/docs./a",
                "/srv/docs/.. /key",
                "/srv/docs/．．/key",
                " /srv/docs",
                "/srv/d*/a",
                "file:///srv/docs",
                "C:\\srv\\docs",
            ],
        ],
    );
    check(
        r#"{"under":["docs","café"]}"#,
        string,
        [
            &["docs/a", "./docs"],
            &["src/docs", "."],
            &["/docs", "../docs", "docs/../a", "cafe\u{301}/a"],
        ],
    );
    check(
        r#"{"under":"C:\\Shared Data"}"#,
        string,
        [
            &["C:/Shared Data/a", "C:\\Shared Data\\a"],
            &["D:\\Shared Data"],
            &[
                "c:\\shared data",
                "C:\\SHARED~1\\a",
                "C:Shared Data",
                "\\\\?\\C:\\Shared Data",
                "C:\\..\\a",
            ],
        ],
    );
}

#[test]
fn hosts_are_read_as_a_client_would() {
    check(
        r#"{"host":["Example.com","*.bücher.example","192.0.2.0/24"]}"#,
        string,
        [
            &[
                "https://example.com",
                "HTTP://EXAMPLE.COM.:8080/a?b=@c",
                "wss://a.b.xn--bcher-kva.example",
                "https://a.BÜCHER.example/",
                "http://192.0.2.7:80/",
                "http://[::ffff:192.0.2.7]/",
            ],
            &[
                "https://example.com.other.test",
                "https://notexample.com",
                "https://other.test/example.com",
                "https://other.test#@example.com",
                "https://bücher.example",
                "http://192.0.2.7.other.test",
            ],
            &[
                "https://example.com@other.test",
                "https://other.test@example.com",
                "example.com",
                "https://example.com\\@other.test",
                "https:example.com",
                "https:///example.com",
                "https://exam\tple.com",
                "https://%65xample.com",
                "file://example.com/a",
                "//example.com",
                "http://3221225991",
                "http://0xc0.0.2.7",
                "http://192.0.2.07",
                "http://[::192.0.2.7]",
                "http://[64:ff9b::c000:207]",
                "http://[2002:c000:207::1]",
                "https://example.com..",
                "https://faß.example",
                "https://{example.com,a}",
            ],
        ],
    );
    check(
        r#"{"host":"localhost"}"#,
        string,
        [
            &["http://localhost:1"],
            &["http://localhost.test"],
            &["http://127.9.9.9", "http://[::1]", "http://0.0.0.0", "http://ip6-localhost"],
        ],
    );
    check(
        r#"{"host":"::ffff:192.0.2.0/120"}"#,
        string,
        [&["http://[::ffff:192.0.2.7]", "http://192.0.2.7"], &["http://192.0.3.7"], &[]],
    );
}

#[test]
fn conditions_hold_together_and_alternatives_apart() {
    check_calls(
        r#"[{"b":{"equals":"main"},"f":{"equals":true}},{"b":{"under":"r","matches":"*.md"}}]"#,
        &[r#"{"b":"main","f":true}"#, r#"{"b":"r/a.md"}"#],
        &[r#"{"b":"main","f":false}"#, r#"{"b":"r/a.rs"}"#],
        &[r#"{"b":"main"}"#],
    );
}

#[test]
fn what_is_too_large_to_judge_is_refused() {
    let deep = format!(r#"{{"y":{}{},"x":9}}"#, "[".repeat(100_000), "]".repeat(100_000));
    check_calls(r#"{"x":{"max":5}}"#, &[], &[&deep], &[]);
    let costly = json!({"matches": format!("*{}b*", "a?".repeat(500))}).to_string();
    check(&costly, string, [&[], &[], &[&"a".repeat(500_000)]]);
    // One of these folds to eighteen letters.
    check(&costly, string, [&[], &[&"c".repeat(20_000)], &[&"\u{fdfa}".repeat(5_000)]]);
    let named = format!(r#"{{"x":9,"{}":0}}"#, "\u{fdfa}".repeat(600_000));
    check_calls(r#"{"x":{"max":5}}"#, &[], &[], &[&named]);
}

#[test]
fn a_refusal_names_the_condition_and_not_the_value() {
    let rule = r#"{"n":{"min":1,"max":9},"p":{"under":"/a"}}"#;
    let said = |side, call| refusal(side, rule, call).unwrap();
    assert!(said("allow", r#"{"n":1,"p":"/A"}"#).ends_with("`/a`, spelt exactly so"));
    assert_eq!(said("allow", r#"{"n":77}"#), "`n` must be from 1 to 9");
    assert_eq!(said("allow", r#"{"n":9.5}"#), "`n` must be from 1 to 9");
    assert_eq!(
        said("allow", r#"{"n":1,"p":"hush"}"#),
        "`p` must be a path under `/a`, but it is not an absolute path"
    );
    assert_eq!(
        said("deny", r#"{"n":"hush","p":"/a/hush"}"#),
        "`n` must not be from 1 to 9 while `p` is a path under `/a`, which cannot be ruled out \
         because it is not a number"
    );
}

#[test]
fn tenant_bound_and_acting_agents_all_apply_and_other_tools_cost_nothing() {
    let at_most = |max| json!({"allow": {"servers": ["*"], "arguments": {"db": {"q*": {"n": {"max": max}}}}}});
    let mut acting = at_most(10);
    acting["deny"] = json!({"arguments": {"d?": {"query": {"n": {"equals": 3}}}}});
    let rules = json!({"agents": {"a": acting, "b": at_most(20)}, "tenants": {"t": at_most(30)}});
    let policy = Policy::parse(&rules.to_string()).unwrap();
    let identity = Identity::default().tenant(Some("t")).bound(Some("b")).claimed(Some("a"));
    let caller = policy.identify(identity).unwrap();
    let refused = |n: u8| {
        let decision = caller.arguments("db", "query", &json!({"n": n}).to_string())?.decision();
        Some((decision.agent(), decision.rule()))
    };
    assert_eq!(refused(31), Some(("a", "tenants.t.allow.arguments.db.q*.n")));
    assert_eq!(refused(21), Some(("b", "agents.b.allow.arguments.db.q*.n")));
    assert_eq!(refused(11), Some(("a", "agents.a.allow.arguments.db.q*.n")));
    assert_eq!(refused(3), Some(("a", "agents.a.deny.arguments.d?.query.n")));
    assert_eq!(refused(4), None);
    assert!(caller.argument_denial("db", "query", r#"{"n":99}"#).is_none());
    assert!(caller.argument_denial("db", "query", r#"{"n":3}"#).is_some());
    assert!(caller.tool("db", "query").is_allowed());
    assert!(!caller.resource("db", "db://all").is_allowed());
    assert!(caller.resource("kb", "kb://all").is_allowed());

    let counted =
        allocation_counter::measure(|| assert!(caller.arguments("db", "list", "?").is_none()));
    assert_eq!(counted.count_total, 0);
}

#[test]
fn a_rule_that_cannot_work_fails_at_load() {
    for (rule, complaint) in [
        ("{}", "must name from 1"),
        ("[]", "must have from 1"),
        (r#""x""#, "must be an object"),
        (r#"{"x":1}"#, "must be an object"),
        (r#"{"x":{"optional":true}}"#, "nothing is asked"),
        (r#"{"x":{"equal":1}}"#, "did you mean `equals`"),
        (r#"{"x":{"equals":[1]}}"#, "not a list"),
        (r#"{"x":{"equals":null}}"#, "not null"),
        (r#"{"x":{"one_of":[1,"1"]}}"#, "must be a number"),
        (r#"{"x":{"one_of":[]}}"#, "must have from 1"),
        (r#"{"x":{"min":2,"max":1}}"#, "no number fits"),
        (r#"{"x":{"min":1e999}}"#, "too large"),
        (r#"{"x":{"min":1,"matches":"a"}}"#, "no value is both"),
        (r#"{"x":{"under":"~/a"}}"#, "begins with `~`"),
        (r#"{"x":{"under":"/a/*"}}"#, "wildcard"),
        (r#"{"x":{"under":"/a/../b"}}"#, "has a `..`"),
        (r#"{"x":{"under":["/a","b"]}}"#, "relative path"),
        (r#"{"x":{"host":"https://example.com"}}"#, "has a scheme"),
        (r#"{"x":{"host":"10.*"}}"#, "neither an address"),
        (r#"{"x":{"host":""}}"#, "not a host"),
        (r#"{"x[0]":{"min":1}}"#, "plain `[]`"),
        (r#"{"x..y":{"min":1}}"#, "empty name"),
        (r#"{"*":{"min":1}}"#, "wildcard"),
        (r#"{"a.b.c.d.e.f.g.h.i":{"min":1}}"#, "8 levels"),
    ] {
        let error = with_rule("deny", rule).unwrap_err();
        assert!(error.starts_with("1:") && error.contains(complaint), "{rule}: {error}");
    }
}
