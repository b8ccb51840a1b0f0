//! On Windows a child runs in a job object, which the system ends when our handle to it closes.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use super::mark::Mark;
use crate::Program;

/// `npx` is really `npx.cmd`, which only a search with `PATHEXT` finds.
pub(super) fn resolve(program: &Program) -> PathBuf {
    let path = program.env.iter().rfind(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let cwd = program.cwd.clone().unwrap_or_else(|| ".".into());
    which::which_in(&program.command, path.map(|(_, value)| value), cwd)
        .unwrap_or_else(|_| program.command.as_str().into())
}

pub(super) struct Tree(Box<dyn ChildWrapper>);

impl Tree {
    pub(super) fn spawn(mut command: Command, lineage: u32) -> io::Result<Self> {
        Mark::new(lineage).put_on(&mut command);
        CommandWrap::from(command).wrap(KillOnDrop).wrap(JobObject).spawn().map(Self)
    }

    pub(super) fn pipes(&mut self) -> Option<(ChildStdin, ChildStdout, ChildStderr)> {
        Some((self.0.stdin().take()?, self.0.stdout().take()?, self.0.stderr().take()?))
    }

    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.inner_mut().wait().await
    }

    pub(super) async fn end(mut self) {
        let _ = self.0.start_kill();
        let _ = self.wait().await;
    }
}
