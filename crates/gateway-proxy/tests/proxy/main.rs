//! The crate through its public API, against servers on the loopback interface or in this process.
//!
//! Child processes are tested through the binary, in `gateway-cli`.

#![cfg(test)]
#![cfg(all(feature = "http", feature = "rmcp"))]

mod cancellation;
mod detection;
mod errors;
mod headers;
mod legacy_sse;
mod limits;
mod listing;
mod logins;
mod mock;
mod payloads;
mod progress;
mod redirects;
mod resends;
mod rmcp_peer;
mod sessions;
mod stored_login;
mod streams;
mod supervision;
mod support;
mod tls;
mod watching;
mod wire;
