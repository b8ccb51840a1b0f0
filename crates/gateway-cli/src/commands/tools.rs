//! `tools`.

use std::io::{self, Write as _};
use std::process::ExitCode;
use std::sync::Arc;

use futures_util::future::join_all;
use gateway_core::proxy::wire::ObjectBuilder;
use gateway_core::{Error, Gateway, Json, Tool};
use gateway_process::{Log, Setup};

use super::{conclude, exit_code, printable, tool_lines};

/// Each allowed tool with its server's name, and what went wrong.
type Found = (Vec<(String, Arc<Tool>)>, Vec<Error>);

pub(crate) async fn run(
    setup: &Setup,
    server: Option<String>,
    json: bool,
    log: &Log,
) -> anyhow::Result<ExitCode> {
    let gateway = setup.start_briefly(setup.configuration(), log, |gateway| gateway)?;
    let (tools, errors) = find(setup, &gateway, server).await;
    gateway.shutdown().await;

    conclude(exit_code(errors.is_empty()), || {
        let mut out = io::stdout().lock();
        if json {
            let tools = tools.iter().map(|(server, tool)| {
                ObjectBuilder::default()
                    .string("server", server)
                    .extend(tool.definition().raw())
                    .build()
            });
            let (tools, failures): (Vec<_>, Vec<_>) =
                (tools.collect(), errors.iter().map(Error::to_json).collect());
            let failures = failures.iter().filter_map(|failure| failure.raw().get("error"));
            let mut report = ObjectBuilder::default();
            report.raw("tools", Json::array(tools.iter().map(Json::raw)).raw());
            writeln!(out, "{}", report.raw("errors", Json::array(failures).raw()).build())?;
        } else {
            for line in tool_lines(tools.iter().map(|(server, tool)| (server.as_str(), &**tool))) {
                writeln!(anstream::stdout(), "{line}")?;
            }
            for error in &errors {
                writeln!(io::stderr(), "{}", printable(&error.to_string()))?;
            }
            if tools.is_empty() && errors.is_empty() {
                writeln!(
                    io::stderr(),
                    "This agent may use no tools. Choose another with --agent."
                )?;
            }
        }
        Ok(())
    })
}

async fn find(setup: &Setup, gateway: &Gateway, server: Option<String>) -> Found {
    let caller = setup.caller();
    let servers = match server {
        Some(server) => vec![server],
        None => match gateway.servers(&caller) {
            Ok(servers) => servers.into_iter().map(|server| server.name).collect(),
            Err(error) => return (Vec::new(), vec![error]),
        },
    };
    let lists = join_all(servers.iter().map(|server| gateway.live_tools(&caller, server))).await;
    let mut found = Found::default();
    for (server, list) in servers.iter().zip(lists) {
        match list {
            Ok(tools) => found.0.extend(tools.into_iter().map(|tool| (server.clone(), tool))),
            Err(error) => found.1.push(error),
        }
    }
    found
}
