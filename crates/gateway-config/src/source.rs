//! A file's decoded text.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use gateway_policy::syntax::Reader;
use gateway_policy::{Diagnostics, Policy};

use crate::Environment;
use crate::secrets::hidden_ranges;

/// A file's path and text. If two are equal, nothing has changed between the reads.
#[derive(Clone, PartialEq, Eq)]
pub struct Source {
    path: PathBuf,
    text: String,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not a regular file")]
    NotAFile,
    #[error("it is larger than {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("line {line} is not UTF-8")]
    Encoding { line: usize },
}

impl Source {
    /// Text held in memory. Diagnostics name `path`, and relative paths start at its folder.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into() }
    }

    /// Where the text came from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The decoded text.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn read(path: &Path, max_bytes: usize) -> Result<Self, ReadError> {
        // Opening a pipe would wait for a writer.
        if !fs::metadata(path)?.is_file() {
            return Err(ReadError::NotAFile);
        }
        Self::decode(path, File::open(path)?, max_bytes)
    }

    /// Reads a pipe or any other stream to its end, and decodes it as a file is.
    ///
    /// # Errors
    ///
    /// When it cannot be read, is longer than `max_bytes`, or is not text.
    pub fn from_stream(path: &Path, stream: impl Read, max_bytes: usize) -> io::Result<Self> {
        Self::decode(path, stream, max_bytes).map_err(io::Error::other)
    }

    fn decode(path: &Path, stream: impl Read, max_bytes: usize) -> Result<Self, ReadError> {
        let mut bytes = Vec::new();
        if stream.take((max_bytes as u64).saturating_add(1)).read_to_end(&mut bytes)? > max_bytes {
            return Err(ReadError::TooLarge(max_bytes));
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        if malformed {
            let valid = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
            return Err(ReadError::Encoding { line: valid.matches('\n').count() + 1 });
        }
        Ok(Self::new(path, text))
    }

    /// The absolute folder that holds the file.
    pub(crate) fn folder(&self, environment: &Environment) -> PathBuf {
        let mut folder = environment.expand_path(&self.path);
        folder.pop();
        folder
    }

    /// A reader whose diagnostics name this file and hide whatever could be a secret.
    pub fn reader(&self) -> Reader<'_> {
        Reader::new(&self.text).with_file(&self.path).hiding(hidden_ranges)
    }
}

/// Leaves out the text, which may hold secrets.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("path", &self.path).finish_non_exhaustive()
    }
}

/// Compiles a rules file. Its errors, warnings and differences all name the file.
///
/// # Errors
///
/// Every mistake found, each with its line and a suggestion.
pub fn load_rules(source: &Source) -> Result<Policy, Diagnostics> {
    // Rules hold no secrets, but a server file given in their place may.
    let holds_servers = ["\"mcpServers\"", "\"env\"", "\"headers\"", "\"args\"", "\"url\""]
        .iter()
        .any(|key| source.text.contains(key));
    Policy::from_reader(if holds_servers {
        source.reader()
    } else {
        Reader::new(&source.text).with_file(&source.path)
    })
}
