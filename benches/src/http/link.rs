//! One HTTP/1.1 connection, with so little client in it that the server's cost shows.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

use crate::error::Error;

pub(super) struct Link(BufReader<TcpStream>);

pub(super) struct Response {
    head: String,
    pub(super) body: String,
    pub(super) size: usize,
}

pub(super) fn get(path: &str, token: &str, headers: &str) -> String {
    format!(
        "GET {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\n{headers}\r\n"
    )
}

pub(super) fn post(method: &str, token: &str, params: &Value) -> String {
    let body = params.to_string();
    let headers = format!(
        "authorization: Bearer {token}\r\nmcp-method: {method}\r\ncontent-length: {}",
        body.len()
    );
    format!("POST /mcp HTTP/1.1\r\nhost: localhost\r\n{headers}\r\n\r\n{body}")
}

impl Link {
    pub(super) fn open(address: &str) -> Result<Self, Error> {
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
    pub(super) fn expect(
        &mut self,
        status: u16,
        text: &str,
        request: &str,
    ) -> Result<Response, Error> {
        let mut response =
            Response { head: self.until("\r\n\r\n", request)?, body: String::new(), size: 0 };
        let mut body = vec![0; response.header("content-length").parse().unwrap_or(0)];
        self.0.read_exact(&mut body)?;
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

    /// Leaves a stream open, once `text` has come on it.
    pub(super) fn stream(mut self, text: &str, request: &str) -> Result<Self, Error> {
        self.until(text, request).map(|_| self)
    }
}

impl Response {
    pub(super) fn header(&self, name: &str) -> &str {
        self.head
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
            .unwrap_or_default()
    }
}
