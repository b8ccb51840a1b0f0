//! Server-sent events, parsed as bytes arrive, with a limit on each event.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use reqwest::Response;
use reqwest::header::HeaderValue;

use super::client::failure;
use crate::Failure;
use crate::inbox::{Followup, Inbox};
use crate::oauth::Mask;
use crate::wire::{Fault, Malformed, Message, Outline};

/// The longest field name, event type or event id that is kept.
const MAX_FIELD_BYTES: usize = 4096;

#[derive(Debug, PartialEq)]
pub(super) struct Event {
    pub(super) kind: Vec<u8>,
    /// The data, or what is known of it if it was too long.
    pub(super) data: Result<Bytes, Malformed>,
}

impl Event {
    /// Delivers the event if it holds a message.
    pub(super) fn deliver(self, inbox: &Inbox) -> Followup {
        self.deliver_within(None, inbox)
    }

    /// The same for an event in the response to a request.
    pub(super) fn deliver_within(self, request: Option<u64>, inbox: &Inbox) -> Followup {
        match self.data {
            _ if !matches!(&*self.kind, b"" | b"message") => Followup::default(),
            Ok(data) => inbox.deliver_within(request, Message::parse(data.clone()), &data),
            Err(too_long) => inbox.deliver(Err(too_long), b"(a message over the size limit)"),
        }
    }
}

/// Where a stream can be taken up again.
#[derive(Debug, Default, Clone)]
pub(super) struct Position {
    pub(super) last_id: Option<Vec<u8>>,
    pub(super) retry: Option<Duration>,
}

pub(super) struct Events {
    response: Response,
    parser: Parser,
}

impl Events {
    pub(super) fn new(response: Response, limit: usize, position: Position) -> Self {
        Self { response, parser: Parser { limit, position, ..Parser::default() } }
    }

    pub(super) async fn next(&mut self) -> Result<Option<Event>, Failure> {
        tokio::task::coop::consume_budget().await;
        while self.parser.ready.is_empty() {
            match self.response.chunk().await.map_err(failure)? {
                Some(chunk) => self.parser.feed(&chunk),
                None => break,
            }
        }
        let masked = |event: Event| Event {
            data: event.data.map(|data| Mask::of(&self.response, data)),
            ..event
        };
        Ok(self.parser.ready.pop_front().map(masked))
    }

    pub(super) fn position(&self) -> Position {
        self.parser.position.clone()
    }
}

#[derive(Default)]
struct Parser {
    limit: usize,
    ready: VecDeque<Event>,
    position: Position,
    after_carriage_return: bool,
    // The line being read.
    name: Vec<u8>,
    place: Place,
    value: Vec<u8>,
    // The event being read.
    kind: Vec<u8>,
    id: Option<Vec<u8>>,
    data: Vec<u8>,
    overflow: Option<Outline>,
}

#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Name,
    AfterColon,
    Value,
}

impl Parser {
    fn feed(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            if std::mem::take(&mut self.after_carriage_return) {
                bytes = bytes.strip_prefix(b"\n").unwrap_or(bytes);
            }
            let end = memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len());
            let (text, rest) = bytes.split_at(end);
            self.text(text);
            let Some((&ending, rest)) = rest.split_first() else { return };
            self.after_carriage_return = ending == b'\r';
            self.end_line();
            bytes = rest;
        }
    }

    fn text(&mut self, mut text: &[u8]) {
        if self.place == Place::Name {
            let Some(colon) = memchr::memchr(b':', text) else {
                return keep(&mut self.name, text);
            };
            let (name, rest) = text.split_at(colon);
            keep(&mut self.name, name);
            if self.name.starts_with(b"\xEF\xBB\xBF") {
                self.name.drain(..3);
            }
            if self.name == b"data" && !self.data.is_empty() {
                self.add_data(b"\n");
            }
            (self.place, text) = (Place::AfterColon, rest.get(1..).unwrap_or_default());
        }
        if self.place == Place::AfterColon && !text.is_empty() {
            (self.place, text) = (Place::Value, text.strip_prefix(b" ").unwrap_or(text));
        }
        if self.name == b"data" { self.add_data(text) } else { keep(&mut self.value, text) }
    }

    fn add_data(&mut self, text: &[u8]) {
        if self.overflow.is_none() && self.data.len() + text.len() > self.limit {
            self.overflow = Some(Outline::of(&std::mem::take(&mut self.data)));
        }
        match &mut self.overflow {
            Some(outline) => outline.feed(text),
            None => self.data.extend_from_slice(text),
        }
    }

    fn end_line(&mut self) {
        let value = std::mem::take(&mut self.value);
        match &*self.name {
            b"" if self.place == Place::Name => self.end_event(),
            b"event" => self.kind = value,
            // An id that no header can carry would make every later reconnection fail.
            b"id" if HeaderValue::from_bytes(&value).is_ok() => self.id = Some(value),
            b"retry" => {
                let millis = str::from_utf8(&value).ok().and_then(|text| text.parse().ok());
                self.position.retry = millis.map(Duration::from_millis).or(self.position.retry);
            }
            _ => {}
        }
        self.name.clear();
        self.place = Place::Name;
    }

    fn end_event(&mut self) {
        if let Some(id) = self.id.take() {
            self.position.last_id = Some(id).filter(|id| !id.is_empty());
        }
        let kind = std::mem::take(&mut self.kind);
        let data = match self.overflow.take() {
            Some(outline) => Err(outline.malformed(Fault::TooLarge { limit: self.limit })),
            None if self.data.is_empty() => return,
            None => Ok(std::mem::take(&mut self.data).into()),
        };
        self.ready.push_back(Event { kind, data });
    }
}

fn keep(field: &mut Vec<u8>, text: &[u8]) {
    field.extend(text.iter().take(MAX_FIELD_BYTES - field.len()));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::Id;

    fn parse(stream: &[u8], chunk: usize, limit: usize) -> Parser {
        let mut parser = Parser { limit, ..Parser::default() };
        stream.chunks(chunk).for_each(|bytes| parser.feed(bytes));
        parser
    }

    fn event(kind: &str, data: &'static str) -> Event {
        Event { kind: kind.into(), data: Ok(data.into()) }
    }

    #[test]
    fn events_are_the_same_however_the_stream_is_cut() {
        let stream = "\u{feff}data: é世\r\n\r\n: hi\n\nevent: endpoint\rdata:/a:b\r\r\
                      id: 7\nretry: 20\ndata:\n\ndata: 1\ndata:  2\n\nid: 8\ndata: unfinished";
        for chunk in 1..=stream.len() {
            let parser = parse(stream.as_bytes(), chunk, 100);
            let expected = [event("", "é世"), event("endpoint", "/a:b"), event("", "1\n 2")];
            assert_eq!(parser.ready, expected, "chunks of {chunk}");
            assert_eq!(parser.position.last_id.as_deref(), Some(&b"7"[..]));
            assert_eq!(parser.position.retry, Some(Duration::from_millis(20)));
        }
    }

    #[test]
    fn an_overlong_event_keeps_its_id_and_spares_the_next() {
        let stream =
            format!("data: {{\"result\":\"{}\",\"id\":5}}\n\ndata: ok\n\n", "x".repeat(999));
        let mut events = parse(stream.as_bytes(), 7, 100).ready;
        let refused = events.pop_front().unwrap().data.unwrap_err();
        assert_eq!(
            (refused.id, refused.fault),
            (Some(Id::Number(5)), Fault::TooLarge { limit: 100 })
        );
        assert_eq!(events, [event("", "ok")]);
    }
}
