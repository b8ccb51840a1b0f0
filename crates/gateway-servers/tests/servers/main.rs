//! The servers as a client sees them.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "helpers fail their test")]

mod browser;
mod cuts;
mod db;
mod kb;
mod limits;
mod registry;
mod repo;
mod terminal;
mod ticket;
mod web;

use std::{
    env,
    ffi::OsStr,
    fs,
    ops::Deref,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use gateway_servers::{Builtin, Context};
use rmcp::{
    RoleClient, ServerHandler, ServiceExt,
    model::{CallToolRequest, CallToolRequestParams, CallToolResult},
    service::{PeerRequestOptions, RunningService},
};
use serde_json::Value;
use tempfile::TempDir;

struct Client(RunningService<RoleClient, ()>);

async fn connect(server: impl ServerHandler) -> Client {
    let (ours, theirs) = tokio::io::duplex(64 * 1024);
    tokio::spawn(async move { server.serve(theirs).await.unwrap().waiting().await });
    Client(().serve(ours).await.unwrap())
}

/// A client of a server that is started as the gateway starts it.
async fn start(builtin: Builtin, options: Value, context: &Context) -> Client {
    let ((ours, theirs), context) = (tokio::io::duplex(64 * 1024), context.clone());
    tokio::spawn(async move { builtin.serve(&options, &context, theirs).await.unwrap() });
    Client(().serve(ours).await.unwrap())
}

/// Why a server does not start.
async fn refusal(builtin: Builtin, options: Value, context: &Context) -> String {
    let (_, theirs) = tokio::io::duplex(1024);
    builtin.serve(&options, context, theirs).await.unwrap_err().to_string()
}

/// A context whose relative paths start in `folder`, with its state there too.
fn within(folder: &Path) -> Context {
    let mut context = Context::default();
    (context.base, context.state_dir) = (Some(folder.to_owned()), Some(folder.join("state")));
    context
}

impl Client {
    async fn call(&self, tool: &'static str, arguments: Value) -> (CallToolResult, String) {
        let mut request = CallToolRequestParams::new(tool);
        request.arguments = arguments.as_object().cloned();
        let result = self.0.call_tool(request).await.unwrap();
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
        let tools = self.0.list_all_tools().await.unwrap();
        let schema = tools.into_iter().find(|listed| listed.name == tool).unwrap().output_schema;
        assert_conforms(&value, &serde_json::to_value(schema).unwrap());
        value
    }

    /// Starts a call, and cancels it once `begun`.
    async fn cancel(&self, tool: &'static str, arguments: Value, begun: impl AsyncFn() -> bool) {
        let mut call = CallToolRequestParams::new(tool);
        call.arguments = arguments.as_object().cloned();
        let request = CallToolRequest::new(call).into();
        let sent = self.0.send_cancellable_request(request, PeerRequestOptions::no_options()).await;
        until(begun).await;
        sent.unwrap().cancel(None).await.unwrap();
    }

    async fn fails(&self, tool: &'static str, arguments: Value, expected: &str) {
        let (result, text) = self.call(tool, arguments.clone()).await;
        assert_eq!(result.is_error, Some(true), "{tool} {arguments}: {text}");
        assert!(text.contains(expected), "{tool} {arguments}: {text}");
    }
}

/// A client of a server whose root is the folder `root` of a temporary folder.
struct Fixture {
    client: Client,
    root: PathBuf,
    outer: TempDir,
}

impl Fixture {
    async fn of(builtin: Builtin, options: Value) -> Self {
        Self::with_credentials(builtin, options, &[]).await
    }

    async fn with_credentials(
        builtin: Builtin,
        mut options: Value,
        given: &[(&str, &str)],
    ) -> Self {
        let outer = tempfile::tempdir().unwrap();
        let root = outer.path().join("root");
        fs::create_dir(&root).unwrap();
        options["root"] = "root".into();
        let mut context = within(outer.path());
        context.credentials.extend(given.iter().map(|&(name, value)| (name.into(), value.into())));
        Self { client: start(builtin, options, &context).await, root, outer }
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
}

impl Deref for Fixture {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

fn assert_conforms(value: &Value, schema: &Value) {
    let kind = match value {
        // A row of a query's result.
        Value::Object(_) if schema["properties"].is_null() => "object",
        Value::Object(fields) => {
            for name in schema["required"].as_array().into_iter().flatten() {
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
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    };
    assert_eq!(schema["type"], kind, "{value} in {schema}");
    assert!(schema["enum"].as_array().is_none_or(|allowed| allowed.contains(value)));
}

/// Waits for something that another process or thread will do.
async fn until(done: impl AsyncFn() -> bool) {
    let poll = async {
        while !done().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(50), poll).await.unwrap();
}

/// Runs `test` again in a process with `variable` set. True in that process.
fn rerun_with(test: &str, variable: &str, value: impl AsRef<OsStr>) -> bool {
    if env::var_os("SERVERS_TEST_RERUN").is_some() {
        return true;
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", test]).env("SERVERS_TEST_RERUN", "1").env(variable, value);
    let report = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(report.contains("ok. 1 passed"), "{report}");
    false
}

fn column(rows: &Value, name: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[name].as_str().unwrap().to_owned()).collect()
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}
