//! The `repo` server as a client sees it.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "helpers fail their test")]

mod confinement;
mod definition;
mod list_dir;
mod log;
mod read_file;
mod search_code;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use gateway_servers::repo::Repo;
use rmcp::{
    RoleClient, ServiceExt,
    model::{CallToolRequestParams, CallToolResult},
    service::RunningService,
};
use serde_json::Value;
use tempfile::TempDir;

/// A client of a server whose root is the folder `root` of a temporary folder.
struct Fixture {
    client: RunningService<RoleClient, ()>,
    root: PathBuf,
    outer: TempDir,
}

async fn connect(repo: Repo) -> RunningService<RoleClient, ()> {
    let (ours, theirs) = tokio::io::duplex(64 * 1024);
    tokio::spawn(async move { repo.serve(theirs).await.unwrap().waiting().await });
    ().serve(ours).await.unwrap()
}

impl Fixture {
    async fn new() -> Self {
        let outer = tempfile::tempdir().unwrap();
        let root = outer.path().join("root");
        fs::create_dir(&root).unwrap();
        Self { client: connect(Repo::open(&root).unwrap()).await, root, outer }
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[cfg(unix)]
    fn link(&self, path: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.root.join(path)).unwrap();
    }

    async fn call(&self, tool: &'static str, arguments: Value) -> (CallToolResult, String) {
        let mut request = CallToolRequestParams::new(tool);
        request.arguments = arguments.as_object().cloned();
        let result = self.client.call_tool(request).await.unwrap();
        assert_eq!(result.content.len(), 1);
        let text = result.content[0].as_text().unwrap().text.clone();
        (result, text)
    }

    /// The structured result, once it agrees with the text block and the output schema.
    async fn ok(&self, tool: &'static str, arguments: Value) -> Value {
        let (result, text) = self.call(tool, arguments).await;
        assert_eq!(result.is_error, Some(false), "{text}");
        let value = result.structured_content.unwrap();
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), value);
        let tools = self.client.list_all_tools().await.unwrap();
        let schema = tools.into_iter().find(|listed| listed.name == tool).unwrap().output_schema;
        assert_conforms(&value, &serde_json::to_value(schema).unwrap());
        value
    }

    async fn fails(&self, tool: &'static str, arguments: Value, expected: &str) {
        let (result, text) = self.call(tool, arguments.clone()).await;
        assert_eq!(result.is_error, Some(true), "{tool} {arguments}: {text}");
        assert!(text.contains(expected), "{tool} {arguments}: {text}");
    }

    /// The path of each match.
    async fn search(&self, arguments: Value) -> Vec<String> {
        column(&self.ok("search_code", arguments).await["matches"], "path")
    }
}

fn assert_conforms(value: &Value, schema: &Value) {
    let kind = match value {
        Value::Object(fields) => {
            for name in schema["required"].as_array().unwrap() {
                assert!(fields.contains_key(name.as_str().unwrap()), "{name} is missing");
            }
            fields
                .iter()
                .for_each(|(name, field)| assert_conforms(field, &schema["properties"][name]));
            "object"
        }
        Value::Array(items) => {
            items.iter().for_each(|item| assert_conforms(item, &schema["items"]));
            "array"
        }
        Value::String(_) => "string",
        Value::Number(_) => "integer",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    };
    assert_eq!(schema["type"], kind);
    assert!(schema["enum"].as_array().is_none_or(|allowed| allowed.contains(value)));
}

fn column(rows: &Value, name: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[name].as_str().unwrap().to_owned()).collect()
}

/// Runs git in `dir`, untouched by the developer's own configuration and variables.
fn git(dir: &Path, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    git.env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| !name.to_string_lossy().starts_with("GIT_")));
    let output = git
        .current_dir(dir)
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_CONFIG_GLOBAL", dir.join("no-such-file"))
        .env("GIT_AUTHOR_DATE", "2024-02-03T04:05:06+01:00")
        .args(["-c", "user.name=Zoë", "-c", "user.email=zoe@example.com"])
        .args(arguments)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}
