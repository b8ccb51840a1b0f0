//! `${VAR}` and `~` in the values of a file.

use std::ops::Range;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf, is_separator};

use gateway_policy::syntax::quoted;

use crate::secrets::Secrets;
use crate::{Environment, Source};

/// How deep defaults may nest, as in `${A:-${B}}`.
const MAX_NESTING: usize = 8;
/// The most text that the variables of one file may bring in.
const MAX_SUBSTITUTED_BYTES: usize = 16 << 20;
/// Folders in which an editor keeps the server file of the project above.
const EDITOR_FOLDERS: [&str; 5] = [".cursor", ".gemini", ".roo", ".vscode", ".zed"];

#[derive(Debug, thiserror::Error)]
pub(crate) enum VariableError {
    #[error("the variable {} is not set", quoted(.0))]
    Unset(String),
    #[error("{} is a reference that only an editor can fill in", quoted(&format!("${{{}:…}}", .0)))]
    Unsupported(String),
    #[error("defaults are nested more than {MAX_NESTING} deep")]
    TooDeep,
    #[error("variables bring more than {} MiB into this file", MAX_SUBSTITUTED_BYTES >> 20)]
    TooLarge,
}

impl VariableError {
    pub(crate) fn help(&self) -> &'static str {
        match self {
            Self::Unset(_) => "set it where the gateway starts, or give a default: ${NAME:-value}",
            Self::Unsupported(_) => "put the value in an environment variable and write ${NAME}",
            Self::TooDeep | Self::TooLarge => "use fewer variables",
        }
    }
}

/// Expands the values of one file.
#[derive(Clone)]
pub(crate) struct Variables<'e> {
    pub(crate) environment: &'e Environment,
    /// Where the file's relative paths start.
    pub(crate) folder: PathBuf,
    workspace: PathBuf,
    bytes_left: usize,
}

impl<'e> Variables<'e> {
    pub(crate) fn new(source: &Source, environment: &'e Environment) -> Self {
        let folder = source.folder(environment);
        let workspace = workspace_of(&folder, environment).to_owned();
        Self { environment, folder, workspace, bytes_left: MAX_SUBSTITUTED_BYTES }
    }

    /// Expands `text` in one pass, adding the values of secret-named variables to `secrets`.
    pub(crate) fn expand(
        &mut self,
        text: &str,
        secrets: &mut Secrets,
    ) -> Result<String, VariableError> {
        self.expand_nested(text, secrets, 0)
    }

    /// Expands `text` into an absolute path.
    pub(crate) fn path(&mut self, text: &str) -> Result<PathBuf, VariableError> {
        let expanded = self.expand(text, &mut Secrets::default())?;
        Ok(self.environment.resolve(&self.folder, Path::new(&expanded)))
    }

    fn expand_nested(
        &mut self,
        mut text: &str,
        secrets: &mut Secrets,
        depth: usize,
    ) -> Result<String, VariableError> {
        if depth > MAX_NESTING {
            return Err(VariableError::TooDeep);
        }
        let mut expanded = String::new();
        if let (Some(rest), Some(home)) = (text.strip_prefix('~'), self.environment.home())
            && rest.chars().next().is_none_or(is_separator)
        {
            expanded += &home.to_string_lossy();
            text = rest;
        }
        let mut copied = 0;
        for reference in references(text) {
            expanded += text.get(copied..reference.start).unwrap_or_default();
            expanded += &self.substitute(inside(text, &reference), secrets, depth)?;
            copied = reference.end;
        }
        Ok(expanded + text.get(copied..).unwrap_or_default())
    }

    fn substitute(
        &mut self,
        reference: &str,
        secrets: &mut Secrets,
        depth: usize,
    ) -> Result<String, VariableError> {
        let (name, default) = name_and_default(reference);
        let value = match (self.lookup(name), default, name.split_once(':')) {
            (Some(value), ..) if !value.is_empty() || default.is_none() => value,
            (_, Some(default), _) => self.expand_nested(default, secrets, depth + 1)?,
            (.., Some((kind, _))) => return Err(VariableError::Unsupported(kind.into())),
            _ => {
                // What follows the name proper may be a misspelt default, and so a secret.
                let name = name.split(['-', '=', '?', '|', ' ']).next().filter(|n| !n.is_empty());
                return Err(VariableError::Unset(name.unwrap_or("?").into()));
            }
        };
        self.bytes_left =
            self.bytes_left.checked_sub(value.len()).ok_or(VariableError::TooLarge)?;
        secrets.add_named(name, &value);
        Ok(value)
    }

    fn lookup(&self, name: &str) -> Option<String> {
        if let Some(value) = self.environment.var(name) {
            return Some(value.to_owned());
        }
        let value = match name {
            "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR" => {
                self.workspace.as_os_str()
            }
            "workspaceFolderBasename" => self.workspace.file_name()?,
            "userHome" => self.environment.home()?.as_os_str(),
            "pathSeparator" | "/" => MAIN_SEPARATOR_STR.as_ref(),
            _ => return None,
        };
        Some(value.to_string_lossy().into_owned())
    }
}

/// The names that `text` refers to as `${NAME}`, each with whether it is always needed: one that has
/// a default, or stands in one, is not.
///
/// ```
/// let names = gateway_config::variables_in("${env:HOST}:${PORT:-${OTHER_PORT}}");
/// assert_eq!(names, [("HOST", true), ("PORT", false), ("OTHER_PORT", false)]);
/// ```
pub fn variables_in(text: &str) -> Vec<(&str, bool)> {
    fn collect<'t>(text: &'t str, depth: usize, found: &mut Vec<(&'t str, bool)>) {
        for reference in references(text) {
            let (name, default) = name_and_default(inside(text, &reference));
            found.push((name, depth == 0 && default.is_none()));
            if let Some(default) = default.filter(|_| depth < MAX_NESTING) {
                collect(default, depth + 1, found);
            }
        }
    }
    let mut found = Vec::new();
    collect(text, 0, &mut found);
    found
}

/// What stands between the braces of one of the [`references`] in `text`.
fn inside<'t>(text: &'t str, reference: &Range<usize>) -> &'t str {
    text.get(reference.start + 2..reference.end - 1).unwrap_or_default()
}

fn name_and_default(reference: &str) -> (&str, Option<&str>) {
    let (name, default) = reference.split_once(":-").unzip();
    let name = name.unwrap_or(reference);
    (name.strip_prefix("env:").unwrap_or(name), default)
}

/// The outermost `${…}` in `text`. `${}` and a `${` that is never closed are plain text.
pub(crate) fn references(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    let bytes = text.as_bytes();
    for (index, &byte) in bytes.iter().enumerate() {
        if byte == b'$' && bytes.get(index + 1) == Some(&b'{') {
            start = if depth == 0 { index } else { start };
            depth += 1;
        } else if byte == b'}' && depth > 0 {
            depth -= 1;
            if depth == 0 && index > start + 2 {
                found.push(start..index + 1);
            }
        }
    }
    found
}

/// The project that a file in `folder` belongs to. A user-wide file serves whichever is open.
fn workspace_of<'a>(folder: &'a Path, environment: &'a Environment) -> &'a Path {
    let in_editor_folder = EDITOR_FOLDERS.iter().any(|name| folder.ends_with(name));
    let project = folder.parent().filter(|_| in_editor_folder).unwrap_or(folder);
    let is_user_wide = Some(project) == environment.home()
        || Some(project) == environment.user_config_dir().as_deref();
    if is_user_wide || project == environment.cwd().join("config") {
        environment.cwd()
    } else {
        project
    }
}
