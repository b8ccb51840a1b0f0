//! The sessions of Streamable HTTP, and servers that go away and come back.

use gateway_proxy::{Failure, State};

use crate::mock::{KINDS, Mock, Request, Response, Style};
use crate::support::{LEGACY, MODERN, assert_has, until};

#[tokio::test]
async fn ten_calls_that_find_the_session_expired_renew_it_once() {
    for style in [Style::Json, Style::Events] {
        let mock = Mock::new(LEGACY, style);
        let proxy = mock.connect().await;
        mock.mcp().session = None;
        for (n, outcome) in proxy.echo_many(10).await.into_iter().enumerate() {
            assert_eq!(outcome.unwrap(), format!(r#"{{"n":{n}}}"#));
        }
        assert_eq!(mock.seen("initialize").len(), 2);
        assert_eq!(mock.seen("tools/call").len(), 20);
        assert_eq!(mock.mcp().calls, 10);
    }
}

#[tokio::test]
async fn each_usual_way_to_refuse_a_stale_session_renews_it() {
    let refusals: [fn(&Request) -> Response; 3] = [
        |request| Response::json(404, &request.error(-32001, "Session not found")),
        |_| Response::text(400, "Bad Request: No valid session ID provided"),
        |_| Response::json(400, r#"{"id":null,"error":{"code":-32000,"message":"Bad session"}}"#),
    ];
    for refusal in refusals {
        let mock = Mock::new(LEGACY, Style::Json);
        let proxy = mock.connect().await;
        mock.once("tools/call", move |request, _| refusal(request));
        proxy.echo().await.unwrap();
        assert_eq!(mock.seen("tools/call")[1].header("mcp-session-id"), Some("s2"));
    }
}

#[tokio::test]
async fn a_server_that_keeps_no_session_alive_is_given_up_and_tried_with_backoff() {
    let mock = Mock::new(LEGACY, Style::Json);
    let proxy = mock.connect().await;
    mock.quirk(|request, _| {
        request.method().starts_with("tools/").then(|| Response::text(404, ""))
    });
    assert_eq!(proxy.echo().await, Err(Failure::Unavailable("it has ended our session".into())));
    assert_eq!(mock.seen("tools/call").len(), 2);
    until(|| matches!(proxy.state(), State::Failed(_))).await;
}

#[tokio::test]
async fn a_renewal_that_fails_halfway_is_made_again_by_the_next_call() {
    for step in ["initialize", "notifications/initialized"] {
        let mock = Mock::new(LEGACY, Style::Json);
        let proxy = mock.connect().await;
        mock.mcp().session = None;
        mock.once(step, |_, _| Response::HangUp);
        let failure = proxy.echo().await.unwrap_err();
        assert!(matches!(failure, Failure::Unavailable(_)), "the call did not run: {failure:?}");
        proxy.echo().await.unwrap();
        assert_eq!(mock.mcp().calls, 1);
    }
}

#[tokio::test]
async fn a_shutdown_deletes_the_session_if_there_is_one() {
    for (revision, deleted) in [(LEGACY, &["s1"][..]), (MODERN, &[])] {
        let mock = Mock::new(revision, Style::Json);
        mock.connect().await.fleet.shutdown().await;
        let deletes = mock.seen("DELETE");
        let sessions: Vec<_> =
            deletes.iter().map(|r| r.header("mcp-session-id").unwrap()).collect();
        assert_eq!(sessions, deleted);
    }
}

#[tokio::test]
async fn a_legacy_server_without_sessions_is_sent_none() {
    let mock = Mock::new(LEGACY, Style::Json);
    mock.quirk(|request, mcp| {
        let result = match request.method() {
            "initialize" => r#"{"protocolVersion":"2025-11-25"}"#.to_owned(),
            "tools/list" => format!(r#"{{"tools":{}}}"#, mcp.tools),
            "tools/call" => "{}".to_owned(),
            _ => return Some(Response::text(202, "")),
        };
        Some(mcp.send(&request.result(&result)))
    });
    let proxy = mock.proxy();
    proxy.echo().await.unwrap();
    proxy.fleet.shutdown().await;
    assert!(mock.log().iter().all(|request| request.header("mcp-session-id").is_none()));
    assert!(mock.seen("DELETE").is_empty());
}

#[tokio::test]
async fn a_stopped_server_gives_a_readable_error_and_works_once_it_is_back() {
    for (revision, style) in KINDS {
        let mock = Mock::new(revision, style);
        let proxy = mock.connect().await;
        mock.stop().await;
        // The first call may still go to a connection that is not yet known to be closed.
        let mut failure = proxy.echo().await.unwrap_err();
        while !matches!(failure, Failure::Unavailable(_)) {
            failure = proxy.echo().await.unwrap_err();
        }
        assert_has(failure, "cannot connect");
        mock.mcp().session = None;
        mock.listen();
        assert_eq!(proxy.echo().await.unwrap(), "{}");
    }
}

#[tokio::test]
async fn a_server_that_has_gone_shows_as_failed_until_it_is_back() {
    let mock = Mock::new(MODERN, Style::Json);
    let proxy = mock.connect().await;
    mock.stop().await;
    while !matches!(proxy.echo().await.unwrap_err(), Failure::Unavailable(_)) {}
    until(|| matches!(proxy.state(), State::Failed(_))).await;
    mock.listen();
    until(|| matches!(proxy.state(), State::Ready(_))).await;
}

#[tokio::test]
async fn a_server_that_is_down_at_the_start_is_tried_by_the_next_call() {
    let mock = Mock::new(MODERN, Style::Json);
    mock.stop().await;
    let proxy = mock.proxy();
    assert_has(proxy.refusal().await, "cannot connect");
    mock.listen();
    assert_eq!(proxy.echo().await.unwrap(), "{}");
}

#[tokio::test]
async fn a_server_that_is_redeployed_in_another_era_is_greeted_anew() {
    for (before, after) in [(LEGACY, MODERN), (MODERN, LEGACY)] {
        let mock = Mock::new(before, Style::Json);
        let proxy = mock.connect().await;
        mock.mcp().revisions = vec![after];
        assert!(matches!(proxy.echo().await, Err(Failure::Unavailable(_))));
        until(|| proxy.state() == State::Ready(after)).await;
        proxy.echo().await.unwrap();
    }
}

#[tokio::test]
async fn a_new_session_has_its_own_capabilities() {
    let mock = Mock::new(LEGACY, Style::Json);
    let proxy = mock.connect().await;
    assert!(!proxy.has("prompts"));
    mock.mcp().session = None;
    mock.once("initialize", |request, mcp| {
        let welcome = request.result(r#"{"capabilities":{"tools":{},"prompts":{}}}"#);
        Response::json(200, &welcome).header("mcp-session-id", &mcp.new_session())
    });
    proxy.echo().await.unwrap();
    assert!(proxy.has("prompts"));
}
