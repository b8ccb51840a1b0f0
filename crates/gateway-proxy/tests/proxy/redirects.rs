//! Redirects are followed only where the method and the credentials stay as they are.

use gateway_proxy::Remote;

use crate::mock::{Mock, Response, Site, Style};
use crate::support::{LEGACY, MODERN, Proxy, assert_has, call, spec};

fn with_key(url: String) -> Proxy {
    let mut remote = Remote::new(url);
    remote.headers = vec![("X-Key".into(), "k".into())];
    Proxy::start(spec(remote))
}

#[tokio::test]
async fn a_redirect_within_the_origin_keeps_the_body_and_the_headers() {
    for (revision, status) in [(MODERN, 307), (LEGACY, 308)] {
        let mock = Mock::new(revision, Style::Json);
        mock.quirk(move |r, _| (r.target == "/mcp").then(|| Response::redirect(status, "/mcp/")));
        assert_eq!(with_key(mock.url("/mcp")).run("echo", &call("[1]")).await.unwrap(), "[1]");
        let arrived = mock.seen("tools/call").pop().unwrap();
        assert_eq!((&*arrived.target, arrived.header("x-key")), ("/mcp/", Some("k")));
        assert_eq!(mock.mcp().calls, 1);
    }
}

#[tokio::test]
async fn a_redirect_to_another_origin_is_named_and_not_followed() {
    let other = Mock::new(MODERN, Style::Json);
    for status in [301, 302, 303, 307, 308] {
        let target = other.url("/mcp?ticket=hush");
        let site = Site::new(move |_| Response::redirect(status, &target));
        let refusal = with_key(site.url("/mcp")).refusal().await;
        assert_has(&refusal, &format!("HTTP {status}"));
        assert_has(refusal, &format!(": {}; set its \"url\"", other.url("/mcp")));
    }
    assert!(other.log().is_empty());
}

#[tokio::test]
async fn a_redirect_that_would_turn_a_post_into_a_get_is_not_followed() {
    for status in [301, 302, 303] {
        let site = Site::new(move |_| Response::redirect(status, "/new"));
        assert_has(with_key(site.url("/old")).refusal().await, &site.url("/new"));
        assert!(site.log().iter().all(|request| request.target == "/old"));
    }
}

#[tokio::test]
async fn a_redirect_loop_ends() {
    let site = Site::new(|_| Response::redirect(307, "/mcp"));
    assert_has(with_key(site.url("/mcp")).refusal().await, "HTTP 307");
}

#[tokio::test]
async fn five_redirects_are_followed_and_a_sixth_is_not() {
    let mock = Mock::new(MODERN, Style::Json);
    mock.quirk(|request, _| {
        let left: u32 = request.target.strip_prefix('/')?.parse().ok()?;
        Some(Response::redirect(307, &format!("/{}", left.checked_sub(1)?)))
    });
    with_key(mock.url("/5")).echo().await.unwrap();
    assert_has(with_key(mock.url("/6")).refusal().await, "HTTP 307");
}
