//! Access tokens from an OAuth issuer: each is verified once, and remembered until it expires.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use gateway_core::Caller;
use gateway_core::policy::Policy;
use gateway_core::proxy::oauth::published_keys;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Header, Validation, get_current_timestamp};
use parking_lot::Mutex;
use serde_json::Value;

use super::keys::{ALGORITHMS, Allowance, KeySet};
use super::{Digest, Rejection};

/// How soon a key that the issuer has withdrawn stops working.
const REFRESH: Duration = Duration::from_mins(5);
/// How far the issuer's clock may be ahead of ours. Expiry has no such allowance.
const SKEW_SECONDS: u64 = 30;
const MAX_REMEMBERED: usize = 50_000;
const MAX_SUBJECT_BYTES: usize = 256;

/// An OAuth 2.1 authorization server whose JWT access tokens are accepted. The `identity` section
/// of the rules maps their claims to a tenant and an agent.
#[derive(Debug, Clone)]
pub struct Issuer {
    url: String,
    audiences: Vec<String>,
    pub(super) scopes: Vec<String>,
}

impl Issuer {
    /// A token must have one of `audiences`. `url` uses `https`, unless it is on this machine.
    pub fn new(
        url: impl Into<String>,
        audiences: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            url: url.into(),
            audiences: audiences.into_iter().map(Into::into).collect(),
            scopes: Vec::new(),
        }
    }

    /// The scopes that clients are told to ask for at first.
    #[must_use]
    pub fn suggesting(self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { scopes: scopes.into_iter().map(Into::into).collect(), ..self }
    }
}

pub(crate) struct Verifier {
    pub(super) issuer: Issuer,
    known: Mutex<Known>,
    /// Held during a fetch, so that tokens with one new key cause one.
    fetching: Arc<tokio::sync::Mutex<Allowance>>,
}

#[derive(Default)]
struct Known {
    keys: Option<Arc<KeySet>>,
    /// The rules by which `callers` were admitted.
    policy: Weak<Policy>,
    /// Each with the second at which it expires.
    callers: HashMap<Digest, (Caller, u64)>,
    is_failing: bool,
}

impl Verifier {
    /// Fetches the keys now, and from time to time for as long as it exists.
    pub(crate) fn start(issuer: Issuer) -> Arc<Self> {
        let verifier = Arc::new(Self { issuer, known: Mutex::default(), fetching: Arc::default() });
        let (weak, mut first) =
            (Arc::downgrade(&verifier), verifier.fetching.clone().try_lock_owned().ok());
        tokio::spawn(async move {
            while let Some(verifier) = weak.upgrade() {
                verifier.fetch().await;
                drop((first.take(), verifier));
                tokio::time::sleep(REFRESH).await;
            }
        });
        verifier
    }

    /// As the issuer itself spells it, which clients compare exactly.
    pub(super) fn issuer_name(&self) -> String {
        self.known.lock().keys.as_ref().map_or(&self.issuer.url, |keys| &keys.issuer).clone()
    }

    pub(super) async fn holder(
        self: &Arc<Self>,
        token: &str,
        digest: Digest,
        policy: Arc<Policy>,
    ) -> Result<Caller, Rejection> {
        let now = get_current_timestamp();
        let remembered = {
            let known = self.known.lock();
            known
                .callers
                .get(&digest)
                .filter(|_| known.policy.as_ptr() == Arc::as_ptr(&policy))
                .cloned()
        };
        if let Some((caller, _)) = remembered.filter(|(_, expiry)| now < *expiry) {
            return Ok(caller);
        }
        let header = jsonwebtoken::decode_header(token)
            .ok()
            .filter(|header| ALGORITHMS.contains(&header.alg));
        let header =
            header.ok_or_else(|| invalid("it is not a JWT that is signed with a public key"))?;
        let keys = Box::pin(self.keys_for(&header)).await?;
        let claims = self.verify(token, &header, &keys)?;
        let expiry = claims.get("exp").and_then(Value::as_f64).unwrap_or_default() as u64;
        if expiry <= now {
            return Err(invalid("it has expired"));
        }
        let caller = admit(&claims, &policy)?;
        self.known.lock().remember(&keys, &policy, digest, (caller.clone(), expiry));
        Ok(caller)
    }

    async fn keys_for(self: &Arc<Self>, header: &Header) -> Result<Arc<KeySet>, Rejection> {
        let keys = || self.known.lock().keys.clone();
        let fitting = || keys().filter(|keys| keys.for_token(header).next().is_some());
        if let Some(keys) = fitting() {
            return Ok(keys);
        }
        let arrived = tokio::time::Instant::now();
        let mut allowance = self.fetching.clone().lock_owned().await;
        if fitting().is_none() && allowance.take(arrived) {
            // As a task, so that a client that hangs up does not waste the fetch.
            let verifier = self.clone();
            let _ = tokio::spawn(async move { (verifier.fetch().await, drop(allowance)) }).await;
        }
        fitting().ok_or_else(|| match self.known.lock().is_failing {
            true => Rejection::Unavailable("the issuer's keys could not be fetched".into()),
            false => invalid("its key is not one of the issuer's"),
        })
    }

    /// A fetch that fails leaves the keys as they were.
    async fn fetch(&self) {
        let fetched = published_keys(&self.issuer.url).await;
        let mut known = self.known.lock();
        known.is_failing = fetched.is_err();
        match fetched {
            Ok(fetched) if known.keys.as_ref().is_some_and(|old| old.published == fetched.keys) => {
            }
            Ok(fetched) => *known = Known { keys: Some(KeySet::new(fetched)), ..Known::default() },
            Err(why) => tracing::warn!("cannot fetch the OAuth issuer's keys: {why}"),
        }
    }

    fn verify(&self, token: &str, header: &Header, keys: &KeySet) -> Result<Value, Rejection> {
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.set_issuer(&[&keys.issuer]);
        validation.set_audience(&self.issuer.audiences);
        (validation.validate_nbf, validation.leeway) = (true, SKEW_SECONDS);
        for key in keys.for_token(header) {
            let why = match jsonwebtoken::decode(token, key, &validation)
                .map_err(|error| error.into_kind())
            {
                Ok(verified) => return Ok(verified.claims),
                Err(ErrorKind::InvalidSignature) => continue,
                Err(ErrorKind::ExpiredSignature) => "it has expired",
                Err(ErrorKind::ImmatureSignature) => "its time has not come",
                Err(ErrorKind::InvalidIssuer) => "it is from another issuer",
                Err(ErrorKind::InvalidAudience) => "it is for another audience",
                Err(ErrorKind::MissingRequiredClaim(claim)) => {
                    &format!("it lacks the claim `{claim}`")
                }
                Err(_) => "it is malformed",
            };
            return Err(invalid(why));
        }
        Err(invalid("its signature is wrong"))
    }
}

impl Known {
    fn remember(
        &mut self,
        keys: &Arc<KeySet>,
        policy: &Arc<Policy>,
        digest: Digest,
        caller: (Caller, u64),
    ) {
        if self.policy.as_ptr() != Arc::as_ptr(policy) {
            (self.policy, self.callers) = (Arc::downgrade(policy), HashMap::new());
        }
        if self.callers.len() >= MAX_REMEMBERED {
            let (now, mut room) = (get_current_timestamp(), 0..MAX_REMEMBERED / 2);
            self.callers.retain(|_, (_, expiry)| *expiry > now && room.next().is_some());
        }
        // The key may have been withdrawn meanwhile.
        if self.keys.as_ref().is_some_and(|current| Arc::ptr_eq(current, keys)) {
            self.callers.insert(digest, caller);
        }
    }
}

fn admit(claims: &Value, policy: &Policy) -> Result<Caller, Rejection> {
    // A token that is bound to its holder's key is not a bearer token, and we check no such proof.
    if claims.get("cnf").is_some() {
        return Err(invalid("it is bound to a key, which this gateway cannot check"));
    }
    let subject = match claims.get("sub") {
        None => None,
        Some(Value::String(name)) if (1..=MAX_SUBJECT_BYTES).contains(&name.len()) => Some(name),
        Some(_) => {
            return Err(invalid(&format!("`sub` is not a name of 1 to {MAX_SUBJECT_BYTES} bytes")));
        }
    };
    let admission = policy.admit(claims).map_err(|why| Rejection::Forbidden(why.to_string()))?;
    let scopes = match claims.get("scope").or(claims.get("scp")) {
        Some(Value::String(spaced)) => spaced.split_ascii_whitespace().collect(),
        Some(Value::Array(listed)) => listed.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    };
    let caller = Caller::bound(admission.agent).scopes(scopes);
    let caller = admission.tenant.into_iter().fold(caller, Caller::tenant);
    Ok(subject.into_iter().fold(caller, Caller::subject))
}

fn invalid(why: &str) -> Rejection {
    Rejection::Invalid(why.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_more_than_50_000_tokens_are_remembered_and_the_newest_always_is() {
        let keys = KeySet::new(serde_json::from_str(r#"{"keys": []}"#).unwrap());
        let policy = Arc::new(Policy::parse(r#"{"agents": {}}"#).unwrap());
        let mut known = Known { keys: Some(keys.clone()), ..Known::default() };
        let (caller, mut most) = (Caller::default(), 0);
        for number in 0..120_000_u32 {
            let mut digest = Digest::default();
            digest[..4].copy_from_slice(&number.to_le_bytes());
            known.remember(&keys, &policy, digest, (caller.clone(), u64::MAX));
            assert!(known.callers.contains_key(&digest));
            most = known.callers.len().max(most);
        }
        assert_eq!(most, 50_000);
    }
}
