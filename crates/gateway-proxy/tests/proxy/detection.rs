//! Finding a server's transport and revision from its URL alone.

use gateway_proxy::Remote;
use gateway_proxy::wire::{Era, Revision};

use crate::mock::{Mock, Request, Response, Style};
use crate::support::{LEGACY, MODERN, Proxy, assert_has, call, spec};

#[tokio::test]
async fn every_revision_is_found_on_every_transport() {
    for &revision in Revision::ALL {
        for style in [Style::Json, Style::Events, Style::Sse] {
            if revision == MODERN && style == Style::Sse {
                continue;
            }
            let mock = Mock::new(revision, style);
            let proxy = mock.proxy();
            assert_eq!(proxy.ready().await, revision);
            for era in [Era::Modern, Era::Legacy] {
                let mut call = call(r#"{"a":1}"#);
                call.era = era;
                assert_eq!(proxy.run("echo", &call).await.unwrap(), r#"{"a":1}"#);
            }
        }
    }
}

#[tokio::test]
async fn an_old_server_is_reached_however_it_takes_the_probe() {
    let answers: [fn(&Request) -> Response; 9] = [
        |request| Response::json(200, &request.result("{}")),
        |request| Response::json(200, &request.error(-32601, "Method not found")),
        |_| Response::json(400, r#"{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600}}"#),
        |_| Response::text(202, ""),
        |_| Response::text(401, ""),
        |_| Response::text(403, "method not on the list"),
        |_| Response::text(500, "Traceback"),
        |_| Response::events(""),
        |_| Response::HangUp,
    ];
    for answer in answers {
        let mock = Mock::new(LEGACY, Style::Json);
        mock.quirk(move |request, _| {
            (request.method() == "server/discover").then(|| answer(request))
        });
        assert_eq!(mock.proxy().ready().await, LEGACY);
    }
}

#[tokio::test]
async fn a_server_that_refuses_newer_offers_is_offered_older_ones() {
    let oldest = Revision::parse("2024-11-05").unwrap();
    let mock = Mock::new(oldest, Style::Json);
    mock.quirk(|request, _| {
        let offer = request.at(&["params", "protocolVersion"])?;
        (offer != r#""2024-11-05""#).then(|| Response::json(200, &request.error(-32602, "No")))
    });
    assert_eq!(mock.proxy().ready().await, oldest);
    assert_eq!(mock.seen("initialize").len(), 4);
}

#[tokio::test]
async fn a_server_of_both_eras_is_reached_in_the_callers() {
    let mock = Mock::new(MODERN, Style::Json);
    mock.mcp().revisions.push(LEGACY);
    let proxy = mock.connect().await;
    for (era, version) in [(Era::Legacy, LEGACY), (Era::Modern, MODERN), (Era::Legacy, LEGACY)] {
        let mut call = call("{}");
        call.era = era;
        proxy.run("echo", &call).await.unwrap();
        let sent = mock.seen("tools/call").pop().unwrap();
        assert_eq!(sent.header("mcp-protocol-version"), Some(version.as_str()));
        assert_eq!(sent.header("mcp-session-id").is_some(), era == Era::Legacy);
    }
    assert_eq!(mock.seen("initialize").len(), 1);
}

#[tokio::test]
async fn a_modern_server_that_forbids_the_handshake_still_serves_legacy_callers() {
    let mock = Mock::new(MODERN, Style::Json);
    mock.quirk(|request, _| (request.method() == "initialize").then(|| Response::text(403, "")));
    let mut call = call("{}");
    call.era = Era::Legacy;
    assert_eq!(mock.proxy().run("echo", &call).await.unwrap(), "{}");
}

#[tokio::test]
async fn a_modern_server_that_forbids_discovery_is_reported_for_that() {
    let mock = Mock::new(MODERN, Style::Json);
    mock.quirk(|request, _| {
        (request.method() == "server/discover").then(|| Response::text(403, ""))
    });
    assert_has(mock.proxy().refusal().await, "HTTP 403");
}

#[tokio::test]
async fn a_pinned_revision_is_the_only_one_offered() {
    let mock = Mock::new(MODERN, Style::Json);
    mock.mcp().revisions.push(LEGACY);
    let mut pinned = spec(Remote::new(mock.url("/mcp")));
    pinned.revision = Some(LEGACY);
    assert_eq!(Proxy::start(pinned.clone()).ready().await, LEGACY);
    mock.mcp().revisions.pop();
    assert_has(Proxy::start(pinned).refusal().await, "Unsupported protocol version");
    assert!(mock.seen("server/discover").is_empty());
}

#[tokio::test]
async fn the_path_or_the_entry_puts_sse_first() {
    for (path, prefer_sse) in [("/sse", false), ("/v1/sse/", false), ("/mcp", true)] {
        let mock = Mock::new(LEGACY, Style::Sse);
        let mut remote = Remote::new(mock.url(path));
        remote.prefer_sse = prefer_sse;
        Proxy::start(spec(remote)).ready().await;
        assert_eq!(mock.log()[0].verb, "GET");
    }
}

#[tokio::test]
async fn streamable_http_is_found_under_a_path_that_says_sse() {
    for revision in [MODERN, LEGACY] {
        let mock = Mock::new(revision, Style::Json);
        assert_eq!(Proxy::at(&mock.url("/sse")).ready().await, revision);
    }
}

#[tokio::test]
async fn an_sse_server_that_opens_its_stream_for_a_post_is_recognised() {
    let mock = Mock::new(LEGACY, Style::Sse);
    let mut opened = Vec::new();
    mock.quirk(move |request, mcp| {
        let at_stream = request.verb == "POST" && request.target == "/mcp";
        let response = at_stream.then(|| mcp.announce_endpoint("/messages?session=none"))?;
        opened.push(mcp.stream.take());
        Some(response)
    });
    assert_eq!(mock.proxy().echo().await.unwrap(), "{}");
}
