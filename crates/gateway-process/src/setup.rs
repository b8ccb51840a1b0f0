//! Flags and variables, turned once into what a gateway is built from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, ensure};
use gateway_core::resilience::{RedisOptions, RedisStore, Store};
use gateway_core::{
    AuditFile, Builder, Caller, ConfigFile, Configuration, Environment, FileKind, Gateway,
};

use crate::{Flags, Log};

const MIN_KEY_BYTES: usize = 32;
const DEFAULT_AUDIT_LOG: &str = ".cache/agent-mcp-gateway/logs/audit.jsonl";
const DEFAULT_STATE_DIR: &str = ".local/state/agent-mcp-gateway";

/// What the flags and variables ask for.
#[derive(Debug)]
pub struct Setup {
    /// The variables and the working directory.
    pub environment: Environment,
    flags: Flags,
    /// The agent that `--agent` binds.
    pub agent: Option<String>,
    /// Whether `--debug` or `GATEWAY_DEBUG` is on.
    pub debug: bool,
}

impl Setup {
    /// Reads no file yet. For the whole process, it limits the memory of SQLite to 512 MiB, and
    /// has the allocator give large blocks back.
    pub fn new(flags: &Flags, environment: Environment) -> Self {
        crate::memory::limit();
        let mut setup = Self {
            environment,
            flags: flags.clone(),
            agent: flags.agent.clone(),
            debug: flags.debug,
        };
        setup.debug |= setup.is_on("GATEWAY_DEBUG");
        setup
    }

    /// Whether a variable is `true`, `1` or `yes`.
    pub fn is_on(&self, variable: &str) -> bool {
        let value = self.var(variable).unwrap_or_default().to_lowercase();
        matches!(value.as_str(), "true" | "1" | "yes")
    }

    /// A variable, unless it is unset or empty.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.environment.var(name).filter(|value| !value.is_empty())
    }

    /// The agent for calls that name none.
    pub fn default_agent(&self) -> Option<&str> {
        self.var("GATEWAY_DEFAULT_AGENT")
    }

    /// The caller that `--agent` makes, or nobody.
    pub fn caller(&self) -> Caller {
        self.agent.as_ref().map(Caller::bound).unwrap_or_default()
    }

    /// Finds and reads the files.
    pub fn configuration(&self) -> Configuration {
        self.configuration_of(|_| true)
    }

    /// For a command that needs neither servers nor rules.
    pub fn settings_alone(&self) -> Configuration {
        self.configuration_of(|kind| kind == FileKind::Settings)
    }

    /// Reads only some of the files.
    pub fn configuration_of(&self, wanted: impl Fn(FileKind) -> bool) -> Configuration {
        let files = self.files().into_iter().filter(|file| wanted(file.kind()));
        files.fold(Configuration::new(self.environment.clone()), Configuration::with_file)
    }

    /// Where each file is.
    pub fn files(&self) -> Vec<ConfigFile> {
        let Flags { config, rules, settings, lock, variants, .. } = &self.flags;
        let locate = |kind, flag: &Option<PathBuf>| {
            ConfigFile::locate(kind, flag.as_deref(), &self.environment)
        };
        let servers = locate(FileKind::Servers, config);
        let lock = servers.beside(FileKind::Lock, lock.as_deref());
        let variants = servers.beside(FileKind::Variants, variants.as_deref());
        vec![
            servers,
            locate(FileKind::Rules, rules),
            locate(FileKind::Settings, settings),
            variants,
            lock,
        ]
    }

    /// The keys in `MRTR_SECRET`. The first signs, and all are accepted.
    pub fn sealing_keys(&self) -> anyhow::Result<Vec<&str>> {
        let keys =
            self.var("MRTR_SECRET").into_iter().flat_map(|keys| keys.split(',')).map(str::trim);
        let keys: Vec<_> = keys.collect();
        ensure!(
            keys.iter().all(|key| key.len() >= MIN_KEY_BYTES),
            "MRTR_SECRET has a key of under {MIN_KEY_BYTES} characters. Make one with `openssl rand -hex 32`."
        );
        Ok(keys)
    }

    fn path_in(&self, variable: &str) -> Option<PathBuf> {
        self.var(variable).map(|path| self.environment.expand_path(Path::new(path)))
    }

    /// `path` in the home folder, or in the working directory if there is none.
    pub fn under_home(&self, path: &str) -> PathBuf {
        self.environment.home().unwrap_or(self.environment.cwd()).join(path)
    }

    /// The folder for what is kept between runs.
    pub fn state_dir(&self) -> PathBuf {
        self.path_in("GATEWAY_STATE_DIR").unwrap_or_else(|| self.under_home(DEFAULT_STATE_DIR))
    }

    /// The audit log that the variables and settings name.
    pub fn audit_log(&self, configuration: &Configuration) -> Arc<AuditFile> {
        let settings = &configuration.settings().audit;
        let named = self.path_in("GATEWAY_AUDIT_LOG").or_else(|| settings.path.clone());
        let path = named.unwrap_or_else(|| self.under_home(DEFAULT_AUDIT_LOG));
        Arc::new(AuditFile::new(path, settings))
    }

    /// The Redis that `REDIS_URL` names, if it is set. It connects in the background.
    pub fn store(&self, configuration: &Configuration) -> anyhow::Result<Option<Arc<dyn Store>>> {
        let Some(url) = self.var("REDIS_URL") else { return Ok(None) };
        let (settings, mut options) = (&configuration.settings().store, RedisOptions::default());
        options.prefix = settings.prefix.clone().unwrap_or(options.prefix);
        options.timeout = settings.timeout.unwrap_or(options.timeout);
        let store = RedisStore::connect(url, &options).context("REDIS_URL cannot be used")?;
        Ok(Some(Arc::new(store)))
    }

    /// A gateway with that log, the state folder and the default agent.
    pub fn builder(&self, configuration: Configuration, audit: Arc<AuditFile>) -> Builder {
        let builder = Gateway::builder()
            .configuration(configuration)
            .audit(audit)
            .state_dir(self.state_dir());
        self.default_agent().into_iter().fold(builder, Builder::default_agent)
    }

    /// A gateway for one command, which starts only the servers that it uses. `adjust` has the last
    /// word on how.
    pub fn start_briefly(
        &self,
        configuration: Configuration,
        log: &Log,
        adjust: impl FnOnce(Builder) -> Builder,
    ) -> anyhow::Result<Gateway> {
        configuration.check()?;
        let audit = self.audit_log(&configuration);
        // A continuation token would be of no use once the command has ended.
        Ok(log.start(adjust(self.builder(configuration, audit).lazy(true).whole_results(true))))
    }
}
