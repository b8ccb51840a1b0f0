//! One login at one server, and the requests that use it.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::{RequestBuilder, Response};
use sha2::{Digest as _, Sha256};
use tokio::time::Instant;
use url::Url;

use super::challenge::{Challenge, scopes, spaced};
use super::record::Tokens;
use super::web::Web;
use super::{LoginError, Mask, TokenStore};
use crate::transport::http::client::failure;
use crate::{Failure, Remote};

/// How soon a logout by another process is noticed.
const RECHECK: Duration = Duration::from_secs(1);
/// How often one request is sent, each time with another token.
const MAX_SENDS: usize = 3;
/// A server may repeat a token some time after it was replaced.
const MASKED_TOKENS: usize = 4;

/// How to log in. The default asks the server, and registers a client if that is allowed.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// A client that is already registered with the authorization server.
    pub client_id: Option<String>,
    /// That client's secret, if it has one.
    pub client_secret: Option<String>,
    /// The URL of a client ID metadata document, for authorization servers that take one.
    pub client_metadata_url: Option<String>,
    /// Act as the client itself, with no person and no browser.
    pub client_credentials: bool,
    /// What to ask for at first, in place of what the server suggests. Others make another login.
    pub scopes: Vec<String>,
    /// What tokens are asked for, in place of what the server's metadata says.
    pub resource: Option<String>,
    /// The authorization server's metadata, in place of discovery. It may be at a private address.
    pub metadata_url: Option<String>,
    /// The loopback address that [`Account::login`] listens at, in place of any free port.
    pub redirect_uri: Option<String>,
    /// Whose login this is, where several people use one store.
    pub owner: String,
}

/// One person's login at one server. Clones share it.
#[derive(Clone)]
pub struct Account(pub(super) Arc<Inner>);

pub(super) struct Inner {
    pub(super) remote: Remote,
    pub(super) url: Url,
    pub(super) metadata_url: Option<Url>,
    pub(super) options: Options,
    pub(super) store: Arc<dyn TokenStore>,
    pub(super) key: String,
    pub(super) memory: Mutex<Memory>,
    /// Requests queue here, so that only one of them waits for the store's lock.
    pub(super) renewing: tokio::sync::Mutex<()>,
}

/// What this process knows, besides the store.
#[derive(Default)]
pub(super) struct Memory {
    pub(super) tokens: Option<Arc<Tokens>>,
    read_at: Option<Instant>,
    recent: VecDeque<String>,
    mask: Mask,
    pub(super) challenge: Option<Challenge>,
    /// Why a login is needed, if one is.
    pub(super) need: Option<Arc<str>>,
    /// When the server was last found to have no OAuth metadata.
    pub(super) not_offered: Option<Instant>,
    /// When a renewal last failed or did not help, and why.
    pub(super) setback: Option<(Instant, Failure)>,
}

impl Account {
    /// The login for `remote` in `store`. Nothing is read or sent yet.
    pub fn new(
        remote: &Remote,
        options: Options,
        store: Arc<dyn TokenStore>,
    ) -> Result<Self, LoginError> {
        let parse = |url: &str| {
            Url::parse(url)
                .map_err(|why| LoginError::unusable(format!("a URL is not valid: {why}")))
        };
        let url = parse(&remote.url)?;
        let metadata_url = options.metadata_url.as_deref().map(parse).transpose()?;
        let Options { client_id, client_credentials, resource, owner, .. } = &options;
        let identity =
            serde_json::json!([url.as_str(), client_id, client_credentials, resource, owner]);
        // A login keeps all that it ever asked for, so one with other scopes must be another.
        let key = Sha256::digest(identity.to_string() + &spaced(&scopes(&options.scopes)));
        Ok(Self(Arc::new(Inner {
            remote: Remote { account: None, ..remote.clone() },
            url,
            metadata_url,
            options,
            store,
            key: key.iter().map(|byte| format!("{byte:02x}")).collect(),
            memory: Mutex::default(),
            renewing: tokio::sync::Mutex::default(),
        })))
    }

    /// Whether the store holds tokens, which the server may yet refuse.
    pub async fn is_logged_in(&self) -> Result<bool, LoginError> {
        let tokens = self.load().await?.tokens;
        self.remember(tokens.as_ref());
        Ok(tokens.is_some())
    }

    /// Why a request has failed for want of a login, unless a new one has been seen since.
    pub fn need(&self) -> Option<Arc<str>> {
        self.0.memory.lock().need.clone()
    }

    pub(super) async fn web(&self) -> Web {
        Web::trusting(&self.0.url, self.0.metadata_url.as_ref()).await
    }

    /// Notes what the store holds.
    pub(super) fn remember(&self, tokens: Option<&Tokens>) {
        let mut memory = self.0.memory.lock();
        if let Some(new) = tokens.filter(|tokens| memory.recent.front() != Some(&tokens.access)) {
            memory.recent.push_front(new.access.clone());
            memory.recent.truncate(MASKED_TOKENS);
            memory.mask = Mask::new(memory.recent.iter().map(String::as_str));
            (memory.need, memory.setback) = (None, None);
        }
        (memory.tokens, memory.read_at) = (tokens.cloned().map(Arc::new), Some(Instant::now()));
    }

    /// Sends a request with the token, and again if the server refuses that and there is a better.
    pub(crate) async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let mut tokens = self.current().await?;
        let mut sends = 0;
        loop {
            let Some(mut copy) = request.try_clone() else {
                return request.send().await.map_err(failure);
            };
            if let Some(tokens) = &tokens {
                copy = copy.bearer_auth(&tokens.access);
            }
            let mut response = copy.send().await.map_err(failure)?;
            sends += 1;
            if let Some(challenge) = Challenge::of(&response) {
                let better = Box::pin(self.answer(challenge, tokens.clone(), sends == MAX_SENDS));
                if let Some(better) = better.await? {
                    tokens = Some(better);
                    continue;
                }
            }
            let memory = self.0.memory.lock();
            if !memory.recent.is_empty() {
                response.extensions_mut().insert(memory.mask.clone());
            }
            return Ok(response);
        }
    }

    /// The tokens to send. A server that has never had any costs one look at the store.
    async fn current(&self) -> Result<Option<Arc<Tokens>>, Failure> {
        let (mut tokens, is_stale) = {
            let memory = self.0.memory.lock();
            let is_old = |at: Instant| memory.tokens.is_some() && at.elapsed() >= RECHECK;
            (memory.tokens.clone(), memory.read_at.is_none_or(is_old))
        };
        if is_stale {
            // A store that cannot be read matters only once the server refuses us.
            if Box::pin(self.is_logged_in()).await.is_err() {
                self.remember(tokens.as_deref());
            }
            tokens = self.0.memory.lock().tokens.clone();
        }
        match tokens {
            // While it is still good, only one request waits for the issuer.
            Some(good)
                if good.is_due() && !good.has_expired() && self.0.renewing.try_lock().is_err() =>
            {
                Ok(Some(good))
            }
            Some(due) if due.is_due() && self.can_renew(&due) => {
                match Box::pin(self.renew(Some(due.clone()), None)).await {
                    Err(_) if !due.has_expired() && self.0.memory.lock().tokens.is_some() => {
                        Ok(Some(due))
                    }
                    renewed => renewed.map(Some),
                }
            }
            tokens => Ok(tokens),
        }
    }

    pub(super) fn can_renew(&self, tokens: &Tokens) -> bool {
        tokens.refresh.is_some() || self.0.options.client_credentials
    }
}

impl fmt::Debug for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Account").finish_non_exhaustive()
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").field("client_id", &self.client_id).finish_non_exhaustive()
    }
}
