//! Breakers, slots, quotas, the cache and versions on the call path, on paused time.

mod cache;
mod canary;
mod guards;
mod left;
#[cfg(feature = "http")]
mod pauses;
mod quotas;
mod stored;
