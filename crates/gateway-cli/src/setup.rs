//! Flags and variables, turned once into what a gateway is built from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gateway_core::{
    AuditFile, Builder, Caller, ConfigFile, Configuration, Environment, FileKind, Gateway,
};

use crate::args::Args;
use crate::log::Log;

const DEFAULT_AUDIT_LOG: &str = ".cache/agent-mcp-gateway/logs/audit.jsonl";
const DEFAULT_STATE_DIR: &str = ".local/state/agent-mcp-gateway";

pub(crate) struct Setup {
    pub(crate) environment: Environment,
    flags: [(FileKind, Option<PathBuf>); 3],
    pub(crate) agent: Option<String>,
    pub(crate) debug: bool,
}

impl Setup {
    pub(crate) fn new(args: &Args) -> Self {
        let mut setup = Self {
            environment: Environment::from_process(),
            flags: [
                (FileKind::Servers, args.config.clone()),
                (FileKind::Rules, args.rules.clone()),
                (FileKind::Settings, args.settings.clone()),
            ],
            agent: args.agent.clone(),
            debug: args.debug,
        };
        setup.debug |= setup.is_on("GATEWAY_DEBUG");
        setup
    }

    pub(crate) fn is_on(&self, variable: &str) -> bool {
        let value = self.var(variable).unwrap_or_default().to_lowercase();
        matches!(value.as_str(), "true" | "1" | "yes")
    }

    /// A variable, unless it is unset or empty.
    pub(crate) fn var(&self, name: &str) -> Option<&str> {
        self.environment.var(name).filter(|value| !value.is_empty())
    }

    pub(crate) fn default_agent(&self) -> Option<&str> {
        self.var("GATEWAY_DEFAULT_AGENT")
    }

    pub(crate) fn caller(&self) -> Caller {
        self.agent.as_ref().map(Caller::bound).unwrap_or_default()
    }

    pub(crate) fn configuration(&self) -> Configuration {
        self.configuration_of(|_| true)
    }

    /// For a command that needs neither servers nor rules.
    pub(crate) fn settings_alone(&self) -> Configuration {
        self.configuration_of(|kind| kind == FileKind::Settings)
    }

    fn configuration_of(&self, wanted: impl Fn(FileKind) -> bool) -> Configuration {
        let flags = self.flags.iter().filter(|(kind, _)| wanted(*kind));
        let files =
            flags.map(|(kind, flag)| ConfigFile::locate(*kind, flag.as_deref(), &self.environment));
        files.fold(Configuration::new(self.environment.clone()), Configuration::with_file)
    }

    fn path_in(&self, variable: &str) -> Option<PathBuf> {
        self.var(variable).map(|path| self.environment.expand_path(Path::new(path)))
    }

    pub(crate) fn under_home(&self, path: &str) -> PathBuf {
        self.environment.home().unwrap_or(self.environment.cwd()).join(path)
    }

    pub(crate) fn state_dir(&self) -> PathBuf {
        self.path_in("GATEWAY_STATE_DIR").unwrap_or_else(|| self.under_home(DEFAULT_STATE_DIR))
    }

    pub(crate) fn audit_log(&self, configuration: &Configuration) -> Arc<AuditFile> {
        let settings = &configuration.settings().audit;
        let named = self.path_in("GATEWAY_AUDIT_LOG").or_else(|| settings.path.clone());
        let path = named.unwrap_or_else(|| self.under_home(DEFAULT_AUDIT_LOG));
        Arc::new(AuditFile::new(path, settings))
    }

    pub(crate) fn builder(&self, configuration: Configuration, audit: Arc<AuditFile>) -> Builder {
        let builder = Gateway::builder(configuration).audit(audit).state_dir(self.state_dir());
        self.default_agent().into_iter().fold(builder, Builder::default_agent)
    }

    /// A gateway for one command, which starts only the servers that it uses.
    pub(crate) fn start_briefly(
        &self,
        configuration: Configuration,
        log: &Log,
    ) -> anyhow::Result<Gateway> {
        configuration.check()?;
        let audit = self.audit_log(&configuration);
        // A continuation token would be of no use once the command has ended.
        let gateway = self.builder(configuration, audit).lazy(true).whole_results(true).start();
        log.redact_with(&gateway);
        Ok(gateway)
    }
}
