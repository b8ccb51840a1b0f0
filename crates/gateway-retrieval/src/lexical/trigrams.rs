//! Sparse vectors of hashed character trigrams, which match words that are only partly alike.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::fields::{Corpus, Field};
use super::keywords::idf;
use super::postings::{Postings, Rows, Tally};
use crate::Dimensions;
use crate::text::{Vocabulary, is_ideograph};

fn weight(field: Field) -> f32 {
    match field {
        Field::Name => 1.5,
        Field::Scope | Field::Summary | Field::ParameterName => 1.0,
        Field::Details | Field::ParameterValue => 0.7,
        Field::ParameterText | Field::Purpose => 0.3,
    }
}

#[derive(Debug)]
pub(super) struct Trigrams {
    /// The inverse document frequency of each trigram that a document has, by hash.
    idfs: HashMap<u64, f32>,
    postings: Postings,
    dimensions: u32,
    documents: usize,
}

impl Trigrams {
    pub(super) fn build(corpus: &Corpus, vocabulary: &Vocabulary, dimensions: Dimensions) -> Self {
        let (dimensions, documents) = (u32::from(dimensions), corpus.occurrences.len());
        let (hashes, of_term) = number_trigrams(vocabulary);
        let mut counts = Tally::new(hashes.len());
        let count = |slot: usize, counts: &mut Tally| {
            for &(term, field) in corpus.occurrences.get(slot) {
                of_term.get(term.index()).iter().for_each(|&gram| counts.add(gram, weight(field)));
            }
        };

        // Counting twice is cheaper than keeping every document's counts in between.
        let mut holders = vec![0; hashes.len()];
        for slot in 0..documents {
            count(slot, &mut counts);
            for (gram, _) in counts.drain() {
                holders.get_mut(gram as usize).into_iter().for_each(|holders| *holders += 1);
            }
        }
        let grams: Vec<(u64, f32)> =
            hashes.iter().zip(&holders).map(|(&hash, &n)| (hash, idf(documents, n))).collect();

        let (mut rows, mut vector) = (Rows::new(), Tally::new(dimensions as usize));
        for slot in 0..documents {
            count(slot, &mut counts);
            // Only the root of the IDF, or a few rare words would use up the document's norm.
            let weighted = counts.drain().filter_map(|(gram, count)| {
                grams.get(gram as usize).map(|&(hash, idf)| (hash, damp(count) * idf.sqrt()))
            });
            let norm = project(weighted, dimensions, &mut vector);
            rows.push(vector.drain().map(|(dimension, value)| (dimension, value / norm)));
        }
        let held = grams.into_iter().zip(holders).filter(|&(_, holders)| holders > 0);
        Self {
            idfs: held.map(|(gram, _)| gram).collect(),
            postings: Postings::invert(dimensions as usize, &rows),
            dimensions,
            documents,
        }
    }

    /// Each document's cosine with the weighted `words`.
    pub(super) fn scores<'a>(&self, words: impl Iterator<Item = (&'a str, f32)>) -> Vec<f32> {
        let mut grams = Vec::new();
        for (word, weight) in words {
            hash_trigrams(word, |hash| grams.push((hash, weight)));
        }
        grams.sort_by_key(|&(hash, _)| hash);
        // A trigram that no document has could only match by collision.
        let weighted = grams.chunk_by(|a, b| a.0 == b.0).filter_map(|same| {
            let &(hash, _) = same.first()?;
            Some((hash, self.idfs.get(&hash)? * damp(same.iter().map(|gram| gram.1).sum())))
        });
        let mut vector = Tally::new(self.dimensions as usize);
        let norm = project(weighted, self.dimensions, &mut vector);
        let mut scores = vec![0.0; self.documents];
        for (dimension, value) in vector.drain() {
            self.postings.accumulate(dimension as usize, value / norm, &mut scores);
        }
        scores
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.postings.memory_bytes() + self.idfs.capacity() * size_of::<(u64, f32)>()
    }
}

/// The hash of each distinct trigram, and each term's trigrams as positions in that list.
fn number_trigrams(vocabulary: &Vocabulary) -> (Vec<u64>, Rows<u32>) {
    let (mut hashes, mut of_term, mut row) = (Vec::new(), Rows::new(), Vec::new());
    let mut numbers = HashMap::default();
    for text in vocabulary.texts() {
        hash_trigrams(text, |hash| {
            row.push(*numbers.entry(hash).or_insert_with(|| {
                hashes.push(hash);
                u32::try_from(hashes.len() - 1).unwrap_or(u32::MAX)
            }));
        });
        of_term.push(row.drain(..));
    }
    (hashes, of_term)
}

/// Hashes the trigrams of `^word$`. A Chinese term or a phrase is a single feature.
fn hash_trigrams(word: &str, mut emit: impl FnMut(u64)) {
    if word.starts_with(is_ideograph) || word.contains(' ') {
        return emit(xxh3_64(word.as_bytes()));
    }
    let marked = ["^", word, "$"].concat();
    let starts = marked.char_indices().map(|(at, _)| at);
    let ends = starts.clone().chain([marked.len()]).skip(3);
    for trigram in starts.zip(ends).filter_map(|(start, end)| marked.get(start..end)) {
        emit(xxh3_64(trigram.as_bytes()));
    }
}

/// Adds features to `vector` and returns their norm. The sign makes collisions cancel on average.
fn project(features: impl Iterator<Item = (u64, f32)>, dimensions: u32, vector: &mut Tally) -> f32 {
    let mut squares = 0.0_f32;
    for (hash, value) in features {
        vector.add(hash as u32 & (dimensions - 1), if hash >> 63 == 0 { value } else { -value });
        squares += value * value;
    }
    squares.sqrt().max(f32::MIN_POSITIVE)
}

/// Repeats count for less and less.
fn damp(count: f32) -> f32 {
    count.min(count.sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hashes(word: &str) -> Vec<u64> {
        let mut hashes = Vec::new();
        hash_trigrams(word, |hash| hashes.push(hash));
        hashes
    }

    #[test]
    fn hashes_are_pinned() {
        assert_eq!(
            hashes("log"),
            [0xf7ce_9ee1_fbb5_f008, 0x3e9d_b079_ffc9_9ceb, 0x2f3f_6eeb_755f_c9da]
        );
        assert_eq!(hashes("提交"), [0xd4df_d52a_e71b_af24]);
    }

    #[test]
    fn dimensions_and_signs_are_pinned() {
        let vector = |dimensions| {
            let mut vector = Tally::new(dimensions as usize);
            project(hashes("log").into_iter().map(|hash| (hash, 1.0)), dimensions, &mut vector);
            vector.drain().collect::<Vec<_>>()
        };
        assert_eq!(vector(4096), [(8, -1.0), (3307, 1.0), (2522, 1.0)]);
        assert_eq!(vector(512), [(8, -1.0), (235, 1.0), (474, 1.0)]);
    }
}
