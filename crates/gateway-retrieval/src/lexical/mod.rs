//! The signals that need no model. Each scores every document, by its slot.

mod fields;
mod keywords;
mod lifts;
mod literals;
mod names;
mod postings;
mod query;
mod spelling;
mod trigrams;

use self::fields::Corpus;
use self::keywords::Keywords;
use self::lifts::Lifts;
use self::names::Names;
pub(crate) use self::query::Query;
use self::spelling::Spelling;
use self::trigrams::Trigrams;
use crate::text::{Synonyms, Vocabulary, normalize};
use crate::{Document, Options, TermMatch};

#[derive(Debug)]
pub(crate) struct Lexical {
    vocabulary: Vocabulary,
    synonyms: Synonyms,
    spelling: Spelling,
    keywords: Keywords,
    trigrams: Trigrams,
    names: Names,
    lifts: Lifts,
}

/// What the lexical signals make of one query.
#[derive(Debug)]
pub(crate) struct Scores {
    pub(crate) query: Query,
    pub(crate) keywords: Vec<f32>,
    pub(crate) trigrams: Vec<f32>,
    /// Empty if the query names no document.
    pub(crate) names: Vec<f32>,
    pub(crate) lifts: Vec<f32>,
}

impl Lexical {
    pub(crate) fn build(documents: &[&Document], options: &Options) -> Self {
        let mut vocabulary = Vocabulary::default();
        let synonyms = Synonyms::new(&options.synonyms, &mut vocabulary);
        let corpus = Corpus::read(documents, &mut vocabulary, &synonyms);
        let lifts = Lifts::build(documents, &mut vocabulary);
        let keywords = Keywords::build(&corpus, &vocabulary);
        let held = vocabulary.words().filter(|&(_, term)| keywords.idf(term).is_some());
        Self {
            spelling: Spelling::new(held),
            trigrams: Trigrams::build(&corpus, &vocabulary, options.dimensions),
            names: Names::build(documents),
            vocabulary,
            synonyms,
            keywords,
            lifts,
        }
    }

    pub(crate) fn scores(&self, text: &str) -> Scores {
        let text = normalize(text);
        let query = Query::parse(&text, self);
        let keywords = self.keywords.scores(&query.clauses);
        let alternatives = query.clauses.iter().flat_map(|clause| &clause.alternatives);
        let known = alternatives.map(|it| (self.vocabulary.text(it.term), it.weight));
        let unknown = query.unknown.iter().map(|(word, weight)| (word.as_str(), *weight));
        Scores {
            trigrams: self.trigrams.scores(known.chain(unknown)),
            names: self.names.scores(&text, keywords.len()),
            lifts: self.lifts.factors(&query),
            keywords,
            query,
        }
    }

    /// The query's terms that the document in `slot` has, strongest first.
    pub(crate) fn matches(&self, query: &Query, slot: u32) -> Vec<TermMatch> {
        let matches = query.clauses.iter().filter_map(|clause| {
            let (term, score) = self.keywords.best_match(clause, slot)?;
            let matched = self.vocabulary.text(term).to_owned();
            Some(TermMatch { query: clause.source.clone(), matched, score })
        });
        let mut matches: Vec<_> = matches.collect();
        matches.sort_by(|a, b| b.score.total_cmp(&a.score));
        matches
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        self.vocabulary.memory_bytes()
            + self.synonyms.memory_bytes()
            + self.spelling.memory_bytes()
            + self.keywords.memory_bytes()
            + self.trigrams.memory_bytes()
            + self.names.memory_bytes()
            + self.lifts.memory_bytes()
    }
}
