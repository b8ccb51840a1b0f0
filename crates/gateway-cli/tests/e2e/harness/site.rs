//! A scratch home and working folder, and the gateway's command in them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::io::{Seek as _, Write as _};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Map, Value, json};
use tempfile::{NamedTempFile, TempDir};

use super::{Client, Fixture, LEGACY, wait_for};

pub(crate) const GATEWAY: &str = env!("CARGO_BIN_EXE_agent-mcp-gateway");
pub(crate) const SERVERS: &str = ".mcp.json";
pub(crate) const RULES: &str = ".mcp-gateway-rules.json";
pub(crate) const SETTINGS: &str = ".mcp-gateway.json";

pub(crate) struct Site {
    root: PathBuf,
    entries: RefCell<Map<String, Value>>,
    fixtures: RefCell<Vec<Fixture>>,
    _scratch: TempDir,
}

impl Site {
    /// No files at all.
    pub(crate) fn empty() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        for folder in ["home", "work", "fixtures"] {
            fs::create_dir(root.join(folder)).unwrap();
        }
        Self { root, entries: RefCell::default(), fixtures: RefCell::default(), _scratch: scratch }
    }

    /// No servers yet, and a `default` agent that may use any.
    pub(crate) fn new() -> Self {
        let site = Self::empty();
        site.save_entries();
        site.agents(json!({"default": {"allow": {"servers": ["*"]}}}));
        site
    }

    /// The same with one server, `fx`, that follows `script`.
    pub(crate) fn with(script: impl ToString) -> (Self, Fixture) {
        let site = Self::new();
        let fixture = site.add("fx", script);
        (site, fixture)
    }

    /// A scripted server that the server file does not list yet.
    pub(crate) fn fixture(&self, script: impl ToString) -> Fixture {
        let mut fixtures = self.fixtures.borrow_mut();
        let fixture = Fixture::new(self.root.join(format!("fixtures/{}", fixtures.len())), script);
        fixtures.push(fixture.clone());
        fixture
    }

    pub(crate) fn add(&self, name: &str, script: impl ToString) -> Fixture {
        self.add_with(name, script, json!({}))
    }

    /// `keys` are added to the server's entry.
    pub(crate) fn add_with(&self, name: &str, script: impl ToString, keys: Value) -> Fixture {
        let fixture = self.fixture(script);
        self.entry(name, fixture.entry(keys));
        fixture
    }

    /// Adds `tests/protocol_server`, which logs what it receives as a scripted server does.
    pub(crate) fn add_protocol_server(&self, name: &str) -> Fixture {
        let (fixture, program) =
            (self.fixture(""), Fixture::program().with_file_name("protocol-server"));
        self.entry(
            name,
            json!({"command": program, "args": [fixture.script], "env": {"OWNER": name}}),
        );
        fixture
    }

    pub(crate) fn entry(&self, name: &str, entry: Value) {
        self.entries.borrow_mut().insert(name.to_owned(), entry);
        self.save_entries();
    }

    pub(crate) fn remove(&self, name: &str) {
        self.entries.borrow_mut().remove(name).unwrap();
        self.save_entries();
    }

    fn save_entries(&self) {
        self.save(SERVERS, json!({"mcpServers": *self.entries.borrow()}).to_string());
    }

    /// Rules with these agents, of which `default` takes calls that name none.
    pub(crate) fn agents(&self, agents: Value) {
        self.rules(json!({"agents": agents, "defaults": {"deny_on_missing_agent": false}}));
    }

    pub(crate) fn rules(&self, rules: Value) {
        self.save(RULES, rules.to_string());
    }

    pub(crate) fn settings(&self, settings: Value) {
        self.save(SETTINGS, settings.to_string());
    }

    /// Renames the file into place, so that a running gateway never reads half of it.
    pub(crate) fn save(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let (draft, path) = (self.root.join("draft"), self.path(path));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&draft, content).unwrap();
        fs::rename(draft, path).unwrap();
    }

    pub(crate) fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// A path in the working folder.
    pub(crate) fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join("work").join(path)
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub(crate) fn audit_path(&self) -> PathBuf {
        self.root.join("logs/audit.jsonl")
    }

    pub(crate) fn audit(&self) -> Vec<Value> {
        records(&self.audit_path())
    }

    /// The variables that keep all that a gateway writes inside this site.
    pub(crate) fn variables(&self) -> BTreeMap<&str, PathBuf> {
        BTreeMap::from([
            ("HOME", self.home()),
            ("GATEWAY_STATE_DIR", self.root.join("state")),
            ("GATEWAY_AUDIT_LOG", self.audit_path()),
            ("HF_HUB_OFFLINE", "1".into()),
        ])
    }

    /// The gateway's command, with nothing in its environment but those and `PATH`.
    pub(crate) fn gateway(&self, args: &[&str]) -> Launch {
        self.launch(Path::new(GATEWAY), args)
    }

    /// The same for any program.
    pub(crate) fn launch(&self, program: &Path, args: &[&str]) -> Launch {
        let mut command = Command::new(program);
        command.args(args).current_dir(self.path("")).env_clear().envs(self.variables());
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        Launch(command)
    }

    pub(crate) fn connect(&self) -> Client {
        self.gateway(&[]).connect()
    }

    pub(crate) fn run(&self, args: &[&str]) -> Output {
        self.gateway(args).run("")
    }
}

#[cfg(target_os = "linux")]
impl Drop for Site {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.fixtures.borrow().iter().for_each(Fixture::kill_survivors);
        }
    }
}

/// The whole lines of an audit log.
pub(crate) fn records(log: &Path) -> Vec<Value> {
    let text = fs::read_to_string(log).unwrap_or_default();
    let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole.map(|line| serde_json::from_str(line).expect(line)).collect()
}

pub(crate) struct Launch(pub(crate) Command);

impl Launch {
    pub(crate) fn env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// A client that has said nothing yet.
    pub(crate) fn spawn(self) -> Client {
        Client::spawn(self.0)
    }

    pub(crate) fn connect(self) -> Client {
        self.connect_as(LEGACY)
    }

    pub(crate) fn connect_as(self, revision: &str) -> Client {
        let mut client = self.spawn();
        client.handshake(revision).result();
        client
    }

    /// Runs the command to its end.
    #[track_caller]
    pub(crate) fn run(self, input: &str) -> Output {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        stdin.rewind().unwrap();
        self.run_from(stdin)
    }

    #[track_caller]
    pub(crate) fn run_from(mut self, stdin: impl Into<Stdio>) -> Output {
        let files = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let [stdout, stderr] = files.each_ref().map(|file| Stdio::from(file.reopen().unwrap()));
        let mut child = Guard(self.0.stdin(stdin).stdout(stdout).stderr(stderr).spawn().unwrap());
        let status = wait_for("the command to end", || child.0.try_wait().unwrap());
        let [stdout, stderr] = files.map(|file| fs::read_to_string(file).unwrap());
        Output { code: status.code(), stdout, stderr }
    }
}

/// A process that ends with its test, however that ends.
pub(crate) struct Guard(pub(crate) std::process::Child);

impl Drop for Guard {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[derive(Debug)]
pub(crate) struct Output {
    code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Output {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect(&self.stdout)
    }
}
