//! A named flow: chains side by side, in which each node adds one to the node before it.

use std::time::Instant;

use serde_json::{Value, json};

use super::{Bench, Figure, REPEATS, median_ms, ready};
use crate::client::{Client, text_of};
use crate::echo;
use crate::error::Error;
use crate::report::millis;
use crate::session::Session;
use crate::setup::Setup;

const CHAINS: usize = 10;

pub(super) fn run(bench: &Bench, nodes: usize) -> Result<Vec<Figure>, Error> {
    let mut setup = Setup::of(echo::entry(0)?);
    setup.settings = json!({"flows": {"count": definition(nodes)}});
    bench.measure(&setup, move |Session { client, began, .. }| {
        ready(client)?;
        let (started, mut from) = (millis(&began.elapsed()), 0);
        let run = median_ms(REPEATS, || {
            from += nodes;
            let sent = Instant::now();
            Ok(count(client, nodes, from)? - sent)
        })?;
        Ok(vec![("start to first call, ms", Some(started)), ("one run, ms", run)])
    })
}

fn definition(nodes: usize) -> Value {
    let value_of = |node: usize| format!("{{{{n{node}}}}}");
    let node = |node: usize| {
        let number = node.checked_sub(CHAINS).map_or("{{input.from}}".to_owned(), value_of);
        (format!("n{node}"), json!({"server": "echo", "tool": "next", "args": {"number": number}}))
    };
    json!({
        "description": "Counts up",
        "nodes": Value::from_iter((0..nodes).map(node)),
        "output": {"all": Value::from_iter((0..nodes).map(value_of))},
    })
}

/// When the answer came, which must hold every node's value.
fn count(client: &mut Client, nodes: usize, from: usize) -> Result<Instant, Error> {
    let call = json!({"name": "flows__count", "arguments": {"from": from}});
    let (result, arrived) = client.ask("tools/call", &call)?;
    let all = Value::from_iter((0..nodes).map(|node| from + node / CHAINS + 1));
    match serde_json::from_str::<Value>(text_of(&result)) {
        Ok(output) if output == json!({"all": all}) => Ok(arrived),
        _ => Err(client.wrong("the value of every node")),
    }
}
