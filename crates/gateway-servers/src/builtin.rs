//! The servers by name, for a program that starts them from a configuration file.

use rmcp::{ServerHandler, ServiceExt, service::ServerInitializeError};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::{Context, OpenError, ServeError, toolkit::Options};

/// How much harm a tool can do. A tool that only reads has no level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Danger {
    /// It changes the server's own records.
    Medium,
    /// It runs programs or overwrites files.
    High,
}

macro_rules! builtins {
    ($($name:literal => $variant:ident, $module:ident :: $server:ident;)*) => {
        /// A kind of built-in server. Only those whose feature is on exist.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Builtin {
            $(
                #[doc = concat!("[`", $name, "`](crate::", $name, ")")]
                #[cfg(feature = $name)]
                $variant,
            )*
        }

        impl Builtin {
            /// Every server that is compiled in, in order of name.
            pub const ALL: &[Self] = &[$(#[cfg(feature = $name)] Self::$variant,)*];

            /// The name by which a configuration file asks for it.
            pub fn name(self) -> &'static str {
                match self {
                    $(#[cfg(feature = $name)] Self::$variant => $name,)*
                }
            }

            /// Validates options quickly, with no network and without creating anything.
            ///
            /// A root is looked at only if its path is absolute: the rest depend on a [`Context`].
            ///
            /// # Errors
            ///
            /// If an option is unknown or of the wrong form, or such a root cannot be opened.
            pub fn check(self, options: &Value) -> Result<(), OpenError> {
                match self {
                    $(
                        #[cfg(feature = $name)]
                        Self::$variant => crate::$module::Settings::parse(options).map(drop),
                    )*
                }
            }

            /// The JSON Schema of its options: draft-07, with no references.
            pub fn options_schema(self) -> Value {
                match self {
                    $(#[cfg(feature = $name)] Self::$variant => crate::$module::Settings::schema(),)*
                }
            }

            /// The names of the arguments that one of its tools takes, if it has that tool.
            pub fn arguments(self, tool: &str) -> Option<Vec<String>> {
                match self {
                    $(
                        #[cfg(feature = $name)]
                        Self::$variant => {
                            let schema = &crate::$module::TOOLS.get(tool)?.input_schema;
                            Some(schema.get("properties")?.as_object()?.keys().cloned().collect())
                        }
                    )*
                }
            }

            /// Opens the server, and serves one MCP connection until the client leaves.
            ///
            /// Calls in flight then have five seconds to finish. Dropping the future cancels them at once.
            ///
            /// # Errors
            ///
            /// If the server cannot be opened, or the client does not speak MCP.
            pub async fn serve(
                self,
                options: &Value,
                context: &Context,
                io: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
            ) -> Result<(), ServeError> {
                match self {
                    $(
                        #[cfg(feature = $name)]
                        Self::$variant => {
                            run(crate::$module::$server::from_entry, options, context, io).await
                        }
                    )*
                }
            }
        }
    };
}

builtins! {
    "browser" => Browser, browser::Browser;
    "db" => Db, db::Db;
    "kb" => Kb, kb::Kb;
    "repo" => Repo, repo::Repo;
    "terminal" => Terminal, terminal::Terminal;
    "ticket" => Ticket, ticket::Tickets;
}

impl Builtin {
    /// The server of that name, if it is compiled in.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|builtin| builtin.name() == name)
    }

    /// Whether the option or credential `key` has a say in where the server's credentials go. Who
    /// changes such a one must not keep the credentials that were given for its former value.
    pub fn steers_credentials(self, key: &str) -> bool {
        let harmless: &[&str] = match self.name() {
            // These take no credentials.
            "browser" | "kb" | "ticket" => return false,
            "db" => &["max_bytes", "max_rows", "password", "seed", "timeout_ms"],
            "repo" => &["ref", "refresh_ms", "token"],
            // A command, its folder and its variables all decide what becomes of them.
            _ => &["timeout_ms"],
        };
        !harmless.contains(&key)
    }

    /// The danger of one of its tools, or `None` if the tool only reads or does not exist.
    pub fn danger(self, tool: &str) -> Option<Danger> {
        match (self.name(), tool) {
            ("ticket", "create" | "update") => Some(Danger::Medium),
            ("terminal", "exec" | "write_file") => Some(Danger::High),
            _ => None,
        }
    }
}

async fn run<S: ServerHandler>(
    open: fn(&Value, &Context) -> Result<S, OpenError>,
    options: &Value,
    context: &Context,
    io: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> Result<(), ServeError> {
    let failed = |error: tokio::task::JoinError| ServeError::Connection(error.into());
    let (options, context) = (options.clone(), context.clone());
    let opening = tokio::task::spawn_blocking(move || open(&options, &context));
    let server = opening.await.map_err(failed)??;
    match server.serve(io).await {
        Ok(running) => running.waiting().await.map(drop).map_err(failed),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(ServeError::Connection(error.into())),
    }
}
