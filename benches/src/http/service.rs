//! A running `gateway-http`.

use std::io::{self, BufRead as _, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;

use tempfile::TempDir;

use crate::error::Error;
use crate::setup::Setup;

/// A process that ends with its owner.
pub(super) struct Running(pub(super) Child);

pub(crate) struct Service {
    pub(crate) address: String,
    process: Running,
    _folder: TempDir,
}

impl Running {
    pub(super) fn spawn(command: &mut Command) -> Result<Self, Error> {
        let program = command.get_program().display().to_string();
        command.spawn().map(Self).map_err(|source| Error::Spawn { program, source })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

impl Service {
    /// Returns once it listens, on a free port of loopback.
    pub(crate) fn start(
        binary: &Path,
        setup: &Setup,
        args: &[&str],
        variables: &[(&str, &str)],
    ) -> Result<Self, Error> {
        let folder = tempfile::tempdir()?;
        let mut command = setup.command(binary, folder.path())?;
        command.args(["--port", "0"]).args(args).envs(variables.iter().copied());
        let mut process = Running::spawn(command.stderr(Stdio::piped()))?;
        let mut log = BufReader::new(process.0.stderr.take().ok_or(Error::Closed)?);
        let mut stderr = String::new();
        let address = (&mut log).lines().map_while(Result::ok).find_map(|line| {
            stderr.extend([&line, "\n"]);
            Some(line.strip_prefix("Listening on http://")?.strip_suffix("/mcp")?.to_owned())
        });
        let Some(address) = address else {
            return Err(Error::Session {
                name: "gateway-http",
                cause: Error::Closed.into(),
                stderr,
            });
        };
        thread::spawn(move || io::copy(&mut log, &mut io::sink()));
        Ok(Self { address, process, _folder: folder })
    }

    pub(crate) fn pid(&self) -> u32 {
        self.process.0.id()
    }
}
