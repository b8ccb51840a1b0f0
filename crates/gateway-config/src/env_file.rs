//! Files of `NAME=value` lines.

use std::path::Path;

use gateway_policy::{Diagnostic, Diagnostics, Severity};

use crate::{Environment, Source};

const MAX_BYTES: usize = 256 << 10;

impl Environment {
    /// Adds the variables in this file that are not set yet. It is no error if there is no such file.
    pub fn with_env_file(self, path: impl AsRef<Path>) -> Result<Self, Diagnostics> {
        let path = self.expand_path(path.as_ref());
        // A Python environment is often a folder named `.env`.
        if !path.exists() || path.is_dir() {
            return Ok(self);
        }
        let unusable = |(cause, help): Unusable| {
            Diagnostic::new(Severity::Error, cause, help.unwrap_or("mend or remove it"))
                .with_file(&path)
        };
        let mut pairs = read(&path).map_err(unusable)?;
        pairs.retain(|(name, _)| self.var(name).is_none());
        Ok(pairs
            .into_iter()
            .fold(self, |environment, (name, value)| environment.with_var(name, value)))
    }
}

/// The cause, with what to do if that lies within the file.
type Unusable = (String, Option<&'static str>);

pub(crate) fn read(path: &Path) -> Result<Vec<(String, String)>, Unusable> {
    let source = Source::read(path, gateway_policy::syntax::MAX_BYTES)
        .map_err(|error| (error.to_string(), None))?;
    if source.text().len() > MAX_BYTES {
        return Err((format!("it is over {} KiB", MAX_BYTES >> 10), None));
    }
    let help = Some("write NAME=value, and end a quoted value at its closing quote");
    parse(source.text()).map_err(|line| (format!("line {line} is malformed"), help))
}

/// Reads `NAME=value` lines, or returns the number of the first malformed one.
///
/// The dotenv crates expand `$` from the process's own environment, which would bypass
/// [`Environment`] and damage passwords. Here values are literal.
fn parse(text: &str) -> Result<Vec<(String, String)>, usize> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // Files that were joined have a byte-order mark where each began.
    let is_blank = |it: char| it.is_whitespace() || it == '\u{feff}';
    let (mut pairs, mut rest) = (Vec::new(), text.trim_start_matches(is_blank));
    while !rest.is_empty() {
        if rest.starts_with('#') {
            rest = split_line(rest).1.trim_start_matches(is_blank);
            continue;
        }
        let number = || text.matches('\n').count() - rest.matches('\n').count() + 1;
        let (name, value, after) = assignment(rest).ok_or_else(number)?;
        pairs.push((name.to_owned(), value));
        rest = after.trim_start_matches(is_blank);
    }
    Ok(pairs)
}

/// The name and value that `text` begins with, and the lines after them.
fn assignment(text: &str) -> Option<(&str, String, &str)> {
    let (line, after) = split_line(text);
    let (name, written) = line.split_once('=')?;
    let ([name] | ["export", name]) = Vec::from_iter(name.split_whitespace())[..] else {
        return None;
    };
    let mut characters = text.get(line.len() - written.trim_start().len()..)?.chars();
    let Some(quote @ ('"' | '\'')) = characters.next() else {
        let comment = [" #", "\t#"].into_iter().filter_map(|mark| written.find(mark)).min();
        let value = written.get(..comment.unwrap_or(written.len()))?;
        return Some((name, value.trim().to_owned(), after));
    };
    let value = unquote(&mut characters, quote)?;
    // In `"pa"ss"` the value was meant to go on, and must not be cut short unnoticed.
    let (tail, after) = split_line(characters.as_str());
    matches!(tail.trim_start().chars().next(), None | Some('#')).then_some((name, value, after))
}

fn split_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

/// The text up to the closing `quote`. Double quotes allow `\n`, `\"` and `\\`.
fn unquote(mut characters: impl Iterator<Item = char>, quote: char) -> Option<String> {
    let mut value = String::new();
    loop {
        match characters.next()? {
            character if character == quote => return Some(value),
            '\\' if quote == '"' => match characters.next()? {
                'n' => value.push('\n'),
                escaped @ ('"' | '\\') => value.push(escaped),
                other => value.extend(['\\', other]),
            },
            character => value.push(character),
        }
    }
}
