//! The reference servers, and what each client sees of them without the gateway.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::{Value, json};

use crate::client::Client;
use crate::installed::{node, node_server, python_program};
use crate::script;
use crate::site::Site;
use crate::transcript::Transcript;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Server {
    Everything,
    Filesystem,
    Git,
    Memory,
    Time,
}

impl Server {
    pub(crate) const ALL: [Self; 5] =
        [Self::Everything, Self::Filesystem, Self::Git, Self::Memory, Self::Time];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Everything => "everything",
            Self::Filesystem => "filesystem",
            Self::Git => "git",
            Self::Memory => "memory",
            Self::Time => "time",
        }
    }

    /// The same entry serves a client and the gateway.
    pub(crate) fn entry(self, site: &Site) -> Value {
        let python = |name| python_program("current", name);
        let (command, args) = match self {
            Self::Everything => (node(), json!([node_server("everything"), "stdio"])),
            Self::Filesystem => (node(), json!([node_server("filesystem"), site.path("files")])),
            Self::Git => (python("mcp-server-git"), json!(["--repository", site.path("files")])),
            Self::Memory => (node(), json!([node_server("memory")])),
            Self::Time => (python("mcp-server-time"), json!(["--local-timezone", "UTC"])),
        };
        let env = match self {
            Self::Memory => json!({"MEMORY_FILE_PATH": site.path("memory.jsonl")}),
            _ => json!({}),
        };
        json!({"command": command, "args": args, "env": env})
    }

    /// What `client` gets from this server's script on a direct connection.
    pub(crate) fn baseline(self, client: Client) -> Transcript {
        type Baselines = Arc<OnceLock<Vec<Transcript>>>;
        static RECORDED: Mutex<BTreeMap<Client, Baselines>> = Mutex::new(BTreeMap::new());

        let recorded = RECORDED.lock().unwrap().entry(client).or_default().clone();
        recorded.get_or_init(|| record_baselines(client))[self as usize].clone()
    }
}

fn record_baselines(client: Client) -> Vec<Transcript> {
    let site = Site::new();
    let plans =
        Server::ALL.map(|server| (server.entry(&site), script::calls(client, server, &site)));
    let transcripts = client.follow_all(&site, plans.into());
    for (server, transcript) in Server::ALL.into_iter().zip(&transcripts) {
        script::assert_followed(client, server, &site, transcript);
    }
    transcripts
}
