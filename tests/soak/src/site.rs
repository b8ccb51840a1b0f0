//! The folder of a run, and the gateways' files in it.

use std::env;
use std::fmt::Display;
use std::fs;
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use crate::plan::{File, Server};
use crate::secrets;

/// The time that the gateways give a call.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(1);
/// Gateways and servers work in this subfolder. It has the ledger and the marks.
pub(crate) const WORK: &str = "work";
pub(crate) const LEDGER: &str = "ledger";
/// Each subfolder that the gateways write to.
pub(crate) const OUTPUTS: [&str; 4] = ["logs", "audit", "state", "redis"];
const AGENTS: [&str; 3] = ["ann", "bob", "owner"];
const CREDENTIAL: &str = "credential";
/// About how many times the audit log is rotated.
const ROTATIONS: u64 = 40;

/// The file that a server makes when it starts with this edition of its secret.
pub(crate) fn start_mark(server: Server, edition: impl Display) -> String {
    format!("started-{}-{edition}", server.name())
}

/// The file that a server makes when it fails as the request `n` says.
pub(crate) fn mishap_mark(n: u64) -> String {
    format!("mishap-{n}")
}

pub(crate) fn file_name(file: File) -> &'static str {
    match file {
        File::Servers => "servers.json",
        File::Rules => "rules.json",
        File::Settings => "settings.json",
    }
}

/// The secret that never changes, which clients put into arguments too.
pub(crate) fn web_secret() -> String {
    secrets::of_server(Server::Web.name(), 0)
}

pub(crate) struct Site {
    pub(crate) root: PathBuf,
    pub(crate) web: SocketAddr,
    pub(crate) redis: SocketAddr,
    binaries: PathBuf,
    itself: PathBuf,
    calls: u64,
}

impl Site {
    pub(crate) fn create(root: &Path, binaries: &Path, calls: u64) -> Result<Self> {
        // Connections come from 127.0.0.1, so none takes a port here while its owner is down.
        let (web, redis) = (TcpListener::bind("127.0.0.2:0")?, TcpListener::bind("127.0.0.2:0")?);
        let site = Self {
            root: root.canonicalize()?,
            web: web.local_addr()?,
            redis: redis.local_addr()?,
            binaries: std::path::absolute(binaries)?,
            itself: env::current_exe()?,
            calls,
        };
        for folder in OUTPUTS.into_iter().chain([WORK, "files"]) {
            fs::create_dir(site.root.join(folder))?;
        }
        fs::write(site.in_work(LEDGER), "")?;
        site.save_credential(0)?;
        for file in [File::Servers, File::Rules, File::Settings] {
            site.save(file, 0)?;
        }
        Ok(site)
    }

    pub(crate) fn in_work(&self, name: &str) -> PathBuf {
        self.root.join(WORK).join(name)
    }

    pub(crate) fn path(&self, file: File) -> PathBuf {
        self.root.join("files").join(file_name(file))
    }

    pub(crate) fn log(&self, name: &str) -> PathBuf {
        self.root.join("logs").join(name)
    }

    /// One of the two binaries, with its stderr in the log of this name.
    pub(crate) fn gateway(&self, binary: &str, name: &str) -> Result<Command> {
        let mut command = self.command(&self.binaries.join(binary));
        command
            .env("HOME", self.root.join("state"))
            .env("GATEWAY_STATE_DIR", self.root.join("state"))
            .env("GATEWAY_AUDIT_LOG", self.root.join("audit/audit.jsonl"))
            .env("GATEWAY_MCP_CONFIG", self.path(File::Servers))
            .env("GATEWAY_RULES", self.path(File::Rules))
            .env("GATEWAY_SETTINGS", self.path(File::Settings))
            .env("WEB_KEY", web_secret())
            .envs(AGENTS.map(|agent| (format!("{agent}_TOKEN"), secrets::token(agent))))
            .stderr(fs::File::options().create(true).append(true).open(self.log(name))?);
        Ok(command)
    }

    pub(crate) fn web_server(&self) -> Command {
        let mut command = self.command(&self.itself);
        command.args(["--serve", Server::Web.name()]).stderr(Stdio::null());
        command.env("API_KEY", web_secret()).env("ADDRESS", self.web.to_string());
        command
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", env::var_os("PATH").unwrap_or_default());
        command.current_dir(self.root.join(WORK)).stdin(Stdio::null()).stdout(Stdio::null());
        command
    }

    pub(crate) fn save(&self, file: File, edition: u64) -> Result<()> {
        replace(&self.path(file), &self.text(file, edition))
    }

    pub(crate) fn save_credential(&self, edition: u64) -> Result<()> {
        let secret = secrets::of_server(Server::Beta.name(), edition);
        replace(&self.root.join("files").join(CREDENTIAL), &secret)
    }

    pub(crate) fn text(&self, file: File, edition: u64) -> String {
        let json = match file {
            File::Servers => self.servers(edition),
            File::Rules => rules(edition),
            File::Settings => self.settings(edition),
        };
        format!("{json:#}")
    }

    /// Each edition gives `alpha` a new secret, and so restarts it.
    fn servers(&self, edition: u64) -> Value {
        let child = |server: Server, edition| {
            let env = json!({"API_KEY": secrets::of_server(server.name(), edition)});
            json!({"command": self.itself, "args": ["--serve", server.name()], "env": env})
        };
        json!({"mcpServers": {
            "alpha": child(Server::Alpha, edition),
            "beta": {"command": self.itself, "args": ["--serve", "beta"]},
            "vault": child(Server::Vault, 0),
            "web": {"url": format!("http://{}/mcp", self.web), "headers": {"Authorization": "Bearer ${WEB_KEY}"}},
        }})
    }

    fn settings(&self, edition: u64) -> Value {
        let tokens = AGENTS.map(|agent| {
            let scopes = Vec::from_iter((agent == "owner").then_some("admin"));
            json!({"token": format!("${{{agent}_TOKEN}}"), "agent": agent, "scopes": scopes})
        });
        let flow = |server: &str, tool: &str| {
            json!({
                "nodes": {
                    "first": {"server": "alpha", "tool": "read", "args": {"n": "{{input.n}}", "leak": "{{input.leak ?? false}}"}},
                    "last": {"server": server, "tool": tool, "args": {"n": "{{first.n}}"}},
                },
                "output": "{{last}}",
            })
        };
        let mut flows = json!({});
        for server in Server::ALLOWED.map(Server::name) {
            for tool in ["write", "launch", "forbidden"] {
                flows[format!("{server}_{tool}")] = flow(server, tool);
            }
        }
        json!({
            "max_message_bytes": 1 << 20,
            "approval_lifetime_ms": 5000,
            "audit": {"max_bytes": self.calls * 300 / ROTATIONS, "keep": ROTATIONS * 5},
            "auth": {"tokens": tokens},
            "credentials": {"beta": {"API_KEY": {"file": CREDENTIAL, "refresh_ms": 200}}},
            "servers": {"vault": {"start": "lazy"}},
            "quotas": [{"per": "agent", "tool": "write", "limit": 1_000_000_000 + edition, "window_ms": 60_000}],
            "tools": {
                "*": {
                    "*": {"timeout_ms": TIMEOUT.as_millis() as u64, "breaker": {"recovery_ms": 50}, "retry": {"base_ms": 20}},
                    "lookup": {"cache": {"ttl_ms": 500, "stale_ms": 2000}},
                    "launch": {"danger": "high"},
                    "hold": {"breaker": false},
                },
                "flows": {"*": {"timeout_ms": 3 * TIMEOUT.as_millis() as u64}},
            },
            "flows": flows,
        })
    }
}

/// The tool `current` is allowed only with the number of this edition.
fn rules(edition: u64) -> Value {
    let conditions = json!({
        "current": {"edition": {"equals": edition}},
        "write": {"path": {"under": "/allowed", "optional": true}},
    });
    let agent = json!({
        "allow": {"servers": ["*"], "arguments": {"*": conditions}},
        "deny": {"servers": ["vault"], "tools": {"*": ["forb*"]}},
    });
    let guest = json!({"allow": {"servers": ["*"], "tools": {"*": ["read"]}}});
    json!({"agents": {"ann": agent, "bob": agent, "guest": guest, "owner": {}}})
}

fn replace(path: &Path, text: &str) -> Result<()> {
    let draft = path.with_extension("new");
    fs::write(&draft, text)?;
    Ok(fs::rename(draft, path)?)
}
