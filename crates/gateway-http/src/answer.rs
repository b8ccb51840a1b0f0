//! JSON responses, and the refusals that the transport itself makes.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use gateway_core::proxy::wire::{Id, Message, Reply};
use http_body::{Frame, SizeHint};

pub(crate) const PARSE_ERROR: i64 = -32700;
pub(crate) const INVALID_REQUEST: i64 = -32600;
pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INVALID_PARAMS: i64 = -32602;
pub(crate) const INTERNAL_ERROR: i64 = -32603;
pub(crate) const HEADER_MISMATCH: i64 = -32020;
pub(crate) const MISSING_CAPABILITY: i64 = -32021;
pub(crate) const UNSUPPORTED_VERSION: i64 = -32022;

/// A larger payload is sent from the buffer that it arrived in.
const MAX_COPIED: usize = 16 * 1024;

/// A status, and the JSON-RPC error that explains it.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub(crate) status: StatusCode,
    pub(crate) reply: Reply,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, message: &str) -> Self {
        let code = if status.is_server_error() { INTERNAL_ERROR } else { INVALID_REQUEST };
        Self { status, reply: Reply::error(code, message) }
    }

    pub(crate) fn bad_request(code: i64, message: &str) -> Self {
        Self { status: StatusCode::BAD_REQUEST, reply: Reply::error(code, message) }
    }

    /// As the answer to the request with this id.
    pub(crate) fn of(self, id: Option<Id>) -> Response {
        message(self.status, Message::Response { id, reply: self.reply })
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        self.of(None)
    }
}

pub(crate) fn message(status: StatusCode, message: Message) -> Response {
    match message {
        Message::Response { id: Some(id), reply: Reply::Result(result) } => {
            let id = id.to_json();
            let head = [r#"{"jsonrpc":"2.0","id":"#, id.as_str(), r#","result":"#];
            json(status, enclosed(head, result.into()))
        }
        other => json(status, Bytes::from(other.to_json()).into()),
    }
}

pub(crate) fn json(status: StatusCode, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// The JSON object that begins with `head` and whose last value is `payload`.
pub(crate) fn enclosed(head: [&str; 3], payload: Bytes) -> Body {
    if payload.len() > MAX_COPIED {
        return Body::new(Pieces([head.concat().into(), payload, Bytes::from_static(b"}")]));
    }
    let [a, b, c] = head.map(str::as_bytes);
    [a, b, c, &payload, b"}"].concat().into()
}

/// A body of known length that is not joined before it is written.
struct Pieces([Bytes; 3]);

impl http_body::Body for Pieces {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let next = self.0.iter_mut().find(|piece| !piece.is_empty());
        Poll::Ready(next.map(|piece| Ok(Frame::data(std::mem::take(piece)))))
    }

    fn is_end_stream(&self) -> bool {
        self.0.iter().all(Bytes::is_empty)
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.0.iter().map(|piece| piece.len() as u64).sum())
    }
}
