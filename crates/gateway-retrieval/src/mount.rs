//! Chooses which definitions to put in an agent's context.

use foldhash::HashSet;
use serde::Serialize;

use crate::Hit;

/// The usual rule of thumb for what JSON costs in a model's context. Real tokenizers differ.
pub const BYTES_PER_TOKEN: usize = 4;

/// Takes the best hits that fit a token budget, plus pinned documents.
///
/// ```
/// use gateway_retrieval::{Hit, Mounter};
///
/// let tokens = [300, 5000, 200, 100];
/// let hits = [Hit::new(1, 0.9), Hit::new(2, 0.8), Hit::new(0, 0.7)];
/// let mounted = Mounter::default().mount(&hits, &[3], &|document| tokens[document]);
/// assert_eq!(mounted.documents, [3, 2, 0]);
/// assert_eq!(mounted.skipped, [1]);
/// assert_eq!(mounted.tokens, 600);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mounter {
    /// The most hits to mount, not counting pinned documents. 8 by default.
    pub top_k: usize,
    /// The tokens that those hits may cost together. 2,048 by default.
    pub budget: usize,
}

impl Default for Mounter {
    fn default() -> Self {
        Self::new(8, 2048)
    }
}

impl Mounter {
    /// A mounter of at most `top_k` hits and `budget` tokens.
    pub fn new(top_k: usize, budget: usize) -> Self {
        Self { top_k, budget }
    }

    /// Mounts every `pinned` document, then those of the first `top_k` other `hits` that fit.
    ///
    /// Pinned documents are extra: they use neither a place nor the budget. They are not checked
    /// against any permission, so pass only those that the agent may use.
    pub fn mount(&self, hits: &[Hit], pinned: &[usize], cost: &dyn Fn(usize) -> usize) -> Mounted {
        let mut mounted = Mounted::default();
        let mut seen = HashSet::default();
        for &document in pinned.iter().filter(|&&document| seen.insert(document)) {
            mounted.add(document, cost(document));
        }
        let mut left = self.budget;
        for hit in hits.iter().filter(|hit| seen.insert(hit.document)).take(self.top_k) {
            let tokens = cost(hit.document);
            if tokens <= left {
                left -= tokens;
                mounted.add(hit.document, tokens);
            } else {
                mounted.skipped.push(hit.document);
            }
        }
        mounted
    }
}

/// What a [`Mounter`] chose, by document position.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Mounted {
    /// The pinned documents, then the hits that fit, best first.
    pub documents: Vec<usize>,
    /// Hits that did not fit, best first. The best hit can be among them, so show their names.
    pub skipped: Vec<usize>,
    /// The cost of all `documents`, pinned ones included.
    pub tokens: usize,
}

impl Mounted {
    fn add(&mut self, document: usize, tokens: usize) {
        self.documents.push(document);
        self.tokens = self.tokens.saturating_add(tokens);
    }
}
