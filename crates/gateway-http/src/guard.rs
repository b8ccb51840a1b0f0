//! `Host` and `Origin`: which sites may reach the service through a browser.

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::extract::State;
use axum::http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, ACCESS_CONTROL_REQUEST_HEADERS, HOST,
    ORIGIN, VARY,
};
use axum::http::{HeaderValue, Method, Request, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse as _, Response};
use gateway_core::policy::syntax::quoted;
use wildmatch::WildMatch;

use crate::answer::Refusal;
use crate::probes;
use crate::service::Shared;

/// The headers of ours that a browser would otherwise hide from a page.
const EXPOSED: &str = "Catalog-Ttl-Ms, ETag, Mcp-Session-Id, Retry-After, WWW-Authenticate";

/// The origin of a request that has passed the checks, if it names one.
pub(crate) struct Admitted(Option<HeaderValue>);

pub(crate) async fn layer(
    State(shared): State<Arc<Shared>>,
    request: axum::extract::Request,
    next: Next,
) -> Response {
    match admit(&shared, &request) {
        Err(refusal) => refusal.into_response(),
        Ok(admitted @ Admitted(Some(_))) if request.method() == Method::OPTIONS => {
            admitted.share(preflight(&request))
        }
        Ok(admitted) => admitted.share(next.run(request).await),
    }
}

pub(crate) fn admit<B>(shared: &Shared, request: &Request<B>) -> Result<Admitted, Refusal> {
    let header = request.headers().get(HOST).and_then(|host| host.to_str().ok());
    let host = header.or_else(|| Some(request.uri().authority()?.as_str())).unwrap_or_default();
    let forbidden = |what: &str, value: &str, advice: &str| {
        let message = format!("The {what} {} is not allowed. {advice}", quoted(value));
        Refusal::new(StatusCode::FORBIDDEN, &message)
    };
    if !is_ours(shared, host) && !probes::is_probe(request.uri().path()) {
        let advice = "Set GATEWAY_PUBLIC_URL, or add it to http.allowed_hosts in the settings.";
        return Err(forbidden("Host", host, advice));
    }
    let Some(value) = request.headers().get(ORIGIN) else {
        return Ok(Admitted(None));
    };
    let origin = String::from_utf8_lossy(value.as_bytes()).to_ascii_lowercase();
    let authority = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://"));
    let allowed = authority.is_some_and(|authority| authority.eq_ignore_ascii_case(host))
        || shared.public.as_ref().is_some_and(|public| public.origin == origin)
        || is_listed(&shared.gateway.settings().http.allowed_origins, &origin);
    if !allowed {
        return Err(forbidden(
            "Origin",
            &origin,
            "Add it to http.allowed_origins in the settings.",
        ));
    }
    Ok(Admitted(Some(value.clone())))
}

/// DNS rebinding needs a name, so an address is always accepted.
fn is_ours(shared: &Shared, host: &str) -> bool {
    let name = without_port(host);
    let bracketed = name.strip_prefix('[').and_then(|name| name.strip_suffix(']'));
    if name.parse::<Ipv4Addr>().is_ok()
        || bracketed.is_some_and(|address| address.parse::<std::net::Ipv6Addr>().is_ok())
        || name.eq_ignore_ascii_case("localhost")
        || shared.public.as_ref().is_some_and(|public| public.host.eq_ignore_ascii_case(name))
    {
        return true;
    }
    let host = host.to_ascii_lowercase();
    let listed = &shared.gateway.settings().http.allowed_hosts;
    is_listed(listed, &host) || is_listed(listed, without_port(&host))
}

fn without_port(host: &str) -> &str {
    let split = host.rsplit_once(':').filter(|(_, port)| port.bytes().all(|b| b.is_ascii_digit()));
    split.map_or(host, |(name, _)| name)
}

fn is_listed(patterns: &[String], value: &str) -> bool {
    patterns.iter().any(|pattern| {
        pattern == value || pattern.contains('*') && WildMatch::new(pattern).matches(value)
    })
}

fn preflight<B>(request: &Request<B>) -> Response {
    let allowed =
        [(ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE"), (ACCESS_CONTROL_MAX_AGE, "600")];
    let mut response = (StatusCode::NO_CONTENT, allowed).into_response();
    // Tools name their own `Mcp-Param-*` headers, so no fixed list would do.
    if let Some(asked) = request.headers().get(ACCESS_CONTROL_REQUEST_HEADERS) {
        response.headers_mut().insert(ACCESS_CONTROL_ALLOW_HEADERS, asked.clone());
    }
    response
}

impl Admitted {
    /// Lets the page that sent the request read `response`.
    pub(crate) fn share(self, mut response: Response) -> Response {
        if let Some(origin) = self.0 {
            let headers = response.headers_mut();
            headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(EXPOSED));
            headers.append(VARY, HeaderValue::from_static("Origin"));
        }
        response
    }
}
