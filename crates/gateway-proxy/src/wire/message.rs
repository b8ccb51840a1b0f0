//! The JSON-RPC envelope.

use std::borrow::Cow;

use bytes::Bytes;

use super::object::quote;
use super::outline::Outline;
use super::{Json, ObjectBuilder, Raw};

const MAX_BATCH: usize = 1024;

/// A request's id, which is answered exactly as it was written.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Id {
    /// A whole number that fits: the usual case.
    Number(u64),
    /// A string, or any other number.
    Other(Json),
}

impl Id {
    /// The id in `value`, if it is a string or a number.
    pub fn from_raw(value: Raw<'_>) -> Option<Self> {
        if let Ok(number) = value.0.parse() {
            return Some(Self::Number(number));
        }
        let valid = value.0.starts_with(|c: char| c == '"' || c == '-' || c.is_ascii_digit());
        valid.then(|| Self::Other(value.to_json()))
    }

    /// The id as a JSON value.
    pub fn to_json(&self) -> Json {
        match self {
            Self::Number(number) => Json::trusted(number.to_string()),
            Self::Other(json) => json.clone(),
        }
    }
}

/// What a request was answered with.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reply {
    /// The `result` member.
    Result(Json),
    /// The `error` member.
    Error(Json),
}

impl Reply {
    /// A JSON-RPC error.
    pub fn error(code: i64, message: &str) -> Self {
        Self::Error(ObjectBuilder::default().value("code", code).string("message", message).build())
    }
}

/// One JSON-RPC message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Message {
    /// A message that expects an answer.
    Request {
        /// What the answer must carry.
        id: Id,
        /// What is asked for.
        method: Cow<'static, str>,
        /// The `params` member, unless absent or null.
        params: Option<Json>,
    },
    /// A message that expects none.
    Notification {
        /// What happened.
        method: Cow<'static, str>,
        /// The `params` member, unless absent or null.
        params: Option<Json>,
    },
    /// An answer.
    Response {
        /// The request's id, unless it could not be read.
        id: Option<Id>,
        /// The result or the error.
        reply: Reply,
    },
    /// Up to 1,024 messages in an array, as revision 2025-03-26 allows. Batches do not nest.
    Batch(Vec<Result<Message, Malformed>>),
}

/// Bytes that are not a message, with what could still be told about them.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{fault}")]
#[non_exhaustive]
pub struct Malformed {
    /// What is wrong.
    pub fault: Fault,
    /// The id, so that whoever waits for this message can be told.
    pub id: Option<Id>,
    /// Whether it has a result or an error, and no method.
    pub is_response: bool,
}

/// What is wrong with a [`Malformed`] message.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// It is not JSON.
    #[error("not valid JSON: {0}")]
    Syntax(String),
    /// It is JSON, but not JSON-RPC.
    #[error("not a JSON-RPC message: {0}")]
    Shape(&'static str),
    /// It is longer than allowed.
    #[error("the message is larger than the limit of {limit} bytes")]
    TooLarge {
        /// The limit, in bytes.
        limit: usize,
    },
}

impl Message {
    /// Reads one message or batch. Payloads share `bytes`.
    pub fn parse(bytes: Bytes) -> Result<Self, Malformed> {
        Self::parse_checked(bytes.clone()).map_err(|fault| Outline::of(&bytes).malformed(fault))
    }

    fn parse_checked(bytes: Bytes) -> Result<Self, Fault> {
        let line = Json::parse(bytes).map_err(|error| Fault::Syntax(error.to_string()))?;
        if line.raw().is_object() {
            return Self::from_envelope(line.raw(), &line);
        }
        let items = line.raw().items(MAX_BATCH).filter(|items| !items.is_empty());
        let items = items.ok_or(Fault::Shape("expected an object, or an array of 1 to 1024"))?;
        let parse = |item: Raw<'_>| {
            Self::from_envelope(item, &line)
                .map_err(|fault| Outline::of(item.0.as_bytes()).malformed(fault))
        };
        Ok(Self::Batch(items.into_iter().map(parse).collect()))
    }

    fn from_envelope(envelope: Raw<'_>, line: &Json) -> Result<Self, Fault> {
        let envelope = envelope.object();
        let envelope = envelope.ok_or(Fault::Shape("expected an object of up to 65536 members"))?;
        let [mut id, mut method, mut params, mut result, mut error] = [None; 5];
        for member in envelope.members() {
            let slot = match &*member.key() {
                "id" => &mut id,
                "method" => &mut method,
                "params" => &mut params,
                "result" => &mut result,
                "error" => &mut error,
                _ => continue,
            };
            if slot.replace(member.value()).is_some() {
                return Err(Fault::Shape("a key of the envelope appears twice"));
            }
        }
        let payload =
            |value: Option<Raw<'_>>| value.filter(|v| !v.is_null()).map(|v| line.share(v));
        // Some serialisers write every field of the envelope, and null for those that do not apply.
        let Some(method) = method.filter(|method| !method.is_null()) else {
            let reply = match (payload(error), result) {
                (Some(error), _) => Reply::Error(error),
                (None, Some(result)) => Reply::Result(line.share(result)),
                (None, None) => return Err(Fault::Shape("it has no method, result or error")),
            };
            return Ok(Self::Response { id: id.and_then(Id::from_raw), reply });
        };
        let method = match method.string().ok_or(Fault::Shape("the method must be a string"))? {
            Cow::Borrowed("tools/call") => Cow::Borrowed("tools/call"),
            other => Cow::Owned(other.into_owned()),
        };
        let params = payload(params);
        Ok(match id {
            None => Self::Notification { method, params },
            Some(id) => {
                let id =
                    Id::from_raw(id).ok_or(Fault::Shape("the id must be a string or number"))?;
                Self::Request { id, method, params }
            }
        })
    }

    /// The message as one JSON value. The malformed items of a batch are left out.
    pub fn to_json(&self) -> Json {
        let mut text = String::new();
        self.encode(&mut text, &mut |text, payload| text.push_str(payload.as_str()));
        Json::trusted(text)
    }

    /// Appends the envelope to `out`, and leaves each payload to `put`, which may avoid a copy.
    pub(super) fn encode(&self, out: &mut String, put: &mut dyn FnMut(&mut String, &Json)) {
        let (id, method, payload) = match self {
            Self::Request { id, method, params } => {
                (Some(id), Some(method), params.as_ref().map(|json| ("params", json)))
            }
            Self::Notification { method, params } => {
                (None, Some(method), params.as_ref().map(|json| ("params", json)))
            }
            Self::Response { id, reply: Reply::Result(json) } => {
                (id.as_ref(), None, Some(("result", json)))
            }
            Self::Response { id, reply: Reply::Error(json) } => {
                (id.as_ref(), None, Some(("error", json)))
            }
            Self::Batch(items) => {
                out.push('[');
                for (index, item) in items.iter().flatten().enumerate() {
                    out.push_str(if index == 0 { "" } else { "," });
                    item.encode(out, put);
                }
                return out.push(']');
            }
        };
        out.push_str(r#"{"jsonrpc":"2.0""#);
        match id {
            Some(Id::Number(id)) => out.extend([r#","id":"#, itoa::Buffer::new().format(*id)]),
            Some(Id::Other(id)) => out.extend([r#","id":"#, id.as_str()]),
            None if method.is_none() => out.push_str(r#","id":null"#),
            None => {}
        }
        if let Some(method) = method {
            out.push_str(r#","method":"#);
            quote(method, out);
        }
        if let Some((key, json)) = payload {
            out.extend([",\"", key, "\":"]);
            put(out, json);
        }
        out.push('}');
    }
}
