//! Starts one server, and explains how that went.

use std::sync::Arc;
use std::time::Duration;

use gateway_config::{CredentialScope, Launch, ServerEntry};
use gateway_core::policy::syntax::quoted;
use gateway_core::policy::{Identity, Principal, Severity};
use gateway_core::servers::Builtin;
use gateway_core::{Caller, Configuration, Error, ErrorCode, Gateway, ServerStatus, State, Tool};
use serde_json::Value;

use super::program::missing_interpreter;
use super::report::Finding;
use crate::commands::validate::counted;

const POLL: Duration = Duration::from_millis(100);
/// What joins the cause of a failure to the server's own words.
const STDERR: &str = "; its last stderr lines:\n";

/// How the cause of a failure begins, with its code and what to do about it.
const CAUSES: [(&str, &str, &str); 9] = [
    (
        "it did not start within",
        "timeout",
        "if it is only slow, as a first download is, raise `startup_timeout_sec` in its entry; if it \
         never answers, check that its arguments make it speak MCP",
    ),
    ("it exited", "crashed", CRASHED),
    ("it closed its", "crashed", CRASHED),
    (
        "cannot run",
        "command_unusable",
        "make it executable, or put its interpreter in `command` and the script in `args`",
    ),
    ("its cwd", "command_unusable", "create that folder, or correct `cwd`"),
    ("cannot connect", "unreachable", UNREACHABLE),
    ("the connection broke", "unreachable", UNREACHABLE),
    (
        "it answered HTTP 40",
        "refused",
        "check its `url`, which often ends in /mcp, and the credentials in its `headers`",
    ),
    ("it answered HTTP", "refused", "check its `url`, or try again when the server is well"),
];
const CRASHED: &str = "run its command in a terminal to see more. Here it gets only HOME, PATH and \
                       a few more variables, so put any other that it needs in `env`";
const UNREACHABLE: &str =
    "check its `url`, that the server is running, and any proxy or VPN on the way";

pub(super) struct Checked<'e> {
    pub(super) entry: &'e ServerEntry,
    /// The revision that it speaks, if it has started.
    pub(super) protocol: Option<&'static str>,
    pub(super) tools: Vec<Arc<Tool>>,
    pub(super) findings: Vec<Finding>,
}

impl<'e> Checked<'e> {
    pub(super) fn off(entry: &'e ServerEntry) -> Self {
        Self { entry, protocol: None, tools: Vec::new(), findings: Vec::new() }
    }

    pub(super) async fn start(gateway: &Gateway, entry: &'e ServerEntry) -> Self {
        let (mut checked, name) = (Self::off(entry), &entry.name);
        let settings = gateway.settings();
        let mut credentials = settings.credentials.get(name).into_iter().flatten();
        if credentials.any(|credential| credential.per != CredentialScope::Shared) {
            let message = "its credentials belong to a tenant or a person, so it was not started";
            let fix = "to try it as one of them, run `agent-mcp-gateway pin --diff` with --tenant or --subject";
            checked.findings.push(Finding::new(Severity::Note, "not_started", message, fix));
            return checked;
        }
        let status = || gateway.status().servers().iter().find(|it| it.name == *name).cloned();
        let state = || status().map(|status| status.state);
        let mut listed = gateway.definitions(&Caller::default(), name).await;
        // A listing gives up sooner than a start may take.
        if listed.is_err() && state() == Some(State::Starting) {
            while state() == Some(State::Starting) {
                tokio::time::sleep(POLL).await;
            }
            listed = gateway.definitions(&Caller::default(), name).await;
        }
        let (status, is_local) = (status(), matches!(entry.launch, Launch::Command { .. }));
        match (listed, status.as_ref().map(|status| &status.state)) {
            (Ok(tools), Some(State::Ready(revision))) => {
                (checked.tools, checked.protocol) = (tools, Some(revision.as_str()));
            }
            (Err(error), _) if error.code() == ErrorCode::LoginRequired => {
                checked.findings.push(login(&error))
            }
            (Err(error), Some(State::Failed(cause)))
                if error.code() == ErrorCode::CredentialMissing =>
            {
                let fix = "provide it, or correct this server's `credentials` in the settings";
                checked.findings.push(Finding::new(
                    Severity::Error,
                    "credential_missing",
                    &**cause,
                    fix,
                ));
            }
            (_, Some(State::Failed(cause))) => checked.findings.push(failure(entry, cause)),
            (Err(error), _) => checked.findings.push(failure(entry, error.message())),
            (Ok(_), _) => {
                checked.findings.push(failure(entry, "it exited as soon as it had started"))
            }
        }
        checked.findings.extend(status.filter(|_| is_local).and_then(stray_output));
        checked
    }

    pub(super) fn is_ready(&self) -> bool {
        self.protocol.is_some()
    }

    pub(super) fn status(&self) -> &'static str {
        match self.findings.first() {
            _ if self.is_ready() => "ready",
            None => "off",
            Some(finding) if finding.severity == Severity::Note => "skipped",
            Some(_) => "failed",
        }
    }

    /// Why agents would not see the tools that it has.
    pub(super) fn unusable_tools(&self, configuration: &Configuration) -> Vec<Finding> {
        let (name, mut findings) = (&self.entry.name, Vec::new());
        let is_granted = agents(configuration).any(|agent| agent.server(name).is_allowed());
        if !is_granted && configuration.check().is_ok() {
            let fix = format!("add {} to an agent's `allow.servers` in the rules", quoted(name));
            findings.push(Finding::new(
                Severity::Warning,
                "not_granted",
                "no agent may use it",
                fix,
            ));
        }
        let changes = configuration.pins().map(|pins| pins.changes(name, &self.tools));
        let unpinned = changes.iter().flatten().filter(|change| change.current.is_some()).count();
        if unpinned > 0 {
            findings.push(Finding::new(
                Severity::Warning,
                "not_pinned",
                format!("the lock file keeps {} off, as new or changed", counted(unpinned, "tool")),
                "review with `agent-mcp-gateway pin --diff`, then accept with `agent-mcp-gateway pin`",
            ));
        }
        findings
    }
}

pub(super) fn agents(configuration: &Configuration) -> impl Iterator<Item = Principal<'_>> {
    let policy = configuration.policy();
    policy.agents().filter_map(|name| policy.identify(Identity::default().bound(Some(name))).ok())
}

fn login(error: &Error) -> Finding {
    let command = error.details().and_then(|details| details.raw().get("command")?.string());
    let fix = format!("run {}", command.as_deref().unwrap_or("agent-mcp-gateway login"));
    Finding::new(Severity::Error, "login_required", "it needs a login", fix)
}

fn failure(entry: &ServerEntry, cause: &str) -> Finding {
    if let Some(finding) = missing_interpreter(&entry.launch) {
        return finding;
    }
    let error = |code, message: &str, fix: &str| Finding::new(Severity::Error, code, message, fix);
    let (cause, stderr) = cause.split_once(STDERR).unwrap_or((cause, ""));
    // These causes end in their own advice.
    let (message, advice) = cause.rsplit_once("; ").unwrap_or((cause, "correct its entry"));
    match (&entry.launch, CAUSES.iter().find(|(start, ..)| cause.starts_with(start))) {
        (Launch::Unusable(why), _) => {
            let code = why.unset_variable().map_or("entry_unusable", |_| "variable_unset");
            error(code, why.cause(), why.fix())
        }
        (Launch::Builtin { name, options }, _) if lacks_only_a_project(name, options) => {
            let message = "it has no `root`, and this folder is no project, so it was not started";
            let fix = "run doctor in a project; if your client starts the gateway outside one, as desktop apps do, give it a `root`";
            Finding::new(Severity::Note, "no_project", message, fix)
        }
        (Launch::Builtin { .. }, _) => {
            let cause = cause.trim_start_matches("it failed: ");
            error("entry_unusable", cause, "correct its `builtin` or its `options`")
        }
        (Launch::Command { .. }, _) if message.ends_with("` was not found") => {
            error("command_missing", message, advice)
        }
        (_, Some((_, code, fix))) => error(code, cause, fix).quoting(stderr),
        (_, None) => {
            let fix = "check that its entry leads to an MCP server; with --debug, doctor shows what it logs";
            error("failed", cause, fix).quoting(stderr)
        }
    }
}

/// Whether a built-in server refuses the working directory as its root, and would take another.
fn lacks_only_a_project(name: &str, options: &Value) -> bool {
    let Some((builtin, given)) = Builtin::from_name(name).zip(options.as_object()) else {
        return false;
    };
    let mut rooted = given.clone();
    rooted.insert("root".into(), ".".into()).is_none()
        && builtin.check(options).is_err()
        && builtin.check(&rooted.into()).is_ok()
}

fn stray_output(status: ServerStatus) -> Option<Finding> {
    let message = "it writes other things than MCP to stdout, which are skipped";
    let fix = "have it log to stderr; if it is no stdio server, give it the flag that makes it one";
    Some(
        Finding::new(Severity::Warning, "stray_output", message, fix)
            .quoting(&status.stray_output?),
    )
}
