//! One HTTP/1.1 connection, with so little client in it that the server's cost shows.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::echo::echo_text;
use crate::error::Error;

pub(crate) struct Link(BufReader<TcpStream>);

pub(crate) struct Response {
    head: String,
    pub(crate) body: String,
    pub(crate) size: usize,
    /// When its last byte came.
    pub(crate) arrived: Instant,
}

pub(super) fn get(path: &str, token: Option<&str>, headers: &str) -> String {
    format!("GET {path} HTTP/1.1\r\nhost: localhost\r\n{}{headers}\r\n", bearer(token))
}

pub(crate) fn post(method: &str, token: Option<&str>, params: &Value) -> String {
    let body = params.to_string();
    let headers =
        format!("{}mcp-method: {method}\r\ncontent-length: {}", bearer(token), body.len());
    format!("POST /mcp HTTP/1.1\r\nhost: localhost\r\n{headers}\r\n\r\n{body}")
}

fn bearer(token: Option<&str>) -> String {
    token.map_or(String::new(), |token| format!("authorization: Bearer {token}\r\n"))
}

impl Link {
    pub(crate) fn open(address: &str) -> Result<Self, Error> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(60)))?;
        Ok(Self(BufReader::new(stream)))
    }

    /// Sends `request`, and reads up to the end of the line that completes `marker`.
    fn until(&mut self, marker: &str, request: &str) -> Result<String, Error> {
        self.0.get_mut().write_all(request.as_bytes())?;
        let mut text = String::new();
        while !text.contains(marker) {
            if self.0.read_line(&mut text)? == 0 {
                return Err(Error::Closed);
            }
        }
        Ok(text)
    }

    /// The response, which must have this status and hold `text`.
    pub(crate) fn expect(
        &mut self,
        status: u16,
        text: &str,
        request: &str,
    ) -> Result<Response, Error> {
        let head = self.until("\r\n\r\n", request)?;
        let mut response = Response { head, body: String::new(), size: 0, arrived: Instant::now() };
        let mut body = vec![0; response.header("content-length").parse().unwrap_or(0)];
        self.0.read_exact(&mut body)?;
        response.arrived = Instant::now();
        response.size = response.head.len() + body.len();
        response.body = String::from_utf8(body).unwrap_or_default();
        if response.head.starts_with(&format!("HTTP/1.1 {status} ")) && response.body.contains(text)
        {
            return Ok(response);
        }
        Err(Error::WrongAnswer {
            expected: "another response",
            sent: response.head + &response.body,
        })
    }

    /// The time of one small call.
    pub(crate) fn echo(&mut self, token: Option<&str>, number: usize) -> Result<Duration, Error> {
        let call = json!({"name": "echo__echo", "arguments": {"number": number}});
        let (request, text) = (post("tools/call", token, &call), echo_text(number as u64));
        let sent = Instant::now();
        Ok(self.expect(200, &text, &request)?.arrived - sent)
    }

    /// Waits until `/metrics` gives a gauge this value. One that is not there counts as 0.
    pub(super) fn wait_for_gauge(&mut self, gauge: &str, value: usize) -> Result<(), Error> {
        let mut page = String::new();
        for _ in 0..1000 {
            page = self.expect(200, "", &get("/metrics", None, ""))?.body;
            let now = page.lines().find_map(|line| line.strip_prefix(gauge)?.trim().parse().ok());
            if now.unwrap_or(0) == value {
                return Ok(());
            }
            sleep(Duration::from_millis(20));
        }
        Err(Error::WrongAnswer { expected: "another value of a gauge", sent: page })
    }

    /// Leaves a stream open, once `text` has come on it.
    pub(crate) fn stream(mut self, text: &str, request: &str) -> Result<Self, Error> {
        self.until(text, request).map(|_| self)
    }
}

impl Response {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.head
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
            .unwrap_or_default()
    }
}
