//! Reading the audit log that [`AuditFile`](crate::AuditFile) writes, in constant memory.
//!
//! ```
//! use gateway_core::Outcome;
//! use gateway_core::audit_log::Reader;
//!
//! let mut log = Reader::open("tests/fixtures/audit-v1.jsonl")?;
//! let mut refused = Vec::new();
//! for entry in &mut log {
//!     let entry = entry?;
//!     if entry.decision == Outcome::Deny {
//!         refused.extend(entry.tool);
//!     }
//! }
//! assert_eq!(refused, ["refund"]);
//! assert_eq!(log.skipped(), 0);
//! # Ok::<(), gateway_core::audit_log::ReadError>(())
//! ```

mod entry;
mod files;
mod lines;
#[cfg(test)]
mod tests;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

pub use self::entry::Entry;
use self::files::Files;
use self::lines::Lines;

/// The longest line that is read. The largest record that the settings allow is a quarter of this.
const MAX_LINE_BYTES: usize = 4 << 20;

/// The records of a log, in the order in which they were written.
///
/// A line that is torn, over 4 MiB or not a record is [counted](Self::skipped) and passed over.
///
/// `None` means that there is nothing more for now. To follow a log, wait and iterate again: the
/// reader keeps its place through rotation, deletion and truncation, and holds a half-written line
/// until the rest has come. Reading blocks.
pub struct Reader {
    path: PathBuf,
    source: Source,
}

enum Source {
    Files(Box<Files>),
    Stream(Lines<Box<dyn Read + Send>>),
}

/// Why a log could not be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the audit log {}: {cause}", path.display())]
pub struct ReadError {
    path: PathBuf,
    cause: io::Error,
}

impl ReadError {
    /// The kind of failure: `NotFound` if there is no log.
    pub fn kind(&self) -> io::ErrorKind {
        self.cause.kind()
    }
}

impl Reader {
    /// The log at `path`, after its rotated files (`NAME.2`, then `NAME.1`). One of them must exist.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        let path = path.as_ref().to_owned();
        // A pipe can be opened only once, and has no rotated files.
        let source = if fs::metadata(&path).is_ok_and(|found| !found.is_file()) {
            fs::File::open(&path).map(|pipe| Source::Stream(Lines::new(Box::new(pipe))))
        } else {
            Files::open(&path).map(|files| Source::Files(Box::new(files)))
        };
        match source {
            Ok(source) => Ok(Self { path, source }),
            Err(cause) => Err(ReadError { path, cause }),
        }
    }

    /// The lines of any stream. Errors call it `-`.
    pub fn from_stream(stream: impl Read + Send + 'static) -> Self {
        Self { path: "-".into(), source: Source::Stream(Lines::new(Box::new(stream))) }
    }

    /// How many lines so far were not records, a half-written last one included.
    pub fn skipped(&self) -> u64 {
        match &self.source {
            Source::Files(files) => files.skipped(),
            Source::Stream(lines) => lines.skipped(),
        }
    }
}

impl Iterator for Reader {
    type Item = Result<Entry, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = match &mut self.source {
            Source::Files(files) => files.next_entry(&self.path),
            Source::Stream(lines) => lines.next_entry(),
        };
        next.map_err(|cause| ReadError { path: self.path.clone(), cause }).transpose()
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("path", &self.path).finish_non_exhaustive()
    }
}
