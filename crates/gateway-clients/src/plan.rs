//! Changes to files, gathered in memory and then written together.

use std::fs;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use gateway_config::{Environment, FileKind};

use crate::Error;
use crate::document::Document;
use crate::json::Json;

/// The gateway's files that a [`Plan`] adds to. Those that are missing are made.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct GatewayFiles {
    /// The server file.
    pub servers: PathBuf,
    /// The rules.
    pub rules: PathBuf,
    /// The settings.
    pub settings: PathBuf,
}

impl GatewayFiles {
    /// The files in a folder that is the gateway's alone, with or without their dots.
    pub fn in_folder(folder: &Path) -> Self {
        let find = |kind: FileKind| {
            let names = [kind.file_name(), kind.file_name().trim_start_matches('.')];
            let found = names
                .map(|name| folder.join(name))
                .into_iter()
                .find(|it| it.symlink_metadata().is_ok());
            found.unwrap_or_else(|| folder.join(kind.file_name()))
        };
        Self {
            servers: find(FileKind::Servers),
            rules: find(FileKind::Rules),
            settings: find(FileKind::Settings),
        }
    }

    /// The files in a project. Clients read its `.mcp.json` too, so the servers go in `mcp.json`,
    /// which the gateway finds when the other lists only the gateway.
    pub fn in_project(folder: &Path) -> Self {
        Self { servers: folder.join("mcp.json"), ..Self::in_folder(folder) }
    }

    /// The three, each with its kind.
    pub fn all(&self) -> [(FileKind, &Path); 3] {
        [
            (FileKind::Servers, self.servers.as_path()),
            (FileKind::Rules, self.rules.as_path()),
            (FileKind::Settings, self.settings.as_path()),
        ]
    }
}

/// What a [`Plan`] does to one file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The file.
    pub path: PathBuf,
    /// Where its present content is copied to. `None` for a new file.
    pub backup: Option<PathBuf>,
    /// Whether it is removed, not written.
    pub is_removal: bool,
}

#[derive(Debug)]
pub(crate) struct Draft {
    pub(crate) path: PathBuf,
    pub(crate) before: Option<Document>,
    /// `None` removes the file.
    pub(crate) after: Option<Document>,
    pub(crate) backup: Option<PathBuf>,
    /// A file whose bytes are written in place of `after`, which is its decoded text.
    pub(crate) copy_of: Option<PathBuf>,
    /// It gains what may be secret, so only its owner may read it.
    pub(crate) is_private: bool,
}

/// Imports and installations that touch no file until [`apply`](Self::apply).
///
/// After a method has failed, the plan may hold half of its work, and should be dropped.
#[derive(Debug)]
pub struct Plan {
    pub(crate) environment: Environment,
    pub(crate) files: GatewayFiles,
    pub(crate) state: PathBuf,
    /// In the order of writing, which is such that a failure half way loses no server.
    pub(crate) drafts: Vec<Draft>,
}

impl Plan {
    /// Backups, and the records that undo an installation, go in the folder `state`.
    pub fn new(environment: &Environment, files: GatewayFiles, state: &Path) -> Self {
        let (environment, state) = (environment.clone(), state.to_owned());
        Self { environment, files, state, drafts: Vec::new() }
    }

    /// The gateway's files.
    pub fn files(&self) -> &GatewayFiles {
        &self.files
    }

    /// What [`apply`](Self::apply) would do, less its own record.
    pub fn changes(&self) -> Vec<Change> {
        let changed = self.changed().filter(|draft| !draft.path.starts_with(self.records()));
        let change = |draft: &Draft| Change {
            path: draft.path.clone(),
            backup: draft.backup.clone(),
            is_removal: draft.after.is_none(),
        };
        changed.map(change).collect()
    }

    /// Makes the backups, and then replaces each file in one step. A symlink stays a symlink.
    ///
    /// # Errors
    ///
    /// When a file has changed since it was read, or cannot be written. All are prepared before the
    /// first is replaced.
    pub fn apply(self) -> Result<(), Error> {
        let failed = |path: &Path| {
            let path = path.to_owned();
            |source| Error::Write { path, source }
        };
        let mut prepared = Vec::new();
        for draft in self.changed() {
            prepared.push((draft, prepare(draft).map_err(failed(&draft.path))?));
        }
        for draft in self.changed() {
            if Document::open(&draft.path, &self.environment)? != draft.before {
                return Err(Error::Changed(draft.path.clone()));
            }
            if let Some(backup) = &draft.backup {
                let copy =
                    || Ok(beside(backup, &fs::read(&draft.path)?)?.persist_noclobber(backup)?);
                copy().map_err(failed(backup))?;
            }
        }
        for (draft, new) in prepared {
            match new {
                Some((file, target)) => file.persist(target).map(drop).map_err(Into::into),
                None => fs::remove_file(&draft.path),
            }
            .map_err(failed(&draft.path))?;
        }
        Ok(())
    }

    fn changed(&self) -> impl Iterator<Item = &Draft> {
        self.drafts.iter().filter(|draft| draft.before != draft.after)
    }

    pub(crate) fn records(&self) -> PathBuf {
        self.state.join("installs")
    }

    /// The file as it will be, without giving it a place in the order of writing.
    pub(crate) fn read(&self, path: &Path) -> Result<Option<Document>, Error> {
        match self.drafts.iter().find(|draft| draft.path == path) {
            Some(draft) => Ok(draft.after.clone()),
            None => Document::open(path, &self.environment),
        }
    }

    /// Its content then, or null if there is no such file.
    pub(crate) fn value(&self, path: &Path) -> Result<Json, Error> {
        self.read(path)?.map_or(Ok(Json::Null), |it| it.value())
    }

    /// The file to edit, which begins as `template` if it is missing.
    pub(crate) fn edit(&mut self, path: &Path, template: &str) -> Result<&mut Document, Error> {
        Ok(self.draft(path)?.after.get_or_insert_with(|| Document::new(path, template)))
    }

    pub(crate) fn draft(&mut self, path: &Path) -> Result<&mut Draft, Error> {
        if !self.drafts.iter().any(|draft| draft.path == path) {
            let before = Document::open(path, &self.environment)?;
            let is_kept = before.is_some() && !path.starts_with(self.records());
            let backup = is_kept.then(|| self.free_backup(path)).flatten();
            let (path, after) = (path.to_owned(), before.clone());
            self.drafts.push(Draft {
                path,
                before,
                after,
                backup,
                copy_of: None,
                is_private: false,
            });
        }
        let draft = self.drafts.iter_mut().find(|draft| draft.path == path);
        draft.ok_or_else(|| Error::Changed(path.to_owned()))
    }

    /// Not beside the file, where a project's backup could be committed with its secrets.
    fn free_backup(&self, path: &Path) -> Option<PathBuf> {
        let name = path.file_name()?.to_string_lossy();
        let name = name.trim_start_matches('.');
        let is_free = |backup: &PathBuf| {
            !backup.exists() && self.drafts.iter().all(|it| it.backup.as_ref() != Some(backup))
        };
        (1..u32::MAX)
            .map(|number| self.state.join(format!("backups/{number}-{name}")))
            .find(is_free)
    }
}

/// The new content in a temporary file, and the path that it will take.
fn prepare(draft: &Draft) -> io::Result<Option<(tempfile::NamedTempFile, PathBuf)>> {
    let Some(after) = &draft.after else { return Ok(None) };
    let target = draft.path.canonicalize().unwrap_or_else(|_| draft.path.clone());
    let permissions = fs::metadata(&target).ok().map(|it| it.permissions());
    if permissions.as_ref().is_some_and(fs::Permissions::readonly) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }
    let file = match &draft.copy_of {
        Some(original) => beside(&target, &fs::read(original)?)?,
        None => beside(&target, after.text().as_bytes())?,
    };
    if let Some(permissions) = permissions.filter(|_| !draft.is_private) {
        file.as_file().set_permissions(permissions)?;
    }
    Ok(Some((file, target)))
}

/// A temporary file in the folder of `path`, which only its owner may read.
fn beside(path: &Path, content: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    Ok(file)
}
