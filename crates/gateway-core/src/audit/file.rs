//! The audit log as a file of JSON lines, rotated by size.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use gateway_config::AuditSettings;
use parking_lot::Mutex;

use super::{AuditRecord, AuditSink};

/// The path is opened afresh this often, which follows a rotation by another process, a deletion
/// and a mended fault alike.
const REOPEN_AFTER: Duration = Duration::from_secs(1);
/// Records are written without waiting for a flush once this much is held.
const MAX_HELD_BYTES: usize = 64 * 1024;

/// An append-only log that several gateways can share. Each write holds whole lines.
///
/// A full log becomes `NAME.1`, that one `NAME.2`, and so on. A log that cannot be written is
/// reported through `tracing`, and calls go on.
#[derive(Debug)]
pub struct AuditFile {
    path: PathBuf,
    max_bytes: u64,
    keep: u32,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    held: String,
    open: Option<Open>,
    /// Records lost since writing began to fail.
    lost: usize,
}

#[derive(Debug)]
struct Open {
    file: File,
    /// Zero for a pipe or a device, which is never rotated.
    size: u64,
    at: Instant,
}

impl AuditFile {
    /// A log at `path`, with the size limits of `settings`. Nothing is opened yet.
    pub fn new(path: impl Into<PathBuf>, settings: &AuditSettings) -> Self {
        let path = path.into();
        // `/dev/stdout` may lead to a file, which is its owner's to rotate.
        let is_device = path.parent() == Some(Path::new("/dev"));
        let max_bytes = if is_device { u64::MAX } else { settings.max_bytes };
        Self { path, max_bytes, keep: settings.keep, state: Mutex::default() }
    }

    /// Where the log is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Creates the log and its folder if need be, to learn early whether it can be written.
    pub fn check(&self) -> io::Result<()> {
        self.open().map(drop)
    }

    fn open(&self) -> io::Result<Open> {
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder)?;
        }
        let file = private().open(&self.path)?;
        Ok(Open { size: file.metadata()?.len(), file, at: Instant::now() })
    }

    fn is_full(&self, open: &Open, incoming: usize) -> bool {
        open.size > 0 && open.size + incoming as u64 > self.max_bytes
    }

    fn write(&self, open: Option<Open>, lines: &str) -> io::Result<Open> {
        let usable =
            |open: &Open| open.at.elapsed() < REOPEN_AFTER && !self.is_full(open, lines.len());
        let mut open = open.filter(usable).map_or_else(|| self.open(), Ok)?;
        if self.is_full(&open, lines.len()) {
            // An overlong log is better than a lost record.
            match self.rotate(lines.len()) {
                Ok(fresh) => open = fresh,
                Err(error) => {
                    tracing::error!("cannot rotate the audit log {}: {error}", self.path.display());
                    open.size = 0;
                }
            }
        }
        open.file.write_all(lines.as_bytes())?;
        open.size += lines.len() as u64;
        Ok(open)
    }

    fn rotate(&self, incoming: usize) -> io::Result<Open> {
        let lock = private().read(true).open(self.path.with_added_extension("lock"))?;
        lock.lock()?;
        // Another process may have rotated while this one waited.
        if self.is_full(&self.open()?, incoming) {
            let numbered = |number: u32| self.path.with_added_extension(number.to_string());
            for number in (1..self.keep).rev().filter(|number| numbered(*number).exists()) {
                fs::rename(numbered(number), numbered(number + 1))?;
            }
            match self.keep {
                0 => fs::remove_file(&self.path)?,
                _ => fs::rename(&self.path, numbered(1))?,
            }
        }
        self.open()
    }

    fn write_held(&self, state: &mut State) {
        let path = self.path.display();
        match self.write(state.open.take(), &state.held) {
            Ok(open) => {
                state.open = Some(open);
                if let lost @ 1.. = std::mem::take(&mut state.lost) {
                    tracing::error!("the audit log {path} works again; {lost} records were lost");
                }
            }
            Err(error) => {
                if state.lost == 0 {
                    tracing::error!("AUDIT RECORDS ARE BEING LOST: cannot write {path}: {error}");
                }
                state.lost += state.held.lines().count();
            }
        }
        state.held.clear();
    }
}

impl AuditSink for AuditFile {
    fn record(&self, record: &AuditRecord<'_>) {
        let line = record.to_json();
        let mut state = self.state.lock();
        state.held.extend([line.as_str(), "\n"]);
        if state.held.len() >= MAX_HELD_BYTES {
            self.write_held(&mut state);
        }
    }

    fn flush(&self) {
        let mut state = self.state.lock();
        if !state.held.is_empty() {
            self.write_held(&mut state);
        }
    }
}

impl Drop for AuditFile {
    fn drop(&mut self) {
        self.flush();
    }
}

/// Arguments can be private, so only the owner may read them.
fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.create(true).append(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}
