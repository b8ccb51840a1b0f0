//! One process on stdio, from its start to its end.

use std::fs::File;
use std::io::{self, Read as _, Seek as _, SeekFrom};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::client::Client;
use crate::error::Error;

const EXIT_GRACE: Duration = Duration::from_secs(5);

pub(crate) struct Session {
    pub(crate) client: Client,
    pub(crate) pid: u32,
    /// Just before the process was started.
    pub(crate) began: Instant,
}

/// Starts `command` and gives `work` this much time with it. `call` is the client's template.
pub(crate) fn run<T: Send + 'static>(
    name: &'static str,
    mut command: Command,
    call: &str,
    patience: Duration,
    work: impl FnOnce(&mut Session) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let log = tempfile::tempfile()?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone()?);
    let program = command.get_program().display().to_string();
    let began = Instant::now();
    let mut child = command.spawn().map_err(|source| Error::Spawn { program, source })?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(Error::Closed)?;
    let mut session = Session { client: Client::new(input, output, call), pid: child.id(), began };

    // A read from a pipe has no timeout, so it is the thread that is waited for.
    let (done, finished) = mpsc::channel();
    thread::spawn(move || done.send(work(&mut session)).is_ok());
    let outcome = finished.recv_timeout(patience).unwrap_or(Err(Error::Hung));
    end(&mut child)?;
    outcome.map_err(|cause| Error::Session { name, cause: cause.into(), stderr: tail(log) })
}

/// Waits for a process whose input has closed, so that it does not run into the next one's turn.
fn end(child: &mut Child) -> io::Result<()> {
    let began = Instant::now();
    while child.try_wait()?.is_none() {
        if began.elapsed() > EXIT_GRACE {
            child.kill()?;
        }
        thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

fn tail(mut log: File) -> String {
    let mut last = Vec::new();
    let _ = log.seek(SeekFrom::End(-2000)).or_else(|_| log.seek(SeekFrom::Start(0)));
    let _ = log.read_to_end(&mut last);
    String::from_utf8_lossy(&last).trim_end().to_owned()
}
