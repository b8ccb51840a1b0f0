//! One tool call, and its `params` on the way to a server.

use std::fmt;
use std::sync::Arc;

use crate::Tool;
use crate::wire::{Era, Json, Member, Object, ObjectBuilder, Outbox, Raw, Revision, meta};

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
}

impl Call {
    /// A call with these arguments and nothing else.
    pub fn new(arguments: Json) -> Self {
        Self { arguments, relayed: None, era: Era::Modern, on_progress: None, paced_by: None }
    }

    /// The caller's progress token, and where the progress goes.
    pub(crate) fn progress(&self) -> Option<(Json, OnProgress)> {
        let sink = self.on_progress.as_ref()?;
        let token = self.relayed.as_ref()?.raw().get("_meta")?.get(meta::PROGRESS_TOKEN)?;
        Some((token.to_json(), sink.clone()))
    }

    pub(crate) fn params(&self, tool: &Tool, revision: Revision, token: Option<u64>) -> Json {
        let mut params = ObjectBuilder::with_capacity(self.arguments.as_str().len() + 96);
        params.string("name", tool.name()).raw("arguments", self.arguments.raw());
        let relayed = self.relayed.as_ref().and_then(|json| json.raw().object());
        for member in relayed.iter().flat_map(Object::members).filter(|member| may_relay(member)) {
            params.member(member);
        }
        let callers_meta = relayed.and_then(|relayed| relayed.get("_meta"));
        with_meta(params, callers_meta, revision, token)
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("era", &self.era).finish_non_exhaustive()
    }
}

/// Some parsers match keys without regard to case, Unicode folding included, so a second `Name`
/// could run another tool than the one that was authorized. `task` asks for what we cannot relay.
fn may_relay(member: &Member<'_>) -> bool {
    let key = member.key().to_uppercase();
    !["NAME", "ARGUMENTS", "_META", "TASK"].contains(&key.trim_end_matches('\0'))
}

pub(crate) fn client_info() -> serde_json::Value {
    serde_json::json!({"name": "agent-mcp-gateway", "version": env!("CARGO_PKG_VERSION")})
}

/// Finishes `params` with the caller's `_meta`, in which this hop's keys replace the last hop's.
pub(crate) fn with_meta(
    mut params: ObjectBuilder,
    callers: Option<Raw<'_>>,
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
    if callers.is_none() && progress_token.is_none() && revision.era() == Era::Legacy {
        return params.build();
    }
    let mut ours = ObjectBuilder::default();
    for member in callers.and_then(Raw::object).unwrap_or_default().members() {
        if !PER_HOP.contains(&&*member.key()) {
            ours.member(member);
        }
    }
    if let Some(token) = progress_token {
        ours.value(meta::PROGRESS_TOKEN, token);
    }
    if revision.era() == Era::Modern {
        ours.string(meta::PROTOCOL_VERSION, revision.as_str())
            .raw(meta::CLIENT_CAPABILITIES, Json::empty_object().raw())
            .value(meta::CLIENT_INFO, client_info());
    }
    if !ours.is_empty() {
        params.raw("_meta", ours.build().raw());
    }
    params.build()
}
