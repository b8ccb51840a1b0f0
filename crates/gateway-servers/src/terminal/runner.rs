//! What runs a command that the server has allowed.

use std::{collections::BTreeMap, fmt, path::PathBuf, time::Duration};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Serialize;

use super::Capture;
use crate::BackendError;

/// Runs commands: in a container, say, or on another machine that shares the root.
#[async_trait]
pub trait Runner: fmt::Debug + Send + Sync + 'static {
    /// Runs one command, without a shell. Nothing of it may outlive its timeout or the future.
    ///
    /// A command that fails or runs out of time is an [`Outcome`], not an error.
    async fn run(&self, request: Request) -> Result<Outcome, BackendError>;
}

/// A command that is on the allowlist.
#[derive(Clone)]
#[non_exhaustive]
pub struct Request {
    /// A program's name or absolute path, as the allowlist spells it.
    pub program: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// The absolute path of a folder in the root.
    pub cwd: PathBuf,
    /// The entry's variables and credentials.
    pub env: BTreeMap<String, String>,
    /// All of its input.
    pub stdin: String,
    /// How long it may run.
    pub timeout: Duration,
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").field("program", &self.program).finish_non_exhaustive()
    }
}

/// How a command ended.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// Its exit code, unless a signal ended it.
    pub exit_code: Option<i32>,
    /// The signal that ended it.
    pub signal: Option<i32>,
    /// Whether it was ended for running out of time.
    pub timed_out: bool,
    /// Its standard output.
    pub stdout: Capture,
    /// Its standard error.
    pub stderr: Capture,
    /// What confined it.
    pub sandbox: Sandbox,
    /// What the caller should know besides, in whole sentences.
    pub notes: Vec<String>,
}

/// What confined a command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Sandbox {
    /// Nothing: it could do all that the server's user can.
    #[default]
    None,
    /// Linux's Landlock.
    Landlock,
    /// Something of a custom [`Runner`]'s.
    Custom,
}
