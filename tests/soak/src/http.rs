//! As much of HTTP/1.1 as the clients and the web server need.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::{Result, ensure};

pub(crate) struct Connection(BufReader<TcpStream>);

/// The first line and the headers.
pub(crate) struct Head(pub(crate) String);

impl Head {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.0.lines().filter_map(|line| line.split_once(':'));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    pub(crate) fn status(&self) -> &str {
        self.0.split(' ').nth(1).unwrap_or_default()
    }
}

impl Connection {
    pub(crate) fn open(address: SocketAddr, patience: Duration) -> Result<Self> {
        Self::new(TcpStream::connect(address)?, patience)
    }

    /// A read or a write fails after `patience`.
    pub(crate) fn new(stream: TcpStream, patience: Duration) -> Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(patience))?;
        stream.set_write_timeout(Some(patience))?;
        Ok(Self(BufReader::new(stream)))
    }

    pub(crate) fn write(&mut self, text: &str) -> Result<()> {
        Ok(self.0.get_mut().write_all(text.as_bytes())?)
    }

    pub(crate) fn head(&mut self) -> Result<Head> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            ensure!(self.0.read_line(&mut head)? > 0, "the connection was closed");
        }
        Ok(Head(head))
    }

    pub(crate) fn body(&mut self, head: &Head) -> Result<String> {
        let mut body = Vec::new();
        if head.header("transfer-encoding").is_some() {
            while self.chunk(&mut body)? {}
        } else {
            self.take(head.header("content-length").unwrap_or("0").parse()?, &mut body)?;
        }
        Ok(String::from_utf8(body)?)
    }

    /// Appends a chunk, and returns whether another follows.
    pub(crate) fn chunk(&mut self, body: &mut Vec<u8>) -> Result<bool> {
        let mut line = String::new();
        ensure!(self.0.read_line(&mut line)? > 0, "the connection was closed within a body");
        let length = u64::from_str_radix(line.trim(), 16)?;
        self.take(length, body)?;
        self.0.read_line(&mut line)?;
        Ok(length > 0)
    }

    fn take(&mut self, length: u64, body: &mut Vec<u8>) -> Result<()> {
        let read = self.0.by_ref().take(length).read_to_end(body)?;
        ensure!(read as u64 == length, "the connection was closed within a body");
        Ok(())
    }
}

/// A request or a response. Each of `headers` ends with a line break.
pub(crate) fn message(first_line: &str, headers: &str, body: &str) -> String {
    format!("{first_line}\r\n{headers}content-length: {}\r\n\r\n{body}", body.len())
}

/// One request without a body, on a connection of its own.
pub(crate) fn fetch(address: SocketAddr, request: &str, token: &str) -> Result<(Head, String)> {
    let mut connection = Connection::open(address, crate::client::PATIENCE)?;
    let headers = format!("host: {address}\r\nauthorization: Bearer {token}\r\n");
    connection.write(&message(&format!("{request} HTTP/1.1"), &headers, ""))?;
    let head = connection.head()?;
    let body = connection.body(&head)?;
    Ok((head, body))
}
