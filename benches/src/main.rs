//! What the gateway adds to a call, measured end to end. `README.md` describes the method.

mod args;
mod client;
mod contender;
mod echo;
mod error;
mod http;
mod locate;
mod meter;
mod report;
mod round;

use std::io::{self, Write as _};
use std::process::ExitCode;

use clap::Parser as _;

use crate::args::Args;
use crate::contender::Contender;
use crate::error::Error;
use crate::report::Report;

fn main() -> ExitCode {
    let args = Args::parse();
    let outcome = if args.echo_server { echo::serve().map_err(Error::from) } else { run(&args) };
    outcome.map_or_else(
        |error| {
            let _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(args: &Args) -> Result<(), Error> {
    if let Some(binary) = &args.http {
        for (name, figure) in http::run(&std::path::absolute(binary)?, args.http_samples())? {
            writeln!(io::stdout(), "{figure:10.1}  {name}")?;
        }
        return Ok(());
    }
    let gateway = args.gateway.as_ref().map_or_else(locate::gateway, |path| Ok(path.clone()))?;
    let mut contenders = vec![Contender::Direct, Contender::Gateway(std::path::absolute(gateway)?)];
    if let Some((program, rest)) = args.other.split_first() {
        let (program, call) = (program.clone(), args.other_call.clone());
        contenders.push(Contender::Other { program, args: rest.to_vec(), call });
    }
    if cfg!(debug_assertions) {
        writeln!(io::stderr(), "This is a debug build: add --release for real figures.")?;
    }
    let mut results: Vec<_> = contenders.iter().map(|contender| (contender, Vec::new())).collect();
    for number in 1..=args.rounds {
        writeln!(io::stderr(), "Round {number} of {}", args.rounds)?;
        for (contender, rounds) in &mut results {
            rounds.push(round::run(contender, args.bound())?);
        }
        // Going first, or after another's load, must favour nobody.
        results.rotate_left(1);
    }
    let report =
        Report::new(results.iter().map(|(contender, rounds)| (contender.name(), &**rounds)));
    let text = if args.json { format!("{:#}\n", report.to_json()) } else { report.to_string() };
    Ok(io::stdout().write_all(text.as_bytes())?)
}
