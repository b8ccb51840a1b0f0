//! What a strict MCP server answers, on either HTTP transport.

use gateway_proxy::wire::{Era, Revision};
use serde_json::json;

use super::{Feed, Request, Response};
use crate::support::MODERN;

/// How a server sends its answers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Style {
    /// Streamable HTTP, in a JSON body.
    Json,
    /// Streamable HTTP, in an event stream.
    Events,
    /// HTTP+SSE, on the one stream.
    Sse,
}

pub(crate) struct Mcp {
    /// Newest first.
    pub(crate) revisions: Vec<Revision>,
    pub(crate) style: Style,
    /// The text of an array of definitions.
    pub(crate) tools: String,
    /// The one session that is alive.
    pub(crate) session: Option<String>,
    /// Whether it announces changes, and so gives a stream to hear them on.
    pub(crate) announces: bool,
    /// That stream, or the one of HTTP+SSE.
    pub(crate) stream: Option<Feed>,
    /// How many calls ran.
    pub(crate) calls: usize,
    sessions: usize,
}

impl Mcp {
    pub(crate) fn new(revision: Revision, style: Style) -> Self {
        Self {
            revisions: vec![revision],
            style,
            tools: tools(&["echo"]),
            session: None,
            announces: false,
            stream: None,
            calls: 0,
            sessions: 0,
        }
    }

    pub(crate) fn serve(&mut self, request: &Request) -> Response {
        let version = request.header("mcp-protocol-version").and_then(Revision::parse);
        let legacy = self.revisions.iter().copied().find(|r| r.era() == Era::Legacy);
        match legacy {
            _ if self.style == Style::Sse => self.serve_sse(request),
            _ if version == Some(MODERN) && self.revisions.contains(&MODERN) => {
                self.serve_modern(request)
            }
            Some(revision) => self.serve_legacy(request, revision),
            None if request.verb != "POST" => Response::text(405, ""),
            None => Response::json(400, &request.error(-32022, "Unsupported protocol version")),
        }
    }

    /// Sends one message in answer to a POST.
    pub(crate) fn send(&self, message: &str) -> Response {
        if self.style == Style::Json {
            return Response::json(200, message);
        }
        let (response, feed) = self.open();
        feed.message(message);
        response
    }

    /// Accepts a POST, and gives the stream for its answer.
    pub(crate) fn open(&self) -> (Response, Feed) {
        match self.style {
            Style::Sse => (Response::text(202, "Accepted"), self.stream.clone().unwrap()),
            _ => Response::stream(),
        }
    }

    fn serve_modern(&mut self, request: &Request) -> Response {
        let meta =
            |key| request.at(&["params", "_meta", &format!("io.modelcontextprotocol/{key}")]);
        let described = meta("protocolVersion") == Some(r#""2026-07-28""#)
            && meta("clientCapabilities").is_some()
            && request.header("mcp-method") == Some(request.method())
            && request.header("mcp-name").is_some() == request.is_call();
        if !described {
            return Response::json(400, &request.error(-32020, "Header mismatch"));
        }
        match request.method() {
            "server/discover" => {
                let versions: Vec<_> = self.revisions.iter().map(|r| r.as_str()).collect();
                let capabilities = json!({"tools": {"listChanged": self.announces}});
                let result = json!({"supportedVersions": versions, "capabilities": capabilities});
                self.send(&request.result(&result.to_string()))
            }
            "subscriptions/listen" => {
                let (response, feed) = Response::stream();
                feed.message(&notification("subscriptions/acknowledged", "{}"));
                self.stream = Some(feed);
                response
            }
            _ => self.work(request),
        }
    }

    fn serve_legacy(&mut self, request: &Request, revision: Revision) -> Response {
        if request.method() == "initialize" && request.header("mcp-session-id").is_none() {
            let session = self.new_session();
            return self.welcome(request, revision).header("mcp-session-id", &session);
        }
        match (request.header("mcp-session-id"), request.method()) {
            (None, _) => Response::text(400, "No valid session ID provided"),
            (session, _) if session != self.session.as_deref() => Response::text(404, ""),
            _ if request.header("mcp-protocol-version") != Some(revision.as_str()) => {
                Response::text(400, "Unsupported protocol version")
            }
            (_, "GET") if self.announces => {
                let (response, feed) = Response::stream();
                self.stream = Some(feed);
                response
            }
            (_, "GET") => Response::text(405, ""),
            _ => self.work(request),
        }
    }

    fn serve_sse(&mut self, request: &Request) -> Response {
        if request.verb == "GET" {
            let address = format!("/messages?session={}", self.new_session());
            return self.announce_endpoint(&address);
        }
        match request.target.split_once("messages?session=") {
            None => Response::text(405, "Method Not Allowed"),
            Some((_, session)) if Some(session) != self.session.as_deref() => {
                Response::text(404, "Could not find session")
            }
            _ if request.method() == "initialize" => self.welcome(request, self.revisions[0]),
            _ => self.work(request),
        }
    }

    /// Opens the stream of HTTP+SSE.
    pub(crate) fn announce_endpoint(&mut self, address: &str) -> Response {
        let (response, feed) = Response::stream();
        feed.bytes(format!(": hello\r\n\r\nevent: endpoint\r\ndata: {address}\r\n\r\n").as_bytes());
        self.stream = Some(feed);
        response
    }

    pub(crate) fn new_session(&mut self) -> String {
        self.sessions += 1;
        self.session.insert(format!("s{}", self.sessions)).clone()
    }

    fn welcome(&self, request: &Request, revision: Revision) -> Response {
        let capabilities = json!({"tools": {"listChanged": self.announces}});
        let result = json!({"protocolVersion": revision.as_str(), "capabilities": capabilities});
        self.send(&request.result(&result.to_string()))
    }

    /// Every tool answers with its arguments, as they were written.
    fn work(&mut self, request: &Request) -> Response {
        match request.method() {
            "tools/list" => self.send(&request.result(&format!(r#"{{"tools":{}}}"#, self.tools))),
            "tools/call" => {
                self.calls += 1;
                self.send(&request.result(request.at(&["params", "arguments"]).unwrap()))
            }
            _ => Response::text(202, ""),
        }
    }
}

/// The text of an array of plain tools.
pub(crate) fn tools(names: &[&str]) -> String {
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
    names.iter().map(tool).collect::<serde_json::Value>().to_string()
}

pub(crate) fn notification(name: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","method":"notifications/{name}","params":{params}}}"#)
}
