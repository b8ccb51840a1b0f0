//! The built binary, tested from outside: files in, lines of JSON-RPC in and out.
//!
//! The servers behind it are `tests/fixture`, which `cargo test` builds as an example.

#![cfg(unix)]
#![cfg(test)]

mod harness;

mod admin_page;
mod any_json;
mod approval;
mod argument_rules;
mod audit;
mod audit_command;
mod audit_required;
mod bad_input;
mod builtin;
mod calls;
mod commands;
mod context;
mod crashes;
mod credentials;
mod discovery;
mod doctor;
mod fidelity;
mod field_faults;
mod files;
mod first_run;
mod flows;
mod hook;
mod http;
mod identity;
mod import;
mod init;
mod install;
mod isolation;
mod limits;
mod list_changes;
mod long_results;
mod manual;
mod one_reading;
#[cfg(target_os = "linux")]
mod orphans;
mod pins;
mod protocol;
mod reads;
mod redaction;
mod reload;
mod remote_client;
mod resilience;
mod revisions;
mod rich;
mod saved_catalog;
mod schema;
mod search;
mod self_launch;
mod showcase;
mod start;
mod status;
mod stdio;
mod surfaces;
mod teaching;
mod terminal_output;
mod variants;
mod with_peers;
mod workbench;
