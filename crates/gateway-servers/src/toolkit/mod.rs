//! What every built-in tool shares: a portable schema, typed arguments, a deadline, and one
//! place where outcomes become MCP results.

mod call;
mod schema;

use std::{fmt::Display, sync::Arc};

use rmcp::{
    handler::server::{router::tool::ToolRoute, tool::ToolCallContext},
    model::{CallToolResult, ContentBlock, JsonObject, Tool, ToolAnnotations},
};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::sync::Semaphore;

pub(crate) use call::{Call, Interrupted};

/// Messages quote the caller's input, which may be of any size.
const MAX_MESSAGE_BYTES: usize = 8 * 1024;

/// Calls that one server works on at a time. The rest wait, within their deadline.
const MAX_CONCURRENT_CALLS: usize = 8;

/// A server's share of threads, file handles and child processes.
#[derive(Clone, Debug)]
pub(crate) struct Slots(Arc<Semaphore>);

impl Default for Slots {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_CONCURRENT_CALLS)))
    }
}

/// A server whose tools are made by [`route`].
pub(crate) trait Server: Clone + Send + Sync + 'static {
    fn slots(&self) -> &Slots;
}

/// The annotations of a tool that only looks at local state.
pub(crate) fn read_only(title: &str) -> ToolAnnotations {
    ToolAnnotations::with_title(title)
        .read_only(true)
        .destructive(false)
        .idempotent(true)
        .open_world(false)
}

/// Makes a tool of `run`, with schemas from its argument and output types.
pub(crate) fn route<S, A, O, E, F>(
    name: &'static str,
    description: &'static str,
    annotations: ToolAnnotations,
    run: fn(S, A, Call) -> F,
) -> ToolRoute<S>
where
    S: Server,
    A: DeserializeOwned + JsonSchema + Send + 'static,
    O: Serialize + JsonSchema + 'static,
    E: Display + 'static,
    F: Future<Output = Result<O, E>> + Send + 'static,
{
    let tool = Tool::new(name, description, schema::input::<A>())
        .with_raw_output_schema(Arc::new(schema::output::<O>()))
        .with_annotations(annotations);
    ToolRoute::new_dyn(tool, move |context: ToolCallContext<'_, S>| {
        Box::pin(async move {
            let server = context.service;
            let arguments = match parse(context.arguments) {
                Ok(arguments) => arguments,
                Err(error) => {
                    return Ok(failure(&format_args!("Invalid arguments: {error}")).into());
                }
            };
            let work = |call| run(server.clone(), arguments, call);
            let result = match Call::run(server.slots(), &context.request_context.ct, work).await {
                Ok(Ok(output)) => serde_json::to_value(output)
                    .map_or_else(|error| failure(&error), CallToolResult::structured),
                Ok(Err(error)) => failure(&error),
                Err(interrupted) => failure(&interrupted),
            };
            Ok(result.into())
        })
    })
}

fn parse<A: DeserializeOwned>(
    arguments: Option<JsonObject>,
) -> Result<A, serde_path_to_error::Error<serde_json::Error>> {
    serde_path_to_error::deserialize(Value::Object(arguments.unwrap_or_default()))
}

fn failure(error: &dyn Display) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(clip(&error.to_string(), MAX_MESSAGE_BYTES))])
}

/// `text` if it fits in `max_bytes`, else as much as does, then `…`.
pub(crate) fn clip(text: &str, max_bytes: usize) -> String {
    match text.split_at(text.floor_char_boundary(max_bytes)) {
        (whole, "") => whole.to_owned(),
        (head, _) => format!("{head}…"),
    }
}
