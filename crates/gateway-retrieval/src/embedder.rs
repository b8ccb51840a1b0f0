//! The seam for sentence models.

use std::error::Error;

use crate::limits::MAX_EMBEDDING_DIMENSIONS;

/// Turns texts into vectors whose cosine says how alike they are in meaning.
pub trait Embedder: Send + Sync {
    /// Names the model. Stored vectors are keyed by it, so it must change whenever they would.
    fn id(&self) -> &str;

    /// The length of every vector.
    fn dimensions(&self) -> usize;

    /// One vector for each text, in order. They need not be normalised.
    ///
    /// # Errors
    ///
    /// Whatever stops the model, as [`EmbedError::failed`].
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError>;

    /// Whether the model reads Chinese. If not, it is given the English synonyms of a Chinese
    /// query instead, and less weight.
    fn reads_chinese(&self) -> bool {
        true
    }

    /// The cosine below which the model's opinion is noise. A query that shares no word with any
    /// document finds only what reaches this.
    fn noise_floor(&self, _query: &str) -> f32 {
        0.3
    }
}

/// Why texts could not be embedded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EmbedError {
    /// The model itself failed.
    #[error("the sentence model failed: {0}")]
    Failed(Box<dyn Error + Send + Sync>),
    /// The model's vectors are empty, or longer than [`MAX_EMBEDDING_DIMENSIONS`].
    #[error("vectors must have 1 to {MAX_EMBEDDING_DIMENSIONS} dimensions, not {dimensions}")]
    Dimensions {
        /// What the embedder declared.
        dimensions: usize,
    },
    /// The model returned the wrong number of vectors, a wrong length, or a value that is not finite.
    #[error("the sentence model did not return one finite vector of its declared length per text")]
    Malformed,
}

impl EmbedError {
    /// Wraps a model's own error.
    pub fn failed(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Failed(cause.into())
    }
}
