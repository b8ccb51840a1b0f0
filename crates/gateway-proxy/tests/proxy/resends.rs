//! A call is sent once, and its failure says whether it may have run.
//!
//! Whether to repeat an interrupted call is for the caller to decide, by the tool's hints.

use gateway_proxy::Failure;
use gateway_proxy::wire::Reply;

use crate::mock::{KINDS, Mock, Request, Response, Style};
use crate::support::{LEGACY, MODERN, call, until};

#[tokio::test]
async fn a_call_that_may_have_run_is_interrupted_and_not_sent_again() {
    let endings: [fn() -> Response; 4] = [
        || Response::HangUp,
        || Response::text(500, "Internal Server Error"),
        || Response::text(502, "the session was lost upstream"),
        || Response::text(504, ""),
    ];
    for (revision, style) in KINDS {
        let mock = Mock::new(revision, style);
        let proxy = mock.connect().await;
        for (round, ending) in endings.into_iter().enumerate() {
            mock.once("tools/call", move |_, _| ending());
            let failure = proxy.echo().await.unwrap_err();
            assert!(matches!(failure, Failure::Interrupted(_)), "{failure:?}");
            // This one also leaves a used connection for the next to break.
            proxy.echo().await.unwrap();
            assert_eq!(mock.seen("tools/call").len(), 2 * (round + 1));
        }
    }
}

#[tokio::test]
async fn a_response_that_ends_or_breaks_before_its_answer_is_interrupted() {
    for (revision, style) in KINDS {
        for breaks in [false, true] {
            let mock = Mock::new(revision, style);
            let proxy = mock.connect().await;
            let held = mock.hold_calls();
            let (outcome, ()) = tokio::join!(proxy.echo(), async {
                until(|| !held.lock().is_empty()).await;
                let (_, feed) = held.lock().remove(0);
                feed.bytes(b"data: {\"id\":");
                if breaks {
                    feed.cut();
                }
                mock.mcp().stream = None;
            });
            assert!(matches!(outcome, Err(Failure::Interrupted(_))), "{outcome:?}");
            assert_eq!(mock.seen("tools/call").len(), 1);
        }
    }
}

#[tokio::test]
async fn a_call_that_was_turned_away_did_not_run() {
    for (revision, style) in KINDS {
        let mock = Mock::new(revision, style);
        let proxy = mock.connect().await;
        for status in [400, 401, 403, 408, 429] {
            mock.once("tools/call", move |_, _| Response::text(status, "no"));
            let failure = proxy.echo().await.unwrap_err();
            assert!(matches!(failure, Failure::Unavailable(_)), "{status}: {failure:?}");
        }
        assert_eq!(mock.seen("tools/call").len(), 5);
    }
}

#[tokio::test]
async fn a_tool_that_speaks_of_a_session_is_not_run_again() {
    let answers: [fn(&Request) -> Response; 2] = [
        |request| Response::json(400, &request.error(-32000, "No browser session is open")),
        |request| Response::json(404, &request.error(-32602, "No such training session")),
    ];
    for answer in answers {
        let mock = Mock::new(LEGACY, Style::Json);
        let proxy = mock.connect().await;
        mock.once("tools/call", move |request, _| answer(request));
        assert!(matches!(proxy.reply("echo", &call("{}")).await, Ok(Reply::Error(_))));
        assert_eq!((mock.seen("tools/call").len(), mock.seen("initialize").len()), (1, 1));
    }
}

#[tokio::test]
async fn hints_are_passed_to_the_caller_and_cause_no_resend_here() {
    let mock = Mock::new(MODERN, Style::Json);
    mock.mcp().tools = r#"[{"name":"echo","annotations":{"idempotentHint":true}}]"#.into();
    let proxy = mock.proxy();
    let tool = proxy.find("echo").await.unwrap().unwrap();
    assert!(tool.idempotent_hint() && !tool.read_only_hint());
    mock.once("tools/call", |_, _| Response::HangUp);
    assert!(matches!(proxy.echo().await, Err(Failure::Interrupted(_))));
    assert_eq!(mock.seen("tools/call").len(), 1);
}

#[tokio::test]
async fn a_call_that_is_too_large_is_told_from_a_server_that_is_away() {
    for (revision, style) in KINDS {
        let mock = Mock::new(revision, style);
        let proxy = mock.connect().await;
        for status in [413, 431] {
            mock.once("tools/call", move |_, _| Response::text(status, ""));
            let failure = proxy.echo().await.unwrap_err();
            assert!(matches!(failure, Failure::RequestTooLarge(_)), "{status}: {failure:?}");
        }
    }
}
