//! Headers route and meter, and the body authorizes, so the two must agree.

use axum::http::{HeaderMap, StatusCode};
use gateway_core::policy::syntax::quoted;
use gateway_core::proxy::wire::{Era, Json, Object, Raw, Reply, Revision, meta};
use serde_json::json;

use super::headers::{Headers, decode};
use crate::answer::{HEADER_MISMATCH, INVALID_PARAMS, Refusal, UNSUPPORTED_VERSION};

const VERSION: &str = "MCP-Protocol-Version";

/// What the transport reads of a request's `params`.
pub(super) struct Params<'a> {
    pub(super) fields: Object<'a>,
    pub(super) meta: Object<'a>,
}

impl<'a> Params<'a> {
    pub(super) fn read(params: Option<&'a Json>) -> Self {
        let fields = params.and_then(|params| params.raw().object()).unwrap_or_default();
        Self { meta: fields.get("_meta").and_then(Raw::object).unwrap_or_default(), fields }
    }
}

/// The member of `params` that `Mcp-Name` repeats.
pub(super) fn named_by(method: &str) -> Option<&'static str> {
    match method {
        "tools/call" | "prompts/get" => Some("name"),
        "resources/read" => Some("uri"),
        "tasks/get" | "tasks/update" | "tasks/cancel" => Some("taskId"),
        _ => None,
    }
}

/// Checks the standard headers. Those that are sent must agree in any era; a modern client must
/// also send them all.
pub(super) fn check(
    headers: &Headers<'_>,
    method: &str,
    params: &Params<'_>,
) -> Result<Era, Refusal> {
    let era = era(headers, method, params)?;
    let required = era == Era::Modern && !headers.is_handwritten();
    compare("Mcp-Method", headers.method, Some(method), required)?;
    if let Some(key) = named_by(method) {
        let sent = headers.name.map(|name| decode("Mcp-Name", name)).transpose()?;
        let name = params.fields.get(key).and_then(Raw::string);
        compare("Mcp-Name", sent.as_deref(), name.as_deref(), required)?;
    }
    Ok(era)
}

fn era(headers: &Headers<'_>, method: &str, params: &Params<'_>) -> Result<Era, Refusal> {
    let lacks = |key| Refusal::bad_request(INVALID_PARAMS, &format!("`_meta` lacks {key}."));
    let Some(version) = params.meta.get(meta::PROTOCOL_VERSION) else {
        // A handshake settles its version in the body.
        return match headers.version.filter(|_| method != "initialize").map(revision).transpose()? {
            Some(revision) if revision.era() == Era::Modern => Err(lacks(meta::PROTOCOL_VERSION)),
            _ => Ok(Era::Legacy),
        };
    };
    let version = version.string().unwrap_or_default();
    compare(VERSION, headers.version, Some(&version), false)?;
    let era = revision(&version)?.era();
    if era == Era::Modern {
        compare(VERSION, headers.version, Some(&version), !headers.is_handwritten())?;
        if !params.meta.get(meta::CLIENT_CAPABILITIES).is_some_and(Raw::is_object) {
            return Err(lacks(meta::CLIENT_CAPABILITIES));
        }
    }
    Ok(era)
}

pub(super) fn revision(version: &str) -> Result<Revision, Refusal> {
    Revision::parse(version).ok_or_else(|| {
        let supported: Vec<_> = Revision::ALL.iter().map(|known| known.as_str()).collect();
        let requested: String = version.chars().take(64).collect();
        let error = json!({
            "code": UNSUPPORTED_VERSION,
            "message": "Unsupported protocol version",
            "data": {"supported": supported, "requested": requested},
        });
        Refusal { status: StatusCode::BAD_REQUEST, reply: Reply::Error(error.into()) }
    })
}

/// Checks the `Mcp-Param-*` headers that a tool declares against what its arguments hold.
pub(super) fn check_params(
    map: &HeaderMap,
    declared: Vec<(String, Option<String>)>,
    required: bool,
) -> Result<(), Refusal> {
    for (header, argument) in declared {
        if !map.contains_key(&header) {
            compare(&header, None, argument.as_deref(), required)?;
        }
        for value in map.get_all(&header) {
            let sent = decode(&header, value.to_str().map_err(|_| garbled(&header))?.trim_ascii())?;
            let whole = sent.split_once('.').filter(|(whole, fraction)| {
                whole.parse::<i64>().is_ok() && fraction.bytes().all(|digit| digit == b'0')
            });
            if whole.is_none_or(|(whole, _)| Some(whole) != argument.as_deref()) {
                compare(&header, Some(&sent), argument.as_deref(), required)?;
            }
        }
    }
    Ok(())
}

pub(super) fn compare(
    header: &str,
    sent: Option<&str>,
    body: Option<&str>,
    required: bool,
) -> Result<(), Refusal> {
    if sent == body || sent.is_none() && !required {
        return Ok(());
    }
    let [sent, body] =
        [sent, body].map(|value| value.map_or("nothing".into(), |value| quoted(value).to_string()));
    let message = format!("Header mismatch: {header} gives {sent}, and the body gives {body}.");
    Err(Refusal::bad_request(HEADER_MISMATCH, &message))
}

pub(super) fn garbled(header: &str) -> Refusal {
    let message = format!("Header mismatch: {header} must have one value, in ASCII.");
    Refusal::bad_request(HEADER_MISMATCH, &message)
}
