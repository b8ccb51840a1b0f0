//! Tasks. A client gets a sealed id that names the server, the tool and the server's own id, so
//! that every poll can be routed and authorized with nothing kept here.

use std::sync::Arc;

use gateway_policy::syntax::quoted;
use gateway_proxy::wire::{Era, Json, ObjectBuilder, Reply};
use gateway_proxy::{Call, Listener, Question};
use serde::{Deserialize, Serialize};

use super::{relay, required};
use crate::call::{authorize, authorize_stand_in};
use crate::dialogue::Line;
use crate::edit::{text_of, with_text_at};
use crate::operation::Operation;
use crate::slot::Slot;
use crate::{Error, ErrorCode, rich};

pub(crate) const EXTENSION: &str = "io.modelcontextprotocol/tasks";
const PURPOSE: &str = "task";
/// Where a message of 2025-11-25 names the task that it belongs to.
const RELATED: &[&str] = &["_meta", "io.modelcontextprotocol/related-task", "taskId"];
/// Where results of either era name their task.
const PLACES: [&[&str]; 3] = [&["taskId"], &["task", "taskId"], RELATED];

#[derive(Serialize, Deserialize)]
struct Ticket {
    server: String,
    tool: String,
    /// The server and the tool that answered in the place of those, if a version did.
    version: Option<(String, String)>,
    id: String,
    claim: Option<String>,
    /// Set for a server that each replica runs for itself.
    replica: Option<String>,
}

/// Whether a server may answer this call with a task.
pub(crate) fn is_welcome(call: &Call) -> bool {
    call.task.is_some() || has_extension(call.capabilities.as_ref())
}

fn has_extension(capabilities: Option<&Json>) -> bool {
    capabilities.and_then(|all| all.raw().get("extensions")?.get(EXTENSION)).is_some()
}

/// Refuses a modern client that asks about tasks without declaring that it takes them.
pub(crate) fn check_declared(line: &Line) -> Result<(), Error> {
    if line.era == Era::Legacy || has_extension(line.capabilities.as_ref()) {
        return Ok(());
    }
    let message = format!("The client has not declared the extension {EXTENSION}.");
    let declaration = serde_json::json!({"extensions": {EXTENSION: {}}});
    Err(Error::new(ErrorCode::InvalidArguments, message).requiring(declaration))
}

/// `result` under our id, if it is a new task.
pub(crate) fn adopted(
    operation: &Operation<'_>,
    slot: &Slot,
    result: &Json,
    era: Era,
) -> Option<Json> {
    let id = match era {
        Era::Legacy => text_of(result.raw().get("task")?, "taskId")?,
        Era::Modern => text_of(result.raw(), "resultType")
            .filter(|kind| kind == "task")
            .and_then(|_| text_of(result.raw(), "taskId"))?,
    };
    let sealer = &operation.gateway.sealer;
    let is_shared = matches!(slot.launch(), Some(gateway_config::Launch::Remote { .. }));
    let version = operation.version.as_ref().map(|choice| &choice.version);
    let ticket = Ticket {
        server: operation.server.clone()?,
        tool: operation.tool.clone()?,
        version: version.map(|version| (version.server.clone(), version.tool.clone())),
        id,
        claim: operation.claim.clone(),
        replica: (!is_shared || era == Era::Legacy).then(|| sealer.replica.clone()),
    };
    let ours = sealer.seal(PURPOSE, operation.caller, &serde_json::to_vec(&ticket).ok()?, None);
    Some(renamed(result.clone(), &ours))
}

fn renamed(result: Json, id: &str) -> Json {
    PLACES
        .iter()
        .fold(result, |result, place| with_text_at(result.raw(), place, id).unwrap_or(result))
}

/// A legacy client that waits on a task, which it and the server know under different ids.
struct Waiting {
    line: Arc<Line>,
    ours: String,
    theirs: String,
}

fn related_to(id: &str, message: Json) -> Json {
    with_text_at(message.raw(), RELATED, id).unwrap_or(message)
}

impl Listener for Waiting {
    fn notice(&self, server: &str, method: &'static str, params: Json) {
        self.line.notice(server, method, related_to(&self.ours, params));
    }

    fn ask(&self, _: &str, question: Question) {
        let params = question.params().map(|params| related_to(&self.ours, params.clone()));
        let theirs = self.theirs.clone();
        self.line.relay(question, params, move |result| related_to(&theirs, result));
    }
}

/// `tasks/get`, and each other method that names a task.
pub(crate) async fn follow(
    operation: &mut Operation<'_>,
    method: &'static str,
    params: &Json,
    mut call: Call,
) -> Result<Reply, Error> {
    operation.line.map_or(Ok(()), |line| check_declared(line))?;
    let ours = required(params.raw(), "taskId")?;
    let (gateway, snapshot) = (operation.gateway, operation.gateway.snapshot.load_full());
    let ticket = gateway.sealer.open(PURPOSE, operation.caller, &ours);
    let ticket: Ticket = ticket.and_then(|json| serde_json::from_slice(&json).ok()).ok_or_else(|| {
        let message = "The task is unknown, is another caller's, or is from a replica with another \
                       MRTR_SECRET.";
        Error::new(ErrorCode::NotFound, message)
    })?;
    (operation.claim, operation.tool) = (ticket.claim, Some(ticket.tool.clone()));
    operation.server = Some(ticket.server.clone());
    let principal = operation.identify(&snapshot)?;
    let (mut slot, _) = authorize(&snapshot, principal, &ticket.server, &ticket.tool, operation)?;
    if let Some((server, tool)) = &ticket.version {
        (slot, _) = authorize_stand_in(&snapshot, principal, server, tool)?;
    }
    if ticket.replica.is_some_and(|replica| replica != gateway.sealer.replica) {
        let message = format!(
            "The task lives in a connection to {} that another replica of the gateway has, or \
             that has ended.",
            quoted(&slot.name)
        );
        return Err(Error::new(ErrorCode::NotFound, message));
    }
    let mut members = ObjectBuilder::default();
    members.string("taskId", &ticket.id);
    if let Some(responses) = params.raw().get("inputResponses") {
        members.raw("inputResponses", responses);
    }
    if let Some(line) = operation.line.filter(|line| line.era == Era::Legacy) {
        let (line, ours, theirs) = (line.clone(), ours.clone(), ticket.id);
        call.listener = Some(Arc::new(Waiting { line, ours, theirs }));
    }
    Ok(match relay(operation, slot, method, members.build(), call).await? {
        Reply::Result(result) if snapshot.settings.renders_any_result(None) => {
            Reply::Result(renamed(rich::outcome_without_view(result), &ours))
        }
        Reply::Result(result) => Reply::Result(renamed(result, &ours)),
        error => error,
    })
}
