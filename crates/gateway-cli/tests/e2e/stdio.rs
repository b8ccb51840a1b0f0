//! The gateway's own three streams, of whatever kind a client gives it.

use std::io::{BufRead as _, BufReader, Write as _};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::harness::{DEADLINE, Guard, Message, Site, wait_for};

fn echo(arguments: Value) -> String {
    let params = json!({"name": "fx__echo", "arguments": arguments});
    format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}))
}

/// A gateway on one end of a socket, as Node starts it, and the other end.
fn on_a_socket(site: &Site, stderr: Stdio) -> (Guard, BufReader<UnixStream>) {
    let (ours, theirs) = UnixStream::pair().unwrap();
    ours.set_read_timeout(Some(DEADLINE)).unwrap();
    ours.set_write_timeout(Some(DEADLINE)).unwrap();
    let (theirs, mut command) = (OwnedFd::from(theirs), site.gateway(&["--debug"]).0);
    command.stdin(theirs.try_clone().unwrap()).stdout(theirs).stderr(stderr);
    (Guard(command.spawn().unwrap()), BufReader::new(ours))
}

fn exchange(socket: &mut BufReader<UnixStream>, request: &str) -> Message {
    socket.get_mut().write_all(request.as_bytes()).unwrap();
    Message::new(socket.lines().next().unwrap().unwrap())
}

#[test]
fn stdout_carries_only_protocol_however_much_is_logged() {
    let site = Site::new();
    site.add_with("fx", json!({"noise": true, "stderr": "hello"}), json!({"timeout": 5}));
    site.entry("absent", json!({"command": "no-such-program"}));
    site.agents(json!({"default": {"allow": {"servers": ["fx", "undefined"]}}}));
    let launch = site.gateway(&["--debug"]).env("RUST_LOG", "trace");
    let mut client = launch.env("GATEWAY_TRANSPORT", "pigeon").connect();
    client.echo(json!({})).process();
    client.wait_for_log(&["warning", "undefined"]);
    assert!(client.close().success());
    assert!(client.backlog.iter().all(|message| message.json()["method"].is_string()));
}

#[test]
fn a_socket_serves_as_well_as_pipes() {
    let (site, _) = Site::with("{}");
    let (mut gateway, mut socket) = on_a_socket(&site, Stdio::null());
    assert_eq!(exchange(&mut socket, &echo(json!({"bytes": 1_000_000}))).text().len(), 1_000_000);
    drop(socket);
    assert!(wait_for("the exit", || gateway.0.try_wait().unwrap()).success());
}

#[test]
fn requests_may_come_from_a_file_whose_last_line_is_not_ended() {
    let site = Site::new();
    let output = site.gateway(&[]).run(r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#).exits(0);
    assert_eq!(output.json(), json!({"jsonrpc": "2.0", "id": 1, "result": {}}));
}

#[test]
fn a_stderr_that_nobody_reads_holds_up_neither_calls_nor_the_exit() {
    let (site, _) = Site::with("{}");
    let (mut gateway, mut socket) = on_a_socket(&site, Stdio::piped());
    let chatter = format!("{}\n", "x ".repeat(100)).repeat(2500);
    for _ in 0..2 {
        let answer = exchange(&mut socket, &echo(json!({"stderr": chatter, "bytes": 1})));
        assert_eq!(answer.text(), "x");
    }
    drop(socket);
    assert!(wait_for("the exit", || gateway.0.try_wait().unwrap()).success());
}

#[test]
fn a_message_may_arrive_in_pieces_and_end_in_crlf() {
    let (site, _) = Site::with("{}");
    let mut client = site.gateway(&[]).spawn();
    for byte in echo(json!({"q": "é😀"})).replace('\n', "\r\n").bytes() {
        client.send_bytes([byte]);
    }
    assert_eq!(client.answer(1).echoed().params()["arguments"]["q"], "é😀");
}
