//! Every page of the tools, and keeping them current.

use std::sync::Arc;

use gateway_proxy::Listing;

use crate::mock::{KINDS, Mock, Request, Response, Style, notification, tools};
use crate::support::{LEGACY, MODERN, assert_has, bounded, call, until};

/// A cursor as it is written, the tools that it gives, and the next cursor.
type Page = (Option<&'static str>, &'static [&'static str], &'static str);

fn paginate(mock: &Mock, pages: &'static [Page]) {
    mock.quirk(move |request, mcp| {
        let cursor =
            (request.method() == "tools/list").then(|| request.at(&["params", "cursor"]))?;
        let (_, names, next) = pages.iter().find(|page| page.0 == cursor).unwrap();
        let page = format!(r#"{{"tools":{},"nextCursor":{next}}}"#, tools(names));
        Some(mcp.send(&request.result(&page)))
    });
}

#[tokio::test]
async fn every_page_is_listed_and_callable() {
    for (revision, style) in KINDS {
        let mock = Mock::new(revision, style);
        // An empty cursor and an empty page do not end a list, and a cursor is never rewritten.
        paginate(
            &mock,
            &[
                (None, &["a", "b"], r#""""#),
                (Some(r#""""#), &[], r#""\u0032""#),
                (Some(r#""\u0032""#), &["c", "d"], "4"),
                (Some("4"), &["e"], "null"),
            ],
        );
        let proxy = mock.connect().await;
        assert_eq!(proxy.names(), ["a", "b", "c", "d", "e"]);
        assert_eq!(proxy.run("e", &call("[5]")).await.unwrap(), "[5]");
    }
}

#[tokio::test]
async fn cursors_that_go_round_end_the_list_with_each_tool_once() {
    let mock = Mock::new(MODERN, Style::Json);
    paginate(
        &mock,
        &[(None, &["a"], "1"), (Some("1"), &["b"], "2"), (Some("2"), &["a", "c"], "1")],
    );
    assert_eq!(mock.connect().await.names(), ["a", "b", "c"]);
}

#[tokio::test]
async fn pages_without_end_fail_the_start() {
    let mock = Mock::new(MODERN, Style::Json);
    let nameless = ["0"; 30_000].join(",");
    let named = [r#"{"name":"a"}"#; 30_000].join(",");
    mock.quirk(move |request, mcp| {
        let list = if request.at(&["params", "cursor"]).is_none() { &nameless } else { &named };
        let page = format!(r#"{{"tools":[{list}],"nextCursor":{}}}"#, request.id());
        (request.method() == "tools/list").then(|| mcp.send(&request.result(&page)))
    });
    assert_has(mock.proxy().refusal().await, "longer than 100000 tools");
}

#[tokio::test]
async fn a_page_that_fails_is_not_taken_for_the_end() {
    let mock = Mock::new(LEGACY, Style::Json);
    mock.quirk(|request, mcp| {
        let message = match request.at(&["params", "cursor"]) {
            Some(_) => request.error(-32602, "Invalid cursor"),
            None => request.result(r#"{"tools":[{"name":"echo"}],"nextCursor":"2"}"#),
        };
        (request.method() == "tools/list").then(|| mcp.send(&message))
    });
    assert_has(mock.proxy().refusal().await, "Invalid cursor");
}

#[tokio::test]
async fn a_server_without_the_method_has_no_tools() {
    for (revision, status) in [(MODERN, 404), (LEGACY, 200)] {
        let mock = Mock::new(revision, Style::Json);
        mock.once("tools/list", move |r, _| Response::json(status, &r.error(-32601, "Not found")));
        assert!(mock.connect().await.names().is_empty());
    }
}

#[tokio::test]
async fn an_announced_change_is_listed_and_reported() {
    for (revision, style) in KINDS {
        let mock = Mock::new(revision, style);
        mock.mcp().announces = true;
        let proxy = mock.connect().await;
        until(|| mock.mcp().stream.is_some()).await;
        // The second change comes after any listing that opening the stream caused.
        for name in ["first", "second"] {
            let changes = proxy.fleet.changes();
            mock.mcp().tools = tools(&[name]);
            mock.mcp().stream.as_ref().unwrap().message(&notification("tools/list_changed", "{}"));
            until(|| proxy.names() == [name]).await;
            assert!(changes.has_changed().unwrap());
        }
    }
}

#[tokio::test]
async fn a_change_made_while_the_stream_was_down_is_found() {
    for (revision, style) in KINDS {
        let mock = Mock::new(revision, style);
        mock.mcp().announces = true;
        let proxy = mock.connect().await;
        for name in ["first", "second"] {
            until(|| mock.mcp().stream.is_some()).await;
            mock.mcp().tools = tools(&[name]);
            mock.mcp().stream = None;
            until(|| proxy.names() == [name]).await;
        }
    }
}

#[tokio::test]
async fn changes_are_still_heard_in_a_renewed_session() {
    let mock = Mock::new(LEGACY, Style::Json);
    mock.mcp().announces = true;
    let proxy = mock.connect().await;
    until(|| mock.mcp().stream.is_some()).await;
    mock.mcp().session = None;
    mock.mcp().stream = None;
    until(|| mock.mcp().stream.is_some()).await;
    assert_eq!(mock.seen("GET").pop().unwrap().header("mcp-session-id"), Some("s2"));
    mock.mcp().tools = tools(&["new"]);
    mock.mcp().stream.as_ref().unwrap().message(&notification("tools/list_changed", "{}"));
    until(|| proxy.names() == ["new"]).await;
}

#[tokio::test]
async fn a_listing_that_fails_keeps_the_old_tools() {
    let mock = Mock::new(LEGACY, Style::Sse);
    let proxy = mock.connect().await;
    let before = proxy.known_tools().unwrap();
    mock.quirk(|r, _| (r.method() == "tools/list").then(|| Response::text(503, "")));
    let listings = mock.seen("tools/list").len();
    mock.mcp().stream.as_ref().unwrap().message(&notification("tools/list_changed", "{}"));
    until(|| mock.seen("tools/list").len() > listings).await;
    assert!(Arc::ptr_eq(&before, &proxy.announced_tools().await.unwrap()));
    proxy.echo().await.unwrap();
}

/// A server that has declared `capabilities`, and answers its other requests as `quirk` says.
fn declaring(
    capabilities: &'static str,
    mut quirk: impl FnMut(&Request) -> Option<String> + Send + 'static,
) -> Mock {
    let mock = Mock::new(MODERN, Style::Json);
    let welcome = format!(r#"{{"supportedVersions":["{MODERN}"],"capabilities":{capabilities}}}"#);
    mock.quirk(move |request, mcp| match request.method() {
        "server/discover" => Some(mcp.send(&request.result(&welcome))),
        _ => quirk(request).map(|message| mcp.send(&message)),
    });
    mock
}

#[tokio::test]
async fn a_cursor_that_stays_the_same_is_followed_while_it_brings_more() {
    let mut left = vec![("c", "null"), ("b", r#""more""#), ("a", r#""more""#)];
    let mock = declaring("{}", move |request| {
        let (name, next) = left.pop_if(|_| request.method() == "tools/list")?;
        Some(request.result(&format!(r#"{{"tools":{},"nextCursor":{next}}}"#, tools(&[name]))))
    });
    assert_eq!(mock.connect().await.names(), ["a", "b", "c"]);
}

#[tokio::test]
async fn a_server_that_ignores_the_cursor_has_each_item_listed_once() {
    let mock = declaring(r#"{"prompts":{},"resources":{}}"#, |request| {
        let items = match request.method() {
            "prompts/list" => r#""prompts":[{"name":"a"},{"name":"b"}]"#,
            "resources/list" => r#""resources":[{"name":"a","uri":"1"},{"name":"a","uri":"2"}]"#,
            "resources/templates/list" => {
                r#""resourceTemplates":[{"uriTemplate":"1"},{"uriTemplate":"2"}]"#
            }
            _ => return None,
        };
        Some(request.result(&format!(r#"{{{items},"nextCursor":""}}"#)))
    });
    let proxy = mock.proxy();
    for listing in [Listing::Prompts, Listing::Resources, Listing::Templates] {
        assert_eq!(proxy.list(listing).await.unwrap().len(), 2, "{listing:?}");
    }
}

#[tokio::test]
async fn a_list_may_have_100_000_items_and_not_one_more() {
    let mut counts = vec![100_001, 100_000];
    let mock = declaring(r#"{"prompts":{}}"#, move |request| {
        let items = vec!["{}"; counts.pop_if(|_| request.method() == "prompts/list")?].join(",");
        Some(request.result(&format!(r#"{{"prompts":[{items}]}}"#)))
    });
    let proxy = mock.proxy();
    assert_eq!(proxy.list(Listing::Prompts).await.unwrap().len(), 100_000);
    assert_has(proxy.list(Listing::Prompts).await.unwrap_err(), "longer than 100000 prompts");
}

#[tokio::test]
async fn only_a_server_that_declares_no_tools_may_refuse_to_list_them() {
    let refuse = |r: &Request| (r.method() == "tools/list").then(|| r.error(-32603, "No handler"));
    assert!(declaring(r#"{"prompts":{}}"#, refuse).connect().await.names().is_empty());
    let mock = declaring(r#"{"prompts":{},"tools":{}}"#, refuse);
    assert_has(mock.proxy().refusal().await, "No handler");
}

#[tokio::test]
async fn a_subscription_that_fails_for_a_moment_is_made_again() {
    let mock = Mock::new(MODERN, Style::Json);
    mock.mcp().announces = true;
    mock.once("subscriptions/listen", |r, _| Response::json(503, &r.error(-32603, "Busy")));
    let _proxy = mock.connect().await;
    until(|| mock.mcp().stream.is_some()).await;
    assert_eq!(mock.seen("subscriptions/listen").len(), 2);
}

#[tokio::test]
async fn a_list_that_was_read_is_announced_after_a_gap_in_the_subscription() {
    let both = r#"{"prompts":{"listChanged":true},"resources":{"listChanged":true}}"#;
    let mock = declaring(both, |request| {
        (request.method() == "resources/list").then(|| request.result(r#"{"resources":[]}"#))
    });
    let proxy = mock.connect().await;
    until(|| mock.mcp().stream.is_some()).await;
    proxy.list(Listing::Resources).await.unwrap();
    let mut changes = proxy.fleet.list_changes();
    mock.mcp().stream = None;
    assert_eq!(bounded(changes.recv()).await.unwrap().listing, Listing::Resources);
}
