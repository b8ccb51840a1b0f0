//! Moves a client's servers behind the gateway, and points the client at it.

mod adopt;
mod entry;
mod hook;
mod record;
mod undo;
mod warnings;

use std::path::{Path, PathBuf};

use gateway_config::{Environment, Settings, load_rules};
use gateway_policy::syntax::quoted;
use record::{Edit, EditedFile, Installation, digest};
pub use undo::Uninstalled;

use crate::convert::outside::Outside;
use crate::import::{SETTINGS, is_off, is_same_file};
use crate::json::Json;
use crate::{Client, Error, Imported, OnClash, Place, Plan, Scope, probe};

/// Which client to put behind the gateway, and how.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Install {
    /// The client.
    pub client: Client,
    /// The absolute path of the gateway's binary.
    pub program: PathBuf,
    /// Whose servers to move. [`Scope::User`] at first.
    pub scope: Scope,
    /// The client's file, if it is not in its usual place.
    pub file: Option<PathBuf>,
    /// The gateway's name in the client, in place of `gateway` or `project-gateway`.
    pub name: Option<String>,
    /// The agent to bind the client to.
    pub agent: Option<String>,
    /// Further arguments for the gateway.
    pub arguments: Vec<String>,
    /// Whether Claude Code gets the hook. On at first.
    pub hook: bool,
    /// What to do with a name that the gateway has already.
    pub on_clash: OnClash,
}

/// What an installation does. Nothing in it is secret.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Installed {
    /// The gateway's name in the client.
    pub name: String,
    /// The agent that was given the servers.
    pub agent: String,
    /// Whether the client is bound to that agent.
    pub is_bound: bool,
    /// Whether the rules refuse this client's calls unless they name an agent.
    pub needs_agent_id: bool,
    /// The rules' agents that the hook tells apart, if there is one.
    pub hooked_agents: Option<Vec<String>>,
    /// Each of the client's lists, and what became of its servers.
    pub places: Vec<(Place, Vec<Imported>)>,
    /// The variables whose values were written into the client's file.
    pub copied_variables: Vec<String>,
    /// Sentences about what is left to the user.
    pub notes: Vec<String>,
}

impl Install {
    /// For the user's own servers, with no bound agent.
    pub fn new(client: Client, program: impl Into<PathBuf>) -> Self {
        Self {
            client,
            program: program.into(),
            scope: Scope::User,
            file: None,
            name: None,
            agent: None,
            arguments: Vec::new(),
            hook: true,
            on_clash: OnClash::default(),
        }
    }

    /// What tells this installation from the client's others.
    fn target(&self, environment: &Environment) -> Option<PathBuf> {
        let project = (self.scope == Scope::Project).then(|| environment.cwd().to_owned());
        self.file.as_deref().map(|file| environment.expand_path(file)).or(project)
    }

    /// The lists to take servers from, and those of them that get the gateway.
    fn places(&self, environment: &Environment) -> Result<(Vec<Place>, Vec<Place>), Error> {
        let client = Some(self.client);
        let mut places = match self.file.as_deref().map(|file| environment.expand_path(file)) {
            Some(file) if file.exists() => vec![Place::of_file(&file, client, environment)?],
            Some(file) => vec![Place::at(file, client, environment)],
            None => self.client.places(self.scope, environment),
        };
        places.retain(|place| !place.is_foreign || self.file.is_some());
        let scope =
            if self.scope == Scope::User { "a user without a home folder" } else { "this project" };
        let usual = if self.client == Client::Cline { places.first() } else { places.last() };
        let usual = usual.cloned().ok_or(Error::NoPlace(self.client.title(), scope))?;
        places.retain(Place::exists);
        let hosts = match places.last() {
            // Cline's extension and its command line each have their own file.
            Some(_) if self.client == Client::Cline => places.clone(),
            Some(_) if self.client == Client::ClaudeCode && usual.exists() => vec![usual],
            Some(last) => vec![last.clone()],
            None => vec![usual],
        };
        Ok((places, hosts))
    }
}

impl Plan {
    /// Imports the client's servers, grants them to an agent, and puts the gateway in their place.
    /// Those that cannot be imported stay. Doing it again moves only what is new.
    ///
    /// # Errors
    ///
    /// When a file cannot be read or is invalid, or the gateway's name is taken.
    pub fn install(&mut self, install: &Install) -> Result<Installed, Error> {
        let (client, environment) = (install.client, self.environment.clone());
        let (places, hosts) = install.places(&environment)?;
        let (mut record, target) = (self.record(client)?, install.target(&environment));
        let usual_name = if install.scope == Scope::User { "gateway" } else { "project-gateway" };
        let mut done = record.take(target.as_deref()).unwrap_or_else(|| Installation {
            target,
            name: install.name.clone().unwrap_or(usual_name.into()),
            ..Installation::default()
        });
        if install.name.as_ref().is_some_and(|name| *name != done.name) {
            let message = format!("the gateway is installed as {}", quoted(&done.name));
            return Err(Error::in_file(&self.record_path(client), message, "uninstall it first"));
        }
        done.name = self.name_to_use((&done.name, install.name.is_some()), &places, &hosts)?;
        let (is_first, is_ours) = (done.files.is_empty(), done.made_the_entry());
        done.server_file.clone_from(&self.files.servers);
        let mut report = Installed { name: done.name.clone(), ..Installed::default() };
        for place in places {
            let mut servers = self.import(&place, install.on_clash)?;
            let is_host = hosts.contains(&place);
            let old = self.gateway_in(&place, &done.name)?;
            servers.retain(|it| !is_host || old.is_null() || it.original_name != done.name);
            report.places.push((place, servers));
        }
        let olds = hosts.iter().map(|host| self.gateway_in(host, &done.name));
        let old = olds.collect::<Result<Vec<_>, _>>()?.into_iter().find(|it| !it.is_null());
        let (agents, fallback) =
            self.prepare_our_files(install, &old.unwrap_or_default(), &done, &mut report)?;

        // The record is written before the client's files lose anything.
        self.draft(&self.record_path(client))?;
        for (place, servers) in &report.places {
            self.take_out(place, servers, &mut done)?;
        }
        for host in &hosts {
            let old = self.gateway_in(host, &done.name)?;
            self.check_adoptable(&old, &host.path)?;
            if is_off(&old) {
                let name = quoted(&done.name);
                report.notes.push(format!("The entry {name} is off. Turn it on in {client}."));
            }
            if !old.is_null() && is_first {
                let name = quoted(&done.name);
                report.notes.push(format!(
                    "Your entry {name} now starts this gateway, and keeps its flags and variables."
                ));
            }
            let entry =
                self.gateway_entry(install, (&old, is_ours), fallback.as_deref(), &mut report)?;
            self.put_in(host, &old, entry, &mut done)?;
            self.draft(&host.path)?.is_private |= !report.copied_variables.is_empty();
        }
        if client == Client::ClaudeCode {
            for host in &hosts {
                if Outside::read(host, &Json::Null, &environment)?.allowed().is_some() {
                    let name = quoted(&done.name);
                    report.notes.push(format!("`allowedMcpServers` must let {name} through."));
                }
            }
            self.set_hook(install, &agents, &mut done, &mut report)?;
        }
        for file in &mut done.files {
            let after = self.read(&file.path)?;
            file.sha256 = file.sha256.take().and(after.as_ref().map(digest));
        }
        record.installs.push(done);
        record.installs.sort_by(|one, other| one.target.cmp(&other.target));
        self.save_record(client, &record)?;
        self.add_warnings(install, &mut report)?;
        Ok(report)
    }

    /// The entry called `name`, if it is a gateway's. Else null.
    fn gateway_in(&self, place: &Place, name: &str) -> Result<Json, Error> {
        let root = self.value(&place.path)?;
        let entry = root.at(&place.keys).get(name);
        Ok(entry.filter(|it| probe::is_gateway(it, &self.environment)).cloned().unwrap_or_default())
    }

    /// Makes all three files, so that no project's can stand in for one, and grants the servers.
    /// Returns the rules' agents, and the default agent if the gateway must be told of it.
    fn prepare_our_files(
        &mut self,
        install: &Install,
        old: &Json,
        done: &Installation,
        report: &mut Installed,
    ) -> Result<(Vec<String>, Option<String>), Error> {
        let (files, environment) = (self.files.clone(), self.environment.clone());
        self.edit_servers()?;
        Settings::parse(&self.edit(&files.settings, SETTINGS)?.0, &environment)?;
        let in_env =
            |name| ["env", "environment"].iter().find_map(|env| old.at(&[*env, name]).as_str());
        let was_bound = adopt::flag(old, "--agent");
        let bound = install.agent.clone().or_else(|| was_bound.clone());
        let earlier = in_env("GATEWAY_DEFAULT_AGENT");
        let fallback =
            earlier.or(environment.var("GATEWAY_DEFAULT_AGENT")).filter(|it| !it.is_empty());
        report.is_bound = bound.is_some();
        report.agent = bound.unwrap_or_else(|| fallback.unwrap_or("default").to_owned());
        let moved = report
            .places
            .iter()
            .flat_map(|(_, servers)| servers)
            .filter(|it| it.is_behind_gateway());
        let mut names: Vec<_> = moved.map(|server| server.name.as_str()).collect();
        // Only for a new agent, so that a repeat does not bring back a grant that the user removed.
        if was_bound.as_deref().or(earlier).unwrap_or("default") != report.agent {
            let servers = self.servers()?.1;
            let moved = Vec::from_iter(done.moved().filter(|name| servers.get(name).is_some()));
            if !moved.is_empty() {
                report.notes.push(format!(
                    "The agent {} gets {}, which {} had before.",
                    quoted(&report.agent),
                    Vec::from_iter(moved.iter().map(|name| quoted(name))).join(", "),
                    install.client
                ));
            }
            names.extend(moved);
        }
        names.sort_unstable();
        names.dedup();
        for name in self.allow(&report.agent, &names)? {
            report.notes.push(format!(
                "The rules deny {} to the agent {}.",
                quoted(&name),
                quoted(&report.agent)
            ));
        }
        let policy = load_rules(&self.edit(&files.rules, "")?.0)?;
        let refuses = policy.deny_on_missing_agent();
        report.needs_agent_id = !report.is_bound && refuses == Some(true);
        let must_be_told = !report.is_bound && (refuses.is_none() || report.agent != "default");
        Ok((policy.agents().map(Into::into).collect(), must_be_told.then(|| report.agent.clone())))
    }

    /// The record of `path`, which is about to be edited.
    fn edited<'d>(
        &mut self,
        path: &Path,
        done: &'d mut Installation,
    ) -> Result<&'d mut Vec<Edit>, Error> {
        let draft = self.draft(path)?;
        let before = draft.before.as_ref().map(digest).unwrap_or_default();
        if !done.files.iter().any(|file| file.path == path) {
            let (path, backup, sha256) =
                (path.to_owned(), draft.backup.clone(), Some(before.clone()));
            done.files.push(EditedFile { path, backup, sha256, edits: Vec::new() });
        }
        let file = done.files.iter_mut().find(|file| file.path == path);
        let file = file.ok_or_else(|| Error::Changed(path.to_owned()))?;
        file.sha256.take_if(|written| *written != before);
        Ok(&mut file.edits)
    }

    fn take_out(
        &mut self,
        place: &Place,
        servers: &[Imported],
        done: &mut Installation,
    ) -> Result<(), Error> {
        let moved = servers.iter().filter(|server| server.is_behind_gateway());
        let moved: Vec<_> =
            moved.map(|it| (it.original_name.as_str(), Some(it.name.as_str()))).collect();
        if moved.is_empty() {
            return Ok(());
        }
        self.cut(place, &moved, done)
    }

    /// Takes out entries, each given with its name behind the gateway.
    fn cut(
        &mut self,
        place: &Place,
        entries: &[(&str, Option<&str>)],
        done: &mut Installation,
    ) -> Result<(), Error> {
        let edits = self.edited(&place.path, done)?;
        let names: Vec<_> = entries.iter().map(|(name, _)| *name).collect();
        let cuts = self.edit(&place.path, "")?.cut(&place.keys, &names)?;
        for ((name, text), (_, behind)) in cuts.into_iter().zip(entries) {
            edits.retain(|edit| !matches!(edit, Edit::Removed { keys, name: old, .. } if *keys == place.keys && *old == name));
            edits.push(Edit::Removed {
                keys: place.keys.clone(),
                name,
                text,
                behind: behind.map(Into::into),
            });
        }
        Ok(())
    }

    fn put_in(
        &mut self,
        host: &Place,
        old: &Json,
        entry: Json,
        done: &mut Installation,
    ) -> Result<(), Error> {
        let (name, path) = (done.name.clone(), &host.path);
        if is_same_file(path, &self.files.servers) {
            return Err(Error::in_file(
                path,
                "this is both the client's file and the gateway's",
                "name another file with --config",
            ));
        }
        let root = self.edit(path, "")?.value()?;
        if old.is_null() && root.at(&host.keys).get(&name).is_some() {
            let message =
                format!("a server that must stay in the client is called {}", quoted(&name));
            return Err(Error::in_file(path, message, "give the gateway another name with --name"));
        }
        let added = Edit::Added { keys: host.keys.clone() };
        if !self.edited(path, done)?.contains(&added) {
            // One that was written by hand comes back at the end.
            self.cut(host, &[(&name, None)], done)?;
            self.edited(path, done)?.push(added);
        }
        self.edit(path, "")?.set(&host.keys, &[(name.clone(), entry)])?;
        for keys in [&["mcp", "allowed"][..], &["allowMCPServers"]] {
            let (allowed, item) = (root.at(keys), Json::from(name.as_str()));
            if host.client == Some(Client::GeminiCli)
                && !allowed.is_blank()
                && !allowed.items().contains(&item)
            {
                self.edit(path, "")?.push(keys, &[item])?;
                self.edited(path, done)?
                    .push(Edit::Listed { keys: keys.iter().map(|it| (*it).into()).collect() });
            }
        }
        Ok(())
    }

    fn set_hook(
        &mut self,
        install: &Install,
        agents: &[String],
        done: &mut Installation,
        report: &mut Installed,
    ) -> Result<(), Error> {
        let Some(path) = hook::file(install.scope, &self.environment) else { return Ok(()) };
        let names: Vec<_> = agents.iter().map(String::as_str).collect();
        let mut wanted =
            hook::command(install, &done.name, &report.agent, &names).filter(|_| install.hook);
        let mut edits =
            done.files.iter().filter(|file| file.path == path).flat_map(|file| &file.edits);
        let earlier = edits.find_map(|edit| match edit {
            Edit::Hooked { command } => Some(command.clone()),
            _ => None,
        });
        let settings = self.value(&path)?;
        let is_users =
            |it: &str| it.contains(" hook claude-code") && Some(it) != earlier.as_deref();
        if hook::exists(&settings, &done.name, is_users) {
            report.notes.push(format!("The hook that you wrote in {} is kept.", path.display()));
            wanted = None;
        }
        report.hooked_agents = wanted.is_some().then(|| agents.to_vec());
        report.needs_agent_id &= wanted.is_none();
        let is_there = hook::exists(&settings, &done.name, |it| Some(it) == wanted.as_deref());
        if wanted.is_none() && earlier.is_none() {
            return Ok(());
        }
        let name = done.name.clone();
        let edits = self.edited(&path, done)?;
        if is_there {
            return Ok(());
        }
        edits.clear();
        if let Some(command) = earlier.filter(|_| !settings.is_null()) {
            hook::remove(self.edit(&path, "")?, &command)?;
        }
        if let Some(command) = wanted {
            hook::add(self.edit(&path, "")?, &name, &command)?;
            edits.push(Edit::Hooked { command });
        }
        Ok(())
    }
}
