//! The search interface and what it returns.

use serde::Serialize;

use crate::QueryError;

/// Ranks a fixed list of documents.
pub trait Retriever: Send + Sync {
    /// The best `limit` documents for `query`, best first. Nothing, if nothing matches.
    ///
    /// `allowed` takes a document's position. A document that it refuses takes no place and no
    /// rank. It is asked at most once per document, and only about likely hits.
    ///
    /// # Errors
    ///
    /// The query is empty or too long.
    fn search(
        &self,
        query: &str,
        limit: usize,
        allowed: &dyn Fn(usize) -> bool,
    ) -> Result<Vec<Hit>, QueryError>;
}

/// A document that matches a query.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// The document's position in the list that the index was built from.
    pub document: usize,
    /// Higher is better. Comparable only within one search.
    pub score: f32,
}

impl Hit {
    /// A hit, for other implementations of [`Retriever`].
    pub fn new(document: usize, score: f32) -> Self {
        Self { document, score }
    }
}

/// A hit, with the reasons for its score.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The document's position in the list that the index was built from.
    pub document: usize,
    /// The score that a search gives it.
    pub score: f32,
    /// The signals that contributed. Their shares add up to 1.
    pub signals: Vec<Share>,
    /// The factor in each signal's raw score for the server, instance and action that the query
    /// names or leaves out. 1 is neutral.
    pub lift: f32,
    /// The query's words that the document has, strongest first.
    pub terms: Vec<TermMatch>,
}

/// What one signal gave to a hit.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Share {
    /// Which signal.
    pub signal: Signal,
    /// The signal's own score, before fusion.
    pub raw: f32,
    /// The rank by this signal alone among allowed documents, from 1. Equal scores share a rank.
    pub rank: usize,
    /// The part of the hit's score that came from this signal, from 0 to 1.
    pub share: f32,
}

/// A source of evidence that a document matches.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Signal {
    /// BM25F over words and their synonyms.
    Keywords,
    /// The cosine of hashed character trigrams.
    Trigrams,
    /// The cosine of a sentence model's vectors.
    Model,
    /// The query spells out the document's name.
    Name,
}

/// A word of the query, found in a document.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TermMatch {
    /// The query's word or phrase, stemmed.
    pub query: String,
    /// What the document has: the same, a synonym, or the word with its spelling corrected.
    pub matched: String,
    /// What it adds to the raw score of [`Signal::Keywords`], before the lift.
    pub score: f32,
}
