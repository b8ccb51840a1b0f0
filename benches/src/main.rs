//! What the gateway adds to a call, measured end to end. `README.md` describes the method.

mod args;
mod client;
mod contender;
mod echo;
mod error;
mod growth;
mod http;
mod locate;
mod meter;
mod report;
mod round;
mod session;
mod setup;

use std::io::{self, Write as _};
use std::path::{self, PathBuf};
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
            say(&format!("error: {error}"));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(args: &Args) -> Result<(), Error> {
    if cfg!(debug_assertions) {
        say("This is a debug build: add --release for real figures.");
    }
    if let Some(binary) = &args.http {
        for (name, figure) in http::run(&path::absolute(binary)?, args.samples(), say)? {
            writeln!(io::stdout(), "{figure:10.1}  {name}")?;
        }
        return Ok(());
    }
    let gateway = args.gateway.as_ref().map_or_else(locate::gateway, |path| Ok(path.clone()))?;
    let gateway = path::absolute(gateway)?;
    if args.growth {
        let table = growth::run(&gateway, args.rounds, args.samples(), args.shrink as usize, say)?;
        return Ok(write!(io::stdout(), "{table}")?);
    }
    compare(args, gateway)
}

fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

fn compare(args: &Args, gateway: PathBuf) -> Result<(), Error> {
    let mut contenders = vec![Contender::Direct, Contender::Gateway(gateway)];
    if let Some((program, rest)) = args.other.split_first() {
        let (program, call) = (program.clone(), args.other_call.clone());
        contenders.push(Contender::Other { program, args: rest.to_vec(), call });
    }
    let mut results: Vec<_> = contenders.iter().map(|contender| (contender, Vec::new())).collect();
    for number in 1..=args.rounds {
        say(&format!("Round {number} of {}", args.rounds));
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
