//! Merges a client's servers into the gateway's files.

use std::collections::BTreeMap;
use std::path::Path;

use gateway_config::{Launch, ServerEntry, ServerFile, Settings};
use gateway_policy::syntax::quoted;

use crate::convert::outside::Outside;
use crate::convert::{Converted, convert};
use crate::json::Json;
use crate::needs::Needs;
use crate::origins::{Origins, Reach};
use crate::{Client, Error, Place, Plan, probe};

const SERVERS: &str = r#"// The MCP servers behind the gateway. Changes apply as soon as you save.
{
  "mcpServers": {}
}
"#;
pub(crate) const SETTINGS: &str = r#"// Optional settings. Changes apply as soon as you save.
{
  "version": 1
}
"#;

/// What to do with a server whose name the gateway has already.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnClash {
    /// Keep the gateway's entry. If the two are different servers, or differ in their switch or
    /// tool filter, add this one as `NAME-CLIENT`.
    #[default]
    KeepBoth,
    /// Replace the gateway's entry.
    Replace,
}

/// What became of one server.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It is new to the gateway.
    Added,
    /// It took the place of the gateway's entry.
    Replaced,
    /// The gateway has it already.
    Present,
    /// It is not imported, for this reason.
    Left(String),
}

/// One entry of a client's file. Nothing in it is secret.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Imported {
    /// Its name in the client.
    pub original_name: String,
    /// Its name in the gateway.
    pub name: String,
    /// What became of it.
    pub outcome: Outcome,
    /// Whether the client has it turned off.
    pub is_off: bool,
    /// What was not carried over.
    pub notes: Vec<String>,
    /// The variables that it cannot start without.
    pub variables: Vec<String>,
    /// Those of them that stand for what only the client can fill in, with the client's own text.
    pub stand_ins: BTreeMap<String, String>,
    pub(crate) entry: Json,
    /// Whether a note offers `--replace`.
    pub(crate) is_replaceable: bool,
}

impl Imported {
    /// Whether the gateway has it now.
    pub fn is_behind_gateway(&self) -> bool {
        !matches!(self.outcome, Outcome::Left(_))
    }
}

/// The gateway's entries and their credentials, and those of them that are new.
struct Merge {
    known: Json,
    written: Vec<(String, Json)>,
    known_credentials: Json,
    written_credentials: Vec<(String, Vec<(String, Json)>)>,
    origins: Origins,
}

/// How the gateway's entry for a server differs from a client's.
pub(crate) struct Differences {
    /// In `env` or `headers`, as after a token was renewed.
    pub(crate) values: bool,
    /// In the switch or the tool filter.
    pub(crate) reach: Option<&'static str>,
    timeouts: bool,
}

impl Plan {
    /// Adds the servers in `place` to the gateway's server file. It grants them to no agent.
    ///
    /// # Errors
    ///
    /// When a file of the client's or the gateway's cannot be read or is invalid, or if `place` is
    /// the gateway's own server file.
    pub fn import(&mut self, place: &Place, on_clash: OnClash) -> Result<Vec<Imported>, Error> {
        let ours = self.files.servers.clone();
        if is_same_file(&ours, &place.path) {
            let help = "name another file with --config, or use --project";
            return Err(Error::in_file(
                &ours,
                "this is both the client's file and the gateway's",
                help,
            ));
        }
        let Some(document) = self.read(&place.path)? else { return Ok(Vec::new()) };
        let root = document.value()?;
        let outside = Outside::read(place, &root, &self.environment)?;
        let (key, known) = self.servers()?;
        let mut merge = Merge {
            known,
            written: Vec::new(),
            known_credentials: self.value(&self.files.settings)?.at(&["credentials"]).clone(),
            written_credentials: Vec::new(),
            origins: self.origins()?,
        };
        let mut report = Vec::new();
        for (name, entry) in place.entries(&root)? {
            let converted = match probe::is_gateway(entry, &self.environment) {
                true => Err("it is the gateway".to_owned()),
                false => convert((name, entry), place, &outside, &ours, &self.environment),
            };
            let mut imported = Imported {
                original_name: name.to_owned(),
                name: name.to_owned(),
                outcome: Outcome::Added,
                is_off: false,
                notes: Vec::new(),
                variables: Vec::new(),
                stand_ins: BTreeMap::new(),
                entry: Json::Null,
                is_replaceable: false,
            };
            let on_clash = if outside.is_overridden(name) { OnClash::KeepBoth } else { on_clash };
            match converted {
                Ok(it) => self.merge(it, place.client, on_clash, &mut merge, &mut imported),
                Err(reason) => imported.outcome = Outcome::Left(reason),
            }
            report.push(imported);
        }
        if !merge.written.is_empty() {
            self.edit_servers()?.set(&[key], &merge.written)?;
            self.servers()?;
        }
        self.add_credentials(merge.written_credentials)?;
        self.save_origins(merge.origins)?;
        Ok(report)
    }

    /// An edit takes the whole file's time, so the servers that have none yet share one.
    fn add_credentials(&mut self, all: Vec<(String, Vec<(String, Json)>)>) -> Result<(), Error> {
        if all.is_empty() {
            return Ok(());
        }
        let (path, environment) = (self.files.settings.clone(), self.environment.clone());
        let settings = self.edit(&path, SETTINGS)?;
        let (root, mut new) = (settings.value()?, Vec::new());
        for (server, credentials) in all {
            let (keys, old) = (["credentials", &server], root.at(&["credentials", &server]));
            if old.is_null() {
                new.push((server, Json::object(credentials)));
            } else if credentials.iter().any(|(name, it)| old.get(name) != Some(it)) {
                settings.set(&keys, &credentials)?;
            }
        }
        settings.set(&["credentials"], &new)?;
        Settings::parse(&settings.0, &environment)?;
        Ok(())
    }

    pub(crate) fn edit_servers(&mut self) -> Result<&mut crate::document::Document, Error> {
        let path = self.files.servers.clone();
        self.draft(&path)?.is_private = true;
        self.edit(&path, SERVERS)
    }

    /// The key of the list in the gateway's server file, and the list. The file must be valid.
    pub(crate) fn servers(&self) -> Result<(&'static str, Json), Error> {
        let Some(document) = self.read(&self.files.servers)? else {
            return Ok(("mcpServers", Json::EMPTY));
        };
        ServerFile::parse(&document.0, &self.environment)?;
        let root = document.value()?;
        let is_vscodes = root.get("mcpServers").is_none() && root.get("servers").is_some();
        let key = if is_vscodes { "servers" } else { "mcpServers" };
        Ok((key, root.at(&[key]).clone()))
    }

    fn merge(
        &self,
        new: Converted,
        client: Option<Client>,
        on_clash: OnClash,
        merge: &mut Merge,
        imported: &mut Imported,
    ) {
        let (name, reach) = (safe_name(&imported.name), Reach::of(&new.entry));
        let suffix = client.map_or("imported", Client::id);
        let numbered = (2..u32::MAX).map(|number| format!("{name}-{suffix}-{number}"));
        imported.notes = new.notes;
        let mut beside = None;
        for candidate in [name.clone(), format!("{name}-{suffix}")].into_iter().chain(numbered) {
            imported.name = candidate;
            let Some(old) = merge.known.get(&imported.name) else { break };
            let credentials = merge.known_credentials.at(&[&imported.name]);
            let has_credentials =
                new.credentials.iter().all(|(key, it)| credentials.get(key) == Some(it));
            let differences = self.differences(old, &new.entry).filter(|_| has_credentials);
            let is_new_too = merge.written.iter().any(|(name, _)| *name == imported.name);
            let is_equal = |it: &Differences| !it.values && it.reach.is_none() && !it.timeouts;
            if on_clash == OnClash::Replace
                && !is_new_too
                && !differences.as_ref().is_some_and(is_equal)
            {
                imported.outcome = Outcome::Replaced;
                break;
            }
            let Some(differences) = differences else { continue };
            // Then the difference is the user's own edit, which a second entry would undo.
            let was_imported =
                merge.origins.get(&imported.name).is_some_and(|it| it.contains(&reach));
            let why_both = match (differences.values, differences.reach) {
                (true, None) => Some("the two differ in `env` or `headers`"),
                (true, Some(_)) => {
                    Some("the two differ in `env` or `headers`, and in their limits")
                }
                (false, reach) => reach.filter(|_| !was_imported),
            };
            if let Some(why) = why_both {
                beside.get_or_insert(format!(
                    "the gateway's {} is the same server, but {why}, so both are kept: --replace takes the client's instead",
                    quoted(&imported.name)
                ));
                continue;
            }
            imported.outcome = Outcome::Present;
            let timeouts = differences.timeouts.then_some("its timeouts differ");
            for what in differences.reach.into_iter().chain(timeouts) {
                imported.is_replaceable = true;
                imported.notes.push(format!(
                    "the gateway's entry is kept, though {what}: --replace takes the client's"
                ));
            }
            break;
        }
        let origins = merge.origins.entry(imported.name.clone()).or_default();
        origins.retain(|it| imported.outcome == Outcome::Present && *it != reach);
        origins.push(reach);
        origins.sort();
        if imported.outcome != Outcome::Present {
            imported.is_replaceable = beside.is_some();
            imported.notes.extend(beside);
            merge.known.set(&imported.name, new.entry.clone());
            merge.written.push((imported.name.clone(), new.entry.clone()));
            if !new.credentials.is_empty() {
                merge.known_credentials.set(&imported.name, Json::object(new.credentials.clone()));
                merge.written_credentials.push((imported.name.clone(), new.credentials));
            }
        }
        let mut needs = Needs::default();
        needs.add_entry(&new.entry);
        imported.variables = needs.0.into_iter().filter(|it| it.1).map(|it| it.0).collect();
        (imported.is_off, imported.stand_ins) = (is_off(&new.entry), new.stand_ins);
        imported.entry = new.entry;
    }

    /// How two entries for one server differ. `None` if they are different servers.
    pub(crate) fn differences(&self, old: &Json, new: &Json) -> Option<Differences> {
        let meaning = |entry| probe::meaning(entry, &self.files.servers, &self.environment).ok();
        let (ours, theirs) = (meaning(old)?, meaning(new)?);
        let timeouts = |entry: &ServerEntry| (entry.start_timeout, entry.call_timeout);
        let is_same = (without_values(&ours.launch), &ours.oauth, old.get("envFile"))
            == (without_values(&theirs.launch), &theirs.oauth, new.get("envFile"));
        let reach = match (is_off(old), is_off(new)) {
            (true, false) => Some("it is off and the client's is on"),
            (false, true) => Some("it is on and the client's is off"),
            _ if ours.filter == theirs.filter || Reach::of(old) == Reach::of(new) => None,
            _ => Some("it lets other tools through"),
        };
        let (values, timeouts) =
            (ours.launch != theirs.launch, timeouts(&ours) != timeouts(&theirs));
        is_same.then_some(Differences { values, reach, timeouts })
    }
}

/// A name without what would be a wildcard in the rules, or refused there.
pub(crate) fn safe_name(name: &str) -> String {
    let name = name.replace(|c: char| "*?[".contains(c) || c.is_control(), "_");
    if name.is_empty() { "server".to_owned() } else { name }
}

fn without_values(launch: &Launch) -> Launch {
    let mut launch = launch.clone();
    if let Launch::Command { env: values, .. } | Launch::Remote { headers: values, .. } =
        &mut launch
    {
        values.clear();
    }
    launch
}

pub(crate) fn is_off(entry: &Json) -> bool {
    entry.get("disabled") == Some(&Json::Bool(true))
        || entry.get("enabled") == Some(&Json::Bool(false))
}

pub(crate) fn is_same_file(one: &Path, other: &Path) -> bool {
    one == other
        || one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|it| it == one))
}
