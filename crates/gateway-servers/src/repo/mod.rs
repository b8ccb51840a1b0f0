//! The `repo` server: read-only access to a folder, or to a git URL at a ref, and its history.

mod error;
mod git;
mod log;
mod mirror;
mod provider;
mod remote;
mod search;
mod settings;

use std::{
    path::Path,
    sync::{Arc, LazyLock},
    time::Duration,
};

use rmcp::{ServerHandler, handler::server::router::tool::ToolRouter, tool_handler};
use serde_json::Value;

pub use self::provider::{Checkout, Provider};
pub(crate) use self::settings::Settings;
use self::{mirror::Mirror, remote::Remote};
use crate::{
    BackendError, Context, OpenError,
    files::{self, Root, Rooted, list, read},
    toolkit::{Options, Server, Slots},
};

const DEFAULT_REFRESH_MS: u64 = 300_000;

/// An MCP server with the tools `search_code`, `read_file`, `list_dir` and `log`.
///
/// No path or symlink leads out of its root or into git's internals. Clones share the provider.
/// `log`, and a git URL, run the `git` on this process's `PATH`, in its environment.
#[derive(Clone, Debug)]
pub struct Repo {
    provider: Arc<dyn Provider>,
    slots: Slots,
}

impl Repo {
    /// Serves the folder that `provider` gives.
    pub fn new(provider: impl Provider) -> Self {
        Self { provider: Arc::new(provider), slots: Slots::default() }
    }

    /// Serves the folder `root`. A relative path starts at the working directory.
    ///
    /// # Errors
    ///
    /// If [`Checkout::open`] fails.
    pub fn open(root: impl AsRef<Path>) -> Result<Self, OpenError> {
        Checkout::open(root).map(Self::new)
    }

    /// Serves the folder that the option `root` names, or the git repository at `url` as it is at
    /// `ref`, or else the working directory. A URL is fetched by the first call, and again by the
    /// first after `refresh_ms`.
    ///
    /// # Errors
    ///
    /// If an option is not valid, or [`Repo::open`] fails.
    pub fn from_entry(options: &Value, context: &Context) -> Result<Self, OpenError> {
        let settings = Settings::parse(options)?;
        let Some(origin) = settings.origin(context)? else {
            return Self::open(files::root_path(settings.root.as_deref(), context));
        };
        let refresh = Duration::from_millis(settings.refresh_ms.unwrap_or(DEFAULT_REFRESH_MS));
        Ok(Self::new(Remote::new(Mirror::new(origin, context.state_dir.as_deref())?, refresh)))
    }
}

impl Rooted for Repo {
    async fn root(&self) -> Result<Arc<Root>, BackendError> {
        Ok(self.provider.checkout().await?.0)
    }
}

impl Server for Repo {
    fn slots(&self) -> &Slots {
        &self.slots
    }
}

pub(crate) static TOOLS: LazyLock<ToolRouter<Repo>> = LazyLock::new(|| {
    ToolRouter::new()
        .with_route(search::tool())
        .with_route(read::tool(
            "Read a text file, or a range of its lines. Returns up to 2000 lines or 64 KiB; \
             to read on, pass next_line as start_line.",
        ))
        .with_route(list::tool(
            "List the files and folders directly inside a folder, sorted by name. Returns up to 500; \
             for more, pass next_after as after.",
        ))
        .with_route(log::tool())
});

#[tool_handler(
    router = TOOLS,
    name = "repo",
    instructions = "Read-only access to one project folder. Paths are relative to its root."
)]
impl ServerHandler for Repo {}
