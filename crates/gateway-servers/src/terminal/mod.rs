//! The `terminal` server: allowed commands, and the files of one folder.
//!
//! ```
//! use gateway_servers::{Context, terminal::Terminal};
//!
//! let options = serde_json::json!({"root": ".", "allow": ["ls", "git status"]});
//! let server = Terminal::from_entry(&options, &Context::default())?;
//! # Ok::<(), gateway_servers::OpenError>(())
//! ```

mod capture;
mod exec;
mod local;
mod runner;
mod sandbox;
mod settings;

use std::{
    collections::BTreeMap,
    fmt,
    path::PathBuf,
    sync::{Arc, LazyLock},
    time::Duration,
};

use rmcp::{ServerHandler, handler::server::router::tool::ToolRouter, tool_handler};
use serde_json::Value;

pub(crate) use self::settings::Settings;
pub use self::{
    capture::Capture,
    runner::{Outcome, Request, Runner, Sandbox},
};
use self::{local::Local, sandbox::Policy, settings::Allowed};
use crate::{
    BackendError, Context, OpenError,
    files::{self, Root, Rooted, list, read, write},
    secrets::Secrets,
    toolkit::{Options, Server, Slots},
};

const DEFAULT_TIMEOUT_MS: u64 = 60_000;

/// An MCP server with the tools `exec`, `write_file`, `read_file` and `list_dir`.
///
/// Unless the option `env` sets `PATH`, `exec` reads this process's, to find programs and to pass
/// on. On Windows it also passes on `SystemRoot`, `PATHEXT` and `ComSpec`.
#[derive(Clone)]
pub struct Terminal {
    root: Arc<Root>,
    setup: Arc<Setup>,
    runner: Arc<dyn Runner>,
    slots: Slots,
}

struct Setup {
    allow: Vec<Allowed>,
    env: BTreeMap<String, String>,
    secrets: Secrets,
}

impl Terminal {
    /// Works in the folder that the option `root` names, and runs what `allow` lists. The other
    /// options are `env`, `timeout_ms`, `sandbox`, `readable`, `writable` and `network`.
    ///
    /// # Errors
    ///
    /// If an option is not valid, or the root is not a folder that can be opened.
    pub fn from_entry(options: &Value, context: &Context) -> Result<Self, OpenError> {
        let settings = Settings::parse(options)?;
        settings::check_variables(&context.credentials)?;
        let root = Root::open(&files::root_path(settings.root.as_deref(), context))?;
        let paths = |given: &[PathBuf]| given.iter().map(|path| context.path(path)).collect();
        let mut policy = Policy {
            mode: settings.sandbox,
            readable: paths(&settings.readable),
            writable: paths(&settings.writable),
            network: settings.network,
        };
        policy.writable.push(root.path().to_owned());
        let mut env = settings.env;
        env.extend(context.credentials.clone());
        let secrets = Secrets::new(context.credentials.values());
        let timeout = Duration::from_millis(settings.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS));
        Ok(Self {
            runner: Arc::new(Local { root: root.path().to_owned(), policy }),
            root: Arc::new(root),
            setup: Arc::new(Setup { allow: settings.allow, env, secrets }),
            slots: Slots::with_deadline(timeout),
        })
    }

    /// Hands the allowed commands to `runner`, whose job it then is to confine them.
    #[must_use]
    pub fn with_runner(self, runner: impl Runner) -> Self {
        Self { runner: Arc::new(runner), ..self }
    }
}

impl fmt::Debug for Terminal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Terminal").field("runner", &self.runner).finish_non_exhaustive()
    }
}

impl Server for Terminal {
    fn slots(&self) -> &Slots {
        &self.slots
    }

    fn conceal(&self, outcome: &mut Value) {
        self.setup.secrets.conceal(outcome);
    }
}

impl Rooted for Terminal {
    async fn root(&self) -> Result<Arc<Root>, BackendError> {
        Ok(self.root.clone())
    }
}

pub(crate) static TOOLS: LazyLock<ToolRouter<Terminal>> = LazyLock::new(|| {
    ToolRouter::new()
        .with_route(exec::tool())
        .with_route(write::tool())
        .with_route(read::tool(
            "Read a text file in the terminal's working folder, such as a log or a command's \
             output. Returns up to 2000 lines or 64 KiB; to read on, pass next_line as start_line.",
        ))
        .with_route(list::tool(
            "List the files and folders in a directory of the terminal's working folder, like ls. \
             Returns up to 500; for more, pass next_after as after.",
        ))
});

#[tool_handler(
    router = TOOLS,
    name = "terminal",
    instructions = "Runs allowed commands, and reads and writes files, in one working folder."
)]
impl ServerHandler for Terminal {}
