//! The clients. Each is run by a driver that reads plans on stdin and writes transcripts.

use std::fs::{self, File};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Value, json};

use crate::installed::{self, RMCP_DRIVER};
use crate::site::Site;
use crate::transcript::Transcript;

/// Only so that a hang fails with its log. No test depends on speed.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Client(pub(crate) Program, pub(crate) Era);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Program {
    TypeScript1,
    TypeScript2,
    Python,
    FastMcp2,
    FastMcp4,
    Rmcp,
    Inspector,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Era {
    /// Opens with `initialize`.
    Legacy,
    /// Opens with `server/discover`, and falls back to `initialize`.
    Auto,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Call {
    pub(crate) name: String,
    pub(crate) arguments: Value,
    pub(crate) progress: bool,
}

impl Call {
    pub(crate) fn new(name: &str, arguments: Value) -> Self {
        Self { name: name.to_owned(), arguments, progress: false }
    }

    /// The same call through `execute_tool`.
    pub(crate) fn executed(self, agent: &str, server: &str) -> Self {
        let arguments =
            json!({"agent_id": agent, "server": server, "tool": self.name, "args": self.arguments});
        Self { name: "execute_tool".to_owned(), arguments, ..self }
    }

    /// The same call under its name on the direct surface.
    pub(crate) fn prefixed(self, server: &str) -> Self {
        Self { name: format!("{server}__{}", self.name), ..self }
    }
}

/// One connection: an entry as in a server file, and the calls to make.
pub(crate) type Plan = (Value, Vec<Call>);

impl Client {
    pub(crate) fn follow(self, site: &Site, plan: Plan) -> Transcript {
        self.follow_all(site, vec![plan]).remove(0)
    }

    /// Follows the plans in turn, in one process, since some clients take seconds to load.
    pub(crate) fn follow_all(self, site: &Site, plans: Vec<Plan>) -> Vec<Transcript> {
        let input =
            plans.iter().map(|(to, calls)| json!({"server": to, "era": self.1, "calls": calls}));
        let output = self.run(site, &Value::from_iter(input).to_string());
        let transcripts: Vec<Transcript> = serde_json::from_str(&site.unrooted(&output)).unwrap();
        let answered: Vec<_> = transcripts.iter().map(|seen| seen.answers.len()).collect();
        assert_eq!(answered, Vec::from_iter(plans.iter().map(|(_, calls)| calls.len())));
        transcripts
    }

    /// What this client lists through the gateway of the tools that it lists directly.
    pub(crate) fn expected_listing(self, mut direct: Vec<Value>) -> Vec<Value> {
        // Revision 2026-07-28 has no `execution`, and this client deletes it on arrival.
        if self == Self(Program::TypeScript2, Era::Auto) {
            for tool in &mut direct {
                tool.as_object_mut().unwrap().remove("execution");
            }
        }
        direct
    }

    fn run(self, site: &Site, input: &str) -> String {
        let [stdin, stdout, stderr] = ["stdin", "stdout", "stderr"].map(|name| site.path(name));
        fs::write(&stdin, input).unwrap();
        let mut driver = site
            .confine(&mut self.driver())
            .stdin(File::open(stdin).unwrap())
            .stdout(File::create(&stdout).unwrap())
            .stderr(File::create(&stderr).unwrap())
            .spawn()
            .unwrap();
        let started = Instant::now();
        while driver.try_wait().unwrap().is_none() {
            if started.elapsed() > PATIENCE {
                driver.kill().unwrap();
            }
            thread::sleep(Duration::from_millis(20));
        }
        // The test harness shows this only on a failure.
        eprintln!("{}", String::from_utf8_lossy(&fs::read(stderr).unwrap()));
        let status = driver.wait().unwrap();
        assert!(status.success(), "the driver of {self:?} ended with {status}");
        fs::read_to_string(stdout).unwrap()
    }

    fn driver(self) -> Command {
        let python = |environment| installed::python_program(environment, "python");
        let (interpreter, script) = match self.0 {
            Program::TypeScript1 => (installed::node(), "node/sdk1-driver.ts"),
            Program::TypeScript2 => (installed::node(), "node/sdk2-driver.ts"),
            Program::Inspector => (installed::node(), "node/inspector-driver.ts"),
            Program::Python => (python("current"), "python/mcp_driver.py"),
            Program::FastMcp2 => (python("fastmcp2"), "python/fastmcp2_driver.py"),
            Program::FastMcp4 => (python("current"), "python/fastmcp_driver.py"),
            Program::Rmcp => return Command::new(RMCP_DRIVER),
        };
        let mut command = Command::new(interpreter);
        command.arg(installed::source(script));
        command
    }
}
