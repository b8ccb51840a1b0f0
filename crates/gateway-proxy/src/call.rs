//! One tool call, and its `params` on the way to a server.

use std::fmt;
use std::sync::Arc;

use crate::hub::Hub;
use crate::wire::{Era, Json, Member, Object, ObjectBuilder, Outbox, Raw, Revision, meta};
use crate::{LOG_LEVELS, Listener, Tool};

/// Takes the `params` of each progress notification, with the caller's own token in them.
/// It runs in the server's read loop, which keeps the order, so it must not block.
pub type OnProgress = Arc<dyn Fn(Json) + Send + Sync>;

/// What a caller sends to a tool.
#[derive(Clone)]
#[non_exhaustive]
pub struct Call {
    /// The arguments: an object.
    pub arguments: Json,
    /// The `params` of the request that is being relayed. Its `_meta` and its unknown members go
    /// along, except what describes the caller's own connection.
    pub relayed: Option<Json>,
    /// The caller's era, in which an HTTP server that speaks both is reached.
    pub era: Era,
    /// Where progress goes, if `relayed` has a progress token.
    pub on_progress: Option<OnProgress>,
    /// Where the reply is bound. While that has no room, the server is not read, which holds up
    /// its other callers too: set this only for a client that has the server to itself.
    pub paced_by: Option<Outbox>,
    /// Tells clients apart. A server's own message that names no call reaches a listener only
    /// while all calls in flight have the same number here.
    pub client: u64,
    /// Hears the server's log messages and its own requests.
    pub listener: Option<Arc<dyn Listener>>,
    /// What the caller can do, for a 2026-07-28 server.
    pub capabilities: Option<Json>,
    /// The least of [`LOG_LEVELS`] that the caller wants, as a position in them.
    pub log_level: Option<usize>,
    /// An object with the `inputResponses` and `requestState` to send.
    pub input: Option<Json>,
    /// Asks for a task of revision 2025-11-25, with these parameters, if the server has such tasks.
    pub task: Option<Json>,
}

impl Call {
    /// A call with these arguments and nothing else.
    pub fn new(arguments: Json) -> Self {
        Self {
            arguments,
            relayed: None,
            era: Era::Modern,
            on_progress: None,
            paced_by: None,
            client: 0,
            listener: None,
            capabilities: None,
            log_level: None,
            input: None,
            task: None,
        }
    }

    /// The caller's progress token, and where the progress goes.
    pub(crate) fn progress(&self) -> Option<(Json, OnProgress)> {
        let sink = self.on_progress.as_ref()?;
        let token = self.meta()?.get(meta::PROGRESS_TOKEN)?;
        Some((token.to_json(), sink.clone()))
    }

    /// The members of `tools/call` that are the same in every revision.
    pub(crate) fn members(&self, tool: &Tool) -> ObjectBuilder {
        const OWN: [&str; 6] =
            ["name", "arguments", "_meta", "task", "inputResponses", "requestState"];
        let mut params = ObjectBuilder::with_capacity(self.arguments.as_str().len() + 96);
        params.string("name", tool.name()).raw("arguments", self.arguments.raw());
        let relayed = self.relayed.as_ref().and_then(|json| json.raw().object());
        let members = relayed.iter().flat_map(Object::members);
        for member in members.filter(|member| is_none_of(member, &OWN)) {
            params.member(member);
        }
        params
    }

    /// The caller's own `_meta`.
    pub(crate) fn meta(&self) -> Option<Raw<'_>> {
        self.relayed.as_ref()?.raw().get("_meta")
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("era", &self.era).finish_non_exhaustive()
    }
}

/// Whether no parser could take the key for one of `ours`. Some ignore its case, Unicode folding
/// included, its `_` and `-`, or what follows a NUL. A second `Name` could then run another tool
/// than the one that was authorized.
fn is_none_of(member: &Member<'_>, ours: &[&str]) -> bool {
    fn fold(key: &str) -> impl Iterator<Item = char> {
        let letters = key.chars().take_while(|it| *it != '\0');
        letters.filter(|it| !matches!(it, '_' | '-')).flat_map(char::to_uppercase)
    }
    let Some(key) = member.raw_key().string() else { return false };
    let may_be = |name: &&str| {
        let mut given = fold(&key);
        // Parsers differ in what they fold, so a letter outside ASCII may stand for any.
        let agrees = |letter| given.next().is_some_and(|it| it == letter || !it.is_ascii());
        fold(name).all(agrees) && given.next().is_none()
    };
    !ours.contains(&&*key) && !ours.iter().any(may_be)
}

pub(crate) fn client_info() -> serde_json::Value {
    serde_json::json!({"name": "agent-mcp-gateway", "version": env!("CARGO_PKG_VERSION")})
}

/// Finishes `params` with the call's input and its caller's `_meta`, in which this hop's keys replace the last hop's.
pub(crate) fn with_meta(
    mut params: ObjectBuilder,
    call: Option<&Call>,
    hub: &Hub,
    revision: Revision,
    progress_token: Option<u64>,
) -> Json {
    const PER_HOP: [&str; 5] = [
        meta::PROTOCOL_VERSION,
        meta::CLIENT_CAPABILITIES,
        meta::CLIENT_INFO,
        meta::LOG_LEVEL,
        meta::PROGRESS_TOKEN,
    ];
    let callers = call.and_then(Call::meta);
    if callers.is_none() && progress_token.is_none() && revision.era() == Era::Legacy {
        return params.build();
    }
    let mut ours = ObjectBuilder::default();
    for member in callers.and_then(Raw::object).unwrap_or_default().members() {
        if is_none_of(member, &PER_HOP) {
            ours.member(member);
        }
    }
    if let Some(token) = progress_token {
        ours.value(meta::PROGRESS_TOKEN, token);
    }
    if revision.era() == Era::Modern {
        let capabilities = call.and_then(|call| call.capabilities.clone());
        let capabilities = hub.with_roots(capabilities.unwrap_or(Json::empty_object()));
        ours.string(meta::PROTOCOL_VERSION, revision.as_str())
            .raw(meta::CLIENT_CAPABILITIES, capabilities.raw())
            .value(meta::CLIENT_INFO, client_info());
        if let Some(level) = call.and_then(|call| LOG_LEVELS.get(call.log_level?)) {
            ours.string(meta::LOG_LEVEL, level);
        }
        if let Some(input) = call.and_then(|call| call.input.as_ref()) {
            params.extend(input.raw());
        }
    }
    if !ours.is_empty() {
        params.raw("_meta", ours.build().raw());
    }
    params.build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_some_parser_takes_for_one_of_ours_is_not_relayed() {
        let is_relayed = |key: &str| {
            let json = Json::parse(format!(r#"{{"{key}":1}}"#)).unwrap();
            is_none_of(&json.raw().object().unwrap().members()[0], &["task", "progressToken"])
        };
        for key in
            ["task", "TASK", r"tas\u212a", "taſk", r"task\u0000x", r"\ud800", "progress_token"]
        {
            assert!(!is_relayed(key), "{key}");
        }
        for key in ["tasks", "tas", "", "mask", "progress", "é"] {
            assert!(is_relayed(key), "{key}");
        }
    }
}
