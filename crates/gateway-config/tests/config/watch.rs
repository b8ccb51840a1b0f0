//! Changes reach the watcher's callback.

use std::fs;
use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use gateway_config::{ConfigFile, Environment, FileKind, Watcher};
use tempfile::tempdir;

use crate::write;

const NAME: &str = ".mcp-gateway-rules.json";
/// Only stops a failing test from hanging.
const PATIENCE: Duration = Duration::from_secs(60);

/// A watcher, and what its callback read each time.
struct Watched {
    watcher: Watcher,
    reads: Receiver<Option<String>>,
}

impl Watched {
    fn start(folder: &Path, content: Option<&str>) -> Self {
        let file = ConfigFile::locate(FileKind::Rules, None, &Environment::new(folder));
        let (sender, reads) = channel();
        let watcher = Watcher::start(std::slice::from_ref(&file.clone()), move || {
            let _ = sender.send(file.read().ok().flatten().map(|source| source.text().to_owned()));
        });
        let watched = Self { watcher, reads };
        watched.assert_sees(content);
        watched
    }

    #[track_caller]
    fn assert_sees(&self, content: Option<&str>) {
        while self.reads.recv_timeout(PATIENCE).unwrap().as_deref() != content {}
    }
}

#[test]
fn a_save_a_rename_a_deletion_and_a_return_are_each_seen() {
    let folder = tempdir().unwrap();
    let path = write(folder.path(), NAME, "1");
    let watched = Watched::start(folder.path(), Some("1"));
    fs::write(&path, "2").unwrap();
    watched.assert_sees(Some("2"));
    fs::rename(write(folder.path(), "draft", "3"), &path).unwrap();
    watched.assert_sees(Some("3"));
    fs::remove_file(&path).unwrap();
    watched.assert_sees(None);
    fs::write(&path, "4").unwrap();
    watched.assert_sees(Some("4"));
}

#[test]
fn a_file_in_a_folder_that_did_not_exist_is_seen() {
    let folder = tempdir().unwrap();
    let watched = Watched::start(folder.path(), None);
    write(&folder.path().join("config"), NAME, "1");
    watched.assert_sees(Some("1"));
}

#[cfg(unix)]
#[test]
fn swapped_links_and_their_new_targets_are_seen() {
    let folder = tempdir().unwrap();
    let root = folder.path();
    let link = |name: &str, target: &str| {
        std::os::unix::fs::symlink(target, root.join("new-link")).unwrap();
        fs::rename(root.join("new-link"), root.join(name)).unwrap();
    };
    for version in ["1", "2", "3"] {
        write(&root.join(version), "rules", version);
    }
    // The layout of a Kubernetes volume.
    link("..data", "1");
    link(NAME, "..data/rules");
    let watched = Watched::start(root, Some("1"));
    link("..data", "2");
    watched.assert_sees(Some("2"));
    link(NAME, "3/rules");
    watched.assert_sees(Some("3"));
    write(root, "3/rules", "4");
    watched.assert_sees(Some("4"));
}

/// Other systems may replay the event of the file's creation.
#[cfg(target_os = "linux")]
#[test]
fn reads_and_other_files_cause_no_call() {
    let folder = tempdir().unwrap();
    let path = write(folder.path(), NAME, "1");
    let watched = Watched::start(folder.path(), Some("1"));
    fs::read(path).unwrap();
    write(folder.path(), "notes.txt", "x");
    assert_eq!(
        watched.reads.recv_timeout(Duration::from_millis(500)),
        Err(RecvTimeoutError::Timeout)
    );
}

#[test]
fn dropping_the_watcher_ends_its_thread() {
    let folder = tempdir().unwrap();
    let Watched { watcher, reads } = Watched::start(folder.path(), None);
    drop(watcher);
    assert_eq!(reads.recv_timeout(PATIENCE), Err(RecvTimeoutError::Disconnected));
}
