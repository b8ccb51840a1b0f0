//! Real clients reach real servers through the built gateway, and get the answers that they get
//! on a direct connection.
//!
//! `tests/peers/run` installs the peers and runs these tests. `GATEWAY_BINARY` names a gateway to
//! test in place of the one in the target folder.

#![cfg(unix)]
#![cfg(test)]

mod client;
mod installed;
mod listener;
mod script;
mod server;
mod site;
mod transcript;

mod discovery;
mod progress;
mod remote;
mod rules;
mod service;
mod surfaces;

/// A module for each client, with a test for each scenario that all can run and for its own.
macro_rules! pairings {
    ($($name:ident: $client:expr, [$($module:ident::$scenario:ident),*];)*) => {$(
        mod $name {
            use crate::client::{Client, Era, Program};

            pairings!(@tests $client;
                discovery::discovery_surface,
                surfaces::direct_surface,
                surfaces::one_server_surface,
                rules::denied_call,
                remote::streamable_http_server,
                remote::sse_server,
                service::over_http
                $(, $module::$scenario)*
            );
        }
    )*};
    (@tests $client:expr; $($module:ident::$scenario:ident),*) => {$(
        #[test]
        #[ignore = "needs the clients and servers that tests/peers/install installs"]
        fn $scenario() {
            crate::$module::$scenario($client);
        }
    )*};
}

pairings! {
    typescript_1: Client(Program::TypeScript1, Era::Legacy), [progress::progress];
    typescript_2_legacy: Client(Program::TypeScript2, Era::Legacy), [progress::progress];
    typescript_2_auto: Client(Program::TypeScript2, Era::Auto), [progress::progress];
    python_legacy: Client(Program::Python, Era::Legacy), [progress::progress];
    python_auto: Client(Program::Python, Era::Auto), [progress::progress];
    fastmcp_2: Client(Program::FastMcp2, Era::Legacy), [progress::progress, discovery::fastmcp_data];
    fastmcp_4: Client(Program::FastMcp4, Era::Auto), [progress::progress, discovery::fastmcp_data];
    rmcp_legacy: Client(Program::Rmcp, Era::Legacy), [progress::progress];
    rmcp_auto: Client(Program::Rmcp, Era::Auto), [progress::progress];
    // Its command line shows no progress.
    inspector: Client(Program::Inspector, Era::Legacy), [];
}
