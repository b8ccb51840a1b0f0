//! Long messages, and those over the limit.

use gateway_proxy::{Failure, Remote};

use crate::mock::{KINDS, Mock, Response, STREAMING_KINDS, Style};
use crate::support::{MODERN, Proxy, assert_has, call, spec};

const LIMIT: usize = 4096;

fn limited(mock: &Mock) -> Proxy {
    let mut spec = spec(Remote::new(mock.url("/mcp")));
    spec.max_message_bytes = LIMIT;
    Proxy::start(spec)
}

#[tokio::test]
async fn a_two_mebibyte_line_in_chunks_that_split_characters_is_reassembled() {
    let result = format!(r#"{{"text":"{}"}}"#, "世".repeat(2 * 1024 * 1024 / 3 + 1));
    for (revision, style) in STREAMING_KINDS {
        let mock = Mock::new(revision, style);
        let sent = result.clone();
        mock.once("tools/call", move |request, mcp| {
            let (response, feed) = mcp.open();
            let event = format!("data: {}\n\n", request.result(&sent));
            event.as_bytes().chunks(4099).for_each(|chunk| feed.bytes(chunk));
            response
        });
        assert!(mock.proxy().echo().await.unwrap() == result);
    }
}

#[tokio::test]
async fn the_limit_is_exact_and_the_next_call_works() {
    for (revision, style) in KINDS {
        let mock = Mock::new(revision, style);
        let proxy = limited(&mock);
        for size in [LIMIT, LIMIT + 1, 100 * LIMIT] {
            // The id comes last, after the point where the message stops being kept.
            mock.once("tools/call", move |request, mcp| {
                let message =
                    |text: &str| format!(r#"{{"result":"{text}","id":{}}}"#, request.id());
                mcp.send(&message(&"x".repeat(size - message("").len())))
            });
            let expected = (size > LIMIT).then_some(Failure::TooLarge { limit: LIMIT });
            assert_eq!(proxy.echo().await.err(), expected, "{size} bytes");
            assert_eq!(proxy.run("echo", &call("[1]")).await.unwrap(), "[1]");
        }
    }
}

#[tokio::test]
async fn a_body_is_refused_without_waiting_for_its_end() {
    let mock = Mock::new(MODERN, Style::Json);
    mock.once("tools/call", |_, mcp| {
        let (response, feed) = Response::open(200, "application/json");
        feed.bytes(&[b' '; 2 * LIMIT]);
        mcp.stream = Some(feed);
        response
    });
    assert_eq!(limited(&mock).echo().await, Err(Failure::TooLarge { limit: LIMIT }));
}

#[tokio::test]
async fn a_list_over_the_limit_fails_the_start_and_names_the_limit() {
    for (revision, style) in KINDS {
        let mock = Mock::new(revision, style);
        mock.mcp().tools = format!(r#"[{{"name":"echo","description":"{}"}}]"#, "x".repeat(LIMIT));
        assert_has(limited(&mock).refusal().await, "limit of 4096 bytes");
    }
}

#[tokio::test]
async fn a_declared_length_is_held_to_the_same_limit_before_the_body_comes() {
    let mock = Mock::new(MODERN, Style::Json);
    let proxy = limited(&mock);
    mock.once("tools/call", |request, _| {
        let padded = format!("{:LIMIT$}", request.result("{}"));
        Response::json(200, &padded).header("content-length", &LIMIT.to_string())
    });
    assert_eq!(proxy.echo().await.unwrap(), "{}");
    mock.once("tools/call", |_, mcp| {
        let (response, feed) = Response::open(200, "application/json");
        mcp.stream = Some(feed);
        response.header("content-length", "1000000000000")
    });
    assert_eq!(proxy.echo().await, Err(Failure::TooLarge { limit: LIMIT }));
}
