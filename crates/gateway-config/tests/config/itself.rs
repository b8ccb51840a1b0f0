//! An entry that would start the gateway again.

use gateway_config::{Environment, Launch, ServerFile, Source};
use serde_json::{Value, json};

use crate::{environment, launch, parse_entry, write};

/// Words are split at spaces; `+` is a space inside a word.
fn entry(line: &str) -> Value {
    let words: Vec<_> = line.split(' ').map(|word| word.replace('+', " ")).collect();
    json!({"command": words[0], "args": words[1..]})
}

#[test]
fn the_gateway_is_recognised_behind_any_launcher() {
    for line in [
        "agent-mcp-gateway",
        "~/.cargo/bin/agent-mcp-gateway --debug --agent tools",
        r"C:\bin\Agent-MCP-Gateway.exe --config missing.json",
        "agent-mcp-gateway --agent ${ONLY_THE_CLIENT_HAS_THIS}",
        "uvx agent-mcp-gateway@latest",
        "uvx+agent-mcp-gateway",
        "uvx --python 3.12 --from agent-mcp-gateway==0.2.5 agent-mcp-gateway",
        "uv --directory /src run agent-mcp-gateway",
        "uv tool run -q agent-mcp-gateway",
        "pipx run agent-mcp-gateway",
        "cmd /c uvx agent-mcp-gateway",
        "powershell -NoProfile -Command uvx+agent-mcp-gateway",
        "env A=b agent-mcp-gateway",
        "bash -lc cd+/x+&&+A=b+exec+'/my+bin/agent-mcp-gateway'+2>log",
        "cargo run --release --bin agent-mcp-gateway -- --debug",
    ] {
        let file = parse_entry(&entry(line), &environment());
        assert_eq!(file.servers()[0].launch, Launch::Itself, "{line}");
        assert!(file.warnings()[0].message.contains("this gateway itself"));
    }
}

#[test]
fn a_folder_of_that_name_or_a_subcommand_is_not_the_gateway() {
    for line in [
        "npx -y server-filesystem /src/agent-mcp-gateway",
        "uvx mcp-server-git --repository agent-mcp-gateway",
        "uv run --directory /src/agent-mcp-gateway other-server",
        "sh -c cd+agent-mcp-gateway;+node+server.js",
        "/src/agent-mcp-gateway/bin/other",
        "uvx agent-mcp-gateway-helper",
        "agent-mcp-gateway --debug builtin repo",
    ] {
        assert!(matches!(launch(&entry(line)), Launch::Command { .. }), "{line}");
    }
}

#[test]
fn a_gateway_over_another_server_file_is_a_server_like_any_other() {
    let folder = tempfile::tempdir().unwrap();
    let ours = write(folder.path(), "ours.json", "{}");
    write(folder.path(), "other.json", "{}");
    let is_itself = |entry: Value| {
        let source = Source::new(&ours, json!({"servers": {"s": entry}}).to_string());
        let file = ServerFile::parse(&source, &Environment::new(folder.path())).unwrap();
        file.servers()[0].launch == Launch::Itself
    };
    for (name, expected) in [("other.json", false), ("./ours.json", true)] {
        assert_eq!(is_itself(entry(&format!("agent-mcp-gateway --config {name}"))), expected);
        assert_eq!(is_itself(entry(&format!("agent-mcp-gateway --config={name}"))), expected);
        let script = format!("sh -c GATEWAY_MCP_CONFIG={name}+agent-mcp-gateway");
        assert_eq!(is_itself(entry(&script)), expected);
        let env = json!({"GATEWAY_MCP_CONFIG": name});
        assert_eq!(is_itself(json!({"command": "agent-mcp-gateway", "env": env})), expected);
    }
}

#[test]
fn a_renamed_binary_is_recognised_by_its_path() {
    let folder = tempfile::tempdir().unwrap();
    let environment = Environment::new(folder.path())
        .with_executable(write(folder.path(), "bin/gw", ""))
        .with_var("PATH", folder.path().join("bin").to_str().unwrap());
    for (command, expected) in [("gw", true), ("./bin/gw", true), ("./other/gw", false)] {
        let file = parse_entry(&entry(command), &environment);
        assert_eq!(file.servers()[0].launch == Launch::Itself, expected, "{command}");
    }
}
