//! Takes over an entry for the gateway that a client has already, so that it never has a second
//! one with other rules.

use std::path::Path;

use gateway_config::Environment;
use gateway_policy::syntax::quoted;

use crate::convert::flattened;
use crate::import::is_same_file;
use crate::json::Json;
use crate::needs::is_variable_name;
use crate::{Error, Place, Plan, probe};

/// The value of a flag in an earlier entry for the gateway.
pub(super) fn flag(entry: &Json, flag: &str) -> Option<String> {
    let entry = flattened(entry);
    let mut words = entry.at(&["args"]).texts();
    let word = words.find(|word| word.split('=').next() == Some(flag))?;
    word.split_once('=').map(|(_, value)| value).or(words.next()).map(Into::into)
}

/// An entry's words up to the gateway's program, as in `uvx agent-mcp-gateway`, and those after it.
pub(super) fn command_line(entry: &Json, environment: &Environment) -> (Vec<String>, Vec<String>) {
    let entry = flattened(entry);
    let words = entry.at(&["command"]).as_str().into_iter().chain(entry.at(&["args"]).texts());
    let (mut words, mut launcher) = (words.map(String::from), Vec::new());
    for word in words.by_ref() {
        launcher.push(word);
        if probe::is_gateway(&Json::object([("command", Json::strings(&launcher))]), environment) {
            break;
        }
    }
    (launcher, words.filter(|word| word != "--").collect())
}

impl Plan {
    /// The name of the entry to write: `name`, unless the client's gateway has another one and the
    /// user did not insist.
    pub(super) fn name_to_use(
        &self,
        (name, is_chosen): (&str, bool),
        places: &[Place],
        hosts: &[Place],
    ) -> Result<String, Error> {
        let mut found = Vec::new();
        for place in places {
            let root = self.value(&place.path)?;
            let entries = root.at(&place.keys).members();
            let gateways = entries.filter(|(_, it)| probe::is_gateway(it, &self.environment));
            found.extend(gateways.map(|(name, _)| (place, name.to_owned())));
        }
        let mut in_hosts = found.iter().filter(|(place, _)| hosts.contains(place));
        let name = match in_hosts.clone().next() {
            Some((_, first)) if !is_chosen && in_hosts.all(|(_, it)| it == first) => first,
            _ => name,
        };
        for host in hosts.iter().filter(|host| !found.contains(&(*host, name.to_owned()))) {
            let own = found.iter().filter(|(place, _)| *place == host);
            let own = Vec::from_iter(own.map(|(_, name)| quoted(name))).join(", ");
            if !own.is_empty() {
                let message = format!("the client has the gateway already, as {own}");
                let help = "say with --name which entry to take over, or remove it";
                return Err(Error::in_file(&host.path, message, help));
            }
            if let Some((place, other)) = found.iter().find(|(place, _)| !hosts.contains(place)) {
                let message = format!("the client has the gateway already, as {}", quoted(other));
                let help = format!("move that entry to {}, or remove it", host.path.display());
                return Err(Error::in_file(&place.path, message, &help));
            }
        }
        Ok(name.to_owned())
    }

    /// Fails if rewriting `old`, the entry so far, would lose its agent, variables or files.
    pub(super) fn check_adoptable(&self, old: &Json, host: &Path) -> Result<(), Error> {
        let hides_settings = |word: &String| {
            [" --", "GATEWAY_", "&&", ";"].iter().any(|it| word.contains(it))
                || word.starts_with("--env-file")
                || word.split_once('=').is_some_and(|(name, _)| is_variable_name(name))
        };
        if command_line(old, &self.environment).0.iter().any(hides_settings) {
            let message = "its entry for the gateway has flags or variables inside a command line";
            let help = "write the flags in `args` and the variables in `env`, and install again";
            return Err(Error::in_file(host, message, help));
        }
        let entry = flattened(old);
        let expand = |path: &str| self.environment.expand_path(path.as_ref());
        let folder = flag(old, "--directory").or(entry.at(&["cwd"]).as_str().map(Into::into));
        let folder = folder.as_deref().map(expand);
        for (kind, ours) in self.files.all() {
            let (name, variable) = (kind.flag(), kind.variable());
            let named = flag(old, name).or(entry.at(&["env", variable]).as_str().map(Into::into));
            let path = match (named.as_deref().filter(|it| !it.is_empty()), &folder) {
                (Some(named), Some(folder)) if !named.starts_with('~') => folder.join(named),
                (Some(named), _) => expand(named),
                (None, Some(folder)) if flag(old, "--config").is_none() => {
                    let mut found = ["", "config"].map(|it| folder.join(it).join(kind.file_name()));
                    found.sort_by_key(|it| !it.is_file());
                    let [first, _] = found;
                    first
                }
                (None, _) => continue,
            };
            let is_fixed =
                |it: &str| it.is_empty() || it.starts_with('~') || Path::new(it).is_absolute();
            if is_same_file(&path, ours) {
                continue;
            } else if path.is_file() {
                let message = "its entry for the gateway names another file than this command uses";
                let help = format!("pass {name} {}, or take that out of the entry", path.display());
                return Err(Error::in_file(host, message, &help));
            } else if named.is_some_and(|it| !is_fixed(&it) || it.contains("${")) {
                let message = format!(
                    "its entry for the gateway has a path for {name} or {variable} that only the client can resolve"
                );
                let help = format!("write the full path there, and pass the same with {name}");
                return Err(Error::in_file(host, message, &help));
            }
        }
        Ok(())
    }
}
