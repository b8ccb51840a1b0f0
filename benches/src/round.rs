//! One round for one contender: start it, measure it, and end it.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::client::Client;
use crate::contender::Contender;
use crate::error::Error;
use crate::meter::Meter;

pub(crate) const IN_FLIGHT: usize = 32;
const BLOB_BYTES: usize = 1_000_000;
const MOST_BLOBS: u64 = 50;
/// Lets the work of starting end before memory is read.
const SETTLE: Duration = Duration::from_millis(300);
/// The time that a round may take beyond its four phases.
const PATIENCE: Duration = Duration::from_secs(60);
const EXIT_GRACE: Duration = Duration::from_secs(5);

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
    let log = folder.path().join("stderr.log");
    let mut command = contender.prepare(folder.path())?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&log)?);
    let program = command.get_program().display().to_string();
    let began = Instant::now();
    let mut child = command.spawn().map_err(|source| Error::Spawn { program, source })?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(Error::Closed)?;

    // A read from a pipe has no timeout, so it is the thread that is waited for.
    let (done, finished) = mpsc::channel();
    let (subject, path, pid) = (contender.clone(), folder.path().to_owned(), child.id());
    thread::spawn(move || {
        let mut client = Client::new(input, output, subject.call());
        let round = measure(&mut client, pid, began, bound);
        done.send(round.and_then(|round| subject.verify(&mut client, &path).map(|()| round))).ok()
    });
    let outcome = finished.recv_timeout(4 * bound.time + PATIENCE).unwrap_or(Err(Error::Hung));
    end(&mut child)?;
    let contender = contender.name();
    outcome.map_err(|cause| Error::Round { contender, cause: cause.into(), stderr: tail(&log) })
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

/// Waits for a contender whose input has closed, so that it does not run into the next one's turn.
fn end(child: &mut Child) -> std::io::Result<()> {
    let began = Instant::now();
    while child.try_wait()?.is_none() {
        if began.elapsed() > EXIT_GRACE {
            child.kill()?;
        }
        thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

fn tail(log: &Path) -> String {
    let bytes = fs::read(log).unwrap_or_default();
    let last = bytes.get(bytes.len().saturating_sub(2000)..).unwrap_or_default();
    String::from_utf8_lossy(last).trim_end().to_owned()
}
