//! The environment of a child process.

use std::collections::BTreeMap;

use gateway_policy::syntax::Node;

use super::entry::EntryReader;
use super::fields::{Problem, items, members};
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
        crate::env_file::read(&path).map_err(|(cause, help)| {
            let help = help
                .unwrap_or("correct `envFile`; a relative path starts at the server file's folder");
            Problem::unusable(node, format!("cannot use {}: {cause}", path.display()), help)
        })
    }
}
