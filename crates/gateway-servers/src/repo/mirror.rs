//! The local copy of a git URL, which any number of processes share.
//!
//! ```text
//! lock             held by whoever changes the rest
//! git/             the objects, and the fetched commit as `refs/served`
//! trees/HASH/      one commit's files, which never change
//! trees/HASH.use   exists once they are complete; locked, shared, by whoever serves them
//! ```

use std::{
    ffi::OsString,
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tempfile::TempDir;
use tokio::process::Command;

use super::{Checkout, error::ToolError, git};
use crate::{
    BackendError, OpenError,
    context::{create_private, private_temporary},
    secrets::Secrets,
    toolkit::unblock,
};

const SERVED: &str = "refs/served";
const LOCK_POLL: Duration = Duration::from_millis(50);

/// Files as they were committed, with no hook run, and no process left behind.
const SETTINGS: [&str; 5] = [
    "core.autocrlf=false",
    "core.hooksPath=/dev/null",
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
    "submodule.recurse=false",
];
/// Nobody is there to answer a prompt, git's or ssh's.
const VARIABLES: [(&str, &str); 5] = [
    ("GCM_INTERACTIVE", "never"),
    ("GIT_LFS_SKIP_SMUDGE", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
];

pub(super) struct Origin {
    pub(super) location: OsString,
    pub(super) reference: String,
    /// For HTTP's Basic scheme, and the secret in that.
    pub(super) login: Option<(String, String)>,
}

pub(super) struct Mirror {
    origin: Origin,
    folder: PathBuf,
    /// What holds `folder`, if there is no state folder.
    temporary: Option<Arc<TempDir>>,
}

impl Mirror {
    pub(super) fn new(origin: Origin, state_dir: Option<&Path>) -> Result<Self, OpenError> {
        let (parent, temporary) = match state_dir {
            Some(given) => {
                (std::path::absolute(given).map_err(|e| OpenError::file(given, e))?, None)
            }
            None => {
                let made =
                    private_temporary().map_err(|e| OpenError::file("a temporary folder", e))?;
                (made.path().to_owned(), Some(Arc::new(made)))
            }
        };
        // git records absolute paths, so a state folder that has moved starts afresh.
        let key = [parent.as_os_str(), &origin.location, origin.reference.as_ref()];
        let key = xxhash_rust::xxh3::xxh3_64(&key.map(|part| part.as_encoded_bytes()).join(&0));
        Ok(Self { origin, folder: parent.join(format!("clone-v1-{key:016x}")), temporary })
    }

    /// Fetches the ref, and returns its files. If that fails, those of the last fetch will do.
    pub(super) async fn update(&self) -> Result<Checkout, BackendError> {
        let _lock = self.lock().await?;
        // Under the lock, what is half done is left over from a process that was killed.
        let is_new = self.on_disk(|folder| {
            fs::remove_dir_all(folder.join("new")).ok();
            fs::remove_file(folder.join("git").join(SERVED).with_extension("lock")).ok();
            Ok(!folder.join("git").exists())
        });
        if is_new.await? {
            self.run(self.git(&["init", "--quiet", "--bare", "--template=", "new"])).await?;
            self.on_disk(|folder| fs::rename(folder.join("new"), folder.join("git"))).await?;
        }

        let fetched = self.run(self.fetch()).await;
        let served = format!("{SERVED}^{{commit}}");
        let commit = self.run(self.git(&["--git-dir=git", "rev-parse", "--verify", &served])).await;
        let commit = match (fetched, commit) {
            (Err(error), Err(_)) | (Ok(_), Err(error)) => return Err(error),
            (Err(error), Ok(commit)) => {
                tracing::warn!(%error, commit, "serving the last commit that was fetched");
                commit
            }
            (Ok(_), Ok(commit)) => commit,
        };
        self.check_out(format!("trees/{commit}")).await
    }

    async fn check_out(&self, tree: String) -> Result<Checkout, BackendError> {
        let root = self.folder.join(&tree);
        let (kept, mark) = (root.clone(), root.with_extension("use"));
        if !self.on_disk(move |folder| prune(&folder.join("trees"), &kept)).await? {
            self.run(self.git(&["--git-dir=git", "worktree", "prune"])).await?;
            let add = ["--git-dir=git", "worktree", "add", "-q", "-ff", "--detach", &tree, SERVED];
            self.run(self.git(&add)).await?;
        }
        let temporary = self.temporary.clone();
        self.on_disk(move |_| {
            let lease = open_lock(&mark)?;
            lease.lock_shared()?;
            Checkout::leased(root, (lease, temporary)).map_err(io::Error::other)
        })
        .await
    }

    async fn lock(&self) -> Result<File, BackendError> {
        let open = |folder: &Path| {
            create_private(&folder.join("trees"))?;
            open_lock(&folder.join("lock"))
        };
        let lock = self.on_disk(open).await?;
        // Waiting in the kernel could not be cancelled.
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_POLL).await,
                Err(TryLockError::Error(cause)) => return Err(unusable(&self.folder, cause)),
            }
        }
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, BackendError> {
        let folder = self.folder.clone();
        unblock(move |_| work(&folder).map_err(|cause| unusable(&folder, cause))).await
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut git = git::command(&self.folder);
        git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .envs(VARIABLES)
            .args(arguments);
        git
    }

    fn fetch(&self) -> Command {
        let mut git = self.git(&["--git-dir=git"]);
        if let Some((basic, _)) = &self.origin.login {
            // In a variable, since any user can read a command line. It follows no redirect.
            git.env("REPO_LOGIN", format!("Authorization: Basic {basic}"));
            git.args([
                "--config-env=http.extraHeader=REPO_LOGIN",
                "-c",
                "http.followRedirects=false",
            ]);
        }
        git.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file");
        git.args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--"]);
        git.arg(&self.origin.location).arg(format!("+{}:{SERVED}", self.origin.reference));
        git
    }

    async fn run(&self, command: Command) -> Result<String, BackendError> {
        let output = git::run(command).await.map_err(BackendError::new)?;
        let Some(said) = output.complaint() else {
            return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
        };
        // git repeats what the other side says.
        let secrets = self.origin.login.iter().flat_map(|(basic, secret)| [basic, secret]);
        Err(BackendError::new(ToolError::Fetch(Secrets::new(secrets).mask(&said))))
    }
}

fn unusable(folder: &Path, cause: io::Error) -> BackendError {
    BackendError::new(OpenError::file(folder, cause))
}

fn open_lock(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

/// Removes the trees that are incomplete, or that nobody serves. Says whether `kept` is there.
fn prune(trees: &Path, kept: &Path) -> io::Result<bool> {
    for entry in trees.read_dir()? {
        let tree = entry?.path().with_extension("");
        let mark = tree.with_extension("use");
        let is_complete = mark.exists() && tree.exists();
        if !is_complete || (tree != kept && open_lock(&mark)?.try_lock().is_ok()) {
            fs::remove_file(mark).ok();
            fs::remove_dir_all(tree).ok();
        }
    }
    Ok(kept.with_extension("use").exists())
}
