//! The figures at both sizes, as a Markdown table.

use std::fmt;

use super::Figure;
use crate::report::percentile;

/// Below this, a figure is too small to divide by.
const NOISE: f64 = 0.05;

#[derive(Default)]
pub(crate) struct Table(Vec<Row>);

struct Row {
    /// Only in a job's first row.
    job: Option<(&'static str, usize)>,
    label: &'static str,
    values: [Option<f64>; 2],
}

impl Table {
    /// Takes the medians of `rounds`, each of which has the figures at both sizes.
    pub(super) fn add(&mut self, name: &'static str, usual: usize, rounds: &[[Vec<Figure>; 2]]) {
        let figures = rounds.first().into_iter().flat_map(|[usual, _]| usual);
        for (row, &(label, _)) in figures.enumerate() {
            let values = [0, 1].map(|size: usize| {
                percentile(rounds.iter().filter_map(|round| round.get(size)?.get(row)?.1), 50)
            });
            self.0.push(Row { job: (row == 0).then_some((name, usual)), label, values });
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| What grows | Figure | Usual | Ten times | Ratio |\n|---|---|---|---|---|")?;
        for &Row { job, label, values: [usual, tenfold] } in &self.0 {
            let job = job.map_or(String::new(), |(name, size)| format!("{name} ({size}) "));
            let ratio = tenfold.zip(usual.filter(|usual| *usual >= NOISE)).map(|(a, b)| a / b);
            let [usual, tenfold, ratio] = [usual, tenfold, ratio].map(cell);
            writeln!(f, "| {job}| {label} | {usual} | {tenfold} | {ratio} |")?;
        }
        Ok(())
    }
}

fn cell(value: Option<f64>) -> String {
    match value {
        None => "-".to_owned(),
        Some(value @ 100.0..) => format!("{value:.0}"),
        Some(value @ 10.0..) => format!("{value:.1}"),
        Some(value) => format!("{value:.2}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_is_of_the_medians_and_is_left_out_where_it_would_be_noise() {
        let figures = |time, kept| vec![("time", Some(time)), ("kept", Some(kept)), ("none", None)];
        let rounds = [(9.0, 120.0), (1.0, 999.0), (2.0, 30.0)]
            .map(|(usual, tenfold)| [figures(usual, 0.01), figures(tenfold, 0.02)]);
        let mut table = Table::default();
        table.add("Things", 20, &rounds);
        let expected = [
            "| Things (20) | time | 2.00 | 120 | 60.0 |",
            "| | kept | 0.01 | 0.02 | - |",
            "| | none | - | - | - |",
        ];
        assert_eq!(Vec::from_iter(table.to_string().lines().skip(2)), expected);
    }
}
