//! One scripted server, and what its processes have logged. `tests/fixture` documents the scripts.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{GATEWAY, Message, wait_for};

#[derive(Clone)]
pub(crate) struct Fixture {
    pub(crate) script: PathBuf,
}

impl Fixture {
    pub(super) fn new(script: PathBuf, text: impl ToString) -> Self {
        let fixture = Self { script };
        fixture.rewrite(text);
        fixture
    }

    pub(crate) fn program() -> PathBuf {
        let program = Path::new(GATEWAY).with_file_name("examples").join("fixture-server");
        assert!(
            program.is_file(),
            "{} is missing. `cargo test --test e2e` does not build it: run \
             `cargo build --workspace --examples` first, or plain `cargo test`.",
            program.display()
        );
        program
    }

    /// Changes what the next process does.
    pub(crate) fn rewrite(&self, script: impl ToString) {
        let draft = self.script.with_extension("draft");
        fs::write(&draft, script.to_string()).unwrap();
        fs::rename(draft, &self.script).unwrap();
    }

    /// Its entry for a server file, with `keys` added.
    pub(crate) fn entry(&self, mut keys: Value) -> Value {
        (keys["command"], keys["args"]) = (json!(Self::program()), json!([self.script]));
        keys
    }

    /// The process and the detail of each logged event of this kind.
    pub(crate) fn events(&self, kind: &str) -> Vec<(u32, String)> {
        let log = fs::read(self.script.with_extension("log")).unwrap_or_default();
        let event = |line: &str| {
            let (pid, rest) = line.strip_suffix('\n')?.split_once(' ')?;
            let detail = rest.strip_prefix(kind)?.strip_prefix(' ')?;
            Some((pid.parse().ok()?, detail.to_owned()))
        };
        String::from_utf8_lossy(&log).split_inclusive('\n').filter_map(event).collect()
    }

    pub(crate) fn starts(&self) -> usize {
        self.events("start").len()
    }

    /// Every line that reached it, exactly.
    pub(crate) fn lines(&self) -> Vec<String> {
        self.events("received").into_iter().map(|(_, line)| line).collect()
    }

    pub(crate) fn received(&self, method: &str) -> Vec<Message> {
        self.lines().into_iter().map(Message::new).filter(|line| line.is(method)).collect()
    }

    pub(crate) fn calls(&self) -> Vec<Message> {
        self.received("tools/call")
    }

    #[track_caller]
    pub(crate) fn wait_to_receive(&self, count: usize, method: &str) -> Vec<Message> {
        let enough = || Some(self.received(method)).filter(|all| all.len() >= count);
        wait_for(&format!("the server to receive {count} of {method}"), enough)
    }
}

#[cfg(target_os = "linux")]
impl Fixture {
    /// Its servers and their descendants that still run. The command line guards against a reused
    /// id, and is empty for a zombie.
    pub(crate) fn running(&self) -> Vec<u32> {
        let script = self.script.to_str().unwrap();
        let ours = |pid: &u32| {
            let command = fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
            command.split('\0').any(|word| word == script)
        };
        let logged = [self.events("start"), self.events("child")].concat();
        logged.into_iter().map(|(pid, _)| pid).filter(ours).collect()
    }

    #[track_caller]
    pub(crate) fn wait_until_running(&self, count: usize) {
        super::wait_until(&format!("exactly {count} processes"), || self.running().len() == count);
    }

    pub(super) fn kill_survivors(&self) {
        use rustix::process::{Pid, Signal, kill_process};
        for pid in self.running().into_iter().filter_map(|pid| Pid::from_raw(pid as i32)) {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}
