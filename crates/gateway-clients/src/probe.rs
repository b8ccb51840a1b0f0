//! Asks the gateway's own parser what an entry means, whatever variables this process has.

use std::path::Path;

use gateway_config::{Environment, Launch, ServerEntry, ServerFile, Source};

use crate::json::Json;
use crate::needs::Needs;

/// The entry as it would be in `file` if it were on and its variables were set, or why it would
/// not work even then.
pub(crate) fn meaning(
    entry: &Json,
    file: &Path,
    environment: &Environment,
) -> Result<ServerEntry, String> {
    let mut entry = entry.clone();
    for key in ["disabled", "enabled", "envFile"] {
        entry.take(key);
    }
    let mut needs = Needs::default();
    needs.add_entry(&entry);
    // An address is a value that every key takes.
    let environment = needs
        .names()
        .fold(environment.clone(), |all, name| all.with_var(name, format!("http://{name}")));
    let entry = parse(entry, file, &environment)?;
    match entry.launch {
        Launch::Unusable(why) => Err(why.to_string()),
        _ => Ok(entry),
    }
}

/// Whether the entry, in any dialect, serves a gateway: this one or one with other files.
pub(crate) fn is_gateway(entry: &Json, environment: &Environment) -> bool {
    let mut bare = Json::EMPTY;
    for key in ["command", "args", "transport"] {
        // Without its server file, every gateway is taken for this one.
        let hide_file = &mut |word: &str| word.replace("--config", "--other");
        bare.set(key, entry.at(&[key]).map_strings(hide_file));
    }
    parse(bare, Path::new(""), environment).is_ok_and(|entry| entry.launch == Launch::Itself)
}

fn parse(entry: Json, file: &Path, environment: &Environment) -> Result<ServerEntry, String> {
    let text = Json::object([("mcpServers", Json::object([("it", entry)]))]).to_string();
    match ServerFile::parse(&Source::new(file, text), environment) {
        Ok(file) => file.servers().first().cloned().ok_or_else(String::new),
        Err(errors) => {
            let message = errors.first().map_or("", |error| &error.message);
            Err(message.trim_start_matches("server `it`: ").to_owned())
        }
    }
}
