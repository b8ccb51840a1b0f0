//! Who is calling: from a bearer token to a [`Caller`].

mod challenge;
mod issuer;
mod keys;
mod static_tokens;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::response::Response;
use gateway_core::Caller;
use gateway_core::config::Settings;
use sha2::{Digest as _, Sha256};

pub(crate) use self::challenge::{METADATA, metadata};
pub use self::issuer::Issuer;
pub(crate) use self::issuer::Verifier;
use self::static_tokens::StaticTokens;
use crate::service::Shared;

pub(crate) const ADMIN_SCOPE: &str = "admin";
pub(crate) const DEV_TOKEN: &str = "dev-token-1";
const MAX_TOKEN_BYTES: usize = 16 * 1024;

/// Tokens are compared and remembered by this alone.
type Digest = [u8; 32];

fn digest(token: &str) -> Digest {
    Sha256::digest(token).into()
}

/// A program's own way to tell who holds a token.
#[async_trait::async_trait]
pub trait Authenticator: Send + Sync + 'static {
    /// Runs for every request whose token is not in the settings, so it should remember its work.
    /// `None` leaves the token to the [`Issuer`], if there is one. Give the caller
    /// [scopes](Caller::scopes), even if none, or tools that require some are open to it.
    async fn authenticate(&self, token: &str) -> Result<Option<Caller>, Rejection>;
}

/// Why a token is not accepted. The client is shown the text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Rejection {
    /// It is forged, expired or meant for another service: 401.
    #[error("The token is not valid: {0}.")]
    Invalid(String),
    /// It is good, but its holder has no place here: 403.
    #[error("The token is valid, but {0}.")]
    Forbidden(String),
    /// It cannot be checked now: 503.
    #[error("The token cannot be checked now: {0}.")]
    Unavailable(String),
}

#[derive(Default)]
pub(crate) struct Auth {
    pub(crate) dev_mode: bool,
    pub(crate) custom: Option<Box<dyn Authenticator>>,
    pub(crate) verifier: Option<Arc<Verifier>>,
    pub(crate) anonymous: Caller,
    tokens: StaticTokens,
    /// Once the settings have had tokens, an edit that loses them must not open the service.
    had_tokens: AtomicBool,
}

impl Auth {
    /// Whether there is a way in that is safe beyond this machine.
    pub(crate) fn has_real_tokens(&self, settings: &Settings) -> bool {
        if settings.auth.required && !self.had_tokens.load(Relaxed) {
            self.had_tokens.store(true, Relaxed);
        }
        self.had_tokens.load(Relaxed) || self.custom.is_some() || self.verifier.is_some()
    }

    pub(crate) fn is_enabled(&self, settings: &Settings) -> bool {
        self.has_real_tokens(settings) || self.dev_mode
    }
}

impl Shared {
    /// The error is the challenge to answer with.
    pub(crate) async fn identify(&self, headers: &HeaderMap) -> Result<Caller, Response> {
        let settings = self.gateway.settings();
        if !self.auth.is_enabled(&settings) {
            return Ok(self.auth.anonymous.clone());
        }
        let Some(token) = bearer(headers) else { return Err(self.challenge(headers, None)) };
        let holder = self.holder(token, &settings).await;
        holder.map_err(|rejection| self.challenge(headers, Some(&rejection)))
    }

    async fn holder(&self, token: &str, settings: &Arc<Settings>) -> Result<Caller, Rejection> {
        if token.len() > MAX_TOKEN_BYTES {
            return Err(Rejection::Invalid(format!("it is over {MAX_TOKEN_BYTES} bytes")));
        }
        let (auth, digest) = (&self.auth, digest(token));
        if let Some(caller) = auth.tokens.holder(settings, &digest) {
            return Ok(caller);
        }
        if auth.dev_mode && token == DEV_TOKEN {
            return Ok(Caller::unrestricted().subject("dev").scopes([ADMIN_SCOPE]));
        }
        if let Some(custom) = &auth.custom
            && let Some(caller) = custom.authenticate(token).await?
        {
            return Ok(caller);
        }
        match &auth.verifier {
            Some(verifier) => verifier.holder(token, digest, self.gateway.policy()).await,
            None => Err(Rejection::Invalid("it is unknown".into())),
        }
    }
}

/// The token, if there is exactly one.
fn bearer(headers: &HeaderMap) -> Option<&str> {
    let mut values = headers.get_all(AUTHORIZATION).iter();
    let value = values.next().filter(|_| values.next().is_none())?;
    let (scheme, token) = value.to_str().ok()?.trim_ascii().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim_ascii())
}
