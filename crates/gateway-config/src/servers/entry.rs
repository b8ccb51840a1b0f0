//! Reads one entry of the server file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use gateway_policy::syntax::{Node, Reader, quoted};

use super::fields::{Fields, Problem, scalar, string, switch};
use super::launch::Target;
use super::{Launch, ServerEntry, ToolFilter, Unusable, lint};
use crate::Secret;
use crate::secrets::Secrets;
use crate::variables::{VariableError, Variables};

const MAX_TIMEOUT: Duration = Duration::from_secs(86_400);

pub(super) struct EntryReader<'a, 't> {
    pub(super) fields: Fields<'a>,
    pub(super) reader: &'a mut Reader<'t>,
    pub(super) variables: &'a mut Variables<'t>,
    /// The server file itself.
    pub(super) file: &'a Path,
    pub(super) secrets: Secrets,
}

impl EntryReader<'_, '_> {
    pub(super) fn read(&mut self, is_switched_off: bool) -> ServerEntry {
        let mut entry = ServerEntry {
            name: self.fields.entry.key().to_owned(),
            description: self.description(),
            launch: Launch::Disabled,
            oauth: None,
            filter: ToolFilter::default(),
            start_timeout: None,
            call_timeout: None,
            shown: Target::of(self.fields).map(Target::shown).unwrap_or_default(),
        };
        if !is_switched_off && let Err(problem) = self.complete(&mut entry) {
            entry.launch = self.report(problem);
            entry.oauth = None;
        }
        entry
    }

    fn complete(&mut self, entry: &mut ServerEntry) -> Result<(), Problem> {
        let (fields, name) = (self.fields, quoted(&entry.name));
        let offset = fields.entry.key_offset();
        if switch(fields.get("disabled"))? == Some(true)
            || switch(fields.get("enabled"))? == Some(false)
        {
            return Ok(());
        }
        entry.launch = self.launch(Target::of(fields)?)?;
        if entry.launch == Launch::Itself {
            let message = format!("server {name} is this gateway itself, so it is not started");
            let help = "no action is needed if a client reads this file too; else remove the entry";
            self.reader.warn(offset, message, help);
            return Ok(());
        }
        entry.oauth = self.oauth(&entry.launch)?;
        entry.filter = ToolFilter::read(fields, self.reader)?;
        entry.start_timeout = self
            .timeout("startup_timeout_sec", 1.0)
            .or_else(|| self.timeout("startup_timeout_ms", 1000.0));
        entry.call_timeout = self.timeout("tool_timeout_sec", 1.0);
        lint::entry(self.reader, fields);
        if self.secrets.0.iter().any(Secret::logs_only) {
            self.reader.warn(
                offset,
                format!("a secret of {name} reads like a word, so it is redacted in logs only"),
                "to have it redacted in results too, use one with a digit or of 16 characters",
            );
        }
        Ok(())
    }

    fn report(&mut self, problem: Problem) -> Launch {
        let Problem { offset, message, help, is_malformed, unset_variable } = problem;
        let name = quoted(self.fields.entry.key());
        if is_malformed {
            self.reader.error(offset, format!("server {name}: {message}"), &help);
        } else {
            self.reader.warn(offset, format!("server {name} is off: {message}"), &help);
        }
        Launch::Unusable(Unusable { cause: message, fix: help, unset_variable })
    }

    /// Models read descriptions, so one that would expand to a secret stays as written.
    fn description(&mut self) -> Option<String> {
        let node = self.fields.get("description")?;
        let Some(written) = node.as_str() else {
            self.reader.warn(node.offset(), node.mismatch("a string"), "it is ignored until then");
            return None;
        };
        let mut secrets = Secrets::default();
        let expanded = self.variables.expand(written, &mut secrets).ok();
        Some(expanded.filter(|_| secrets.0.is_empty()).unwrap_or_else(|| written.to_owned()))
    }

    fn timeout(&mut self, key: &str, units_per_second: f64) -> Option<Duration> {
        let node = self.fields.get(key)?;
        let timeout = scalar(node)
            .ok()
            .and_then(|text| text.trim().parse::<f64>().ok())
            .and_then(|units| Duration::try_from_secs_f64(units / units_per_second).ok())
            .filter(|timeout| !timeout.is_zero() && *timeout <= MAX_TIMEOUT);
        if timeout.is_none() {
            let help = "write a number above zero, of at most one day";
            self.reader.warn(node.offset(), format!("this `{key}` is ignored"), help);
        }
        timeout
    }

    /// The expanded text of a string, number or boolean. Anything else is malformed.
    pub(super) fn text(&mut self, node: &Node) -> Result<String, Problem> {
        let written = scalar(node).map_err(Problem::malformed)?;
        self.variables.expand(written, &mut self.secrets).map_err(|error| unexpanded(node, &error))
    }

    /// The absolute path that a string names.
    pub(super) fn path(&mut self, node: &Node) -> Result<PathBuf, Problem> {
        self.variables.path(string(node)?).map_err(|error| unexpanded(node, &error))
    }
}

pub(super) fn unexpanded(node: &Node, error: &VariableError) -> Problem {
    let unset_variable = match error {
        VariableError::Unset(name) => Some(name.clone()),
        _ => None,
    };
    Problem { unset_variable, ..Problem::unusable(node, error.to_string(), error.help()) }
}
