//! Findings about a file, as plain data, and how they print.

use std::fmt;
use std::ops::Deref;
use std::path::PathBuf;

use serde::{Serialize, Serializer};

/// How much a [`Diagnostic`] matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The file cannot be used.
    Error,
    /// The file is used, but probably does not do what was meant.
    Warning,
    /// Something to know.
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        })
    }
}

/// One finding. It prints as `file:line:column: error: message`, the line with a caret, and help.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// The file, if known.
    #[serde(serialize_with = "lossy_path")]
    pub file: Option<PathBuf>,
    /// The line, counted from 1; 0 when the finding has no place, as with a missing file.
    pub line: usize,
    /// The column in characters, counted from 1; 0 when the finding has no place.
    pub column: usize,
    /// What is wrong.
    pub message: String,
    /// The line itself, cut to the part around the column, with possible secrets hidden.
    pub source_line: String,
    /// What to do about it.
    pub help: Option<String>,
    /// The characters of `source_line` before the column.
    #[serde(skip)]
    pub(super) caret: usize,
}

fn lossy_path<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_ref().map(|path| path.to_string_lossy()).serialize(serializer)
}

impl Diagnostic {
    /// A finding with no place in a file.
    pub fn new(severity: Severity, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            severity,
            file: None,
            line: 0,
            column: 0,
            message: message.into(),
            source_line: String::new(),
            help: Some(help.into()),
            caret: 0,
        }
    }

    /// Names the file that this is about.
    #[must_use]
    pub fn with_file(self, path: impl Into<PathBuf>) -> Self {
        Self { file: Some(path.into()), ..self }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (None, 0) => {}
            (None, line) => write!(f, "{line}:{}: ", self.column)?,
            (Some(file), 0) => write!(f, "{}: ", file.display())?,
            (Some(file), line) => write!(f, "{}:{line}:{}: ", file.display(), self.column)?,
        }
        write!(f, "{}: {}", self.severity, self.message)?;
        if !self.source_line.trim().is_empty() {
            write!(f, "\n  | {}\n  | {}^", self.source_line, " ".repeat(self.caret))?;
        }
        self.help.iter().try_for_each(|help| write!(f, "\nhelp: {help}"))
    }
}

/// The errors that stopped a file from loading, in file order. Never empty; reads as a slice.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Diagnostics(pub(super) Vec<Diagnostic>);

impl Diagnostics {
    /// Names the file that these are about.
    #[must_use]
    pub fn with_file(self, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self(self.0.into_iter().map(|diagnostic| diagnostic.with_file(&path)).collect())
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Diagnostics {
    type Item = &'a Diagnostic;
    type IntoIter = std::slice::Iter<'a, Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, diagnostic) in self.iter().enumerate() {
            write!(f, "{}{diagnostic}", if index == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostics {}
