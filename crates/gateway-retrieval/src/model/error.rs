//! Why a model cannot be had.

use std::io;
use std::path::PathBuf;

use crate::limits::MAX_MODEL_FILE_BYTES;

/// A model that cannot be downloaded or loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The name is not of the form `owner/name`.
    #[error("`{name}` is not a model name of the form owner/name")]
    Name {
        /// The name given.
        name: String,
    },
    /// The hub refused a file.
    #[error(
        "the hub answered {status} for {file} of {name}; check the name, that the model has \
         safetensors weights, and that a private one has a token"
    )]
    Refused {
        /// The model.
        name: String,
        /// The file.
        file: &'static str,
        /// The HTTP status.
        status: u16,
    },
    /// The hub could not be reached, or the transfer broke off.
    #[error("cannot download {name}: {reason}")]
    Download {
        /// The model.
        name: String,
        /// What went wrong, with its causes.
        reason: String,
    },
    /// The hub is [offline](super::Hub::offline), and its folder lacks the model or part of it.
    #[error(
        "{name} is not on disk ({} is missing) and downloads are off; allow one download, or copy \
         the model's files there",
        path.display()
    )]
    Offline {
        /// The model.
        name: String,
        /// The first file that is missing.
        path: PathBuf,
    },
    /// A file or folder cannot be read or written.
    #[error("{}: {error}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What went wrong.
        error: io::Error,
    },
    /// A file is larger than [`MAX_MODEL_FILE_BYTES`].
    #[error("{} is larger than {MAX_MODEL_FILE_BYTES} bytes", path.display())]
    TooLarge {
        /// The file.
        path: PathBuf,
    },
    /// A file is damaged, or belongs to a kind of model that is not supported.
    #[error("{} is not usable: {reason}", path.display())]
    Invalid {
        /// The file. If it was downloaded, deleting it fetches it again.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
}

impl ModelError {
    pub(super) fn io(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |error| Self::Io { path: path.into(), error }
    }

    pub(super) fn invalid(path: impl Into<PathBuf>, reason: impl ToString) -> Self {
        Self::Invalid { path: path.into(), reason: reason.to_string() }
    }
}
