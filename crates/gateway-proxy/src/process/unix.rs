//! On Unix a child leads its own process group, and a watchdog ends that group.
//!
//! The watchdog is a shell that waits on a pipe from us. The pipe closes when we drop it and also
//! when we are killed, so one mechanism covers a reload, an exit, a panic and SIGKILL.

use std::io::{self, PipeWriter, Write as _};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use super::mark::Mark;
use crate::Program;

/// The script's own waits add up to 0.8 s.
const WATCHDOG_PATIENCE: Duration = Duration::from_millis(1400);

pub(super) fn resolve(program: &Program) -> &str {
    &program.command
}

pub(super) struct Tree {
    child: Child,
    group: Option<Pid>,
    watchdog: Option<(Child, PipeWriter)>,
}

impl Tree {
    pub(super) fn spawn(mut command: Command, lineage: u32) -> io::Result<Self> {
        let mark = Mark::new(lineage);
        // The watchdog comes first, so that the child is never without one.
        let mut watchdog = start_watchdog(mark)
            .inspect_err(|error| {
                tracing::warn!(
                    "cannot run /bin/sh ({error}); a SIGKILL would leave servers behind"
                );
            })
            .ok();
        mark.put_on(&mut command);
        let child = command.process_group(0).spawn()?;
        if let (Some((_, pipe)), Some(id)) = (&mut watchdog, child.id()) {
            let _ = pipe.write_all(format!("{id}\n").as_bytes());
        }
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Self { child, group, watchdog })
    }

    pub(super) fn pipes(&mut self) -> Option<(ChildStdin, ChildStdout, ChildStderr)> {
        Some((self.child.stdin.take()?, self.child.stdout.take()?, self.child.stderr.take()?))
    }

    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    pub(super) async fn end(mut self) {
        let Some((mut watchdog, pipe)) = self.watchdog.take() else { return };
        drop(pipe);
        // The child is reaped meanwhile: as a zombie it would keep its group alive.
        let both = async { tokio::join!(watchdog.wait(), self.child.wait()) };
        let ended = tokio::time::timeout(WATCHDOG_PATIENCE, both).await;
        if ended.is_ok_and(|(watchdog, _)| watchdog.is_ok_and(|status| status.success())) {
            self.group = None;
        }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if let (None, Some(group)) = (&self.watchdog, self.group) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

fn start_watchdog(mark: Mark) -> io::Result<(Child, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    let watchdog = Command::new("/bin/sh")
        .args(["-c", include_str!("watchdog.sh"), "mcp-watchdog", &mark.0.to_string()])
        .current_dir("/")
        .stdin(reader)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    Ok((watchdog, writer))
}
