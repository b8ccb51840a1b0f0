//! `audit`.

mod filter;
mod records;
mod summary;
mod tally;
mod text;

use std::collections::VecDeque;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::ensure;
use clap::value_parser;
use gateway_core::audit_log::{Entry, ReadError, Reader};
use gateway_process::Setup;

use self::filter::{Filter, FilterArgs};
use self::records::Records;
use self::summary::Summary;
use self::tally::Dimension;

/// The most that `--last` holds in memory.
const MAX_LAST_BYTES: usize = 32 << 20;
const MAX_LAST: u32 = 100_000;
const LAST_BEFORE_FOLLOWING: u32 = 10;
const POLL: Duration = Duration::from_millis(100);

#[derive(Debug, clap::Args)]
#[command(after_help = "\
--agent is a filter here, on the agent that acted or the bound one. Patterns take * and ?.")]
pub(crate) struct AuditArgs {
    /// The log, or - for stdin [default: the gateway's]. Its rotated files are read first
    file: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) filter: FilterArgs,
    /// Only the last N matching records
    #[arg(long, short = 'n', value_name = "N", value_parser = value_parser!(u32).range(..=i64::from(MAX_LAST)))]
    last: Option<u32>,
    /// Keep printing new records, after the last 10 unless --last or --since says otherwise
    #[arg(long, short, conflicts_with = "until")]
    follow: bool,
    /// Count the records by agent, by tool, by decision and by day
    #[arg(long, conflicts_with_all = ["follow", "last", "by"])]
    summary: bool,
    /// Count the records in one table, by each combination of these
    #[arg(long, value_name = "KEY,…", value_delimiter = ',', conflicts_with_all = ["follow", "last"])]
    by: Vec<Dimension>,
    /// Print each record's line of JSON, or the counts as one object
    #[arg(long)]
    pub(crate) json: bool,
}

pub(crate) async fn run(setup: &Setup, args: AuditArgs) -> anyhow::Result<ExitCode> {
    let filter = Filter::new(&args.filter, setup.agent.as_deref())?;
    let (mut log, origin) = open(setup, &args).await?;
    let can_grow = origin != Origin::Stream;
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    let mut mentioned = 0;
    if args.summary || !args.by.is_empty() {
        let mut summary = Summary::new(&args.by);
        filter.over(&mut log).try_for_each(|entry| entry.map(|entry| summary.add(&entry)))?;
        summary.print(&mut out, args.json, log.skipped())?;
    } else {
        let recent = (args.follow && origin == Origin::File && args.filter.since.is_none())
            .then_some(LAST_BEFORE_FOLLOWING);
        let mut records = Records::new(&mut out, args.json);
        if let Some(count) = args.last.or(recent) {
            let entries = last(filter.over(&mut log), count as usize)?;
            entries.iter().try_for_each(|entry| records.print(entry))?;
        }
        loop {
            for entry in filter.over(&mut log) {
                records.print(&entry?)?;
                // The next read of a pipe may block for long.
                if args.follow && !can_grow {
                    records.flush()?;
                }
            }
            records.flush()?;
            if !(args.follow && can_grow) {
                break;
            }
            mention_skipped(&log, &mut mentioned)?;
            tokio::time::sleep(POLL).await;
        }
        if records.is_empty() && !args.json {
            writeln!(io::stderr(), "No record matches.")?;
        }
    }
    out.flush()?;
    mention_skipped(&log, &mut mentioned)?;
    Ok(ExitCode::SUCCESS)
}

fn mention_skipped(log: &Reader, mentioned: &mut u64) -> io::Result<()> {
    let skipped = log.skipped();
    if skipped <= std::mem::replace(mentioned, skipped) {
        return Ok(());
    }
    writeln!(io::stderr(), "Lines passed over, as torn or not audit records: {skipped}")
}

#[derive(PartialEq, Eq)]
enum Origin {
    File,
    /// A file that had to be waited for, so that all its records are new.
    NewFile,
    /// Nothing more comes after its end.
    Stream,
}

async fn open(setup: &Setup, args: &AuditArgs) -> anyhow::Result<(Reader, Origin)> {
    let path = match &args.file {
        Some(file) if file == Path::new("-") => {
            return Ok((Reader::from_stream(io::stdin()), Origin::Stream));
        }
        Some(file) => setup.environment.expand_path(file),
        None => gateways_log(setup)?,
    };
    let mut origin = if is_stream(&path) { Origin::Stream } else { Origin::File };
    loop {
        match Reader::open(&path) {
            Err(error) if args.follow && error.kind() == io::ErrorKind::NotFound => {
                if std::mem::replace(&mut origin, Origin::NewFile) == Origin::File {
                    writeln!(io::stderr(), "Waiting for {} to appear.", path.display())?;
                }
                tokio::time::sleep(POLL).await;
            }
            log => return Ok((log?, origin)),
        }
    }
}

pub(super) fn gateways_log(setup: &Setup) -> anyhow::Result<PathBuf> {
    let configuration = setup.settings_alone();
    configuration.check()?;
    let path = setup.audit_log(&configuration).path().to_owned();
    // Reading the gateway's pipe would take records from whoever collects them.
    ensure!(
        !is_stream(&path) && path.parent() != Some(Path::new("/dev")),
        "The audit log goes to {}, which cannot be read back. Name a file, or - for stdin.",
        path.display()
    );
    Ok(path)
}

fn is_stream(path: &Path) -> bool {
    path.exists() && !path.is_file()
}

fn last(
    entries: impl Iterator<Item = Result<Entry, ReadError>>,
    count: usize,
) -> anyhow::Result<VecDeque<Entry>> {
    let (mut kept, mut bytes, mut seen) = (VecDeque::new(), 0, 0_usize);
    for entry in entries {
        let entry = entry?;
        (bytes, seen) = (bytes + entry.line.len(), seen.saturating_add(1));
        kept.push_back(entry);
        while kept.len() > count || bytes > MAX_LAST_BYTES {
            bytes -= kept.pop_front().map_or(0, |oldest| oldest.line.len());
        }
    }
    ensure!(
        kept.len() == count.min(seen),
        "The last {count} records are over {} MiB. Ask for at most {}, or use --since.",
        MAX_LAST_BYTES >> 20,
        kept.len()
    );
    Ok(kept)
}
