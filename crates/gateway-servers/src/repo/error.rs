//! What can go wrong, worded for whoever can put it right.

use std::{io, path::PathBuf};

use crate::toolkit::Interrupted;

/// Why a [`Repo`](super::Repo) could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// The options are not of the form `{"root": "…"}`.
    #[error(r#"invalid options for repo: {reason}; write {{"root": "path/to/folder"}}"#)]
    #[non_exhaustive]
    Options {
        /// What is wrong with them.
        reason: String,
    },
    /// The root is missing, is not a folder, or may not be opened.
    #[error("cannot open the root `{}` as a folder: {cause}", root.display())]
    #[non_exhaustive]
    Root {
        /// The root, as given.
        root: PathBuf,
        /// The operating system's answer.
        cause: io::Error,
    },
    /// The root is a `.git` folder or a bare repository.
    #[error("the root `{}` is a git directory; name a working tree instead", root.display())]
    #[non_exhaustive]
    GitDirectory {
        /// The root, as given.
        root: PathBuf,
    },
}

/// Why a call failed. A model reads the message.
#[derive(Debug, thiserror::Error)]
pub(super) enum ToolError {
    #[error("`{path}` {fault}")]
    Path { path: String, fault: PathFault },
    #[error("`{name}` is longer than {max} bytes. Shorten it.")]
    TooLong { name: &'static str, max: usize },
    #[error("`query` is empty. Give the text to look for.")]
    EmptyQuery,
    #[error("`query` spans lines, but lines are searched one by one. Look for one of them.")]
    MultilineQuery,
    #[error("`query` is not a usable pattern. Mend it, or omit `regex` to match it as text: {0}")]
    Pattern(#[from] grep_regex::Error),
    #[error("`glob` is not valid. Write one like `*.rs` or `src/**/*.ts`: {0}")]
    Glob(#[from] ignore::Error),
    #[error("`end_line` is before `start_line`. Swap them, or omit `end_line`.")]
    BackwardRange,
    #[error("`start_line` is past the end: the file has {lines} line(s). Start earlier.")]
    PastTheEnd { lines: u64 },
    #[error(
        "git is not on the server's PATH. Install it to use log; the other tools work without."
    )]
    GitMissing,
    #[error(
        "The root is not in a git repository's working tree, so it has no history. The other tools work."
    )]
    NotARepository,
    #[error("git could not read the history. Check the repository; git said: {0}")]
    GitFailed(String),
    #[error("git could not be run: {0}. Check its installation.")]
    GitIo(io::Error),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

/// What is wrong with a path, as the rest of a sentence that starts with it.
#[derive(Debug, thiserror::Error)]
pub(super) enum PathFault {
    #[error("is outside the root. Give a path inside it, relative to it.")]
    Outside,
    #[error("goes through a symlink that leads outside the root. Give a path inside it.")]
    LinkOutside,
    #[error("goes through too many symlinks, probably a loop. Give the target's own path.")]
    LinkLoop,
    #[error("is nested too deeply to be served.")]
    TooDeep,
    #[error("has too many entries to search. Name a file or folder in it.")]
    TooWide,
    #[error("contains a NUL character. Remove it.")]
    Nul,
    #[error("is part of git's internals, which are not served. Use log for history.")]
    GitInternals,
    #[error("does not exist. Find the name with list_dir or search_code.")]
    Missing,
    #[error("is a folder. Use list_dir.")]
    Folder,
    #[error("is not a folder, or goes through a file. Use read_file for files.")]
    NotAFolder,
    #[error("is a pipe, socket or device. Only regular files can be read.")]
    Special,
    #[error("is a binary file. Only text can be read.")]
    Binary,
    #[error("has a line too long to search. Use read_file.")]
    LongLine,
    #[error("cannot be read: {0}.")]
    Io(io::Error),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

impl PathFault {
    /// Blames `path`, as the caller wrote it.
    pub(super) fn at(self, path: &str) -> ToolError {
        match self {
            Self::Interrupted(why) => why.into(),
            fault => ToolError::Path { path: path.to_owned(), fault },
        }
    }
}

impl From<io::Error> for PathFault {
    fn from(error: io::Error) -> Self {
        // `Read` can only fail with an `io::Error`, so the text reader wraps its faults in one.
        error.downcast().unwrap_or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => Self::Missing,
            io::ErrorKind::NotADirectory => Self::NotAFolder,
            _ => Self::Io(error),
        })
    }
}

/// Refuses an argument of more than `max` bytes.
pub(super) fn check_length(name: &'static str, value: &str, max: usize) -> Result<(), ToolError> {
    if value.len() > max { Err(ToolError::TooLong { name, max }) } else { Ok(()) }
}
