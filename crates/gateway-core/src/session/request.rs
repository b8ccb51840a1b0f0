//! What the gateway reads of a request's `params`, and how its own results fit the client's era.

use std::sync::Arc;
use std::time::Duration;

use gateway_proxy::LOG_LEVELS;
use gateway_proxy::wire::{Era, Json, Object, ObjectBuilder, Raw, Reply, Revision, meta};
use serde_json::{Value, json};

use crate::edit::with_member;
use crate::features::tasks;
use crate::{Error, ErrorCode, TraceParent};

pub(super) const INVALID_PARAMS: i64 = -32602;
const UNSUPPORTED_VERSION: i64 = -32022;
/// A session keeps them, so larger ones count as none.
const MAX_CAPABILITY_BYTES: usize = 16 * 1024;

pub(super) struct Request {
    pub(super) params: Json,
    /// A request that names no revision is served as after a handshake.
    pub(super) era: Era,
    pub(super) name: Option<Json>,
    pub(super) arguments: Option<Json>,
    /// Whether there is more than a name and arguments.
    pub(super) has_extras: bool,
    pub(super) wants_progress: bool,
    pub(super) capabilities: Option<Json>,
    pub(super) log_level: Option<usize>,
    pub(super) trace: Option<TraceParent>,
    pub(super) state: Option<Json>,
    pub(super) responses: Option<Json>,
    pub(super) task: Option<Json>,
}

impl Request {
    pub(super) fn read(params: Option<Json>) -> Result<Self, Reply> {
        let invalid = |message: &str| Reply::error(INVALID_PARAMS, message);
        let params = params.unwrap_or(Json::empty_object());
        let fields = params.raw().object().ok_or_else(|| {
            invalid(&format!(
                "`params` must be an object of up to {} members.",
                Object::MAX_MEMBERS
            ))
        })?;
        let [mut name, mut arguments, mut metadata, mut state, mut responses, mut task] = [None; 6];
        for member in fields.members() {
            let key = member.key();
            let slot = match &*key {
                "name" => &mut name,
                "arguments" => &mut arguments,
                "_meta" => &mut metadata,
                "requestState" => &mut state,
                "inputResponses" => &mut responses,
                "task" => &mut task,
                _ => continue,
            };
            if slot.replace(member.value()).is_some() {
                return Err(invalid(&format!("`{key}` appears twice in `params`.")));
            }
        }
        let metadata = metadata.and_then(Raw::object).unwrap_or_default();
        let era = match metadata.get(meta::PROTOCOL_VERSION) {
            Some(version) => revision(version)?.era(),
            None => Era::Legacy,
        };
        let capabilities = metadata.get(meta::CLIENT_CAPABILITIES).filter(|all| all.is_object());
        if era == Era::Modern && capabilities.is_none() {
            return Err(invalid(&format!("`_meta` lacks {}.", meta::CLIENT_CAPABILITIES)));
        }
        let given =
            |value: Option<Raw<'_>>| value.filter(|v| !v.is_null()).map(|v| params.share(v));
        let level = metadata.get(meta::LOG_LEVEL).filter(|level| !level.is_null());
        Ok(Self {
            era,
            has_extras: fields.members().len() > [name, arguments].iter().flatten().count(),
            wants_progress: metadata
                .get(meta::PROGRESS_TOKEN)
                .is_some_and(|token| !token.is_null()),
            name: name.map(|name| params.share(name)),
            arguments: given(arguments),
            capabilities: given(capabilities),
            log_level: level.map(log_level).transpose()?,
            trace: metadata.get("traceparent").and_then(|text| TraceParent::parse(&text.string()?)),
            state: given(state),
            responses: given(responses),
            task: given(task),
            params: params.clone(),
        })
    }

    pub(super) fn size(&self) -> usize {
        self.params.as_str().len()
    }

    /// A result of the gateway's own, with what the client's era requires of one.
    pub(super) fn complete(&self, result: Json) -> Reply {
        if self.era == Era::Legacy {
            return Reply::Result(result);
        }
        let mut whole = ObjectBuilder::with_capacity(result.as_str().len() + 160);
        whole.string("resultType", "complete").extend(result.raw());
        Reply::Result(whole.value("_meta", json!({meta::SERVER_INFO: server_info()})).build())
    }

    /// The same for one that a client may cache, with how long and its version if it may keep it at
    /// all. Rules differ by caller, so none may be shared.
    pub(super) fn cacheable(
        &self,
        result: &mut ObjectBuilder,
        freshness: Option<(Duration, Arc<str>)>,
    ) -> Reply {
        let mut metadata = ObjectBuilder::default();
        if self.era == Era::Modern {
            result.string("resultType", "complete");
            metadata.value(meta::SERVER_INFO, server_info());
        }
        if let Some((_, version)) = &freshness {
            metadata.string("catalogVersion", version);
        }
        if !metadata.is_empty() {
            let ttl = freshness.map_or(0, |(ttl, _)| ttl.as_millis() as u64);
            result.value("ttlMs", ttl).string("cacheScope", "private");
            result.raw("_meta", metadata.build().raw());
        }
        Reply::Result(result.build())
    }

    pub(super) fn check_cursor(&self) -> Result<(), Error> {
        if self.params.raw().get("cursor").is_none_or(Raw::is_null) {
            return Ok(());
        }
        Err(Error::new(ErrorCode::InvalidArguments, "Unknown cursor: this list is a single page."))
    }

    pub(super) fn declared_in_handshake(&self) -> Json {
        legacy_capabilities(self.params.raw().get("capabilities"))
    }
}

/// What servers may be told of a legacy client. Tasks that the client itself runs are not relayed,
/// and it could not follow those of the modern extension.
pub(super) fn legacy_capabilities(declared: Option<Raw<'_>>) -> Json {
    let usable = |all: &Raw<'_>| all.is_object() && all.as_str().len() <= MAX_CAPABILITY_BYTES;
    let Some(all) = declared.filter(usable) else { return Json::empty_object() };
    let extensions = all.get("extensions").map(|them| with_member(them, tasks::EXTENSION, None));
    with_member(
        with_member(all, "tasks", None).raw(),
        "extensions",
        extensions.as_ref().map(Json::raw),
    )
}

pub(super) fn log_level(level: Raw<'_>) -> Result<usize, Reply> {
    let name = level.string().unwrap_or_default();
    LOG_LEVELS.iter().position(|known| *known == name).ok_or_else(|| {
        Reply::error(INVALID_PARAMS, &format!("A log level is one of {}.", LOG_LEVELS.join(", ")))
    })
}

pub(super) fn server_info() -> Value {
    json!({"name": "Agent MCP Gateway", "version": env!("CARGO_PKG_VERSION")})
}

pub(super) fn supported_versions() -> Vec<&'static str> {
    Revision::ALL.iter().map(|revision| revision.as_str()).collect()
}

fn revision(version: Raw<'_>) -> Result<Revision, Reply> {
    let requested = version.string().unwrap_or_default();
    Revision::parse(&requested).ok_or_else(|| {
        let requested: String = requested.chars().take(64).collect();
        let data = json!({"supported": supported_versions(), "requested": requested});
        let message = "Unsupported protocol version";
        Reply::Error(json!({"code": UNSUPPORTED_VERSION, "message": message, "data": data}).into())
    })
}
