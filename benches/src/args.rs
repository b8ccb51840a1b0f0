//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, value_parser};

use crate::contender::PLAIN_CALL;
use crate::round::Bound;

/// Measures an echo server directly and through the gateway, with policy and audit on.
#[derive(Debug, Parser)]
pub(crate) struct Args {
    /// The gateway's binary [default: build it]
    #[arg(long, value_name = "FILE")]
    pub(crate) gateway: Option<PathBuf>,

    /// How often each contender is started and measured
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u32).range(1..))]
    pub(crate) rounds: u32,

    /// The most calls under load; a tenth as many are made one at a time, and a hundredth over HTTP
    /// and with --growth
    #[arg(long, value_name = "N", default_value_t = 200_000, value_parser = value_parser!(u32).range(1..))]
    calls: u32,

    /// The most time for each phase
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u32).range(1..))]
    seconds: u32,

    /// Measure this gateway-http binary instead: its catalog, tokens, quotas and streams
    #[arg(long, value_name = "FILE", conflicts_with_all = ["gateway", "other", "json"])]
    pub(crate) http: Option<PathBuf>,

    /// Measure how time and memory grow instead. gateway-http must lie beside --gateway
    #[arg(long, requires = "gateway", conflicts_with_all = ["http", "other", "json"])]
    pub(crate) growth: bool,

    /// Divide the sizes of --growth by this
    #[arg(long, value_name = "N", default_value_t = 1, requires = "growth", value_parser = value_parser!(u32).range(1..))]
    pub(crate) shrink: u32,

    /// Print JSON instead of a table
    #[arg(long)]
    pub(crate) json: bool,

    /// The params of a tools/call to the other gateway, with {tool} and {args} in them
    #[arg(long, value_name = "JSON", default_value = PLAIN_CALL, requires = "other")]
    pub(crate) other_call: String,

    /// Be the echo server, on stdin and stdout
    #[arg(long, exclusive = true)]
    pub(crate) echo_server: bool,

    /// Another stdio gateway to compare. {config} is an .mcp.json that lists the echo server, and
    /// {echo} this program
    #[arg(last = true, value_name = "COMMAND")]
    pub(crate) other: Vec<String>,
}

impl Args {
    pub(crate) fn samples(&self) -> usize {
        self.calls.div_ceil(100) as usize
    }

    pub(crate) fn bound(&self) -> Bound {
        Bound { calls: self.calls.into(), time: Duration::from_secs(self.seconds.into()) }
    }
}
