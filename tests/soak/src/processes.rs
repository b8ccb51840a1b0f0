//! Starting, finding and ending the run's processes.

use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};

use crate::client::PATIENCE;
use crate::secrets;
use crate::site::{Site, WORK};

/// Tries until there is a value, for as long as a client would wait.
pub(crate) fn wait_for<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let value = attempt();
        if value.is_some() || Instant::now() > deadline {
            return value;
        }
        sleep(Duration::from_millis(25));
    }
}

/// A child that is killed when it is dropped.
pub(crate) struct Process(pub(crate) Child);

impl Process {
    pub(crate) fn start(command: &mut Command) -> Result<Self> {
        command.spawn().map(Self).with_context(|| format!("cannot run {:?}", command.get_program()))
    }

    fn listening(command: &mut Command, address: SocketAddr) -> Result<Self> {
        let process = Self::start(command)?;
        let connected = wait_for(|| TcpStream::connect(address).ok());
        connected.with_context(|| format!("{:?} does not listen", command.get_program()))?;
        Ok(process)
    }

    pub(crate) fn web(site: &Site) -> Result<Self> {
        Self::listening(&mut site.web_server(), site.web)
    }

    /// Redis, with the data in the folder of this number. That keeps every write ever made.
    pub(crate) fn redis(site: &Site, data: u64) -> Result<Self> {
        let folder = site.root.join("redis").join(data.to_string());
        fs::create_dir_all(&folder)?;
        let mut command = Command::new("redis-server");
        command.current_dir(folder).stdin(Stdio::null()).stdout(Stdio::null());
        command.args([
            "--bind",
            &site.redis.ip().to_string(),
            "--port",
            &site.redis.port().to_string(),
        ]);
        command.args(["--requirepass", &secrets::word("redis"), "--save", ""]);
        command.args([
            "--appendonly",
            "yes",
            "--appendfsync",
            "no",
            "--auto-aof-rewrite-percentage",
            "0",
        ]);
        Self::listening(&mut command, site.redis)
    }

    pub(crate) fn kill(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }

    pub(crate) fn ended(&mut self) -> Option<ExitStatus> {
        wait_for(|| self.0.try_wait().ok().flatten())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

pub(crate) struct Replica {
    pub(crate) name: String,
    pub(crate) address: SocketAddr,
    pub(crate) pid: u32,
}

impl Replica {
    pub(crate) fn start(site: &Site, number: usize) -> Result<(Self, Process)> {
        let name = format!("replica-{number}");
        let mut command = site.gateway("gateway-http", &name)?;
        command.args(["--port", "0"]).env("MRTR_SECRET", secrets::word("signing"));
        command.env("REDIS_URL", format!("redis://:{}@{}", secrets::word("redis"), site.redis));
        let process = Process::start(&mut command)?;
        let address = wait_for(|| {
            let log = fs::read_to_string(site.log(&name)).ok()?;
            log.split_once("Listening on http://")?.1.split_once('/')?.0.parse().ok()
        });
        let address = address.with_context(|| format!("{name} does not listen"))?;
        Ok((Self { name, address, pid: process.0.id() }, process))
    }
}

pub(crate) fn signal(name: &str, pid: u32) {
    let mut kill = Command::new("sh");
    let _ = kill
        .args(["-c", r#"kill -s "$0" "$1""#, name, &pid.to_string()])
        .stderr(Stdio::null())
        .status();
}

/// The ids and names of the processes that work in the run's folder, and of their children.
/// That covers orphans, watchdogs and what a gateway has not reaped.
pub(crate) fn census(site: &Site) -> Vec<(u32, String)> {
    let work = site.root.join(WORK);
    let is_at_work =
        |pid: u32| fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|it| it == work);
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let members = entries.filter_map(|entry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let (name, fields) = stat.split_once('(')?.1.rsplit_once(')')?;
        let parent = fields.split_whitespace().nth(1)?.parse().ok()?;
        (is_at_work(pid) || is_at_work(parent)).then(|| (pid, name.to_owned()))
    });
    members.collect()
}
