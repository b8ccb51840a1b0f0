//! Any JSON crosses the gateway byte for byte, in both directions and on every transport.

use std::cell::RefCell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;
use serde_json::value::RawValue;

use crate::harness::{Client, LEGACY, MODERN, Message, PROPER, Site};

fn space() -> impl Strategy<Value = &'static str> {
    select(&["", "", "", " ", "\t", "\n", "\r\n", " \r\t "][..])
}

fn number() -> impl Strategy<Value = String> {
    prop_oneof![
        r"-?(0|[1-9][0-9]{0,40})(\.[0-9]{1,40})?([eE][+-]?[0-9]{1,25})?",
        "[1-9][0-9]{400}",
        select(&["-0", "0.0", "1.10", "9007199254740993", "-1e-400"][..]).prop_map(String::from),
    ]
}

fn string() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        r#"[^"\\\x00-\x1f]"#,
        r#"\\["\\/bfnrt]"#,
        r"\\u(00[0-9a-fA-F]{2}|[0-9a-fA-F]{4})",
        // Halves of surrogate pairs, which now and then meet.
        r"\\u[dD][89abAB][0-9a-f]{2}",
        r"\\u[dD][c-fC-F][0-9A-F]{2}",
        r"[\{\}\[\],: \x7f\x{85}\x{2028}\x{feff}\x{ffff}]|data: |id|_meta",
    ];
    vec(piece, 0..6).prop_map(|pieces| format!("\"{}\"", pieces.concat()))
}

fn enclosed(
    [open, close]: [char; 2],
    item: impl Strategy<Value = String>,
) -> impl Strategy<Value = String> {
    let item =
        (space(), item, space()).prop_map(|(before, it, after)| [before, &it, after].concat());
    (vec(item, 0..5), space())
        .prop_map(move |(items, space)| format!("{open}{}{space}{close}", items.join(",")))
}

fn object(value: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    // So few that they repeat.
    let usual = select(&[r#""a""#, r#""\u0061""#, r#""A""#, r#""id""#, r#""""#][..]);
    let key = prop_oneof![usual.prop_map(String::from), string()];
    let member = (key, space(), space(), value)
        .prop_map(|(key, before, after, value)| format!("{key}{before}:{after}{value}"));
    enclosed(['{', '}'], member)
}

fn payload() -> impl Strategy<Value = String> {
    let scalar = prop_oneof![1 => "null|true|false", 3 => number(), 3 => string()];
    let tree = scalar.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![enclosed(['[', ']'], inner.clone()), object(inner)]
    });
    let depth = prop_oneof![20 => Just(0_usize), 1 => 60..70_usize, 1 => 1000..3000_usize];
    let nested = |(value, depth): (String, usize)| {
        format!("{}{value}{}", r#"[{"a":"#.repeat(depth), "}]".repeat(depth))
    };
    object((tree, depth).prop_map(nested))
}

/// `send` calls the fixture's `echo` with these arguments.
fn check(site: &Site, seed: u64, send: impl FnMut(&str) -> Message) {
    let send = RefCell::new(send);
    let rng_seed = RngSeed::Fixed(seed);
    let config = Config { cases: 64, rng_seed, failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&payload(), |payload| {
        let mut send = send.borrow_mut();
        // The one change: a peer that splits lines must not find a second message.
        let expected = payload.replace(['\r', '\n'], " ");
        let seen = send(&payload).echoed();
        prop_assert_eq!(seen.raw(&["params", "arguments"]), Some(&*expected));

        let written = payload.replace('\n', "\r");
        let result = format!(r#"{{"content":[],"structuredContent":{written},"more":{written}}}"#);
        let answer = send(&json!({"result": result}).to_string());
        prop_assert_eq!(answer.raw(&["result", "structuredContent"]), Some(&*expected));
        prop_assert_eq!(answer.raw(&["result", "more"]), Some(&*expected));

        let error = format!(r#"{{"code":1,"message":"no","data":{written}}}"#);
        let answer = send(&json!({"error": error}).to_string());
        prop_assert_eq!(answer.raw(&["error", "data"]), Some(&*expected));
        Ok(())
    });
    outcome.unwrap();
    let audit = std::fs::read_to_string(site.audit_path()).unwrap();
    for line in audit.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
        serde_json::from_str::<&RawValue>(line).expect(line);
    }
}

/// The `params` with which a client of `revision` calls `name`.
fn params(revision: &str, name: &str, arguments: &str) -> String {
    let meta = match revision {
        MODERN => json!({
            "io.modelcontextprotocol/protocolVersion": MODERN,
            "io.modelcontextprotocol/clientCapabilities": {},
        }),
        _ => json!({}),
    };
    format!(r#"{{"name":"{name}","arguments":{arguments},"_meta":{meta}}}"#)
}

fn execute(client: &mut Client, revision: &str, [server, tool]: [&str; 2], args: &str) -> Message {
    let arguments = format!(r#"{{"server":"{server}","tool":"{tool}","args":{args}}}"#);
    client.call_raw(params(revision, "execute_tool", &arguments).replace('\n', "\r"))
}

#[test]
fn over_stdio() {
    for (seed, revision, of_server) in [(1, LEGACY, MODERN), (2, MODERN, LEGACY)] {
        let (site, _) = Site::with(json!({"revision": of_server}));
        let mut client = site.gateway(&[]).connect_as(revision);
        check(&site, seed, |args| execute(&mut client, revision, ["fx", "echo"], args));
    }
}

#[test]
fn over_http() {
    let (site, _) = Site::with(json!({}));
    let service = site.serve();
    for (seed, revision) in [(3, LEGACY), (4, MODERN)] {
        let routing = [
            ("mcp-protocol-version", revision),
            ("mcp-method", "tools/call"),
            ("mcp-name", "fx__echo"),
        ];
        check(&site, seed, |arguments| {
            let params = params(revision, "fx__echo", arguments);
            let body =
                format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#);
            service.send("POST", "/mcp", &[&PROPER[..], &routing].concat(), &body).message()
        });
    }
}

#[test]
fn to_a_server_over_http() {
    let (far, _) = Site::with(json!({}));
    far.settings(json!({"surface": "direct"}));
    let (service, near) = (far.serve(), Site::new());
    near.entry("far", json!({"url": format!("{}/mcp", service.origin)}));
    for (seed, revision) in [(5, LEGACY), (6, MODERN)] {
        let mut client = near.gateway(&[]).connect_as(revision);
        check(&near, seed, |args| execute(&mut client, revision, ["far", "fx__echo"], args));
    }
}
