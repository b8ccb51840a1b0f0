//! Requests to an authorization server in the client's name.

use bytes::Bytes;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, StatusCode};
use serde_json::Value;
use url::form_urlencoded::{Serializer, byte_serialize};

use super::discovery::parse;
use super::record::{Authority, Tokens, now};
use super::web::read;
use super::{Account, LoginError, Mask};

const MAX_TOKEN_BYTES: usize = 32 * 1024;
/// A token is renewed with a quarter of its life left, or this much if that is less.
const MAX_MARGIN_MS: u64 = 60_000;

impl Account {
    /// Asks the token endpoint for tokens under this grant.
    pub(super) async fn request_tokens(
        &self,
        authority: &Authority,
        grant: &[(&str, &str)],
    ) -> Result<Tokens, LoginError> {
        let form = [grant, &[("resource", authority.resource.as_str())]].concat();
        let asked_at = now();
        let (status, body) = self.post_form(authority, &authority.token_endpoint, &form).await?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let text = |key| answer.get(key).and_then(Value::as_str).filter(|text| !text.is_empty());
        // GitHub, for one, refuses with status 200.
        if let Some(code) = text("error") {
            let sent =
                form.iter().filter(|(name, _)| name.starts_with("code") || name.ends_with("token"));
            let mask = Mask::new(sent.map(|(_, value)| *value).chain(self.secret(authority)));
            let detail = mask.text(text("error_description").unwrap_or_default());
            return Err(LoginError::refused(&mask.text(code), &detail));
        }
        let is_sendable = |token: &&str| {
            token.len() <= MAX_TOKEN_BYTES && token.bytes().all(|b| b.is_ascii_graphic())
        };
        let Some(access) = text("access_token").filter(is_sendable) else {
            let why = format!("the token endpoint answered HTTP {status} with no usable token");
            return Err(LoginError::unusable(why));
        };
        if text("token_type").is_some_and(|kind| kind.eq_ignore_ascii_case("dpop")) {
            return Err(LoginError::unusable("it gives DPoP tokens, which are not supported"));
        }
        let seconds = answer.get("expires_in").and_then(Value::as_f64);
        let seconds = seconds.or_else(|| text("expires_in")?.parse().ok());
        let life = seconds.filter(|seconds| *seconds > 0.0).map(|seconds| (seconds * 1e3) as u64);
        Ok(Tokens {
            access: access.to_owned(),
            refresh: text("refresh_token").map(str::to_owned),
            renew_at: life.map(|life| asked_at.saturating_add(life - MAX_MARGIN_MS.min(life / 4))),
            expires_at: life.map(|life| asked_at.saturating_add(life)),
        })
    }

    /// Tells the authorization server that the tokens are not wanted any more (RFC 7009).
    pub(super) async fn revoke(&self, authority: &Authority, tokens: &Tokens) {
        let Some(endpoint) = &authority.revocation_endpoint else { return };
        let token = tokens.refresh.as_ref().unwrap_or(&tokens.access);
        match self.post_form(authority, endpoint, &[("token", token)]).await {
            Ok((status, _)) if status.is_success() => {}
            Ok((status, _)) => tracing::warn!("a token was not revoked: HTTP {status}"),
            Err(error) => tracing::warn!("a token was not revoked: {error}"),
        }
    }

    fn secret<'a>(&'a self, authority: &'a Authority) -> Option<&'a str> {
        let options = &self.0.options;
        let configured = options.client_id.as_ref().and(options.client_secret.as_deref());
        configured.or(authority.client.secret.as_deref())
    }

    async fn post_form(
        &self,
        authority: &Authority,
        endpoint: &str,
        fields: &[(&str, &str)],
    ) -> Result<(StatusCode, Bytes), LoginError> {
        let (client, secret) = (&authority.client, self.secret(authority));
        let (mut fields, mut basic) = (fields.to_vec(), None);
        match secret {
            Some(secret) if !client.secret_in_form => basic = Some(secret),
            Some(secret) => fields.extend([("client_id", &*client.id), ("client_secret", secret)]),
            None => fields.push(("client_id", &client.id)),
        }
        let form = Serializer::new(String::new()).extend_pairs(fields).finish();
        let encoded = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
        let (web, endpoint) = (self.web().await, parse(endpoint)?);
        let response = web.send(Method::POST, &endpoint, |request| {
            let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
            match basic {
                Some(secret) => request.basic_auth(encoded(&client.id), Some(encoded(secret))),
                None => request,
            }
            .body(form)
        });
        read(response.await?).await
    }
}
