//! Where the programs under test are.

use std::env;
use std::path::{Path, PathBuf};

pub(crate) const RMCP_DRIVER: &str = env!("CARGO_BIN_EXE_rmcp-driver");

pub(crate) fn gateway() -> PathBuf {
    let built = || Path::new(RMCP_DRIVER).with_file_name("agent-mcp-gateway");
    let path = env::var_os("GATEWAY_BINARY").map_or_else(built, PathBuf::from);
    existing(&path, "cargo build --workspace")
}

/// A file of this package.
pub(crate) fn source(path: &str) -> PathBuf {
    existing(&Path::new(env!("CARGO_MANIFEST_DIR")).join(path), "tests/peers/install")
}

pub(crate) fn node() -> PathBuf {
    source("../../target/peers/bin/node")
}

/// The entry point of one of the reference servers from npm.
pub(crate) fn node_server(name: &str) -> PathBuf {
    source(&format!("node/node_modules/@modelcontextprotocol/server-{name}/dist/index.js"))
}

pub(crate) fn python_program(environment: &str, name: &str) -> PathBuf {
    source(&format!("../../target/peers/{environment}/bin/{name}"))
}

fn existing(path: &Path, remedy: &str) -> PathBuf {
    assert!(path.exists(), "{} is missing: run `{remedy}`", path.display());
    std::path::absolute(path).unwrap()
}
