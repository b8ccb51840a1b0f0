//! `tokens`.

use std::io::{self, Write};
use std::process::ExitCode;

use gateway_core::{ContextCost, State};
use gateway_process::{Log, Setup};
use serde_json::json;

use super::{conclude, exit_code, first_line, printable};

const LEGEND: &str = "
Estimated tokens: the bytes of compact JSON / 4.
  no gateway  every tool of every server, attached to the client
  direct      the tools that the agent may use, listed in full
  discovery   the gateway's own tools and instructions
  + search    what one search adds, for tools of average size
  saved       discovery and one search, against no gateway";

pub(crate) async fn run(setup: &Setup, json: bool, log: &Log) -> anyhow::Result<ExitCode> {
    let gateway = setup.start_briefly(setup.configuration(), log, |gateway| gateway)?;
    let known = gateway.servers(&setup.caller());
    let mut costs = gateway.context_costs().await;
    let status = gateway.status();
    gateway.shutdown().await;
    if let Some(agent) = &setup.agent {
        known?;
        costs.retain(|cost| cost.agent == *agent);
    }
    let unseen =
        status.servers().iter().filter(|server| !server.turned_off && server.tools.is_none());
    let uncounted = unseen.map(|server| match &server.state {
        State::Failed(reason) => format!("{}: {reason}", server.name),
        _ => format!("{}: it has not listed its tools yet", server.name),
    });
    let uncounted: Vec<_> = uncounted.collect();

    conclude(exit_code(uncounted.is_empty()), || {
        let mut out = io::stdout().lock();
        if json {
            writeln!(out, "{}", json!({"agents": costs, "uncounted": uncounted}))?;
        } else {
            table(&costs, &mut out)?;
            for server in &uncounted {
                writeln!(io::stderr(), "Not counted: {}", printable(server))?;
            }
        }
        Ok(())
    })
}

fn table(costs: &[ContextCost], out: &mut impl Write) -> io::Result<()> {
    let names: Vec<_> = costs.iter().map(|cost| first_line(&cost.agent, 60)).collect();
    let width = names.iter().map(|name| name.chars().count()).fold("agent".len(), usize::max);
    writeln!(out, "{:width$}   tools  no gateway    direct  discovery  + search  saved", "agent")?;
    for (name, cost) in names.iter().zip(costs) {
        let ContextCost { tools, without_gateway, direct, discovery, per_search, .. } = *cost;
        let saved = match without_gateway.checked_sub(discovery + per_search) {
            Some(saved) => format!("{}%", saved * 100 / without_gateway.max(1)),
            None => "none".to_owned(),
        };
        writeln!(
            out,
            "{name:width$}{tools:8}{without_gateway:12}{direct:10}{discovery:11}{per_search:10}{saved:>7}"
        )?;
    }
    writeln!(out, "{LEGEND}")
}
