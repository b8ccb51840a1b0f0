//! The findings, for a person or as JSON.

use std::io::{self, Write};
use std::process::ExitCode;

use anstream::adapter::strip_str;
use gateway_core::policy::Severity;
use gateway_core::policy::syntax::is_invisible;
use gateway_core::{Configuration, Gateway};
use serde_json::{Value, json};

use super::server::Checked;
use crate::commands::validate::{FILE_KINDS, counted};
use crate::commands::{conclude, exit_code};
use crate::style::{self, paint};

/// Where the text beside a label begins.
const INDENT: usize = 9;

#[derive(Debug, Clone)]
pub(super) struct Finding {
    pub(super) severity: Severity,
    /// For programs. `docs/troubleshooting.md` lists them.
    pub(super) code: &'static str,
    pub(super) message: String,
    /// Lines that are quoted from a server or a file.
    pub(super) output: Vec<String>,
    pub(super) fix: String,
}

impl Finding {
    pub(super) fn new(
        severity: Severity,
        code: &'static str,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self { severity, code, message: message.into(), output: Vec::new(), fix: fix.into() }
    }

    pub(super) fn quoting(self, output: &str) -> Self {
        Self { output: output.lines().map(Into::into).collect(), ..self }
    }
}

pub(super) struct Report<'a> {
    gateway: &'a Gateway,
    files: Vec<(&'static str, String)>,
    findings: Vec<Finding>,
    servers: Vec<Checked<'a>>,
}

impl<'a> Report<'a> {
    pub(super) fn new(
        gateway: &'a Gateway,
        configuration: &Configuration,
        findings: Vec<Finding>,
        servers: Vec<Checked<'a>>,
    ) -> Self {
        let file = |kind| Some((configuration.path(kind)?.display().to_string(), kind));
        let files = FILE_KINDS.into_iter().filter_map(file).map(|(path, kind)| (kind.word(), path));
        Self { gateway, files: files.collect(), findings, servers }
    }

    pub(super) fn print(&self, json: bool, strict: bool) -> anyhow::Result<ExitCode> {
        let passes =
            self.count(Severity::Error) == 0 && !(strict && self.count(Severity::Warning) > 0);
        conclude(exit_code(passes), || match json {
            true => writeln!(io::stdout(), "{}", self.to_json(passes)),
            false => self.write(&mut anstream::stdout().lock(), passes),
        })
    }

    fn count(&self, severity: Severity) -> usize {
        let of_servers = self.servers.iter().flat_map(|server| &server.findings);
        self.findings.iter().chain(of_servers).filter(|it| it.severity == severity).count()
    }

    /// One line without secrets, or anything that a terminal acts on. A server's own colours go
    /// first, since they could split a secret.
    fn shown(&self, text: &str) -> String {
        let plain = strip_str(text).to_string();
        self.gateway.redact(&plain).replace('\t', " ").replace(is_invisible, "\u{fffd}")
    }

    fn to_json(&self, passes: bool) -> Value {
        let findings = |findings: &[Finding]| {
            Value::from_iter(findings.iter().map(|finding| {
                json!({
                    "severity": finding.severity,
                    "code": finding.code,
                    "message": self.shown(&finding.message),
                    "output": Vec::from_iter(finding.output.iter().map(|line| self.shown(line))),
                    "fix": self.shown(&finding.fix),
                })
            }))
        };
        let servers = self.servers.iter().map(|server| {
            json!({
                "name": self.shown(&server.entry.name),
                "status": server.status(),
                "tools": server.is_ready().then_some(server.tools.len()),
                "protocol": server.protocol,
                "findings": findings(&server.findings),
            })
        });
        json!({
            "ok": passes,
            "errors": self.count(Severity::Error),
            "warnings": self.count(Severity::Warning),
            "files": Value::from_iter(self.files.iter().map(|(kind, path)| (*kind, self.shown(path)))),
            "findings": findings(&self.findings),
            "servers": Value::from_iter(servers),
        })
    }

    fn write(&self, out: &mut impl Write, passes: bool) -> io::Result<()> {
        for (kind, path) in &self.files {
            writeln!(
                out,
                "{}{}",
                paint(style::QUIET, format!("{kind:INDENT$}")),
                self.shown(path)
            )?;
        }
        for server in &self.servers {
            let status = format!("{:INDENT$}", server.status());
            let status = match server.status() {
                "ready" => paint(style::GOOD, status),
                "failed" => paint(style::BAD, status),
                _ => paint(style::QUIET, status),
            };
            let details = server.protocol.map(|revision| {
                format!(": {}, MCP {revision}", counted(server.tools.len(), "tool"))
            });
            let name = paint(style::NAME, self.shown(&server.entry.name));
            write!(out, "\n{status}{name}{}", details.unwrap_or_default())?;
            server.findings.iter().try_for_each(|it| self.write_finding(out, it, INDENT))?;
        }
        if !self.servers.is_empty() {
            writeln!(out)?;
        }
        for finding in &self.findings {
            self.write_finding(out, finding, 0)?;
            writeln!(out)?;
        }
        let ready = self.servers.iter().filter(|server| server.is_ready()).count();
        let on = self.servers.iter().filter(|server| server.status() != "off").count();
        let summary = format!(
            "{ready} of {} ready, {}, {}",
            counted(on, "server"),
            counted(self.count(Severity::Error), "error"),
            counted(self.count(Severity::Warning), "warning"),
        );
        writeln!(out, "\n{}", style::verdict(passes, summary))
    }

    fn write_finding(
        &self,
        out: &mut impl Write,
        finding: &Finding,
        indent: usize,
    ) -> io::Result<()> {
        let label = paint(style::of_severity(finding.severity), format!("{}:", finding.severity));
        let mut line = |text: String| write!(out, "\n{:indent$}{text}", "");
        line(format!("{label} {}", self.shown(&finding.message)))?;
        finding.output.iter().try_for_each(|quoted| line(format!("  | {}", self.shown(quoted))))?;
        line(format!("{} {}", paint(style::NAME, "fix:"), self.shown(&finding.fix)))
    }
}
