//! Guards, the cache and versions around real processes. What needs a clock is tested in
//! `gateway-core`.

mod canary;
mod guards;
mod kept;
