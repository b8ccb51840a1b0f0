//! The `repo` server: read-only access to one folder and its git history.

mod error;
mod git;
mod list;
mod log;
mod read;
mod root;
mod search;
mod text;
mod walk;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use rmcp::{ServerHandler, handler::server::router::tool::ToolRouter, tool_handler};
use serde::Deserialize;
use serde_json::Value;

pub use self::error::OpenError;
use self::root::Root;
use crate::toolkit::{Server, Slots};

/// An MCP server with the tools `search_code`, `read_file`, `list_dir` and `log`.
///
/// No path or symlink leads out of its root or into git's internals. Clones share the open
/// folder. It needs a Tokio runtime with time and I/O enabled, and does its file work on that
/// runtime's blocking threads.
#[derive(Clone, Debug)]
pub struct Repo {
    root: Arc<Root>,
    slots: Slots,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    root: Option<PathBuf>,
}

impl Repo {
    /// Serves the folder `root`. A relative path starts at the working directory.
    ///
    /// Only `log` needs the folder to be in a git repository.
    ///
    /// # Errors
    ///
    /// If `root` is not a folder that can be opened, or is a git directory.
    pub fn open(root: impl AsRef<Path>) -> Result<Self, OpenError> {
        Ok(Self { root: Arc::new(Root::open(root.as_ref())?), slots: Slots::default() })
    }

    /// Serves the folder that a server entry's options name: `{"root": "/srv/project"}`.
    /// Without `root`, that is the working directory.
    ///
    /// # Errors
    ///
    /// If an option is unknown, or [`Repo::open`] fails.
    pub fn from_options(options: &Value) -> Result<Self, OpenError> {
        // Serde would also fill the struct from an array.
        if !options.is_object() {
            return Err(OpenError::Options { reason: "expected an object".to_owned() });
        }
        let Options { root } = serde_path_to_error::deserialize(options)
            .map_err(|error| OpenError::Options { reason: error.to_string() })?;
        Self::open(root.unwrap_or(".".into()))
    }
}

impl Server for Repo {
    fn slots(&self) -> &Slots {
        &self.slots
    }
}

static TOOLS: LazyLock<ToolRouter<Repo>> = LazyLock::new(|| {
    ToolRouter::new()
        .with_route(search::tool())
        .with_route(read::tool())
        .with_route(list::tool())
        .with_route(log::tool())
});

#[tool_handler(
    router = TOOLS,
    name = "repo",
    instructions = "Read-only access to one project folder. Paths are relative to its root."
)]
impl ServerHandler for Repo {}
