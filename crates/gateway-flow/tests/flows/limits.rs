use gateway_flow::{FailureKind, Flow, Limits, MistakeKind, Run, State};
use serde_json::{Map, Value, json};

use crate::{Tools, definition, failure, names, output, raw, run};

async fn run_small(flow: Value, input: &str) -> Run {
    let mut limits = Limits::default();
    (limits.max_value_bytes, limits.max_run_bytes) = (1_000, 20_000);
    Flow::parse_with(&definition(flow), limits).unwrap().run(&raw(input), &Tools::default()).await
}

fn text(bytes: usize) -> String {
    json!("x".repeat(bytes)).to_string()
}

#[test]
fn a_definition_that_is_too_large_is_refused() {
    let many: Map<_, _> = (0..10_001).map(|n| (format!("n{n}"), json!({}))).collect();
    let each = json!({ "for_each": "{{input}}", "max_items": 100_000 });
    let path = format!("{{{{input{}}}}}", ".a".repeat(33));
    for (text, expected) in [
        (" ".repeat((8 << 20) + 1), "8388609 bytes, and the limit is 8388608"),
        (definition(json!({ "nodes": many })), "10001 nodes, and the limit is 10000"),
        (definition(json!({ "nodes": { "a": each, "b": {} } })), "100001 possible calls"),
        (definition(json!({ "nodes": { "a": { "when": path } } })), "32 steps"),
        ("[".repeat(50_000) + &"]".repeat(50_000), "64 levels"),
    ] {
        let invalid = Flow::parse(&text).unwrap_err();
        assert_eq!(invalid.mistakes()[0].kind, MistakeKind::Limit);
        assert!(invalid.to_string().contains(expected), "{invalid}");
    }
}

#[test]
fn a_definition_may_reach_each_limit_and_not_pass_it() {
    let with = |node: Value| definition(json!({ "nodes": { "a": node } }));
    let named = |names: Vec<String>| {
        let nodes: Map<_, _> = names.into_iter().map(|name| (name, json!({}))).collect();
        definition(json!({ "nodes": nodes }))
    };
    let nested = |n| (4..n).fold(json!({}), |inner, _| json!({ "x": inner }));
    let cases: [(usize, &dyn Fn(usize) -> String); 8] = [
        (8 << 20, &|n| with(json!({})) + &" ".repeat(n - with(json!({})).len())),
        (10_000, &|n| named((0..n).map(|n| format!("n{n}")).collect())),
        (100_000, &|n| with(json!({ "for_each": "{{input}}", "max_items": n }))),
        (64, &|n| with(json!({ "args": nested(n) }))),
        (64, &|n| named(vec!["é".repeat(n)])),
        (256, &|n| with(json!({ "tool": "é".repeat(n) }))),
        (32, &|n| with(json!({ "when": format!("{{{{input{}}}}}", ".a".repeat(n)) }))),
        (86_400_000, &|n| with(json!({ "timeout_ms": n }))),
    ];
    for (limit, text) in cases {
        assert_eq!(Flow::parse(&text(limit)).err(), None, "{limit}");
        assert!(Flow::parse(&text(limit + 1)).is_err(), "{limit}");
    }
}

#[tokio::test]
async fn values_that_multiply_are_stopped() {
    let mut nodes = json!({ "n0": { "args": { "value": "lol" } } });
    for n in 1..10 {
        let value = format!("{{{{n{}}}}}", n - 1).repeat(10);
        nodes[format!("n{n}")] = json!({ "args": { "value": value } });
    }
    let run = run_small(json!({ "nodes": nodes }), "{}").await;
    let expected = "node `n3`: in `args`, the value is larger than the limit of 1000 bytes";
    assert_eq!(failure(&run).to_string(), expected);
}

#[tokio::test]
async fn an_input_or_a_list_of_results_may_be_too_large() {
    let flow =
        json!({ "nodes": { "a": { "for_each": [1, 2], "args": { "value": "{{input}}" } } } });
    for (bytes, state) in [(1_000, State::Skipped), (600, State::Failed)] {
        let run = run_small(flow.clone(), &text(bytes)).await;
        assert_eq!(
            (failure(&run).kind, names(&run, state).as_str()),
            (FailureKind::ValueTooLarge, "a")
        );
    }
}

#[tokio::test]
async fn a_run_that_is_too_large_stops_whatever_on_error_says() {
    // The second expands to nothing, but is work all the same.
    for value in ["{{input}}".to_owned(), "{{''}}".repeat(200)] {
        let node =
            json!({ "for_each": vec![0; 50], "args": { "value": value }, "on_error": "partial" });
        let run = run_small(json!({ "nodes": { "a": node } }), &text(500)).await;
        assert_eq!(failure(&run).kind, FailureKind::RunTooLarge);
    }
}

#[tokio::test]
async fn a_deep_value_overflows_nothing() {
    let deep = |core| format!("{}{core}{}", "[".repeat(50_000), "]".repeat(50_000));
    let echo = json!({ "nodes": { "a": { "args": { "value": "{{input}}" } } }, "output": "{{a}}" });
    assert_eq!(output(&run(echo, &deep("1")).await), deep("1"));

    let mut limits = Limits::default();
    limits.max_run_bytes = 1 << 20;
    let compare = json!({ "nodes": { "a": { "when": { "eq": ["{{input.0}}", "{{input.1}}"] } } } });
    let flow = Flow::parse_with(&definition(compare), limits).unwrap();
    let run = flow.run(&raw(&format!("[{},{}]", deep("1"), deep("2"))), &Tools::default()).await;
    assert_eq!(failure(&run).kind, FailureKind::RunTooLarge);
}

/// To read the value again for each reference would be to read 20 GB.
#[tokio::test]
async fn many_references_into_a_large_value_read_it_once() {
    let rows: Vec<_> = (0..20_000).map(|id| json!({ "id": id, "text": "x".repeat(30) })).collect();
    let ids: Vec<_> = (0..20_000).map(|n| format!("{{{{input.rows.{n}.id}}}}")).collect();
    let flow = json!({ "nodes": { "a": { "args": { "value": ids } } }, "output": "{{a}}" });
    let run = run(flow, &json!({ "rows": rows }).to_string()).await;
    assert_eq!(output(&run), json!((0..20_000).collect::<Vec<_>>()).to_string());
}
