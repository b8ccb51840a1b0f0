//! Completes a request that a person wrote, as with curl, from its headers.
//!
//! Only what is absent is filled in, so a body that disagrees with its headers is still refused.

use bytes::Bytes;
use gateway_core::proxy::wire::{Era, Json, ObjectBuilder, Raw, Revision, meta};

use super::agreement::{named_by, revision};
use super::extend::with_meta;
use super::headers::{Headers, decode};
use crate::answer::Refusal;

const ENVELOPE: [&str; 4] = ["jsonrpc", "id", "method", "params"];
/// The methods that the modern era has dropped.
const LEGACY_METHODS: [&str; 5] =
    ["initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"];

/// A body that is not an object is returned as it is, for the usual error.
pub(super) fn complete(headers: &Headers<'_>, body: Bytes) -> Result<Bytes, Refusal> {
    let blank = body.trim_ascii().is_empty().then(Json::empty_object);
    let json = blank.or_else(|| Json::parse(body.clone()).ok());
    let Some((json, fields)) = json.as_ref().and_then(|json| Some((json, json.raw().object()?)))
    else {
        return Ok(body);
    };
    let is_envelope = ENVELOPE.iter().any(|key| fields.get(key).is_some());
    let params = if is_envelope { fields.get("params") } else { Some(json.raw()) };
    let params = params.filter(|params| !params.is_null());
    let written = fields.get("method").and_then(Raw::string);
    let method = written.as_deref().or(headers.method).unwrap_or_default();

    let mut message = ObjectBuilder::with_capacity(body.len() + 256);
    if fields.get("method").is_none() {
        message.string("method", method);
    }
    if fields.get("id").is_none() && !method.starts_with("notifications/") {
        message.value("id", 1);
    }
    for member in fields.members().iter().filter(|member| is_envelope && !member.is("params")) {
        message.member(member);
    }
    let params = params.map_or(Json::empty_object(), |params| json.share(params));
    Ok(message.raw("params", complete_params(headers, method, params)?.raw()).build().into())
}

fn complete_params(headers: &Headers<'_>, method: &str, mut params: Json) -> Result<Json, Refusal> {
    if let (Some(key), Some(name)) = (named_by(method), headers.name)
        && params.raw().object().is_some_and(|fields| fields.get(key).is_none())
    {
        let name = decode("Mcp-Name", name)?;
        params = ObjectBuilder::default().string(key, &name).extend(params.raw()).build();
    }
    let revision = match headers.version {
        // The check of the headers has the request's id to refuse an unknown version with.
        Some(version) => revision(version).ok(),
        None if headers.session.is_some() => None,
        None => Some(Revision::LATEST),
    };
    Ok(match revision.filter(|revision| revision.era() == Era::Modern) {
        Some(revision) if !LEGACY_METHODS.contains(&method) => {
            let mut defaults = ObjectBuilder::default();
            defaults.string(meta::PROTOCOL_VERSION, revision.as_str());
            defaults.raw(meta::CLIENT_CAPABILITIES, Json::empty_object().raw());
            with_meta(params, &defaults.build())
        }
        _ => params,
    })
}
