//! The three files, each with its last good version.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use gateway_config::{
    ConfigFile, Diagnostic, Diagnostics, Environment, FileKind, ServerFile, Settings, Source,
    load_rules,
};
use gateway_policy::Policy;
use gateway_resilience::Key;

use crate::launch;

/// The servers, the rules and the settings. One that is not given is empty.
///
/// Loading never fails here: [`check`](Self::check) says what is wrong. A gateway that is started
/// on a broken configuration grants nothing, and explains why, until a reload mends it.
#[derive(Debug)]
pub struct Configuration {
    environment: Environment,
    pub(crate) servers: Part<ServerFile>,
    pub(crate) rules: Part<Policy>,
    pub(crate) settings: Part<Settings>,
}

/// The errors that keep a [`Configuration`] from being used.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InvalidConfiguration(Vec<Diagnostic>);

impl InvalidConfiguration {
    /// Each error, with its file and line.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl fmt::Display for InvalidConfiguration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for InvalidConfiguration {}

impl Configuration {
    /// No servers and no rules. Variables and relative paths in the files will come from here.
    pub fn new(environment: Environment) -> Self {
        let (servers, rules, settings) = Default::default();
        Self { environment, servers, rules, settings }
    }

    /// Loads a file, which reloads read again.
    #[must_use]
    pub fn with_file(self, file: ConfigFile) -> Self {
        let (kind, source) = (file.kind(), file.read());
        self.with(kind, Some(file), source)
    }

    /// Loads text in place of a file.
    #[must_use]
    pub fn with_text(self, kind: FileKind, text: &str) -> Self {
        let path = self.environment.cwd().join(kind.file_name());
        self.with(kind, None, Ok(Some(Source::new(path, text))))
    }

    fn with(mut self, kind: FileKind, file: Option<ConfigFile>, source: Read) -> Self {
        match kind {
            FileKind::Servers => self.servers = Part::new(file, source, &self.environment),
            FileKind::Rules => self.rules = Part::new(file, source, &self.environment),
            FileKind::Settings => self.settings = Part::new(file, source, &self.environment),
        }
        self
    }

    /// Succeeds if every file has loaded at least once.
    pub fn check(&self) -> Result<(), InvalidConfiguration> {
        let blocking = [self.servers.blocking(), self.rules.blocking(), self.settings.blocking()];
        let errors = blocking.concat();
        if errors.is_empty() { Ok(()) } else { Err(InvalidConfiguration(errors)) }
    }

    /// What loaded, but is probably not what was meant.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.warnings_given(&[])
    }

    /// `mounted` names the servers that exist without being in the file.
    pub(crate) fn warnings_given(&self, mounted: &[&str]) -> Vec<Diagnostic> {
        let mut warnings = self.servers().warnings().to_vec();
        let path = self.path(FileKind::Servers);
        let entries = self.servers().servers().iter();
        warnings.extend(entries.filter_map(|entry| launch::warning(entry, path.as_deref())));
        warnings.extend(self.rule_warnings(mounted));
        warnings.extend_from_slice(self.settings().warnings());
        warnings
    }

    pub(crate) fn rule_warnings(&self, mounted: &[&str]) -> Vec<Diagnostic> {
        let mut warnings = self.policy().warnings().to_vec();
        if self.servers.loaded {
            let listed = self.servers().servers().iter().map(|entry| entry.name.as_str());
            let defined: Vec<_> = listed.chain(mounted.iter().copied()).collect();
            let path = self.path(FileKind::Rules).unwrap_or_default();
            let undefined = self.policy().undefined_servers(&defined).into_iter();
            warnings.extend(undefined.map(|warning| warning.with_file(&path)));
        }
        warnings
    }

    /// The file in use, if one was given and found.
    pub fn path(&self, kind: FileKind) -> Option<PathBuf> {
        self.files().find(|file| file.kind() == kind)?.path()
    }

    /// The servers in force.
    pub fn servers(&self) -> &ServerFile {
        &self.servers.value
    }

    /// The rules in force.
    pub fn policy(&self) -> &Policy {
        &self.rules.value
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.settings.value
    }

    /// How a gateway on these settings ranks, for an index of one's own.
    pub fn search_options(&self) -> gateway_retrieval::Options {
        crate::search::options(&self.settings().search)
    }

    /// Short, since the files may hold secrets and this is shown to anyone.
    pub(crate) fn hash(&self) -> String {
        let digests = [&self.servers.digest, &self.rules.digest, &self.settings.digest];
        let all = Key::of(digests.map(|digest| digest.as_ref().map_or(&[][..], Key::as_ref)));
        format!("{:.12}", all.to_string())
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &ConfigFile> {
        [&self.servers.file, &self.rules.file, &self.settings.file].into_iter().flatten()
    }

    /// Reads each file on its own, so that a broken one never delays a change to another.
    /// Returns whether anything was tried, and whether anything was applied.
    pub(crate) fn reload(&mut self, even_unchanged: bool) -> (bool, bool) {
        let outcomes = [
            self.rules.reload(&self.environment, even_unchanged),
            self.servers.reload(&self.environment, even_unchanged),
            self.settings.reload(&self.environment, even_unchanged),
        ];
        (outcomes.iter().any(Option::is_some), outcomes.contains(&Some(true)))
    }
}

type Read = Result<Option<Source>, Diagnostics>;

pub(crate) trait Parse: Default {
    fn parse(source: &Source, environment: &Environment) -> Result<Self, Diagnostics>;
}

impl Parse for ServerFile {
    fn parse(source: &Source, environment: &Environment) -> Result<Self, Diagnostics> {
        Self::parse(source, environment)
    }
}

impl Parse for Settings {
    fn parse(source: &Source, environment: &Environment) -> Result<Self, Diagnostics> {
        Self::parse(source, environment)
    }
}

impl Parse for Policy {
    fn parse(source: &Source, _: &Environment) -> Result<Self, Diagnostics> {
        load_rules(source)
    }
}

/// One file.
#[derive(Default)]
pub(crate) struct Part<T> {
    file: Option<ConfigFile>,
    last_read: Option<Read>,
    pub(crate) value: Arc<T>,
    loaded: bool,
    /// Of the text in force, if there is one.
    digest: Option<Key>,
    pub(crate) history: History,
}

/// How reloading one file has gone. The first load does not count as an attempt.
#[derive(Debug, Default, Clone)]
pub(crate) struct History {
    pub(crate) last_attempt: Option<SystemTime>,
    pub(crate) last_success: Option<SystemTime>,
    pub(crate) last_error: Option<Diagnostics>,
    pub(crate) attempts: u64,
    pub(crate) successes: u64,
}

impl<T: Parse> Part<T> {
    fn new(file: Option<ConfigFile>, read: Read, environment: &Environment) -> Self {
        let mut part = Self { file, ..Self::default() };
        part.apply(read, environment);
        part
    }

    fn apply(&mut self, read: Read, environment: &Environment) {
        let parsed = match &read {
            Ok(Some(source)) => T::parse(source, environment),
            Ok(None) => Ok(T::default()),
            Err(unreadable) => Err(unreadable.clone()),
        };
        let digest = read.iter().flatten().next().map(|source| Key::of([source.text()]));
        self.last_read = Some(read);
        self.history.last_error = parsed.as_ref().err().cloned();
        if let Ok(value) = parsed {
            (self.value, self.loaded, self.digest) = (Arc::new(value), true, digest);
        }
    }

    /// `None` if there was nothing to do, else whether the file loaded.
    fn reload(&mut self, environment: &Environment, even_unchanged: bool) -> Option<bool> {
        let read = self.file.as_ref()?.read();
        let unchanged = self.last_read.as_ref() == Some(&read);
        if unchanged && (!even_unchanged || read == Ok(None)) {
            return None;
        }
        self.apply(read, environment);
        let history = &mut self.history;
        history.attempts += 1;
        history.last_attempt = Some(SystemTime::now());
        match (&history.last_error, self.file.as_ref()?.path()) {
            (Some(errors), _) if self.loaded => {
                tracing::error!("NOT reloaded; the last good version stays in force:\n{errors}");
            }
            (Some(errors), _) => tracing::error!("still not loaded:\n{errors}"),
            (None, path) => {
                history.successes += 1;
                history.last_success = history.last_attempt;
                tracing::info!("reloaded {}", path.unwrap_or_default().display());
            }
        }
        Some(history.last_error.is_none())
    }

    fn blocking(&self) -> &[Diagnostic] {
        self.history.last_error.as_deref().filter(|_| !self.loaded).unwrap_or_default()
    }
}

/// The text is left out: it holds secrets.
impl<T> fmt::Debug for Part<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Part").field("file", &self.file).field("loaded", &self.loaded).finish()
    }
}
