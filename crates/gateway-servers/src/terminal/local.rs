//! Runs a command on this machine.

use std::{
    env,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use async_trait::async_trait;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
    runtime::Handle,
    sync::oneshot,
    time::timeout,
};

use super::{
    Capture, Outcome, Request, Runner,
    sandbox::{Confinement, Policy},
};
use crate::{
    BackendError,
    context::private_temporary,
    process::{Pipes, Tree},
    toolkit::{Interrupted, unblock},
};

/// A stream is closed after this much, which ends a program that would write for ever.
const MAX_STREAM_BYTES: u64 = 64 << 20;
/// How long to wait for the pipes once the command has ended. A daemon may be holding them.
const LINGER: Duration = Duration::from_secs(1);
/// Windows programs do not start without these.
const INHERITED: &[&str] = if cfg!(windows) { &["SystemRoot", "PATHEXT", "ComSpec"] } else { &[] };

#[derive(Clone, Debug)]
pub(super) struct Local {
    pub(super) root: PathBuf,
    pub(super) policy: Policy,
}

#[derive(Debug, thiserror::Error)]
enum StartError {
    #[error("`{0}` is allowed, but it is not installed, or not on the server's PATH.")]
    Missing(String),
    #[error(
        "`{0}` was found inside the root, where it could have been overwritten. To run it, the \
         option `allow` must give its absolute path."
    )]
    InsideRoot(String),
    #[error("The command could not be run: {0}.")]
    Io(#[from] io::Error),
}

#[async_trait]
impl Runner for Local {
    async fn run(&self, request: Request) -> Result<Outcome, BackendError> {
        let failed = |error: io::Error| BackendError::new(StartError::Io(error));
        let scratch = unblock(move |_| private_temporary().map_err(failed)).await?;
        let (local, copy, home) = (self.clone(), request.clone(), scratch.path().to_owned());
        let ((send, started), runtime) = (oneshot::channel(), Handle::current());
        // Not one of the runtime's threads: this one stays confined until it ends.
        let launch = move || {
            let _runtime = runtime.enter();
            send.send(local.start(&copy, &home)).ok();
        };
        thread::Builder::new().spawn(launch).map_err(failed)?;
        let started = started.await.map_err(|_| Interrupted::Failed)?;
        let (tree, pipes, (sandbox, gap)) = started.map_err(BackendError::new)?;

        let mut outcome = supervise(tree, pipes, &request).await.map_err(failed)?;
        tokio::task::spawn_blocking(|| drop(scratch)).await.ok();
        outcome.sandbox = sandbox;
        outcome.notes.extend(gap.map(str::to_owned));
        Ok(outcome)
    }
}

impl Local {
    /// Confines this thread, and starts the command from it.
    fn start(
        &self,
        request: &Request,
        home: &Path,
    ) -> Result<(Tree, Pipes, Confinement), StartError> {
        let path = search_path(request);
        let program = which::which_in(&request.program, Some(&path), &request.cwd)
            .map_err(|_| StartError::Missing(request.program.clone()))?;
        let real = dunce::canonicalize(&program)?;
        if real.starts_with(&self.root) && !Path::new(&request.program).is_absolute() {
            return Err(StartError::InsideRoot(request.program.clone()));
        }
        let mut command = Command::new(program);
        command.args(&request.args).current_dir(&request.cwd).env_clear();
        command.envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        let homes =
            if cfg!(windows) { &["USERPROFILE", "TEMP", "TMP"][..] } else { &["HOME", "TMPDIR"] };
        command.envs(homes.iter().map(|name| (name, home)));
        command.env("LANG", if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" });
        command.envs(&request.env).env("PATH", path);

        let confinement = self.policy.confine(&real, home)?;
        let (tree, pipes) = Tree::spawn(command)?;
        Ok((tree, pipes, confinement))
    }
}

/// The entry's `PATH` or else the server's, without the relative folders, which lead into the root.
fn search_path(request: &Request) -> OsString {
    let given = request.env.get("PATH").map(OsString::from).or_else(|| env::var_os("PATH"));
    let given = given.unwrap_or_default();
    let absolute: Vec<_> = env::split_paths(&given).filter(|folder| folder.is_absolute()).collect();
    // An empty `PATH` would mean the working directory.
    env::join_paths(absolute).ok().filter(|path| !path.is_empty()).unwrap_or("/usr/bin:/bin".into())
}

async fn supervise(mut tree: Tree, pipes: Pipes, request: &Request) -> io::Result<Outcome> {
    let (mut stdin, stdout, stderr) = pipes;
    let mut outcome = Outcome::default();
    let mut flooded = false;
    let status = {
        // A command need not read its input.
        let feed = async move { stdin.write_all(request.stdin.as_bytes()).await.ok() };
        let mut streams = std::pin::pin!(async {
            let (_, out, err) = tokio::join!(
                feed,
                collect(stdout, &mut outcome.stdout),
                collect(stderr, &mut outcome.stderr)
            );
            flooded = out || err;
        });
        let mut end = std::pin::pin!(async {
            if let Ok(status) = timeout(request.timeout, tree.wait()).await {
                return status;
            }
            outcome.timed_out = true;
            tree.kill();
            tree.wait().await
        });
        tokio::select! {
            () = &mut streams => end.await?,
            status = &mut end => {
                timeout(LINGER, streams).await.ok();
                status?
            }
        }
    };
    if flooded {
        outcome.notes.push("The output was closed after 64 MiB.".to_owned());
    }
    outcome.exit_code = status.code().filter(|_| !outcome.timed_out);
    #[cfg(unix)]
    {
        outcome.signal = std::os::unix::process::ExitStatusExt::signal(&status);
    }
    Ok(outcome)
}

/// Reads `pipe` to its end, and says whether the limit came first.
async fn collect(pipe: impl AsyncRead + Unpin, capture: &mut Capture) -> bool {
    let (mut pipe, mut buffer) = (pipe.take(MAX_STREAM_BYTES), Vec::with_capacity(16 * 1024));
    while pipe.read_buf(&mut buffer).await.is_ok_and(|count| count > 0) {
        capture.push(&buffer);
        buffer.clear();
    }
    let flooded = pipe.limit() == 0;
    if flooded {
        capture.break_off();
    }
    flooded
}
