//! Options, schemas, annotations and argument checks.

use gateway_servers::repo::{OpenError, Repo};
use serde_json::{Value, json};

use crate::{Fixture, connect, git};

fn assert_portable(schema: &Value) {
    let allowed = ["type", "description", "properties", "required", "items", "enum", "minimum"];
    for keyword in schema.as_object().unwrap().keys() {
        assert!(allowed.contains(&keyword.as_str()), "{keyword} in {schema}");
    }
    match schema["type"].as_str().unwrap() {
        "object" => schema["properties"].as_object().unwrap().values().for_each(assert_portable),
        "array" => assert_portable(&schema["items"]),
        other => assert!(["string", "integer", "boolean"].contains(&other), "{schema}"),
    }
}

#[tokio::test]
async fn schemas_stay_in_the_subset_that_all_providers_accept() {
    let tools = Fixture::new().await.client.list_all_tools().await.unwrap();
    let mut required = Vec::new();
    for tool in tools {
        let tool = serde_json::to_value(tool).unwrap();
        assert_portable(&tool["inputSchema"]);
        assert_portable(&tool["outputSchema"]);
        let arguments = tool["inputSchema"]["properties"].as_object().unwrap();
        assert!(arguments.values().all(|argument| argument["description"].is_string()));
        required.push(json!([tool["name"], tool["inputSchema"]["required"]]));
    }
    assert_eq!(
        json!(required),
        json!([
            ["list_dir", null],
            ["log", null],
            ["read_file", ["path"]],
            ["search_code", ["query"]]
        ])
    );
}

#[tokio::test]
async fn every_tool_is_read_only_idempotent_and_closed_world() {
    let tools = Fixture::new().await.client.list_all_tools().await.unwrap();
    let hints = tools.into_iter().map(|tool| tool.annotations.unwrap());
    let hints = hints.map(|hint| (hint.read_only_hint, hint.idempotent_hint, hint.open_world_hint));
    assert_eq!(hints.collect::<Vec<_>>(), [(Some(true), Some(true), Some(false)); 4]);
}

#[tokio::test]
async fn a_wrong_argument_is_named_and_the_next_call_works() {
    let repo = Fixture::new().await;
    repo.fails("read_file", json!({}), "missing field `path`").await;
    repo.fails("read_file", json!({"path": "a", "start_line": 0}), "start_line: ").await;
    repo.fails("log", json!({"limit": -1}), "limit: ").await;
    repo.fails("search_code", json!({"query": "a", "regex": "yes"}), "regex: ").await;
    repo.fails("list_dir", json!({"folder": "a"}), "unknown field `folder`").await;
    repo.fails("list_dir", json!({"path": "a\0b"}), "NUL").await;
    repo.fails("list_dir", json!({"path": "a".repeat(5000)}), "longer than 4096").await;
    repo.fails("list_dir", json!({"path": "a/".repeat(65)}), "too deeply").await;
    assert_eq!(repo.ok("list_dir", json!({"path": null})).await["path"], ".");
}

#[tokio::test]
async fn an_error_does_not_echo_a_huge_argument() {
    let (result, text) =
        Fixture::new().await.call("log", json!({"limit": "é".repeat(50_000)})).await;
    assert_eq!(result.is_error, Some(true));
    assert!(text.len() < 9000);
}

#[tokio::test]
async fn options_name_the_root() {
    let mut repo = Fixture::new().await;
    repo.write("inner/a", "text");
    let options = json!({"root": repo.root.join("inner")});
    repo.client = connect(Repo::from_options(&options).unwrap()).await;
    assert_eq!(repo.ok("read_file", json!({"path": "a"})).await["content"], "text");
}

#[test]
fn bad_options_say_what_is_wrong() {
    for (options, expected) in [
        (json!({"root": ".", "depth": 1}), "unknown field `depth`"),
        (json!({"root": 1}), "root: invalid type"),
        (json!(["."]), "expected an object"),
        (json!(null), "expected an object"),
    ] {
        let error = Repo::from_options(&options).unwrap_err();
        assert!(matches!(error, OpenError::Options { .. }));
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[tokio::test]
async fn the_root_must_be_a_folder_and_not_a_git_directory() {
    let repo = Fixture::new().await;
    repo.write("file", "");
    for name in ["file", "missing"] {
        let error = Repo::open(repo.root.join(name)).unwrap_err();
        assert!(matches!(error, OpenError::Root { .. }));
        assert!(error.to_string().contains(name), "{error}");
    }
    git(&repo.root, &["init"]);
    assert!(matches!(Repo::open(repo.root.join(".git")), Err(OpenError::GitDirectory { .. })));
}
