//! What is peculiar to HTTP+SSE: the announced endpoint, and a session that is one stream.

use gateway_proxy::{Failure, State};

use crate::mock::{Mock, Response, Site, Style};
use crate::support::{LEGACY, Proxy, assert_has, until};

fn announce(mock: &Mock, address: String) {
    mock.quirk(move |request, mcp| {
        let session = (request.verb == "GET").then(|| mcp.new_session())?;
        Some(mcp.announce_endpoint(&format!("{address}?session={session}")))
    });
}

#[tokio::test]
async fn the_endpoint_may_be_relative_or_absolute_and_gets_the_urls_login() {
    let mock = Mock::new(LEGACY, Style::Sse);
    let cases = [
        ("messages".to_owned(), "/v1/messages?"),
        ("/messages".to_owned(), "/messages?"),
        (mock.url("/v2/messages"), "/v2/messages?"),
    ];
    for (address, target) in cases {
        announce(&mock, address);
        Proxy::at(&mock.url("/v1/sse").replace("://", "://me:pw@")).echo().await.unwrap();
        let sent = mock.seen("tools/call").pop().unwrap();
        assert!(sent.target.starts_with(target), "{}", sent.target);
        assert_eq!(sent.header("authorization"), Some("Basic bWU6cHc="));
    }
}

#[tokio::test]
async fn a_relative_endpoint_starts_where_a_redirect_led() {
    let mock = Mock::new(LEGACY, Style::Sse);
    mock.quirk(|request, mcp| match &*request.target {
        "/sse" => Some(Response::redirect(307, "/v2/sse")),
        "/v2/sse" => {
            let address = format!("messages?session={}", mcp.new_session());
            Some(mcp.announce_endpoint(&address))
        }
        _ => None,
    });
    Proxy::at(&mock.url("/sse")).echo().await.unwrap();
    assert_eq!(mock.seen("tools/call")[0].target, "/v2/messages?session=s1");
}

#[tokio::test]
async fn an_endpoint_at_another_origin_is_refused() {
    let (mock, other) = (Mock::new(LEGACY, Style::Sse), Site::new(|_| Response::text(202, "")));
    announce(&mock, other.url("/messages"));
    assert_has(mock.proxy().refusal().await, "another origin");
    assert!(other.log().is_empty());
}

#[tokio::test]
async fn a_closed_stream_is_replaced_unasked() {
    let mock = Mock::new(LEGACY, Style::Sse);
    let proxy = Proxy::at(&mock.url("/sse"));
    proxy.ready().await;
    mock.mcp().stream = None;
    until(|| mock.seen("initialize").len() == 2).await;
    proxy.echo().await.unwrap();
    assert_eq!(mock.seen("tools/call")[0].target, "/messages?session=s2");
}

#[tokio::test]
async fn every_call_that_finds_the_session_gone_may_be_sent_again() {
    let mock = Mock::new(LEGACY, Style::Sse);
    let proxy = Proxy::at(&mock.url("/sse"));
    proxy.ready().await;
    mock.mcp().session = None;
    for outcome in proxy.echo_many(10).await {
        assert!(matches!(outcome, Err(Failure::NotSent(_))), "{outcome:?}");
    }
    assert!(proxy.echo_many(10).await.iter().all(Result::is_ok));
    assert_eq!((mock.seen("initialize").len(), mock.mcp().calls), (2, 10));
}

#[tokio::test]
async fn a_shutdown_closes_the_stream() {
    let mock = Mock::new(LEGACY, Style::Sse);
    let proxy = Proxy::at(&mock.url("/sse"));
    proxy.ready().await;
    proxy.fleet.shutdown().await;
    assert_eq!(proxy.state(), State::Stopped);
    until(|| mock.mcp().stream.as_ref().unwrap().is_closed()).await;
}
