//! `call`.

use std::io::{self, IsTerminal as _, Write as _};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context as _;
use gateway_config::Source;
use gateway_core::proxy::wire::{ObjectBuilder, Raw, Reply};
use gateway_core::{Error, Json};
use gateway_process::{Log, Setup, Signals};

use super::{conclude, exit_code, printable};
use crate::args::CallArgs;

const MAX_STDIN_BYTES: usize = 64 << 20;

pub(crate) async fn run(setup: &Setup, call: CallArgs, log: &Log) -> anyhow::Result<ExitCode> {
    let arguments = arguments(call.arguments)?;
    let (mut signals, caller) = (Signals::listen()?, setup.caller());
    let gateway = setup.start_briefly(setup.configuration(), log, |gateway| {
        crate::browser::offer(setup, gateway)
    })?;
    // Dropping the call tells its server, and writes its audit record.
    let outcome = tokio::select! {
        outcome = gateway.call(&caller, &call.server, &call.tool, arguments) => Some(outcome),
        _ = signals.next() => None,
    };
    gateway.shutdown().await;
    let outcome = outcome.context("Interrupted. The call was cancelled, but it may have run.")?;

    let succeeded = outcome.as_ref().is_ok_and(|reply| !reply.is_error());
    let text = match (outcome.map(|reply| reply.into_reply()), call.json) {
        (Ok(Reply::Result(result)), true) => result.to_string(),
        (Ok(Reply::Result(result)), false) => readable(&result),
        (Ok(Reply::Error(error)), _) => {
            ObjectBuilder::default().raw("error", error.raw()).build().to_string()
        }
        (Err(error), true) => error.to_json().to_string(),
        (Err(error), false) if let Some(id) = error.approval_id() => {
            waiting(&error, &id, &call.tool)
        }
        (Err(error), false) => explained(&error),
    };
    let ending = if text.ends_with('\n') { "" } else { "\n" };
    conclude(exit_code(succeeded), || {
        if succeeded || call.json {
            let text = if io::stdout().is_terminal() { printable(&text) } else { text };
            write!(io::stdout(), "{text}{ending}")?;
        } else {
            write!(io::stderr(), "{}{ending}", printable(&text))?;
        }
        Ok(())
    })
}

fn arguments(mut text: String) -> anyhow::Result<Json> {
    if text == "-" {
        let read = Source::from_stream(Path::new("-"), io::stdin(), MAX_STDIN_BYTES);
        text = read.context("cannot read the arguments from stdin")?.text().to_owned();
    }
    // Checked as typed, so that an error names the right line.
    serde_json::from_str::<&serde_json::value::RawValue>(&text)
        .context(r#"the arguments must be a JSON object, such as '{"path": "src"}'"#)?;
    Ok(Json::parse(text)?)
}

/// The error's own message is for a model, and here the owner reads.
fn waiting(error: &Error, id: &str, tool: &str) -> String {
    let then = match error.resume_id() {
        Some(run) => format!("Then: agent-mcp-gateway flow run {tool} --resume {run}"),
        None => "Then repeat this command.".into(),
    };
    // A flow may wait for several, and equal calls wait for the same one.
    let calls = error.details().and_then(|details| details.raw().get("waiting")?.items(usize::MAX));
    let mut ids = vec![id.to_owned()];
    for id in calls.into_iter().flatten().filter_map(|call| call.get("approvalId")?.string()) {
        if ids.iter().all(|known| *known != id) {
            ids.push(id.into_owned());
        }
    }
    let what = if ids.len() == 1 { "this. See it" } else { "each of these. See them" };
    let ids = ids.join("\napprovalId: ");
    format!(
        "{}: A person must approve {what} with `agent-mcp-gateway approvals`.\napprovalId: {ids}\n{then}",
        error.code()
    )
}

fn explained(error: &Error) -> String {
    let rule = error.rule().map(|rule| format!("rule: {rule}"));
    let detail = |key: &str| {
        let value = error.details()?.raw().get(key).filter(|value| value.as_str() != "[]")?;
        Some(format!("{key}: {}", value.string().unwrap_or(value.as_str().into())))
    };
    let keys = [
        "inputSchema",
        "ran",
        "failed",
        "skipped",
        "cancelled",
        "approvalId",
        "waiting",
        "resume_id",
    ];
    let lines = [Some(error.to_string()), rule].into_iter().chain(keys.map(detail));
    lines.flatten().collect::<Vec<_>>().join("\n")
}

/// The text blocks as they are, a note for each other block, or else the structured content.
fn readable(result: &Json) -> String {
    let blocks = result.raw().get("content").and_then(|content| content.items(usize::MAX));
    let describe = |block: Raw<'_>| match block.get("text").and_then(Raw::string) {
        Some(text) => text.into_owned(),
        None => format!(
            "[{}; --json shows it]",
            block.get("type").and_then(Raw::string).unwrap_or_default()
        ),
    };
    match blocks.filter(|blocks| !blocks.is_empty()) {
        Some(blocks) => blocks.into_iter().map(describe).collect::<Vec<_>>().join("\n"),
        None => result.raw().get("structuredContent").map_or("", Raw::as_str).to_owned(),
    }
}
