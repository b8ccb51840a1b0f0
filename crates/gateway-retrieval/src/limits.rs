//! The bounds on what is indexed and searched.

/// Documents in one index. More is an error.
pub const MAX_DOCUMENTS: usize = 1_000_000;
/// Bytes kept of a name, server, instance, parameter name or enum value.
pub const MAX_NAME_BYTES: usize = 256;
/// Bytes kept of a document's description.
pub const MAX_DESCRIPTION_BYTES: usize = 16 * 1024;
/// Bytes kept of what a document's server is for.
pub const MAX_SERVER_DESCRIPTION_BYTES: usize = 512;
/// Parameters kept per document, nested ones included.
pub const MAX_PARAMETERS: usize = 128;
/// Bytes kept of one parameter's description.
pub const MAX_PARAMETER_DESCRIPTION_BYTES: usize = 1024;
/// Enum values kept per parameter.
pub const MAX_PARAMETER_VALUES: usize = 64;
/// Bytes kept of all the parameters of a document together.
pub const MAX_PARAMETER_BYTES: usize = 16 * 1024;
/// Levels of a JSON Schema that are read.
pub const MAX_SCHEMA_DEPTH: usize = 8;
/// Subschemas of a JSON Schema that are read.
pub const MAX_SCHEMA_NODES: usize = 1024;

/// Bytes in a query. More is an error.
pub const MAX_QUERY_BYTES: usize = 4096;
/// Unknown words of one query that are checked for a typing mistake.
pub const MAX_CORRECTIONS: usize = 8;
/// Hits from one search. A larger `limit` is lowered to this.
pub const MAX_HITS: usize = 1000;
/// Allowed documents that each signal ranks, unless `limit` asks for more.
pub const RANK_WINDOW: usize = 100;

/// Synonym groups that a caller may add. More is an error.
pub const MAX_SYNONYM_GROUPS: usize = 10_000;
/// Words or phrases in one added group. More is an error.
pub const MAX_SYNONYMS_PER_GROUP: usize = 64;
/// Bytes in one added word or phrase. More is an error.
pub const MAX_SYNONYM_BYTES: usize = 128;

/// Bytes of a document that an [`Embedder`](crate::Embedder) is given.
pub const MAX_PASSAGE_BYTES: usize = 512;
/// Numbers in one vector of an [`Embedder`](crate::Embedder). More is an error.
pub const MAX_EMBEDDING_DIMENSIONS: usize = 4096;
/// Bytes in one model's file in a [`VectorStore`](crate::VectorStore).
pub const MAX_STORE_BYTES: usize = 256 * 1024 * 1024;
/// Tokens of a text that the built-in sentence model reads. The rest is dropped.
pub const MAX_MODEL_TOKENS: usize = 128;
/// Bytes in one file of a sentence model. More is an error.
pub const MAX_MODEL_FILE_BYTES: u64 = 2 * 1024 * 1024 * 1024;

/// Bytes in one file of an evaluation set. More is an error.
pub const MAX_EVAL_FILE_BYTES: u64 = 256 * 1024 * 1024;
