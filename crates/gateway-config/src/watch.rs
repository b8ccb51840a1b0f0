//! Noticing that a file may have changed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use crate::ConfigFile;

/// A save is several events; it counts as over after this much quiet.
const QUIET: Duration = Duration::from_millis(100);
/// The most rounds of waiting for quiet, so that a file written without pause is still reported.
const MAX_QUIET_WAITS: usize = 10;
/// How often metadata is compared, for changes that raise no event.
const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// The longest chain of symlinks whose every link is watched.
const MAX_LINKS: usize = 16;

/// Calls back when one of some files may have changed, until it is dropped.
///
/// The caller reads the files again and compares [`Source`](crate::Source)s.
#[derive(Debug)]
#[must_use = "watching stops when this is dropped"]
pub struct Watcher {
    stopped: Arc<AtomicBool>,
    wake: SyncSender<()>,
}

impl Watcher {
    /// Starts watching on a thread of its own, and returns at once.
    ///
    /// `on_change` runs on that thread: once as soon as watching has begun, which covers any change
    /// since the caller's first read, and then after each change. Dropping the watcher does not
    /// wait for a call that is under way.
    pub fn start(files: &[ConfigFile], on_change: impl Fn() + Send + 'static) -> Self {
        let (wake, woken) = sync_channel(1);
        let watcher = Self { stopped: Arc::default(), wake };
        let worker = Worker {
            files: files.to_vec(),
            stopped: Arc::clone(&watcher.stopped),
            wake: watcher.wake.clone(),
            woken,
        };
        let thread = thread::Builder::new().name("config-watcher".into());
        if let Err(error) = thread.spawn(move || worker.run(on_change)) {
            tracing::warn!(%error, "cannot watch the configuration files for changes");
        }
        watcher
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Release);
        // A full channel wakes the thread just as well.
        let _ = self.wake.try_send(());
    }
}

struct Worker {
    files: Vec<ConfigFile>,
    stopped: Arc<AtomicBool>,
    wake: SyncSender<()>,
    woken: Receiver<()>,
}

impl Worker {
    fn run(self, on_change: impl Fn()) {
        let mut _subscription;
        loop {
            // Renewed each time, since a link may lead elsewhere now. Both steps come before the
            // callback, so that whatever changes after its read is seen.
            let places: Vec<_> = self.files.iter().flat_map(ConfigFile::places).collect();
            _subscription = self.subscribe(&places);
            let seen = stamps(&places);
            if self.is_stopped() {
                return;
            }
            on_change();
            while self.woken.recv_timeout(POLL_INTERVAL).is_err() && stamps(&places) == seen {}
            for _ in 0..MAX_QUIET_WAITS {
                if self.is_stopped() {
                    return;
                }
                thread::sleep(QUIET);
                if self.woken.try_recv().is_err() {
                    break;
                }
            }
        }
    }

    fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Acquire)
    }

    /// Watches folders, not files, because editors save by replacing the file.
    /// Whatever cannot be watched is left to the poll.
    fn subscribe(&self, places: &[&PathBuf]) -> Option<RecommendedWatcher> {
        let paths: BTreeSet<_> = places.iter().flat_map(|place| link_chain(place)).collect();
        let folders: BTreeSet<_> =
            paths.iter().filter_map(|path| path.parent()).map(Path::to_owned).collect();
        let wake = self.wake.clone();
        let on_event = move |event: notify::Result<Event>| {
            let concerns_us = |event: Event| {
                event.need_rescan() || event.paths.iter().any(|path| paths.contains(path))
            };
            if event.is_ok_and(concerns_us) {
                let _ = wake.try_send(());
            }
        };
        // Without access events, reading a file is not itself a change.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(on_event, config)
            .inspect_err(|error| tracing::debug!(%error, "no file events; polling instead"))
            .ok()?;
        for folder in folders {
            if let Err(error) = watcher.watch(&folder, RecursiveMode::NonRecursive) {
                tracing::debug!(%error, folder = %folder.display(), "polling this folder");
            }
        }
        Some(watcher)
    }
}

/// `path` and each path that its symlinks lead through, spelt as events will spell them.
fn link_chain(path: &Path) -> impl Iterator<Item = PathBuf> {
    let in_real_folder =
        |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let follow = move |link: &PathBuf| in_real_folder(&link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(in_real_folder(path), follow).take(MAX_LINKS)
}

/// What tells one version of a file from another, short of reading it.
#[derive(PartialEq)]
struct Stamp {
    target: PathBuf,
    length: u64,
    modified: Option<SystemTime>,
    /// Catches a change of permissions, and a copy that keeps the modification time.
    #[cfg(unix)]
    inode_and_change_time: (u64, i64, i64),
}

fn stamps(places: &[&PathBuf]) -> Vec<Option<Stamp>> {
    #[cfg(unix)]
    use std::os::unix::fs::MetadataExt;

    let stamp = |path: &&PathBuf| {
        let metadata = fs::metadata(path).ok()?;
        Some(Stamp {
            target: path.canonicalize().unwrap_or_default(),
            length: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode_and_change_time: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        })
    };
    places.iter().map(stamp).collect()
}
