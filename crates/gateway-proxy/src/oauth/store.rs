//! Where logins are kept.

use std::collections::HashMap;
use std::fmt;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read as _, Write as _};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

const MAX_RECORD_BYTES: u64 = 4 * 1024 * 1024;
const LOCK_POLL: Duration = Duration::from_millis(20);

/// Keeps one record for each login. A record is JSON with its own version, and holds tokens.
/// A key is 64 hexadecimal digits.
#[async_trait::async_trait]
pub trait TokenStore: Send + Sync + 'static {
    /// The record, if there is one.
    async fn load(&self, key: &str) -> io::Result<Option<String>>;

    /// Replaces the record in one step, so that no reader sees a part of it.
    async fn save(&self, key: &str, record: &str) -> io::Result<()>;

    /// Removes the record. It is no error if there is none.
    async fn remove(&self, key: &str) -> io::Result<()>;

    /// Waits until no other user of the store, in any process, holds this key. Every change is
    /// made under the lock, since a refresh token may be good for one use only.
    async fn lock(&self, key: &str) -> io::Result<StoreLock>;
}

/// The hold on one key of a [`TokenStore`], until it is dropped.
pub struct StoreLock {
    _guard: Box<dyn Send + Sync>,
}

impl StoreLock {
    /// A hold that lasts as long as `guard`.
    pub fn new(guard: impl Send + Sync + 'static) -> Self {
        Self { _guard: Box::new(guard) }
    }
}

impl fmt::Debug for StoreLock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StoreLock")
    }
}

/// Logins that end with the process.
#[derive(Default)]
pub struct MemoryStore {
    records: Mutex<HashMap<String, String>>,
    locks: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

#[async_trait::async_trait]
impl TokenStore for MemoryStore {
    async fn load(&self, key: &str) -> io::Result<Option<String>> {
        Ok(self.records.lock().get(key).cloned())
    }

    async fn save(&self, key: &str, record: &str) -> io::Result<()> {
        self.records.lock().insert(key.to_owned(), record.to_owned());
        Ok(())
    }

    async fn remove(&self, key: &str) -> io::Result<()> {
        self.records.lock().remove(key);
        Ok(())
    }

    async fn lock(&self, key: &str) -> io::Result<StoreLock> {
        let lock = {
            let mut locks = self.locks.lock();
            locks.retain(|_, lock| Arc::strong_count(lock) > 1);
            locks.entry(key.to_owned()).or_default().clone()
        };
        Ok(StoreLock::new(lock.lock_owned().await))
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}

/// A file for each login, in a folder that processes may share. On Unix, only their owner can
/// read the folder and the files.
#[derive(Debug, Clone)]
pub struct FileStore {
    folder: PathBuf,
}

impl FileStore {
    /// The folder is made when it is first needed.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// Runs `work` on the key's file, off the runtime's threads.
    async fn with_file<T: Send + 'static>(
        &self,
        key: &str,
        work: impl FnOnce(&Path, PathBuf) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "the key is not a plain name"));
        }
        let (folder, file) = (self.folder.clone(), self.folder.join(format!("{key}.json")));
        let done = tokio::task::spawn_blocking(move || work(&folder, file)).await?;
        let folder = self.folder.display();
        done.map_err(|error| io::Error::new(error.kind(), format!("{folder}: {error}")))
    }
}

#[async_trait::async_trait]
impl TokenStore for FileStore {
    async fn load(&self, key: &str) -> io::Result<Option<String>> {
        self.with_file(key, |_, file| {
            let Some(file) = if_present(File::open(file))? else { return Ok(None) };
            let mut record = Vec::new();
            file.take(MAX_RECORD_BYTES).read_to_end(&mut record)?;
            Ok(Some(String::from_utf8_lossy(&record).into_owned()))
        })
        .await
    }

    async fn save(&self, key: &str, record: &str) -> io::Result<()> {
        let record = record.to_owned();
        self.with_file(key, move |folder, file| {
            create_private(folder)?;
            // A temporary file has mode 0600 from the start.
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(record.as_bytes())?;
            draft.as_file().sync_all()?;
            draft.persist(file).map(drop).map_err(|error| error.error)
        })
        .await
    }

    async fn remove(&self, key: &str) -> io::Result<()> {
        self.with_file(key, |_, file| if_present(fs::remove_file(file)).map(drop)).await
    }

    async fn lock(&self, key: &str) -> io::Result<StoreLock> {
        // A file of its own that is never removed, since a record's file is replaced on each save.
        let open = |folder: &Path, file: PathBuf| {
            create_private(folder)?;
            let mut options = File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            options.create(true).truncate(false).write(true).open(file.with_extension("lock"))
        };
        let file = self.with_file(key, open).await?;
        // Polled, because a thread that waited could not be cancelled.
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(StoreLock::new(file)),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_POLL).await,
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
