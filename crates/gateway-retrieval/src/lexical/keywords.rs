//! BM25F, with everything that depends on the document alone worked out in advance.

use super::fields::{Corpus, FIELDS, Field};
use super::postings::{Postings, Rows, Tally};
use super::query::Clause;
use crate::text::{Term, Vocabulary, is_ideograph};

/// How quickly repeats of a term stop counting.
const K1: f32 = 1.2;
/// A bonus shared out among the words of a name. It makes the name the strongest field, and
/// `list_issues` beats `list_issue_types` for a query that covers the first whole.
const NAME_COVERAGE: f32 = 0.5;

/// A field's weight, and how strongly its length counts against it (BM25's b).
fn weighting(field: Field) -> (f32, f32) {
    match field {
        Field::Name => (1.0, 0.5),
        Field::Scope => (1.0, 0.0),
        Field::Purpose => (0.3, 0.3),
        Field::Summary => (1.0, 0.6),
        Field::Details => (0.7, 0.75),
        Field::ParameterName | Field::ParameterValue => (0.5, 0.75),
        Field::ParameterText => (0.4, 0.75),
    }
}

#[derive(Debug)]
pub(super) struct Keywords {
    postings: Postings,
    documents: usize,
    /// By term; 0 if no document has it.
    idfs: Vec<f32>,
}

impl Keywords {
    pub(super) fn build(corpus: &Corpus, vocabulary: &Vocabulary) -> Self {
        let terms = vocabulary.len();
        let averages = average_lengths(corpus);
        let (mut frequencies, mut weights) = (Tally::new(terms), Tally::new(terms));
        let mut rows = Rows::new();
        for (occurrences, lengths) in corpus.occurrences.iter().zip(&corpus.lengths) {
            for &(term, field) in occurrences {
                let of_field = |all: &[f32]| all.get(field as usize).map_or(1.0, |n| n.max(1.0));
                let (weight, b) = weighting(field);
                let relative_length = of_field(lengths) / of_field(&averages);
                frequencies.add(term.key(), weight / (1.0 - b + b * relative_length));
                if field == Field::Name {
                    weights.add(term.key(), NAME_COVERAGE / of_field(lengths));
                }
            }
            for (term, frequency) in frequencies.drain() {
                weights.add(term, frequency * (K1 + 1.0) / (frequency + K1));
            }
            rows.push(weights.drain());
        }
        let postings = Postings::invert(terms, &rows);
        Self { idfs: idfs(corpus, vocabulary, &postings), postings, documents: rows.len() }
    }

    /// The term's inverse document frequency, if any document has it.
    pub(super) fn idf(&self, term: Term) -> Option<f32> {
        self.idfs.get(term.index()).copied().filter(|&idf| idf > 0.0)
    }

    /// Each document's score. A clause counts once, for its best alternative.
    pub(super) fn scores(&self, clauses: &[Clause]) -> Vec<f32> {
        let mut scores = vec![0.0; self.documents];
        // The clause that last matched each document, and what it gave.
        let mut given = vec![(u32::MAX, 0.0_f32); self.documents];
        for (clause, number) in clauses.iter().zip(0..) {
            if let [only] = clause.alternatives.as_slice() {
                self.postings.accumulate(only.term.index(), only.weight * only.idf, &mut scores);
                continue;
            }
            for alternative in &clause.alternatives {
                let factor = alternative.weight * alternative.idf;
                for posting in self.postings.get(alternative.term.index()) {
                    let slot = posting.slot as usize;
                    if let (Some(score), Some(given)) = (scores.get_mut(slot), given.get_mut(slot))
                    {
                        let before = if given.0 == number { given.1 } else { 0.0 };
                        let now = before.max(factor * posting.weight);
                        *score += now - before;
                        *given = (number, now);
                    }
                }
            }
        }
        scores
    }

    /// The alternative by which a clause matches one document, and its score.
    pub(super) fn best_match(&self, clause: &Clause, slot: u32) -> Option<(Term, f32)> {
        let matches = clause.alternatives.iter().filter_map(|alternative| {
            let postings = self.postings.get(alternative.term.index());
            let at = postings.binary_search_by_key(&slot, |posting| posting.slot).ok()?;
            Some((
                alternative.term,
                alternative.weight * alternative.idf * postings.get(at)?.weight,
            ))
        });
        matches.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.postings.memory_bytes() + size_of_val(&*self.idfs)
    }
}

/// Among mostly English documents every Chinese word looks rare, and the few Chinese documents
/// would win any Chinese query. So Chinese terms are judged against fewer documents: the
/// geometric mean of all and of those with Chinese.
fn idfs(corpus: &Corpus, vocabulary: &Vocabulary, postings: &Postings) -> Vec<f32> {
    let is_chinese: Vec<_> =
        vocabulary.texts().map(|text| text.starts_with(is_ideograph)).collect();
    let has_chinese = |row: &&[(Term, Field)]| {
        row.iter().any(|(term, _)| is_chinese.get(term.index()) == Some(&true))
    };
    let all = corpus.occurrences.len();
    let chinese = corpus.occurrences.iter().filter(has_chinese).count();
    let between = (all as u64 * chinese as u64).isqrt() as usize;
    let own = own_holders(corpus, is_chinese.len());
    let by_term = is_chinese.iter().zip(own).enumerate().map(|(term, (&is_chinese, own))| {
        match if own > 0 { own } else { postings.get(term).len() } {
            0 => 0.0,
            holders => idf(if is_chinese { between } else { all }, holders),
        }
    });
    by_term.collect()
}

/// By term, the documents that have it in their own words. A server that is for "issues" must not
/// make that word too common to tell its tools apart.
fn own_holders(corpus: &Corpus, terms: usize) -> Vec<usize> {
    let mut holders = vec![(0, usize::MAX); terms];
    for (document, occurrences) in corpus.occurrences.iter().enumerate() {
        for (term, _) in occurrences.iter().filter(|(_, field)| *field != Field::Purpose) {
            if let Some((count, last)) = holders.get_mut(term.index()) {
                *count += usize::from(std::mem::replace(last, document) != document);
            }
        }
    }
    holders.into_iter().map(|(count, _)| count).collect()
}

/// Uses libm's logarithm, because the platform's may differ in the last bit.
pub(super) fn idf(documents: usize, holders: usize) -> f32 {
    libm::logf((documents as f32 + 1.0) / (holders as f32 + 0.5))
}

/// Averaged over the documents that have the field, so that a rare field is not punished.
fn average_lengths(corpus: &Corpus) -> [f32; FIELDS] {
    std::array::from_fn(|field| {
        let lengths = corpus.lengths.iter().filter_map(|lengths| lengths.get(field));
        let (sum, count) = lengths
            .filter(|&&length| length > 0.0)
            .fold((0.0, 0.0), |(sum, count), &length| (sum + f64::from(length), count + 1.0));
        (sum / f64::max(count, 1.0)) as f32
    })
}
