//! Serving MCP over stdio.

use std::io::{self, IsTerminal as _};
use std::process::ExitCode;

use anyhow::bail;
use gateway_core::ServeOptions;
use tracing::{error, info, warn};

use super::exit_code;
use crate::log::Log;
use crate::model::Model;
use crate::setup::Setup;
use crate::signals::{Signal, Signals};
use crate::stdio;
use crate::summary::{self, ServerReport};

pub(crate) async fn run(
    setup: Setup,
    server: Option<String>,
    log: &Log,
) -> anyhow::Result<ExitCode> {
    let mut signals = Signals::listen()?;
    let configuration = setup.configuration();
    let checked = configuration.check();
    // A client would show only "disconnected", so under one the gateway stays up to explain.
    if io::stdin().is_terminal() {
        checked.clone()?;
    }
    let audit = setup.audit_log(&configuration);
    summary::files_and_agents(&setup, &configuration, &audit);
    if let Err(problem) = checked {
        error!("{problem}\nNothing is granted until this is mended.");
    }
    let model = Model::chosen(&setup, &configuration);
    let builder = setup.builder(configuration, audit).lazy(is_lazy(&setup)).watch(true);
    if builder.is_own_descendant() {
        bail!(
            "This gateway was started by one that uses the same server file. It does not launch \
             itself: remove this entry from that file, or give it another file with --config."
        );
    }
    if let Some(transport) =
        setup.var("GATEWAY_TRANSPORT").filter(|name| !name.eq_ignore_ascii_case("stdio"))
    {
        warn!("GATEWAY_TRANSPORT={transport} is ignored: this gateway serves stdio only.");
    }
    let (input, output, _restore) = stdio::open()?;
    let gateway = builder.start();
    log.redact_with(&gateway);
    match model {
        Ok(Some(model)) => model.load_in_background(gateway.clone()),
        Ok(None) => {}
        Err(why) => warn!("search goes on by words alone: {why}"),
    }
    if io::stdin().is_terminal() {
        info!("Waiting for MCP messages on stdin. Ctrl+C stops; --help lists the commands.");
    }

    let mut options = ServeOptions::default();
    (options.caller, options.server) = (setup.caller(), server);
    (options.debug, options.sole_client) = (setup.debug, true);
    // As a task of its own: waking the main future from another task costs a system call.
    let mut serving = tokio::spawn({
        let gateway = gateway.clone();
        async move { gateway.serve(input, output, options).await }
    });
    let mut report = ServerReport::new(gateway.clone());
    let until_stopped = async {
        while let Signal::Reload = signals.next().await {
            gateway.reload().await;
        }
    };
    let reporting = async {
        report.follow().await;
        std::future::pending().await
    };
    let served = tokio::select! {
        served = &mut serving => served?,
        () = until_stopped => Ok(()),
        () = reporting => Ok(()),
    };
    serving.abort();
    report.print_news();
    gateway.shutdown().await;
    served?;
    Ok(exit_code(gateway.status().problem().is_none()))
}

fn is_lazy(setup: &Setup) -> bool {
    match setup.var("GATEWAY_INIT_STRATEGY").map(str::to_lowercase).as_deref() {
        Some("lazy") => true,
        Some("eager") | None => false,
        Some(other) => {
            warn!("GATEWAY_INIT_STRATEGY={other} is ignored: it takes eager or lazy.");
            false
        }
    }
}
