//! The CPU time and memory of a gateway's own processes, from `/proc`. Elsewhere there are none.

use std::fs;

use crate::echo;

/// The unit of the times in `/proc/PID/stat`.
const TICKS_PER_SECOND: f64 = 100.0;

pub(crate) struct Meter(Vec<u32>);

impl Meter {
    /// Covers `root` and its descendants as they are now, except the echo server.
    pub(crate) fn of(root: u32) -> Self {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
        let parents: Vec<_> = pids.filter_map(|pid| Some((pid, stat(pid, 4)?))).collect();
        let (mut family, mut next) = (vec![root], 0);
        while let Some(&member) = family.get(next) {
            let children = parents.iter().filter(|(_, parent)| *parent == u64::from(member));
            family.extend(children.map(|(pid, _)| *pid));
            next += 1;
        }
        let is_gateway = |line: String| line.split('\0').nth(1) != Some(echo::FLAG);
        family.retain(|&pid| read(pid, "cmdline").is_some_and(is_gateway));
        Self(family)
    }

    /// User and system time so far, of every thread.
    pub(crate) fn cpu_seconds(&self) -> Option<f64> {
        Some(self.sum(|pid| Some(stat(pid, 14)? + stat(pid, 15)?))? / TICKS_PER_SECOND)
    }

    pub(crate) fn resident_mib(&self) -> Option<f64> {
        Some(self.sum(|pid| status_kib(pid, "VmRSS:"))? / 1024.0)
    }

    /// What the first process holds now, less the pages of its program, which come and go.
    pub(crate) fn data_mib(&self) -> Option<f64> {
        self.data_of("VmRSS:")
    }

    /// The most of that since it started.
    pub(crate) fn peak_data_mib(&self) -> Option<f64> {
        self.data_of("VmHWM:")
    }

    fn data_of(&self, total: &str) -> Option<f64> {
        let &pid = self.0.first()?;
        Some(status_kib(pid, total)?.saturating_sub(status_kib(pid, "RssFile:")?) as f64 / 1024.0)
    }

    fn sum(&self, figure: impl Fn(u32) -> Option<u64>) -> Option<f64> {
        self.0.iter().copied().filter_map(figure).reduce(|a, b| a + b).map(|sum| sum as f64)
    }
}

fn read(pid: u32, file: &str) -> Option<String> {
    fs::read_to_string(format!("/proc/{pid}/{file}")).ok()
}

fn status_kib(pid: u32, label: &str) -> Option<u64> {
    read(pid, "status")?.split_once(label)?.1.split_whitespace().next()?.parse().ok()
}

/// A field of `stat`, numbered as in its manual. The second is a name that may hold anything.
fn stat(pid: u32, field: usize) -> Option<u64> {
    read(pid, "stat")?.rsplit_once(')')?.1.split_whitespace().nth(field - 3)?.parse().ok()
}
