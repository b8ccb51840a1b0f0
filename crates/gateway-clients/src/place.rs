//! Where each client keeps its servers.

use std::path::{Path, PathBuf};

use gateway_config::Environment;

use crate::document::Document;
use crate::json::Json;
use crate::{Client, Error};

const CLINE: &str = "Code/User/globalStorage/saoudrizwan.claude-dev/settings";
const ROO_CODE: &str = "Code/User/globalStorage/rooveterinaryinc.roo-cline/settings";

/// Whose servers are meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Those that a user has in every project.
    User,
    /// Those of the project in the working directory.
    Project,
}

/// One list of servers in one file, which need not exist.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub(crate) client: Option<Client>,
    pub(crate) path: PathBuf,
    /// The keys that lead to the list.
    pub(crate) keys: Vec<String>,
    /// The project that the list belongs to.
    pub(crate) project: Option<PathBuf>,
    /// An administrator or another program has a say in it, so it is only ever read.
    pub(crate) is_foreign: bool,
}

impl Client {
    /// Whether this user has a file or folder of this client's.
    pub fn is_installed(self, environment: &Environment) -> bool {
        let home = environment.home();
        let has_folder = |place: &Place| {
            place.path.parent().is_some_and(|folder| Some(folder) != home && folder.is_dir())
        };
        let mut own = self.places(Scope::User, environment);
        own.retain(|place| !place.is_foreign);
        own.iter().any(|place| place.exists() || has_folder(place))
    }

    /// Where it looks for servers on this system. Of two with one name, the earlier counts.
    pub fn places(self, scope: Scope, environment: &Environment) -> Vec<Place> {
        match scope {
            Scope::User => self.user_places(std::env::consts::OS, environment),
            Scope::Project => self.project_places(environment),
        }
    }

    fn place(self, path: PathBuf, project: Option<&Path>) -> Place {
        let (keys, project) = (vec![self.key().into()], project.map(Into::into));
        Place { client: Some(self), path, keys, project, is_foreign: false }
    }

    fn user_places(self, os: &str, environment: &Environment) -> Vec<Place> {
        let Some(home) = environment.home() else { return Vec::new() };
        let folder = |variable, default| folder_in(environment, variable, home.join(default));
        let xdg = folder("XDG_CONFIG_HOME", ".config");
        let (config, managed, system) = match os {
            "macos" => (
                home.join("Library/Application Support"),
                "/Library/Application Support/ClaudeCode",
                "/Library/Application Support/GeminiCli",
            ),
            "windows" => (
                folder("APPDATA", "AppData/Roaming"),
                r"C:\Program Files\ClaudeCode",
                r"C:\ProgramData\gemini-cli",
            ),
            _ => (xdg.clone(), "/etc/claude-code", "/etc/gemini-cli"),
        };
        let own = match self {
            Self::ClaudeCode => vec![folder("CLAUDE_CONFIG_DIR", "").join(".claude.json")],
            Self::ClaudeDesktop => {
                let files = ["Claude", "claude"].map(|it| config.join(it));
                let folder = files.iter().find(|folder| folder.is_dir()).unwrap_or(&files[0]);
                vec![folder.join("claude_desktop_config.json")]
            }
            Self::Cursor => vec![home.join(".cursor/mcp.json")],
            Self::VsCode => vec![config.join("Code/User/mcp.json")],
            Self::Windsurf => vec![home.join(".codeium/windsurf/mcp_config.json")],
            Self::Cline => [config.join(CLINE), home.join(".cline/data/settings")]
                .map(|folder| folder.join("cline_mcp_settings.json"))
                .into(),
            Self::RooCode => vec![config.join(ROO_CODE).join("mcp_settings.json")],
            Self::GeminiCli => vec![home.join(".gemini/settings.json")],
            Self::Zed if os == "windows" => vec![config.join("Zed/settings.json")],
            Self::Zed if os == "macos" => vec![home.join(".config/zed/settings.json")],
            Self::Zed => vec![xdg.join("zed/settings.json")],
            Self::Codex => vec![folder("CODEX_HOME", ".codex").join("config.toml")],
            Self::OpenCode => {
                ["opencode.jsonc", "opencode.json"].map(|it| xdg.join("opencode").join(it)).into()
            }
        };
        let foreign = match self {
            Self::ClaudeCode => Some(Path::new(managed).join("managed-mcp.json")),
            Self::GeminiCli => Some(Path::new(system).join("settings.json")),
            Self::VsCode => Some(home.join(".copilot/mcp-config.json")),
            _ => None,
        };
        let foreign = foreign.map(|path| Place {
            keys: vec!["mcpServers".into()],
            is_foreign: true,
            ..self.place(path, None)
        });
        own.into_iter().map(|path| self.place(path, None)).chain(foreign).collect()
    }

    fn project_files(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode => &[".mcp.json"],
            Self::Cursor => &[".cursor/mcp.json"],
            Self::VsCode => &[".vscode/mcp.json"],
            Self::RooCode => &[".roo/mcp.json"],
            Self::GeminiCli => &[".gemini/settings.json"],
            Self::Zed => &[".zed/settings.json"],
            Self::Codex => &[".codex/config.toml"],
            Self::OpenCode => &["opencode.jsonc", "opencode.json"],
            Self::ClaudeDesktop | Self::Windsurf | Self::Cline => &[],
        }
    }

    fn project_places(self, environment: &Environment) -> Vec<Place> {
        let (project, user) = (environment.cwd(), self.places(Scope::User, environment));
        // `claude mcp add` keeps a project's servers in the user's file, unless told otherwise.
        let private = user.first().filter(|_| self == Self::ClaudeCode).map(|file| Place {
            keys: vec!["projects".into(), project_key(project), self.key().into()],
            ..self.place(file.path.clone(), Some(project))
        });
        let files = self.project_files().iter().map(|file| project.join(file));
        // In the home folder, these are the user's own files.
        let files = files.filter(|file| user.iter().all(|place| place.path != *file));
        private.into_iter().chain(files.map(|file| self.place(file, Some(project)))).collect()
    }
}

/// How Claude Code names a project in its user's file.
pub(crate) fn project_key(project: &Path) -> String {
    project.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The folder that `variable` names, else `default`.
pub(crate) fn folder_in(environment: &Environment, variable: &str, default: PathBuf) -> PathBuf {
    let named = environment.var(variable).filter(|folder| !folder.is_empty());
    named.map_or(default, |folder| environment.expand_path(Path::new(folder)))
}

impl Place {
    /// The list in any file. Without `client`, the file's path and then its keys say whose it is.
    /// If they do not, it is read as the gateway reads its own.
    ///
    /// # Errors
    ///
    /// When the file is missing, cannot be parsed, or has no list of servers.
    pub fn of_file(
        path: &Path,
        client: Option<Client>,
        environment: &Environment,
    ) -> Result<Self, Error> {
        let path = environment.expand_path(path);
        let root = Document::open(&path, environment)?
            .ok_or_else(|| Error::in_file(&path, "there is no such file", "check the path"))?
            .value()?;
        let mut place = Self::at(path, client, environment);
        let has = |key: &str| root.get(key).is_some();
        let is_entry = |entry: &Json| entry.get("command").or(entry.get("url")).is_some();
        let by_key = [Client::VsCode, Client::Zed, Client::Codex, Client::OpenCode]
            .into_iter()
            .find(|client| has(client.key()));
        if place.client.is_some_and(|client| has(client.key())) {
            return Ok(place);
        } else if has("mcpServers") {
            place.keys = vec!["mcpServers".into()];
        } else if root.at(&["mcp", "servers"]).members().any(|(_, entry)| is_entry(entry)) {
            // VS Code's `settings.json` held the list before `mcp.json` did.
            (place.client, place.keys) =
                (Some(Client::VsCode), vec!["mcp".into(), "servers".into()]);
        } else if let Some(client) = by_key {
            (place.client, place.keys) = (place.client.or(Some(client)), vec![client.key().into()]);
        } else if root.members().any(|(_, entry)| is_entry(entry)) {
            // A plugin of Claude Code's may have the bare list.
            (place.client, place.keys) = (place.client.or(Some(Client::ClaudeCode)), Vec::new());
        } else if place.client.is_none() {
            let help = "a client lists them under `mcpServers`, `servers`, `context_servers`, `mcp_servers` or `mcp`";
            return Err(Error::in_file(&place.path, "the file lists no servers", help));
        }
        Ok(place)
    }

    /// What the path alone tells.
    pub(crate) fn at(path: PathBuf, client: Option<Client>, environment: &Environment) -> Self {
        let clients = client.as_ref().map_or(Client::ALL, std::slice::from_ref);
        let user = clients.iter().flat_map(|client| client.places(Scope::User, environment));
        let user: Vec<_> = user.collect();
        if let Some(place) = user.iter().find(|place| place.path == path) {
            return place.clone();
        }
        for client in clients {
            if let Some(file) = client.project_files().iter().find(|file| path.ends_with(file)) {
                let project = path.ancestors().nth(Path::new(file).components().count());
                return client.place(path.clone(), project);
            }
        }
        let is_telling = |place: &&Self| {
            place.path.file_name() == path.file_name()
                && !["mcp.json", "settings.json"].iter().any(|name| path.ends_with(name))
        };
        match client.or_else(|| user.iter().find(is_telling)?.client) {
            Some(client) => client.place(path, None),
            None => Self { client: None, ..Client::ClaudeCode.place(path, None) },
        }
    }

    /// Whose dialect it is in, if that is known.
    pub fn client(&self) -> Option<Client> {
        self.client
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the file exists.
    pub fn exists(&self) -> bool {
        self.path.symlink_metadata().is_ok()
    }

    /// The names of its servers, less any entry for the gateway. None if the file is missing.
    ///
    /// # Errors
    ///
    /// When the file cannot be read or parsed.
    pub fn server_names(&self, environment: &Environment) -> Result<Vec<String>, Error> {
        let Some(document) = Document::open(&self.path, environment)? else {
            return Ok(Vec::new());
        };
        let root = document.value()?;
        let mut entries = self.entries(&root)?;
        entries.retain(|(_, entry)| !crate::probe::is_gateway(entry, environment));
        Ok(entries.into_iter().map(|(name, _)| name.to_owned()).collect())
    }

    /// The entries in `root`, which is the file's content, without remarks.
    pub(crate) fn entries<'j>(&self, root: &'j Json) -> Result<Vec<(&'j str, &'j Json)>, Error> {
        let list = root.at(&self.keys);
        if !root.is_object() || !(list.is_object() || list.is_blank()) {
            let help = "write each server as a member of an object, under its name";
            return Err(Error::in_file(&self.path, "the servers are not in an object", help));
        }
        // A bare list shares its object with the file's other keys.
        let is_remark = |name: &str| self.keys.is_empty() || name.starts_with(['_', '$', '/', '#']);
        let entries = list.members().filter(|(name, it)| it.is_object() || !is_remark(name));
        let entries: Vec<_> = entries.collect();
        if entries.len() > crate::MAX_SERVERS {
            let message = format!("the file lists more than {} servers", crate::MAX_SERVERS);
            return Err(Error::in_file(&self.path, message, "split it"));
        }
        Ok(entries)
    }

    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn each_system_has_its_own_folders() {
        let environment = Environment::new("/p").with_var("HOME", "/h").with_var("APPDATA", "/a");
        for (client, os, path) in [
            (Client::VsCode, "linux", "/h/.config/Code/User/mcp.json"),
            (Client::VsCode, "macos", "/h/Library/Application Support/Code/User/mcp.json"),
            (Client::ClaudeDesktop, "windows", "/a/Claude/claude_desktop_config.json"),
            (Client::Zed, "macos", "/h/.config/zed/settings.json"),
            (Client::Zed, "windows", "/a/Zed/settings.json"),
            (Client::OpenCode, "windows", "/h/.config/opencode/opencode.jsonc"),
        ] {
            assert_eq!(client.user_places(os, &environment)[0].path, Path::new(path));
        }
    }

    #[test]
    fn a_variable_moves_a_client() {
        for (client, variable, path) in [
            (Client::ClaudeCode, "CLAUDE_CONFIG_DIR", "/x/.claude.json"),
            (Client::Codex, "CODEX_HOME", "/x/config.toml"),
            (Client::Zed, "XDG_CONFIG_HOME", "/x/zed/settings.json"),
        ] {
            let environment =
                Environment::new("/p").with_var("HOME", "/h").with_var(variable, "/x");
            assert_eq!(client.user_places("linux", &environment)[0].path, Path::new(path));
        }
    }
}
