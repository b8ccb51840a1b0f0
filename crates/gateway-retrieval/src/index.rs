//! The index, and the path of one search through its signals.

use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use crate::dense::{self, Dense};
use crate::fusion::{Ballot, Gate};
use crate::lexical::{Lexical, Scores};
use crate::limits::{MAX_DOCUMENTS, MAX_HITS, RANK_WINDOW};
use crate::{
    BuildError, Document, EmbedError, Embedder, Explanation, Fusion, Hit, Options, QueryError,
    Retriever, Share, Signal, VectorStore,
};

/// The trigrams' part of the lexical weight: 0.3 to the keywords' 1, and 0.4 to their 0.6.
const TRIGRAMS_IN_RRF: f32 = 0.3 / 1.3;
const TRIGRAMS_IN_SCORES: f32 = 0.4;
/// The trigram cosine that a document needs if it has none of the query's words.
const MIN_COSINE: f32 = 0.15;

/// An immutable search index. Cloning it is cheap, and shares its memory.
///
/// Equal scores are ordered by server, then name, then position.
#[derive(Clone)]
pub struct Index {
    catalog: Arc<Catalog>,
    dense: Option<Arc<Dense>>,
}

/// Documents are held in tie-break order; a slot is a place in that order.
struct Catalog {
    /// Each slot's position in the caller's list.
    positions: Vec<u32>,
    /// Each slot's text for a model.
    passages: Vec<Box<str>>,
    lexical: Lexical,
    fusion: Fusion,
}

impl Index {
    /// Indexes `documents`, owned or borrowed. Hits name them by their position here.
    ///
    /// # Errors
    ///
    /// The options are [not valid](Options::validate), or there are too many documents.
    pub fn build(
        documents: impl IntoIterator<Item = impl Borrow<Document>>,
        options: &Options,
    ) -> Result<Self, BuildError> {
        options.validate()?;
        let given: Vec<_> = documents.into_iter().take(MAX_DOCUMENTS + 1).collect();
        if given.len() > MAX_DOCUMENTS {
            return Err(BuildError::TooManyDocuments);
        }
        let mut sorted: Vec<(&Document, u32)> = given.iter().map(Borrow::borrow).zip(0..).collect();
        sorted.sort_by_key(|&(document, _)| (document.server(), document.name()));
        let (documents, positions): (Vec<_>, _) = sorted.into_iter().unzip();
        let catalog = Catalog {
            positions,
            passages: documents.iter().map(|document| dense::passage(document)).collect(),
            lexical: Lexical::build(&documents, options),
            fusion: options.fusion,
        };
        Ok(Self { catalog: Arc::new(catalog), dense: None })
    }

    /// The same index with a sentence model as one more signal.
    ///
    /// This embeds every document that `store` lacks, which can take minutes. Call it on a thread
    /// of its own, search `self` meanwhile, and swap in the result. Should the model later fail on
    /// a query, that search is answered lexically, with a warning through `tracing`.
    ///
    /// # Errors
    ///
    /// The embedder fails, or returns vectors of the wrong shape.
    pub fn with_embedder(
        &self,
        embedder: Arc<dyn Embedder>,
        store: Option<&VectorStore>,
    ) -> Result<Self, EmbedError> {
        let dense = Dense::build(embedder, &self.catalog.passages, store)?;
        Ok(Self { catalog: Arc::clone(&self.catalog), dense: Some(Arc::new(dense)) })
    }

    /// The hits of [`search`](Retriever::search), with each signal's share.
    ///
    /// # Errors
    ///
    /// The query is empty or too long.
    pub fn explain(
        &self,
        query: &str,
        limit: usize,
        allowed: &dyn Fn(usize) -> bool,
    ) -> Result<Vec<Explanation>, QueryError> {
        let (mut ballot, scores) = self.vote(query, limit, allowed)?;
        let explained =
            ballot.count(limit.min(MAX_HITS)).into_iter().map(|(slot, score, votes)| {
                let signals = votes.iter().map(|vote| Share {
                    signal: vote.signal,
                    raw: vote.ranked.raw,
                    rank: vote.ranked.rank,
                    share: vote.points / score,
                });
                Explanation {
                    document: self.position(slot),
                    score,
                    signals: signals.collect(),
                    lift: scores.lifts.get(slot as usize).map_or(1.0, |&lift| lift),
                    terms: self.catalog.lexical.matches(&scores.query, slot),
                }
            });
        Ok(explained.collect())
    }

    /// How many documents it holds.
    pub fn len(&self) -> usize {
        self.catalog.positions.len()
    }

    /// Whether it holds no documents.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The [`Embedder::id`] of its model, if it has one.
    pub fn model(&self) -> Option<&str> {
        self.dense.as_deref().map(Dense::model)
    }

    /// About how much memory it holds, without the allocator's overhead or a model's weights.
    pub fn memory_bytes(&self) -> usize {
        let Catalog { positions, passages, lexical, .. } = &*self.catalog;
        size_of_val(&**positions)
            + passages.iter().map(|passage| size_of_val(passage) + passage.len()).sum::<usize>()
            + lexical.memory_bytes()
            + self.dense.as_deref().map_or(0, Dense::memory_bytes)
    }

    fn position(&self, slot: u32) -> usize {
        self.catalog.positions.get(slot as usize).map_or(0, |&position| position as usize)
    }

    fn vote(
        &self,
        query: &str,
        limit: usize,
        allowed: &dyn Fn(usize) -> bool,
    ) -> Result<(Ballot, Scores), QueryError> {
        QueryError::check(query)?;
        let window = limit.clamp(RANK_WINDOW, MAX_HITS);
        let mut gate = Gate::new(allowed, &self.catalog.positions);
        let mut scores = self.catalog.lexical.scores(query);
        let Scores { keywords, trigrams, names, lifts, .. } = &mut scores;
        for ((keywords, trigrams), lift) in keywords.iter_mut().zip(&mut *trigrams).zip(&*lifts) {
            *trigrams *= if *keywords > 0.0 || *trigrams >= MIN_COSINE { *lift } else { 0.0 };
            *keywords *= lift;
        }
        let keywords = gate.best(keywords, window);
        // Any string shares a few trigrams with something, so they only second a real match.
        let trigrams = if keywords.is_empty() { Vec::new() } else { gate.best(trigrams, window) };
        let names = gate.best(names, window);

        let mut ballot = Ballot::default();
        let (mut fusion, mut lexical_weight) = (self.catalog.fusion, 1.0);
        let opinion =
            self.dense.as_ref().and_then(|d| d.opinion(query, &scores, keywords.is_empty()));
        if let Some(opinion) = opinion {
            // Ranks would hide how sure the model is, which is most of what it knows.
            (fusion, lexical_weight) = (Fusion::Score, 1.0 - opinion.weight);
            ballot.add(Signal::Model, &gate.best(&opinion.scores, window), fusion, opinion.weight);
        }
        let trigram_share = match fusion {
            Fusion::Rrf => TRIGRAMS_IN_RRF,
            Fusion::Score => TRIGRAMS_IN_SCORES,
        };
        ballot.add(Signal::Keywords, &keywords, fusion, lexical_weight * (1.0 - trigram_share));
        ballot.add(Signal::Trigrams, &trigrams, fusion, lexical_weight * trigram_share);
        ballot.add_with(Signal::Name, &names, |ranked| ranked.raw);
        Ok((ballot, scores))
    }
}

impl Retriever for Index {
    fn search(
        &self,
        query: &str,
        limit: usize,
        allowed: &dyn Fn(usize) -> bool,
    ) -> Result<Vec<Hit>, QueryError> {
        let (mut ballot, _) = self.vote(query, limit, allowed)?;
        let best = ballot.count(limit.min(MAX_HITS)).into_iter();
        Ok(best.map(|(slot, score, _)| Hit::new(self.position(slot), score)).collect())
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index")
            .field("documents", &self.len())
            .field("model", &self.model())
            .finish_non_exhaustive()
    }
}
