//! One server, ready to start.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use super::child_env::INHERITED;
use super::{OAuth, ToolFilter};
use crate::secrets::shown_command;

/// One entry of the server file. `Debug` shows no secret.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerEntry {
    /// The entry's key.
    pub name: String,
    /// What the server is for.
    pub description: Option<String>,
    /// How to reach it, or why not to.
    pub launch: Launch,
    /// How it logs in if the server asks for that. `None` if it never does.
    pub oauth: Option<OAuth>,
    /// Which of its tools the entry lets through.
    pub filter: ToolFilter,
    /// From `startup_timeout_sec` or `startup_timeout_ms`.
    pub start_timeout: Option<Duration>,
    /// From `tool_timeout_sec`.
    pub call_timeout: Option<Duration>,
    /// The program, URL or built-in name as written, less anything secret: safe to show a model.
    pub shown: String,
}

/// How to reach a server. While two are equal, a running server need not restart.
///
/// Variables are expanded, so the fields hold secrets; `Debug` leaves those out.
#[derive(Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Launch {
    /// A child process that speaks over stdio.
    Command {
        /// The program's name or path.
        program: String,
        /// Its arguments.
        args: Vec<String>,
        /// Its complete environment, sorted by name.
        env: Vec<(String, String)>,
        /// Its absolute working directory; without one it inherits the gateway's.
        cwd: Option<PathBuf>,
    },
    /// A server at an HTTP or HTTPS address.
    Remote {
        /// The address.
        url: String,
        /// Headers for every request, sorted by name.
        headers: Vec<(String, String)>,
        /// Whether the entry asks for the legacy SSE transport.
        sse: bool,
    },
    /// A server built into the gateway.
    Builtin {
        /// Which one. It is not checked here.
        name: String,
        /// An object. Its `root` is absolute; an absent one means the working directory.
        options: serde_json::Value,
    },
    /// The file turns this server off.
    Disabled,
    /// The entry would start this very gateway.
    Itself,
    /// The entry cannot work here.
    Unusable(Unusable),
}

/// Why an entry cannot work here. It prints as the cause and the fix, and is safe to show a model.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Unusable {
    pub(super) cause: String,
    pub(super) fix: String,
    pub(super) unset_variable: Option<String>,
}

impl Unusable {
    /// What is wrong.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// What to do about it.
    pub fn fix(&self) -> &str {
        &self.fix
    }

    /// The variable that it lacks, if that is the cause. Do not show it: people write a token where
    /// the name of its variable belongs.
    pub fn unset_variable(&self) -> Option<&str> {
        self.unset_variable.as_deref()
    }
}

impl fmt::Display for Unusable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.cause, self.fix)
    }
}

impl fmt::Debug for Unusable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Unusable").field(&self.to_string()).finish()
    }
}

impl Launch {
    /// Text that is the same for the same server in every session, and holds its secrets.
    ///
    /// It leaves out the variables that a child inherits, which differ between a terminal and a
    /// desktop app. `None` for anything but a command or a URL.
    pub fn identity(&self) -> Option<String> {
        let identity = match self {
            Self::Command { program, args, env, cwd } => {
                let own = env.iter().filter(|(name, _)| !INHERITED.contains(&name.as_str()));
                let cwd = cwd.as_ref().map(|cwd| cwd.to_string_lossy());
                json!(["command", program, args, own.collect::<Vec<_>>(), cwd])
            }
            Self::Remote { url, headers, .. } => json!(["url", url, headers]),
            _ => return None,
        };
        Some(identity.to_string())
    }
}

impl fmt::Debug for Launch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn names(pairs: &[(String, String)]) -> Vec<&String> {
            pairs.iter().map(|(name, _)| name).collect()
        }
        match self {
            Self::Command { program, env, cwd, .. } => f
                .debug_struct("Command")
                .field("program", &shown_command(program))
                .field("env", &names(env))
                .field("cwd", cwd)
                .finish_non_exhaustive(),
            Self::Remote { headers, sse, .. } => f
                .debug_struct("Remote")
                .field("headers", &names(headers))
                .field("sse", sse)
                .finish_non_exhaustive(),
            Self::Builtin { name, .. } => {
                f.debug_struct("Builtin").field("name", name).finish_non_exhaustive()
            }
            Self::Disabled => f.write_str("Disabled"),
            Self::Itself => f.write_str("Itself"),
            Self::Unusable(why) => fmt::Debug::fmt(why, f),
        }
    }
}
