//! Which environment variables the gateway's files use.

use std::collections::BTreeMap;

use gateway_config::variables_in;

use crate::json::Json;

/// What the gateway fills in by itself, or has in any session.
const GIVEN: [&str; 12] = [
    "CLAUDE_PROJECT_DIR",
    "HOME",
    "LOGNAME",
    "PATH",
    "SHELL",
    "USER",
    "USERPROFILE",
    "pathSeparator",
    "userHome",
    "workspaceFolder",
    "workspaceFolderBasename",
    "workspaceRoot",
];

/// Each variable, and whether a server is off without it.
#[derive(Debug, Default)]
pub(crate) struct Needs(pub(crate) BTreeMap<String, bool>);

impl Needs {
    pub(crate) fn add_entry(&mut self, entry: &Json) {
        self.add_references(entry);
        for item in entry.at(&["env_vars"]).items() {
            self.add(item.get("name").unwrap_or(item).as_str().unwrap_or_default(), false);
        }
        let headers = entry.at(&["env_http_headers"]).members().map(|(_, name)| name);
        for name in headers.chain(entry.get("bearer_token_env_var")).filter_map(Json::as_str) {
            self.add(name, true);
        }
    }

    /// Of the credentials, only those of the servers that are `wanted`.
    pub(crate) fn add_settings(&mut self, settings: &Json, wanted: impl Fn(&str) -> bool) {
        self.add_references(settings.at(&["audit"]));
        for (_, credentials) in settings.at(&["credentials"]).members().filter(|it| wanted(it.0)) {
            self.add_references(credentials);
            for (_, credential) in credentials.members() {
                self.add(credential.at(&["env"]).as_str().unwrap_or_default(), true);
            }
        }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    fn add_references(&mut self, value: &Json) {
        value.map_strings(&mut |text| {
            variables_in(text).into_iter().for_each(|(name, always)| self.add(name, always));
            String::new()
        });
    }

    fn add(&mut self, name: &str, is_required: bool) {
        if is_variable_name(name) && !GIVEN.contains(&name) {
            *self.0.entry(name.to_owned()).or_default() |= is_required;
        }
    }
}

/// Names are printed, and people put a token where its variable's name belongs.
pub(crate) fn is_variable_name(text: &str) -> bool {
    let has = |is: fn(&u8) -> bool| text.as_bytes().iter().any(is);
    let is_token_like = text.len() >= 16 && has(u8::is_ascii_lowercase) && has(u8::is_ascii_digit);
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !is_token_like
}
