//! Child processes that cannot outlive us.

mod mark;
mod stderr;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io;
use std::process::{ExitStatus, Stdio};

pub(crate) use stderr::StderrTail;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
#[cfg(unix)]
use unix as platform;
#[cfg(windows)]
use windows as platform;

use crate::{Failure, Program};

/// Whether this process descends from a [`Program`] with this [`lineage`](Program::lineage).
///
/// A gateway uses it to notice that it was started by itself, through any wrapper.
/// Outside Linux this reads one environment variable.
pub fn is_descendant(lineage: u32) -> bool {
    mark::Mark::inherited().is_some_and(|mark| mark.is_of(lineage))
}

/// A child and all that it starts. Dropping it ends them all.
pub(crate) struct Child(platform::Tree);

type Spawned = (Child, ChildStdin, ChildStdout, ChildStderr);

impl Child {
    pub(crate) fn spawn(program: &Program) -> Result<Spawned, Failure> {
        Self::try_spawn(program).map_err(|error| Failure::unavailable(explain(program, &error)))
    }

    fn try_spawn(program: &Program) -> io::Result<Spawned> {
        let mut command = Command::new(platform::resolve(program));
        command.args(&program.args).env_clear().envs(program.env.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(cwd) = &program.cwd {
            command.current_dir(cwd);
        }
        let mut tree = platform::Tree::spawn(command, program.lineage)?;
        let (stdin, stdout, stderr) = tree.pipes().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Self(tree), stdin, stdout, stderr))
    }

    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.wait().await
    }

    /// Ends whatever is left of the tree, and waits for that.
    pub(crate) async fn end_tree(self) {
        self.0.end().await;
    }
}

fn explain(program: &Program, error: &io::Error) -> String {
    let command = &program.command;
    match &program.cwd {
        Some(cwd) if !cwd.is_dir() => format!("its cwd, {}, is not a folder", cwd.display()),
        _ if error.kind() != io::ErrorKind::NotFound => format!("cannot run `{command}`: {error}"),
        _ if command.contains(' ') => {
            format!("the command `{command}` was not found; arguments belong in \"args\"")
        }
        _ => format!("the command `{command}` was not found; install it, or give its full path"),
    }
}
