//! The `PreToolUse` hook by which Claude Code, and not the model, says which agent is calling.

use std::path::PathBuf;

use gateway_config::Environment;

use super::Install;
use crate::convert::outside::claude_folder;
use crate::document::Document;
use crate::json::Json;
use crate::{Error, Scope, in_tool_names};

const KEYS: [&str; 2] = ["hooks", "PreToolUse"];

/// A project's hook holds this machine's paths, so it goes in the settings that are not shared.
pub(super) fn file(scope: Scope, environment: &Environment) -> Option<PathBuf> {
    match scope {
        Scope::User => Some(claude_folder(environment)?.join("settings.json")),
        Scope::Project => Some(environment.cwd().join(".claude/settings.local.json")),
    }
}

/// A sub-agent that is one of `agents` has its own rules, and any other those of `agent`.
pub(super) fn command(
    install: &Install,
    name: &str,
    agent: &str,
    agents: &[&str],
) -> Option<String> {
    let program = install.program.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let words = [&program, "hook", "claude-code", "--server", name, "--default-agent", agent];
    let own = agents.iter().filter(|it| **it != agent).map(|it| format!("{it}={it}"));
    let maps = own.chain([format!("*={agent}")]).flat_map(|map| ["--map".to_owned(), map]);
    let words: Vec<_> = words.map(String::from).into_iter().chain(maps).collect();
    Some(format!("{} || exit 2", shlex::try_join(words.iter().map(String::as_str)).ok()?))
}

/// Whether some hook runs a command that `is_wanted`, for calls to the gateway called `name`.
pub(super) fn exists(settings: &Json, name: &str, is_wanted: impl Fn(&str) -> bool) -> bool {
    let mut groups = settings.at(&KEYS).items().iter();
    groups.any(|group| {
        group.at(&["matcher"]).as_str() == Some(&matcher(name))
            && group.at(&["hooks"]).items().iter().filter_map(command_of).any(&is_wanted)
    })
}

pub(super) fn add(settings: &mut Document, name: &str, command: &str) -> Result<(), Error> {
    let hook = [("type", "command"), ("command", command), ("onFailure", "block")];
    let hooks = Json::List(vec![Json::object(hook.map(|(key, text)| (key, text.into())))]);
    settings.push(&KEYS, &[Json::object([("matcher", matcher(name).into()), ("hooks", hooks)])])
}

/// Other hooks that were put in its group stay.
pub(super) fn remove(settings: &mut Document, command: &str) -> Result<(), Error> {
    for group in settings.value()?.at(&KEYS).items() {
        let hooks = group.at(&["hooks"]).items();
        let others = hooks.iter().filter(|hook| command_of(hook) != Some(command));
        let others: Vec<_> = others.cloned().collect();
        if others.len() < hooks.len() {
            settings.pull(&KEYS, group)?;
            if !others.is_empty() {
                let mut group = group.clone();
                group.set("hooks", Json::List(others));
                settings.push(&KEYS, &[group])?;
            }
        }
    }
    Ok(())
}

fn command_of(hook: &Json) -> Option<&str> {
    hook.get("command")?.as_str()
}

fn matcher(name: &str) -> String {
    format!("mcp__{}__.*", in_tool_names(name))
}
