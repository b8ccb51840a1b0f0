//! Why an index cannot be built, or a query cannot be answered.

use crate::limits::{
    MAX_DOCUMENTS, MAX_QUERY_BYTES, MAX_SYNONYM_BYTES, MAX_SYNONYM_GROUPS, MAX_SYNONYMS_PER_GROUP,
};

/// A query that cannot be searched for. One that merely matches nothing is not an error.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum QueryError {
    /// The query is empty, or all white space.
    #[error("the query is empty; say in a few words what you want to do")]
    Empty,
    /// The query is longer than [`MAX_QUERY_BYTES`].
    #[error("the query has {bytes} bytes and the limit is {MAX_QUERY_BYTES}; shorten it")]
    TooLong {
        /// The query's length.
        bytes: usize,
    },
}

impl QueryError {
    /// Refuses what a search would refuse, for a caller with work to do before it can search.
    ///
    /// # Errors
    ///
    /// The query is empty or too long.
    pub fn check(query: &str) -> Result<(), Self> {
        if query.len() > MAX_QUERY_BYTES {
            Err(Self::TooLong { bytes: query.len() })
        } else if query.trim().is_empty() {
            Err(Self::Empty)
        } else {
            Ok(())
        }
    }
}

/// Documents or options that no index can be built from.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// There are more than [`MAX_DOCUMENTS`] documents.
    #[error("an index holds at most {MAX_DOCUMENTS} documents")]
    TooManyDocuments,
    /// The number is not one of the [`Dimensions`](crate::Dimensions).
    #[error("dimensions must be 4096 or 512, not {dimensions}")]
    UnsupportedDimensions {
        /// The number given.
        dimensions: u32,
    },
    /// There are more than [`MAX_SYNONYM_GROUPS`] synonym groups.
    #[error("there are {groups} synonym groups and the limit is {MAX_SYNONYM_GROUPS}")]
    TooManySynonymGroups {
        /// How many were given.
        groups: usize,
    },
    /// A synonym group has fewer than two members, or more than [`MAX_SYNONYMS_PER_GROUP`].
    #[error("synonyms[{group}] needs 2 to {MAX_SYNONYMS_PER_GROUP} members and has {members}")]
    SynonymGroupSize {
        /// The group's position, from 0.
        group: usize,
        /// How many members it has.
        members: usize,
    },
    /// A synonym has no letter or digit, or is longer than [`MAX_SYNONYM_BYTES`].
    #[error(
        "synonyms[{group}][{member}] must hold a letter or digit, in at most {MAX_SYNONYM_BYTES} bytes"
    )]
    InvalidSynonym {
        /// The group's position, from 0.
        group: usize,
        /// The synonym's position in its group, from 0.
        member: usize,
    },
}
