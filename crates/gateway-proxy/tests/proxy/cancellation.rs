//! A call that is dropped, as by a timeout, is cancelled in the way of its era.

use std::time::Duration;

use gateway_proxy::{Failure, Remote};

use crate::mock::{KINDS, Mock, Response, STREAMING_KINDS, Style};
use crate::support::{MODERN, Proxy, assert_has, spec, until};

#[tokio::test]
async fn the_server_learns_of_an_abandoned_call_and_the_next_one_works() {
    for (revision, style) in STREAMING_KINDS {
        let mock = Mock::new(revision, style);
        let proxy = mock.connect().await;
        let held = mock.hold_calls();
        tokio::select! {
            outcome = proxy.echo() => panic!("{outcome:?}"),
            () = until(|| !held.lock().is_empty()) => {}
        }
        let (request, feed) = held.lock().remove(0);
        if style != Style::Sse {
            until(|| feed.is_closed()).await;
        }
        if revision != MODERN {
            until(|| !mock.seen("notifications/cancelled").is_empty()).await;
            let notice = &mock.seen("notifications/cancelled")[0];
            assert_eq!(notice.at(&["params", "requestId"]), Some(request.id()));
            assert_eq!(notice.header("mcp-session-id"), request.header("mcp-session-id"));
        }
        feed.message(&request.result(r#""too late""#));
        mock.quirk(|_, _| None);
        assert_eq!(proxy.echo().await.unwrap(), "{}");
        assert_eq!(mock.seen("notifications/cancelled").len(), usize::from(revision != MODERN));
    }
}

#[tokio::test]
async fn a_call_that_was_answered_or_refused_is_not_cancelled() {
    for (revision, style) in KINDS {
        let mock = Mock::new(revision, style);
        let proxy = mock.connect().await;
        mock.once("tools/call", |_, _| Response::text(429, ""));
        proxy.echo().await.unwrap_err();
        proxy.echo().await.unwrap();
        proxy.echo().await.unwrap();
        assert!(mock.seen("notifications/cancelled").is_empty());
    }
}

#[tokio::test]
async fn a_shutdown_interrupts_the_calls_that_are_out() {
    for (revision, style) in STREAMING_KINDS {
        let mock = Mock::new(revision, style);
        let proxy = mock.connect().await;
        let held = mock.hold_calls();
        let (outcome, ()) = tokio::join!(proxy.echo(), async {
            until(|| !held.lock().is_empty()).await;
            proxy.fleet.shutdown().await;
        });
        assert_eq!(outcome, Err(Failure::Interrupted("it was stopped".into())));
        until(|| held.lock()[0].1.is_closed()).await;
    }
}

#[tokio::test]
async fn a_server_that_never_answers_fails_at_its_start_timeout() {
    for path in ["/mcp", "/sse"] {
        let mock = Mock::new(MODERN, Style::Events);
        let mut open = Vec::new();
        mock.quirk(move |_, _| {
            let (response, feed) = Response::stream();
            open.push(feed);
            Some(response)
        });
        let mut spec = spec(Remote::new(mock.url(path)));
        spec.start_timeout = Duration::from_millis(50);
        assert_has(Proxy::start(spec).refusal().await, "within 50 ms (start_timeout_ms)");
    }
}
