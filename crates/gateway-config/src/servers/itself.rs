//! Recognises a command line that would start this gateway again.
//!
//! Only the word in the place of the program counts, so that a folder of the gateway's name, given
//! to some other server, does not.

use std::path::{Path, PathBuf};

use crate::{Environment, FileKind, PROGRAM};

/// How many launchers may wrap one another, as in `cmd /c uv run …`.
const MAX_LAUNCHERS: usize = 8;
/// The options of launchers that take the next word as their value.
const OPTIONS_WITH_VALUES: &str = "--cache-dir --color --config-file --constraint --constraints \
    --default-index --directory --distribution --env-file --exclude-newer --extra \
    --extra-index-url --find-links --from --group --index --index-url --package --pip-args \
    --project --python --refresh-package --spec --unset --user --with --with-editable \
    --with-requirements -d -p -u -w";
/// The gateway's flags that take no value.
const GATEWAY_SWITCHES: [&str; 7] =
    ["--debug", "--explain", "--help", "--init", "--json", "--version", "--"];

/// The setting in which a command line would run.
#[derive(Clone)]
pub(super) struct Invocation<'a> {
    pub(super) environment: &'a Environment,
    pub(super) our_file: &'a Path,
    pub(super) cwd: PathBuf,
    /// The `GATEWAY_MCP_CONFIG` that the command would see.
    pub(super) server_file: Option<String>,
}

impl Invocation<'_> {
    pub(super) fn is_this_gateway(&self, words: &[String]) -> bool {
        // A whole command line is often written into `command`.
        self.clone().runs_gateway(words, 0)
            || matches!(words, [line] if self.clone().script_runs_gateway(line, 0))
    }

    fn runs_gateway(&mut self, words: &[String], depth: usize) -> bool {
        let Some((program, arguments)) = self.skip_assignments(words).split_first() else {
            return false;
        };
        let name = program_name(program);
        if name == PROGRAM || self.is_our_executable(program) {
            return self.serves_our_file(arguments);
        }
        if depth == MAX_LAUNCHERS {
            return false;
        }
        match name.as_str() {
            "bunx" | "call" | "env" | "exec" | "nohup" | "npx" | "pipx" | "poetry" | "sudo"
            | "uv" | "uvx" | "wsl" => self.runs_gateway(launched(arguments), depth + 1),
            "bash" | "cmd" | "dash" | "fish" | "powershell" | "pwsh" | "sh" | "zsh" => {
                match after_script_flag(arguments) {
                    [script] => self.script_runs_gateway(script, depth + 1),
                    words => self.runs_gateway(words, depth + 1),
                }
            }
            "cargo" => {
                let mut halves = arguments.splitn(2, |word| word == "--");
                flag_value(halves.next().unwrap_or_default(), "--bin") == Some(PROGRAM)
                    && self.serves_our_file(halves.next().unwrap_or_default())
            }
            _ => false,
        }
    }

    fn script_runs_gateway(&mut self, script: &str, depth: usize) -> bool {
        commands(script).iter().any(|words| match words.as_slice() {
            [cd, folder] if cd == "cd" => {
                self.cwd = self.resolve(folder);
                false
            }
            [export, rest @ ..] if export == "export" || export == "set" => {
                self.skip_assignments(rest);
                false
            }
            _ => self.runs_gateway(words, depth),
        })
    }

    /// Passes over leading `NAME=value` words, noting one that names a server file.
    fn skip_assignments<'w>(&mut self, mut words: &'w [String]) -> &'w [String] {
        while let Some((word, rest)) = words.split_first()
            && let Some((name, value)) = word.split_once('=')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            if name == FileKind::Servers.variable() {
                self.server_file = Some(value.to_owned());
            }
            words = rest;
        }
        words
    }

    /// Whether the gateway, given `arguments`, would serve, and from no other server file.
    fn serves_our_file(&self, arguments: &[String]) -> bool {
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            if !word.starts_with('-') && word != "serve" {
                return false;
            }
            let is_switch = GATEWAY_SWITCHES.contains(&word.as_str());
            if word.starts_with("--") && !word.contains('=') && !is_switch {
                words.next();
            }
        }
        let named = flag_value(arguments, FileKind::Servers.flag()).or(self.server_file.as_deref());
        let named = named.and_then(|path| self.resolve(path).canonicalize().ok());
        let ours = self.environment.expand_path(self.our_file).canonicalize().ok();
        !named.is_some_and(|named| named.is_file() && Some(named) != ours)
    }

    fn is_our_executable(&self, program: &str) -> bool {
        let Some(executable) = self.environment.executable() else { return false };
        let Ok(executable) = executable.canonicalize() else { return false };
        let is_ours = |path: PathBuf| path.canonicalize().is_ok_and(|path| path == executable);
        if program.contains(std::path::is_separator) {
            return is_ours(self.resolve(program));
        }
        std::env::split_paths(self.environment.var("PATH").unwrap_or_default())
            .map(|folder| folder.join(program))
            .find(|path| path.is_file())
            .is_some_and(is_ours)
    }

    fn resolve(&self, path: &str) -> PathBuf {
        self.environment.resolve(&self.cwd, Path::new(path))
    }
}

/// A program or package without its folder, extension or version, in lower case.
fn program_name(word: &str) -> String {
    let file = word.trim().rsplit(['/', '\\']).next().unwrap_or_default().to_ascii_lowercase();
    let name = file.split(['@', '=', '<', '>', '~', '[']).next().unwrap_or_default();
    let bare = [".exe", ".cmd", ".bat", ".git"].iter().find_map(|ending| name.strip_suffix(ending));
    bare.unwrap_or(name).replace('_', "-")
}

/// What a launcher runs: its arguments after its own options and subcommands.
fn launched(mut words: &[String]) -> &[String] {
    while let Some((word, rest)) = words.split_first() {
        if OPTIONS_WITH_VALUES.split(' ').any(|option| option == word) {
            words = rest.get(1..).unwrap_or_default();
        } else if word.starts_with('-') || word == "tool" || word == "run" {
            words = rest;
        } else {
            break;
        }
    }
    words
}

/// A shell's arguments after `-c`, `-lc`, `/c` or `-Command`.
fn after_script_flag(words: &[String]) -> &[String] {
    let is_flag = |word: &String| {
        let word = word.to_ascii_lowercase();
        let is_short = word.starts_with('-') && word.ends_with('c') && word.len() <= 4;
        is_short || matches!(word.as_str(), "/c" | "/k" | "-command")
    };
    words.splitn(2, is_flag).nth(1).unwrap_or_default()
}

fn flag_value<'w>(words: &'w [String], flag: &str) -> Option<&'w str> {
    words.iter().enumerate().find_map(|(index, word)| match word.strip_prefix(flag)? {
        "" => words.get(index + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    })
}

/// Splits a script into commands and those into words, enough to see what each one runs.
///
/// A backslash is an ordinary character, since the script may be for Windows.
fn commands(script: &str) -> Vec<Vec<String>> {
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    let mut quote = None;
    for character in script.chars().chain(['\n']) {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (None, '"' | '\'') => quote = Some(character),
            (None, ' ' | '\t' | '\n' | ';' | '&' | '|' | '>') => {
                // The `2` of `2>log` is no argument.
                if !word.is_empty() && (character != '>' || word.len() > 1) {
                    words.push(word.clone());
                }
                word.clear();
                if !matches!(character, ' ' | '\t') && !words.is_empty() {
                    commands.push(std::mem::take(&mut words));
                }
            }
            _ => word.push(character),
        }
    }
    commands
}
