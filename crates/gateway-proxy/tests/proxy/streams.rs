//! What else an event stream carries, and taking up one that broke.

use gateway_proxy::Failure;

use crate::mock::{KINDS, Mock, Response, STREAMING_KINDS, Style, notification};
use crate::support::{LEGACY, MODERN, until};

#[tokio::test]
async fn noise_before_the_answer_is_skipped() {
    for (revision, style) in STREAMING_KINDS {
        let mock = Mock::new(revision, style);
        mock.once("tools/call", |request, mcp| {
            let (response, feed) = mcp.open();
            feed.bytes(b": keep-alive\n\ndata:\n\ndata: \xff\n\ndata: {\"log\":1}\n\n");
            feed.bytes(format!("event: other\ndata: {}\n\n", request.result("0")).as_bytes());
            feed.message(&notification("message", "{}"));
            feed.message(r#"{"id":999,"result":{}}"#);
            let answer =
                format!("data: {{\"id\":{},\r\ndata: \"result\":[1]}}\r\n\r\n", request.id());
            feed.bytes(answer.as_bytes());
            response
        });
        assert_eq!(mock.proxy().echo().await.unwrap(), "[1]");
    }
}

#[tokio::test]
async fn a_servers_own_requests_are_answered_during_a_call() {
    for style in [Style::Events, Style::Sse] {
        let mock = Mock::new(LEGACY, style);
        let proxy = mock.connect().await;
        let held = mock.hold_calls();
        let (outcome, ()) = tokio::join!(proxy.echo(), async {
            until(|| !held.lock().is_empty()).await;
            let (request, feed) = held.lock().remove(0);
            feed.message(r#"{"jsonrpc":"2.0","id":"p","method":"ping"}"#);
            // The two sides number their requests apart, so this is not the call's answer.
            feed.message(&format!(r#"{{"id":{},"method":"roots/list"}}"#, request.id()));
            until(|| mock.seen("POST").len() == 2).await;
            feed.message(&request.result("{}"));
        });
        assert_eq!(outcome.unwrap(), "{}");
        let answers = mock.seen("POST");
        assert_eq!((answers[0].id(), answers[0].at(&["result"])), (r#""p""#, Some("{}")));
        assert_eq!(answers[1].at(&["error", "code"]), Some("-32601"));
    }
}

#[tokio::test]
async fn a_legacy_stream_is_resumed_after_its_last_event() {
    let mock = Mock::new(LEGACY, Style::Events);
    let mut answer = String::new();
    mock.quirk(move |request, _| match request.header("last-event-id") {
        None if request.is_call() => {
            answer = request.result("[1]");
            Some(Response::events("id: e1\nretry: 1\ndata:\n\n"))
        }
        Some("e1") => Some(Response::events("id: e2\ndata:\n\nid: no\x01header\ndata:\n\n")),
        Some("e2") => Some(Response::events(&format!("id: e3\ndata: {answer}\n\n"))),
        _ => None,
    });
    assert_eq!(mock.proxy().echo().await.unwrap(), "[1]");
    assert_eq!(mock.seen("tools/call").len(), 1);
}

#[tokio::test]
async fn a_stream_that_cannot_be_resumed_interrupts_its_call() {
    for (revision, attempts) in [(LEGACY, 1), (MODERN, 0)] {
        let mock = Mock::new(revision, Style::Events);
        mock.once("tools/call", |_, _| Response::events("id: e1\ndata:\n\n"));
        assert!(matches!(mock.proxy().echo().await, Err(Failure::Interrupted(_))));
        let resumed = mock.log().iter().filter(|r| r.header("last-event-id").is_some()).count();
        assert_eq!((resumed, mock.seen("tools/call").len()), (attempts, 1));
    }
}

#[tokio::test]
async fn a_stream_left_open_after_its_answer_holds_up_nothing_and_is_closed() {
    let mock = Mock::new(MODERN, Style::Events);
    let proxy = mock.connect().await;
    mock.once("tools/call", |request, mcp| {
        let (response, feed) = mcp.open();
        feed.message(&request.result("[1]"));
        mcp.stream = Some(feed);
        response
    });
    assert_eq!(proxy.echo().await.unwrap(), "[1]");
    until(|| mock.mcp().stream.as_ref().unwrap().is_closed()).await;
}

#[tokio::test]
async fn calls_in_a_row_share_connections() {
    for (revision, style) in KINDS {
        let mock = Mock::new(revision, style);
        let proxy = mock.proxy();
        for _ in 0..30 {
            proxy.echo().await.unwrap();
        }
        let opened = mock.log().iter().map(|request| request.connection + 1).max().unwrap();
        assert!(opened < 15, "{opened} connections for 30 calls");
    }
}

#[tokio::test]
async fn a_resumption_that_is_put_off_is_tried_again() {
    let mock = Mock::new(LEGACY, Style::Events);
    let (mut answer, mut delays) = (String::new(), vec![503, 409]);
    mock.quirk(move |request, _| match request.header("last-event-id") {
        None if request.is_call() => {
            answer = request.result("[1]");
            Some(Response::events("id: e1\ndata:\n\n"))
        }
        None => None,
        Some(_) if let Some(status) = delays.pop() => Some(Response::text(status, "")),
        Some(_) => Some(Response::events(&format!("data: {answer}\n\n"))),
    });
    assert_eq!(mock.proxy().echo().await.unwrap(), "[1]");
    assert_eq!(mock.seen("tools/call").len(), 1);
}

#[tokio::test]
async fn the_stream_of_a_handshake_is_answered_and_resumed_in_its_own_session() {
    let mock = Mock::new(LEGACY, Style::Events);
    let mut welcome = String::new();
    mock.quirk(move |request, mcp| {
        if request.method() == "initialize" {
            welcome = request.result(r#"{"protocolVersion":"2025-11-25"}"#);
            let ping = Response::events("id: e1\ndata: {\"id\":0,\"method\":\"ping\"}\n\n");
            return Some(ping.header("mcp-session-id", &mcp.new_session()));
        }
        let resumes = request.header("last-event-id").and(request.header("mcp-session-id"));
        resumes.map(|_| Response::events(&format!("data: {welcome}\n\n")))
    });
    assert_eq!(mock.proxy().ready().await, LEGACY);
    assert_eq!(mock.seen("POST")[0].header("mcp-session-id"), Some("s1"));
}
