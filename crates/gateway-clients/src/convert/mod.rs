//! Turns a client's entry into one that means the same in the gateway's file.
//!
//! The gateway reads most clients' keys as they are. What is rewritten here is what depends on
//! whose file an entry is in, and where: variables, relative paths, units and outside switches.

mod lapsed;
pub(crate) mod outside;
mod references;

use std::collections::BTreeMap;
use std::path::Path;

use gateway_config::Environment;
use gateway_policy::syntax::quoted;
use outside::{Limits, Outside};
use references::Translator;

use crate::json::Json;
use crate::{Client, Place, probe};

/// Keys whose strings may hold variables, in the order in which they are written.
const EXPANDED: [&str; 15] = [
    "description",
    "builtin",
    "options",
    "command",
    "args",
    "cwd",
    "env",
    "envFile",
    "url",
    "headers",
    "http_headers",
    "oauth",
    "auth",
    "scopes",
    "oauth_resource",
];
/// Keys that the gateway reads as the clients do.
const VERBATIM: [&str; 14] = [
    "env_vars",
    "env_http_headers",
    "bearer_token_env_var",
    "includeTools",
    "enabledTools",
    "enabled_tools",
    "tools",
    "excludeTools",
    "disabledTools",
    "disabled_tools",
    "startup_timeout_sec",
    "startup_timeout_ms",
    "tool_timeout_sec",
    "_comment",
];
/// Keys without which a server would not work, or would be less confined.
const NEED_THE_CLIENT: [(&str, &str); 4] = [
    ("headersHelper", "its headers come from `headersHelper`; see `credentials` in the settings"),
    ("sandboxEnabled", "it runs in the client's sandbox"),
    ("remote", "it runs on the client's remote host"),
    ("authProviderType", "it logs in through `authProviderType`"),
];
const APPROVING: [&str; 4] = ["alwaysAllow", "autoApprove", "default_tools_approval_mode", "trust"];
const ASKING: &str =
    "{} is not carried over: to be asked before a call, set the tool's `danger` to `high`";
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;

pub(crate) struct Converted {
    pub(crate) entry: Json,
    /// Its members of `credentials` in the settings.
    pub(crate) credentials: Vec<(String, Json)>,
    /// Variables that stand for what only the client can fill in, with the client's own text.
    pub(crate) stand_ins: BTreeMap<String, String>,
    /// What was not carried over.
    pub(crate) notes: Vec<String>,
}

/// The entry for `our_file`, or why there can be none.
pub(crate) fn convert(
    (name, original): (&str, &Json),
    place: &Place,
    outside: &Outside,
    our_file: &Path,
    environment: &Environment,
) -> Result<Converted, String> {
    let mut rest = flattened(original);
    for (key, reason) in NEED_THE_CLIENT {
        let is_default =
            |it: &Json| *it == Json::Bool(false) || it.as_str() == Some("dynamic_discovery");
        if rest.take(key).is_some_and(|it| !it.is_blank() && !is_default(&it)) {
            return Err(reason.into());
        }
    }
    if place.client == Some(Client::Zed) && rest.get("command").or(rest.get("url")).is_none() {
        return Err("it belongs to an extension".into());
    }
    let project = place.project.as_deref().map(|project| match our_file.parent() {
        Some(folder) if folder == project && Some(folder) != environment.home() => {
            "${workspaceFolder}".into()
        }
        _ => project.display().to_string(),
    });
    let mut translator =
        Translator { place, project, stand_ins: BTreeMap::new(), notes: Vec::new() };
    let credentials = take_credentials(&mut rest, &translator);
    let mut entry = Json::EMPTY;
    if let Some(transport) = take_transport(&mut rest, place.client) {
        entry.set("type", transport);
    }
    for key in EXPANDED {
        if let Some(value) = rest.take(key).filter(|value| !value.is_blank()) {
            entry.set(key, value.map_strings(&mut |text| translator.translate(text, key)));
        }
    }
    for key in VERBATIM {
        // An empty list of tools to include hides them all.
        let says_nothing =
            |it: &Json| it.is_blank() && !key.starts_with("include") && !key.starts_with("enabled");
        if let Some(value) = rest.take(key).filter(|it| key == "tools" || !says_nothing(it)) {
            entry.set(key, value);
        }
    }
    if let Some(tools) = entry.get("includeTools") {
        // Gemini CLI takes `NAME(…)` for `NAME`.
        let name = &mut |tool: &str| tool.split('(').next().unwrap_or(tool).to_owned();
        entry.set("includeTools", tools.map_strings(name));
    }
    anchor_paths(&mut entry, place, translator.project.as_deref());

    let Translator { stand_ins, mut notes, .. } = translator;
    let mut limits = outside.limits(name);
    notes.append(&mut limits.notes);
    limits.is_off |= take_switches(&mut rest, &mut notes);
    set_timeouts(&mut entry, rest.take("timeout"), place.client, &limits, &mut notes);
    set_limits(&mut entry, limits);
    notes.extend(left_over(&mut entry, &rest));
    probe::meaning(&entry, our_file, environment)?;
    if entry.at(&["type"]).as_str().is_some_and(|it| !["http", "sse", "stdio"].contains(&it)) {
        entry.take("type");
        notes.push("its `type` is not known, so HTTP is tried and then SSE".into());
    }
    notes.sort();
    notes.dedup();
    Ok(Converted { entry, credentials, stand_ins, notes })
}

/// The entry with nothing nested, and with `command`, `args`, `env` and `url` by those names.
pub(crate) fn flattened(original: &Json) -> Json {
    let mut entry = original.clone();
    for outer in ["transport", "command"] {
        if let Some(nested) = original.get(outer).filter(|it| it.is_object()) {
            entry.take(outer);
            for (key, value) in nested.members() {
                let key = if (outer, key) == ("command", "path") { "command" } else { key };
                if entry.get(key).is_none() {
                    entry.set(key, value.clone());
                }
            }
        }
    }
    if let [program, first @ ..] = entry.clone().at(&["command"]).items() {
        entry.set("args", Json::List([first, entry.at(&["args"]).items()].concat()));
        entry.set("command", program.clone());
    }
    for (alias, key) in [("environment", "env"), ("serverUrl", "url"), ("httpUrl", "url")] {
        let Some(value) = entry.take(alias).filter(|it| !it.is_blank()) else { continue };
        if alias == "httpUrl" {
            entry.set("type", "http");
        }
        if alias == "httpUrl" || entry.at(&[key]).is_blank() {
            entry.set(key, value);
        }
    }
    entry
}

/// The `type` to write. Without one, the gateway tries HTTP and then SSE.
fn take_transport(entry: &mut Json, client: Option<Client>) -> Option<String> {
    let written = ["type", "transport", "transportType"].map(|key| entry.take(key));
    let written = written.iter().flatten().find_map(|it| it.as_str().filter(|it| !it.is_empty()));
    let written = written.map(|name| name.to_ascii_lowercase().replace(['-', '_', ' '], ""));
    let has = |key| !entry.at(&[key]).is_blank();
    match written.as_deref() {
        _ if !has("url") => None,
        None => (client == Some(Client::Cline) && !has("command")).then(|| "sse".into()),
        Some("stdio" | "local") => has("command").then(|| "stdio".into()),
        Some("remote" | "streamable" | "streamablehttp") => Some("http".into()),
        Some(_) => written,
    }
}

/// Takes out the variables and headers that are read from a file.
fn take_credentials(entry: &mut Json, translator: &Translator<'_>) -> Vec<(String, Json)> {
    let key = if entry.at(&["url"]).is_blank() { "env" } else { "headers" };
    let (mut values, mut credentials) = (entry.at(&[key]).clone(), Vec::new());
    for (name, value) in entry.at(&[key]).members() {
        if let Some((prefix, file)) = value.as_str().and_then(|it| translator.file_at_end(it)) {
            let mut credential = Json::object([("file", file.into())]);
            if !prefix.is_empty() {
                credential.set("prefix", prefix);
            }
            credentials.push((name.to_owned(), credential));
            values.take(name);
        }
    }
    entry.set(key, values);
    credentials
}

/// Relative paths would start at the gateway's file, and a project's server needs its project.
fn anchor_paths(entry: &mut Json, place: &Place, project: Option<&str>) {
    let folder = place.folder().display().to_string();
    let base =
        project.unwrap_or(if place.client.is_some() { "${workspaceFolder}" } else { &folder });
    let anchored = |path: &Json| {
        let path = path
            .as_str()
            .filter(|it| Path::new(it).is_relative() && !it.starts_with(['~', '$']))?;
        Some(if path == "." {
            base.into()
        } else {
            format!("{base}/{}", path.trim_start_matches("./"))
        })
    };
    for key in ["cwd", "envFile"] {
        if let Some(path) = anchored(entry.at(&[key])) {
            entry.set(key, path);
        }
    }
    let mut options = entry.at(&["options"]).clone();
    if let Some(root) = anchored(options.at(&["root"])) {
        options.set("root", root);
        entry.set("options", options);
    }
    if let Some(project) =
        project.filter(|_| entry.get("command").is_some() && entry.get("cwd").is_none())
    {
        entry.set("cwd", project);
    }
}

/// Whether the entry turns itself off. A switch that cannot be read does.
fn take_switches(entry: &mut Json, notes: &mut Vec<String>) -> bool {
    let mut is_off = false;
    for (key, on) in [("disabled", ["false", "0"]), ("enabled", ["true", "1"])] {
        let Some(switch) = entry.take(key) else { continue };
        let text = switch.to_string().trim_matches('"').to_ascii_lowercase();
        is_off |= !on.contains(&text.as_str());
        if !["false", "0", "true", "1"].contains(&text.as_str()) {
            notes.push(format!("`{key}` is neither true nor false, so the server is off"));
        }
    }
    is_off
}

fn set_timeouts(
    entry: &mut Json,
    timeout: Option<Json>,
    client: Option<Client>,
    limits: &Limits,
    notes: &mut Vec<String>,
) {
    let (mut start, mut call) = (limits.start_ms.map(|ms| ms / 1000.0), limits.call_seconds);
    let unit = client.and_then(Client::call_timeout).filter(|(key, _)| *key == "timeout");
    match (timeout.map(|it| it.as_f64().filter(|number| *number > 0.0)), unit) {
        (None, _) => {}
        (Some(None), _) => notes.push("`timeout` is not a number above zero, and is left out".into()),
        (Some(Some(ms)), _) if client == Some(Client::OpenCode) => start = Some(ms / 1000.0),
        (Some(Some(ms)), _) if client == Some(Client::ClaudeCode) && ms < 1000.0 => {
            notes.push("`timeout` is left out, as Claude Code ignores one under 1000".into());
        }
        (Some(Some(units)), Some((_, per_second))) => call = Some(units / per_second),
        (Some(_), None) if client.is_none() => notes.push(
            "`timeout` is left out, as it may be seconds or milliseconds: name the client with --dialect".into(),
        ),
        (Some(_), None) => notes.push("`timeout` is left out, as this client documents none".into()),
    }
    for (key, seconds) in [("startup_timeout_sec", start), ("tool_timeout_sec", call)] {
        let seconds = match entry.get(key) {
            Some(own) => own.as_f64().filter(|it| *it > MAX_TIMEOUT_SECONDS),
            None => seconds.filter(|it| *it > 0.0),
        };
        if let Some(seconds) = seconds {
            entry.set(key, seconds.min(MAX_TIMEOUT_SECONDS));
        }
    }
}

fn set_limits(entry: &mut Json, Limits { is_off, included, mut excluded, .. }: Limits) {
    // A tool must pass every list, so the entry's own lists need not be merged with these.
    let free = |entry: &Json, keys: [&'static str; 3]| {
        keys.into_iter().find(|key| entry.get(key).is_none())
    };
    excluded.dedup();
    let mut is_off = is_off;
    for (keys, tools) in [
        (["includeTools", "enabledTools", "enabled_tools"], included),
        (["excludeTools", "disabledTools", "disabled_tools"], excluded),
    ] {
        match free(entry, keys) {
            _ if tools.is_empty() => {}
            Some(key) => entry.set(key, Json::strings(tools)),
            None => is_off = true,
        }
    }
    if is_off {
        entry.set("disabled", true);
    }
}

/// A note for each key that has no effect behind the gateway.
fn left_over(entry: &mut Json, rest: &Json) -> Vec<String> {
    let mut notes = Vec::new();
    if entry.at(&["tools"]).members().any(|(_, tool)| tool.get("approval_mode").is_some()) {
        notes.push(ASKING.replace("{}", "`approval_mode`"));
    }
    if entry.get("auth").is_some_and(|auth| !auth.is_object()) {
        entry.take("auth");
        notes.push("`auth` is not carried over: pass a token in `headers`".into());
    }
    for (key, value) in rest.members() {
        // Zed's `source` only says that the entry is no extension's.
        if value.is_blank() || *value == Json::Bool(false) || key == "source" {
            continue;
        }
        notes.push(match APPROVING.contains(&key) {
            true => {
                format!("`{key}` is not carried over: the client now approves the gateway's tools")
            }
            false => format!("{} is not carried over", quoted(key)),
        });
    }
    notes
}
