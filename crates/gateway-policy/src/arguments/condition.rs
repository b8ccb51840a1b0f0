//! What is asked of one argument.

use super::host::{self, HostRule};
use super::number::{self, Range};
use super::path::{self, Folder};
use super::selector::{Call, FOLDING, OVERHEAD, Selector};
use super::text::{self, Readings, Text};
use super::verdict::{Judged, Verdict};
use crate::agent::Rule;
use crate::fold::unfolded_bytes;
use crate::pattern::Pattern;

/// The longest JSON text of a value that is judged.
const MAX_VALUE_BYTES: usize = 1 << 20;

#[derive(Debug, Clone)]
pub(crate) struct Condition {
    pub(crate) rule: Rule,
    /// The selector, as written.
    pub(crate) name: Box<str>,
    pub(crate) selector: Selector,
    /// Never empty. All must hold.
    pub(crate) tests: Vec<Test>,
    /// Whether the owner vouches for what the tool does without this argument.
    pub(crate) optional: bool,
    /// The tests in words that follow "is".
    pub(crate) wording: String,
    /// What testing costs for each byte of a value.
    pub(super) cost: usize,
}

/// Each holds if one of its operands does.
#[derive(Debug, Clone)]
pub(crate) enum Test {
    Booleans(Vec<bool>),
    Numbers(Vec<Range>),
    Strings(Vec<Text<Box<str>>>),
    Matches(Vec<Text<Pattern>>),
    Under(Vec<Folder>),
    Host(Vec<HostRule>),
}

impl Condition {
    /// The first verdict, on any of the argument's values, other than the `harmless` one.
    pub(super) fn first_verdict_but(&self, harmless: Verdict, call: &Call<'_>) -> Option<Verdict> {
        let values = match call.select(&self.selector) {
            Ok(values) => values,
            Err(doubt) => return Some(Verdict::Unclear(doubt)),
        };
        let mut verdicts = values.into_iter().map(|value| match value {
            Some(json) => self.judge(json, call).unwrap_or_else(Verdict::Unclear),
            None if self.optional => harmless,
            None => Verdict::Unclear("is missing or an empty list"),
        });
        verdicts.find(|verdict| *verdict != harmless)
    }

    fn judge(&self, json: &str, call: &Call<'_>) -> Judged {
        if json.len() > MAX_VALUE_BYTES {
            return Err("is larger than 1 MiB");
        }
        let string = serde_json::from_str::<String>(json).ok();
        let readings = string.as_deref().and_then(|text| self.readings(text)).transpose()?;
        let texts = string.as_deref().into_iter().chain(readings.iter().flat_map(Readings::texts));
        let bytes = texts.map(unfolded_bytes).sum::<usize>().max(json.len());
        call.spend((bytes + OVERHEAD).saturating_mul(self.cost))?;
        self.tests.iter().try_fold(Verdict::Holds, |all, test| {
            Ok(all.and(test.judge(json, string.as_deref(), readings.as_ref())?))
        })
    }

    /// For the tests of text, if another test says that the value is a path or a URL.
    fn readings(&self, value: &str) -> Option<Judged<Readings>> {
        self.tests.iter().find(|test| matches!(test, Test::Strings(_) | Test::Matches(_)))?;
        self.tests.iter().find_map(|test| match test {
            Test::Under(_) => Some(path::readings(value)),
            Test::Host(_) => Some(host::readings(value)),
            _ => None,
        })
    }
}

impl Test {
    fn judge(&self, json: &str, string: Option<&str>, readings: Option<&Readings>) -> Judged {
        let string = string.ok_or("is not a string");
        let as_text = |test: &dyn Fn(&str) -> Judged| match readings {
            Some(readings) => readings.judge(string?, test),
            None => test(string?),
        };
        match self {
            Self::Booleans(listed) => {
                let value: bool = json.parse().map_err(|_| "is not a boolean")?;
                Ok(Verdict::of(listed.contains(&value), false))
            }
            Self::Numbers(_)
                if !json.starts_with(|one: char| one == '-' || one.is_ascii_digit()) =>
            {
                Err("is not a number")
            }
            Self::Numbers(ranges) => number::within(ranges, json),
            Self::Strings(literals) => as_text(&|value| text::equals(literals, value)),
            Self::Matches(patterns) => as_text(&|value| text::matches(patterns, value)),
            Self::Under(folders) => path::under(folders, string?),
            Self::Host(rules) => host::leads_to(rules, string?),
        }
    }

    /// The JSON type that can be judged.
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Booleans(_) => "a boolean",
            Self::Numbers(_) => "a number",
            _ => "a string",
        }
    }

    /// At worst, a pattern is tried anew from each byte of the value.
    pub(super) fn cost(&self) -> usize {
        FOLDING
            + match self {
                Self::Matches(all) => all.iter().map(|one| one.written.as_str().len()).sum(),
                Self::Booleans(all) => all.len(),
                Self::Numbers(all) => all.len(),
                Self::Strings(all) => all.len(),
                Self::Under(all) => all.len(),
                Self::Host(all) => all.len(),
            }
    }
}
