//! A gateway's view of itself.

use std::sync::Arc;

use gateway_config::{Diagnostic, FileKind};
use gateway_proxy::State;
use gateway_proxy::wire::Json;
use serde_json::{Value, json};

use crate::InvalidConfiguration;
use crate::audit::timestamp;
use crate::configuration::History;
use crate::gateway::Inner;
use crate::metrics::Summaries;

/// The state of a gateway at one moment.
#[derive(Debug, Clone)]
pub struct Status {
    servers: Vec<ServerStatus>,
    files: Arc<FileStatus>,
    metrics: Summaries,
}

/// The part of that which only a reload changes. It is made once for each snapshot, since it takes
/// a pass over all the rules and must wait for a reload, and every probe asks for it.
#[derive(Debug)]
pub(crate) struct FileStatus {
    problem: Option<InvalidConfiguration>,
    hash: String,
    reloads: Vec<Reloads>,
    reload_status: Value,
    policy_state: Value,
    config_paths: Value,
}

/// How reloading one file has gone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reloads {
    /// Which file.
    pub file: FileKind,
    /// How many reloads have failed.
    pub failed: u64,
    /// Whether the last one did, so that what is in force is not what is saved.
    pub is_behind: bool,
}

/// The state of one entry of the server file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerStatus {
    /// Its name.
    pub name: String,
    /// What it is doing. One that cannot run at all has failed, with the reason.
    pub state: State,
    /// Whether that is on purpose: the entry is disabled, or is this gateway.
    pub turned_off: bool,
    /// How many tools it last listed.
    pub tools: Option<usize>,
    /// The first thing that it sent which was not JSON-RPC, without known secrets.
    pub stray_output: Option<String>,
}

impl ServerStatus {
    /// The state in one word: `idle`, `starting`, `ready`, `failed`, `off` or `stopped`.
    pub fn word(&self) -> &'static str {
        match self.state {
            _ if self.turned_off => "off",
            State::Idle => "idle",
            State::Starting => "starting",
            State::Ready(_) => "ready",
            State::Failed(_) => "failed",
            _ => "stopped",
        }
    }

    fn report(&self) -> Value {
        let (protocol, error) = match &self.state {
            State::Ready(revision) => (Some(revision.as_str()), None),
            State::Failed(reason) => (None, Some(&**reason)),
            _ => (None, None),
        };
        json!({"name": self.name, "status": self.word(), "tools": self.tools, "protocol": protocol, "error": error})
    }
}

impl FileStatus {
    fn of(gateway: &Inner) -> Self {
        let loader = gateway.loader.lock();
        let (files, snapshot) = (&loader.configuration, gateway.snapshot.load());
        let histories = files.parts().map(|(_, record)| &record.history);
        let mounted = loader.mounted_names();
        // A diagnostic quotes its file.
        let secrets = snapshot.redactor.logs();
        let report = |history: &History, warnings: &[Diagnostic]| {
            let clean = |text: String| secrets.text(&text).into_owned();
            json!({
                "last_attempt": history.last_attempt.map(timestamp),
                "last_success": history.last_success.map(timestamp),
                "last_error": history.last_error.as_ref().map(ToString::to_string).map(clean),
                "attempt_count": history.attempts,
                "success_count": history.successes,
                "last_warnings": Vec::from_iter(warnings.iter().map(ToString::to_string).map(clean)),
            })
        };
        let reloads = files.parts().map(|(file, record)| Reloads {
            file,
            failed: record.history.attempts - record.history.successes,
            is_behind: record.history.last_error.is_some(),
        });
        let path = |kind| files.path(kind).map(|path| path.display().to_string());
        let agents: Vec<_> = snapshot.policy.agents().collect();
        let defaults = snapshot.policy.deny_on_missing_agent();
        Self {
            problem: snapshot.problem.clone(),
            hash: files.hash(),
            reloads: reloads.into(),
            reload_status: json!({
                "mcp_config": report(histories[0], files.servers().warnings()),
                "gateway_rules": report(histories[1], &files.rule_warnings(&mounted)),
                "settings": report(histories[2], files.settings().warnings()),
                "lock": report(histories[3], &[]),
                "variants": report(histories[4], &files.variant_warnings(&mounted)),
            }),
            policy_state: json!({
                "total_agents": agents.len(),
                "agent_ids": agents,
                "defaults": defaults.map_or(json!({}), |deny| json!({"deny_on_missing_agent": deny})),
            }),
            config_paths: json!({
                "mcp_config": path(FileKind::Servers),
                "gateway_rules": path(FileKind::Rules),
                "settings": path(FileKind::Settings),
                "lock": path(FileKind::Lock),
                "variants": path(FileKind::Variants),
            }),
        }
    }
}

impl Status {
    pub(crate) fn of(gateway: &Inner) -> Self {
        let snapshot = gateway.snapshot.load();
        let servers = snapshot.servers.values().map(|slot| ServerStatus {
            name: slot.name.clone(),
            state: snapshot.redacted_state(slot),
            turned_off: slot.is_turned_off(),
            tools: slot.known_tools().map(|tools| tools.as_slice().len()),
            stray_output: (slot.pool.as_ref().ok())
                .and_then(|pool| pool.main.stray_output())
                .map(|text| snapshot.redactor.logs().text(text).into_owned()),
        });
        let files = snapshot.files.get_or_init(|| Arc::new(FileStatus::of(gateway))).clone();
        Self { servers: servers.collect(), files, metrics: gateway.metrics.summaries() }
    }

    /// Every entry of the server file, in its order.
    pub fn servers(&self) -> &[ServerStatus] {
        &self.servers
    }

    /// Why nothing is granted, while a file has never loaded.
    pub fn problem(&self) -> Option<&InvalidConfiguration> {
        self.files.problem.as_ref()
    }

    /// A hash of the text of the files in force, for comparing replicas.
    pub fn configuration_hash(&self) -> &str {
        &self.files.hash
    }

    /// How reloading each file has gone.
    pub fn reloads(&self) -> &[Reloads] {
        &self.files.reloads
    }

    /// All of it, as `get_gateway_status` returns it.
    pub fn to_json(&self) -> Json {
        let Self { servers, files, metrics } = self;
        let message = if files.reloads.iter().any(|reloads| reloads.is_behind) {
            "A file failed to reload, and its last good version is in force. See reload_status."
        } else if servers.iter().any(|server| server.word() == "failed") {
            "The gateway is running, but a server has failed. See servers."
        } else {
            "The gateway is running."
        };
        let available = servers.iter().filter(|server| !server.turned_off);
        let report = json!({
            "reload_status": files.reload_status,
            "policy_state": files.policy_state,
            "available_servers": available.map(|server| &server.name).collect::<Vec<_>>(),
            "servers": servers.iter().map(ServerStatus::report).collect::<Vec<_>>(),
            "config_paths": files.config_paths,
            "metrics": metrics,
            "message": message,
        });
        report.into()
    }
}
