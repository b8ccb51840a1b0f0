//! What a request's headers say, read in one pass.

use std::borrow::Cow;

use axum::http::{HeaderMap, HeaderValue};
use base64::Engine as _;

use crate::answer::{HEADER_MISMATCH, Refusal};

pub(super) const SESSION_ID: &str = "mcp-session-id";

#[derive(Default)]
pub(super) struct Headers<'a> {
    pub(super) version: Option<&'a str>,
    pub(super) method: Option<&'a str>,
    /// Still encoded.
    pub(super) name: Option<&'a str>,
    pub(super) session: Option<&'a str>,
    pub(super) traceparent: Option<&'a str>,
    pub(super) has_baggage: bool,
    pub(super) has_params: bool,
    pub(super) sends_json: bool,
    pub(super) accept: Accept,
    /// One of MCP's headers that is given twice, or is not ASCII.
    pub(super) garbled: Option<&'a str>,
}

/// The media types that `Accept` names.
#[derive(Default, Clone, Copy)]
pub(super) struct Accept {
    json: bool,
    events: bool,
    anything: bool,
    specific: bool,
}

impl<'a> Headers<'a> {
    pub(super) fn read(map: &'a HeaderMap) -> Self {
        let mut headers = Self::default();
        for (name, value) in map {
            let text = || value.to_str().ok().map(str::trim_ascii);
            let slot = match name.as_str() {
                "mcp-protocol-version" => &mut headers.version,
                "mcp-method" => &mut headers.method,
                "mcp-name" => &mut headers.name,
                SESSION_ID => &mut headers.session,
                other => {
                    match other {
                        "accept" => headers.accept.add(value),
                        "content-type" => headers.sends_json = text().is_some_and(is_json),
                        "traceparent" => headers.traceparent = text(),
                        "baggage" => headers.has_baggage = true,
                        _ => headers.has_params |= other.starts_with("mcp-param-"),
                    }
                    continue;
                }
            };
            if text().is_none_or(|text| slot.replace(text).is_some_and(|first| first != text)) {
                headers.garbled = Some(name.as_str());
            }
        }
        headers
    }

    /// Whether a person wrote this request, as with curl: no MCP client leaves these as they come.
    pub(super) fn is_handwritten(&self) -> bool {
        self.method.is_some() && !(self.sends_json && self.accept.specific)
    }
}

impl Accept {
    fn add(&mut self, value: &HeaderValue) {
        for range in value.to_str().unwrap_or_default().split(',') {
            let is = |kind: &str| essence(range).eq_ignore_ascii_case(kind);
            self.json |= is("application/json") || is("application/*");
            self.events |= is("text/event-stream") || is("text/*");
            self.anything |= is("*/*");
            self.specific |= !is("*/*") && !is("");
        }
    }

    pub(super) fn json(self) -> bool {
        self.json || self.anything || !self.specific
    }

    pub(super) fn events(self) -> bool {
        self.events || self.anything || !self.specific
    }
}

/// A media type without its parameters.
fn essence(media_type: &str) -> &str {
    media_type.split_once(';').map_or(media_type, |(kind, _)| kind).trim_ascii()
}

fn is_json(media_type: &str) -> bool {
    essence(media_type).eq_ignore_ascii_case("application/json")
}

/// The text that the value of `header` stands for.
pub(super) fn decode<'a>(header: &str, value: &'a str) -> Result<Cow<'a, str>, Refusal> {
    let Some(encoded) = value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?="))
    else {
        return Ok(value.into());
    };
    let bytes = base64::engine::general_purpose::STANDARD.decode(encoded).ok();
    bytes.and_then(|bytes| String::from_utf8(bytes).ok()).map(Cow::Owned).ok_or_else(|| {
        let message = format!("Header mismatch: {header} is not padded Base64 of UTF-8 text.");
        Refusal::bad_request(HEADER_MISMATCH, &message)
    })
}
