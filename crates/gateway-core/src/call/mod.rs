//! The one path that every tool call takes, whoever makes it.

mod approve;
mod cached;
mod checks;
mod consent;
mod dispatch;
mod flow;
mod guarded;
mod permit;
mod question;
mod quota;
mod reply;
mod resolve;
mod shape;
mod teach;

use std::sync::Arc;
use std::time::Duration;

use gateway_proxy::wire::{Json, Reply};
use gateway_proxy::{Call, Relayed};

use self::cached::Found;
pub(crate) use self::cached::KeptResult;
pub(crate) use self::checks::{authorize, authorize_stand_in};
pub(crate) use self::consent::Standing;
pub(crate) use self::permit::DEFAULT_TIMEOUT;
use self::permit::Permit;
pub use self::reply::{ToolReply, ValueError};
use crate::Error;
use crate::operation::Operation;
use crate::redact::Redactor;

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
    /// How many flows it is inside. A result for a flow is not shaped for a model.
    pub(crate) nesting: usize,
}

/// Runs one call. The audit record is the operation's.
pub(crate) async fn call_tool(
    operation: &mut Operation<'_>,
    target: Target<'_>,
    mut call: Call,
    terms: Terms,
) -> Result<ToolReply, Error> {
    operation.args = Some(call.arguments.clone());
    target.note_in(operation);
    let snapshot = operation.gateway.routed_snapshot().await;

    let principal = operation.identify(&snapshot)?;
    let resolved;
    let (server, tool) = match target {
        Target::Tool { server, tool } => (server, tool),
        Target::Exposed(name) => {
            resolved =
                Box::pin(resolve::exposed_name(operation, &snapshot, principal, name)).await?;
            (resolved.0.name.as_str(), resolved.1.name())
        }
    };
    let mut permit = Permit::authorize(&snapshot, principal, server, tool, terms, operation)?;
    // A long call must not keep alive the other servers of a snapshot that has been replaced.
    let redactor = snapshot.redactor.clone();
    drop(snapshot);
    // A variant has put its fixed values into the operation's arguments.
    let with_fixed = operation.args.clone().unwrap_or(Json::empty_object());
    let given = std::mem::replace(&mut call.arguments, with_fixed);

    let (is_flow, mut resumed) = (permit.slot().flows.is_some(), None);
    if is_flow {
        resumed = Box::pin(flow::resumed(&permit, &call, operation)).await?;
    }
    if permit.needs_approval() && resumed.is_none() {
        permit.add_consent(Box::pin(approve::obtain(&permit, &call, operation)).await?);
        if !permit.is_current(operation) {
            // The files changed while a person thought. If it is still the same call, their word holds.
            (call.arguments, operation.version) = (given, None);
            drop(permit);
            return Box::pin(call_tool(operation, target, call, terms)).await;
        }
    }
    // The caller that set off a refresh has paid for its call already, and has had its answer.
    let is_refresh = operation.refill.is_some();
    if !permit.slot().settings.quotas.is_empty() && !is_refresh && resumed.is_none() {
        Box::pin(quota::charge(&permit, operation)).await?;
    }

    let mut found = Found::Nothing(None);
    if is_flow {
        found = Found::Result(Box::pin(flow::run(&permit, &call, resumed, operation)).await?);
    } else if permit.settings().cache.enabled == Some(true) && !permit.needs_approval() {
        found = Box::pin(cached::look_up(&permit, &call, operation)).await?;
    }
    let reply = match found {
        Found::Result(result) => redactor.results().reply(Reply::Result(result)),
        Found::Nothing(fill) => {
            redact_progress(&mut call, &redactor);
            let reply = guarded::send(&permit, &call, operation).await?;
            let mut reply = redactor.results().reply(reply);
            if let Some(consent) = permit.consent() {
                reply = Box::pin(consent.carry_over(reply, operation)).await?;
            }
            if let Some(fill) = fill {
                Box::pin(cached::keep(*fill, &reply, operation)).await;
            }
            reply
        }
    };

    let mut relayed =
        Relayed::new(reply, call.era).map_err(|why| Error::of_server(server, &why))?;
    operation.tool_failed = relayed.is_error;
    if let Reply::Result(result) = &mut relayed.reply
        && !is_refresh
        && terms.nesting == 0
    {
        shape::for_caller(operation, &permit, &call, given, result).await;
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
        call.on_progress = Some(Arc::new(move |params| forward(redactor.results().json(params))));
    }
}
