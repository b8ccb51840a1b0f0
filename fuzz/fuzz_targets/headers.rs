//! MCP's headers in both directions, `WWW-Authenticate`, and trace context.
#![no_main]

use axum::http::{HeaderMap, HeaderName, HeaderValue, Response};
use base64::Engine as _;
use bytes::Bytes;
use gateway_core::TraceParent;
use gateway_fuzz::{dispatch, members, parts, texts, unquote, valid, values_of};
use gateway_proxy::wire::{self, Json, Message};

use crate::agreement::Params;
use crate::challenge::Challenge;
use crate::headers::Headers;

#[allow(unused)]
#[path = "../../crates/gateway-http/src/mcp/agreement.rs"]
mod agreement;
#[allow(unused)]
#[path = "../../crates/gateway-http/src/answer.rs"]
mod answer;
#[allow(unused)]
#[path = "../../crates/gateway-proxy/src/oauth/challenge.rs"]
mod challenge;
#[path = "../../crates/gateway-http/src/mcp/extend.rs"]
mod extend;
#[allow(unused)]
#[path = "../../crates/gateway-http/src/mcp/headers.rs"]
mod headers;
#[path = "../../crates/gateway-proxy/src/transport/http/headers.rs"]
mod mirror;
#[path = "../../crates/gateway-http/src/mcp/shim.rs"]
mod shim;
#[path = "../../crates/gateway-http/src/mcp/trace.rs"]
mod trace;

/// `mirror` adds a method to this, so it cannot be another crate's.
pub struct Tool(Json);

impl Tool {
    fn definition(&self) -> &Json {
        &self.0
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    dispatch(data, &[request, mirrored, challenges, traceparent]);
});

/// One header for each `name:value` line that can be one.
fn header_map(lines: &[u8]) -> HeaderMap {
    let header = |line: &[u8]| {
        let (name, value) = line.split_at(line.iter().position(|byte| *byte == b':')?);
        Some((HeaderName::from_bytes(name).ok()?, HeaderValue::from_bytes(&value[1..]).ok()?))
    };
    lines.split(|byte| *byte == b'\n').filter_map(header).collect()
}

/// What a router in front of the gateway takes a header to mean.
fn meaning(value: &HeaderValue) -> String {
    let text = value.to_str().unwrap().trim();
    let Some(encoded) = text.strip_prefix("=?base64?").and_then(|it| it.strip_suffix("?=")) else {
        return text.to_owned();
    };
    String::from_utf8(base64::engine::general_purpose::STANDARD.decode(encoded).unwrap()).unwrap()
}

fn without_meta(params: &str) -> Vec<(&str, &str)> {
    let members = members(params).unwrap_or_default().into_iter();
    members.filter(|(key, _)| unquote(key).as_deref() != Some("_meta")).collect()
}

/// In a request that is admitted every header agrees with the body, which has lost nothing.
fn request(data: &[u8]) {
    let [lines, written] = parts(data);
    let map = header_map(lines);
    let headers = Headers::read(&map);
    let mut body = Bytes::copy_from_slice(written);
    if headers.is_handwritten() {
        let Ok(completed) = shim::complete(&headers, body) else { return };
        body = completed;
    }
    let Ok(Message::Request { method, params, .. }) = Message::parse(body) else { return };
    let text = params.as_ref().map_or("{}", Json::as_str);
    let written = str::from_utf8(written).unwrap().replace(['\r', '\n'], " ");
    if let Some(given) = values_of(&written, "params").pop() {
        assert!(without_meta(text).ends_with(&without_meta(given)));
    }
    let checked = agreement::check(&headers, &method, &Params::read(params.as_ref()));
    if headers.garbled.is_some() || checked.is_err() {
        return;
    }
    for value in map.get_all("mcp-method") {
        assert_eq!(value.to_str().unwrap().trim(), method);
    }
    if let Some(key) = agreement::named_by(&method) {
        for value in map.get_all("mcp-name") {
            assert_eq!(Some(meaning(value)), values_of(text, key).pop().and_then(unquote));
        }
    }

    let traced = trace::carry(&headers, &map, params.clone());
    let traced = traced.as_ref().map_or("{}", Json::as_str);
    assert_eq!(without_meta(valid(traced).unwrap()), without_meta(text));
    let [before, after] = [text, traced]
        .map(|params| values_of(params, "_meta").pop().and_then(members).unwrap_or_default());
    assert!(after.starts_with(&before));
}

/// The `Mcp-Param-*` headers that we send are the ones that we accept, and mean the argument.
fn mirrored(data: &[u8]) {
    let Some([schema, arguments, text]) = texts(data) else { return };
    assert_eq!(meaning(&HeaderValue::try_from(mirror::encode(text)).unwrap()), text);
    assert_eq!(headers::decode("", &mirror::encode(text)).unwrap(), text);

    let definition = Json::parse(format!(r#"{{"inputSchema":{schema}}}"#));
    let (Ok(tool), Ok(arguments)) = (definition.map(Tool), Json::parse(arguments.to_owned()))
    else {
        return;
    };
    let Ok(all) = mirror::Mirrored::of(&tool) else { return };
    let header = |one: &mirror::Mirrored| {
        Some((one.header.clone(), HeaderValue::try_from(one.value(arguments.raw())?).unwrap()))
    };
    let mut map: HeaderMap = all.iter().filter_map(header).collect();
    let declared = tool.param_headers(arguments.raw());
    agreement::check_params(&map, declared.clone(), true).unwrap();

    let (Some((name, argument)), Ok(forged)) = (declared.first(), HeaderValue::try_from(text))
    else {
        return;
    };
    map.append(HeaderName::try_from(name).unwrap(), forged.clone());
    if agreement::check_params(&map, declared.clone(), true).is_ok() {
        let (sent, argument) = (meaning(&forged), argument.as_deref().unwrap());
        assert!(sent == argument || sent.trim_end_matches('0') == format!("{argument}."));
    }
}

fn challenge_in(header: &[u8]) -> Option<Challenge> {
    let response = Response::builder().status(401).header("www-authenticate", header).body("");
    Some(Challenge::of(&response.ok()?.into()).unwrap())
}

/// Scopes are safe to show, and nothing in a quoted value or in another scheme becomes one.
fn challenges(data: &[u8]) {
    for scope in challenge_in(data).unwrap_or_default().scopes {
        assert!(scope.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte)));
    }
    let Some(values) = texts::<2>(data) else { return };
    let [one, two] = values.map(|value| value.replace('\\', "\\\\").replace('"', "\\\""));
    let header = format!(
        r#"Basic realm="{one}", Bearer scope="a b", realm="{two}", DPoP scope="{one}", x="{two}""#
    );
    if let Some(challenge) = challenge_in(header.as_bytes()) {
        assert_eq!(Vec::from_iter(challenge.scopes), ["a", "b"]);
        assert!(challenge.metadata.is_none() && !challenge.lacks_scope);
    }
}

/// Only the form of the W3C recommendation is taken, and each field is read from its place.
fn traceparent(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    let fits = |(place, byte): (usize, &u8)| match place {
        2 | 35 | 52 => *byte == b'-',
        _ => b"0123456789abcdef".contains(byte),
    };
    let is_valid = data.len() >= 55
        && data[..55].iter().enumerate().all(fits)
        && !text.starts_with("ff")
        && [&text[3..35], &text[36..52]].iter().all(|id| id.contains(|digit| digit != '0'));
    let Some(parent) = TraceParent::parse(text) else {
        return assert!(!is_valid || data.len() > 55);
    };
    // Only a later version may have more fields.
    assert!(is_valid && data.get(55).is_none_or(|next| *next == b'-' && !text.starts_with("00")));
    assert_eq!(format!("{:032x}-{:016x}", parent.trace_id, parent.parent_id), &text[3..52]);
    assert_eq!(parent.sampled, b"13579bdf".contains(&data[54]));
}
