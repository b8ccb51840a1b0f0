//! A `redis-server` of the benchmark's own, on loopback, that saves nothing.

use std::io::{self, BufRead as _, BufReader, Write as _};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::thread;

use tempfile::TempDir;

use super::service::Running;
use crate::error::Error;

pub(super) struct Redis {
    address: SocketAddr,
    process: Running,
    _folder: TempDir,
}

impl Redis {
    /// Returns once it listens, or with `None` if it is not installed.
    pub(super) fn start() -> Result<Option<Self>, Error> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--port", &address.port().to_string()]);
        let folder = tempfile::tempdir()?;
        command.args(["--save", ""]).current_dir(&folder);
        let mut process = match Running::spawn(command.stdout(Stdio::piped())) {
            Err(Error::Spawn { source, .. }) if source.kind() == io::ErrorKind::NotFound => {
                return Ok(None);
            }
            started => started?,
        };
        let mut log = BufReader::new(process.0.stdout.take().ok_or(Error::Closed)?);
        let mut lines = (&mut log).lines().map_while(Result::ok);
        lines.find(|line| line.contains("Ready to accept connections")).ok_or(Error::NoRedis)?;
        thread::spawn(move || io::copy(&mut log, &mut io::sink()));
        Ok(Some(Self { address, process, _folder: folder }))
    }

    pub(super) fn url(&self) -> String {
        format!("redis://{}", self.address)
    }

    pub(super) fn pid(&self) -> u32 {
        self.process.0.id()
    }

    /// Checks that the gateway counted its calls here, and did not fall back on its memory.
    pub(super) fn expect_count(&self, calls: usize) -> Result<(), Error> {
        const COUNT: &str =
            "return tonumber(redis.call('get', redis.call('keys', '*quota}:*')[1]))";
        let (mut stream, mut sent) = (TcpStream::connect(self.address)?, String::new());
        write!(stream, "EVAL \"{COUNT}\" 0\r\n")?;
        BufReader::new(stream).read_line(&mut sent)?;
        match sent == format!(":{calls}\r\n") {
            true => Ok(()),
            false => Err(Error::WrongAnswer { expected: "Redis to have counted each call", sent }),
        }
    }
}
