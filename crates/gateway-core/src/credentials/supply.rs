//! The credentials of one server for one bearer: fetched, kept, and read again when they are due.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use gateway_config::{Credential, CredentialScope};
use gateway_policy::syntax::quoted;
use gateway_proxy::{CredentialSupply, Credentials, Outdated};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use super::CredentialError::{self, Missing, Unavailable};
use super::{Bearer, CredentialRequest, CredentialSource, sources};
use crate::redact::{Held, Redactor};

/// Time for a person to unlock a password manager.
const PATIENCE: Duration = Duration::from_secs(30);
/// A server that keeps restarting must not keep a password manager asking.
const GOOD_FOR_A_START: Duration = Duration::from_mins(1);
/// A server may repeat a value some time after it was replaced.
const FORMER_VALUES: usize = 4;

pub(super) struct Supply {
    server: String,
    bearer: Bearer,
    redactor: Arc<Redactor>,
    parts: Vec<Part>,
}

struct Part {
    credential: Credential,
    source: Arc<dyn CredentialSource>,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    value: Option<(String, Instant)>,
    secrets: VecDeque<Held>,
}

impl Supply {
    pub(super) fn new(
        server: &str,
        bearer: Bearer,
        credentials: Vec<(Credential, Arc<dyn CredentialSource>)>,
        redactor: Arc<Redactor>,
    ) -> Self {
        let part = |(credential, source)| Part { credential, source, kept: Mutex::default() };
        let parts = credentials.into_iter().map(part).collect();
        Self { server: server.to_owned(), bearer, redactor, parts }
    }

    /// With its prefix. The source is asked if the last value is older than `max_age`.
    async fn value(&self, part: &Part, max_age: Duration) -> Result<String, CredentialError> {
        let mut kept = part.kept.lock().await;
        let fresh = kept.value.clone().filter(|(_, fetched)| fetched.elapsed() < max_age);
        let value = match fresh {
            Some((value, _)) => value,
            None => self.renew(part, &mut kept).await?,
        };
        Ok(part.credential.prefix.clone() + &value)
    }

    async fn renew(&self, part: &Part, kept: &mut Kept) -> Result<String, CredentialError> {
        let fetched = self.ask_source(part).await;
        let value =
            fetched.inspect_err(|why| drop(kept.value.take_if(|_| matches!(why, Missing(_)))))?;
        if kept.value.as_ref().is_none_or(|(old, _)| *old != value) {
            let (redactor, secret) = (self.redactor.clone(), value.clone());
            let learnt = tokio::task::spawn_blocking(move || redactor.learn_credential(&secret));
            let held = learnt.await.map_err(|why| Unavailable(why.to_string()))?;
            if held.is_empty() {
                let (server, name) = (&self.server, &part.credential.name);
                tracing::warn!("{server}: the credential {name} is too short to be redacted");
            }
            kept.secrets.push_front(held);
            kept.secrets.truncate(FORMER_VALUES + 1);
        }
        kept.value = Some((value.clone(), Instant::now()));
        Ok(value)
    }

    async fn ask_source(
        &self,
        Part { credential, source, .. }: &Part,
    ) -> Result<String, CredentialError> {
        let request = CredentialRequest {
            server: &self.server,
            name: &credential.name,
            tenant: self
                .bearer
                .tenant
                .as_deref()
                .filter(|_| credential.per >= CredentialScope::Tenant),
            subject: self
                .bearer
                .subject
                .as_deref()
                .filter(|_| credential.per > CredentialScope::Tenant),
        };
        match credential.per {
            CredentialScope::Tenant if request.tenant.is_none() => {
                Err(Missing("there is no tenant".into()))
            }
            CredentialScope::Subject if request.subject.is_none() => {
                Err(Missing("there is no subject".into()))
            }
            _ => Ok(()),
        }?;
        let late =
            |_| Unavailable(format!("its source gave no answer in {} s", PATIENCE.as_secs()));
        match timeout(PATIENCE, source.fetch(&request)).await.map_err(late)??.trim() {
            "" => Err(Missing("it is empty".into())),
            value if value.len() > sources::MAX_BYTES => Err(sources::too_large()),
            value => Ok(value.to_owned()),
        }
    }
}

#[async_trait::async_trait]
impl CredentialSupply for Supply {
    async fn fetch(&self) -> Result<Credentials, String> {
        let mut pairs = Vec::new();
        for part in &self.parts {
            let Credential { name, refresh, .. } = &part.credential;
            let value = self.value(part, refresh.unwrap_or(GOOD_FOR_A_START)).await;
            let lacking = |why| format!("it lacks the credential {}: {why}", quoted(name));
            pairs.push((name.clone(), value.map_err(lacking)?));
        }
        Ok(pairs.into_iter().collect())
    }

    async fn outdated(&self, current: &Credentials) -> Outdated {
        let follow = async |part: &Part| {
            let Credential { name, refresh, .. } = &part.credential;
            let (Some(period), mut is_failing) = (*refresh, false) else {
                return std::future::pending().await;
            };
            loop {
                sleep(period).await;
                match self.value(part, period).await {
                    Ok(value) if current.get(name) == Some(&value) => is_failing = false,
                    Ok(_) => return Outdated::Replaced,
                    Err(Missing(_)) => return Outdated::Withdrawn,
                    Err(why) if !std::mem::replace(&mut is_failing, true) => {
                        tracing::warn!("{} goes on with its last {name}: {why}", self.server);
                    }
                    Err(_) => {}
                }
            }
        };
        let followed: Vec<_> = self.parts.iter().map(|part| Box::pin(follow(part))).collect();
        futures_util::future::select_all(followed).await.0
    }
}

impl fmt::Debug for Supply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Supply").field("server", &self.server).finish_non_exhaustive()
    }
}
