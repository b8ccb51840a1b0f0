//! A model behind OpenAI's chat completions, which most model servers offer.

use std::fmt;
use std::time::Duration;

use gateway_core::proxy::wire::ObjectBuilder;
use gateway_core::proxy::{HttpClient, Remote};
use gateway_core::{BoxError, Json, async_trait, json};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Call, ModelClient, Reply, Request, Step, ToolSpec, Usage};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_RESPONSE_BYTES: usize = 16 << 20;

/// A model at any server that has `/chat/completions` with tools.
///
/// ```no_run
/// # async fn example() -> Result<(), gateway_harness::OpenAiError> {
/// use gateway_harness::OpenAiModel;
///
/// let model = OpenAiModel::builder("http://127.0.0.1:8080/v1", "my-model")
///     .parameter("temperature", 0)
///     .build()
///     .await?;
/// # Ok(())
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct OpenAiModel {
    http: HttpClient,
    parameters: Map<String, Value>,
    timeout: Duration,
}

/// How an [`OpenAiModel`] is reached, and what each request carries.
#[must_use]
pub struct OpenAiBuilder {
    remote: Remote,
    parameters: Map<String, Value>,
    timeout: Duration,
}

/// Why an [`OpenAiModel`] gave no reply. The key is in none of them.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OpenAiError {
    /// The URL or a header is unusable, or the request failed on its way.
    #[error("its server cannot be used: {0}")]
    Unreachable(String),
    /// The server took longer than this.
    #[error("its server did not answer within {0:?}")]
    Timeout(Duration),
    /// The server answered with another status than 200.
    #[error("its server answered {status}: {message}")]
    Refused {
        /// The status.
        status: u16,
        /// The start of the body.
        message: String,
    },
    /// The answer, which begins thus, is no chat completion.
    #[error("its server's answer is no chat completion: {0}")]
    Unreadable(String),
    /// The reply is not whole, for this `finish_reason`. None of its calls is made.
    #[error("its reply was cut off: {0}")]
    CutOff(String),
}

impl OpenAiBuilder {
    /// The key, which is sent as a bearer token.
    pub fn api_key(self, key: impl AsRef<str>) -> Self {
        self.header("authorization", format!("Bearer {}", key.as_ref().trim()))
    }

    /// A header for each request. Its value counts as a secret.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.remote.headers.push((name.into(), value.into()));
        self
    }

    /// A member of each request's body, such as `temperature` or `max_tokens`.
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.parameters.insert(name.into(), value.into());
        self
    }

    /// The time for one reply: 600 s unless changed.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Checks the URL and the headers. Nothing is sent.
    pub async fn build(self) -> Result<OpenAiModel, OpenAiError> {
        let http = HttpClient::new(self.remote).await.map_err(unreachable)?;
        Ok(OpenAiModel { http, parameters: self.parameters, timeout: self.timeout })
    }
}

fn unreachable(why: impl fmt::Display) -> OpenAiError {
    OpenAiError::Unreachable(why.to_string())
}

impl fmt::Debug for OpenAiBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenAiBuilder").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}

impl OpenAiModel {
    /// Begins a client of `model`. `base_url` is what comes before `/chat/completions`.
    pub fn builder(base_url: impl AsRef<str>, model: impl Into<String>) -> OpenAiBuilder {
        let remote = Remote::new(base_url.as_ref().trim());
        let builder = OpenAiBuilder { remote, parameters: Map::new(), timeout: DEFAULT_TIMEOUT };
        builder.parameter("model", model.into())
    }

    fn body(&self, request: Request<'_>) -> Json {
        let system = request.instructions.map(|text| json!({"role": "system", "content": text}));
        let mut messages = Vec::from_iter(system);
        messages.push(json!({"role": "user", "content": request.task}));
        messages.extend(request.steps.iter().flat_map(messages_of));
        let mut parameters = self.parameters.clone();
        parameters.insert("messages".into(), messages.into());
        parameters.remove("tools");

        let tools = Vec::from_iter(request.tools.iter().map(function));
        let mut body = ObjectBuilder::default();
        body.extend(Json::from(Value::from(parameters)).raw());
        // Servers refuse an empty list, here and as `tool_calls`.
        if !tools.is_empty() {
            body.raw("tools", Json::array(tools.iter().map(Json::raw)).raw());
        }
        body.build()
    }

    async fn complete(&self, request: Request<'_>) -> Result<Reply, OpenAiError> {
        let body = Some(self.body(request));
        let sent = self.http.send("/chat/completions", &[], body, MAX_RESPONSE_BYTES);
        let response = tokio::time::timeout(self.timeout, sent).await;
        let response =
            response.map_err(|_| OpenAiError::Timeout(self.timeout))?.map_err(unreachable)?;
        let quote = || self.http.quote(&response.body);
        if response.status != 200 {
            return Err(OpenAiError::Refused { status: response.status, message: quote() });
        }
        let unreadable = || OpenAiError::Unreadable(quote());
        let Completion { choices, usage } =
            serde_json::from_slice(&response.body).map_err(|_| unreadable())?;
        let Choice { message, finish_reason } =
            choices.into_iter().next().ok_or_else(unreadable)?;
        if let Some(reason) = finish_reason.filter(|it| it == "length" || it == "content_filter") {
            return Err(OpenAiError::CutOff(reason));
        }
        Ok(Reply {
            text: message.content.or(message.refusal).unwrap_or_default(),
            calls: message.tool_calls.into_iter().flatten().map(ToolCall::into_call).collect(),
            usage: usage.map(|it| Usage::new(it.prompt_tokens, it.completion_tokens)),
        })
    }
}

#[async_trait]
impl ModelClient for OpenAiModel {
    async fn respond(&self, request: Request<'_>) -> Result<Reply, BoxError> {
        Ok(self.complete(request).await?)
    }
}

/// The schema keeps its bytes, and so the order of its properties.
fn function(tool: &ToolSpec) -> Json {
    let mut function = ObjectBuilder::default();
    function.string("name", &tool.name).string("description", &tool.description);
    let function = function.raw("parameters", tool.input_schema.raw()).build();
    ObjectBuilder::default().string("type", "function").raw("function", function.raw()).build()
}

fn messages_of(Step { reply, .. }: &Step) -> impl Iterator<Item = Value> {
    let calls = reply.calls.iter().map(|call| {
        // Servers parse earlier calls, and one that was not JSON would fail every later request.
        let is_object = Json::parse(call.arguments.clone()).is_ok_and(|it| it.raw().is_object());
        let arguments = if is_object { &call.arguments } else { "{}" };
        let function = json!({"name": call.name, "arguments": arguments});
        json!({"id": call.id, "type": "function", "function": function})
    });
    let content = Some(&reply.text).filter(|text| !text.is_empty());
    let said = match reply.calls.is_empty() {
        true => json!({"role": "assistant", "content": reply.text}),
        false => {
            json!({"role": "assistant", "content": content, "tool_calls": Value::from_iter(calls)})
        }
    };
    let results = reply.calls.iter().map(|call| {
        let content = call.result.as_ref().map(|result| match result.is_error {
            true => format!("Error: {}", result.text),
            false => result.text.clone(),
        });
        json!({"role": "tool", "tool_call_id": call.id, "content": content})
    });
    [said].into_iter().chain(results)
}

#[derive(Deserialize)]
struct Completion {
    choices: Vec<Choice>,
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
struct Choice {
    message: Message,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    content: Option<String>,
    refusal: Option<String>,
    tool_calls: Option<Vec<ToolCall>>,
}

#[derive(Deserialize)]
struct ToolCall {
    id: Option<String>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    arguments: Option<Box<serde_json::value::RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    prompt_tokens: u64,
    completion_tokens: u64,
}

impl ToolCall {
    fn into_call(self) -> Call {
        // The format has JSON in a string here, and some servers send the object itself.
        let written = self.function.arguments.as_ref().map_or("", |it| it.get());
        let arguments = serde_json::from_str(written).unwrap_or_else(|_| written.to_owned());
        Call::new(self.id.unwrap_or_default(), self.function.name, arguments)
    }
}
