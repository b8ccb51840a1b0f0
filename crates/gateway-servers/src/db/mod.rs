//! The `db` server: read-only SQL, on SQLite or PostgreSQL.
//!
//! ```
//! use gateway_servers::{Context, db::Db};
//!
//! let mut context = Context::default();
//! context.credentials.insert("password".into(), "from a vault".into());
//! let options = serde_json::json!({"url": "postgres://reader@localhost/shop", "max_rows": 200});
//! let server = Db::from_entry(&options, &context)?;
//! # Ok::<(), gateway_servers::OpenError>(())
//! ```

mod error;
mod model;
mod postgres;
mod rows;
mod settings;
mod sqlite;
mod tools;

use std::{
    fmt,
    sync::{Arc, LazyLock},
    time::Duration,
};

use async_trait::async_trait;
use rmcp::{ServerHandler, handler::server::router::tool::ToolRouter, tool_handler};
use serde_json::Value;

pub(crate) use self::settings::Settings;
pub use self::{
    model::{Column, Statement, Table, TableFilter},
    rows::Rows,
    sqlite::limit_sqlite_memory,
};
use crate::{
    BackendError, Context, OpenError,
    toolkit::{Options, Server, Slots},
};

const DEFAULT_MAX_ROWS: u64 = 1000;
const DEFAULT_MAX_BYTES: u64 = 128 * 1024;
const DEFAULT_TIMEOUT_MS: u64 = 15_000;

/// A database. It must itself refuse whatever would write, and more than one statement: the
/// server does not read SQL.
#[async_trait]
pub trait Database: fmt::Debug + Send + Sync + 'static {
    /// The kind of SQL that it speaks, such as `sqlite`.
    fn dialect(&self) -> &str;

    /// Runs the statement, and fills `rows` until that wants no more.
    async fn query(&self, statement: Statement, rows: Rows) -> Result<Rows, BackendError>;

    /// The statement's plan, one step on a line, without running it.
    async fn explain(&self, statement: Statement) -> Result<String, BackendError>;

    /// The tables and views that pass the filter.
    async fn tables(&self, filter: TableFilter) -> Result<Vec<Table>, BackendError>;
}

/// An MCP server with the tools `query`, `list_tables` and `explain`. Clones share the database.
#[derive(Clone, Debug)]
pub struct Db {
    database: Arc<dyn Database>,
    max_rows: usize,
    max_bytes: usize,
    slots: Slots,
}

impl Db {
    /// Serves `database`, with at most 1,000 rows, 128 KiB and 15 s for a query.
    pub fn new(database: impl Database) -> Self {
        Self::limited(Arc::new(database), &Settings::default())
    }

    /// Serves the database that the option or credential `url` names: `sqlite:FILE`,
    /// `sqlite::memory:` or `postgres://…`. The other options are `seed`, `max_rows`, `max_bytes`
    /// and `timeout_ms`. This blocks. PostgreSQL is first reached by the first call.
    ///
    /// # Errors
    ///
    /// If an option is not valid, or a SQLite file, a seed or a certificate cannot be used.
    pub fn from_entry(options: &Value, context: &Context) -> Result<Self, OpenError> {
        let settings = Settings::parse(options)?;
        Ok(Self::limited(settings.open(context)?, &settings))
    }

    fn limited(database: Arc<dyn Database>, settings: &Settings) -> Self {
        let timeout = Duration::from_millis(settings.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS));
        Self {
            database,
            max_rows: settings.max_rows.unwrap_or(DEFAULT_MAX_ROWS) as usize,
            max_bytes: settings.max_bytes.unwrap_or(DEFAULT_MAX_BYTES) as usize,
            slots: Slots::with_deadline(timeout),
        }
    }
}

impl Server for Db {
    fn slots(&self) -> &Slots {
        &self.slots
    }
}

pub(crate) static TOOLS: LazyLock<ToolRouter<Db>> = LazyLock::new(tools::all);

#[tool_handler(
    router = TOOLS,
    name = "db",
    instructions = "Read-only SQL on one database. Start with list_tables."
)]
impl ServerHandler for Db {}
