//! Many calls through the built gateways while everything around them fails, checked from outside.
//! `README.md` describes the run.

#![expect(clippy::indexing_slicing, reason = "in JSON, what is missing is null")]

mod caller;
mod client;
mod faults;
mod findings;
mod http;
mod plan;
mod processes;
mod records;
mod resources;
mod run;
mod scripts;
mod secrets;
mod server;
mod site;

use std::io::{self, Write as _};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, value_parser};

use crate::plan::Server;

/// Calls the built gateways while servers, files, clients and Redis fail, and checks what they do.
#[derive(Debug, Parser)]
struct Args {
    /// How many calls are made
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = value_parser!(u64).range(5_000..=10_000_000))]
    calls: u64,

    /// What the calls and the faults are drawn from
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,

    /// The folder that holds agent-mcp-gateway and gateway-http
    #[arg(long, value_name = "DIR", default_value = "target/release")]
    binaries: PathBuf,

    /// The run fails if its calls take longer [default: 120, and 1 for each 1,000 calls]
    #[arg(long, value_name = "N")]
    seconds: Option<u32>,

    /// Be this server, in the folder of a run
    #[arg(long, hide = true)]
    serve: Option<Server>,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let passed = match args.serve {
        Some(server) => server::serve(server).map(|()| true),
        None => run::run(&args),
    };
    passed.map_or_else(
        |error| {
            let _ = writeln!(io::stderr(), "error: {error:#}");
            ExitCode::from(2)
        },
        |passed| ExitCode::from(u8::from(!passed)),
    )
}
