//! Drives rmcp's client: plans in on stdin, transcripts out on stdout.

use std::collections::BTreeMap;
use std::error::Error;
use std::io;
use std::sync::mpsc;

use rmcp::model::{
    CallToolRequestParams, ClientConfig, JsonObject, ProgressNotificationParam, ProtocolVersion,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt as _, NotificationContext};
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientHandler, RoleClient, ServiceError};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Plan {
    server: Server,
    era: Era,
    calls: Vec<Call>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Server {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String> },
    Http { url: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Era {
    Legacy,
    Auto,
}

/// rmcp asks for progress on every call, so the plan's wish is not read.
#[derive(Deserialize)]
struct Call {
    name: String,
    arguments: JsonObject,
}

struct ProgressRecorder(mpsc::Sender<(f64, Option<f64>)>);

impl ClientHandler for ProgressRecorder {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::default().with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_progress(
        &self,
        params: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let _ = self.0.send((params.progress, params.total));
    }
}

async fn follow(plan: Plan) -> Result<Value, Box<dyn Error>> {
    let lifecycle = match plan.era {
        Era::Legacy => ClientLifecycleMode::Initialize,
        Era::Auto => ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        },
    };
    let (sender, progress) = mpsc::channel();
    let recorder = ProgressRecorder(sender);
    let client = match plan.server {
        Server::Stdio { command, args, env } => {
            let mut command = tokio::process::Command::new(command);
            command.args(args).envs(env);
            recorder.serve_with_lifecycle(TokioChildProcess::new(command)?, lifecycle).await?
        }
        Server::Http { url } => {
            let transport = StreamableHttpClientTransport::from_uri(url);
            recorder.serve_with_lifecycle(transport, lifecycle).await?
        }
    };
    let protocol = client.peer_info().map(|info| info.protocol_version.clone());

    client.list_all_tools().await?;
    let mut answers = Vec::new();
    for Call { name, arguments } in plan.calls {
        let params = CallToolRequestParams::new(name).with_arguments(arguments);
        answers.push(match client.call_tool(params).await {
            Ok(result) => json!({"result": result}),
            Err(ServiceError::McpError(error)) => json!({"error": error}),
            Err(failure) => return Err(failure.into()),
        });
    }
    let tools = client.list_all_tools().await?;
    client.cancel().await?;
    let progress: Vec<_> = progress.try_iter().collect();
    Ok(json!({"protocol": protocol, "tools": tools, "answers": answers, "progress": progress}))
}

// One thread, because on several rmcp hands over progress out of order.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut transcripts = Vec::new();
    for plan in serde_json::from_reader::<_, Vec<Plan>>(io::stdin())? {
        transcripts.push(follow(plan).await?);
    }
    Ok(serde_json::to_writer(io::stdout(), &transcripts)?)
}
