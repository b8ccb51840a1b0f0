//! A client that writes and reads raw lines. It reads only while a test waits for a message.

use std::fmt::Display;
use std::fs;
use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::site::Guard;
use super::{DEADLINE, MODERN, Message, Web, names, wait_for};

pub(crate) struct Client {
    /// `None` over HTTP.
    gateway: Option<Guard>,
    input: Option<Sender<Vec<u8>>>,
    output: Receiver<Vec<u8>>,
    stderr: NamedTempFile,
    last_id: u64,
    modern: bool,
    pub(crate) capabilities: Value,
    /// What was read while waiting for something else, in order.
    pub(crate) backlog: Vec<Message>,
}

impl Client {
    pub(super) fn spawn(mut command: Command) -> Self {
        let stderr = NamedTempFile::new().unwrap();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.reopen().unwrap());
        let mut gateway = Guard(command.spawn().unwrap());
        let (mut stdin, stdout) = (gateway.0.stdin.take().unwrap(), gateway.0.stdout.take());
        let (input, to_write) = mpsc::channel::<Vec<u8>>();
        std::thread::spawn(move || to_write.iter().try_for_each(|bytes| stdin.write_all(&bytes)));
        let (read, output) = mpsc::sync_channel(0);
        let lines = BufReader::new(stdout.unwrap()).split(b'\n');
        std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|l| read.send(l)));
        Self::new(Some(gateway), input, output, stderr)
    }

    pub(crate) fn over_http(web: &Web, path: &'static str) -> Self {
        let ((input, lines), (back, output), web) =
            (mpsc::channel(), mpsc::sync_channel(0), web.clone());
        std::thread::spawn(move || web.carry(path, lines, back));
        Self::new(None, input, output, NamedTempFile::new().unwrap())
    }

    fn new(
        gateway: Option<Guard>,
        input: Sender<Vec<u8>>,
        output: Receiver<Vec<u8>>,
        stderr: NamedTempFile,
    ) -> Self {
        let (input, backlog, capabilities) = (Some(input), Vec::new(), json!({}));
        Self { gateway, input, output, stderr, last_id: 0, modern: false, capabilities, backlog }
    }

    /// Opens the conversation as a client of `revision` does, and speaks that from then on.
    pub(crate) fn handshake(&mut self, revision: &str) -> Message {
        self.modern = revision == MODERN;
        if self.modern {
            return self.request("server/discover", json!({}));
        }
        let us = json!({"name": "e2e", "version": "1"});
        let hello = json!({"protocolVersion": revision, "capabilities": self.capabilities, "clientInfo": us});
        let answer = self.request("initialize", hello);
        self.notify("notifications/initialized", json!({}));
        answer
    }

    pub(crate) fn send_bytes(&self, bytes: impl Into<Vec<u8>>) {
        self.input.as_ref().unwrap().send(bytes.into()).unwrap();
    }

    pub(crate) fn send_line(&self, line: impl Display) {
        self.send_bytes(format!("{line}\n"));
    }

    pub(crate) fn notify(&self, method: &str, params: Value) {
        self.send_line(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Sends `params` exactly as given, and returns the request's id.
    pub(crate) fn send_raw(&mut self, method: &str, params: impl Display) -> u64 {
        self.last_id += 1;
        let id = self.last_id;
        self.send_line(format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#
        ));
        id
    }

    /// Sends `params` with what the client's era adds to them.
    pub(crate) fn send(&mut self, method: &str, mut params: Value) -> u64 {
        if self.modern {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!(MODERN);
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
                self.capabilities.clone();
        }
        self.send_raw(method, params)
    }

    #[track_caller]
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Message {
        let id = self.send(method, params);
        self.answer(id)
    }

    #[track_caller]
    pub(crate) fn call(&mut self, name: &str, arguments: Value) -> Message {
        self.request("tools/call", json!({"name": name, "arguments": arguments}))
    }

    #[track_caller]
    pub(crate) fn call_raw(&mut self, params: impl Display) -> Message {
        let id = self.send_raw("tools/call", params);
        self.answer(id)
    }

    /// Sends an `execute_tool` without waiting for its answer.
    pub(crate) fn begin(&mut self, server: &str, tool: &str, args: Value) -> u64 {
        let arguments = json!({"server": server, "tool": tool, "args": args});
        self.send("tools/call", json!({"name": "execute_tool", "arguments": arguments}))
    }

    #[track_caller]
    pub(crate) fn execute(&mut self, server: &str, tool: &str, args: Value) -> Message {
        let id = self.begin(server, tool, args);
        self.answer(id)
    }

    /// Executes the tool `echo` of the server `fx`.
    #[track_caller]
    pub(crate) fn echo(&mut self, args: Value) -> Message {
        self.execute("fx", "echo", args)
    }

    /// The id of the process that serves the tool `echo` of `server`.
    #[track_caller]
    pub(crate) fn pid_of(&mut self, server: &str) -> Value {
        self.execute(server, "echo", json!({})).process()["pid"].take()
    }

    /// The names in `tools/list`.
    #[track_caller]
    pub(crate) fn listed(&mut self) -> Vec<String> {
        names(&self.request("tools/list", json!({})).result()["tools"])
    }

    #[track_caller]
    pub(crate) fn servers(&mut self) -> Vec<String> {
        names(&self.call("list_servers", json!({})).payload())
    }

    #[track_caller]
    pub(crate) fn tools_of(&mut self, server: &str) -> Vec<String> {
        names(&self.call("get_server_tools", json!({"server": server})).payload()["tools"])
    }

    /// Calls a tool of the gateway's own, which must succeed, and returns its payload.
    #[track_caller]
    pub(crate) fn ask(&mut self, name: &str, arguments: Value) -> Value {
        self.call(name, arguments).payload()
    }

    /// The last answer to a request, after `respond` has answered all that is asked in either era.
    #[track_caller]
    pub(crate) fn converse(
        &mut self,
        method: &str,
        params: Value,
        respond: impl Fn(&Value) -> Value,
    ) -> Message {
        let mut id = self.send(method, params.clone()).to_string();
        loop {
            let is_next = |it: &Message| {
                it.raw(&["id"]).is_some_and(|its| its == id || it.raw(&["method"]).is_some())
            };
            let message = self.receive("an answer or a question", is_next);
            let (json, mut retry) = (message.json(), params.clone());
            if json["method"].is_string() {
                self.send_line(
                    json!({"jsonrpc": "2.0", "id": json["id"], "result": respond(&json)}),
                );
            } else if let Some(requests) = json["result"]["inputRequests"].as_object() {
                retry["inputResponses"] =
                    requests.iter().map(|(key, it)| (key, respond(it))).collect();
                retry["requestState"] = json["result"]["requestState"].clone();
                id = self.send(method, retry).to_string();
            } else {
                return message;
            }
        }
    }

    pub(crate) fn cancel(&self, id: u64) {
        self.notify("notifications/cancelled", json!({"requestId": id}));
    }

    /// Asks to hear of changes as a modern client must, and returns the subscription's id.
    #[track_caller]
    pub(crate) fn subscribe(&mut self) -> u64 {
        let filter = json!({"notifications": {"toolsListChanged": true}});
        let id = self.send("subscriptions/listen", filter);
        self.notification("notifications/subscriptions/acknowledged");
        id
    }

    /// The entry of `server` in the status. Needs `--debug`.
    #[track_caller]
    pub(crate) fn state_of(&mut self, server: &str) -> Value {
        let status = self.status();
        let entry = status["servers"].as_array().unwrap().iter().find(|it| it["name"] == server);
        entry.unwrap_or_else(|| panic!("no {server} in {status}")).clone()
    }

    /// Needs `--debug`.
    #[track_caller]
    pub(crate) fn status(&mut self) -> Value {
        self.call("get_gateway_status", json!({})).payload()
    }

    /// The answer whose id is written like `id`.
    #[track_caller]
    pub(crate) fn answer(&mut self, id: impl Display) -> Message {
        let id = id.to_string();
        self.receive(&format!("the answer to {id}"), |message| message.raw(&["id"]) == Some(&id))
    }

    #[track_caller]
    pub(crate) fn notification(&mut self, method: &str) -> Message {
        self.receive(method, |message| message.is(method))
    }

    /// Takes the first message that is `wanted`.
    #[track_caller]
    pub(crate) fn receive(&mut self, what: &str, wanted: impl Fn(&Message) -> bool) -> Message {
        if let Some(position) = self.backlog.iter().position(&wanted) {
            return self.backlog.remove(position);
        }
        let deadline = Instant::now() + DEADLINE;
        loop {
            match self.read(what, deadline) {
                Some(message) if wanted(&message) => return message,
                Some(message) => self.backlog.push(message),
                None => panic!("the gateway closed stdout before {what}"),
            }
        }
    }

    /// Every test checks here that stdout carries protocol only.
    #[track_caller]
    fn read(&mut self, what: &str, deadline: Instant) -> Option<Message> {
        let line = match self.output.recv_timeout(deadline.duration_since(Instant::now())) {
            Ok(line) => String::from_utf8(line).unwrap(),
            Err(RecvTimeoutError::Disconnected) => return None,
            Err(RecvTimeoutError::Timeout) => panic!("no sign of {what} in {:#?}", self.backlog),
        };
        let message = Message::new(line);
        let is_batch = || serde_json::from_str::<Vec<&RawValue>>(&message.line).is_ok();
        assert!(message.raw(&["jsonrpc"]) == Some(r#""2.0""#) || is_batch(), "{message:?}");
        Some(message)
    }

    pub(crate) fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into_owned()
    }

    /// Waits for a line of stderr that holds all of `parts`, and returns all of stderr.
    #[track_caller]
    pub(crate) fn wait_for_log(&self, parts: &[&str]) -> String {
        let fits = |line: &str| parts.iter().all(|part| line.contains(part));
        let found = || Some(self.stderr()).filter(|text| text.lines().any(fits));
        wait_for(&format!("{parts:?} on stderr"), found)
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.gateway.as_ref().unwrap().0), signal).unwrap();
    }

    pub(crate) fn close_stdin(&mut self) {
        self.input = None;
    }

    /// Waits for the exit without taking anything from stdout.
    #[track_caller]
    pub(crate) fn wait_without_reading(&mut self) -> ExitStatus {
        wait_for("the gateway to exit", || self.gateway.as_mut().unwrap().0.try_wait().unwrap())
    }

    /// Closes stdin, and waits for the exit.
    #[track_caller]
    pub(crate) fn close(&mut self) -> ExitStatus {
        self.close_stdin();
        self.wait()
    }

    /// Waits for the exit. The rest of stdout goes to the backlog.
    #[track_caller]
    pub(crate) fn wait(&mut self) -> ExitStatus {
        let deadline = Instant::now() + DEADLINE;
        while let Some(message) = self.read("the end of stdout", deadline) {
            self.backlog.push(message);
        }
        self.wait_without_reading()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The gateway's stderr:\n{:.6000}", self.stderr());
        }
    }
}
