//! The ways to reach the echo server, and how each is started and called.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use serde_json::json;

use crate::client::Client;
use crate::echo;
use crate::error::Error;

/// The `params` of a call to a tool that is listed under its own name.
pub(crate) const PLAIN_CALL: &str = r#"{"name":"{tool}","arguments":{args}}"#;
const GATEWAY_CALL: &str = r#"{"name":"execute_tool","arguments":{"agent_id":"bench","server":"echo","tool":"{tool}","args":{args}}}"#;
const RULES: &str = r#"{"agents": {"bench": {
  "allow": {"servers": ["*"], "tools": {"echo": ["*"]}},
  "deny": {"tools": {"echo": ["delete_*", "*_everything"]}}
}}}"#;
const AUDIT_LOG: &str = "audit.jsonl";

#[derive(Clone)]
pub(crate) enum Contender {
    Direct,
    Gateway(PathBuf),
    Other { program: String, args: Vec<String>, call: String },
}

impl Contender {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::Gateway(_) => "gateway",
            Self::Other { .. } => "other",
        }
    }

    /// The `params` of a call, with `{tool}` and `{args}` in them.
    pub(crate) fn call(&self) -> &str {
        match self {
            Self::Direct => PLAIN_CALL,
            Self::Gateway(_) => GATEWAY_CALL,
            Self::Other { call, .. } => call,
        }
    }

    /// The command that starts it, with its files in `folder`.
    pub(crate) fn prepare(&self, folder: &Path) -> io::Result<Command> {
        let (this, config) = (env::current_exe()?, folder.join("mcp.json"));
        let entry = json!({"command": this.to_string_lossy(), "args": [echo::FLAG]});
        fs::write(&config, json!({"mcpServers": {"echo": entry}}).to_string())?;
        let mut command;
        match self {
            Self::Direct => {
                command = Command::new(this);
                command.arg(echo::FLAG);
            }
            Self::Gateway(binary) => {
                let (rules, settings) = (folder.join("rules.json"), folder.join("settings.json"));
                fs::write(&rules, RULES)?;
                fs::write(&settings, "{}")?;
                command = Command::new(binary);
                // The user's own gateway must neither shape the run nor be touched by it.
                let names = env::vars_os().map(|(name, _)| name);
                for name in names.filter(|name| name.to_string_lossy().starts_with("GATEWAY_")) {
                    command.env_remove(name);
                }
                command.current_dir(folder).env("HOME", folder).envs([
                    ("GATEWAY_MCP_CONFIG", config),
                    ("GATEWAY_RULES", rules),
                    ("GATEWAY_SETTINGS", settings),
                    ("GATEWAY_AUDIT_LOG", folder.join(AUDIT_LOG)),
                    ("GATEWAY_STATE_DIR", folder.join("state")),
                ]);
            }
            Self::Other { program, args, .. } => {
                let (config, this) = (config.to_string_lossy(), this.to_string_lossy());
                let fill =
                    |text: &String| text.replace("{config}", &config).replace("{echo}", &this);
                command = Command::new(fill(program));
                command.args(args.iter().map(fill));
            }
        }
        Ok(command)
    }

    /// Checks that the gateway was measured with its rules and its audit log at work.
    pub(crate) fn verify(&self, client: &mut Client, folder: &Path) -> Result<(), Error> {
        if let Self::Gateway(_) = self {
            client.call("delete_everything", "{}", "DENIED_BY_POLICY")?;
            if !fs::metadata(folder.join(AUDIT_LOG)).is_ok_and(|log| log.len() > 0) {
                return Err(Error::NoAudit);
            }
        }
        Ok(())
    }
}
