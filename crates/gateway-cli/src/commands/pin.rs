//! `pin`.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write as _};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, bail, ensure};
use futures_util::future::join_all;
use gateway_core::policy::syntax::{did_you_mean, quoted};
use gateway_core::{Caller, Error, FileKind, Gateway, PinChange, Pins};
use gateway_process::{Log, Setup};
use serde_json::json;
use similar::TextDiff;

use super::{conclude, exit_code, first_line, printable};

#[derive(Debug, clap::Args)]
pub(crate) struct PinArgs {
    /// Only this server's tools
    #[arg(id = "only_server", value_name = "SERVER")]
    server: Option<String>,
    /// Only these of them
    tools: Vec<String>,
    /// Show what differs, and write nothing. Exits 1 if anything does
    #[arg(long)]
    diff: bool,
    /// Whose login or credentials to use, at a server that has them for each person
    #[arg(long, value_name = "NAME")]
    subject: Option<String>,
    /// The same for each tenant
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,
}

pub(crate) async fn run(setup: &Setup, args: PinArgs, log: &Log) -> anyhow::Result<ExitCode> {
    let lock = setup.files().into_iter().find(|file| file.kind() == FileKind::Lock);
    let lock = lock.context("There is no place for a lock file.")?;
    // A file that `--lock` names need not exist yet.
    let existed = lock.path().is_some();
    let configuration = setup.configuration_of(|kind| existed || kind != FileKind::Lock);
    let mut pins = configuration.pins().cloned().unwrap_or_default();
    let gateway = setup.start_briefly(configuration, log, |gateway| gateway)?;
    let (mut changes, listed, errors) = compare(&gateway, &pins, &args).await;
    gateway.shutdown().await;
    let is_unchanged = |tool: &&String| changes.iter().all(|it| it.tool != **tool);
    for tool in args.tools.iter().filter(is_unchanged).filter(|_| errors.is_empty()) {
        let name = quoted(tool);
        if !listed.contains(tool) {
            let hint = did_you_mean(tool, listed.iter().map(String::as_str));
            let hint = hint.map_or(".".into(), |hint| format!("; {hint}"));
            bail!("Neither the server nor the lock file has a tool {name}{hint}");
        }
        ensure!(args.diff, "Nothing was changed: {name} is no tool that differs from its pin.");
    }
    changes.retain(|change| args.tools.is_empty() || args.tools.contains(&change.tool));
    let path = lock.place();
    let writes = !args.diff && (!changes.is_empty() || !existed && errors.is_empty());
    if writes {
        changes.iter().for_each(|change| pins.accept(change));
        write(&path, &pins).with_context(|| format!("Cannot write {}", path.display()))?;
    }

    conclude(exit_code(errors.is_empty() && (!args.diff || changes.is_empty())), || {
        let mut out = io::stdout().lock();
        if args.json {
            let describe = |it: &PinChange| json!({"server": it.server, "tool": it.tool, "change": kind(it), "diff": diff(it)});
            let changes: Vec<_> = changes.iter().map(describe).collect();
            let errors: Vec<_> = errors
                .iter()
                .map(|it| json!({"code": it.code().name(), "message": it.message()}))
                .collect();
            let path = path.to_string_lossy();
            writeln!(
                out,
                "{}",
                json!({"file": path, "written": writes, "changes": changes, "errors": errors})
            )?;
        } else {
            for change in &changes {
                let name = format!("{} {}", change.server, change.tool);
                writeln!(
                    out,
                    "{:8} {}",
                    kind(change),
                    first_line(&name.escape_debug().to_string(), 200)
                )?;
                // What is accepted is shown too: it may have changed again since it was reviewed.
                if change.current.is_some() && (args.diff || existed) {
                    writeln!(out, "{}", diff(change))?;
                }
            }
            errors.iter().try_for_each(|error| {
                writeln!(io::stderr(), "{}", printable(&error.to_string()))
            })?;
            let (count, path) = (changes.len(), path.display());
            match (writes, existed) {
                (true, true) => writeln!(out, "Accepted {count} in {path}."),
                (true, false) => {
                    writeln!(out, "Pinned {count} in {path}. Every other tool is now off.")
                }
                (false, false) => writeln!(out, "There is no lock file yet. `pin` writes {path}."),
                (false, true) if count == 0 => writeln!(out, "No tool differs from {path}."),
                (false, true) => {
                    writeln!(out, "Found {count} not as in {path}. `pin [SERVER [TOOL]]` accepts.")
                }
            }?;
        }
        Ok(())
    })
}

/// What differs, and the names of all the tools that were listed. A server that is down or turned
/// off keeps its pins.
async fn compare(
    gateway: &Gateway,
    pins: &Pins,
    args: &PinArgs,
) -> (Vec<PinChange>, Vec<String>, Vec<Error>) {
    let caller = args.subject.iter().fold(Caller::default(), Caller::subject);
    let (caller, status) = (args.tenant.iter().fold(caller, Caller::tenant), gateway.status());
    let gone = |name: &&str| status.servers().iter().all(|server| server.name != *name);
    let gone: BTreeSet<_> = pins.servers().filter(gone).collect();
    let on = status.servers().iter().filter(|server| !server.turned_off);
    let names: Vec<_> = match &args.server {
        Some(server) => vec![server.as_str()],
        None => on.map(|server| server.name.as_str()).chain(gone.iter().copied()).collect(),
    };
    let tools_of = async |name: &str| match gone.contains(name) {
        true => Ok(Vec::new()),
        false => gateway.definitions(&caller, name).await,
    };
    let (mut changes, mut listed, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for (name, outcome) in names.iter().zip(join_all(names.iter().copied().map(tools_of)).await) {
        match outcome {
            Ok(tools) => {
                changes.extend(pins.changes(name, &tools));
                listed.extend(tools.iter().map(|tool| tool.name().to_owned()));
            }
            Err(error) => errors.push(error),
        }
    }
    (changes, listed, errors)
}

fn kind(change: &PinChange) -> &'static str {
    match (&change.pinned, &change.current) {
        (None, _) => "new",
        (_, None) => "removed",
        _ => "changed",
    }
}

fn diff(change: &PinChange) -> String {
    let [old, new] = [&change.pinned, &change.current]
        .map(|it| it.as_ref().map_or(String::new(), |it| format!("{it}\n")));
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&old, &new);
    diff.unified_diff().to_string()
}

/// A running gateway never reads half of it.
fn write(path: &Path, pins: &Pins) -> anyhow::Result<()> {
    let text = pins.to_text();
    ensure!(text.len() <= FileKind::Lock.max_bytes(), "the definitions are over 64 MiB");
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = tempfile::tempdir_in(path.parent().unwrap_or(Path::new(".")))?;
    let draft = folder.path().join("draft");
    fs::write(&draft, text)?;
    if let Ok(old) = path.metadata() {
        fs::set_permissions(&draft, old.permissions())?;
    }
    Ok(fs::rename(draft, path)?)
}
