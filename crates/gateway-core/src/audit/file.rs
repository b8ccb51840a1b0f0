//! The audit log as a file of JSON lines, and what happens while it cannot be written.

mod rotating;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use gateway_config::AuditSettings;
use parking_lot::Mutex;

use self::rotating::{Open, Rotating};
use super::{AuditRecord, AuditSink};

/// Records are written without waiting for a flush once this much is held.
const MAX_HELD_BYTES: usize = 64 << 10;
/// While writing fails, the earliest records wait until they hold this much. Those are the calls
/// that ran before the fault was known.
const MAX_BACKLOG_BYTES: usize = 1 << 20;
const REPORT_EVERY: Duration = Duration::from_secs(30);

/// An append-only log that several gateways can share. Each write holds whole lines.
///
/// A full log becomes `NAME.1`, that one `NAME.2`, and so on. A log that cannot be written is
/// reported through `tracing`, again every 30 seconds, and up to 1 MiB of records wait for it.
#[derive(Debug)]
pub struct AuditFile {
    log: Rotating,
    /// The last write or probe succeeded.
    works: AtomicBool,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    held: String,
    open: Option<Open>,
    /// Records given up since writing began to fail.
    lost: usize,
    /// When the present fault was last reported.
    reported: Option<Instant>,
}

impl AuditFile {
    /// A log at `path`, with the size limits of `settings`. Nothing is opened yet.
    pub fn new(path: impl Into<PathBuf>, settings: &AuditSettings) -> Self {
        let (works, state) = Default::default();
        Self { log: Rotating::new(path.into(), settings), works, state }
    }

    /// Where the log is.
    pub fn path(&self) -> &Path {
        &self.log.path
    }

    /// Creates the log and its folder if need be, to learn early whether it can be written.
    pub fn check(&self) -> io::Result<()> {
        self.log.probe()
    }

    fn write(&self, state: &mut State) -> io::Result<()> {
        state.open = Some(self.log.append(state.open.take(), &mut state.held)?);
        Ok(())
    }

    fn write_held(&self, state: &mut State) {
        let outcome = self.write(state);
        self.note(state, outcome);
    }

    fn note(&self, state: &mut State, outcome: io::Result<()>) {
        self.works.store(outcome.is_ok(), Ordering::Relaxed);
        if let Some(report) = state.report(self.path(), outcome, Instant::now) {
            tracing::error!("{report}");
        }
    }
}

impl State {
    /// What to tell the owner about this attempt, if anything.
    fn report(
        &mut self,
        path: &Path,
        outcome: io::Result<()>,
        now: impl Fn() -> Instant,
    ) -> Option<String> {
        let (path, lost) = (path.display(), self.lost);
        let Err(error) = outcome else {
            self.reported.take()?;
            self.lost = 0;
            return Some(format!("the audit log {path} works again; {lost} records were lost"));
        };
        if self.reported.is_some_and(|at| now().duration_since(at) < REPORT_EVERY) {
            return None;
        }
        self.reported = Some(now());
        let waiting = self.held.lines().count();
        Some(format!(
            "AUDIT RECORDS ARE AT RISK: cannot write the audit log {path}: {error}. \
             Waiting in memory, and lost on exit: {waiting}. Lost so far: {lost}"
        ))
    }
}

impl AuditSink for AuditFile {
    fn record(&self, record: &AuditRecord<'_>) {
        let line = record.to_json();
        let mut state = self.state.lock();
        if state.held.len() >= MAX_BACKLOG_BYTES {
            self.write_held(&mut state);
        }
        if state.held.len() >= MAX_BACKLOG_BYTES {
            state.lost += 1;
            return;
        }
        state.held.extend([line.as_str(), "\n"]);
        if state.held.len() >= MAX_HELD_BYTES {
            self.write_held(&mut state);
        }
    }

    /// While all is well, this makes no system call. Before the first write and after a failed one
    /// it tries the log, so it is true again as soon as the fault is mended.
    fn ready(&self) -> bool {
        if !self.works.load(Ordering::Relaxed) {
            let mut state = self.state.lock();
            let outcome = if state.held.is_empty() { self.check() } else { self.write(&mut state) };
            self.note(&mut state, outcome);
        }
        self.works.load(Ordering::Relaxed)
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

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_fault_is_reported_at_once_then_now_and_then_and_so_is_its_end() {
        let (mut state, began) = (State::default(), Instant::now());
        let mut report = |seconds, lost, outcome| {
            state.lost += lost;
            state.report(Path::new("log"), outcome, || began + Duration::from_secs(seconds))
        };
        let full = || Err(io::ErrorKind::StorageFull.into());
        assert_eq!(report(0, 0, Ok(())), None);
        assert!(report(1, 0, full()).unwrap().ends_with("Lost so far: 0"));
        assert_eq!(report(30, 2, full()), None);
        assert!(report(31, 3, full()).unwrap().ends_with("Lost so far: 5"));
        assert!(report(32, 0, Ok(())).unwrap().ends_with("works again; 5 records were lost"));
        assert_eq!(report(33, 0, Ok(())), None);
        assert!(report(34, 0, full()).unwrap().ends_with("Lost so far: 0"));
    }

    #[test]
    fn a_log_is_writable_as_soon_as_it_is_mended_and_gets_what_waited() {
        let folder = tempfile::tempdir().unwrap();
        let obstacle = folder.path().join("logs");
        fs::write(&obstacle, "").unwrap();
        let log = AuditFile::new(obstacle.join("audit.jsonl"), &AuditSettings::default());
        assert!(!log.ready());
        log.state.lock().held.push_str("{}\n");
        log.flush();
        assert!(!log.ready());
        fs::remove_file(&obstacle).unwrap();
        assert!(log.ready());
        assert_eq!(fs::read_to_string(log.path()).unwrap(), "{}\n");
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_device_that_opens_but_takes_nothing_is_not_writable() {
        assert!(!AuditFile::new("/dev/full", &AuditSettings::default()).ready());
        assert!(AuditFile::new("/dev/null", &AuditSettings::default()).ready());
    }
}
