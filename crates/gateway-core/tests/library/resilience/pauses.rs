//! `Retry-After` from a server over HTTP.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use gateway_core::{Caller, Gateway};
use serde_json::{Value, json};

/// Turns every call away, and asks for a pause of this many seconds.
fn answer(mut stream: &TcpStream, seconds: u32, calls: &AtomicUsize) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let head = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = head.filter_map(|it| it.strip_prefix("content-length: ")?.parse().ok()).last()?;
    let request: Value = serde_json::from_reader(reader.take(length)).ok()?;
    let tools = json!([{"name": "read", "inputSchema": {"type": "object"}}]);
    let result = json!({"supportedVersions": ["2026-07-28"], "tools": tools});
    let (status, body) = if request["method"] == "tools/call" {
        calls.fetch_add(1, SeqCst);
        (format!("429 Busy\r\nretry-after: {seconds}"), json!({}))
    } else {
        ("200 OK".into(), json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
    };
    let headers = "content-type: application/json\r\nconnection: close";
    write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}").ok()
}

#[tokio::test]
async fn a_call_is_not_repeated_if_the_pause_would_outlast_it() {
    for (seconds, attempts) in [(0, 3), (3600, 1)] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let calls = Arc::new(AtomicUsize::new(0));
        let counted = calls.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|it| _ = answer(&it, seconds, &counted));
        });
        let read = json!({"read_only": true, "retry": {"attempts": 3, "base_ms": 1}});
        let gateway = Gateway::builder()
            .servers(json!({"mcpServers": {"s": {"url": url}}}))
            .rules(json!({"agents": {"a": {"allow": {"servers": ["s"]}}}}))
            .settings(json!({"tools": {"s": {"read": read}}}))
            .build()
            .unwrap();
        let error = gateway.call(&Caller::bound("a"), "s", "read", json!({})).await.unwrap_err();
        assert!(error.to_string().contains(&format!("a pause of {seconds} s")), "{error}");
        assert_eq!(calls.load(SeqCst), attempts);
    }
}
