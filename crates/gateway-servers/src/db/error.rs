//! Why a statement did not run, in the same words for every database.

use crate::{BackendError, toolkit::Interrupted};

pub(super) const MAX_COLUMNS: usize = 256;

#[derive(Debug, thiserror::Error)]
pub(super) enum DbError {
    #[error("The database is read-only. Send one SELECT, which may start with WITH.")]
    NotARead,
    #[error("There is more than one statement. Send them one at a time.")]
    Several,
    #[error("The statement takes {expected} value(s), but `params` has {given}.")]
    Placeholders { expected: usize, given: usize },
    #[error("The result has more than {MAX_COLUMNS} columns. Select fewer.")]
    TooWide,
    #[error("The statement needs more memory than SQLite may use. Sort, group or join fewer rows.")]
    OutOfMemory,
    #[error(
        "The database cannot be read until a program that may write to it has opened it: it was \
         left in the middle of a write, or its log needs a folder that can be written to."
    )]
    NeedsWriter,
    #[error("The database said: {0}")]
    Refused(String),
    #[error("Cannot reach the database: {0}")]
    Unreachable(String),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

/// Checks a prepared statement against its caller's values.
pub(super) fn check_shape(columns: usize, expected: usize, given: usize) -> Result<(), DbError> {
    match columns {
        0 => Err(DbError::NotARead),
        _ if columns > MAX_COLUMNS => Err(DbError::TooWide),
        _ if expected != given => Err(DbError::Placeholders { expected, given }),
        _ => Ok(()),
    }
}

impl From<DbError> for BackendError {
    fn from(error: DbError) -> Self {
        Self::new(error)
    }
}
