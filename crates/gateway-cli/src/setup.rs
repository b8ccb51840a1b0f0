//! Flags and variables, turned once into what a gateway is built from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gateway_core::{
    AuditFile, Builder, Caller, ConfigFile, Configuration, Environment, FileKind, Gateway,
};

use crate::args::Args;
use crate::log::Log;

const DEFAULT_AUDIT_LOG: &str = ".cache/agent-mcp-gateway/logs/audit.jsonl";

pub(crate) struct Setup {
    pub(crate) environment: Environment,
    flags: [(FileKind, Option<PathBuf>); 3],
    pub(crate) agent: Option<String>,
    pub(crate) debug: bool,
}

impl Setup {
    pub(crate) fn new(args: &Args) -> Self {
        let environment = Environment::from_process();
        let debug = environment.var("GATEWAY_DEBUG").unwrap_or_default().to_lowercase();
        Self {
            environment,
            flags: [
                (FileKind::Servers, args.config.clone()),
                (FileKind::Rules, args.rules.clone()),
                (FileKind::Settings, args.settings.clone()),
            ],
            agent: args.agent.clone(),
            debug: args.debug || matches!(debug.as_str(), "true" | "1" | "yes"),
        }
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
        let files = self
            .flags
            .iter()
            .map(|(kind, flag)| ConfigFile::locate(*kind, flag.as_deref(), &self.environment));
        files.fold(Configuration::new(self.environment.clone()), Configuration::with_file)
    }

    pub(crate) fn audit_log(&self, configuration: &Configuration) -> Arc<AuditFile> {
        let settings = &configuration.settings().audit;
        let named =
            self.var("GATEWAY_AUDIT_LOG").map(|path| self.environment.expand_path(Path::new(path)));
        let usual =
            || self.environment.home().unwrap_or(self.environment.cwd()).join(DEFAULT_AUDIT_LOG);
        let path = named.or_else(|| settings.path.clone()).unwrap_or_else(usual);
        Arc::new(AuditFile::new(path, settings))
    }

    pub(crate) fn builder(&self, configuration: Configuration, audit: Arc<AuditFile>) -> Builder {
        let builder = Gateway::builder(configuration).audit(audit);
        self.default_agent().into_iter().fold(builder, Builder::default_agent)
    }

    /// A gateway for one command, which starts only the servers that it uses.
    pub(crate) fn start_briefly(&self, log: &Log) -> anyhow::Result<Gateway> {
        let configuration = self.configuration();
        configuration.check()?;
        let audit = self.audit_log(&configuration);
        let gateway = self.builder(configuration, audit).lazy(true).start();
        log.redact_with(&gateway);
        Ok(gateway)
    }
}
