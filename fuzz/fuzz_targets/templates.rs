//! Flows with their templates and conditions, and the templates of rich results.
#![no_main]

use std::convert::identity;

use gateway_config::{Environment, Settings, Source};
use gateway_flow::{Outcome, RawValue, Reply};
use gateway_fuzz::flows::{self, Echo};
use gateway_fuzz::{
    block_on, dispatch, exact_order, items, members, quote, texts, unquote, valid, values_of,
};
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    dispatch(data, &[definitions, placeholders, conditions, rich, results]);
});

/// A run calls only its nodes' tools, once each and with an object, and spaces change nothing.
fn definitions(data: &[u8]) {
    let Some([definition, input]) = texts(data) else { return };
    let Some(flow) = flows::parse(definition) else { return };
    let member = |(key, value)| format!("\n {key} : {value}");
    let reversed = Vec::from_iter(members(definition).unwrap().into_iter().rev().map(member));
    let respelt = flows::parse(&format!("{{{}}}", reversed.join(","))).unwrap();
    assert_eq!(flow.fingerprint(), respelt.fingerprint());
    assert!(members(flow.input_schema().get()).is_some() && !flow.to_mermaid().is_empty());

    let Ok(input) = serde_json::from_str::<&RawValue>(input) else { return };
    let tools = Echo::default();
    let run = block_on(flow.run(input, &tools));
    assert!(!matches!(run.outcome, Outcome::Paused(_)));
    let made = tools.made();
    assert!(made.is_sorted_by(|one, two| (&one.node, one.item) < (&two.node, two.item)));
    for call in made {
        let node = flow.nodes().iter().find(|node| node.name() == call.node).unwrap();
        assert_eq!((node.server(), node.tool()), (&*call.server, &*call.tool));
        assert!(members(&call.args).is_some() && !call.args.contains(['\n', '\r']));
    }
}

/// The arguments of a node with these `fields`, if it is called. `Err` if the run fails.
fn called(fields: &str, input: &str) -> Option<Result<Option<String>, ()>> {
    let definition = format!(r#"{{"nodes":{{"n":{{"server":"s","tool":"t",{fields}}}}}}}"#);
    let (flow, tools) = (flows::parse(&definition)?, Echo::default());
    let run = block_on(flow.run(serde_json::from_str(input).unwrap(), &tools));
    let args = tools.made().pop().map(|call| call.args);
    Some(if args.is_none() && matches!(run.outcome, Outcome::Failed(_)) {
        Err(())
    } else {
        Ok(args)
    })
}

/// A placeholder gives the value at its path, and no value can add to the arguments around it.
fn placeholders(data: &[u8]) {
    let Some([around, path, input]) = texts(&data[..data.len().min(512)]) else { return };
    let Ok(tree) = serde_json::from_str::<Value>(input) else { return };
    if path.contains('\'') || path.contains("length") || around.contains('{') {
        return;
    }
    let steps = || path.split('.').filter(|_| !path.is_empty());
    let expected = steps().try_fold(&tree, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        other => other.get(step),
    });
    let whole = format!("{{{{input{}}}}}", String::from_iter(steps().map(|it| format!(".'{it}'"))));
    let args = json!({"whole": whole, "inside": format!("<{around}{whole}{around}>")});
    let Some(outcome) = called(&format!(r#""args":{args}"#), input) else { return };
    let Some(expected) = expected else { return assert_eq!(outcome, Err(())) };

    let args = outcome.unwrap().unwrap();
    assert_eq!(members(&args).unwrap().len(), 2);
    let whole = values_of(&args, "whole")[0];
    assert_eq!(&serde_json::from_str::<Value>(whole).unwrap(), expected);
    let text = expected.as_str().unwrap_or(whole);
    assert_eq!(
        unquote(values_of(&args, "inside")[0]).unwrap(),
        format!("<{around}{text}{around}>")
    );
}

/// Whether two values mean the same, unless a number is too large to tell.
fn same(left: &str, right: &str) -> Option<bool> {
    let all = |pairs: Vec<(&str, &str)>| {
        pairs.into_iter().try_fold(true, |all, (left, right)| Some(same(left, right)? && all))
    };
    if let (Some(left), Some(right)) = (items(left), items(right)) {
        return Some(left.len() == right.len() && all(left.into_iter().zip(right).collect())?);
    }
    if let (Some(one), Some(two)) = (members(left), members(right)) {
        let last = |(key, _): &(&str, &str)| {
            let key = unquote(key)?;
            values_of(left, &key).pop().zip(values_of(right, &key).pop())
        };
        return one.iter().chain(&two).map(last).collect::<Option<_>>().map_or(Some(false), all);
    }
    let is_number = |text: &str| text.parse::<f64>().is_ok();
    match (unquote(left), unquote(right)) {
        (Some(left), Some(right)) => Some(left == right),
        _ if is_number(left) && is_number(right) => Some(exact_order(left, right)?.is_eq()),
        _ => Some(left == right),
    }
}

/// Comparisons agree with each other, and with exact arithmetic.
fn conditions(data: &[u8]) {
    let Some([left, right]) = texts(&data[..data.len().min(256)]) else { return };
    let (Some(left), Some(right)) = (valid(left), valid(right)) else { return };
    let input = format!("[{left},{right}]");
    let holds = |operator, [one, two]: [u8; 2]| {
        let operands = [one, two].map(|place| format!("{{{{input.{place}}}}}"));
        let when = format!(r#""when":{{"{operator}":{}}}"#, json!(operands));
        called(&when, &input).unwrap().map(|args| args.is_some()).ok()
    };
    let (equal, less, greater) = (holds("eq", [0, 1]), holds("lt", [0, 1]), holds("gt", [0, 1]));
    assert_eq!(equal, holds("ne", [1, 0]).map(|holds| !holds));
    assert_eq!(less, holds("le", [1, 0]).map(|holds| !holds));
    if less.is_some() {
        assert_eq!([equal, less, greater].iter().filter(|it| **it == Some(true)).count(), 1);
    }
    // Half a surrogate pair has no meaning to compare.
    if !input.to_lowercase().contains("\\ud") {
        assert!(same(left, right).is_none_or(|same| equal == Some(same)));
        let texts = unquote(left).zip(unquote(right)).map(|(left, right)| left.cmp(&right));
        assert!(texts.or(exact_order(left, right)).is_none_or(|it| less == Some(it.is_lt())));
    }
}

/// `template` with `value` in the place of every placeholder.
fn filled(template: &Value, value: &str) -> Value {
    match template {
        Value::Array(items) => items.iter().map(|item| filled(item, value)).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key, filled(it, value))).collect()
        }
        Value::String(text) => {
            let (mut pieces, mut rest) = (Vec::new(), text.as_str());
            while let Some((before, opened)) = rest.split_once("{{") {
                pieces.push(before);
                rest = opened.split_once("}}").unwrap().1;
            }
            pieces.push(rest);
            match pieces[..] {
                ["", ""] => serde_json::from_str(value).unwrap(),
                _ => pieces.join(&unquote(value).unwrap_or_else(|| value.to_owned())).into(),
            }
        }
        other => other.clone(),
    }
}

/// A button's argument has the shape of its template, whatever a result holds.
fn rich(data: &[u8]) {
    let Some([template, value]) = texts(&data[..data.len().min(512)]) else { return };
    let [Ok(tree), Ok(_)] = [template, value].map(serde_json::from_str::<Value>) else { return };
    let action = format!(r#"{{"label":{},"args":{{"a":{template}}}}}"#, quote("Open"));
    let settings =
        format!(r#"{{"tools":{{"s":{{"t":{{"rich":{{"row_actions":[{action}]}}}}}}}}}}"#);
    let source = Source::new("/settings.json", settings);
    let Ok(settings) = Settings::parse(&source, &Environment::new("/")) else { return };
    let actions = settings.tool("s", "t").rich.unwrap().row_actions.clone().unwrap();
    let value = valid(value).unwrap();
    let json = actions[0].args[0].1.fill(|_| Some(value), identity).unwrap();
    // Together they may be deeper than `serde_json` reads.
    if let Ok(ours) = serde_json::from_str::<Value>(valid(&json).unwrap()) {
        assert_eq!(ours, filled(&tree, value));
    }
}

/// Whatever a server answers, a flow gets JSON, and never takes a failure for a value.
fn results(data: &[u8]) {
    let Some(result) = str::from_utf8(data).ok().and_then(valid) else { return };
    let (json, is_value) = match Reply::from_mcp(result) {
        Reply::Value(json) => (json, true),
        Reply::Failed(json) => (json, false),
        other => panic!("{other:?}"),
    };
    assert!(valid(json.get()).is_some());
    assert!(!is_value || values_of(result, "isError") != ["true"]);
}
