//! `exec`: one allowed command.

use std::{num::NonZeroU64, time::Duration};

use rmcp::handler::server::router::tool::ToolRoute;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Outcome, Request, Sandbox, Terminal, settings::Allowed};
use crate::{
    BackendError,
    files::FileError,
    toolkit::{self, Call, TooLarge, check_count, check_length},
};

const MAX_ARGS: usize = 1024;
const MAX_ARGS_BYTES: usize = 64 * 1024;
const MAX_STDIN_BYTES: usize = 1 << 20;

const DENIED: &str = "The sandbox may be what denied permission. The server's owner can widen it \
                      with the options `readable`, `writable` and `network`.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// The program alone, such as `git`. It must be on the server's allowlist.
    command: String,
    /// Its arguments, one in each item. Quotes, `*`, `$`, `|` and `>` have no special meaning.
    args: Option<Vec<String>>,
    /// The folder to run in, relative to the root. Default: the root.
    cwd: Option<String>,
    /// Text for its standard input. Default: none.
    stdin: Option<String>,
    /// Stop it after this many milliseconds. The default is the server's limit, and the most.
    timeout_ms: Option<NonZeroU64>,
}

#[derive(Serialize, JsonSchema)]
struct Ended {
    /// 0 for success. Absent if the command was killed.
    #[serde(skip_serializing_if = "Option::is_none")]
    exit_code: Option<i32>,
    /// The signal that killed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    signal: Option<i32>,
    /// Whether it was killed for running out of time.
    timed_out: bool,
    stdout: String,
    stderr: String,
    /// Whether the middle of `stdout` or `stderr` was left out.
    truncated: bool,
    /// What confined the command.
    sandbox: Sandbox,
    /// What else to know about this run.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum ExecError {
    #[error("No command is allowed. The server's owner must list some in its option `allow`.")]
    NoneAllowed,
    #[error(
        "That command is not allowed. Give the program as `command` and each argument in `args`; \
         there is no shell. It must start with one of: {0}."
    )]
    NotAllowed(String),
    #[error("An argument contains a NUL character. Remove it.")]
    Nul,
    #[error(transparent)]
    Folder(#[from] FileError),
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
    #[error(transparent)]
    Backend(#[from] BackendError),
}

pub(super) fn tool() -> ToolRoute<Terminal> {
    toolkit::route(
        "exec",
        "Run a command-line program in the working folder, and return its exit code, stdout and \
         stderr. Only allowed commands run, and without a shell: no pipes, globs or variables.",
        toolkit::writes("Run a command", true).open_world(true),
        exec,
    )
}

async fn exec(terminal: Terminal, arguments: Arguments, call: Call) -> Result<Ended, ExecError> {
    let (program, args) = (arguments.command, arguments.args.unwrap_or_default());
    let stdin = arguments.stdin.unwrap_or_default();
    check_count("args", &args, MAX_ARGS)?;
    check_length("args", &args.concat(), MAX_ARGS_BYTES)?;
    check_length("stdin", &stdin, MAX_STDIN_BYTES)?;
    if args.iter().any(|arg| arg.contains('\0')) {
        return Err(ExecError::Nul);
    }
    let setup = &terminal.setup;
    admit(&setup.allow, &program, &args)?;

    let (root, cwd) = (terminal.root.clone(), arguments.cwd.unwrap_or_default());
    let find = move |_: &Call| {
        let place = root.resolve(&cwd)?;
        root.folder(&place).map_err(|fault| fault.at(&cwd))?;
        Ok::<_, FileError>(root.path().join(place.as_path()))
    };
    let cwd = call.blocking(find).await?;
    let asked = arguments.timeout_ms.map_or(Duration::MAX, |ms| Duration::from_millis(ms.get()));
    // A call that spent its time waiting for a slot starts nothing.
    call.check().map_err(BackendError::from)?;
    let timeout = asked.min(call.remaining());
    let request = Request { program, args, cwd, env: setup.env.clone(), stdin, timeout };
    let Outcome { exit_code, signal, timed_out, stdout, stderr, sandbox, mut notes } =
        terminal.runner.run(request).await?;
    let truncated = stdout.is_cut() || stderr.is_cut();
    let [stdout, stderr] = [stdout, stderr].map(|capture| capture.into_text(&setup.secrets));
    if sandbox == Sandbox::Landlock && stderr.contains("Permission denied") {
        notes.push(DENIED.to_owned());
    }
    let note = (!notes.is_empty()).then(|| notes.join(" "));
    Ok(Ended { exit_code, signal, timed_out, stdout, stderr, truncated, sandbox, note })
}

fn admit(allow: &[Allowed], program: &str, args: &[String]) -> Result<(), ExecError> {
    if allow.iter().any(|allowed| allowed.admits(program, args)) {
        Ok(())
    } else if allow.is_empty() {
        Err(ExecError::NoneAllowed)
    } else {
        Err(ExecError::NotAllowed(
            allow.iter().map(Allowed::to_string).collect::<Vec<_>>().join(", "),
        ))
    }
}
