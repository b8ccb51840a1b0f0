//! Telling a client how to get in: RFC 6750's challenges, and RFC 9728's metadata.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::{HOST, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse as _, Response};
use serde_json::json;

use super::Rejection;
use crate::PublicUrl;
use crate::answer::{self, Refusal};
use crate::service::Shared;

pub(crate) const METADATA: &str = "/.well-known/oauth-protected-resource";

impl Shared {
    /// The configured address, else the `Host` of this request, which has been checked.
    pub(crate) fn public_url(&self, headers: &HeaderMap) -> Option<PublicUrl> {
        let as_asked = || format!("http://{}", headers.get(HOST)?.to_str().ok()?).parse().ok();
        self.public.clone().or_else(as_asked)
    }

    /// The answer to a request whose token is missing or rejected.
    pub(super) fn challenge(&self, headers: &HeaderMap, rejection: Option<&Rejection>) -> Response {
        let message =
            rejection.map_or("Send Authorization: Bearer TOKEN.".into(), ToString::to_string);
        let (status, error) = match rejection {
            None => (StatusCode::UNAUTHORIZED, None),
            Some(Rejection::Invalid(_)) => (StatusCode::UNAUTHORIZED, Some("invalid_token")),
            // No scope is named, since none would help, and a client would ask for it in vain.
            Some(Rejection::Forbidden(_)) => (StatusCode::FORBIDDEN, Some("access_denied")),
            Some(Rejection::Unavailable(_)) => {
                let refusal = Refusal::new(StatusCode::SERVICE_UNAVAILABLE, &message);
                return ([(RETRY_AFTER, "10")], refusal).into_response();
            }
        };
        let verifier = self.auth.verifier.as_ref().filter(|_| status == StatusCode::UNAUTHORIZED);
        let scopes = verifier.map_or(&[][..], |verifier| &verifier.issuer.scopes);
        let bearer = bearer(self.metadata_url(headers).as_deref(), error, scopes);
        ([(WWW_AUTHENTICATE, bearer)], Refusal::new(status, &message)).into_response()
    }

    /// `None` without an issuer, as a client would then begin a login that leads nowhere.
    pub(crate) fn metadata_url(&self, headers: &HeaderMap) -> Option<String> {
        self.auth.verifier.as_ref()?;
        Some(format!("{}{METADATA}/mcp", self.public_url(headers)?))
    }

    /// `WWW-Authenticate` for a good token that lacks one of `scopes`.
    pub(crate) fn insufficient_scope(
        &self,
        metadata_url: Option<&str>,
        scopes: &[String],
    ) -> HeaderValue {
        // Some clients ask for just what is named, and would lose the scopes that they had.
        let usual = self.auth.verifier.iter().flat_map(|verifier| &verifier.issuer.scopes);
        let all = scopes.iter().chain(usual.filter(|scope| !scopes.contains(scope)));
        bearer(metadata_url, Some("insufficient_scope"), &all.cloned().collect::<Vec<_>>())
    }
}

fn bearer(metadata_url: Option<&str>, error: Option<&str>, scopes: &[String]) -> HeaderValue {
    let scope = Some(scopes.join(" ")).filter(|scope| !scope.is_empty());
    let parameters = [
        ("realm", Some("mcp")),
        ("error", error),
        ("scope", scope.as_deref()),
        ("resource_metadata", metadata_url),
    ];
    let parameters: Vec<_> = parameters
        .iter()
        .filter_map(|(name, value)| Some(format!("{name}={:?}", (*value)?)))
        .collect();
    let value = format!("Bearer {}", parameters.join(", "));
    value.try_into().unwrap_or(HeaderValue::from_static("Bearer"))
}

pub(crate) async fn metadata(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Response {
    let Some((verifier, public)) = shared.auth.verifier.as_ref().zip(shared.public_url(&headers))
    else {
        return Refusal::new(StatusCode::NOT_FOUND, "This gateway has no OAuth issuer.")
            .into_response();
    };
    let mut document = vec![
        ("resource", json!(public.endpoint())),
        ("resource_name", json!("Agent MCP Gateway")),
        ("authorization_servers", json!([verifier.issuer_name()])),
        ("bearer_methods_supported", json!(["header"])),
    ];
    let scopes = &verifier.issuer.scopes;
    document.extend((!scopes.is_empty()).then(|| ("scopes_supported", json!(scopes))));
    answer::json(StatusCode::OK, serde_json::Value::from_iter(document).to_string().into())
}
