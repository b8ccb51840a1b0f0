//! An issuer's signing keys, and when they are fetched again.

use std::sync::Arc;
use std::time::Duration;

use gateway_core::proxy::oauth::PublishedKeys;
use jsonwebtoken::Algorithm::{
    self, ES256, ES384, EdDSA, PS256, PS384, PS512, RS256, RS384, RS512,
};
use jsonwebtoken::{DecodingKey, Header};
use serde_json::Value;
use tokio::time::Instant;

/// Never `none`, and never one whose key is a shared secret, which a public key could pass for.
pub(super) const ALGORITHMS: [Algorithm; 9] =
    [RS256, RS384, RS512, PS256, PS384, PS512, ES256, ES384, EdDSA];
const MAX_KEYS: usize = 100;
/// Unknown keys may cause this many fetches at once, and then one more in each such period.
const BURST: u32 = 3;
const PERIOD: Duration = Duration::from_secs(10);

pub(super) struct KeySet {
    /// What tokens must have as `iss`.
    pub(super) issuer: String,
    pub(super) published: Vec<Value>,
    keys: Vec<Key>,
}

struct Key {
    id: Option<String>,
    algorithm: Option<Algorithm>,
    key: DecodingKey,
}

impl KeySet {
    /// A key of a kind that we do not know is passed over.
    pub(super) fn new(published: PublishedKeys) -> Arc<Self> {
        let read = |jwk: &Value| {
            let text = |name| jwk.get(name).and_then(Value::as_str);
            let key = DecodingKey::from_jwk(&serde_json::from_value(jwk.clone()).ok()?).ok()?;
            let algorithm = text("alg").map(str::parse).transpose().ok()?;
            let signs = text("use").is_none_or(|purpose| purpose == "sig");
            signs.then(|| Key { id: text("kid").map(Into::into), algorithm, key })
        };
        let keys = published.keys.iter().filter_map(read).take(MAX_KEYS).collect();
        Arc::new(Self { issuer: published.issuer, published: published.keys, keys })
    }

    /// The keys that could have signed a token with this header.
    pub(super) fn for_token<'a>(
        &'a self,
        header: &'a Header,
    ) -> impl Iterator<Item = &'a DecodingKey> {
        let fits = |key: &&Key| {
            (header.kid.is_none() || header.kid == key.id)
                && key.algorithm.is_none_or(|algorithm| algorithm == header.alg)
                && key.key.family().algorithms().contains(&header.alg)
        };
        self.keys.iter().filter(fits).map(|key| &key.key)
    }
}

/// Keeps made-up tokens from making us flood the issuer.
#[derive(Default)]
pub(super) struct Allowance {
    /// When all the fetches so far will have been paid for.
    clear_at: Option<Instant>,
    last_began: Option<Instant>,
}

impl Allowance {
    /// Whether to fetch for a token that `arrived` then. A fetch that began later was its own too:
    /// otherwise those that queue behind a slow issuer would each wait for all the others' fetches.
    pub(super) fn take(&mut self, arrived: Instant) -> bool {
        if self.last_began.is_some_and(|began| began > arrived) {
            return false;
        }
        let now = Instant::now();
        let clear_at = self.clear_at.map_or(now, |at| at.max(now)) + PERIOD;
        let allowed = clear_at <= now + PERIOD * BURST;
        if allowed {
            (self.clear_at, self.last_began) = (Some(clear_at), Some(now));
        }
        allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_burst_of_fetches_is_followed_by_one_in_each_period() {
        let mut allowance = Allowance::default();
        let mut taken = || (0..100).filter(|_| allowance.take(Instant::now())).count();
        assert_eq!(taken(), 3);
        tokio::time::sleep(PERIOD).await;
        assert_eq!(taken(), 1);
        tokio::time::sleep(PERIOD * 100).await;
        assert_eq!(taken(), 3);
    }

    #[tokio::test(start_paused = true)]
    async fn tokens_that_queue_behind_a_slow_issuer_share_one_fetch() {
        let (mut allowance, arrived, mut fetches) = (Allowance::default(), Instant::now(), 0);
        for _ in 0..100 {
            tokio::time::sleep(PERIOD * 2).await;
            fetches += u32::from(allowance.take(arrived));
        }
        assert_eq!((fetches, allowance.take(Instant::now())), (1, true));
    }
}
