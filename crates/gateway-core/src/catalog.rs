//! What a caller may see: servers, and their tools.

use std::sync::Arc;
use std::time::Duration;

use gateway_config::Launch;
use gateway_policy::Principal;
use gateway_proxy::{State, Tool, ToolList};

use crate::Error;
use crate::operation::Operation;
use crate::slot::Slot;
use crate::snapshot::Snapshot;

/// How long a start is waited for when one server's tools are asked for: less than the minute
/// after which clients give up.
pub(crate) const ONE_SERVER_PATIENCE: Duration = Duration::from_secs(30);

/// A server that a caller may use.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerInfo {
    /// Its name.
    pub name: String,
    /// The `description` of its entry.
    pub description: Option<String>,
    /// `stdio`, `http`, `sse` or `builtin`, if it is known.
    pub transport: Option<&'static str>,
    /// Its command or URL as written, without secrets.
    pub address: Option<String>,
    /// What it is doing.
    pub state: State,
}

/// The tools of one server that a caller may use.
pub(crate) struct Offer {
    pub(crate) tools: Vec<Arc<Tool>>,
    /// How many the server offers to anyone.
    pub(crate) total: usize,
}

pub(crate) fn servers(operation: &mut Operation<'_>) -> Result<Vec<ServerInfo>, Error> {
    let snapshot = operation.gateway.snapshot.load_full();
    let principal = operation.identify(&snapshot)?;
    let describe = |slot: &Arc<Slot>| ServerInfo {
        name: slot.name.clone(),
        description: slot.entry.as_ref().and_then(|entry| entry.description.clone()),
        transport: match slot.launch() {
            Some(Launch::Command { .. }) => Some("stdio"),
            Some(Launch::Remote { sse, .. }) => Some(if *sse { "sse" } else { "http" }),
            Some(Launch::Builtin { .. }) | None => Some("builtin"),
            Some(_) => None,
        },
        address: slot.entry.as_ref().map(|entry| entry.shown.clone()),
        state: snapshot.redacted_state(slot),
    };
    Ok(snapshot.visible_to(principal).map(describe).collect())
}

pub(crate) async fn server_tools(
    operation: &mut Operation<'_>,
    server: &str,
) -> Result<Offer, Error> {
    let snapshot = operation.gateway.snapshot.load_full();
    operation.server = Some(server.to_owned());
    let principal = operation.identify(&snapshot)?;
    let slot = snapshot.server(principal, server)?;
    let list = slot.tools(ONE_SERVER_PATIENCE).await?;
    let total = list.as_slice().iter().filter(|tool| slot.offers(tool.name())).count();
    let redacted =
        |tool: &Arc<Tool>| match snapshot.redactor.results.json(tool.definition().clone()) {
            clean if clean == *tool.definition() => Some(tool.clone()),
            clean => Tool::parse(clean.raw()).map(Arc::new),
        };
    Ok(Offer { tools: allowed(slot, &list, principal).filter_map(redacted).collect(), total })
}

/// The tools in `list` that a call would be permitted for. Every listing filters through this.
pub(crate) fn allowed<'a>(
    slot: &'a Slot,
    list: &'a ToolList,
    principal: Principal<'a>,
) -> impl Iterator<Item = &'a Arc<Tool>> {
    list.as_slice().iter().filter(move |tool| {
        slot.offers(tool.name()) && principal.tool(&slot.name, tool.name()).is_allowed()
    })
}

impl Snapshot {
    /// A failure can quote the server's stderr.
    pub(crate) fn redacted_state(&self, slot: &Slot) -> State {
        match slot.state() {
            State::Failed(reason) => State::Failed(self.redactor.logs.text(&reason).into()),
            state => state,
        }
    }
}
