//! Serving MCP over stdio, unless HTTP is asked for.

use std::io::{self, IsTerminal as _};
use std::process::ExitCode;

use gateway_core::ServeOptions;
use gateway_process::{Log, Serving, Setup};
use tracing::{info, warn};

use super::exit_code;
use crate::{browser, stdio};

/// Whether `GATEWAY_TRANSPORT` asks for HTTP.
pub(crate) fn wants_http(setup: &Setup) -> bool {
    match setup.var("GATEWAY_TRANSPORT").map(str::to_lowercase).as_deref() {
        Some("http" | "streamable-http") => true,
        Some("stdio") | None => false,
        Some(other) => {
            warn!("GATEWAY_TRANSPORT={other} is ignored: it takes stdio or http.");
            false
        }
    }
}

pub(crate) async fn run(
    setup: Setup,
    server: Option<String>,
    log: &Log,
) -> anyhow::Result<ExitCode> {
    let configuration = setup.configuration();
    // A client would show only "disconnected", so under one the gateway stays up to explain.
    if io::stdin().is_terminal() {
        configuration.check()?;
    }
    let (input, output, _restore) = stdio::open()?;
    let mut serving = Serving::start("agent-mcp-gateway", &setup, configuration, log, |gateway| {
        browser::offer(&setup, gateway.sole_client(true))
    })?;
    if io::stdin().is_terminal() {
        info!("Waiting for MCP messages on stdin. Ctrl+C stops; --help lists the commands.");
    }

    let mut options = ServeOptions::default();
    (options.caller, options.server) = (setup.caller(), server);
    options.debug = setup.debug;
    // As a task of its own: waking the main future from another task costs a system call.
    let mut client = tokio::spawn({
        let gateway = serving.gateway().clone();
        async move { gateway.serve(input, output, options).await }
    });
    let served = tokio::select! {
        served = &mut client => served?,
        () = serving.until_stopped() => Ok(()),
    };
    client.abort();
    serving.finish().await;
    served?;
    Ok(exit_code(serving.gateway().status().problem().is_none()))
}
