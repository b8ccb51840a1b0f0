//! The one path that every tool call takes, whoever makes it.

mod dispatch;
mod permit;
mod resolve;
mod teach;

use std::sync::Arc;
use std::time::Duration;

use gateway_proxy::wire::{Era, Json, Reply};
use gateway_proxy::{Call, Relayed};

use self::permit::Permit;
pub(crate) use self::permit::authorize;
use crate::features::tasks;
use crate::operation::Operation;
use crate::redact::Redactor;
use crate::{Error, ErrorCode};

/// The tool that a call names.
#[derive(Clone, Copy)]
pub(crate) enum Target<'a> {
    /// A server, and a tool under its own name.
    Tool { server: &'a str, tool: &'a str },
    /// A name such as `server__tool`.
    Exposed(&'a str),
}

/// What a caller asks of one call, beyond the call itself.
#[derive(Clone, Copy, Default)]
pub(crate) struct Terms {
    pub(crate) timeout: Option<Duration>,
    /// Refuse a tool that may change something.
    pub(crate) read_only: bool,
}

/// Runs one call. The audit record is the operation's.
pub(crate) async fn call_tool(
    operation: &mut Operation<'_>,
    target: Target<'_>,
    mut call: Call,
    terms: Terms,
) -> Result<ToolReply, Error> {
    let snapshot = operation.gateway.snapshot.load_full();
    operation.args = Some(call.arguments.clone());
    target.note_in(operation);

    let principal = operation.identify(&snapshot)?;
    let resolved;
    let (server, tool) = match target {
        Target::Tool { server, tool } => (server, tool),
        Target::Exposed(name) => {
            resolved = resolve::exposed_name(operation.asker(), &snapshot, principal, name).await?;
            let (server, tool) = (resolved.0.name.as_str(), resolved.1.name());
            Target::Tool { server, tool }.note_in(operation);
            (server, tool)
        }
    };
    let permit = Permit::authorize(&snapshot, principal, server, tool, terms, operation)?;

    // A long call must not keep alive the other servers of a snapshot that has been replaced.
    let redactor = snapshot.redactor.clone();
    drop(snapshot);
    redact_progress(&mut call, &redactor);
    let deadline = operation.started + permit.timeout();
    let reply = tokio::time::timeout_at(deadline, dispatch::send(&permit, &call, operation))
        .await
        .map_err(|_| permit.timed_out(operation.sent))??;

    let reply = redactor.results.reply(reply);
    let mut relayed =
        Relayed::new(reply, call.era).map_err(|why| Error::of_server(server, &why))?;
    operation.tool_failed = relayed.is_error;
    if let Reply::Result(result) = &mut relayed.reply
        && tasks::is_welcome(&call)
        && let Some(task) = tasks::adopted(operation, permit.slot(), result, call.era)
    {
        *result = task;
    } else if let (Reply::Result(result), Some(pages)) =
        (&mut relayed.reply, &operation.gateway.pages)
        && let Some(shortened) = pages.shorten(result, permit.settings(), || operation.origin())
    {
        (*result, operation.shortened) = (shortened, true);
    }
    Ok(ToolReply(relayed))
}

impl Target<'_> {
    fn note_in(self, operation: &mut Operation<'_>) {
        (operation.server, operation.tool) = match self {
            Self::Tool { server, tool } => (Some(server.to_owned()), Some(tool.to_owned())),
            Self::Exposed(name) => (None, Some(name.to_owned())),
        };
    }
}

pub(crate) fn redact_progress(call: &mut Call, redactor: &Arc<Redactor>) {
    if let Some(forward) = call.on_progress.take() {
        let redactor = redactor.clone();
        call.on_progress = Some(Arc::new(move |params| forward(redactor.results.json(params))));
    }
}

/// What a server answered to a tool call.
#[derive(Debug, Clone)]
pub struct ToolReply(Relayed);

impl ToolReply {
    /// One of the gateway's own results, which have nothing that differs between eras.
    pub(crate) fn own(result: Json) -> Result<Self, Error> {
        let relayed = Relayed::new(Reply::Result(result), Era::Modern);
        relayed.map(Self).map_err(|why| Error::new(ErrorCode::InvalidResult, why.to_string()))
    }

    /// Whether the server reported a failure, as a JSON-RPC error or with `isError`.
    pub fn is_error(&self) -> bool {
        self.0.is_error
    }

    /// The result, or the JSON-RPC error, as a 2026-07-28 client gets it: the server's own bytes,
    /// with `resultType`, without known secrets, and within `max_result_tokens` where that is set.
    pub fn json(&self) -> &Json {
        let (Reply::Result(json) | Reply::Error(json)) = &self.0.reply;
        json
    }

    /// The same, saying which of the two it is.
    pub fn into_reply(self) -> Reply {
        self.0.reply
    }
}
