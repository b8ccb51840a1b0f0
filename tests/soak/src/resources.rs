//! Memory, descriptors and processes at rest, before the faults and after them.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write as _};
use std::thread::sleep;

use anyhow::{Context as _, Result};

use crate::findings::Check;
use crate::processes::{census, wait_for};
use crate::run::Run;
use crate::server::IDLE;

/// What an allocator may keep. Descriptors and processes have no tolerance.
const MEMORY_TOLERANCE_KIB: u64 = 8 * 1024;

pub(crate) struct Resources {
    gateways: Vec<Gateway>,
    /// How many there are of each name.
    processes: BTreeMap<String, usize>,
}

struct Gateway {
    name: String,
    memory_kib: u64,
    descriptors: Vec<String>,
}

impl Resources {
    /// Waits until connections have been closed, and nothing changes any more.
    pub(crate) fn at_rest(run: &Run) -> Result<Self> {
        let mut last = Self::now(run)?;
        let settled = wait_for(|| {
            sleep(IDLE * 2);
            let now = Self::now(run).ok()?;
            (std::mem::replace(&mut last, now).counts() == last.counts()).then_some(())
        });
        settled.context("the gateways never come to rest")?;
        Ok(last)
    }

    fn counts(&self) -> (Vec<usize>, BTreeMap<String, usize>) {
        (self.gateways.iter().map(|it| it.descriptors.len()).collect(), self.processes.clone())
    }

    fn now(run: &Run) -> Result<Self> {
        let mut processes = BTreeMap::new();
        census(&run.site)
            .into_iter()
            .for_each(|(_, name)| *processes.entry(name).or_default() += 1);
        let gateways = run.lasting_gateways().into_iter().map(|(name, pid)| {
            Gateway::of(&name, pid).with_context(|| format!("{name} has ended"))
        });
        Ok(Self { gateways: gateways.collect::<Result<_>>()?, processes })
    }

    /// Waits for them to be as they were, and reports what is not.
    pub(crate) fn expect_again(&self, run: &Run) -> Result<()> {
        let returned = wait_for(|| Self::now(run).ok().filter(|now| self.excess(now).is_empty()));
        let end = returned.map_or_else(|| Self::now(run), Ok)?;
        self.excess(&end).into_iter().for_each(|(check, what)| run.findings.fail(check, what));
        for (before, after) in self.gateways.iter().zip(&end.gateways) {
            let ([from, to], [opened, open]) = (
                [before, after].map(|it| it.memory_kib),
                [before, after].map(|it| it.descriptors.len()),
            );
            writeln!(
                io::stdout(),
                "{}: {from} → {to} KiB, {opened} → {open} descriptors",
                after.name
            )?;
        }
        let [from, to] = [self, &end].map(|it| it.processes.values().sum::<usize>());
        Ok(writeln!(io::stdout(), "{from} → {to} processes")?)
    }

    fn excess(&self, end: &Self) -> Vec<(Check, String)> {
        let mut excess = Vec::new();
        for (before, after) in self.gateways.iter().zip(&end.gateways) {
            let (name, from, to) = (&after.name, before.memory_kib, after.memory_kib);
            if to > from + MEMORY_TOLERANCE_KIB {
                excess.push((Check::Memory, format!("{name} went from {from} KiB to {to}")));
            }
            if after.descriptors.len() > before.descriptors.len() {
                let new = after.descriptors.iter().filter(|it| !before.descriptors.contains(it));
                excess.push((
                    Check::Descriptors,
                    format!("{name} has more; new are {:?}", Vec::from_iter(new)),
                ));
            }
        }
        if end.processes != self.processes {
            excess.push((
                Check::Processes,
                format!("{:?} became {:?}", self.processes, end.processes),
            ));
        }
        excess
    }
}

impl Gateway {
    fn of(name: &str, pid: u32) -> Option<Self> {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let kib = |key| status.split_once(key)?.1.split_whitespace().next()?.parse::<u64>().ok();
        let entries = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten();
        let targets = entries.filter_map(|entry| fs::read_link(entry.path()).ok());
        Some(Self {
            name: name.to_owned(),
            // Pages of the binary come and go as the system pleases.
            memory_kib: kib("RssAnon:")? + kib("VmSwap:")?,
            descriptors: targets.map(|target| target.display().to_string()).collect(),
        })
    }
}
