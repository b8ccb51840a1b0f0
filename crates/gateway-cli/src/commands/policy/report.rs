//! An answer in both its forms, and how it leaves the process.

use std::io::{self, Write as _};
use std::process::ExitCode;

use gateway_core::policy::Diagnostics;
use gateway_core::policy::workbench::RuleAt;
use serde_json::{Value, json};

use crate::commands::{conclude, printable};

/// A wider cell pushes the rest of its own row along, instead of widening the column.
const MAX_COLUMN_WIDTH: usize = 48;

/// The exit code. Unusable input has its own, or CI would take a broken file for a denial.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Fine = 0,
    Found = 1,
    Unusable = 2,
    Undecided = 3,
}

impl Verdict {
    pub(super) fn of(is_found: bool, is_undecided: bool) -> Self {
        match (is_found, is_undecided) {
            (true, _) => Self::Found,
            (false, true) => Self::Undecided,
            (false, false) => Self::Fine,
        }
    }
}

pub(super) struct Report {
    pub(super) verdict: Verdict,
    pub(super) json: Value,
    /// For stdout. Whatever a user wrote must have been through [`shown`].
    pub(super) text: String,
    /// For stderr, and left out under `--json`.
    pub(super) remarks: Vec<String>,
}

impl Report {
    pub(super) fn new(verdict: Verdict, json: Value, lines: &[String]) -> Self {
        let text = lines.iter().map(|line| format!("{line}\n")).collect();
        Self { verdict, json, text, remarks: Vec::new() }
    }

    pub(super) fn of_error(error: &anyhow::Error) -> Self {
        let diagnostics = error.downcast_ref::<Diagnostics>().map_or(&[][..], |all| all);
        let message = format!("{error:#}");
        let json = json!({"error": {"message": message, "diagnostics": diagnostics}});
        Self { remarks: vec![message], ..Self::new(Verdict::Unusable, json, &[]) }
    }

    pub(super) fn print(self, json: bool) -> anyhow::Result<ExitCode> {
        let (text, remarks) =
            if json { (format!("{}\n", self.json), Vec::new()) } else { (self.text, self.remarks) };
        conclude(ExitCode::from(self.verdict as u8), || {
            // Taking colours off would also take control characters out of suggested rules.
            match text.contains('\x1b') {
                true => anstream::stdout().write_all(text.as_bytes()),
                false => io::stdout().write_all(text.as_bytes()),
            }?;
            remarks.iter().try_for_each(|remark| writeln!(io::stderr(), "{}", printable(remark)))
        })
    }
}

/// On one line, with whatever is invisible spelt out: two names that differ must look different.
pub(super) fn shown(text: &str) -> String {
    let show = |character: char| match character {
        '"' | '\'' | '\\' => character.to_string(),
        _ => character.escape_debug().to_string(),
    };
    text.chars().map(show).collect()
}

/// `file:line`, which terminals and editors follow; empty for a rule that is in no file.
pub(super) fn place(rule: &RuleAt) -> String {
    let file = rule.file.as_deref().filter(|_| rule.line > 0);
    file.map(|file| format!("{file}:{}", rule.line)).unwrap_or_default()
}

pub(super) fn table(rows: &[Vec<String>]) -> Vec<String> {
    let rows: Vec<Vec<_>> =
        rows.iter().map(|row| row.iter().map(|cell| shown(cell)).collect()).collect();
    let width = |column: usize| {
        let widths = rows.iter().filter_map(|row| Some(row.get(column)?.chars().count()));
        widths.max().unwrap_or(0).min(MAX_COLUMN_WIDTH)
    };
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}"));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
