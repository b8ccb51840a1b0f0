//! A real sentence model for [`Index::with_embedder`](crate::Index::with_embedder). It runs on the
//! CPU, and needs the feature `semantic`.
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use gateway_retrieval::model::{DEFAULT_MODEL, Hub, SentenceModel};
//! use gateway_retrieval::{Document, Index, Options, VectorStore};
//!
//! let tools = [Document::new("home", "set_thermostat", "Set the room temperature.")];
//! let lexical = Index::build(&tools, &Options::default())?;
//!
//! let model = SentenceModel::from_hub(DEFAULT_MODEL, &Hub::new("cache/models"), |progress| {
//!     eprintln!("{}: {} bytes", progress.file, progress.bytes);
//! })?;
//! let store = VectorStore::new("cache/vectors");
//! let semantic = lexical.with_embedder(Arc::new(model), Some(&store))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod files;
mod hub;

use std::fmt;
use std::path::Path;

use candle_core::{Device, IndexOp, Tensor};
use candle_transformers::models::bert::BertModel;
use tokenizers::{Encoding, Tokenizer};

pub use self::error::ModelError;
use self::files::Pooling;
pub use self::hub::{Hub, Progress};
use crate::limits::MAX_QUERY_BYTES;
use crate::text::prefix;
use crate::{EmbedError, Embedder};

/// The model to use unless there is a reason for another: 91 MB, English, Apache-2.0.
pub const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// Texts per pass through the network, which bounds its working memory.
const BATCH: usize = 16;
/// A tokenizer keeps real words nearly whole, and shreds gibberish into fewer bytes than this.
const MIN_BYTES_PER_TOKEN: f32 = 3.1;
/// A sentence of short words has fewer bytes too, but hardly more tokens than words.
const MAX_TOKENS_PER_WORD: f32 = 1.4;
const MIN_BYTES_PER_SHORT_TOKEN: f32 = 2.0;
/// Noise floors. Gibberish comes out close to any other odd string, so it has to do much better.
const FLOOR_FOR_WORDS: f32 = 0.25;
const FLOOR_FOR_GIBBERISH: f32 = 0.75;

/// A BERT sentence model in the layout of sentence-transformers.
pub struct SentenceModel {
    id: String,
    network: BertModel,
    tokenizer: Tokenizer,
    pooling: Pooling,
    dimensions: usize,
    reads_chinese: bool,
}

impl SentenceModel {
    /// Loads `config.json`, `tokenizer.json` and `model.safetensors` from `folder`, and
    /// `1_Pooling/config.json` if it is there.
    ///
    /// # Errors
    ///
    /// Names the file that is missing, too large, damaged, or of another kind of model.
    pub fn from_folder(folder: impl AsRef<Path>) -> Result<Self, ModelError> {
        files::load(folder.as_ref(), "folder")
    }

    /// Loads the model `owner/name`, first downloading it unless the hub's folder has it.
    ///
    /// # Errors
    ///
    /// The download fails, or as [`Self::from_folder`].
    pub fn from_hub(
        name: &str,
        hub: &Hub,
        progress: impl FnMut(Progress) + Send,
    ) -> Result<Self, ModelError> {
        files::load(&hub.fetch(name, progress)?, name)
    }

    fn forward(&self, encodings: &[Encoding]) -> candle_core::Result<Vec<Vec<f32>>> {
        let width = encodings.iter().map(Encoding::len).max().unwrap_or(0).max(1);
        let padded = |of: fn(&Encoding) -> &[u32]| {
            let rows = encodings.iter().map(|row| of(row).iter().chain(std::iter::repeat(&0)));
            let cells: Vec<u32> = rows.flat_map(|row| row.take(width)).copied().collect();
            Tensor::from_vec(cells, (encodings.len(), width), &Device::Cpu)
        };
        let (ids, mask) = (padded(Encoding::get_ids)?, padded(Encoding::get_attention_mask)?);
        let states = self.network.forward(&ids, &ids.zeros_like()?, Some(&mask))?;
        let pooled = match self.pooling {
            Pooling::FirstToken => states.i((.., 0))?,
            // The sum points the same way as the mean, and only direction counts.
            Pooling::Mean => {
                mask.to_dtype(states.dtype())?.unsqueeze(1)?.matmul(&states)?.squeeze(1)?
            }
        };
        pooled.to_vec2()
    }
}

impl Embedder for SentenceModel {
    fn id(&self) -> &str {
        &self.id
    }

    fn dimensions(&self) -> usize {
        self.dimensions
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let encode = |text: &&str| self.tokenizer.encode_fast(prefix(text, MAX_QUERY_BYTES), true);
        let mut vectors = Vec::with_capacity(texts.len());
        for batch in texts.chunks(BATCH) {
            let encodings: Result<Vec<_>, _> = batch.iter().map(encode).collect();
            let encodings = encodings.map_err(EmbedError::Failed)?;
            vectors.extend(self.forward(&encodings).map_err(EmbedError::failed)?);
        }
        Ok(vectors)
    }

    fn reads_chinese(&self) -> bool {
        self.reads_chinese
    }

    fn noise_floor(&self, query: &str) -> f32 {
        let words = prefix(query, MAX_QUERY_BYTES).split(|c: char| !c.is_alphanumeric());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let Ok(encoding) = self.tokenizer.encode_fast(words.join(" "), false) else {
            return FLOOR_FOR_GIBBERISH;
        };
        // What decodes again is what the model has tokens for.
        let known = self.tokenizer.decode(encoding.get_ids(), true).unwrap_or_default();
        let bytes = known.bytes().filter(|byte| !byte.is_ascii_whitespace()).count();
        let tokens = encoding.len() as f32;
        let mostly_whole = tokens <= MAX_TOKENS_PER_WORD * words.len() as f32;
        let least = if mostly_whole { MIN_BYTES_PER_SHORT_TOKEN } else { MIN_BYTES_PER_TOKEN };
        if bytes as f32 > least * tokens { FLOOR_FOR_WORDS } else { FLOOR_FOR_GIBBERISH }
    }
}

impl fmt::Debug for SentenceModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SentenceModel").field("id", &self.id).finish_non_exhaustive()
    }
}
