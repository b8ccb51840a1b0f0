//! SQLite, through a new read-only connection for each call.

mod read;

use std::{
    hash::{BuildHasher, RandomState},
    path::{Path, PathBuf},
    sync::{
        Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use async_trait::async_trait;
use rusqlite::{
    Batch, Connection, OpenFlags,
    config::DbConfig,
    fallible_iterator::FallibleIterator,
    hooks::{AuthAction, AuthContext, Authorization},
    limits::Limit,
};

use super::{Database, Rows, Statement, Table, TableFilter, error::DbError};
use crate::{
    BackendError, OpenError,
    toolkit::{read_seed, unblock},
};

/// SQLite's instructions between two looks at the clock, or at whether the call has ended.
const STEPS: i32 = 100;
/// Nothing interrupts one call of a function, and some take time quadratic in this.
const MAX_STRING_BYTES: i32 = 1 << 20;
const MAX_PATTERN_BYTES: i32 = 1024;
const MAX_SEEDING: Duration = Duration::from_secs(30);
/// How long to wait for a writer. A waiting statement cannot be interrupted.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

/// These only describe.
const PRAGMAS: [&str; 7] = [
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "table_info",
    "table_list",
    "table_xinfo",
];
/// These only report, unless given a value. Full-text tables use them.
const PRAGMAS_WITHOUT_VALUE: [&str; 3] = ["data_version", "page_size", "user_version"];

/// 0 for none. It is applied late, so that a process that never uses SQLite does not start it.
static MEMORY_LIMIT: AtomicU32 = AtomicU32::new(0);

#[derive(Debug)]
pub(super) struct Sqlite {
    name: PathBuf,
    /// A database in memory lasts while some connection to it does.
    _keeper: Option<Mutex<Connection>>,
}

impl Sqlite {
    pub(super) fn open(file: &Path) -> Result<Self, OpenError> {
        // An absolute path is never taken for a URI.
        let name = std::path::absolute(file).map_err(|cause| OpenError::file(file, cause))?;
        if !name.is_file() {
            return Err(OpenError::file(file, "there is no such file"));
        }
        let probe = || connect(&name)?.query_row("PRAGMA user_version", [], |_| Ok(()));
        probe().map_err(|cause| OpenError::file(file, DbError::from(cause)))?;
        Ok(Self { name, _keeper: None })
    }

    pub(super) fn in_memory(seed: Option<PathBuf>) -> Result<Self, OpenError> {
        // Connections of one process share the database of a name that starts with `/`.
        let name = format!("file:/db-{:016x}?vfs=memdb", RandomState::new().hash_one(0));
        let script = seed.as_deref().map(read_seed).transpose()?.unwrap_or_default();
        let keeper = fill(&name, script, MAX_SEEDING);
        let keeper =
            keeper.map_err(|why| OpenError::file(seed.unwrap_or(":memory:".into()), why))?;
        Ok(Self { _keeper: Some(Mutex::new(keeper)), name: name.into() })
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, DbError> + Send + 'static,
    ) -> Result<T, BackendError> {
        let name = self.name.clone();
        let outcome = unblock(move |call| {
            let (mut connection, call) = (connect(&name)?, call.clone());
            connection.progress_handler(STEPS, Some(move || call.check().is_err()))?;
            work(&connection)
        });
        Ok(outcome.await?)
    }
}

/// Makes the database `name`, and runs `script` on it.
fn fill(name: &str, mut script: String, allowed: Duration) -> Result<Connection, String> {
    // To SQLite a NUL is the end. Without one, it copies all that is left for each statement.
    if script.contains('\0') {
        return Err("it holds a NUL character; save it as UTF-8".into());
    }
    script.push('\0');
    let started = Instant::now();
    let is_late = move || started.elapsed() > allowed;
    let run = || -> rusqlite::Result<Connection> {
        let mut keeper = Connection::open(name)?;
        apply_memory_limit(&keeper)?;
        keeper.progress_handler(STEPS, Some(is_late))?;
        let mut statements = Batch::new(&keeper, &script);
        // A short statement ends before the handler is first called.
        while !is_late() {
            let Some(mut statement) = statements.next()? else { break };
            statement.raw_query().map(|_| Ok(())).count()?;
        }
        if !keeper.is_autocommit() {
            keeper.execute_batch("COMMIT")?;
        }
        Ok(keeper)
    };
    match run() {
        _ if is_late() => Err(format!("it runs for more than {allowed:?}; serve a file instead")),
        // `sql` is what was left of the script.
        Err(rusqlite::Error::SqlInputError { msg, sql, offset, .. }) => {
            let at = script.len().saturating_sub(sql.len()) + usize::try_from(offset).unwrap_or(0);
            let line = script.bytes().take(at).filter(|byte| *byte == b'\n').count() + 1;
            Err(format!("line {line}: {msg}"))
        }
        outcome => outcome.map_err(message),
    }
}

/// Keeps SQLite within this much memory, from the next time that a `db` server uses it. A statement
/// that needs more fails. Without a limit, one can take gigabytes.
///
/// It holds for the whole process, other users of the same SQLite included, so it is for the
/// program to set. Once in force it can only be lowered.
pub fn limit_sqlite_memory(bytes: u32) {
    MEMORY_LIMIT.store(bytes, Relaxed);
}

fn apply_memory_limit(connection: &Connection) -> rusqlite::Result<()> {
    match MEMORY_LIMIT.load(Relaxed) {
        0 => Ok(()),
        bytes => connection.pragma_update(None, "hard_heap_limit", bytes),
    }
}

/// The flag keeps the file as it is, `query_only` stops temporary tables, and with nothing to
/// attach there is no other file to read or for `VACUUM INTO` to write.
fn connect(name: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let mut connection = Connection::open_with_flags(name, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    apply_memory_limit(&connection)?;
    connection.pragma_update(None, "query_only", true)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_STRING_BYTES)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LIKE_PATTERN_LENGTH, MAX_PATTERN_BYTES)?;
    connection.authorizer(Some(authorize))?;
    Ok(connection)
}

/// Refuses what acts without writing. Some pragmas do so as soon as they are prepared.
///
/// Writes are left to the flag, because some virtual tables prepare theirs in order to be read.
fn authorize(context: AuthContext<'_>) -> Authorization {
    let is_in = |names: &[&str], name| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let allowed = match context.action {
        AuthAction::Pragma { pragma_name, pragma_value } => {
            is_in(&PRAGMAS, pragma_name)
                || (pragma_value.is_none() && is_in(&PRAGMAS_WITHOUT_VALUE, pragma_name))
        }
        AuthAction::Function { function_name } => {
            !is_in(&["load_extension", "fts3_tokenizer"], function_name)
        }
        AuthAction::Attach { .. } | AuthAction::Detach { .. } => false,
        _ => true,
    };
    if allowed { Authorization::Allow } else { Authorization::Deny }
}

/// SQLite's own words, without the statement, which the caller has.
fn message(error: rusqlite::Error) -> String {
    match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg,
        other => other.to_string(),
    }
}

impl From<rusqlite::Error> for DbError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::{AuthorizationForStatementDenied, OutOfMemory, ReadOnly};
        let is_plain = error.sqlite_extended_error_code() == Some(rusqlite::ffi::SQLITE_READONLY);
        match error.sqlite_error_code() {
            // Its other kinds are about the file, and meet every statement.
            Some(ReadOnly) if !is_plain => Self::NeedsWriter,
            Some(AuthorizationForStatementDenied | ReadOnly) => Self::NotARead,
            Some(OutOfMemory) => Self::OutOfMemory,
            _ => Self::Refused(message(error)),
        }
    }
}

#[async_trait]
impl Database for Sqlite {
    fn dialect(&self) -> &str {
        "sqlite"
    }

    async fn query(&self, statement: Statement, rows: Rows) -> Result<Rows, BackendError> {
        self.with(move |connection| read::query(connection, &statement, rows)).await
    }

    async fn explain(&self, statement: Statement) -> Result<String, BackendError> {
        self.with(move |connection| read::explain(connection, &statement)).await
    }

    async fn tables(&self, filter: TableFilter) -> Result<Vec<Table>, BackendError> {
        self.with(move |connection| read::tables(connection, &filter)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeding_ends_at_its_limit() {
        let endless = "WITH c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c";
        for script in [endless.to_owned(), "SELECT 1;".repeat(1_000_000)] {
            let refusal = fill(":memory:", script, Duration::from_millis(1)).unwrap_err();
            assert!(refusal.contains("more than 1ms"), "{refusal}");
        }
    }

    /// The tools refuse these earlier, with a better message. This is the layer beneath.
    #[test]
    fn the_connection_itself_writes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let (seed, copy) = (folder.path().join("seed.sql"), folder.path().join("copy"));
        std::fs::write(&seed, "CREATE TABLE t (a)").unwrap();
        let database = Sqlite::in_memory(Some(seed)).unwrap();
        let connection = connect(&database.name).unwrap();
        let vacuum = format!("VACUUM INTO '{}'", copy.display());
        for sql in ["INSERT INTO t VALUES (1)", "CREATE TEMP TABLE u (a)", "DROP TABLE t", &vacuum]
        {
            assert!(connection.execute_batch(sql).is_err(), "{sql}");
        }
        assert!(!copy.exists());
    }
}
