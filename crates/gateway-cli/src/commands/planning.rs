//! What `import`, `install`, `uninstall` and `init` share: carrying out a [`Plan`], and its report.

use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use gateway_clients::{Client, GatewayFiles, Imported, OnClash, Outcome, Place, Plan, Scope};
use gateway_config::{ConfigFile, Environment, FileKind, ServerFile};
use gateway_core::policy::syntax::quoted;
use gateway_process::Setup;

use super::{first_line, printable};
use crate::style::{self, paint};

const NAME_WIDTH: usize = 100;

#[derive(Debug, Clone, Copy, Default, clap::Args)]
pub(crate) struct How {
    /// Use this project's files, the client's and the gateway's, and not the user's
    #[arg(long)]
    pub(crate) project: bool,
    /// Say what would change, and write nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
}

pub(super) fn client_parser() -> impl TypedValueParser<Value = Client> {
    PossibleValuesParser::new(Client::ALL.iter().map(|client| client.id()))
        .try_map(|id| Client::from_id(&id).ok_or("there is no such client"))
}

pub(super) fn on_clash(replace: bool) -> OnClash {
    if replace { OnClash::Replace } else { OnClash::KeepBoth }
}

impl How {
    pub(super) fn scope(self) -> Scope {
        if self.project { Scope::Project } else { Scope::User }
    }

    pub(super) fn plan(self, setup: &Setup) -> anyhow::Result<Plan> {
        Ok(Plan::new(&setup.environment, self.files(setup)?, &setup.state_dir()))
    }

    /// The files that are named, else the user's or the project's. Never one that is merely
    /// found here: a user's secrets must not end up in whichever project this is.
    pub(super) fn files(self, setup: &Setup) -> anyhow::Result<GatewayFiles> {
        let environment = &setup.environment;
        let mut files = match self.project {
            true => GatewayFiles::in_project(environment.cwd()),
            false => GatewayFiles::in_folder(
                &environment.user_config_dir().context("cannot find the home folder: set HOME")?,
            ),
        };
        for file in setup.files().iter().filter(|file| file.is_named()) {
            match file.kind() {
                FileKind::Servers => files.servers = file.place(),
                FileKind::Rules => files.rules = file.place(),
                FileKind::Settings => files.settings = file.place(),
                _ => {}
            }
        }
        Ok(files)
    }

    /// Applies the plan unless this is a dry run, and returns a line for each file.
    pub(super) fn finish(self, plan: Plan) -> anyhow::Result<String> {
        let mut text = String::new();
        for change in plan.changes() {
            let verb = match (self.dry_run, change.is_removal, change.backup.is_some()) {
                (true, true, _) => "would remove",
                (true, _, true) => "would change",
                (true, ..) => "would create",
                (_, true, _) => "removed",
                (_, _, true) => "changed",
                _ => "created",
            };
            text += &format!("{verb} {}\n", change.path.display());
            if let Some(backup) = change.backup.filter(|_| !self.dry_run) {
                text +=
                    &format!("{}\n", paint(style::QUIET, format!("  backup {}", backup.display())));
            }
        }
        if !self.dry_run {
            plan.apply()?;
        }
        Ok(if text.is_empty() { "No file needs to change.\n".into() } else { text })
    }

    /// What is worth knowing about the gateway's files, now that they are written.
    pub(super) fn remarks(self, setup: &Setup, files: &GatewayFiles) -> Vec<String> {
        let mut remarks = Vec::new();
        if self.dry_run {
            return remarks;
        }
        let ours = [(FileKind::Servers, &files.servers), (FileKind::Rules, &files.rules)];
        for (kind, path) in ours.into_iter().filter(|(_, path)| path.exists()) {
            if let Some(used) = used_instead(setup, kind, path) {
                let (flag, used, path) = (kind.flag(), used.display(), path.display());
                remarks.push(format!(
                    "In this folder, commands read {used} unless you pass {flag} {path}."
                ));
            }
        }
        // With no variables, the only secrets are those that are written out.
        let bare = Environment::new(setup.environment.cwd());
        let source = ConfigFile::at(FileKind::Servers, &files.servers, &bare).read().ok().flatten();
        let file = source.and_then(|source| ServerFile::parse(&source, &bare).ok());
        if file.is_some_and(|file| !file.secrets().is_empty()) {
            remarks.push(format!(
                "{} holds secrets. Keep it out of version control.",
                files.servers.display()
            ));
        }
        remarks
    }
}

/// The file that commands read from this folder, if that is another than `path`. The search is made
/// again, since what was written may change what it finds.
pub(super) fn used_instead(setup: &Setup, kind: FileKind, path: &Path) -> Option<PathBuf> {
    let is_named = setup.files().iter().any(|it| it.kind() == kind && it.is_named());
    let used = ConfigFile::locate(kind, None, &setup.environment).path();
    used.filter(|used| !is_named && used != path)
}

/// Each list's servers by name, and never a value from an entry.
pub(super) fn servers_text(lists: &[(Place, Vec<Imported>)], added: &str) -> String {
    let mut text = String::new();
    for (place, servers) in lists.iter().filter(|(_, servers)| !servers.is_empty()) {
        let whose = place.client().map_or("Servers", Client::title);
        let path = printable(&place.path().to_string_lossy());
        text += &format!("{} in {path}\n", paint(style::NAME, whose));
        for server in servers {
            let (verb, reason) = match &server.outcome {
                Outcome::Left(reason) => ("left", format!(": {}", printable(reason))),
                Outcome::Replaced => ("replaced", String::new()),
                Outcome::Present => ("known", String::new()),
                _ => (added, String::new()),
            };
            let verb = style::verdict(server.is_behind_gateway(), format!("{verb:8}"));
            text += &format!("  {verb} {}{reason}", first_line(&server.original_name, NAME_WIDTH));
            if server.name != server.original_name {
                text += &format!(" as {}", first_line(&server.name, NAME_WIDTH));
            }
            text += if server.is_off { " (off)\n" } else { "\n" };
            text.extend(
                server.notes.iter().map(|note| format!("{:11}- {}\n", "", printable(note))),
            );
        }
    }
    text
}

pub(super) fn notes_text(notes: &[String]) -> String {
    notes.iter().map(|note| printable(note) + "\n").collect()
}

pub(super) fn listed(names: &[String]) -> String {
    Vec::from_iter(names.iter().map(|name| quoted(name))).join(", ")
}

/// Prints paragraphs, each of which ends its last line.
pub(super) fn print(paragraphs: &[String]) -> io::Result<()> {
    let paragraphs = paragraphs.iter().map(String::as_str).filter(|text| !text.is_empty());
    write!(anstream::stdout(), "{}", Vec::from_iter(paragraphs).join("\n"))
}
