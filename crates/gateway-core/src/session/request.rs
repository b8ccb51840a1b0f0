//! What the gateway reads of a request's `params`, and how its own results fit the client's era.

use gateway_proxy::wire::{Era, Json, ObjectBuilder, Raw, Reply, Revision, meta};
use serde_json::{Value, json};

pub(super) const INVALID_PARAMS: i64 = -32602;
const UNSUPPORTED_VERSION: i64 = -32022;

pub(super) struct Request {
    pub(super) params: Json,
    /// A request that names no revision is served as after a handshake.
    pub(super) era: Era,
    pub(super) name: Option<Json>,
    pub(super) arguments: Option<Json>,
    /// Whether there is more than a name and arguments.
    pub(super) has_extras: bool,
    pub(super) wants_progress: bool,
}

impl Request {
    pub(super) fn read(params: Option<Json>) -> Result<Self, Reply> {
        let invalid = |message: &str| Reply::error(INVALID_PARAMS, message);
        let params = params.unwrap_or(Json::empty_object());
        let fields = params.raw().object().ok_or_else(|| invalid("`params` must be an object."))?;
        let [mut name, mut arguments, mut metadata] = [None; 3];
        for member in fields.members() {
            let key = member.key();
            let slot = match &*key {
                "name" => &mut name,
                "arguments" => &mut arguments,
                "_meta" => &mut metadata,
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
        if era == Era::Modern
            && !metadata.get(meta::CLIENT_CAPABILITIES).is_some_and(Raw::is_object)
        {
            return Err(invalid(&format!("`_meta` lacks {}.", meta::CLIENT_CAPABILITIES)));
        }
        Ok(Self {
            era,
            has_extras: fields.members().len() > [name, arguments].iter().flatten().count(),
            wants_progress: metadata
                .get(meta::PROGRESS_TOKEN)
                .is_some_and(|token| !token.is_null()),
            name: name.map(|name| params.share(name)),
            arguments: arguments.filter(|value| !value.is_null()).map(|value| params.share(value)),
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

    /// The same for a result that a modern client may cache. Rules change at any moment and
    /// differ by caller, so it may keep none, and share none.
    pub(super) fn complete_uncached(&self, result: &mut ObjectBuilder) -> Reply {
        if self.era == Era::Modern {
            result.value("ttlMs", 0).string("cacheScope", "private");
        }
        self.complete(result.build())
    }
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
