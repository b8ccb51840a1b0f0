//! The changes made to routing at run time, as they are stored.
//!
//! Each tool's latest change wins. So any two copies merge to the same ledger, in any order, and
//! every replica can restore its own copy to a store that has been emptied.

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use gateway_config::{Canary, Settings, ToolVersion};
use gateway_resilience::{Key, StoreError};
use serde::{Deserialize, Serialize};

use super::routing::Routing;

const VERSION: u64 = 1;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Ledger(BTreeMap<(String, String), Change>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Change {
    server: String,
    tool: String,
    /// Unix milliseconds, raised where need be above the change before.
    revision: u64,
    /// A hash of the versions that the settings gave the tool then. An edit of those ends the change.
    settings: String,
    /// `None` leaves it to the settings.
    routing: Option<Routing>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u64,
    changes: Vec<Change>,
}

pub(super) fn configured<'s>(
    settings: &'s Settings,
    server: &str,
    tool: &str,
) -> Option<&'s Canary> {
    settings.canary.iter().find(|canary| canary.server == server && canary.tool == tool)
}

fn first_versions<'s>(settings: &'s Settings, server: &str, tool: &str) -> &'s [ToolVersion] {
    configured(settings, server, tool).map_or(&[], |canary| &canary.versions)
}

fn hash(versions: &[ToolVersion]) -> String {
    let parts = versions.iter().flat_map(|ToolVersion { name, server, tool, weight, .. }| {
        [name.clone(), server.clone(), tool.clone(), weight.to_string()]
    });
    Key::of(parts).to_string()
}

impl Ledger {
    pub(super) fn decode(bytes: &[u8]) -> Result<Self, StoreError> {
        let stored = serde_json::from_slice::<Stored>(bytes).ok();
        let stored = stored.filter(|stored| stored.version == VERSION);
        let stored = stored.ok_or_else(|| StoreError::new("its `canary` is not of version 1"))?;
        let keyed = |change: Change| ((change.server.clone(), change.tool.clone()), change);
        Ok(Self(stored.changes.into_iter().map(keyed).collect()))
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let stored = Stored { version: VERSION, changes: self.0.values().cloned().collect() };
        serde_json::to_vec(&stored).unwrap_or_default()
    }

    /// Of two changes with one revision, `self` keeps its own.
    pub(super) fn merge(&mut self, other: &Self) {
        for (name, theirs) in &other.0 {
            if self.0.get(name).is_none_or(|ours| ours.revision < theirs.revision) {
                self.0.insert(name.clone(), theirs.clone());
            }
        }
    }

    pub(super) fn tools(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.keys().map(|(server, tool)| (server.as_str(), tool.as_str()))
    }

    /// The routing in force, and the revision of the last change to it.
    pub(super) fn routing(&self, settings: &Settings, server: &str, tool: &str) -> (Routing, u64) {
        let first = first_versions(settings, server, tool);
        let change = self.0.get(&(server.to_owned(), tool.to_owned()));
        let change = change.filter(|change| change.settings == hash(first));
        let routing = change.and_then(|change| change.routing.clone());
        let revision = change.map_or(0, |change| change.revision);
        (routing.unwrap_or_else(|| Routing::new(server, tool, first)), revision)
    }

    pub(super) fn record(
        &mut self,
        settings: &Settings,
        (server, tool): (&str, &str),
        routing: Option<Routing>,
    ) -> Result<(), String> {
        let name = (server.to_owned(), tool.to_owned());
        let last = self.0.get(&name).map(|change| change.revision);
        if last.is_none() && self.0.len() >= Canary::MAX_TOOLS {
            return Err(format!("{} tools have had their routing changed", Canary::MAX_TOOLS));
        }
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let revision = now.max(last.unwrap_or(0).saturating_add(1));
        let settings = hash(first_versions(settings, server, tool));
        let (server, tool) = name.clone();
        self.0.insert(name, Change { server, tool, revision, settings, routing });
        Ok(())
    }
}
