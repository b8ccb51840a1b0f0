//! Jobs whose size is in the gateway's files or its catalog: the start, and a call after it.

use std::collections::HashSet;
use std::io;
use std::time::Instant;

use serde_json::{Value, json};

use super::{Bench, Figure, median_ms};
use crate::client::{Client, text_of};
use crate::echo;
use crate::error::Error;
use crate::report::millis;
use crate::session::Session;
use crate::setup::{AGENT, Setup};

const TOOLS_PER_SERVER: usize = 10;
const RULES_PER_AGENT: usize = 10;
const AGENTS_WITH_RULES: usize = 100;
/// A list without the one denied tool shows that the rules are in force.
const ALLOWED_TOOLS: usize = echo::TOOLS.len() - 1;

#[derive(Clone, Copy)]
pub(super) enum Wildcards {
    /// Exact names, `word*` and `*word`, which can be looked up.
    AtOneEnd,
    AtBothEnds,
}

pub(super) fn servers(bench: &Bench, count: usize) -> Result<Vec<Figure>, Error> {
    let entry = echo::entry(TOOLS_PER_SERVER)?;
    let mut setup = Setup::of(entry.clone());
    let names = (1..count).map(|number| format!("app{number}")).chain(["echo".to_owned()]);
    setup.servers = names.map(|name| (name, entry.clone())).collect();
    listed(bench, setup, count * (TOOLS_PER_SERVER + echo::TOOLS.len()))
}

pub(super) fn tools(bench: &Bench, count: usize) -> Result<Vec<Figure>, Error> {
    listed(bench, Setup::of(echo::entry(count)?), count + echo::TOOLS.len())
}

pub(super) fn agents(bench: &Bench, count: usize) -> Result<Vec<Figure>, Error> {
    listed(bench, with_rules(count, RULES_PER_AGENT, Wildcards::AtOneEnd)?, ALLOWED_TOOLS)
}

pub(super) fn rules(bench: &Bench, count: usize, kind: Wildcards) -> Result<Vec<Figure>, Error> {
    listed(bench, with_rules(AGENTS_WITH_RULES, count, kind)?, ALLOWED_TOOLS)
}

pub(super) fn search(bench: &Bench, count: usize) -> Result<Vec<Figure>, Error> {
    let samples = bench.samples.div_ceil(20);
    bench.measure(&Setup::of(echo::entry(count)?), move |Session { client, began, .. }| {
        client.open()?;
        let first = find_blob(client)? - *began;
        let later = median_ms(samples, || {
            let sent = Instant::now();
            Ok(find_blob(client)? - sent)
        })?;
        Ok(vec![("start to first search, ms", Some(millis(&first))), ("one search, ms", later)])
    })
}

/// When the answer came. The query shares words with every filler, so that all are ranked.
fn find_blob(client: &mut Client) -> Result<Instant, Error> {
    let arguments = json!({"query": "blob returns text of this length", "detail": "names"});
    let (result, arrived) =
        client.ask("tools/call", &json!({"name": "search_tools", "arguments": arguments}))?;
    let found = serde_json::from_str::<Value>(text_of(&result)).unwrap_or_default();
    match found.pointer("/tools/0/name").and_then(Value::as_str) {
        Some("blob") => Ok(arrived),
        _ => Err(client.wrong("`blob` as the best tool")),
    }
}

/// Every rule is a deny for the echo server, so a call must get past them all. Only the first
/// matches a tool.
fn with_rules(agents: usize, rules: usize, kind: Wildcards) -> io::Result<Setup> {
    let agent = |agent: usize| {
        let denied = (1..rules).map(|rule| match (kind, rule % 3) {
            (Wildcards::AtBothEnds, _) => format!("*drop{agent}_{rule}*"),
            (Wildcards::AtOneEnd, 0) => format!("drop{agent}_{rule}"),
            (Wildcards::AtOneEnd, 1) => format!("drop{agent}_{rule}_*"),
            (Wildcards::AtOneEnd, _) => format!("*_drop{agent}_{rule}"),
        });
        let denied = Value::from_iter(["gather".to_owned()].into_iter().chain(denied));
        json!({"allow": {"servers": ["*"]}, "deny": {"tools": {"echo": denied}}})
    };
    let names = (1..agents).map(|number| format!("agent{number}")).chain([AGENT.to_owned()]);
    let agents = Value::from_iter(names.enumerate().map(|(number, name)| (name, agent(number))));
    Ok(Setup { rules: json!({"version": 1, "agents": agents}), ..Setup::of(echo::entry(0)?) })
}

/// The time until the direct surface lists `tools` tools, and that of one call afterwards.
fn listed(bench: &Bench, mut setup: Setup, tools: usize) -> Result<Vec<Figure>, Error> {
    let samples = bench.samples;
    setup.settings = json!({"surface": "direct"});
    bench.measure(&setup, move |Session { client, began, .. }| {
        client.greet()?;
        let listed = full_list(client, tools)? - *began;
        // The first calls warm up, while what is left of the start ends.
        median_ms(samples, || client.echo())?;
        let call = median_ms(samples, || client.echo())?.map(|ms| ms * 1e3);
        Ok(vec![("start to full list, ms", Some(millis(&listed))), ("one call, µs", call)])
    })
}

/// When it came. A list waits only so long for servers that are starting, so it is asked for
/// again for as long as it grows.
fn full_list(client: &mut Client, count: usize) -> Result<Instant, Error> {
    let mut before = None;
    loop {
        let (result, arrived) = client.ask("tools/list", &json!({}))?;
        let tools = result.get("tools").and_then(Value::as_array).into_iter().flatten();
        let names: HashSet<_> = tools.filter_map(|tool| tool.get("name")?.as_str()).collect();
        if names.len() == count {
            return Ok(arrived);
        }
        if before.replace(names.len()) >= Some(names.len()) {
            return Err(client.wrong("a list of every tool"));
        }
    }
}
