//! The authorization code flow with PKCE, and logging out.

use std::collections::HashMap;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use sha2::{Digest as _, Sha256};

use super::challenge::{Challenge, Scopes, scopes, spaced};
use super::discovery::{Discovered, discover, lists, parse};
use super::record::{Attempt, Record, now};
use super::web::TIMEOUT;
use super::{Account, LoginError};
use crate::Failure;
use crate::transport::http::client::{Client, failure};

/// How long a person has to log in.
pub(super) const ATTEMPT_LIFE: Duration = Duration::from_secs(600);
/// Of one account. A further one replaces the oldest.
const MAX_ATTEMPTS: usize = 4;
const OFFLINE: &str = "offline_access";

impl Account {
    /// Begins a login, and returns the URL for the person to open within ten minutes. Their browser
    /// is then sent to `redirect_uri`, with a query for [`finish`](Self::finish) whose `state` is
    /// `label`, a dot and a random part.
    pub async fn begin(&self, redirect_uri: &str, label: &str) -> Result<String, LoginError> {
        if self.0.options.client_credentials {
            return Err(LoginError::unusable("it uses client credentials, which need no login"));
        }
        let seen = self.0.memory.lock().challenge.clone();
        let challenge = match seen {
            Some(challenge) => challenge,
            None => self.provoke().await.map_err(|why| LoginError::Unreachable(why.to_string()))?,
        };
        let (web, record) = (self.web().await, self.load().await?);
        let found = discover(self, &web, &challenge).await?;
        let issuer = &found.issuer;
        let page = issuer.authorization_endpoint.as_deref();
        let Some(page) = page.filter(|_| lists(&issuer.code_challenge_methods_supported, "S256"))
        else {
            return Err(LoginError::unusable(
                "its authorization server does not offer the code flow with PKCE (S256)",
            ));
        };
        let mut url = parse(page)?;
        web.check(&url).await?;
        let attempt = Attempt {
            state: format!("{label}.{}", random()?),
            verifier: random()?,
            expires_at: now() + ATTEMPT_LIFE.as_secs() * 1000,
            authority: self.authority(&web, &found, &record, Some(redirect_uri)).await?,
            sends_iss: issuer.authorization_response_iss_parameter_supported == Some(true),
            scopes: self.scopes_to_ask(&record, &challenge, &found),
        };
        url.query_pairs_mut().extend_pairs(request(&attempt, redirect_uri, &found));

        let (mut record, lock) = self.edit().await?;
        record.attempts.insert(0, attempt);
        record.attempts.truncate(MAX_ATTEMPTS);
        self.save(&mut record, &lock).await?;
        Ok(url.into())
    }

    /// Completes a login that any process on the same store began. `redirect` is the address that
    /// the browser was sent to, or only its query.
    pub async fn finish(&self, redirect: &str) -> Result<(), LoginError> {
        let query = query(redirect);
        let get = |name: &str| query.get(name).map(String::as_str);
        // Digests are compared, so that the time taken says nothing of the state.
        let state = Sha256::digest(get("state").unwrap_or_default());
        let position = |record: &Record| {
            let mut states = record.attempts.iter().map(|attempt| Sha256::digest(&attempt.state));
            states.position(|known| known == state).ok_or(LoginError::UnknownAttempt)
        };
        // Anyone can send a redirect, so a made-up one must not take the lock.
        position(&self.load().await?)?;
        let attempt = {
            let (mut record, lock) = self.edit().await?;
            let attempt = record.attempts.remove(position(&record)?);
            self.save(&mut record, &lock).await?;
            attempt
        };
        // RFC 9207. Not even an error is believed from another issuer.
        if get("iss").map_or(attempt.sends_iss, |iss| iss != attempt.authority.issuer) {
            return Err(LoginError::unusable(
                "the redirect's `iss` does not name the authorization server that was asked",
            ));
        }
        let Some(code) = get("code").filter(|_| get("error").is_none()) else {
            let detail = get("error_description").unwrap_or_default();
            return Err(LoginError::refused(get("error").unwrap_or("without a code"), detail));
        };
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", &attempt.verifier),
            ("redirect_uri", attempt.authority.redirect_uri.as_deref().unwrap_or_default()),
        ];
        let tokens = self.request_tokens(&attempt.authority, &grant).await?;

        let (mut record, lock) = self.edit().await?;
        record.wanted.retain(|scope| !attempt.scopes.contains(scope));
        (record.authority, record.tokens) = (Some(attempt.authority), Some(tokens));
        record.scopes = attempt.scopes;
        self.save(&mut record, &lock).await
    }

    /// Forgets the login, and revokes it where that is offered. Returns whether there was one.
    pub async fn logout(&self) -> Result<bool, LoginError> {
        let (record, lock) = self.edit().await?;
        self.0.store.remove(&self.0.key).await?;
        self.remember(None);
        drop(lock);
        let Some((authority, tokens)) = record.authority.zip(record.tokens) else {
            return Ok(false);
        };
        self.revoke(&authority, &tokens).await;
        Ok(true)
    }

    /// What a request without a token is told.
    async fn provoke(&self) -> Result<Challenge, Failure> {
        let request = Client::new(&self.0.remote).await?.request(Method::POST);
        let request = request
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json, text/event-stream")
            .body(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#);
        let response = request.timeout(TIMEOUT).send().await.map_err(failure)?;
        Ok(Challenge::of(&response).unwrap_or_default())
    }

    /// The configured or suggested scopes, with all that were asked for or demanded before.
    pub(super) fn scopes_to_ask(
        &self,
        record: &Record,
        challenge: &Challenge,
        found: &Discovered,
    ) -> Scopes {
        let (configured, none) = (scopes(&self.0.options.scopes), Scopes::new());
        let suggested = if record.scopes.is_empty() { &found.scopes } else { &none };
        let first = [&configured, &challenge.scopes].into_iter().find(|scopes| !scopes.is_empty());
        scopes(record.wanted.iter().chain(first.unwrap_or(suggested)).chain(&record.scopes))
    }
}

/// The query of the authorization request.
fn request(
    attempt: &Attempt,
    redirect_uri: &str,
    found: &Discovered,
) -> Vec<(&'static str, String)> {
    let mut query = vec![
        ("response_type", "code".to_owned()),
        ("client_id", attempt.authority.client.id.clone()),
        ("redirect_uri", redirect_uri.to_owned()),
        ("state", attempt.state.clone()),
        ("code_challenge", URL_SAFE_NO_PAD.encode(Sha256::digest(&attempt.verifier))),
        ("code_challenge_method", "S256".to_owned()),
        ("resource", attempt.authority.resource.clone()),
    ];
    let mut scopes = attempt.scopes.clone();
    // On its own, it would displace the scopes that an issuer grants by default.
    if !scopes.is_empty() && lists(&found.issuer.scopes_supported, OFFLINE) {
        scopes.insert(OFFLINE.to_owned());
    }
    // Without this, OpenID Connect ignores the wish for a refresh token.
    if scopes.contains(OFFLINE) {
        query.push(("prompt", "consent".to_owned()));
    }
    if !scopes.is_empty() {
        query.push(("scope", spaced(&scopes)));
    }
    query
}

fn query(redirect: &str) -> HashMap<String, String> {
    let redirect = redirect.trim().split('#').next().unwrap_or_default();
    let query = redirect.split_once('?').filter(|(before, _)| !before.contains('='));
    let query = query.map_or(redirect, |(_, query)| query);
    url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}

fn random() -> Result<String, LoginError> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| {
        LoginError::unusable(format!("no random numbers could be had: {error}"))
    })?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}
