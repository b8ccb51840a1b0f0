//! Finding the files.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use gateway_policy::syntax::MAX_BYTES;
use gateway_policy::{Diagnostic, Diagnostics, Severity};

use crate::source::ReadError;
use crate::{Environment, Launch, PROGRAM, ServerFile, Source};

const MAX_LOCK_BYTES: usize = 64 << 20;

/// One of the gateway's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileKind {
    /// `.mcp.json`: the servers. Required.
    Servers,
    /// `.mcp-gateway-rules.json`: who may do what. Required.
    Rules,
    /// `.mcp-gateway.json`: everything else. Optional.
    Settings,
    /// `.mcp-gateway-lock.json`: the tool definitions that the owner has accepted. Optional.
    Lock,
    /// `variants.json`: tools that are made from others. Optional.
    Variants,
}

impl FileKind {
    /// The file's usual name. It is also found without the leading dot.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Servers => ".mcp.json",
            Self::Rules => ".mcp-gateway-rules.json",
            Self::Settings => ".mcp-gateway.json",
            Self::Lock => ".mcp-gateway-lock.json",
            Self::Variants => "variants.json",
        }
    }

    /// One word for it, such as `rules`.
    pub fn word(self) -> &'static str {
        match self {
            Self::Servers => "servers",
            Self::Rules => "rules",
            Self::Settings => "settings",
            Self::Lock => "lock",
            Self::Variants => "variants",
        }
    }

    /// What to do for want of one.
    fn remedy(self) -> String {
        match self {
            Self::Lock => format!("run `{PROGRAM} pin`"),
            Self::Variants => "do without".into(),
            _ => format!("run `{PROGRAM} init`"),
        }
    }

    fn is_required(self) -> bool {
        matches!(self, Self::Servers | Self::Rules)
    }

    /// The size of the largest one that is read.
    pub fn max_bytes(self) -> usize {
        if self == Self::Lock { MAX_LOCK_BYTES } else { MAX_BYTES }
    }

    /// The flag that names it, such as `--rules`.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Servers => "--config",
            Self::Rules => "--rules",
            Self::Settings => "--settings",
            Self::Lock => "--lock",
            Self::Variants => "--variants",
        }
    }

    /// The variable that names it, such as `GATEWAY_RULES`.
    pub fn variable(self) -> &'static str {
        match self {
            Self::Servers => "GATEWAY_MCP_CONFIG",
            Self::Rules => "GATEWAY_RULES",
            Self::Settings => "GATEWAY_SETTINGS",
            Self::Lock => "GATEWAY_LOCK",
            Self::Variants => "GATEWAY_VARIANTS",
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Servers => "server file",
            Self::Rules => "rules file",
            Self::Settings => "settings file",
            Self::Lock => "lock file",
            Self::Variants => "variants file",
        }
    }
}

/// Where one file is, or may yet appear.
///
/// Once a file has been found the choice is fixed, for every clone: no file that appears later can
/// take its place.
#[derive(Debug, Clone)]
pub struct ConfigFile {
    kind: FileKind,
    /// The flag or variable that named the only candidate.
    named_by: Option<&'static str>,
    /// A program gave its path, so no flag or variable has a say.
    is_fixed: bool,
    candidates: Vec<PathBuf>,
    chosen: Arc<OnceLock<PathBuf>>,
    environment: Environment,
}

impl ConfigFile {
    /// Takes the path in `flag`, else that in the kind's variable, else searches the working
    /// directory, `~/.config/agent-mcp-gateway/` and `./config/`.
    ///
    /// The search passes over a server file that lists only this gateway.
    pub fn locate(kind: FileKind, flag: Option<&Path>, environment: &Environment) -> Self {
        let cwd = environment.cwd();
        let folders =
            [Some(cwd.to_owned()), environment.user_config_dir(), Some(cwd.join("config"))];
        Self::in_folders(kind, flag, folders.into_iter().flatten(), environment, false)
    }

    /// The file at `path`, whatever the variables say. It must exist by the time that it is read.
    pub fn at(kind: FileKind, path: &Path, environment: &Environment) -> Self {
        let candidates = vec![environment.expand_path(path)];
        let (chosen, environment) = (Arc::default(), environment.clone());
        Self {
            kind,
            named_by: Some("the program"),
            is_fixed: true,
            candidates,
            chosen,
            environment,
        }
    }

    /// A file that belongs with this one, and is sought only in its folder.
    pub fn beside(&self, kind: FileKind, flag: Option<&Path>) -> Self {
        let folders = self.places().iter().filter_map(|place| Some(place.parent()?.to_owned()));
        Self::in_folders(kind, flag, folders, &self.environment, self.is_fixed)
    }

    fn in_folders(
        kind: FileKind,
        flag: Option<&Path>,
        folders: impl Iterator<Item = PathBuf>,
        environment: &Environment,
        is_fixed: bool,
    ) -> Self {
        let names = [kind.file_name(), kind.file_name().trim_start_matches('.')];
        let variable = environment.var(kind.variable()).filter(|_| !is_fixed).map(Path::new);
        let named = [(kind.flag(), flag), (kind.variable(), variable)]
            .into_iter()
            .find_map(|(by, path)| Some((by, path.filter(|path| !path.as_os_str().is_empty())?)));
        let file = Self {
            kind,
            named_by: named.map(|(by, _)| by),
            is_fixed,
            candidates: match named {
                Some((_, path)) => vec![environment.expand_path(path)],
                None => folders.flat_map(|folder| names.map(|name| folder.join(name))).collect(),
            },
            chosen: Arc::default(),
            environment: environment.clone(),
        };
        file.choose();
        file
    }

    /// Which file this is.
    pub fn kind(&self) -> FileKind {
        self.kind
    }

    /// Whether a flag, a variable or the program named it, so that it was not searched for.
    pub fn is_named(&self) -> bool {
        self.named_by.is_some()
    }

    /// The file in use; `None` while none has been found.
    pub fn path(&self) -> Option<PathBuf> {
        self.choose().cloned()
    }

    /// The file in use, or else the first place in which it is sought.
    pub fn place(&self) -> PathBuf {
        self.choose().or(self.candidates.first()).cloned().unwrap_or_default()
    }

    /// Reads the file as it is now, following symlinks afresh.
    ///
    /// `Ok(None)` is an optional file that was never named nor found.
    ///
    /// # Errors
    ///
    /// When the file is required, named or once found, but is missing or cannot be read.
    pub fn read(&self) -> Result<Option<Source>, Diagnostics> {
        match self.choose() {
            Some(path) => match Source::read(path, self.kind.max_bytes()) {
                Ok(source) => Ok(Some(source)),
                Err(error) => Err(self.unreadable(&error).with_file(path).into()),
            },
            None if !self.kind.is_required() && self.named_by.is_none() => Ok(None),
            None => Err(self.missing().into()),
        }
    }

    /// The paths at which a change could alter what [`read`](Self::read) returns.
    pub(crate) fn places(&self) -> &[PathBuf] {
        self.chosen.get().map_or(&self.candidates, std::slice::from_ref)
    }

    fn choose(&self) -> Option<&PathBuf> {
        self.chosen.get().or_else(|| {
            // A dangling symlink counts as found: other rules must not quietly stand in for it.
            let mut present = self.candidates.iter().filter(|path| path.symlink_metadata().is_ok());
            let found = present.find(|path| !self.passes_over(path))?;
            Some(self.chosen.get_or_init(|| found.clone()))
        })
    }

    fn passes_over(&self, path: &Path) -> bool {
        let lists_only_the_gateway = |source: Source| {
            ServerFile::parse(&source, &self.environment).is_ok_and(|file| {
                let servers = file.servers();
                !servers.is_empty() && servers.iter().all(|entry| entry.launch == Launch::Itself)
            })
        };
        // In a project, a client's `.mcp.json` points the gateway at the `mcp.json` beside it.
        let is_a_clients = |source: Source| {
            let beside =
                Some(path.with_file_name("mcp.json")).filter(|it| it != path && it.exists());
            let beside = beside.map(|beside| Source::new(beside, source.text()));
            [source].into_iter().chain(beside).any(lists_only_the_gateway)
        };
        self.kind == FileKind::Servers
            && self.named_by.is_none()
            && Source::read(path, MAX_BYTES).is_ok_and(is_a_clients)
    }

    fn missing(&self) -> Diagnostic {
        let (noun, flag, variable) = (self.kind.noun(), self.kind.flag(), self.kind.variable());
        if let (Some(by), Some(path)) = (self.named_by, self.candidates.first()) {
            let message = format!("the {noun} that {by} names does not exist");
            let help = match self.is_fixed {
                true => "correct the path, or create the file".to_owned(),
                false => format!("correct {by}, or drop it and {}", self.kind.remedy()),
            };
            return Diagnostic::new(Severity::Error, message, help).with_file(path);
        }
        let mut message = format!("no {noun} was found. Looked for:");
        for path in &self.candidates {
            let remark = if self.passes_over(path) { " (lists only this gateway)" } else { "" };
            message += &format!("\n  {}{remark}", path.display());
        }
        let help =
            format!("run `{PROGRAM} init` to create one, or name yours with {flag} or {variable}");
        Diagnostic::new(Severity::Error, message, help)
    }

    fn unreadable(&self, error: &ReadError) -> Diagnostic {
        let noun = self.kind.noun();
        let help = match error {
            ReadError::Io(cause) if cause.kind() == ErrorKind::NotFound => {
                let message = format!("the {noun} was deleted, or links to a missing file");
                let help = format!("put it back, or {} and restart", self.kind.remedy());
                return Diagnostic::new(Severity::Error, message, help);
            }
            ReadError::Io(_) => "check the permissions of the file and its folders",
            ReadError::NotAFile | ReadError::TooLarge(_) => "check that this is the right path",
            ReadError::Encoding { .. } => "save the file as UTF-8",
        };
        let mut diagnostic =
            Diagnostic::new(Severity::Error, format!("cannot read the {noun}: {error}"), help);
        if let ReadError::Encoding { line } = *error {
            (diagnostic.line, diagnostic.column) = (line, 1);
        }
        diagnostic
    }
}
