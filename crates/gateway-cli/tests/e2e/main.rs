//! The built binary, tested from outside: files in, lines of JSON-RPC in and out.
//!
//! The servers behind it are `tests/fixture`, which `cargo test` builds as an example.

#![cfg(unix)]
#![cfg(test)]

mod harness;

mod fidelity;
