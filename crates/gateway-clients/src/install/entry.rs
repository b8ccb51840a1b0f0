//! The entry by which a client starts the gateway.

use std::collections::BTreeMap;
use std::env;

use gateway_policy::syntax::quoted;

use super::{Install, Installed, adopt};
use crate::convert::flattened;
use crate::import::is_off;
use crate::json::Json;
use crate::needs::Needs;
use crate::{Client, Error, Plan, Scope};

/// The gateway's own variables that say where it keeps things, so that it and the commands agree.
const PATH_VARIABLES: [&str; 2] = ["GATEWAY_AUDIT_LOG", "GATEWAY_STATE_DIR"];
/// Flags whose values `install` decides.
const OWN_FLAGS: [&str; 4] = ["--config", "--rules", "--settings", "--agent"];
/// What the gateway has beyond a server's own timeout, in which to report it.
const MARGIN_SECONDS: f64 = 5.0;
/// Roo Code refuses a file with a longer timeout.
const MAX_ROO_SECONDS: f64 = 3600.0;

impl Plan {
    /// What the user added to `old`, the entry so far, is kept. `is_ours` if `install` wrote it.
    pub(super) fn gateway_entry(
        &self,
        install: &Install,
        (old, is_ours): (&Json, bool),
        fallback: Option<&str>,
        report: &mut Installed,
    ) -> Result<Json, Error> {
        let (client, mut entry) =
            (install.client, if old.is_null() { Json::EMPTY } else { flattened(old) });
        let mut words = vec![install.program.display().to_string()];
        for (kind, file) in self.files.all() {
            words.extend([kind.flag().to_owned(), file.display().to_string()]);
        }
        if report.is_bound {
            words.extend(["--agent".to_owned(), report.agent.clone()]);
        }
        words.extend(install.arguments.iter().cloned());
        let mut earlier = adopt::command_line(old, &self.environment).1.into_iter().peekable();
        while let Some(word) = earlier.next() {
            let value = earlier.next_if(|next| !word.contains('=') && !next.starts_with('-'));
            let flag = word.split('=').next().unwrap_or_default();
            if !OWN_FLAGS.contains(&flag) && !install.arguments.iter().any(|it| it == flag) {
                words.extend([word].into_iter().chain(value));
            }
        }

        let (mut env, all) = (entry.at(&["env"]).clone(), self.servers()?.1);
        let names = Vec::from_iter(all.members().map(|(name, _)| name));
        // A claimed agent can only narrow what the bound one may use.
        let refused =
            if report.is_bound { self.refused(&report.agent, &names)? } else { Vec::new() };
        let is_reached = |name: &str| refused.iter().all(|it| it != name);
        let settings = self.value(&self.files.settings)?;
        let (mut servers, mut needs, mut of_others) =
            (Vec::new(), Needs::default(), Needs::default());
        for (name, server) in all.members() {
            if !is_reached(name) {
                of_others.add_entry(server);
            } else if !is_off(server) {
                needs.add_entry(server);
                servers.push(server);
            }
        }
        needs.add_settings(&settings, is_reached);
        of_others.add_settings(&settings, |name| !is_reached(name));
        // A value that was copied before the client was bound must not stay behind.
        for name in of_others.names().filter(|name| is_ours && !needs.0.contains_key(*name)) {
            if env.at(&[name]).as_str().is_some_and(|it| !it.contains('{')) {
                env.take(name);
                report.notes.push(format!(
                    "{name} is taken out of the entry, since no server of {} uses it.",
                    quoted(&report.agent)
                ));
            }
        }
        self.set_own_variables(&mut env, fallback);
        let uses_workspace = servers.iter().any(|it| it.to_string().contains("${workspaceFolder}"));
        if uses_workspace && client.has_workspace() && install.scope == Scope::User {
            // The gateway takes a variable of this name before its own working directory.
            env.set("workspaceFolder", "${workspaceFolder}");
        }
        let mut forwarded = entry.at(&["env_vars"]).items().to_vec();
        self.pass_variables(install, needs, &mut env, &mut forwarded, report);

        match client {
            Client::ClaudeCode | Client::VsCode => entry.set("type", "stdio"),
            Client::OpenCode => entry.set("type", "local"),
            _ => {}
        }
        if client == Client::OpenCode {
            entry.take("args");
            entry.take("env");
            entry.set("command", Json::strings(words));
            entry.set("environment", env);
        } else {
            entry.set("command", words.remove(0));
            entry.set("args", Json::strings(words));
            entry.set("env", env);
        }
        if !forwarded.is_empty() {
            entry.set("env_vars", Json::List(forwarded));
        }
        // The client's limit now covers every server's calls.
        let longest =
            servers.iter().filter_map(|it| it.get("tool_timeout_sec")?.as_f64()).reduce(f64::max);
        if let (Some((key, per_second)), Some(longest)) = (client.call_timeout(), longest) {
            let most = if client == Client::RooCode { MAX_ROO_SECONDS } else { f64::MAX };
            let usual = if per_second > 1.0 { 600.0 } else { 60.0 };
            let limit = (longest + MARGIN_SECONDS).ceil().min(most);
            if limit > entry.at(&[key]).as_f64().map_or(usual, |units| units / per_second) {
                entry.set(key, limit * per_second);
            }
        }
        Ok(entry)
    }

    fn set_own_variables(&self, env: &mut Json, fallback: Option<&str>) {
        // A relative folder would be another one wherever the client starts the gateway.
        let mut folders = Vec::new();
        for folder in env::split_paths(self.environment.var("PATH").unwrap_or_default()) {
            if folder.is_absolute() && !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        let path = env::join_paths(folders).unwrap_or_default();
        env.set(
            "PATH",
            (!path.is_empty())
                .then(|| path.to_string_lossy().into_owned())
                .map_or(Json::Null, Json::from),
        );
        for name in PATH_VARIABLES {
            if let Some(path) = self.environment.var(name).filter(|it| !it.is_empty()) {
                env.set(name, self.environment.expand_path(path.as_ref()).display().to_string());
            }
        }
        if let Some(agent) = fallback {
            env.set("GATEWAY_DEFAULT_AGENT", agent);
        }
        *env = env.map_strings(&mut str::to_owned);
    }

    /// A variable is passed by name wherever the client is known to have it. Only otherwise is its
    /// value written, and never into a project.
    fn pass_variables(
        &self,
        install: &Install,
        needs: Needs,
        env: &mut Json,
        forwarded: &mut Vec<Json>,
        report: &mut Installed,
    ) {
        let (client, mut its_own, mut stand_ins) =
            (install.client, Needs::default(), BTreeMap::new());
        for server in report.places.iter().flat_map(|(_, servers)| servers) {
            its_own.add_entry(&server.entry);
            stand_ins.extend(server.stand_ins.clone());
        }
        for (name, is_required) in needs.0 {
            let value = self.environment.var(&name);
            let has_it = client.runs_in_a_terminal() || its_own.0.contains_key(&name);
            let copy = value.filter(|_| !has_it && install.scope == Scope::User);
            // An earlier copy is renewed, but a reference or a value for an unset variable stays.
            if env.get(&name).is_some_and(|old| copy.is_none() || old.to_string().contains('{')) {
                continue;
            }
            if let Some(text) = stand_ins.remove(&name) {
                env.set(&name, text);
                continue;
            }
            let reference = client.reference(&name, !is_required);
            let mut is_passed = true;
            if let Some(value) = copy {
                env.set(&name, value);
                report.copied_variables.push(name.clone());
            } else if client == Client::Codex {
                let item = Json::from(name.as_str());
                forwarded.extend((!forwarded.contains(&item)).then_some(item));
            } else if let Some(reference) = reference.filter(|_| has_it || value.is_some()) {
                env.set(&name, reference);
            } else {
                is_passed = false;
            }
            if is_required && (value.is_none() || !is_passed) {
                report.notes.push(match is_passed {
                    true => format!(
                        "{name} is not set here. {client} must have it, for a server needs it."
                    ),
                    false => format!(
                        "A server is off until you set {name} in `env` of the gateway's entry."
                    ),
                });
            }
        }
    }
}
