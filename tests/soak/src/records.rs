//! What the clients saw, against the servers' ledger and the gateways' audit log.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, Write as _};

use anyhow::{Context as _, Result};
use serde_json::Value;

use crate::caller::{Entry, Outcome, traced_id};
use crate::faults::happened;
use crate::findings::{Check, Findings};
use crate::plan::{Fault, Kind, Route, STEPS, Server};
use crate::server::{TOKEN_SEEN, TOOLS};
use crate::site::{LEDGER, Site};

/// Of the calls that only a fault can fail, the percentage that must succeed: for each client, and
/// of each kind.
const LEAST_SUCCESS: u64 = 60;

pub(crate) fn check_ledger(site: &Site, entries: &[Entry], findings: &Findings) -> Result<()> {
    let (ledger, mut runs) = (fs::read_to_string(site.in_work(LEDGER))?, HashMap::<_, u32>::new());
    for line in ledger.lines() {
        let read = line
            .split_once(' ')
            .and_then(|(n, rest)| Some((n.parse::<u64>().ok()?, rest.split_once(' ')?)));
        let (n, (server, tool)) = read.with_context(|| format!("the ledger has {line:?}"))?;
        if tool == TOKEN_SEEN {
            findings.fail(Check::Secrets, format_args!("{server} was sent a client's token"));
        } else if server == Server::Vault.name() || tool == "forbidden" || !TOOLS.contains(&tool) {
            findings.fail(Check::Denied, format_args!("the ledger has {line:?}"));
        }
        let count = runs.entry((n, tool)).or_default();
        *count += 1;
        if *count == 2 && matches!(tool, "write" | "launch" | "hold") {
            findings.fail(Check::Once, format_args!("the ledger has {line:?} twice"));
        }
    }
    for entry in entries {
        let ran = runs.contains_key(&(entry.id - entry.id % STEPS, entry.tool));
        match entry.outcome {
            _ if entry.is_denied && ran => {
                findings.fail(Check::Denied, format_args!("it ran: {entry:?}"))
            }
            Outcome::Succeeded | Outcome::Failed
                if !ran && !matches!(entry.kind, Kind::Cached | Kind::Describe) =>
            {
                findings
                    .fail(Check::Answers, format_args!("no server gave this answer: {entry:?}"));
            }
            // A client that believes this will repeat the call.
            Outcome::Error { says_not_run: true, .. }
                if ran && matches!(entry.kind, Kind::Write | Kind::Fault) =>
            {
                findings.fail(
                    Check::Once,
                    format_args!("it ran, but its error denies that: {entry:?}"),
                );
            }
            _ => {}
        }
    }
    Ok(())
}

#[derive(Debug, Default)]
struct Records {
    count: u32,
    allowed: bool,
    denied: bool,
    flow_nodes: u32,
}

pub(crate) fn check_audit(site: &Site, entries: &[Entry], findings: &Findings) -> Result<()> {
    let (mut by_id, mut torn) = (HashMap::<u64, Records>::new(), 0);
    for file in fs::read_dir(site.root.join("audit"))? {
        let path = file?.path();
        if path.extension().and_then(|it| it.to_str()).is_some_and(|it| it.parse::<u32>().is_ok()) {
            findings.saw(ROTATED);
        }
        for line in
            String::from_utf8_lossy(&fs::read(path)?).lines().filter(|line| !line.is_empty())
        {
            match serde_json::from_str(line) {
                Ok(record) => note(&record, &mut by_id, findings),
                Err(_) => torn += 1,
            }
        }
    }
    // Only a kill can cut a write short.
    if torn > findings.count(&happened(Fault::GatewayKilled)) {
        findings.fail(Check::Audit, format_args!("{torn} lines are not records"));
    }
    for entry in entries {
        let records = by_id.remove(&entry.id).unwrap_or_default();
        let is_right = match &entry.outcome {
            Outcome::Unanswered => records.count <= 1,
            _ if records.count != 1 => false,
            Outcome::Succeeded => {
                records.allowed && (entry.kind != Kind::Flow || records.flow_nodes == 2)
            }
            Outcome::Error { code, .. } if code == "DENIED_BY_POLICY" => records.denied,
            _ => !records.allowed,
        };
        if !is_right {
            findings.fail(Check::Audit, format_args!("{records:?} for {entry:?}"));
        }
    }
    for (id, records) in by_id {
        findings.fail(Check::Audit, format_args!("{records:?} for {id}, which nobody sent"));
    }
    Ok(())
}

pub(crate) const ROTATED: &str = "audit: rotated files";

fn note(record: &Value, by_id: &mut HashMap<u64, Records>, findings: &Findings) {
    let metadata = &record["metadata"];
    if let Some(event) = metadata["cache"].as_str() {
        findings.saw(&format!("audit: cache {event}"));
    }
    if metadata.get("retries").is_some() {
        findings.saw("audit: retried");
    }
    if metadata["error_code"] == "CANCELLED" {
        findings.saw("audit: cancelled");
    }
    let id = metadata["trace_id"].as_str().and_then(traced_id).or(metadata["args"]["n"].as_u64());
    let Some(id) = id else { return };
    if matches!(record["operation"].as_str(), Some("approve" | "deny")) {
        return;
    }
    let records = by_id.entry(id).or_default();
    if record["operation"] == "flow_node" {
        records.flow_nodes += 1;
    } else {
        records.count += 1;
        (records.allowed, records.denied) =
            (record["decision"] == "ALLOW", record["decision"] == "DENY");
    }
}

/// A gateway that refuses everything would pass the other checks.
pub(crate) fn check_success(entries: &[Entry], findings: &Findings) -> Result<()> {
    let (mut by_kind, mut by_client) =
        (BTreeMap::<_, (u64, u64)>::new(), BTreeMap::<_, (u64, u64)>::new());
    for entry in entries {
        if let Outcome::Error { code, .. } = &entry.outcome {
            findings.saw(&format!("errors: {code}"));
        }
        let should_succeed = matches!(
            entry.kind,
            Kind::Read | Kind::Write | Kind::Cached | Kind::Flow | Kind::Describe
        ) || (entry.kind == Kind::Approved
            && entry.client.route != Route::Fickle);
        if should_succeed {
            for (calls, successes) in [
                by_kind.entry(entry.kind).or_default(),
                by_client.entry(entry.client.name).or_default(),
            ] {
                *calls += u64::from(entry.id.is_multiple_of(STEPS));
                *successes += u64::from(entry.outcome == Outcome::Succeeded);
            }
        }
    }
    let by_kind = by_kind.into_iter().map(|(kind, counts)| (format!("{kind:?}"), counts));
    for (name, (calls, successes)) in
        by_kind.chain(by_client.into_iter().map(|(name, counts)| (name.to_owned(), counts)))
    {
        let line = format!("{name}: {successes} of {calls} allowed calls succeeded");
        writeln!(io::stdout(), "{line}")?;
        if successes * 100 < calls * LEAST_SUCCESS {
            findings.fail(Check::Coverage, line);
        }
    }
    Ok(())
}
