//! `gateway-http` as a process, and plain HTTP to it.

use std::io::{BufRead as _, BufReader, Read as _};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request};

use super::{Client, GATEWAY, Launch, MODERN, Message, Site};

pub(crate) type Headers<'a> = &'a [(&'a str, &'a str)];

/// What every MCP client sends.
pub(crate) const PROPER: [(&str, &str); 2] =
    [("content-type", "application/json"), ("accept", "application/json, text/event-stream")];

fn program() -> PathBuf {
    let program = Path::new(GATEWAY).with_file_name("gateway-http");
    assert!(program.is_file(), "{} is missing: test with --workspace", program.display());
    program
}

/// For a program that cannot choose one and say which.
pub(crate) fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Site {
    /// The HTTP binary's command, for a free port.
    pub(crate) fn http(&self, args: &[&str]) -> Launch {
        self.launch(&program(), args).env("GATEWAY_PORT", "0")
    }

    pub(crate) fn serve(&self) -> Service {
        self.http(&[]).serve()
    }
}

impl Launch {
    pub(crate) fn serve(self) -> Service {
        let process = self.spawn();
        let log = process.wait_for_log(&["Listening on", "/mcp"]);
        let url =
            log.lines().find_map(|line| line.strip_prefix("Listening on ")?.strip_suffix("/mcp"));
        Service { web: Web::at(url.unwrap()), process }
    }
}

pub(crate) struct Service {
    pub(crate) process: Client,
    pub(crate) web: Web,
}

impl std::ops::Deref for Service {
    type Target = Web;

    fn deref(&self) -> &Web {
        &self.web
    }
}

/// An origin, and the token to send it.
#[derive(Clone)]
pub(crate) struct Web {
    pub(crate) origin: String,
    token: Option<String>,
}

impl Web {
    pub(crate) fn at(origin: &str) -> Self {
        Self { origin: origin.to_owned(), token: None }
    }

    pub(crate) fn with(&self, token: &str) -> Self {
        Self { token: Some(format!("Bearer {token}")), ..self.clone() }
    }

    pub(crate) fn address(&self) -> &str {
        self.origin.trim_start_matches("http://")
    }

    pub(crate) fn try_send(
        &self,
        method: &str,
        path: &str,
        headers: Headers<'_>,
        body: &str,
    ) -> Option<Response> {
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.origin));
        for (name, value) in
            headers.iter().copied().chain(self.token.as_deref().map(|it| ("authorization", it)))
        {
            request = request.header(name, value);
        }
        let settings = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0);
        let agent =
            settings.proxy(None).timeout_global(Some(super::DEADLINE * 2)).build().new_agent();
        let response = match method {
            "POST" => agent.run(request.body(body).unwrap()),
            _ => agent.run(request.body(()).unwrap()),
        };
        let (head, body) = response.ok()?.into_parts();
        Some(Response {
            status: head.status.as_u16(),
            headers: head.headers,
            body: BufReader::new(body.into_reader()),
        })
    }

    #[track_caller]
    pub(crate) fn send(
        &self,
        method: &str,
        path: &str,
        headers: Headers<'_>,
        body: &str,
    ) -> Response {
        self.try_send(method, path, headers, body).expect("a response")
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Response {
        self.send("GET", path, &[], "")
    }

    /// A request as people write it with curl.
    #[track_caller]
    pub(crate) fn curl(&self, method: &str, body: Value) -> Response {
        let form = ("content-type", "application/x-www-form-urlencoded");
        self.send("POST", "/mcp", &[("mcp-method", method), form], &body.to_string())
    }

    #[track_caller]
    pub(crate) fn execute(&self, server: &str, tool: &str, args: Value) -> Response {
        let arguments = json!({"server": server, "tool": tool, "args": args});
        self.curl("tools/call", json!({"name": "execute_tool", "arguments": arguments}))
    }

    /// One message, with the headers that its era calls for, and `more`.
    pub(crate) fn post(&self, path: &str, line: &str, more: Headers<'_>) -> Option<Response> {
        let message: Value = serde_json::from_str(line).unwrap();
        let (params, mut headers) = (&message["params"], [&PROPER, more].concat());
        if params["_meta"]["io.modelcontextprotocol/protocolVersion"] == MODERN {
            headers.extend([
                ("mcp-protocol-version", MODERN),
                ("mcp-method", message["method"].as_str()?),
            ]);
            let name = ["name", "uri", "taskId"].iter().find_map(|key| params[key].as_str());
            headers.extend(name.map(|name| ("mcp-name", name)));
        }
        self.try_send("POST", path, &headers, line)
    }

    /// Carries a client's lines to `path`, and all that comes back to it.
    pub(super) fn carry(self, path: &str, lines: Receiver<Vec<u8>>, back: SyncSender<Vec<u8>>) {
        let session = Arc::new(Mutex::new(None::<String>));
        for line in lines {
            let message = Message::new(String::from_utf8(line).unwrap());
            let (web, path, back, session) =
                (self.clone(), path.to_owned(), back.clone(), session.clone());
            let is_request = message.raw(&["id"]).and(message.raw(&["method"])).is_some();
            let exchange = std::thread::spawn(move || {
                let id = session.lock().unwrap().clone();
                let headers = Vec::from_iter(id.as_deref().map(|id| ("mcp-session-id", id)));
                let mut response = web.post(&path, &message.line, &headers)?;
                if message.is("initialize") {
                    *session.lock().unwrap() = Some(response.header("mcp-session-id").to_owned());
                } else if message.is("notifications/initialized") {
                    response =
                        web.send("GET", &path, &[&headers[..], &PROPER].concat(), "").is(200);
                }
                let mut forward =
                    move || response.try_for_each(|it| back.send(it.line.into_bytes()));
                Some(std::thread::spawn(move || drop(forward())))
            });
            if !is_request {
                exchange.join().unwrap();
            }
        }
    }
}

pub(crate) struct Response {
    pub(crate) status: u16,
    headers: HeaderMap,
    body: BufReader<ureq::BodyReader<'static>>,
}

impl Response {
    #[track_caller]
    pub(crate) fn is(self, status: u16) -> Self {
        let found = self.status;
        assert!(found == status, "not {status}: {found} {}", self.text());
        self
    }

    /// Empty if there is none.
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub(crate) fn text(mut self) -> String {
        let mut text = String::new();
        self.body.read_to_string(&mut text).unwrap();
        text
    }

    #[track_caller]
    pub(crate) fn json(self) -> Value {
        Message::new(self.text()).json()
    }

    #[track_caller]
    pub(crate) fn message(mut self) -> Message {
        self.next().expect("a message")
    }
}

/// The messages of a JSON body or an event stream.
impl Iterator for Response {
    type Item = Message;

    fn next(&mut self) -> Option<Message> {
        let mut lines = (&mut self.body).lines().map_while(Result::ok);
        let message =
            lines.find(|line| line.starts_with(['{', '[']) || line.starts_with("data: "))?;
        Some(Message::new(message.trim_start_matches("data: ").to_owned()))
    }
}
