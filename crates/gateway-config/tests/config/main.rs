//! The crate through its public API, as one test binary.
#![cfg(test)]

mod dialects;
mod documents;
mod itself;
mod limits;
mod locate;
mod oauth;
mod secrets;
mod settings;
mod variables;
mod variants;
mod watch;

use std::path::{Path, PathBuf};

use gateway_config::{Environment, Launch, ServerFile, Source};
use serde_json::{Value, json};

fn environment() -> Environment {
    Environment::new("/work").with_var("HOME", "/home/me").with_var("USERPROFILE", "/home/me")
}

fn source(text: impl Into<String>) -> Source {
    Source::new("/project/.mcp.json", text)
}

/// A server file with this one entry.
#[track_caller]
fn parse_entry(entry: &Value, environment: &Environment) -> ServerFile {
    ServerFile::parse(&source(json!({"mcpServers": {"s": entry}}).to_string()), environment)
        .unwrap_or_else(|errors| panic!("{errors}"))
}

#[track_caller]
fn launch(entry: &Value) -> Launch {
    parse_entry(entry, &environment()).servers()[0].launch.clone()
}

#[track_caller]
fn assert_unusable(entry: &Value, cause: &str) {
    let file = parse_entry(entry, &environment());
    let launch = &file.servers()[0].launch;
    assert!(
        matches!(launch, Launch::Unusable(why) if why.to_string().contains(cause)),
        "{launch:?}"
    );
    assert!(file.warnings().iter().any(|warning| warning.message.contains("`s` is off")));
}

fn write(folder: &Path, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, content).unwrap();
    path
}
