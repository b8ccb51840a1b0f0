//! Reads and checks the two files of a set.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Case, Set};
use crate::limits::MAX_EVAL_FILE_BYTES;
use crate::{Document, QueryError};

/// A fault in a set. It displays as `path:line: what is wrong`.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {kind}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
#[non_exhaustive]
pub struct LoadError {
    /// The file.
    pub path: PathBuf,
    /// The line, from 1, unless the fault is the whole file's.
    pub line: Option<usize>,
    /// What is wrong.
    pub kind: LoadErrorKind,
}

/// What is wrong with a set.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadErrorKind {
    /// The file cannot be read.
    #[error(transparent)]
    Io(io::Error),
    /// The file is larger than [`MAX_EVAL_FILE_BYTES`].
    #[error("the file is larger than {MAX_EVAL_FILE_BYTES} bytes")]
    TooLarge,
    /// The line is not text.
    #[error("the line is not UTF-8; save the file as that")]
    Encoding,
    /// The file has no entries.
    #[error("the file has no entries")]
    Empty,
    /// The line is not JSON of the expected shape.
    #[error("{}", describe(.0))]
    Json(serde_json::Error),
    /// The tool, as `server.name`, is defined twice.
    #[error("the tool `{}` is defined twice", .0.escape_debug())]
    DuplicateTool(String),
    /// A query's label, as `server.name`, is not in the catalog.
    #[error("the tool `{}` is not in tools.jsonl", .0.escape_debug())]
    UnknownTool(String),
    /// A query has no label.
    #[error("`relevant` names no tool")]
    Unlabelled,
    /// A query cannot be searched for.
    #[error(transparent)]
    Query(QueryError),
}

/// The parser sees one line at a time, so its own line number would always be 1.
fn describe(error: &serde_json::Error) -> String {
    let advice = if error.is_data() { "" } else { "; each line must be one whole JSON object" };
    error.to_string().replace(" at line 1 column ", " at column ") + advice
}

#[derive(Deserialize)]
struct ToolLine {
    server: String,
    name: String,
    description: Option<String>,
    instance: Option<String>,
    #[serde(default, rename = "inputSchema")]
    schema: Value,
}

#[derive(Deserialize)]
struct QueryLine {
    query: String,
    relevant: Vec<Label>,
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Label {
    server: String,
    name: String,
}

impl Label {
    fn dotted(&self) -> String {
        format!("{}.{}", self.server, self.name)
    }
}

pub(super) fn set(folder: &Path) -> Result<Set, LoadError> {
    let mut positions = HashMap::default();
    let documents = lines(&folder.join("tools.jsonl"), |tool: ToolLine| {
        let ToolLine { server, name, description, instance, schema } = tool;
        let document = Document::new(&server, &name, &description.unwrap_or_default());
        let label = Label { server, name };
        if positions.contains_key(&label) {
            return Err(LoadErrorKind::DuplicateTool(label.dotted()));
        }
        positions.insert(label, positions.len());
        Ok(match instance {
            Some(instance) => document.with_instance(&instance).with_schema(&schema),
            None => document.with_schema(&schema),
        })
    })?;
    let cases = lines(&folder.join("queries.jsonl"), |QueryLine { query, relevant }| {
        QueryError::check(&query).map_err(LoadErrorKind::Query)?;
        let position = |label: &Label| {
            positions.get(label).copied().ok_or_else(|| LoadErrorKind::UnknownTool(label.dotted()))
        };
        let mut relevant = relevant.iter().map(position).collect::<Result<Vec<_>, _>>()?;
        relevant.sort_unstable();
        relevant.dedup();
        if relevant.is_empty() {
            Err(LoadErrorKind::Unlabelled)
        } else {
            Ok(Case { query, relevant })
        }
    })?;
    Ok(Set { documents, cases })
}

fn lines<L: DeserializeOwned, T>(
    path: &Path,
    mut convert: impl FnMut(L) -> Result<T, LoadErrorKind>,
) -> Result<Vec<T>, LoadError> {
    let fault = |line, kind| LoadError { path: path.to_owned(), line, kind };
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_EVAL_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| fault(None, LoadErrorKind::Io(error)))?;
    if bytes.len() as u64 > MAX_EVAL_FILE_BYTES {
        return Err(fault(None, LoadErrorKind::TooLarge));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        let line = text.lines().position(|it| it.contains(char::REPLACEMENT_CHARACTER));
        return Err(fault(line.map(|index| index + 1), LoadErrorKind::Encoding));
    }
    let numbered = text.lines().zip(1..);
    let entries =
        numbered.filter(|(line, _)| !line.trim_ascii().is_empty()).map(|(line, number)| {
            let parsed = serde_json::from_str(line).map_err(LoadErrorKind::Json);
            parsed.and_then(&mut convert).map_err(|kind| fault(Some(number), kind))
        });
    let entries = entries.collect::<Result<Vec<_>, _>>()?;
    if entries.is_empty() { Err(fault(None, LoadErrorKind::Empty)) } else { Ok(entries) }
}
