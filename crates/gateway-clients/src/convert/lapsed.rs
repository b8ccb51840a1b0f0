//! Claude Code's rules and hooks that name a server's tools, and so miss them behind the gateway.

use std::path::{Path, PathBuf};

use gateway_config::Environment;
use gateway_policy::syntax::quoted;

use super::outside::after;
use crate::document::Document;
use crate::import::is_same_file;
use crate::in_tool_names;
use crate::json::Json;

/// The most projects whose settings are read, beside the working directory.
const MAX_PROJECTS: usize = 4096;
pub(super) const PROJECT_SETTINGS: [&str; 2] =
    [".claude/settings.json", ".claude/settings.local.json"];

/// The settings of the projects in which a user-wide server is used.
#[derive(Default)]
pub(super) struct Projects {
    files: Vec<(PathBuf, Json)>,
    /// Notes on those that were not read.
    unread: Vec<String>,
}

impl Projects {
    /// `root` is `.claude.json`. Files in `known` are left out, as in the home folder.
    pub(super) fn read(root: &Json, known: &[PathBuf], environment: &Environment) -> Self {
        let (mut projects, cwd) = (Self::default(), environment.cwd());
        let listed = root.at(&["projects"]).members().map(|(folder, _)| Path::new(folder));
        let mut listed = listed.filter(|it| it.is_absolute() && !is_same_file(it, cwd));
        for folder in [cwd].into_iter().chain(listed.by_ref().take(MAX_PROJECTS)) {
            for path in PROJECT_SETTINGS.map(|name| folder.join(name)) {
                if !folder.is_dir() || known.iter().any(|it| is_same_file(it, &path)) {
                    continue;
                }
                let document = Document::open(&path, environment);
                match document.and_then(|it| it.map(|it| it.value()).transpose()) {
                    Ok(settings) => projects.files.extend(settings.map(|it| (path, it))),
                    Err(_) => projects.unread.push(format!(
                        "{} cannot be read; any rule or hook in it is not carried over",
                        path.display()
                    )),
                }
            }
        }
        if listed.next().is_some() {
            let note = format!("only the settings of the first {MAX_PROJECTS} projects were read");
            projects.unread.push(note);
        }
        projects
    }

    /// One entry serves every project, so it can hold no one project's rules.
    pub(super) fn notes(&self, server: &str) -> Vec<String> {
        let mut notes = self.unread.clone();
        for (path, settings) in &self.files {
            notes.extend(rules(settings, "deny", server).map(|rule| {
                format!(
                    "{rule} in `permissions.deny` of {} is not carried over: deny it in the gateway's rules",
                    path.display()
                )
            }));
            notes.extend(asks_and_hooks(path, settings, server));
        }
        notes
    }
}

/// Patterns for the tools of `server` that a permission rule covers.
pub(super) fn tools(rule: &str, server: &str) -> Vec<String> {
    let whole = format!("mcp__{}", in_tool_names(server));
    match rule == whole {
        true => vec!["*".to_owned()],
        false if rule.starts_with("mcp__") => after(&format!("{whole}__"), rule),
        false => Vec::new(),
    }
}

/// A note for each `ask` rule and each hook on the tools of `server`.
pub(super) fn asks_and_hooks(path: &Path, settings: &Json, server: &str) -> Vec<String> {
    let file = path.display();
    let asking =
        |rule| super::ASKING.replace("{}", &format!("{rule} in `permissions.ask` of {file}"));
    let mut notes: Vec<_> = rules(settings, "ask", server).map(asking).collect();
    for (event, groups) in settings.at(&["hooks"]).members() {
        let matchers = groups.items().iter().filter_map(|it| it.get("matcher")?.as_str());
        notes.extend(matchers.filter(|it| singles_out(it, server)).map(|matcher| {
            let (event, matcher) = (quoted(event), quoted(matcher));
            format!(
                "the {event} hook for {matcher} in {file} does not match calls through the gateway"
            )
        }));
    }
    notes
}

fn rules<'a>(settings: &'a Json, list: &str, server: &'a str) -> impl Iterator<Item = String> {
    let rules = settings.at(&["permissions", list]).texts();
    rules.filter(move |rule| !tools(rule, server).is_empty()).map(quoted)
}

/// Whether a matcher, a regular expression, is for tools of `server` and not for every MCP tool.
/// The tools' names are unknown here, so in doubt it is.
fn singles_out(matcher: &str, server: &str) -> bool {
    let name = in_tool_names(server);
    let mut words = matcher.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c));
    let is_named = words.any(|word| word.split("__").any(|part| part == name));
    let covers = |choice: &str| {
        let any = [".*", ".+", r"\w+", r"\w*", "[^_]+"];
        let glob = any.iter().fold(choice.to_owned(), |glob, any| glob.replace(any, "*"));
        let glob = glob.replace(['^', '$', '(', ')', '\\', ' '], "");
        let is_for_all = glob.trim_start_matches("mcp").chars().all(|c| "*_".contains(c));
        glob.contains("__") && !is_for_all && !after(&format!("mcp__{name}__"), &glob).is_empty()
    };
    (is_named && matcher.contains("__")) || matcher.split('|').any(covers)
}
