//! One round for one contender: start it, measure it, and end it.

use std::thread;
use std::time::{Duration, Instant};

use crate::client::Client;
use crate::contender::Contender;
use crate::error::Error;
use crate::meter::Meter;
use crate::session::{self, Session};

pub(crate) const IN_FLIGHT: usize = 32;
const BLOB_BYTES: usize = 1_000_000;
const MOST_BLOBS: u64 = 50;
/// Lets the work that a call leaves behind end before memory is read.
pub(crate) const SETTLE: Duration = Duration::from_millis(300);
/// The time that a round may take beyond its four phases.
const PATIENCE: Duration = Duration::from_secs(60);

/// A phase makes at least one call, and ends at whichever of these comes first.
#[derive(Clone, Copy)]
pub(crate) struct Bound {
    pub(crate) calls: u64,
    pub(crate) time: Duration,
}

pub(crate) struct Round {
    pub(crate) first_list: Duration,
    pub(crate) first_call: Duration,
    pub(crate) idle_mib: Option<f64>,
    pub(crate) latencies: Vec<Duration>,
    pub(crate) calls_per_second: f64,
    pub(crate) cpu_seconds_per_call: Option<f64>,
    pub(crate) blobs: Vec<Duration>,
}

pub(crate) fn run(contender: &Contender, bound: Bound) -> Result<Round, Error> {
    let folder = tempfile::tempdir()?;
    let command = contender.prepare(folder.path())?;
    let (subject, path) = (contender.clone(), folder.path().to_owned());
    let work = move |Session { client, pid, began }: &mut Session| {
        let round = measure(client, *pid, *began, bound)?;
        subject.verify(client, &path).map(|()| round)
    };
    session::run(contender.name(), command, contender.call(), 4 * bound.time + PATIENCE, work)
}

fn measure(client: &mut Client, pid: u32, began: Instant, bound: Bound) -> Result<Round, Error> {
    client.open()?;
    let first_list = began.elapsed();
    client.echo()?;
    let first_call = began.elapsed();
    thread::sleep(SETTLE);
    let meter = Meter::of(pid);
    let idle_mib = meter.resident_mib();

    let in_turn = Bound { calls: bound.calls / 10, ..bound };
    let warm_up = Bound { time: bound.time / 2, ..in_turn };
    warm_up.repeat(|_| client.echo())?;
    let latencies = in_turn.repeat(|_| client.echo())?;

    let (cpu_before, load_began) = (meter.cpu_seconds(), Instant::now());
    let calls = client.load(IN_FLIGHT, |sent| bound.allows(sent, load_began))? as f64;
    let calls_per_second = calls / load_began.elapsed().as_secs_f64();
    let cpu = meter.cpu_seconds().zip(cpu_before);
    let cpu_seconds_per_call = cpu.map(|(after, before)| (after - before) / calls);

    // The first warms up, and no two have the same size.
    client.blob(BLOB_BYTES - 1)?;
    let few = Bound { calls: MOST_BLOBS.min(bound.calls / 100), ..bound };
    let blobs = few.repeat(|done| client.blob(BLOB_BYTES + done))?;
    Ok(Round {
        first_list,
        first_call,
        idle_mib,
        latencies,
        calls_per_second,
        cpu_seconds_per_call,
        blobs,
    })
}

impl Bound {
    fn allows(self, done: u64, began: Instant) -> bool {
        done == 0 || done < self.calls && began.elapsed() < self.time
    }

    fn repeat(
        self,
        mut call: impl FnMut(usize) -> Result<Duration, Error>,
    ) -> Result<Vec<Duration>, Error> {
        let (mut times, began) = (Vec::new(), Instant::now());
        while self.allows(times.len() as u64, began) {
            times.push(call(times.len())?);
        }
        Ok(times)
    }
}
