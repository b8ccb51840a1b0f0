//! A scratch folder with a home, the gateway's files, and data for the servers.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::installed;
use crate::server::Server;

/// May use everything.
pub(crate) const ADMIN: &str = "admin";
/// May use only `filesystem`, and not to write.
pub(crate) const READER: &str = "reader";

pub(crate) struct Site {
    root: PathBuf,
    _folder: TempDir,
}

impl Site {
    /// Every site starts with the same data, and with all five servers in its server file.
    pub(crate) fn new() -> Self {
        let folder = TempDir::with_prefix("peers").unwrap();
        let site = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        for name in ["home", "files"] {
            fs::create_dir(site.path(name)).unwrap();
        }
        site.write("files/notes.txt", "first line\nzweite Zeile, 第三\n");
        site.commit_notes();
        site.write("files/draft.txt", "not yet committed\n");

        site.list_servers(Server::ALL.map(|server| (server.name(), server.entry(&site))));
        let reader = json!({
            "allow": {"servers": ["filesystem"]},
            "deny": {"tools": {"filesystem": ["write_*"]}},
        });
        let agents = json!({ADMIN: {"allow": {"servers": ["*"]}}, READER: reader});
        site.write(".mcp-gateway-rules.json", &json!({"agents": agents}).to_string());
        site
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub(crate) fn list_servers<'a>(&self, entries: impl IntoIterator<Item = (&'a str, Value)>) {
        self.write(".mcp.json", &json!({"mcpServers": Value::from_iter(entries)}).to_string());
    }

    pub(crate) fn choose_direct_surface(&self) {
        self.write(".mcp-gateway.json", r#"{"surface": "direct"}"#);
    }

    /// A client's entry for the gateway, which finds its files in the working directory.
    pub(crate) fn gateway(&self, args: &[&str]) -> Value {
        json!({"command": installed::gateway(), "args": args, "env": self.environment()})
    }

    /// As `gateway`, for a test that would only wait for servers that it does not call.
    pub(crate) fn lazy_gateway(&self, args: &[&str]) -> Value {
        let mut entry = self.gateway(args);
        entry["env"]["GATEWAY_INIT_STRATEGY"] = "lazy".into();
        entry
    }

    /// Has the gateway learn a server's tools, so that later runs list them without waiting.
    pub(crate) fn save_tools(&self, server: Server) {
        let mut gateway = Command::new(installed::gateway());
        self.confine(&mut gateway).args(["tools", server.name(), "--agent", ADMIN]);
        let output = gateway.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    pub(crate) fn audit(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.path("audit.jsonl")).unwrap();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Keeps the user's own files and variables away from `command`.
    pub(crate) fn confine<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.current_dir(&self.root).env_clear().envs(self.environment())
    }

    /// `text` without this site's path, so that it can be compared with another site's.
    pub(crate) fn unrooted(&self, text: &str) -> String {
        text.replace(self.root.to_str().unwrap(), "<site>")
    }

    fn environment(&self) -> BTreeMap<&'static str, PathBuf> {
        BTreeMap::from([
            ("PATH", std::env::var_os("PATH").unwrap().into()),
            ("HOME", self.path("home")),
            ("GATEWAY_STATE_DIR", self.path("state")),
            ("GATEWAY_AUDIT_LOG", self.path("audit.jsonl")),
        ])
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// With a fixed author and date, so that the commit has the same id at every site.
    fn commit_notes(&self) {
        self.write("home/.gitconfig", "[user]\nname = Ann\nemail = ann@example.com\n");
        let date = "2020-01-02T03:04:05Z";
        for args in [&["init", "-qb", "main"][..], &["add", "."], &["commit", "-qm", "Add notes"]] {
            let mut git = Command::new("git");
            self.confine(&mut git).current_dir(self.path("files")).args(args);
            git.env("GIT_AUTHOR_DATE", date).env("GIT_COMMITTER_DATE", date);
            assert!(git.status().unwrap().success(), "git {args:?}");
        }
    }
}
