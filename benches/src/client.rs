//! A blocking MCP client that checks every answer, after it has taken the time.

use std::collections::HashSet;
use std::io::{BufRead as _, BufReader, Write as _};
use std::ops::Range;
use std::process::{ChildStdin, ChildStdout};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::echo::{REVISION, blob_text, echo_text};
use crate::error::Error;

#[derive(Deserialize)]
struct Envelope {
    id: Option<Value>,
    method: Option<IgnoredAny>,
}

pub(crate) struct Client {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// The `params` of a call, with `{tool}` and `{args}` in them.
    template: String,
    last_id: u64,
    /// The last line read.
    line: Vec<u8>,
}

impl Client {
    pub(crate) fn new(input: ChildStdin, output: ChildStdout, template: &str) -> Self {
        let output = BufReader::with_capacity(64 * 1024, output);
        Self { input, output, template: template.replace('\n', " "), last_id: 0, line: Vec::new() }
    }

    /// The handshake and the first listing.
    pub(crate) fn open(&mut self) -> Result<(), Error> {
        self.greet()?;
        self.exchange("tools/list", "{}")?;
        self.check("inputSchema", "a list of tools")
    }

    /// The handshake alone.
    pub(crate) fn greet(&mut self) -> Result<(), Error> {
        let info = json!({"name": "gateway-benches", "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"protocolVersion": REVISION, "capabilities": {}, "clientInfo": info});
        self.exchange("initialize", &hello.to_string())?;
        self.check("protocolVersion", "a handshake")?;
        self.input
            .write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n")?;
        Ok(())
    }

    /// The result of any request, for the caller to check, and when its last byte came.
    pub(crate) fn ask(&mut self, method: &str, params: &Value) -> Result<(Value, Instant), Error> {
        let arrived = self.exchange(method, &params.to_string())?.end;
        let mut answer = serde_json::from_slice::<Value>(&self.line).unwrap_or_default();
        let result = answer.get_mut("result").ok_or_else(|| self.wrong("a result"))?;
        Ok((result.take(), arrived))
    }

    /// The time of one small call. No two are alike, so no cache helps.
    pub(crate) fn echo(&mut self) -> Result<Duration, Error> {
        let number = self.last_id + 1;
        self.call("echo", &echo_arguments(number), &echo_text(number))
    }

    /// The time of one call with a result of this size.
    pub(crate) fn blob(&mut self, bytes: usize) -> Result<Duration, Error> {
        self.call("blob", &format!(r#"{{"bytes":{bytes}}}"#), &blob_text(bytes))
    }

    /// The time of one call, whose answer must contain `expected`.
    pub(crate) fn call(
        &mut self,
        tool: &str,
        args: &str,
        expected: &str,
    ) -> Result<Duration, Error> {
        let time = self.exchange("tools/call", &self.params(tool, args))?;
        self.check(expected, "the tool's answer").map(|()| time.end - time.start)
    }

    /// Keeps `in_flight` calls out for as long as `go_on` says, given the number sent so far, and
    /// returns that number. Each is written on its own, as independent callers would.
    pub(crate) fn load(
        &mut self,
        in_flight: usize,
        go_on: impl Fn(u64) -> bool,
    ) -> Result<u64, Error> {
        self.overlap("echo", echo_arguments, in_flight, go_on)
    }

    /// The time of this many calls, none of which the server answers before it has them all.
    pub(crate) fn gather(&mut self, calls: usize) -> Result<Duration, Error> {
        let arguments = |number| format!(r#"{{"number":{number},"of":{calls}}}"#);
        let began = Instant::now();
        self.overlap("gather", arguments, calls, |sent| sent < calls as u64)?;
        Ok(began.elapsed())
    }

    fn overlap(
        &mut self,
        tool: &str,
        arguments: impl Fn(u64) -> String,
        in_flight: usize,
        go_on: impl Fn(u64) -> bool,
    ) -> Result<u64, Error> {
        let (mut waiting, mut sent) = (HashSet::new(), 0);
        loop {
            while waiting.len() < in_flight && go_on(sent) {
                let params = self.params(tool, &arguments(self.last_id + 1));
                let request = self.request("tools/call", &params);
                self.input.write_all(request.as_bytes())?;
                waiting.insert(self.last_id);
                sent += 1;
            }
            if waiting.is_empty() {
                return Ok(sent);
            }
            let (id, _) = self.next_answer()?;
            if !waiting.remove(&id) {
                return Err(self.wrong("the answer to an open call"));
            }
            self.check(&echo_text(id), "the tool's answer")?;
        }
    }

    fn params(&self, tool: &str, args: &str) -> String {
        self.template.replace("{tool}", tool).replace("{args}", args)
    }

    fn request(&mut self, method: &str, params: &str) -> String {
        self.last_id += 1;
        let id = self.last_id;
        format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"{method}\",\"params\":{params}}}\n")
    }

    fn exchange(&mut self, method: &str, params: &str) -> Result<Range<Instant>, Error> {
        let request = self.request(method, params);
        let sent = Instant::now();
        self.input.write_all(request.as_bytes())?;
        match self.next_answer()? {
            (id, arrived) if id == self.last_id => Ok(sent..arrived),
            _ => Err(self.wrong("the answer to the last request")),
        }
    }

    /// Reads up to the next answer, and gives its id and when its last byte came.
    fn next_answer(&mut self) -> Result<(u64, Instant), Error> {
        loop {
            self.line.clear();
            if self.output.read_until(b'\n', &mut self.line)? == 0 {
                return Err(Error::Closed);
            }
            let arrived = Instant::now();
            // Notifications, and the banners that some gateways print, are passed over.
            if let Ok(Envelope { id, method: None }) = serde_json::from_slice(&self.line) {
                let id = id.and_then(|id| id.as_u64());
                return Ok((id.ok_or_else(|| self.wrong("an answer with an id"))?, arrived));
            }
        }
    }

    fn check(&self, part: &str, expected: &'static str) -> Result<(), Error> {
        memchr::memmem::find(&self.line, part.as_bytes())
            .map(drop)
            .ok_or_else(|| self.wrong(expected))
    }

    pub(crate) fn wrong(&self, expected: &'static str) -> Error {
        let sent = String::from_utf8_lossy(self.line.trim_ascii_end()).chars().take(400).collect();
        Error::WrongAnswer { expected, sent }
    }
}

/// The first block of a tool's result.
pub(crate) fn text_of(result: &Value) -> &str {
    result.pointer("/content/0/text").and_then(Value::as_str).unwrap_or_default()
}

fn echo_arguments(number: u64) -> String {
    format!(r#"{{"number":{number}}}"#)
}
