//! Substitution, and the environment that a child gets.
#![cfg(unix)]

use std::path::Path;

use gateway_config::{Environment, Launch, ServerFile, Source};
use serde_json::{Value, json};

use crate::{assert_unusable, environment, launch, parse_entry, source, write};

fn expand_in(file: &str, text: &str) -> String {
    let environment =
        environment().with_var("A", "a\"\\").with_var("EMPTY", "").with_var("REF", "${A}");
    let text = json!({"servers": {"s": {"command": "x", "args": [text]}}}).to_string();
    match &ServerFile::parse(&Source::new(file, text), &environment).unwrap().servers()[0].launch {
        Launch::Command { args, .. } => args[0].clone(),
        other => panic!("{other:?}"),
    }
}

fn child_env(entry: &Value, environment: &Environment) -> Vec<String> {
    match &parse_entry(entry, environment).servers()[0].launch {
        Launch::Command { env, .. } => env.iter().map(|(k, v)| format!("{k}={v}")).collect(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn references_expand_in_one_pass() {
    for (written, expanded) in [
        ("<${A}|${env:A}>", "<a\"\\|a\"\\>"),
        ("${EMPTY}", ""),
        ("${EMPTY:-x}${UNSET:-y:z}${env:UNSET:-}", "xy:z"),
        ("${UNSET:-${ALSO:-${HOME}}}/x", "/home/me/x"),
        ("${HOME:-${UNSET}}", "/home/me"),
        ("${REF}", "${A}"),
        ("~/a", "/home/me/a"),
        ("${userHome}${/}${workspaceFolderBasename}", "/home/me/project"),
    ] {
        assert_eq!(expand_in("/project/.mcp.json", written), expanded);
    }
}

#[test]
fn what_is_not_a_reference_stays_as_written() {
    for text in ["$A", "$$", "${}", "${A", "%A%", "{A}}", "~me/x", "a/~/b"] {
        assert_eq!(expand_in("/project/.mcp.json", text), text);
    }
}

#[test]
fn the_workspace_is_the_project_that_holds_the_file() {
    for (file, workspace) in [
        ("/project/.mcp.json", "/project"),
        ("/project/.vscode/mcp.json", "/project"),
        ("/work/config/.mcp.json", "/work"),
        ("/home/me/.cursor/mcp.json", "/work"),
        ("/home/me/.config/agent-mcp-gateway/.mcp.json", "/work"),
    ] {
        assert_eq!(expand_in(file, "${workspaceFolder}"), workspace, "{file}");
    }
}

#[test]
fn an_unset_variable_turns_off_its_server_alone() {
    let text = r#"{"mcpServers": {"a": {"command": "x", "note": "${UNSET}"},
        "b": {"command": "x", "env": {"K": "${UNSET}"}}}}"#;
    let file = ServerFile::parse(&source(text), &environment()).unwrap();
    assert!(matches!(file.servers()[0].launch, Launch::Command { .. }));
    let launch = &file.servers()[1].launch;
    assert!(matches!(launch, Launch::Unusable(why) if why.unset_variable() == Some("UNSET")));
    assert_eq!(file.warnings().iter().map(|warning| warning.line).collect::<Vec<_>>(), [2]);
}

#[test]
fn references_that_cannot_be_filled_give_their_reason() {
    assert_unusable(&json!({"command": "x", "args": ["${input:key}"]}), "${input:…}");
    let nested = format!("{}{}", "${U:-".repeat(10_000), "}".repeat(10_000));
    assert_unusable(&json!({"command": nested}), "nested");
    let large = environment().with_var("BIG", "x".repeat(1 << 20));
    let file = parse_entry(&json!({"url": "${BIG}".repeat(17)}), &large);
    assert!(file.warnings()[0].message.contains("16 MiB"));
    let file = parse_entry(&json!({"command": "x", "args": ["${BIG}".repeat(15)]}), &large);
    assert_eq!(file.warnings().len(), 0);
}

#[test]
fn a_child_inherits_only_the_basics_and_what_it_names() {
    let environment =
        environment().with_var("PATH", "/bin").with_var("OTHER", "o").with_var("LANG", "C");
    let entry =
        json!({"command": "x", "env": {"PATH": "/opt:${PATH}"}, "env_vars": ["LANG", "NONE"]});
    assert_eq!(child_env(&entry, &environment), ["HOME=/home/me", "LANG=C", "PATH=/opt:/bin"]);
}

#[test]
fn an_env_file_ranks_between_inherited_variables_and_env() {
    let folder = tempfile::tempdir().unwrap();
    let text = "\u{feff}# note\r\nexport A = two words # note\r\nB='pa$HOME#'\r\n\r\n\
                C=\"one\r\ntwo\\n\\\"\"\r\nD=file\rHOME=C:\\x=y\r\n";
    let entry = json!({"command": "x", "envFile": write(folder.path(), ".env", text), "env": {"D": "entry"}});
    let expected = ["A=two words", "B=pa$HOME#", "C=one\ntwo\n\"", "D=entry", "HOME=C:\\x=y"];
    assert_eq!(child_env(&entry, &environment()), expected);
}

#[test]
fn an_unreadable_env_file_turns_off_its_server() {
    assert_unusable(&json!({"command": "x", "envFile": "none.env"}), "/project/none.env");
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), ".env", "A=1\nB=\"never closed\n");
    assert_unusable(&json!({"command": "x", "envFile": path}), "line 2 is malformed");
}

#[test]
fn a_relative_cwd_starts_at_the_file() {
    for (written, absolute) in [("sub", "/project/sub"), ("~", "/home/me"), ("/srv", "/srv")] {
        let launch = launch(&json!({"command": "x", "cwd": written}));
        assert!(
            matches!(launch, Launch::Command { cwd: Some(cwd), .. } if cwd == Path::new(absolute))
        );
    }
}

#[test]
fn a_value_in_an_env_file_is_whole_or_refused() {
    let folder = tempfile::tempdir().unwrap();
    let read = |text: &str| {
        write(folder.path(), ".env", text);
        let environment = Environment::new(folder.path()).with_env_file(".env");
        environment.map(|it| it.var("A").unwrap().to_owned()).map_err(|why| why.to_string())
    };
    for (text, value) in [
        ("A=x\t# note", "x"),
        ("export\tA=x", "x"),
        ("A=x#y", "x#y"),
        ("B=1\n\u{feff}A=x", "x"),
        ("A= # note\nB='1'", ""),
        ("A=\n\nB='1'", ""),
        ("A='x\ny' # note", "x\ny"),
    ] {
        assert_eq!(read(text).unwrap(), value, "{text:?}");
    }
    for line in [r#"A="{"user":"me"}""#, "A='it's'", "A=\"open\nC=\"3\"", "A B=1"] {
        let error = read(&format!("B='1\n'\n{line}\n")).unwrap_err();
        assert!(error.contains("line 3 is malformed"), "{line}: {error}");
    }
}
