//! A gateway's three files, and the command that starts it on them.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use serde_json::{Value, json};

/// The agent that makes every call.
pub(crate) const AGENT: &str = "bench";
pub(crate) const AUDIT_LOG: &str = "audit.jsonl";
/// The user's own gateway must neither shape the run nor be touched by it.
const NOT_INHERITED: [&str; 6] = ["GATEWAY_", "OAUTH_", "OTEL_", "REDIS_", "MRTR_", "DEV_MODE"];

pub(crate) struct Setup {
    /// Each server's entry, by name.
    pub(crate) servers: Value,
    pub(crate) rules: Value,
    pub(crate) settings: Value,
}

impl Setup {
    /// The echo server alone, wildcard rules and default settings.
    pub(crate) fn of(echo: Value) -> Self {
        let agent = json!({
            "allow": {"servers": ["*"], "tools": {"echo": ["*"]}},
            "deny": {"tools": {"echo": ["delete_*", "*_everything"]}},
        });
        let rules = json!({"agents": {AGENT: agent}});
        Self { servers: json!({"echo": echo}), rules, settings: json!({}) }
    }

    pub(crate) fn command(&self, binary: &Path, folder: &Path) -> io::Result<Command> {
        let mut command = Command::new(binary);
        for (name, _) in env::vars_os() {
            if NOT_INHERITED.iter().any(|start| name.to_string_lossy().starts_with(start)) {
                command.env_remove(name);
            }
        }
        for (variable, name, content) in [
            ("GATEWAY_MCP_CONFIG", "mcp.json", &json!({"mcpServers": self.servers})),
            ("GATEWAY_RULES", "rules.json", &self.rules),
            ("GATEWAY_SETTINGS", "settings.json", &self.settings),
        ] {
            fs::write(folder.join(name), content.to_string())?;
            command.env(variable, folder.join(name));
        }
        // Beside the home folder, since a `repo` server refuses to show one.
        let project = folder.join("project");
        fs::create_dir_all(&project)?;
        command.current_dir(project).envs([
            ("HOME", folder.join("home")),
            ("GATEWAY_AUDIT_LOG", folder.join(AUDIT_LOG)),
            ("GATEWAY_STATE_DIR", folder.join("state")),
        ]);
        Ok(command)
    }
}
