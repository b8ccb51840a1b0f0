//! What is stored for one login. Nothing here has `Debug`, since it all holds secrets.

use std::io;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::challenge::Scopes;
use super::{Account, LoginError, StoreLock};

const VERSION: u64 = 1;
/// Longer than any holder of the lock needs for its requests.
const LOCK_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    version: u64,
    /// Whom the tokens are from. It stays when they are gone.
    pub(super) authority: Option<Authority>,
    pub(super) tokens: Option<Tokens>,
    /// What the last login asked for.
    pub(super) scopes: Scopes,
    /// What the server has demanded since, for the next login to add.
    pub(super) wanted: Scopes,
    pub(super) attempts: Vec<Attempt>,
}

/// An authorization server, and who we are to it. Keeping them together means that a client's
/// credentials and refresh token can go only to their own issuer.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Authority {
    pub(super) issuer: String,
    pub(super) token_endpoint: String,
    pub(super) revocation_endpoint: Option<String>,
    pub(super) resource: String,
    pub(super) redirect_uri: Option<String>,
    pub(super) client: Client,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Client {
    pub(super) id: String,
    /// Only one that registration gave. A configured secret is not copied here.
    pub(super) secret: Option<String>,
    /// Whether a secret goes in the form, not in a header.
    pub(super) secret_in_form: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Tokens {
    pub(super) access: String,
    pub(super) refresh: Option<String>,
    /// In milliseconds since 1970, like every time here.
    pub(super) renew_at: Option<u64>,
    pub(super) expires_at: Option<u64>,
}

impl Tokens {
    pub(super) fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|time| time <= now())
    }

    pub(super) fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|time| time <= now())
    }
}

/// A login that waits for its redirect, which may come to another process.
#[derive(Serialize, Deserialize)]
pub(super) struct Attempt {
    pub(super) state: String,
    pub(super) verifier: String,
    pub(super) expires_at: u64,
    pub(super) authority: Authority,
    pub(super) sends_iss: bool,
    pub(super) scopes: Scopes,
}

pub(super) fn now() -> u64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    u64::try_from(elapsed.as_millis()).unwrap_or(u64::MAX)
}

impl Record {
    /// A damaged record counts as none, so that a login mends it. A newer one is left alone.
    fn parse(text: &str) -> io::Result<Self> {
        let value: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
        if value.get("version").and_then(|version| version.as_u64()) > Some(VERSION) {
            return Err(io::Error::other("a newer release of the gateway wrote it"));
        }
        Ok(serde_json::from_value(value).unwrap_or_default())
    }
}

impl Account {
    pub(super) async fn load(&self) -> Result<Record, LoginError> {
        let text = self.0.store.load(&self.0.key).await?;
        let mut record = text.as_deref().map(Record::parse).transpose()?.unwrap_or_default();
        record.attempts.retain(|attempt| attempt.expires_at > now());
        Ok(record)
    }

    /// The record, which nobody else changes while the lock is held.
    pub(super) async fn edit(&self) -> Result<(Record, StoreLock), LoginError> {
        let lock = tokio::time::timeout(LOCK_PATIENCE, self.0.store.lock(&self.0.key)).await;
        let lock = lock.map_err(|_| io::Error::other("another process keeps it locked"))??;
        Ok((self.load().await?, lock))
    }

    pub(super) async fn save(&self, record: &mut Record, _: &StoreLock) -> Result<(), LoginError> {
        record.version = VERSION;
        let text = serde_json::to_string_pretty(record).map_err(io::Error::other)?;
        self.0.store.save(&self.0.key, &text).await?;
        self.remember(record.tokens.as_ref());
        Ok(())
    }
}
