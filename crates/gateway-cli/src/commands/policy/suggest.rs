//! `policy suggest`.

use std::io::{self, IsTerminal as _};
use std::path::{Path, PathBuf};

use gateway_core::audit_log::{Entry, Reader};
use gateway_core::policy::workbench::{Request, Usage, suggest};
use gateway_core::{ErrorCode, Outcome};
use gateway_process::Setup;
use serde_json::json;

use super::input;
use super::report::{Report, Verdict, table};
use crate::commands::{audit, printable};

/// After one of these, the server or the tool that the record names need not exist.
const UNPROVED: [ErrorCode; 6] = [
    ErrorCode::ToolNotFound,
    ErrorCode::NotFound,
    ErrorCode::ServerUnavailable,
    ErrorCode::CredentialMissing,
    ErrorCode::LoginRequired,
    ErrorCode::ConfigInvalid,
];

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The log to learn from; `-` is stdin [default: the gateway's audit log]
    #[arg(value_name = "LOG")]
    log: Option<PathBuf>,
}

pub(super) fn run(setup: &Setup, args: &Args) -> anyhow::Result<Report> {
    let policy = input::rules(setup)?;
    let mut log = match args.log.as_deref() {
        Some(path) if path == Path::new("-") => Reader::from_stream(io::stdin()),
        Some(path) => Reader::open(path)?,
        None => Reader::open(&audit::gateways_log(setup)?)?,
    };
    let mut usage = Usage::new(&policy);
    for entry in &mut log {
        let entry = entry?;
        if let Some(request) = request(&entry) {
            entry
                .agent
                .iter()
                .chain(&entry.bound_agent)
                .for_each(|agent| usage.record(agent, &request));
        }
    }
    let answer = suggest(&usage);
    anyhow::ensure!(
        answer.agents.iter().any(|agent| agent.requests > 0),
        "the log shows no use that these rules allow, so every agent would lose everything. Use the \
         gateway for a while, or name another log"
    );

    let mut rows = vec![["agent", "requests", "servers", "tools"].map(String::from).into()];
    rows.extend(answer.agents.iter().map(|one| {
        vec![
            one.agent.clone(),
            one.requests.to_string(),
            one.servers.to_string(),
            one.tools.to_string(),
        ]
    }));
    let mut remarks = table(&rows);
    let counts = [
        ("Uses that could not be written as rules", answer.left_out),
        ("Lines that were not records", log.skipped()),
    ];
    remarks.extend(
        counts
            .iter()
            .filter(|(_, count)| *count > 0)
            .map(|(what, count)| format!("{what}: {count}")),
    );
    let json = json!({
        "rules": answer.rules, "agents": answer.agents, "left_out": answer.left_out, "skipped": log.skipped(),
    });
    // Into a file it must go unchanged.
    let text = if io::stdout().is_terminal() { printable(&answer.rules) } else { answer.rules };
    Ok(Report { verdict: Verdict::Fine, json, text, remarks })
}

/// What an agent needed for this record. A tool that ran and failed was needed all the same.
fn request(entry: &Entry) -> Option<Request> {
    let is_unknown = UNPROVED.iter().any(|code| entry.error_code.as_deref() == Some(code.name()));
    let server =
        entry.server.as_deref().filter(|_| entry.decision != Outcome::Deny && !is_unknown)?;
    match &*entry.operation {
        "prompts/get" => Some(Request::prompt(server, "")),
        "resources/read" | "resources/subscribe" => Some(Request::resource(server, "")),
        // These name a tool without calling it.
        "approve" | "deny" => None,
        "register_version" | "promote" | "rollback" | "reset_versions" | "auto_rollback" => None,
        _ => Some(Request::tool(server, entry.tool.as_deref()?)),
    }
}
