//! Decides what kind of server an entry describes, and builds its [`Launch`].

use gateway_policy::syntax::{Node, did_you_mean};

use super::entry::EntryReader;
use super::fields::{Fields, Problem, items, scalar, string};
use super::itself::Invocation;
use super::remote::HTTP_TRANSPORTS;
use super::{Launch, options};
use crate::FileKind;
use crate::secrets::{Secrets, shown_command, shown_url};

/// The value that says where a server is.
#[derive(Clone, Copy)]
pub(super) enum Target<'n> {
    Command(&'n Node),
    Url(&'n Node),
    Builtin(&'n Node),
}

impl<'n> Target<'n> {
    pub(super) fn of(fields: Fields<'n>) -> Result<Self, Problem> {
        let transport = fields.transport().map(|(_, name)| name);
        let is_http = transport.as_deref().is_some_and(|name| HTTP_TRANSPORTS.contains(&name));
        match (fields.command(), fields.url(), fields.first(&["builtin"])) {
            (Some(_), Some(url), _) if is_http => Ok(Self::Url(url)),
            (Some(_), Some(url), _) if transport.is_none() && url.key() == "url" => {
                let help = r#"remove one, or choose with "type": "stdio" or "type": "http""#;
                Err(Problem::unusable(url, "it has both `command` and `url`", help).malformed())
            }
            (Some(command), ..) => Ok(Self::Command(command)),
            (None, Some(url), _) => Ok(Self::Url(url)),
            (None, None, Some(name)) => Ok(Self::Builtin(name)),
            (None, None, None) => Err(no_target(fields)),
        }
    }

    pub(super) fn shown(self) -> String {
        match self {
            Self::Command(node) => {
                let program = node.as_list().and_then(<[Node]>::first).unwrap_or(node);
                program.as_str().map(str::trim).map(shown_command)
            }
            Self::Url(node) => node.as_str().map(str::trim).map(shown_url),
            Self::Builtin(node) => node.as_str().map(shown_command),
        }
        .unwrap_or_default()
    }
}

fn no_target(fields: Fields<'_>) -> Problem {
    const HELP: &str =
        r#"write { "command": "…" } for a local server or { "url": "…" } for a remote one"#;
    let entry = fields.entry;
    let Some(members) = entry.as_object() else {
        return Problem::unusable(entry, entry.mismatch("an object"), HELP).malformed();
    };
    if let Some(empty) = fields.get("command").filter(|node| node.as_str().is_some()) {
        return Problem::unusable(empty, "`command` is empty", HELP);
    }
    let keys = ["command", "url", "builtin"];
    let mut unknown = members.iter().filter(|member| !keys.contains(&member.key()));
    let (node, help) = unknown
        .find_map(|member| Some((member, did_you_mean(member.key(), keys)?)))
        .unwrap_or_else(|| (entry, HELP.into()));
    let problem = Problem::unusable(node, "it has no `command`, `url` or `builtin`", help);
    Problem { offset: node.key_offset(), ..problem.malformed() }
}

impl EntryReader<'_, '_> {
    pub(super) fn launch(&mut self, target: Target<'_>) -> Result<Launch, Problem> {
        match target {
            Target::Command(command) => self.command(command),
            Target::Url(url) => self.remote(url),
            Target::Builtin(name) => self.builtin(name),
        }
    }

    fn command(&mut self, command: &Node) -> Result<Launch, Problem> {
        let head = command.as_list().unwrap_or(std::slice::from_ref(command));
        string(head.first().unwrap_or(command)).map_err(Problem::malformed)?;
        let tail = items(self.fields.get("args")).map_err(Problem::malformed)?;
        let words: Vec<_> = head.iter().chain(tail).collect();
        if self.starts_this_gateway(&words) {
            return Ok(Launch::Itself);
        }
        let words = words.into_iter().map(|word| self.text(word)).collect::<Result<Vec<_>, _>>()?;
        self.secrets.add_arguments(&words);
        let mut words = words.into_iter();
        let program = words
            .next()
            .map(|program| program.trim().to_owned())
            .filter(|program| !program.is_empty())
            .ok_or_else(|| {
                Problem::unusable(command, "`command` is empty", "name the program to run")
            })?;
        Ok(Launch::Command {
            program,
            args: words.collect(),
            env: self.child_env()?,
            cwd: self.fields.first(&["cwd"]).map(|cwd| self.path(cwd)).transpose()?,
        })
    }

    /// Asked before anything else can fail: the gateway's own entry may well use variables that
    /// only the client has.
    fn starts_this_gateway(&self, words: &[&Node]) -> bool {
        // A copy, so that this look does not count towards the limit on substituted text.
        let (fields, mut variables) = (self.fields, self.variables.clone());
        let mut lenient = |node: &Node| {
            let written = scalar(node).unwrap_or_default();
            let expanded = variables.expand(written, &mut Secrets::default());
            expanded.unwrap_or_else(|_| written.to_owned())
        };
        let words: Vec<_> = words.iter().map(|word| lenient(word)).collect();
        let variable = fields.get("env").and_then(|env| env.get(FileKind::Servers.variable()));
        let server_file = variable.map(lenient);
        let environment = variables.environment;
        let cwd = fields.first(&["cwd"]).and_then(|cwd| variables.path(string(cwd).ok()?).ok());
        let cwd = cwd.unwrap_or_else(|| environment.cwd().to_owned());
        Invocation { environment, our_file: self.file, cwd, server_file }.is_this_gateway(&words)
    }

    fn builtin(&mut self, name: &Node) -> Result<Launch, Problem> {
        let name = string(name).map_err(Problem::malformed)?.to_owned();
        let options = options::read(self.fields.get("options"), self.variables, &mut self.secrets)?;
        Ok(Launch::Builtin { name, options: options.into() })
    }
}
