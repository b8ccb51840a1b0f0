//! `bridge`: a gateway at a URL, for a client that speaks only stdio.
//!
//! It is a gateway of one server and no rules, so it reconnects, crosses eras and logs in as any does.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use gateway_core::{Caller, Configuration, FileKind, Gateway, ServeOptions};
use gateway_process::{Log, Setup, Signal, Signals};
use serde_json::json;

use crate::args::BridgeArgs;
use crate::{browser, stdio};

const NAME: &str = "gateway";
const TOKEN: &str = "GATEWAY_TOKEN";
/// How long the handshake waits for the remote gateway's instructions.
const FIRST_CONTACT: Duration = Duration::from_secs(2);

pub(crate) async fn run(setup: &Setup, bridge: BridgeArgs, log: &Log) -> anyhow::Result<ExitCode> {
    ensure!(
        setup.agent.is_none(),
        "--agent does not apply to a bridge: the token names the agent."
    );
    let configuration = configuration(setup, bridge)?;
    configuration.check()?;
    let mut signals = Signals::listen()?;
    let (input, output, _restore) = stdio::open()?;
    let builder = Gateway::builder()
        .configuration(configuration)
        .state_dir(setup.state_dir())
        .sole_client(true);
    let gateway = log.start(browser::offer(setup, builder));

    let mut options = ServeOptions::default();
    (options.caller, options.server) = (Caller::bound(NAME), Some(NAME.into()));
    let serving = async {
        let _ = tokio::time::timeout(FIRST_CONTACT, gateway.settled()).await;
        gateway.serve(input, output, options).await
    };
    let served = tokio::select! {
        served = serving => served,
        () = async { while signals.next().await == Signal::Reload {} } => Ok(()),
    };
    gateway.shutdown().await;
    Ok(served.map(|()| ExitCode::SUCCESS)?)
}

fn configuration(setup: &Setup, bridge: BridgeArgs) -> anyhow::Result<Configuration> {
    let url =
        url::Url::parse(&bridge.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.context("--url must be an address such as https://mcp.example.com.")?;
    if url.path() == "/" {
        url.set_path("/mcp");
    }
    // As variables, since the server file's syntax would read `${` in them.
    let mut environment = setup.environment.clone().with_var("GATEWAY_BRIDGE_URL", url);
    let mut headers = json!({});
    if let Some(token) = bridge.token.as_deref().or(setup.var(TOKEN)).map(str::trim) {
        environment = environment.with_var(TOKEN, token.strip_prefix("Bearer ").unwrap_or(token));
        headers = json!({"Authorization": format!("Bearer ${{{TOKEN}}}")});
    }
    let servers =
        json!({"mcpServers": {NAME: {"url": "${GATEWAY_BRIDGE_URL}", "headers": headers}}});
    let rules = json!({"agents": {NAME: {"allow": {"servers": ["*"]}}}});
    // The remote gateway has the limits, and the better messages.
    let settings = json!({
        "servers": {NAME: {"unlisted_tools": true}},
        "tools": {NAME: {"*": {"timeout_ms": 86_400_000, "check_arguments": false}}},
    });
    Ok(Configuration::new(environment)
        .with_text(FileKind::Servers, &servers.to_string())
        .with_text(FileKind::Rules, &rules.to_string())
        .with_text(FileKind::Settings, &settings.to_string()))
}
