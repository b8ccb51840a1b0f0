//! The figures of one run, side by side.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde_json::{Value, json};

use crate::round::{IN_FLIGHT, Round};

/// Each figure's key in JSON, its label in the table, and its decimals there.
const ROWS: [(&str, &str, usize); 10] = [
    ("p50_us", "latency p50, µs", 1),
    ("p99_us", "latency p99, µs", 1),
    ("added_p50_us", "added p50, µs", 1),
    ("added_p99_us", "added p99, µs", 1),
    ("calls_per_second", "calls/s under load", 0),
    ("cpu_per_call_us", "CPU per call under load, µs", 1),
    ("megabyte_ms", "1 MB result, ms", 2),
    ("first_list_ms", "time to first list, ms", 1),
    ("first_call_ms", "time to first call, ms", 1),
    ("idle_mib", "idle memory, MiB", 1),
];

/// In the order of [`ROWS`]. `None` where a figure does not apply, or cannot be had.
type Figures = [Option<f64>; ROWS.len()];

pub(crate) struct Report {
    contenders: Vec<(&'static str, Figures)>,
    /// The gateway's figures over those of each other contender.
    ratios: Vec<(String, Figures)>,
}

impl Report {
    pub(crate) fn new<'a>(results: impl Iterator<Item = (&'static str, &'a [Round])>) -> Self {
        let results: BTreeMap<_, _> = results.collect();
        let summarise = |name, rounds| {
            figures(rounds, results.get("direct").copied().filter(|_| name != "direct"))
        };
        let contenders: Vec<_> =
            results.iter().map(|(&name, &rounds)| (name, summarise(name, rounds))).collect();
        let (ours, rest): (Vec<_>, Vec<_>) =
            contenders.iter().partition(|(name, _)| *name == "gateway");
        let ratios = ours.iter().flat_map(|(_, ours)| {
            rest.iter().map(move |(name, theirs)| (format!("gateway/{name}"), ratios(ours, theirs)))
        });
        Self { ratios: ratios.collect(), contenders }
    }

    pub(crate) fn to_json(&self) -> Value {
        let object = |figures: &Figures| -> Value {
            ROWS.iter().zip(figures).map(|((key, ..), figure)| (*key, json!(figure))).collect()
        };
        let contenders = self.contenders.iter().map(|(name, figures)| (*name, object(figures)));
        contenders
            .chain(self.ratios.iter().map(|(name, ratios)| (&**name, object(ratios))))
            .collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let contenders = self.contenders.iter().map(|(name, figures)| (*name, figures, None));
        let ratios = self.ratios.iter().map(|(name, ratios)| (&**name, ratios, Some(2)));
        let columns: Vec<_> = contenders.chain(ratios).collect();
        write!(f, "{:28}", "")?;
        columns.iter().try_for_each(|(name, ..)| write!(f, "{name:>16}"))?;
        for (row, (_, label, decimals)) in ROWS.into_iter().enumerate() {
            write!(f, "\n{label:28}")?;
            for (_, figures, own_decimals) in &columns {
                match figures.get(row).copied().flatten() {
                    Some(figure) => write!(f, "{figure:>16.*}", own_decimals.unwrap_or(decimals))?,
                    None => write!(f, "{:>16}", "-")?,
                }
            }
        }
        writeln!(f, "\n\nLoad is {IN_FLIGHT} calls in flight. Compare the figures of one run only.")
    }
}

/// Latencies are of all rounds' calls together; the rest are medians of the rounds.
fn figures(rounds: &[Round], direct: Option<&[Round]>) -> Figures {
    let latency = |rounds: &[Round], percent| {
        let times = rounds.iter().flat_map(|round| &round.latencies);
        percentile(times.map(|time| time.as_secs_f64() * 1e6), percent)
    };
    let added = |percent| Some(latency(rounds, percent)? - latency(direct?, percent)?);
    let median =
        |figure: fn(&Round) -> Option<f64>| percentile(rounds.iter().filter_map(figure), 50);
    [
        latency(rounds, 50),
        latency(rounds, 99),
        added(50),
        added(99),
        median(|round| Some(round.calls_per_second)),
        median(|round| Some(round.cpu_seconds_per_call? * 1e6)),
        median(|round| percentile(round.blobs.iter().map(millis), 50)),
        median(|round| Some(millis(&round.first_list))),
        median(|round| Some(millis(&round.first_call))),
        median(|round| round.idle_mib),
    ]
}

fn ratios(ours: &Figures, theirs: &Figures) -> Figures {
    let mut ratios = *ours;
    for (ratio, theirs) in ratios.iter_mut().zip(theirs) {
        *ratio =
            ratio.zip(theirs.filter(|theirs| *theirs > 0.0)).map(|(ours, theirs)| ours / theirs);
    }
    ratios
}

pub(crate) fn millis(time: &Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// By nearest rank.
pub(crate) fn percentile(values: impl Iterator<Item = f64>, percent: usize) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get((values.len() * percent).div_ceil(100).saturating_sub(1)).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A round whose calls took 1 to 100 times `unit` seconds.
    fn round(unit: u64, cpu: Option<f64>) -> Round {
        Round {
            first_list: Duration::ZERO,
            first_call: Duration::ZERO,
            idle_mib: None,
            latencies: (1..=100).rev().map(|n| Duration::from_secs(n * unit)).collect(),
            calls_per_second: 1.0,
            cpu_seconds_per_call: cpu,
            blobs: Vec::new(),
        }
    }

    #[test]
    fn added_latency_and_ratios_follow_from_the_rounds() {
        let gateway = [9.0, 1.0, 2.0].map(|cpu| round(2, Some(cpu)));
        let (direct, other) = ([round(1, None)], [round(5, Some(8.0))]);
        let results = [("other", &other[..]), ("direct", &direct), ("gateway", &gateway)];
        let report = Report::new(results.into_iter());
        let json = report.to_json();
        assert_eq!(json["gateway"]["added_p50_us"], 50e6);
        assert_eq!(json["gateway"]["added_p99_us"], 99e6);
        assert_eq!(json["gateway/direct"]["p50_us"], 2.0);
        assert_eq!(json["gateway/other"]["added_p50_us"], 0.25);
        assert_eq!(json["gateway/other"]["first_list_ms"], Value::Null);
        let table = report.to_string();
        let cpu = table.lines().find_map(|line| line.strip_prefix("CPU per call under load, µs"));
        let cells: Vec<_> = cpu.unwrap().split_whitespace().collect();
        assert_eq!(cells, ["-", "2000000.0", "8000000.0", "-", "0.25"]);
    }
}
