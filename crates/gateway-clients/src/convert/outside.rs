//! What a client says about a server from outside its entry.

use std::path::{Path, PathBuf};

use gateway_config::Environment;
use gateway_policy::Pattern;

use super::lapsed::{self, PROJECT_SETTINGS, Projects};
use crate::document::Document;
use crate::json::Json;
use crate::place::{folder_in, project_key};
use crate::{Client, Error, Place, Scope, in_tool_names};

#[derive(Default)]
pub(super) struct Limits {
    pub(super) is_off: bool,
    pub(super) included: Vec<String>,
    pub(super) excluded: Vec<String>,
    pub(super) start_ms: Option<f64>,
    pub(super) call_seconds: Option<f64>,
    pub(super) notes: Vec<String>,
}

/// The files that have a say in one list, the most general first.
pub(crate) struct Outside {
    client: Option<Client>,
    files: Vec<Json>,
    /// Where each of those is.
    paths: Vec<PathBuf>,
    projects: Projects,
    project: String,
    is_user_wide: bool,
    /// Gemini CLI's `mcp-server-enablement.json`.
    enablement: Json,
    start_ms: Option<f64>,
}

/// The folder of Claude Code's settings for a user.
pub(crate) fn claude_folder(environment: &Environment) -> Option<PathBuf> {
    Some(folder_in(environment, "CLAUDE_CONFIG_DIR", environment.home()?.join(".claude")))
}

impl Outside {
    /// A file that cannot be read is an error, since it may hold a restriction.
    pub(crate) fn read(
        place: &Place,
        root: &Json,
        environment: &Environment,
    ) -> Result<Self, Error> {
        let read = |path: &Path| {
            Document::open(path, environment)?.map_or(Ok(Json::Null), |it| it.value())
        };
        let user =
            place.client.map(|client| client.places(Scope::User, environment)).unwrap_or_default();
        // A file that was only copied here has nothing to do with this user's settings.
        let is_in_use = place.project.is_some() || user.iter().any(|it| it.path == place.path);
        let managed = user.iter().find(|it| it.is_foreign).map(|it| it.folder().to_owned());
        let mut paths: Vec<_> = user.into_iter().rev().map(|it| it.path).collect();
        let mut enablement = None;
        match place.client {
            Some(Client::ClaudeCode) => {
                paths.extend(claude_folder(environment).map(|it| it.join("settings.json")));
                for name in PROJECT_SETTINGS {
                    paths.extend(place.project.as_ref().map(|project| project.join(name)));
                }
                paths.extend(managed.map(|folder| folder.join("managed-settings.json")));
            }
            Some(Client::GeminiCli) => {
                enablement =
                    environment.home().map(|it| it.join(".gemini/mcp-server-enablement.json"));
            }
            Some(Client::OpenCode | Client::Zed) => {}
            _ => paths.clear(),
        }
        paths.retain(|path| is_in_use && *path != place.path);
        let mut files = paths.iter().map(|path| read(path)).collect::<Result<Vec<_>, _>>()?;
        files.push(root.clone());
        paths.push(place.path.clone());
        let is_in_every_project =
            is_in_use && place.project.is_none() && place.client == Some(Client::ClaudeCode);
        let projects = is_in_every_project.then(|| Projects::read(root, &paths, environment));
        Ok(Self {
            client: place.client,
            files,
            paths,
            projects: projects.unwrap_or_default(),
            project: project_key(place.project.as_deref().unwrap_or(environment.cwd())),
            is_user_wide: place.project.is_none(),
            enablement: enablement.filter(|_| is_in_use).map_or(Ok(Json::Null), |it| read(&it))?,
            start_ms: environment.var("MCP_TIMEOUT").and_then(|text| Json::from(text).as_f64()),
        })
    }

    pub(super) fn limits(&self, server: &str) -> Limits {
        let mut limits = Limits::default();
        match self.client {
            Some(Client::ClaudeCode) => self.claude_code(server, &mut limits),
            Some(Client::GeminiCli) => self.gemini(server, &mut limits),
            Some(Client::OpenCode) => self.opencode(server, &mut limits),
            Some(Client::Zed) => {
                limits.call_seconds = self.last_number(&["context_server_timeout"])
            }
            Some(_) => {}
            None => {
                self.claude_code(server, &mut limits);
                self.gemini(server, &mut limits);
            }
        }
        if limits.excluded.iter().any(|tool| tool == "*") {
            limits.is_off = true;
            limits.excluded.retain(|tool| tool != "*");
        }
        limits
    }

    /// Whether this is a project's shared entry, in place of which Claude Code uses a private one.
    pub(crate) fn is_overridden(&self, server: &str) -> bool {
        let Some((own, others)) = self.files.split_last() else { return false };
        let keys = ["projects", &self.project, "mcpServers", server];
        let mut private = others.iter().map(|file| file.at(&keys)).filter(|it| it.is_object());
        !self.is_user_wide && private.any(|entry| entry != own.at(&["mcpServers", server]))
    }

    /// The items of Claude Code's `allowedMcpServers` in all its files, if any has that list.
    pub(crate) fn allowed(&self) -> Option<Vec<&Json>> {
        let mut lists = self.files.iter().filter_map(|it| it.get("allowedMcpServers")).peekable();
        lists.peek().is_some().then(|| lists.flat_map(Json::items).collect())
    }

    fn last_number(&self, keys: &[&str]) -> Option<f64> {
        self.files.iter().rev().find_map(|file| file.at(keys).as_f64())
    }

    fn claude_code(&self, server: &str, limits: &mut Limits) {
        let turns_off = |settings: &Json| {
            let lists =
                ["disabledMcpServers", "disabledMcpjsonServers"].map(|key| settings.at(&[key]));
            let denied = settings.at(&["deniedMcpServers"]).items().iter();
            let denied = denied.filter_map(|item| item.get("serverName")?.as_str());
            lists.into_iter().flat_map(Json::texts).chain(denied).any(|name| name == server)
        };
        let tools = |rule: &str| lapsed::tools(rule, server);
        limits.notes.extend(self.projects.notes(server));
        for (path, file) in self.paths.iter().zip(&self.files) {
            limits.is_off |= turns_off(file) || turns_off(file.at(&["projects", &self.project]));
            let projects = file.at(&["projects"]).members();
            if self.is_user_wide && projects.into_iter().any(|(_, project)| turns_off(project)) {
                let state = if limits.is_off { "off" } else { "on" };
                limits.notes.push(format!(
                    "it is off in some projects only; behind the gateway it is {state} in all"
                ));
            }
            let lists = ["allowedMcpServers", "deniedMcpServers"].map(|key| file.at(&[key]));
            if lists.into_iter().flat_map(Json::items).any(|it| it.get("serverName").is_none()) {
                let note = "the settings allow or deny servers by address or command, which is not carried over";
                limits.notes.push(note.into());
            }
            limits.excluded.extend(file.at(&["permissions", "deny"]).texts().flat_map(tools));
            limits.notes.extend(lapsed::asks_and_hooks(path, file, server));
        }
        let is_unlisted = |allowed: Vec<&Json>| {
            allowed.iter().all(|it| it.at(&["serverName"]).as_str().is_some_and(|it| it != server))
        };
        limits.is_off |= self.allowed().is_some_and(is_unlisted);
        if self.is_overridden(server) {
            limits.is_off = true;
            limits.notes.push("your own entry of this name overrides it, so it is off".into());
        }
        let variable = self.start_ms.filter(|_| self.client.is_some());
        limits.start_ms = self.last_number(&["env", "MCP_TIMEOUT"]).or(variable);
    }

    fn gemini(&self, server: &str, limits: &mut Limits) {
        let id = |name: &str| name.trim().to_lowercase();
        let lists = |list: &Json| list.texts().any(|name| id(name) == id(server));
        limits.is_off |=
            *self.enablement.at(&[id(server).as_str(), "enabled"]) == Json::Bool(false);
        for file in &self.files {
            let allowed = [file.at(&["mcp", "allowed"]), file.at(&["allowMCPServers"])];
            let excluded = [file.at(&["mcp", "excluded"]), file.at(&["excludeMCPServers"])];
            limits.is_off |= excluded.into_iter().any(lists)
                || allowed.into_iter().any(|list| !list.is_blank() && !lists(list));
            let tools =
                file.at(&["tools", "exclude"]).texts().chain(file.at(&["excludeTools"]).texts());
            limits.excluded.extend(tools.flat_map(|tool| after(&format!("{server}__"), tool)));
        }
    }

    /// Its patterns cover `SERVER_TOOL`, and the last that matches decides.
    fn opencode(&self, server: &str, limits: &mut Limits) {
        let prefix = format!("{}_", in_tool_names(server));
        let sections =
            self.files.iter().flat_map(|file| [file.at(&["tools"]), file.at(&["permission"])]);
        for (pattern, verdict) in sections.flat_map(Json::members) {
            // Those of its own tools, such as `bash`, have no server's name before them.
            for tool in after(&prefix, pattern) {
                let is_denied = *verdict == Json::Bool(false) || verdict.as_str() == Some("deny");
                if verdict.as_str() == Some("ask") {
                    limits.notes.push(super::ASKING.replace("{}", "`permission`"));
                }
                let covers = |other: &String| tool == "*" || *other == tool;
                if is_denied {
                    limits.included.retain(|other| !covers(other));
                    limits.excluded.push(tool);
                    continue;
                }
                limits.excluded.retain(|other| !covers(other));
                if limits
                    .excluded
                    .iter()
                    .any(|other| other != "*" && Pattern::new(other).matches(&tool))
                {
                    limits
                        .notes
                        .push("an exception to an excluded pattern is not carried over".into());
                } else if limits.excluded.iter().any(|other| other == "*") {
                    limits.included.push(tool);
                }
            }
        }
        if !limits.excluded.iter().any(|tool| tool == "*") {
            limits.included.clear();
        } else if !limits.included.is_empty() {
            limits.excluded.retain(|tool| tool != "*");
        }
        let agents = self.files.iter().flat_map(|file| file.at(&["agent"]).members());
        let mut rules = agents.flat_map(|(_, it)| {
            it.at(&["tools"]).members().chain(it.at(&["permission"]).members())
        });
        if rules.any(|(pattern, _)| !after(&prefix, pattern).is_empty()) {
            limits.notes.push(
                "what `agent` says of its tools is not carried over: write it in the rules".into(),
            );
        }
    }
}

/// The patterns for what may follow `prefix` in a name that matches `pattern`.
pub(super) fn after(prefix: &str, pattern: &str) -> Vec<String> {
    let mut rests = vec![pattern];
    for next in prefix.chars() {
        let mut stepped = Vec::new();
        for rest in rests {
            stepped.extend(rest.starts_with('*').then_some(rest));
            stepped.extend(rest.trim_start_matches('*').strip_prefix([next, '?']));
        }
        stepped.sort_unstable();
        stepped.dedup();
        rests = stepped;
    }
    rests.into_iter().filter(|rest| !rest.is_empty()).map(Into::into).collect()
}
