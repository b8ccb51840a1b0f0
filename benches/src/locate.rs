//! Finding the gateway's binary.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::Deserialize;

use crate::error::Error;

#[derive(Deserialize)]
struct Artifact {
    executable: PathBuf,
}

/// Builds the gateway in this program's profile, so that a stale binary is never measured.
pub(crate) fn gateway() -> Result<PathBuf, Error> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args(["build", "-p", "gateway-cli", "--message-format=json-render-diagnostics"]);
    cargo.args((!cfg!(debug_assertions)).then_some("--release"));
    // `cargo run` sets these, and build scripts that watch them would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    let built = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).stderr(Stdio::inherit()).output();
    let built = built.ok().filter(|built| built.status.success()).ok_or(Error::NoGateway)?;
    let mut messages = built.stdout.rsplit(|&byte| byte == b'\n');
    let artifact = messages.find_map(|line| serde_json::from_slice::<Artifact>(line).ok());
    artifact.map(|artifact| artifact.executable).ok_or(Error::NoGateway)
}
