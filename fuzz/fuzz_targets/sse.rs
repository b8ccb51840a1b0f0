//! Server-sent events, against the algorithm in the HTML standard.
#![no_main]

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use gateway_fuzz::{block_on, chunks, parts};
use http_body::Frame;
use http_body_util::StreamBody;

use crate::events::{Event, Events, Position};
use crate::stand_ins::{Failure, client, inbox, oauth};
use crate::wire::Fault;

#[allow(unused)]
#[path = "../../crates/gateway-proxy/src/transport/http/events.rs"]
mod events;
#[allow(unused)]
#[path = "../../crates/gateway-proxy/src/wire/mod.rs"]
mod wire;

/// What `events` names of its crate, and has no part in parsing.
mod stand_ins {
    pub type Failure = reqwest::Error;

    pub mod client {
        pub use std::convert::identity as failure;
    }

    pub mod inbox {
        pub type Followup = ();
        pub struct Inbox;

        impl Inbox {
            pub fn deliver(&self, _: crate::Delivery, _: &[u8]) {}
            pub fn deliver_within(&self, _: Option<u64>, _: crate::Delivery, _: &[u8]) {}
        }
    }

    pub mod oauth {
        pub struct Mask;

        impl Mask {
            pub fn of(_: &reqwest::Response, data: bytes::Bytes) -> bytes::Bytes {
                data
            }
        }
    }
}

type Delivery = Result<wire::Message, wire::Malformed>;
/// The last id, and the time to wait before reconnecting.
type Resumption = (Option<Vec<u8>>, Option<Duration>);

const BOM: &[u8] = b"\xEF\xBB\xBF";

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(data));

fn check(data: &[u8]) {
    let [cuts, stream] = parts(data);
    let limit = cuts.first().map_or(0, |limit| usize::from(*limit));
    let (unlimited, limited) = (read(&[stream], stream.len()), read(&[stream], limit));
    assert_eq!(limited, read(&chunks(stream, cuts), limit));

    // A limit refuses the events that are over it, and changes nothing else.
    assert_eq!((limited.0.len(), &limited.1), (unlimited.0.len(), &unlimited.1));
    for (limited, whole) in limited.0.iter().zip(&unlimited.0) {
        if whole.data.as_ref().unwrap().len() <= limit {
            assert_eq!(limited, whole);
        } else {
            assert_eq!(limited.data.as_ref().unwrap_err().fault, Fault::TooLarge { limit });
        }
    }

    // We drop a byte order mark from any line, and the standard only from the first.
    let stream = stream.strip_prefix(BOM).unwrap_or(stream);
    if !stream.windows(3).any(|bytes| bytes == BOM) {
        let events = unlimited.0.into_iter().map(|it| (it.kind, filled_lines(&it.data.unwrap())));
        assert_eq!((events.collect(), unlimited.1), by_the_standard(stream));
    }
}

fn read(chunks: &[&[u8]], limit: usize) -> (Vec<Event>, Resumption) {
    let frame = |chunk: &&[u8]| Ok::<_, Infallible>(Frame::data(Bytes::copy_from_slice(chunk)));
    let frames = futures_util::stream::iter(Vec::from_iter(chunks.iter().map(frame)));
    let response = axum::http::Response::new(reqwest::Body::wrap(StreamBody::new(frames)));
    let (mut events, mut all) = (Events::new(response.into(), limit, Position::default()), vec![]);
    block_on(async {
        while let Some(event) = events.next().await.unwrap() {
            all.push(event);
        }
    });
    let position = events.position();
    (all, (position.last_id, position.retry))
}

/// Empty lines of data mean nothing in JSON, so they are not compared.
fn filled_lines(data: &[u8]) -> Vec<Vec<u8>> {
    data.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()).map(Vec::from).collect()
}

fn by_the_standard(mut stream: &[u8]) -> (Vec<(Vec<u8>, Vec<Vec<u8>>)>, Resumption) {
    let (mut events, mut last_id, mut retry) = (Vec::new(), None, None);
    let (mut kind, mut data, mut id) = (Vec::new(), Vec::new(), Vec::new());
    while let Some(end) = stream.iter().position(|byte| b"\r\n".contains(byte)) {
        let (line, rest) = stream.split_at(end);
        stream = rest.strip_prefix(b"\r\n").unwrap_or(&rest[1..]);
        let mut halves = line.splitn(2, |byte| *byte == b':');
        let (name, value) = (halves.next().unwrap(), halves.next().unwrap_or_default());
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match name {
            _ if line.is_empty() => {
                last_id = Some(id.clone()).filter(|id| !id.is_empty());
                let event = (std::mem::take(&mut kind), std::mem::take(&mut data));
                events.extend(Some(event).filter(|(_, data)| !data.is_empty()));
            }
            b"event" => kind = value.to_vec(),
            b"data" => data.extend(filled_lines(value)),
            // The standard ignores only an id with a NUL, but we must send it back in a header.
            b"id" if !value.iter().any(|byte| byte.is_ascii_control() && *byte != b'\t') => {
                id = value.to_vec();
            }
            // The standard ignores a number with a `+`.
            b"retry" => {
                let millis = str::from_utf8(value).ok().and_then(|digits| digits.parse().ok());
                retry = millis.map(Duration::from_millis).or(retry);
            }
            _ => {}
        }
    }
    (events, (last_id, retry))
}
