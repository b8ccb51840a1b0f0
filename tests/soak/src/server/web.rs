//! A server on Streamable HTTP. Its sessions end with its process.

use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, sleep};
use std::time::Duration;
use std::{env, process};

use anyhow::{Result, bail};
use parking_lot::RwLock;
use serde_json::Value;

use super::{HANG, Reaction, TOKEN_SEEN, Tools};
use crate::http::{Connection, message};
use crate::plan::Mishap;
use crate::secrets;

/// An idle connection is closed, so that a gateway at rest holds none.
pub(crate) const IDLE: Duration = Duration::from_millis(700);
const JSON: &str = "content-type: application/json\r\n";
const STREAM: &str =
    "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";
const LAST_CHUNK: &str = "0\r\n\r\n";
const KINDS_OF_JUNK: usize = 7;

struct Web {
    tools: Tools,
    session: String,
    /// Held for writing while it hangs.
    awake: RwLock<()>,
    /// How many more calls get junk.
    junk: AtomicUsize,
}

pub(super) fn serve(tools: Tools) -> Result<()> {
    let listener = TcpListener::bind(env::var("ADDRESS")?)?;
    let web =
        &Web { tools, session: process::id().to_string(), awake: RwLock::new(()), junk: 0.into() };
    thread::scope(|scope| {
        for stream in listener.incoming().flatten() {
            scope.spawn(move || -> Result<()> {
                let mut connection = Connection::new(stream, IDLE)?;
                loop {
                    web.exchange(&mut connection)?;
                }
            });
        }
    });
    Ok(())
}

impl Web {
    /// An error closes the connection.
    fn exchange(&self, connection: &mut Connection) -> Result<()> {
        let head = connection.head()?;
        let body = connection.body(&head)?;
        drop(self.awake.read());
        if secrets::has_token(&head.0) || secrets::has_token(&body) {
            self.tools.note(0, TOKEN_SEEN)?;
        }
        if !head.0.starts_with("POST") {
            return connection.write(&message("HTTP/1.1 405 Method Not Allowed", "", ""));
        }
        if head.header("mcp-session-id").is_some_and(|session| session != self.session) {
            return connection.write(&message("HTTP/1.1 404 Not Found", "", ""));
        }
        let request: Value = serde_json::from_str(&body)?;
        if request.get("id").and(request.get("method")).is_none() {
            return connection.write(&message("HTTP/1.1 202 Accepted", "", ""));
        }
        let reaction = self.tools.react(&request)?;
        match reaction.mishap {
            None => {}
            Some(Mishap::Crash) => self.tools.crash(),
            Some(Mishap::Hang) => {
                let _asleep = self.awake.write();
                sleep(HANG);
            }
            Some(Mishap::Junk) => self.junk.store(KINDS_OF_JUNK, Relaxed),
        }
        if request["method"] == "initialize" {
            let headers = format!("{JSON}mcp-session-id: {}\r\n", self.session);
            return connection.write(&message("HTTP/1.1 200 OK", &headers, &reaction.answer));
        }
        if request["method"] == "tools/call"
            && !reaction.holds
            && let Ok(kind) = self.junk.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1))
        {
            connection.write(&self.junk(kind, &reaction.answer))?;
            bail!("junk was sent");
        }
        answer(&reaction, connection)
    }

    fn junk(&self, kind: usize, answer: &str) -> String {
        let page = format!("<html><title>Failed with {}</title></html>", self.tools.secrets);
        let closing = "connection: close\r\n";
        match kind {
            1 => message("HTTP/1.1 200 OK", closing, &page),
            2 => message("HTTP/1.1 502 Bad Gateway", closing, &page),
            3 => format!("HTTP/1.1 200 OK\r\n{JSON}content-length: 9999\r\n\r\n{answer:.40}"),
            4 => format!("{}\r\n\r\n", self.tools.secrets),
            5 => format!("{STREAM}{}", event(&format!("{answer:.40}"))),
            6 => String::new(),
            _ => {
                let junk: String = self.tools.junk().iter().map(|junk| event(junk)).collect();
                [STREAM, &junk, &event(answer), &event(answer), LAST_CHUNK].concat()
            }
        }
    }
}

fn answer(reaction: &Reaction, connection: &mut Connection) -> Result<()> {
    let Some(progress) = &reaction.progress else {
        return connection.write(&message("HTTP/1.1 200 OK", JSON, &reaction.answer));
    };
    if !reaction.holds {
        return connection
            .write(&[STREAM, &event(progress), &event(&reaction.answer), LAST_CHUNK].concat());
    }
    connection.write(&[STREAM, &event(progress)].concat())?;
    // This ends when the gateway closes the connection, or when that has been idle.
    connection.head().map(drop)
}

/// As one chunk.
fn event(data: &str) -> String {
    format!("{:x}\r\ndata: {data}\n\n\r\n", data.len() + 8)
}
