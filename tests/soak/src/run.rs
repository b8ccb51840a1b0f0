//! A run from start to end: warm up, measure, call through the faults, recover, measure, stop, compare.

use std::collections::BTreeMap;
use std::io::{self, Write as _};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context as _, Result};
use parking_lot::Mutex;

use crate::caller::{Caller, Entry, Outcome, left_mid_call};
use crate::client::{Client, Leaving};
use crate::findings::{Check, Findings};
use crate::plan::{CLIENTS, Call, Fault, Kind, Profile, Route, Server, schedule};
use crate::processes::{Process, Replica, census, signal, wait_for};
use crate::resources::Resources;
use crate::site::{OUTPUTS, Site};
use crate::{Args, faults, records, scripts, secrets};

/// How many calls each client has in flight.
const LANES: usize = 6;
/// How far a client may fall behind the others.
const QUEUE: usize = 64;

pub(crate) struct Run {
    pub(crate) seed: u64,
    pub(crate) site: Arc<Site>,
    pub(crate) findings: Arc<Findings>,
    pub(crate) entries: Mutex<Vec<Entry>>,
    pub(crate) replicas: [Replica; 2],
    pub(crate) web: Mutex<Process>,
    /// With the number of the folder that has its data.
    pub(crate) redis: Mutex<(Process, u64)>,
    /// Counts the changes to the files. Whoever makes one holds it.
    pub(crate) changes: Mutex<u64>,
    /// The latest edition of the rules.
    pub(crate) rules: AtomicU64,
    clients: Vec<Client>,
    spare: AtomicU64,
    deadline: Instant,
}

/// Returns whether every check passed. If not, the run's folder is kept.
pub(crate) fn run(args: &Args) -> Result<bool> {
    let folder = tempfile::Builder::new().prefix("gateway-soak-").tempdir()?;
    let site = Arc::new(Site::create(folder.path(), &args.binaries, args.calls)?);
    let (findings, began) = (Arc::default(), Instant::now());
    let finished = conduct(args, &site, &findings);
    // They are killed only now, so that they have been counted.
    census(&site).into_iter().for_each(|(pid, _)| signal("KILL", pid));
    if let Err(error) = &finished {
        findings.fail(
            Check::Coverage,
            format_args!("the run was cut short, and not all was checked: {error:#}"),
        );
    }
    let mut out = io::stdout();
    let passed = findings.report(finished.is_ok(), &mut out)?;
    writeln!(out, "{} calls, seed {}, {:.0?}", args.calls, args.seed, began.elapsed())?;
    if !passed {
        writeln!(out, "The run's files are kept in {}", folder.keep().display())?;
    }
    Ok(passed)
}

fn conduct(args: &Args, site: &Arc<Site>, findings: &Arc<Findings>) -> Result<()> {
    let (redis, web) = (Process::redis(site, 0)?, Process::web(site)?);
    let ((first, one), (second, two)) = (Replica::start(site, 0)?, Replica::start(site, 1)?);
    let replicas = [first, second];
    let clients = CLIENTS.iter().map(|profile| Client::start(profile, site, &replicas, findings));
    let seconds = args.seconds.map_or(120 + args.calls / 1000, u64::from);
    let run = Run {
        seed: args.seed,
        site: site.clone(),
        findings: findings.clone(),
        entries: Mutex::default(),
        clients: clients.collect::<Result<_>>()?,
        replicas,
        web: web.into(),
        redis: (redis, 0).into(),
        changes: 0.into(),
        rules: 0.into(),
        spare: (args.calls + 1).into(),
        deadline: Instant::now() + Duration::from_secs(seconds),
    };

    let (warm, end) = ((args.calls / 50).max(1000), args.calls + 1);
    run.reach_every_server()?;
    run.call(1..warm, &BTreeMap::new());
    let before = Resources::at_rest(&run)?;
    run.call(warm..end, &schedule(args.seed, warm..end - args.calls / 20));
    let recovered = run.reach_every_server().and_then(|()| before.expect_again(&run));
    run.stop([one, two]);
    run.compare()?;
    recovered
}

impl Run {
    pub(crate) fn client(&self, profile: &Profile) -> Result<&Client> {
        self.clients.iter().find(|client| client.profile == profile).context("no such client")
    }

    /// For a call that is not in the plan.
    pub(crate) fn spare_number(&self) -> u64 {
        self.spare.fetch_add(1, Relaxed)
    }

    /// The names and process ids of the gateways that live through the whole run.
    pub(crate) fn lasting_gateways(&self) -> Vec<(String, u32)> {
        let stdio = self.clients.iter().filter(|client| client.profile.route == Route::Stdio);
        let stdio = stdio.filter_map(|client| {
            Some((client.profile.name.to_owned(), client.own_gateway()?.pid()))
        });
        stdio
            .chain(self.replicas.iter().map(|replica| (replica.name.clone(), replica.pid)))
            .collect()
    }

    /// Waits until every client can use every server, under the latest rules.
    fn reach_every_server(&self) -> Result<()> {
        faults::store_is(self, "up")?;
        for client in &self.clients {
            let mut caller = Caller::new(self, client);
            for (server, kind) in
                Server::ALLOWED.into_iter().flat_map(|it| [(it, Kind::Write), (it, Kind::Revoked)])
            {
                let reached = wait_for(|| {
                    let drawn = Call::drawn(self.seed, self.spare_number());
                    let outcome =
                        caller.perform(&mut Call { client: client.profile, kind, server, ..drawn });
                    (outcome == Outcome::Succeeded).then_some(())
                });
                reached.with_context(|| {
                    format!("{} cannot use {}", client.profile.name, server.name())
                })?;
            }
        }
        Ok(())
    }

    /// Hands each call to its client, in order. A fault runs beside the calls that follow it.
    fn call(&self, numbers: Range<u64>, faults: &BTreeMap<u64, Fault>) {
        thread::scope(|scope| {
            let mut queues = BTreeMap::new();
            for client in &self.clients {
                let (queue, calls) = mpsc::sync_channel::<Call>(QUEUE);
                queues.insert(client.profile.name, queue);
                let calls = Arc::new(Mutex::new(calls));
                for calls in std::iter::repeat_n(calls, LANES) {
                    scope.spawn(move || {
                        let (mut caller, next) =
                            (Caller::new(self, client), || calls.lock().recv().ok());
                        while let Some(mut call) = next().filter(|_| Instant::now() < self.deadline)
                        {
                            caller.perform(&mut call);
                        }
                    });
                }
            }
            for number in numbers {
                if Instant::now() > self.deadline || self.findings.are_enough() {
                    self.findings
                        .fail(Check::Coverage, format_args!("the calls were given up at {number}"));
                    break;
                }
                let call = Call::drawn(self.seed, number);
                if let Some(&fault) = faults.get(&number) {
                    scope.spawn(move || faults::inflict(self, fault, call));
                } else if let Some(queue) = queues.get(call.client.name) {
                    let _ = queue.send(call);
                }
            }
        });
    }

    /// Asked to stop, every gateway exits with 0 and leaves nothing running.
    fn stop(&self, replicas: [Process; 2]) {
        self.replicas.iter().for_each(|replica| signal("TERM", replica.pid));
        self.clients.iter().filter_map(Client::own_gateway).for_each(|gateway| gateway.stop());
        for mut replica in replicas {
            let status = replica.ended();
            if !status.is_some_and(|status| status.success()) {
                self.findings
                    .fail(Check::Processes, format_args!("a replica's exit is {status:?}"));
            }
        }
        self.web.lock().kill();
        self.redis.lock().0.kill();
        if wait_for(|| census(&self.site).is_empty().then_some(())).is_none() {
            self.findings
                .fail(Check::Processes, format_args!("left running: {:?}", census(&self.site)));
        }
    }

    fn compare(&self) -> Result<()> {
        let (site, entries, findings) = (&self.site, self.entries.lock(), &self.findings);
        writeln!(io::stdout(), "{} requests", entries.len())?;
        records::check_ledger(site, &entries, findings)?;
        records::check_audit(site, &entries, findings)?;
        records::check_success(&entries, findings)?;
        for folder in OUTPUTS {
            secrets::search_files(findings, folder, &site.root.join(folder));
        }
        for log in fs::read_dir(site.root.join("logs"))? {
            let log = String::from_utf8_lossy(&fs::read(log?.path())?).into_owned();
            if let Some((_, panic)) = log.split_once("panicked at") {
                findings.fail(Check::Answers, format_args!("a gateway panicked at{panic:.300}"));
            }
        }

        let mut needed = Vec::from_iter(Fault::all().into_iter().map(faults::happened));
        needed.extend(OUTPUTS.into_iter().chain(["answers"]).map(secrets::masked_in));
        for client in &CLIENTS {
            needed.push(left_mid_call(client, Leaving::Cancel));
            if let Route::Replica(_) = client.route {
                needed.push(left_mid_call(client, Leaving::HangUp));
            }
        }
        needed.extend(
            ["TIMEOUT", "SERVER_UNAVAILABLE", "DENIED_BY_POLICY"]
                .map(|code| format!("errors: {code}")),
        );
        needed.extend(
            ["cache hit", "cache shared_hit", "cancelled"].map(|what| format!("audit: {what}")),
        );
        needed.extend([records::ROTATED, scripts::REVOKED, scripts::REPLAYED].map(str::to_owned));
        needed.iter().for_each(|what| findings.require(what));
        Ok(())
    }
}
