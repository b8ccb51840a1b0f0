//! Measures a ranking on labelled queries.
//!
//! A set is a folder with two files of one JSON object per line:
//!
//! - `tools.jsonl`: `{"server", "name", "description"?, "inputSchema"?, "instance"?}`
//! - `queries.jsonl`: `{"query", "relevant": [{"server", "name"}]}`
//!
//! ```no_run
//! use gateway_retrieval::{Index, Options, eval::Set};
//!
//! let set = Set::load("my-queries")?;
//! let report = set.evaluate(&Index::build(set.documents(), &Options::default())?)?;
//! println!("acc@1 {:.1}%", 100.0 * report.overall.acc_at_1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod load;

use std::path::Path;

use serde::Serialize;

pub use self::load::{LoadError, LoadErrorKind};
use crate::{Document, QueryError, Retriever};

/// The deepest rank that any metric looks at.
const DEPTH: usize = 10;

/// A catalog, and queries labelled with the tools that answer them.
#[derive(Debug, Clone)]
pub struct Set {
    documents: Vec<Document>,
    cases: Vec<Case>,
}

/// One labelled query.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Case {
    /// What the user asks.
    pub query: String,
    /// The positions of the documents that answer it: at least one, and none twice.
    pub relevant: Vec<usize>,
}

impl Set {
    /// Reads `tools.jsonl` and `queries.jsonl` in `folder`. A UTF-8 byte order mark, CRLF and blank
    /// lines are accepted.
    ///
    /// # Errors
    ///
    /// Names the file, and the line if there is one, of the first fault.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, LoadError> {
        load::set(folder.as_ref())
    }

    /// The catalog, in file order.
    pub fn documents(&self) -> &[Document] {
        &self.documents
    }

    /// The queries, in file order.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }

    /// Runs every query on `retriever`, which must have been built from [`Self::documents`].
    ///
    /// # Errors
    ///
    /// The retriever refuses a query. An [`Index`](crate::Index) refuses none of a loaded set.
    pub fn evaluate(&self, retriever: &dyn Retriever) -> Result<Report, QueryError> {
        let (mut english, mut chinese) = (Vec::new(), Vec::new());
        for case in &self.cases {
            let hits = retriever.search(&case.query, DEPTH, &|_| true)?;
            let ranked = hits.iter().zip(1..=DEPTH);
            let found = ranked.filter(|(hit, _)| case.relevant.contains(&hit.document));
            let ranks = found.map(|(_, rank)| rank).collect();
            let is_chinese = case.query.contains(|c| ('\u{3400}'..='\u{9FFF}').contains(&c));
            let outcomes = if is_chinese { &mut chinese } else { &mut english };
            outcomes.push(Outcome { ranks, relevant: case.relevant.len() });
        }
        let if_any = |outcomes: &[Outcome]| (!outcomes.is_empty()).then(|| Metrics::of(outcomes));
        Ok(Report {
            english: if_any(&english),
            chinese: if_any(&chinese),
            overall: Metrics::of(&[english, chinese].concat()),
        })
    }
}

#[derive(Clone)]
struct Outcome {
    /// Where relevant documents came, rising from 1.
    ranks: Vec<usize>,
    relevant: usize,
}

/// The metrics of a set, overall and by the language of the query.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// All queries.
    pub overall: Metrics,
    /// Queries that are not Chinese, if there are any.
    pub english: Option<Metrics>,
    /// Queries with a character in U+3400 to U+9FFF, if there are any.
    pub chinese: Option<Metrics>,
}

/// Averages over queries, each from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// How many queries.
    pub queries: usize,
    /// The first hit is relevant.
    pub acc_at_1: f64,
    /// The share of the relevant documents that is among the first three hits.
    pub recall_at_3: f64,
    /// A relevant document is among the first eight hits.
    pub hit_at_8: f64,
    /// One over the rank of the first relevant hit, or 0 past the tenth.
    pub mrr_at_10: f64,
}

impl Metrics {
    fn of(outcomes: &[Outcome]) -> Self {
        let mean = |value: &dyn Fn(&Outcome) -> f64| {
            outcomes.iter().map(value).sum::<f64>() / outcomes.len().max(1) as f64
        };
        let within = |outcome: &Outcome, depth| {
            outcome.ranks.iter().filter(|&&rank| rank <= depth).count() as f64
        };
        Self {
            queries: outcomes.len(),
            acc_at_1: mean(&|outcome| within(outcome, 1)),
            recall_at_3: mean(&|outcome| within(outcome, 3) / outcome.relevant as f64),
            hit_at_8: mean(&|outcome| within(outcome, 8).min(1.0)),
            mrr_at_10: mean(&|outcome| outcome.ranks.first().map_or(0.0, |&at| 1.0 / at as f64)),
        }
    }
}
