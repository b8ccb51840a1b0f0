//! Getting a better token without a person, and saying so when that takes one.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::challenge::{Challenge, scopes, spaced};
use super::discovery::discover;
use super::record::{Record, Tokens};
use super::{Account, LoginError, StoreLock};
use crate::Failure;

/// How long the authorization server is left alone after a renewal that failed or did not help.
const PAUSE: Duration = Duration::from_secs(2);
/// How long it is believed that a server has no OAuth metadata.
const NOT_OFFERED_FOR: Duration = Duration::from_secs(30);

impl Account {
    /// Other tokens to try after `sent` met this challenge. `None` if it is not about OAuth.
    pub(super) async fn answer(
        &self,
        mut challenge: Challenge,
        sent: Option<Arc<Tokens>>,
        is_last: bool,
    ) -> Result<Option<Arc<Tokens>>, Failure> {
        // Scopes are shown in errors.
        challenge
            .scopes
            .retain(|scope| sent.as_ref().is_none_or(|sent| !scope.contains(&sent.access)));
        challenge.lacks_scope &= sent.is_some();
        self.0.memory.lock().challenge = Some(challenge.clone());
        if is_last {
            let failure = self.login_required("it refuses the token that it was given");
            self.0.memory.lock().setback = Some((Instant::now(), failure.clone()));
            return Err(failure);
        }
        if sent.is_none() && !self.0.options.client_credentials {
            let is_logged_in = self.is_logged_in().await;
            if !matches!(is_logged_in, Ok(true)) {
                if !self.is_offered(&challenge).await {
                    return Ok(None);
                }
                is_logged_in.map_err(no_token)?;
                return Err(self.login_required("nobody has logged in"));
            }
        }
        self.renew(sent, Some(challenge)).await.map(Some)
    }

    /// Tells a server that wants a login from one that wants a key in a header.
    async fn is_offered(&self, challenge: &Challenge) -> bool {
        let (not_offered, known) = {
            let memory = self.0.memory.lock();
            (memory.not_offered, memory.need.is_some())
        };
        if known || challenge.metadata.is_some() || self.0.options.client_id.is_some() {
            return true;
        }
        if not_offered.is_some_and(|at| at.elapsed() < NOT_OFFERED_FOR) {
            return false;
        }
        let offered = discover(self, &self.web().await, challenge).await.is_ok();
        self.0.memory.lock().not_offered = (!offered).then(Instant::now);
        offered
    }

    /// Tokens other than `old`. The work outlives its caller: a refresh that was given up halfway
    /// would lose the only refresh token that is still good.
    pub(super) async fn renew(
        &self,
        old: Option<Arc<Tokens>>,
        challenge: Option<Challenge>,
    ) -> Result<Arc<Tokens>, Failure> {
        let account = self.clone();
        let renewal = tokio::spawn(async move {
            let _turn = account.0.renewing.lock().await;
            account.replace(old.as_deref(), challenge).await.map(Arc::new)
        });
        renewal.await.map_err(|_| Failure::unavailable("it was stopped"))?
    }

    async fn replace(
        &self,
        old: Option<&Tokens>,
        challenge: Option<Challenge>,
    ) -> Result<Tokens, Failure> {
        let (mut record, lock) = self.edit().await.map_err(no_token)?;
        self.remember(record.tokens.as_ref());
        // Another request, or another process, may have done it meanwhile.
        let is_other = |tokens: &&Tokens| {
            old.is_none_or(|old| (&old.access, old.renew_at) != (&tokens.access, tokens.renew_at))
        };
        if let Some(other) = record.tokens.as_ref().filter(is_other).filter(|t| !t.has_expired()) {
            return Ok(other.clone());
        }
        if let Some(challenge) = challenge.as_ref().filter(|challenge| challenge.lacks_scope) {
            self.widen(&mut record, &lock, challenge).await?;
        }
        let setback = self.0.memory.lock().setback.clone();
        if let Some((_, failure)) = setback.filter(|(at, _)| at.elapsed() < PAUSE) {
            return Err(failure);
        }
        let renewed = if self.0.options.client_credentials {
            self.as_client(&mut record, challenge).await.map_err(no_token)
        } else {
            self.refresh(&mut record, &lock).await
        };
        let tokens = renewed.inspect_err(|failure| {
            self.0.memory.lock().setback = Some((Instant::now(), failure.clone()));
        })?;
        record.tokens = Some(tokens.clone());
        self.save(&mut record, &lock).await.map_err(no_token)?;
        Ok(tokens)
    }

    /// Notes the scopes that the server demands. Asking twice for the same would never end.
    async fn widen(
        &self,
        record: &mut Record,
        lock: &StoreLock,
        challenge: &Challenge,
    ) -> Result<(), Failure> {
        let demanded = spaced(&challenge.scopes);
        if challenge.scopes.is_subset(&record.scopes) {
            return Err(Failure::unavailable(format!(
                "it demands the scope {demanded:?}, which the login asked for and did not get; \
                 ask whoever runs it for that access"
            )));
        }
        record.wanted = scopes(challenge.scopes.iter().chain(&record.wanted));
        if self.0.options.client_credentials {
            return Ok(());
        }
        self.save(record, lock).await.map_err(no_token)?;
        Err(self.login_required(&format!("this takes the further scope {demanded:?}")))
    }

    async fn refresh(&self, record: &mut Record, lock: &StoreLock) -> Result<Tokens, Failure> {
        let Some((authority, old)) = record.authority.as_ref().zip(record.tokens.as_ref()) else {
            return Err(self.login_required("nobody has logged in"));
        };
        let Some(refresh) = &old.refresh else {
            return Err(self.login_required("the last one has expired"));
        };
        let grant = [("grant_type", "refresh_token"), ("refresh_token", refresh)];
        let error = match self.request_tokens(authority, &grant).await {
            Ok(new) => {
                return Ok(Tokens { refresh: new.refresh.or_else(|| old.refresh.clone()), ..new });
            }
            Err(error) => error,
        };
        let code = match &error {
            LoginError::Refused { code, .. } => code.as_str(),
            LoginError::Unusable(_) => "",
            _ => return Err(no_token(error)),
        };
        match code {
            "server_error" | "temporarily_unavailable" | "slow_down" => Err(no_token(error)),
            // A wrong secret in the configuration can be mended without a new login.
            "invalid_client" if self.0.options.client_id.is_some() => Err(no_token(error)),
            "invalid_grant" | "invalid_client" => {
                record.tokens = None;
                self.save(record, lock).await.map_err(no_token)?;
                Err(self.login_required(&format!("the last one has ended, for {error}")))
            }
            // Issuers have codes of their own for a dead token. It is kept in case this is not one.
            _ => Err(self.login_required(&format!("the last one cannot be renewed, for {error}"))),
        }
    }

    /// The client credentials grant.
    async fn as_client(
        &self,
        record: &mut Record,
        challenge: Option<Challenge>,
    ) -> Result<Tokens, LoginError> {
        let authority = match (&record.authority, challenge) {
            (Some(known), None) => known.clone(),
            (_, challenge) => {
                let (web, challenge) = (self.web().await, challenge.unwrap_or_default());
                let found = discover(self, &web, &challenge).await?;
                record.scopes = self.scopes_to_ask(record, &challenge, &found);
                record.wanted.clear();
                self.authority(&web, &found, record, None).await?
            }
        };
        let scope = spaced(&record.scopes);
        let mut grant = vec![("grant_type", "client_credentials")];
        grant.extend((!scope.is_empty()).then_some(("scope", scope.as_str())));
        let tokens = self.request_tokens(&authority, &grant).await?;
        record.authority = Some(authority);
        Ok(tokens)
    }

    fn login_required(&self, why: &str) -> Failure {
        if self.0.options.client_credentials {
            return Failure::unavailable(why);
        }
        Failure::LoginRequired(self.0.memory.lock().need.insert(why.into()).clone())
    }
}

fn no_token(error: LoginError) -> Failure {
    Failure::unavailable(format!("no token could be had: {error}"))
}
