//! What a user reads when a URL does not lead to a working server.

use gateway_proxy::{Failure, Remote};

use crate::mock::{KINDS, Mock, Request, Response, Site, Style};
use crate::support::{LEGACY, MODERN, Proxy, assert_has, spec};

const PAGE: &str = "<!DOCTYPE html>\n<html><head><style>p{}</style><TITLE> Sign in </TITLE></head>";

/// A proxy with a credential in every place that can hold one.
fn with_secrets(site: &Site) -> Proxy {
    let url = site.url("/s/SECRET-in-the-path-01/mcp?k=SECRET%2Bquery");
    let mut remote = Remote::new(url.replace("://", "://me:SECRET-password@"));
    remote.headers = vec![
        ("X-Auth".into(), "Bearer SECRET-token".into()),
        ("Cookie".into(), "a=1; sid=SECRET-cookie".into()),
    ];
    Proxy::start(spec(remote))
}

fn everything_in(request: &Request) -> String {
    let headers = ["x-auth", "cookie", "authorization"].map(|name| request.header(name).unwrap());
    format!("refused {} {} SECRET+query SECRET-password", request.target, headers.join(" "))
}

#[track_caller]
fn assert_concealed(text: &str) {
    assert_has(text, "Bearer [REDACTED] a=1; sid=[REDACTED] Basic [REDACTED]");
    assert!(!text.contains("SECRET"), "{text}");
}

#[tokio::test]
async fn a_failed_start_gives_the_status_and_what_the_server_said() {
    let cases = [
        (
            401,
            "bad token",
            r#"401 Unauthorized: bad token; check the credentials in its "headers""#,
        ),
        (403, "", r#"403 Forbidden; check the credentials in its "headers""#),
        (404, "nothing here\n", "404 Not Found: nothing here"),
        (429, "slow down", "429 Too Many Requests: slow down"),
        (500, "oops", "500 Internal Server Error: oops"),
        (502, PAGE, r#"502 Bad Gateway: an HTML page titled "Sign in""#),
        (503, "<html></title>down<title>", "503 Service Unavailable: an HTML page"),
    ];
    for (status, body, expected) in cases {
        for path in ["/mcp", "/sse"] {
            let site = Site::new(move |_| Response::text(status, body));
            let refusal = Proxy::at(&site.url(path)).refusal().await;
            assert_eq!(refusal, format!("it answered HTTP {expected}"));
        }
    }
}

#[tokio::test]
async fn a_web_page_is_called_one() {
    let site = Site::new(|_| Response::new(200, "text/html", PAGE));
    let refusal = Proxy::at(&site.url("/")).refusal().await;
    assert_has(refusal, r#"not an MCP message: an HTML page titled "Sign in""#);
    assert_eq!(Proxy::at(&site.url("/sse")).refusal().await, "it is not an MCP server");
}

#[tokio::test]
async fn an_unusable_answer_to_a_call_is_explained_and_the_next_call_works() {
    let cases = [
        (PAGE, "an HTML page"),
        ("", "the response is empty"),
        ("OK", "not an MCP message: OK"),
        (r#"{"id":ID,"result":{"a":NaN}}"#, "not valid JSON"),
        (r#"{"id":999,"result":{}}"#, "does not answer the request"),
        (r#"{"id":null,"error":{"code":-32700,"message":"Parse error"}}"#, "Parse error"),
    ];
    for revision in [MODERN, LEGACY] {
        let mock = Mock::new(revision, Style::Json);
        let proxy = mock.proxy();
        for (body, expected) in cases {
            mock.once("tools/call", |r, _| Response::json(200, &body.replace("ID", r.id())));
            let failure = proxy.echo().await.unwrap_err();
            assert!(matches!(failure, Failure::BadReply(_)), "{failure:?}");
            assert_has(failure, expected);
            proxy.echo().await.unwrap();
        }
    }
}

#[tokio::test]
async fn a_long_error_is_cut() {
    let site = Site::new(|_| Response::text(500, &"word ".repeat(10_000)));
    let refusal = Proxy::at(&site.url("/mcp")).refusal().await;
    assert!(refusal.len() < 600 && refusal.ends_with("… (49999 bytes)"), "{refusal}");
}

#[tokio::test]
async fn credentials_that_a_server_repeats_at_the_start_are_concealed() {
    for status in [200, 401, 403, 404, 500] {
        let site = Site::new(move |request| Response::text(status, &everything_in(request)));
        assert_concealed(&with_secrets(&site).refusal().await);
    }
    let site = Site::new(|request| Response::json(200, &request.error(1, &everything_in(request))));
    assert_concealed(&with_secrets(&site).refusal().await);
}

#[tokio::test]
async fn credentials_that_a_server_repeats_in_a_call_are_concealed() {
    for (revision, style) in KINDS {
        let mock = Mock::new(revision, style);
        let proxy = with_secrets(&mock);
        for status in [400, 401, 500] {
            mock.once("tools/call", move |r, _| Response::text(status, &everything_in(r)));
            assert_concealed(&proxy.echo().await.unwrap_err().to_string());
        }
        assert!(!format!("{:?}", *proxy).contains("SECRET"));
    }
}

#[tokio::test]
async fn an_unreachable_or_invalid_url_is_not_quoted() {
    let site = Site::new(|_| Response::HangUp);
    site.stop().await;
    let cases = [
        (site.url("/mcp?k=hush"), "cannot connect"),
        (site.url("/hush").replace("http", "ftp"), "scheme"),
        ("hush".to_owned(), "its URL is not valid"),
    ];
    for (url, expected) in cases {
        let refusal = Proxy::at(&url).refusal().await;
        assert_has(&refusal, expected);
        assert!(!refusal.contains("hush"), "{refusal}");
    }
}

#[tokio::test]
async fn the_pause_that_a_server_asks_for_is_passed_on() {
    let mock = Mock::new(MODERN, Style::Json);
    mock.once("tools/call", |_, _| Response::text(429, "").header("retry-after", "120"));
    let failure = mock.proxy().echo().await.unwrap_err().to_string();
    assert_eq!(failure, "it answered HTTP 429 Too Many Requests; it asks for a pause of 120 s");
}

#[tokio::test]
async fn a_login_that_the_url_encodes_is_concealed_as_it_was_sent() {
    let site = Site::new(|request| {
        Response::text(401, &format!("p@ss/w0rd in {}", request.header("authorization").unwrap()))
    });
    let refusal =
        Proxy::at(&site.url("/mcp").replace("://", "://me:p%40ss%2Fw0rd@")).refusal().await;
    assert_has(refusal, ": [REDACTED] in Basic [REDACTED];");
}
