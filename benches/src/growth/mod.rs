//! How time and memory grow: each job at its usual size, and at ten times that.

mod flow;
mod results;
mod start;
mod table;

use std::path::{Path, PathBuf};
use std::time::Duration;

use self::results::Text;
use self::start::Wildcards;
pub(crate) use self::table::Table;
use crate::client::Client;
use crate::echo;
use crate::error::Error;
use crate::meter::Meter;
use crate::report::{millis, percentile};
use crate::session::{self, Session};
use crate::setup::{AGENT, Setup};

const CALL: &str = r#"{"name":"echo__{tool}","arguments":{args}}"#;
const PATIENCE: Duration = Duration::from_secs(300);
/// How often a job that needs no fresh start is repeated in one process.
const REPEATS: usize = 5;

/// A figure's label and its value, where that can be had.
type Figure = (&'static str, Option<f64>);
type Job = fn(&Bench, usize) -> Result<Vec<Figure>, Error>;

/// What grows, its usual size, and how it is measured.
const JOBS: [(&str, usize, Job); 12] = [
    ("Servers", 20, start::servers),
    ("Tools", 1000, start::tools),
    ("Tools, searched", 1000, start::search),
    ("Agents", 100, start::agents),
    ("Rules per agent", 100, |bench, size| start::rules(bench, size, Wildcards::AtOneEnd)),
    ("Rules like `*word*`", 100, |bench, size| start::rules(bench, size, Wildcards::AtBothEnds)),
    ("Calls in flight", 100, in_flight),
    ("Flow nodes", 100, flow::run),
    ("Result bytes", 5_000_000, |bench, size| results::stdio(bench, size, Text::Plain)),
    ("Result bytes, redacted", 5_000_000, |bench, size| results::stdio(bench, size, Text::Leaky)),
    ("Result bytes, HTTP", 5_000_000, |bench, size| results::http(bench, size, Text::Plain)),
    ("Result bytes, HTTP, redacted", 5_000_000, |bench, size| {
        results::http(bench, size, Text::Leaky)
    }),
];

struct Bench {
    gateway: PathBuf,
    /// How many calls give the time of one.
    samples: usize,
    /// The peak of a gateway with one server and one agent, which a job's memory is counted from.
    least_mib: Option<f64>,
}

/// The usual sizes are divided by `shrink`. `progress` hears of each job as it begins.
pub(crate) fn run(
    gateway: &Path,
    rounds: u32,
    samples: usize,
    shrink: usize,
    progress: impl Fn(&str),
) -> Result<Table, Error> {
    let mut bench = Bench { gateway: gateway.to_owned(), samples, least_mib: None };
    bench.least_mib = bench.session(&Setup::of(echo::entry(0)?), |session| {
        session.client.open()?;
        session.client.echo()?;
        Ok(Meter::of(session.pid).peak_data_mib())
    })?;
    let mut table = Table::default();
    for (name, usual, job) in JOBS {
        progress(name);
        let usual = usual.div_ceil(shrink);
        // The two sizes take turns, so that both meet the same noise.
        let pairs = (0..rounds).map(|_| Ok([job(&bench, usual)?, job(&bench, 10 * usual)?]));
        table.add(name, usual, &pairs.collect::<Result<Vec<_>, Error>>()?);
    }
    Ok(table)
}

impl Bench {
    fn session<T: Send + 'static>(
        &self,
        setup: &Setup,
        work: impl FnOnce(&mut Session) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let folder = tempfile::tempdir()?;
        let mut command = setup.command(&self.gateway, folder.path())?;
        command.args(["--agent", AGENT]);
        session::run("gateway", command, CALL, PATIENCE, work)
    }

    /// The figures of `work`, and the memory that it took.
    fn measure(
        &self,
        setup: &Setup,
        work: impl FnOnce(&mut Session) -> Result<Vec<Figure>, Error> + Send + 'static,
    ) -> Result<Vec<Figure>, Error> {
        let least = self.least_mib;
        self.session(setup, move |session| {
            let mut figures = work(session)?;
            let peak = Meter::of(session.pid).peak_data_mib().zip(least);
            figures.push(("added memory, MiB", peak.map(|(peak, least)| peak - least)));
            Ok(figures)
        })
    }
}

fn in_flight(bench: &Bench, calls: usize) -> Result<Vec<Figure>, Error> {
    let mut setup = Setup::of(echo::entry(0)?);
    setup.settings = serde_json::json!({"tools": {"echo": {"gather": {"max_concurrent": calls}}}});
    bench.measure(&setup, move |Session { client, .. }| {
        ready(client)?;
        Ok(vec![("all answered, ms", median_ms(REPEATS, || client.gather(calls))?)])
    })
}

/// Returns once the echo server is up.
fn ready(client: &mut Client) -> Result<(), Error> {
    client.open()?;
    client.echo().map(drop)
}

fn median_ms(
    count: usize,
    mut job: impl FnMut() -> Result<Duration, Error>,
) -> Result<Option<f64>, Error> {
    let times = (0..count).map(|_| job()).collect::<Result<Vec<_>, _>>()?;
    Ok(percentile(times.iter().map(millis), 50))
}
