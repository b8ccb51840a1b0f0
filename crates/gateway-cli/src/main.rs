//! `agent-mcp-gateway`: serves MCP over stdio, or runs one command.
//!
//! ```sh
//! agent-mcp-gateway demo
//! ```

mod args;
mod browser;
mod commands;
mod help;
mod stdio;
mod style;

use std::io::{self, Write as _};
use std::process::ExitCode;

use clap::{FromArgMatches as _, Parser as _};
use gateway_core::{Environment, Error, InvalidConfiguration};
use gateway_process::{Log, Setup};
use serde_json::json;

use crate::args::{Args, Command};

fn main() -> ExitCode {
    // The examples are put together only for a command line that ends in help or an error.
    let args =
        Args::try_parse().or_else(|_| Args::from_arg_matches(&help::command().get_matches()));
    let args = args.unwrap_or_else(|error| error.exit());
    let setup = Setup::new(&args.flags, Environment::from_process());
    let serving = matches!(args.command, None | Some(Command::Bridge(_))) && !args.init;
    let json = args.command.as_ref().is_some_and(Command::prints_json);
    let log = Log::install(serving, setup.debug);
    let outcome = run(args, setup, &log);
    log.finish();
    outcome.unwrap_or_else(|error| {
        // Whoever closed the pipe, such as `head`, has seen enough.
        if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        let _ = match (json, error.downcast_ref::<InvalidConfiguration>()) {
            (true, Some(problem)) => writeln!(io::stdout(), "{}", Error::from(problem).to_json()),
            (true, None) => {
                writeln!(io::stdout(), "{}", json!({"error": {"message": format!("{error:#}")}}))
            }
            (false, Some(problem)) => (problem.diagnostics().iter())
                .try_for_each(|it| writeln!(anstream::stderr(), "{}", style::diagnostic(it))),
            (false, None) => writeln!(io::stderr(), "{error:#}"),
        };
        ExitCode::FAILURE
    })
}

fn run(args: Args, setup: Setup, log: &Log) -> anyhow::Result<ExitCode> {
    if args.init {
        return commands::init::templates(&setup);
    }
    if args.command.is_none() && commands::serve::wants_http(&setup) {
        anyhow::ensure!(
            args.server.is_none(),
            "Over HTTP, one server is at /mcp/NAME. Leave out --server."
        );
        gateway_http::process::run("agent-mcp-gateway", &setup, &Default::default(), log)?;
        return Ok(ExitCode::SUCCESS);
    }
    // One client's relay is a few microseconds between system calls. A second thread would add
    // only the cost of waking it.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        match args.command {
            None => commands::serve::run(setup, args.server, log).await,
            Some(Command::Init) => commands::init::run(&setup),
            Some(Command::Import(import)) => commands::import::run(&setup, &import),
            Some(Command::Install(install)) => commands::install::run(&setup, &install),
            Some(Command::Uninstall(target)) => commands::uninstall::run(&setup, &target),
            Some(Command::Doctor(doctor)) => {
                commands::doctor::run(&setup, doctor, args.server, log).await
            }
            Some(Command::Schema(schema)) => commands::schema::run(&schema),
            Some(Command::Completions(completions)) => commands::completions::run(&completions),
            Some(Command::Validate { json }) => commands::validate::run(&setup, json),
            Some(Command::Policy(policy)) => commands::policy::run(&setup, policy, log).await,
            Some(Command::Tools { server, json }) => {
                commands::tools::run(&setup, server.or(args.server), json, log).await
            }
            Some(Command::Call(call)) => commands::call::run(&setup, call, log).await,
            Some(Command::Search(mut search)) => match &search.eval {
                Some(folder) => commands::eval::run(&setup, folder, search.json),
                None => {
                    search.server = search.server.or(args.server);
                    commands::search::run(&setup, search, log).await
                }
            },
            Some(Command::Tokens { json }) => commands::tokens::run(&setup, json, log).await,
            Some(Command::Canary(canary)) => commands::canary::run(setup, canary, log).await,
            Some(Command::Approvals(approvals)) => {
                commands::approvals::run(setup, approvals, log).await
            }
            Some(Command::Flow(flow)) => commands::flow::run(&setup, flow, log).await,
            Some(Command::Builtin(builtin)) => commands::builtin::run(&setup, builtin).await,
            Some(Command::Pin(pin)) => commands::pin::run(&setup, pin, log).await,
            Some(Command::Login { whose, no_browser }) => {
                commands::login::login(&setup, &whose, no_browser, log).await
            }
            Some(Command::Logout(whose)) => commands::login::logout(&setup, &whose, log).await,
            Some(Command::Bridge(bridge)) => commands::bridge::run(&setup, bridge, log).await,
            Some(Command::Audit(mut audit)) => {
                audit.filter.server = audit.filter.server.or(args.server);
                commands::audit::run(&setup, *audit).await
            }
            Some(Command::Hook(hook)) => Ok(commands::hook::run(&setup, hook)),
            Some(Command::Demo) => commands::demo::run(setup.environment).await,
        }
    });
    // A read from a terminal cannot be interrupted, and must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
