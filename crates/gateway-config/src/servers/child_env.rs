//! The environment of a child process.

use std::collections::BTreeMap;

use gateway_policy::syntax::Node;

use super::entry::EntryReader;
use super::fields::{Problem, items, members};
use crate::Source;
use crate::environment::variable_key;

/// What a child gets without asking. The gateway's other variables may be other servers' secrets.
#[cfg(not(windows))]
pub(super) const INHERITED: &[&str] = &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"];
#[cfg(windows)]
pub(super) const INHERITED: &[&str] = &[
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATH",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "USERNAME",
    "USERPROFILE",
];

const MAX_ENV_FILE_BYTES: usize = 256 << 10;

impl EntryReader<'_, '_> {
    /// The inherited variables and those in `env_vars`, then `envFile`, then `env`.
    pub(super) fn child_env(&mut self) -> Result<Vec<(String, String)>, Problem> {
        let (fields, environment) = (self.fields, self.variables.environment);
        let forwarded = items(fields.get("env_vars"))?.iter();
        let forwarded = forwarded.filter_map(|item| item.get("name").unwrap_or(item).as_str());
        let mut pairs: Vec<_> = (INHERITED.iter().copied().chain(forwarded))
            .filter_map(|name| Some((name.to_owned(), environment.var(name)?.to_owned())))
            .collect();
        if let Some(node) = fields.first(&["envFile"]) {
            pairs.extend(self.env_file(node)?);
        }
        let alias = fields.get("environment").filter(|node| node.as_object().is_some());
        for node in members(fields.get("env").or(alias)).map_err(Problem::malformed)? {
            pairs.push((node.key().to_owned(), self.text(node)?));
        }
        let env: BTreeMap<_, _> =
            pairs.into_iter().map(|(name, value)| (variable_key(&name), value)).collect();
        env.iter().for_each(|(name, value)| self.secrets.add_named(name, value));
        Ok(env.into_iter().collect())
    }

    fn env_file(&mut self, node: &Node) -> Result<Vec<(String, String)>, Problem> {
        let path = self.path(node)?;
        let problem = |cause: &str, help: &str| {
            Problem::unusable(node, format!("cannot use {}: {cause}", path.display()), help)
        };
        let help = "correct `envFile`; a relative path starts at the server file's folder";
        let source = Source::read(&path).map_err(|error| problem(&error.to_string(), help))?;
        if source.text().len() > MAX_ENV_FILE_BYTES {
            return Err(problem(&format!("it is over {} KiB", MAX_ENV_FILE_BYTES >> 10), help));
        }
        parse_env_file(source.text()).map_err(|line| {
            problem(&format!("line {line} is malformed"), "write NAME=value, and close each quote")
        })
    }
}

/// Reads `NAME=value` lines, or returns the number of the first malformed one.
///
/// The dotenv crates expand `$` from the process's own environment, which would bypass
/// [`Environment`](crate::Environment) and damage passwords. Here values are literal.
fn parse_env_file(text: &str) -> Result<Vec<(String, String)>, usize> {
    let mut pairs = Vec::new();
    let text = text.replace("\r\n", "\n");
    let mut lines = text.split(['\n', '\r']).zip(1..);
    while let Some((line, number)) = lines.next() {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (name, written) = line.trim_start_matches("export ").split_once('=').ok_or(number)?;
        let name = name.trim();
        if name.is_empty() || name.contains(char::is_whitespace) {
            return Err(number);
        }
        let mut characters = written.trim_start().chars();
        let value = match characters.next() {
            Some(quote @ ('"' | '\'')) => {
                let later = lines.by_ref().flat_map(|(line, _)| "\n".chars().chain(line.chars()));
                unquote(characters.chain(later), quote).ok_or(number)?
            }
            _ => written.split(" #").next().unwrap_or_default().trim().to_owned(),
        };
        pairs.push((name.to_owned(), value));
    }
    Ok(pairs)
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
