//! Progress reaches the caller that asked for it, in order and under its own token.

use serde_json::{Value, json};

use crate::mock::{Mock, STREAMING_KINDS, notification};
use crate::support::{call, until, with_progress};

#[tokio::test]
async fn two_callers_with_one_token_each_hear_their_own_progress() {
    for (revision, style) in STREAMING_KINDS {
        let mock = Mock::new(revision, style);
        let proxy = mock.connect().await;
        let held = mock.hold_calls();
        let (first, first_heard) = with_progress(call("1"), r#""same""#);
        let (second, second_heard) = with_progress(call("2"), r#""same""#);
        let serve = async {
            until(|| held.lock().len() == 2).await;
            let held = std::mem::take(&mut *held.lock());
            for step in 0..50 {
                for (request, feed) in &held {
                    let token = request.at(&["params", "_meta", "progressToken"]).unwrap();
                    let of = request.at(&["params", "arguments"]).unwrap();
                    let params =
                        format!(r#"{{"progressToken":{token},"progress":{step},"of":{of}}}"#);
                    feed.message(&notification("progress", &params));
                }
            }
            held.iter().for_each(|(request, feed)| feed.message(&request.result("{}")));
        };
        let outcomes = tokio::join!(proxy.run("echo", &first), proxy.run("echo", &second), serve);
        assert!(outcomes.0.is_ok() && outcomes.1.is_ok(), "{outcomes:?}");
        for (of, heard) in [(1, first_heard), (2, second_heard)] {
            let step = |step| json!({"progressToken": "same", "progress": step, "of": of});
            assert_eq!(*heard.lock(), (0..50).map(step).collect::<Vec<Value>>());
        }
    }
}

#[tokio::test]
async fn progress_after_the_answer_or_under_another_token_is_dropped() {
    for (revision, style) in STREAMING_KINDS {
        let mock = Mock::new(revision, style);
        mock.once("tools/call", |request, mcp| {
            let (response, feed) = mcp.open();
            let progress =
                |token| notification("progress", &format!(r#"{{"progressToken":{token}}}"#));
            feed.message(&progress("999"));
            feed.message(&request.result("{}"));
            feed.message(&progress(request.at(&["params", "_meta", "progressToken"]).unwrap()));
            response
        });
        let (proxy, (call, heard)) = (mock.proxy(), with_progress(call("{}"), "999"));
        proxy.run("echo", &call).await.unwrap();
        proxy.echo().await.unwrap();
        assert!(heard.lock().is_empty());
        assert_eq!(mock.seen("tools/call")[1].at(&["params", "_meta", "progressToken"]), None);
    }
}
