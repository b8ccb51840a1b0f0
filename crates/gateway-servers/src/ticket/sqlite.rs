//! The store that comes with the server: its connection, and a transaction for each request.

use std::{
    path::Path,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use rusqlite::{
    Connection, OptionalExtension,
    TransactionBehavior::{self, Deferred, Immediate},
};

use super::{
    Change, Draft, Filter, Matches, Store, Ticket, format,
    records::{self, StoreError},
};
use crate::{BackendError, OpenError, context::create_private, toolkit::unblock};

/// How long to wait for another process's write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
/// SQLite's instructions between two looks at whether the call has ended.
const STEPS: i32 = 1000;

/// Tickets in a SQLite database, with the ids `T-1`, `T-2` and so on.
///
/// Any number of processes may have one file open. A write is on the disk before it is answered.
#[derive(Clone, Debug)]
pub struct Sqlite {
    connection: Arc<Mutex<Connection>>,
    durable: bool,
}

impl Sqlite {
    /// Opens the database at `path`, and creates it and its folder if need be. This blocks.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, holds something else, or was written by a later release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, OpenError> {
        Self::seeded(Some(path.as_ref()), &[])
    }

    /// An empty database that is lost with its last clone.
    ///
    /// # Errors
    ///
    /// If SQLite is out of memory.
    pub fn in_memory() -> Result<Self, OpenError> {
        Self::seeded(None, &[])
    }

    pub(super) fn seeded(path: Option<&Path>, seed: &[Draft]) -> Result<Self, OpenError> {
        let mut name = ":memory:".into();
        if let Some(path) = path {
            // An absolute path is never taken for a URI, or for the name of memory.
            name = std::path::absolute(path).map_err(|cause| OpenError::file(path, cause))?;
            name.parent().map_or(Ok(()), create_private).map_err(|e| OpenError::file(path, e))?;
        }
        let connection = connect(&name, seed).map_err(|error| match error {
            StoreError::Sqlite(cause) => OpenError::file(&name, cause),
            other => OpenError::file(&name, other),
        })?;
        Ok(Self { connection: Arc::new(Mutex::new(connection)), durable: path.is_some() })
    }

    async fn transact<T: Send + 'static>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Connection) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, BackendError> {
        let connection = self.connection.clone();
        let outcome = unblock(move |call| {
            let mut connection = connection.lock().unwrap_or_else(PoisonError::into_inner);
            let watched = call.clone();
            connection.progress_handler(STEPS, Some(move || watched.check().is_err()))?;
            let outcome = (|| {
                let transaction = connection.transaction_with_behavior(behavior)?;
                let outcome = work(&transaction);
                // A write whose caller has gone is rolled back, so that it can be repeated.
                call.check()?;
                let value = outcome?;
                transaction.commit()?;
                Ok(value)
            })();
            // The handler holds the call's slot, and may have interrupted the rollback too.
            connection.progress_handler(0, None::<fn() -> bool>)?;
            if !connection.is_autocommit() {
                connection.execute_batch("ROLLBACK")?;
            }
            outcome
        });
        outcome.await.map_err(|error: StoreError| BackendError::new(error))
    }
}

fn connect(name: &Path, seed: &[Draft]) -> Result<Connection, StoreError> {
    let mut connection = Connection::open(name)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // By default a loss of power can bring the journal back, which undoes the last commit. On
    // macOS a plain sync does not reach the disk.
    connection.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")?;
    records::add_functions(&connection)?;
    if format::is_blank(&connection)? {
        // Another process may be creating it too, so look again under the lock.
        let transaction = connection.transaction_with_behavior(Immediate)?;
        if format::is_blank(&transaction)? {
            format::create(&transaction)?;
            seed.iter().try_for_each(|draft| records::create(&transaction, draft).map(drop))?;
        }
        transaction.commit()?;
    }
    Ok(connection)
}

/// The number in `T-12`, which people also write as `t-12`, `#12` or `12`.
fn number(id: &str) -> Option<i64> {
    ["T-", "t-", "#", ""].iter().find_map(|prefix| id.strip_prefix(prefix))?.parse().ok()
}

#[async_trait]
impl Store for Sqlite {
    async fn search(&self, filter: Filter) -> Result<Matches, BackendError> {
        self.transact(Deferred, move |database| records::search(database, &filter)).await
    }

    async fn get(&self, id: &str) -> Result<Option<Ticket>, BackendError> {
        let Some(number) = number(id) else { return Ok(None) };
        self.transact(Deferred, move |database| Ok(records::get(database, number).optional()?))
            .await
    }

    async fn create(&self, draft: Draft) -> Result<Ticket, BackendError> {
        self.transact(Immediate, move |database| records::create(database, &draft)).await
    }

    async fn update(&self, change: Change) -> Result<Option<Ticket>, BackendError> {
        let Some(number) = number(&change.id) else { return Ok(None) };
        self.transact(Immediate, move |database| records::update(database, number, &change)).await
    }

    fn is_durable(&self) -> bool {
        self.durable
    }
}
