//! The sentence model's signal: a vector per document, and its opinion of a query.

use std::sync::Arc;

use crate::lexical::Scores;
use crate::limits::{MAX_EMBEDDING_DIMENSIONS, MAX_PASSAGE_BYTES};
use crate::store::{Vectors, text_key};
use crate::text::{Piece, humps, is_ideograph, prefix, split};
use crate::{Document, EmbedError, Embedder, VectorStore};

/// The model's part of the fused score, and its part when it sees only a query's English synonyms.
const WEIGHT: f32 = 0.55;
const GLOSS_WEIGHT: f32 = 0.15;

/// Texts per call to the embedder.
const BATCH: usize = 16;
/// Batches before the first save. The interval then doubles, up to `MAX_SAVE_INTERVAL`, so that a
/// short-lived process makes progress and a long one does not keep rewriting a large file.
const FIRST_SAVE: usize = 8;
const MAX_SAVE_INTERVAL: usize = 256;

pub(crate) struct Dense {
    embedder: Arc<dyn Embedder>,
    dimensions: usize,
    /// Unit vectors, end to end, by slot.
    vectors: Vec<f32>,
}

/// What the model makes of one query.
pub(crate) struct Opinion {
    /// Lifted cosines, by slot.
    pub(crate) scores: Vec<f32>,
    /// The model's part of the fused score.
    pub(crate) weight: f32,
}

/// The text that stands for a document: its name as plain words, then its description.
/// The server is left to the lexical signals: it is often a made-up word, which misleads a model.
pub(crate) fn passage(document: &Document) -> Box<str> {
    let mut text = String::new();
    for piece in split(document.name()) {
        match piece {
            Piece::Word(word) => text.extend(humps(word).flat_map(|hump| [hump, " "])),
            Piece::Ideograph(character) => text.push_str(character),
            Piece::Break => {}
        }
    }
    let description = prefix(document.description().trim(), MAX_PASSAGE_BYTES);
    prefix(&[text.trim_end(), ": ", description].concat(), MAX_PASSAGE_BYTES).into()
}

impl Dense {
    pub(crate) fn build(
        embedder: Arc<dyn Embedder>,
        passages: &[Box<str>],
        store: Option<&VectorStore>,
    ) -> Result<Self, EmbedError> {
        let dimensions = embedder.dimensions();
        if !(1..=MAX_EMBEDDING_DIMENSIONS).contains(&dimensions) {
            return Err(EmbedError::Dimensions { dimensions });
        }
        let keys: Vec<u128> = passages.iter().map(|passage| text_key(passage)).collect();
        let file = store.map(|store| store.file(embedder.id(), dimensions));
        let mut known = file.as_ref().map_or_else(Vectors::default, |file| file.load(&keys));

        let all = passages.iter().map(|passage| &**passage).zip(keys.iter().copied());
        let mut missing: Vec<_> = all.filter(|(_, key)| !known.contains_key(key)).collect();
        // Texts of like length need little padding.
        missing.sort_unstable_by_key(|&(text, key)| (text.len(), key));
        missing.dedup();

        let (mut next_save, last) = (FIRST_SAVE, missing.len().div_ceil(BATCH));
        for (batch, done) in missing.chunks(BATCH).zip(1..) {
            let texts: Vec<&str> = batch.iter().map(|&(text, _)| text).collect();
            let vectors = embed(&*embedder, &texts, dimensions)?;
            known.extend(batch.iter().map(|&(_, key)| key).zip(vectors));
            if let Some(file) = file.as_ref().filter(|_| done == next_save || done == last) {
                file.save(&known);
                next_save += next_save.min(MAX_SAVE_INTERVAL);
            }
        }
        let mut vectors = Vec::with_capacity(keys.len() * dimensions);
        vectors.extend(keys.iter().filter_map(|key| known.get(key)).flatten());
        Ok(Self { embedder, dimensions, vectors })
    }

    pub(crate) fn model(&self) -> &str {
        self.embedder.id()
    }

    /// `None` if the model has nothing to go on. `alone` says that no word of the query matched.
    pub(crate) fn opinion(&self, query: &str, lexical: &Scores, alone: bool) -> Option<Opinion> {
        let foreign = query.contains(is_ideograph) && !self.embedder.reads_chinese();
        let (text, weight) =
            if foreign { (lexical.query.gloss.as_str(), GLOSS_WEIGHT) } else { (query, WEIGHT) };
        if !text.contains(char::is_alphabetic) {
            return None;
        }
        let vector = embed(&*self.embedder, &[text], self.dimensions)
            .inspect_err(|error| tracing::warn!(%error, "searching without the sentence model"))
            .ok()?
            .pop()?;
        let floor = if alone { self.embedder.noise_floor(text) } else { 0.0 };
        let cosines = self.vectors.chunks_exact(self.dimensions).map(|other| dot(&vector, other));
        let lifted = cosines.zip(&lexical.lifts).map(|(cosine, lift)| {
            // Cosines lie closer together than lexical scores, so the same lift would do more.
            if cosine >= floor { cosine * lift.sqrt() } else { 0.0 }
        });
        Some(Opinion { scores: lifted.collect(), weight })
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        size_of_val(&*self.vectors)
    }
}

/// Embeds, checks the shape, and scales to unit length.
fn embed(
    embedder: &dyn Embedder,
    texts: &[&str],
    dimensions: usize,
) -> Result<Vec<Vec<f32>>, EmbedError> {
    let mut vectors = embedder.embed(texts)?;
    if vectors.len() != texts.len() {
        return Err(EmbedError::Malformed);
    }
    for vector in &mut vectors {
        let norm = dot(vector, vector).sqrt();
        if vector.len() != dimensions || !norm.is_finite() {
            return Err(EmbedError::Malformed);
        }
        vector.iter_mut().for_each(|value| *value = if norm > 0.0 { *value / norm } else { 0.0 });
    }
    Ok(vectors)
}

/// Sums in independent lanes, which the compiler can turn into vector instructions.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut lanes = [0.0_f32; 16];
    for (a, b) in a.iter().zip(b) {
        lanes.iter_mut().zip(a.iter().zip(b)).for_each(|(lane, (a, b))| *lane += a * b);
    }
    lanes.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}
