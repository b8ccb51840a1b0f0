//! The ways to reach the echo server, and how each is started and called.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use serde_json::json;

use crate::client::Client;
use crate::echo;
use crate::error::Error;
use crate::setup::{AUDIT_LOG, Setup};

/// The `params` of a call to a tool that is listed under its own name.
pub(crate) const PLAIN_CALL: &str = r#"{"name":"{tool}","arguments":{args}}"#;
const GATEWAY_CALL: &str = r#"{"name":"execute_tool","arguments":{"agent_id":"bench","server":"echo","tool":"{tool}","args":{args}}}"#;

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
        let (this, entry) = (env::current_exe()?, echo::entry(0)?);
        let mut command;
        match self {
            Self::Direct => {
                command = Command::new(this);
                command.arg(echo::FLAG);
            }
            Self::Gateway(binary) => command = Setup::of(entry).command(binary, folder)?,
            Self::Other { program, args, .. } => {
                let config = folder.join("mcp.json");
                fs::write(&config, json!({"mcpServers": {"echo": entry}}).to_string())?;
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
