//! The store on Redis: its keys and commands.

mod link;
mod target;
mod url;

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use redis::{cmd, pipe};

use self::link::Link;
pub use self::url::InvalidUrl;
use self::url::Url;
use super::{Counter, Entry, Exhausted, Store, StoreError, bounded};

/// Of the keys and of what this module writes under them: see `tests/fixtures/redis-v1.txt`.
const FORMAT: &str = "v1";
/// The tag puts every counter in one slot of a cluster. No narrower tag would do: a call can be
/// counted both for its caller and for its tool, and so all counters are connected.
const COUNTERS: &str = "{quota}";
/// Counted from the last record.
const LOG_LIFETIME: Duration = Duration::from_hours(7 * 24);

// Scripts are sent whole each time, so a Redis that has restarted costs no second round trip.
// A count that was set by hand has no expiry, and would never start again.
const CHARGE: &str = "\
local full, wait = 0, 0
for i, key in ipairs(KEYS) do
  if tonumber(redis.call('GET', key) or 0) >= tonumber(ARGV[2 * i - 1]) then
    local left = redis.call('PTTL', key)
    if left < 0 then
      left = tonumber(ARGV[2 * i])
      redis.call('PEXPIRE', key, ARGV[2 * i])
    end
    if left >= wait then full, wait = i, left end
  end
end
if full == 0 then
  for i, key in ipairs(KEYS) do
    if redis.call('INCR', key) == 1 then redis.call('PEXPIRE', key, ARGV[2 * i]) end
  end
end
return {full, wait}";
const SWAP: &str = "\
if redis.call('GET', KEYS[1]) ~= (ARGV[1] == '1' and ARGV[2]) then return 0 end
if ARGV[3] == '0' then redis.call('DEL', KEYS[1])
elseif ARGV[5] then redis.call('SET', KEYS[1], ARGV[4], 'PX', ARGV[5])
else redis.call('SET', KEYS[1], ARGV[4]) end
return 1";

/// How a [`RedisStore`] uses its server.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RedisOptions {
    /// What every key begins with: `mcp-gateway` by default.
    pub prefix: String,
    /// How long an answer is waited for: a second by default.
    pub timeout: Duration,
}

impl Default for RedisOptions {
    fn default() -> Self {
        Self { prefix: "mcp-gateway".into(), timeout: Duration::from_secs(1) }
    }
}

/// A [`Store`] on Redis 6 or later. Its logs are streams.
///
/// It connects in the background, and again after any fault. While Redis is away, every method
/// fails at once. Only to a cluster may a command be sent again after a connection has broken.
pub struct RedisStore {
    link: Link,
    prefix: String,
}

impl RedisStore {
    /// Begins to connect to one of these, or their twins in `rediss` for TLS:
    ///
    /// - `redis://[[USER]:PASSWORD@]HOST[:PORT][/DB]`. If that is a node of a cluster, the whole
    ///   cluster is used, and further nodes may follow the first after commas.
    /// - `redis+sentinel://[[USER]:PASSWORD@]HOST[:PORT][,…]/MASTER[/DB]`, with
    ///   `?sentinel_password=…` and `sentinel_username` if the sentinels need their own.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn connect(url: &str, options: &RedisOptions) -> Result<Self, InvalidUrl> {
        let prefix = format!("{}:{FORMAT}:", options.prefix);
        // A ping would pass on a server that is full or read-only, or that forbids scripts.
        let mut check = cmd("EVAL");
        check.arg("return redis.call('SET', KEYS[1], 1, 'PX', 5000)").arg(1);
        check.arg(format!("{prefix}{COUNTERS}"));
        Ok(Self { link: Link::start(Url::parse(url)?, check, options.timeout), prefix })
    }

    fn key(&self, key: &str) -> String {
        [&self.prefix, key].concat()
    }
}

/// Redis refuses a lifetime of zero.
fn milliseconds(lifetime: Duration) -> u64 {
    (bounded(lifetime).as_millis() as u64).max(1)
}

#[async_trait]
impl Store for RedisStore {
    async fn get(&self, key: &str) -> Result<Option<Entry>, StoreError> {
        let key = self.key(key);
        // In this order a value that is replaced between the two looks too old, not too young.
        let (left, value): (i64, Option<Vec<u8>>) =
            self.link.pipeline(pipe().pttl(&key).get(&key)).await?;
        let lifetime = u64::try_from(left).ok().map(Duration::from_millis);
        Ok(value.filter(|_| left >= -1).map(|value| Entry::new(value, lifetime)))
    }

    async fn put(&self, key: &str, value: Bytes, lifetime: Duration) -> Result<(), StoreError> {
        let mut set = cmd("SET");
        set.arg(self.key(key)).arg(&*value).arg("PX").arg(milliseconds(lifetime));
        self.link.command(&set).await
    }

    async fn swap(
        &self,
        key: &str,
        old: Option<&[u8]>,
        new: Option<Entry>,
    ) -> Result<bool, StoreError> {
        let mut swap = cmd("EVAL");
        swap.arg(SWAP).arg(1).arg(self.key(key));
        swap.arg(old.is_some()).arg(old.unwrap_or_default()).arg(new.is_some());
        if let Some(new) = new {
            swap.arg(&*new.value).arg(new.lifetime.map(milliseconds));
        }
        self.link.command(&swap).await
    }

    async fn prolong(&self, key: &str, lifetime: Duration) -> Result<(), StoreError> {
        self.link.command(cmd("PEXPIRE").arg(self.key(key)).arg(milliseconds(lifetime))).await
    }

    async fn charge(&self, counters: &[Counter]) -> Result<Result<(), Exhausted>, StoreError> {
        let mut charge = cmd("EVAL");
        charge.arg(CHARGE).arg(counters.len());
        for counter in counters {
            charge.arg(format!("{}{COUNTERS}:{}", self.prefix, counter.key));
        }
        for counter in counters {
            charge.arg(counter.limit).arg(milliseconds(counter.window));
        }
        let (full, wait): (usize, u64) = self.link.command(&charge).await?;
        // A key outlives the millisecond in which its time runs out.
        let exhausted = |counter| Err(Exhausted::new(counter, Duration::from_millis(wait + 1)));
        Ok(full.checked_sub(1).map_or(Ok(()), exhausted))
    }

    async fn append(&self, key: &str, records: &[Bytes], keep: usize) -> Result<(), StoreError> {
        let (key, mut batch) = (self.key(key), pipe());
        for record in records {
            batch.cmd("XADD").arg(&key).arg("MAXLEN").arg("~").arg(keep).arg("*");
            batch.arg("record").arg(&**record).ignore();
        }
        batch.cmd("PEXPIRE").arg(&key).arg(milliseconds(LOG_LIFETIME)).ignore();
        self.link.pipeline(&batch).await
    }

    fn outage(&self) -> Option<StoreError> {
        self.link.outage()
    }
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisStore").field("prefix", &self.prefix).finish_non_exhaustive()
    }
}
