//! `validate`.

use std::io::{self, Write as _};
use std::process::ExitCode;

use gateway_core::policy::{Identity, Severity};
use gateway_core::{Configuration, Diagnostic, FileKind};
use gateway_process::Setup;
use serde_json::json;

use super::{conclude, exit_code};
use crate::style;

pub(super) const FILE_KINDS: [FileKind; 5] =
    [FileKind::Servers, FileKind::Rules, FileKind::Settings, FileKind::Lock, FileKind::Variants];

pub(crate) fn run(setup: &Setup, json: bool) -> anyhow::Result<ExitCode> {
    let configuration = setup.configuration();
    let mut findings = findings(setup, &configuration);
    findings.extend_from_slice(configuration.policy().differences());
    let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let (errors, warnings) = (count(Severity::Error), count(Severity::Warning));
    let paths =
        FILE_KINDS.map(|kind| configuration.path(kind).map(|path| path.display().to_string()));

    conclude(exit_code(errors == 0), || {
        let mut out = io::stdout().lock();
        if json {
            let files = json!({"servers": paths[0], "rules": paths[1], "settings": paths[2], "lock": paths[3], "variants": paths[4]});
            writeln!(
                out,
                "{}",
                json!({"valid": errors == 0, "files": files, "diagnostics": findings})
            )?;
        } else {
            for finding in &findings {
                writeln!(anstream::stderr(), "{}\n", style::diagnostic(finding))?;
            }
            for path in paths.iter().flatten() {
                writeln!(out, "checked {path}")?;
            }
            let verdict = if errors == 0 {
                let (servers, agents) = (
                    configuration.servers().servers().len(),
                    configuration.policy().agents().count(),
                );
                format!("valid: {}, {}", counted(servers, "server"), counted(agents, "agent"))
            } else {
                format!("not valid: {}", counted(errors, "error"))
            };
            let verdict = style::verdict(errors == 0, verdict);
            writeln!(anstream::stdout(), "{verdict}, {}", counted(warnings, "warning"))?;
        }
        Ok(())
    })
}

/// The errors, then the warnings.
pub(super) fn findings(setup: &Setup, configuration: &Configuration) -> Vec<Diagnostic> {
    let mut findings = match configuration.check() {
        Ok(()) => unknown_agents(setup, configuration),
        Err(problem) => problem.diagnostics().to_vec(),
    };
    findings.extend(configuration.warnings());
    findings
}

/// An `--agent` that the rules lack is an error; such a default agent only spoils some calls.
fn unknown_agents(setup: &Setup, configuration: &Configuration) -> Vec<Diagnostic> {
    let named = [
        ("--agent", setup.agent.as_deref(), Severity::Error),
        ("GATEWAY_DEFAULT_AGENT", setup.default_agent(), Severity::Warning),
    ];
    let unknown = named.into_iter().filter_map(|(source, agent, severity)| {
        configuration.policy().identify(Identity::default().bound(Some(agent?))).err()?;
        let message = format!("{source} names `{}`, which is not in the rules", agent?);
        Some(Diagnostic::new(severity, message, "correct it, or add that agent to the rules file"))
    });
    unknown.collect()
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
