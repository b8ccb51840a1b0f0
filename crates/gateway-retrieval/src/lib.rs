//! Ranks tools, or any short documents, for a query in English or Chinese.
//!
//! Describe each tool as a [`Document`], build an [`Index`] once, and search it from any thread.
//! A [`Mounter`] then picks the hits whose definitions fit a token budget.
//!
//! ```
//! use gateway_retrieval::{Document, Index, Options, Retriever};
//!
//! let tools = [
//!     Document::new("repo", "read_file", "Read one file of the repository."),
//!     Document::new("repo", "log", "List the latest commits."),
//!     Document::new("ticket", "create", "Open a ticket."),
//! ];
//! let index = Index::build(&tools, &Options::default())?;
//!
//! for query in ["who changed this", "提交记录"] {
//!     let hits = index.search(query, 8, &|_| true)?;
//!     assert_eq!(tools[hits[0].document].name(), "log");
//! }
//!
//! // What the caller may not use is left out before anything is ranked.
//! let hits = index.search("提交记录", 8, &|document| tools[document].server() != "repo")?;
//! assert!(hits.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Ranking fuses BM25F with hashed trigram vectors, and with a sentence model once
//! [`Index::with_embedder`] has added one. The feature `semantic` supplies such a model.
//! [`eval`] measures a ranking on labelled queries, and [`limits`] lists every bound.

mod dense;
mod document;
mod embedder;
mod error;
pub mod eval;
mod fusion;
mod index;
mod lexical;
pub mod limits;
#[cfg(feature = "semantic")]
pub mod model;
mod mount;
mod options;
mod retriever;
mod schema;
mod store;
mod text;

pub use document::{Cut, Document, Parameter};
pub use embedder::{EmbedError, Embedder};
pub use error::{BuildError, QueryError};
pub use index::Index;
pub use mount::{BYTES_PER_TOKEN, Mounted, Mounter};
pub use options::{Dimensions, Fusion, Options};
pub use retriever::{Explanation, Hit, Retriever, Share, Signal, TermMatch};
pub use store::VectorStore;
