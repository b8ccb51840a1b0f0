//! The example files load cleanly, and decide as their comments say.

use std::path::Path;

use gateway_core::policy::Identity;
use gateway_core::{ConfigFile, Configuration, Environment, FileKind};

fn example() -> Configuration {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("config");
    let environment = Environment::new(&folder).with_var("HOME", folder.to_string_lossy());
    let file = |kind| ConfigFile::locate(kind, None, &environment);
    Configuration::new(environment.clone())
        .with_file(file(FileKind::Servers))
        .with_file(file(FileKind::Rules))
}

#[test]
fn the_files_load_without_errors_or_warnings() {
    let example = example();
    example.check().unwrap();
    assert!(example.warnings().is_empty(), "{:?}", example.warnings());
    assert_eq!(example.servers().servers().len(), 5);
    assert_eq!(example.policy().agents().count(), 5);
}

#[test]
fn each_promised_decision_is_made_by_the_rule_described() {
    let example = example();
    for (agent, server, tool, allowed, rule) in [
        ("default", "time", "convert_time", true, "allow.servers[0]"),
        ("default", "repo", "read_file", false, "allow.servers"),
        ("researcher", "repo", "log", true, "allow.servers[0]"),
        ("researcher", "files", "read_text_file", true, "allow.tools.files[0]"),
        ("researcher", "files", "list_directory", true, "allow.tools.files[1]"),
        ("researcher", "files", "write_file", false, "allow.tools.files"),
        ("researcher", "memory", "search_nodes", true, "allow.tools.memory[0]"),
        ("researcher", "memory", "open_nodes", true, "allow.tools.memory[1]"),
        ("researcher", "memory", "read_graph", false, "allow.tools.memory"),
        ("backend", "git", "git_commit", true, "allow.tools.git[0]"),
        ("backend", "git", "git_reset", false, "deny.tools.git[0]"),
        ("backend", "files", "write_file", true, "allow.servers[1]"),
        ("backend.reviewer", "git", "git_diff_staged", true, "allow.tools.git[0]"),
        ("backend.reviewer", "git", "git_commit", false, "allow.tools.git"),
        ("backend.reviewer", "files", "read_text_file", false, "allow.servers"),
        ("operator", "memory", "create_entities", true, "allow.servers[0]"),
        ("operator", "added-later", "run", true, "allow.servers[0]"),
        ("operator", "git", "git_status", false, "deny.servers[0]"),
        ("operator", "memory", "delete_entities", false, "deny.tools.*[0]"),
        ("operator", "added-later", "delete_all", false, "deny.tools.*[0]"),
    ] {
        let principal = example.policy().identify(Identity::default().claimed(Some(agent)));
        let decision = principal.unwrap().tool(server, tool);
        assert_eq!(
            (decision.is_allowed(), decision.rule()),
            (allowed, format!("agents.{agent}.{rule}").as_str()),
            "{agent} calling {tool} of {server}"
        );
    }
}

#[test]
fn no_name_means_the_default_agent_and_an_unknown_name_is_refused() {
    let example = example();
    let identify = |name| example.policy().identify(Identity::default().claimed(name));
    assert_eq!(identify(None).unwrap().agent(), "default");
    assert!(identify(Some("backend.intern")).is_err());
}
