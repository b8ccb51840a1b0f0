//! From an exposed name to a server and a tool: by table, never by splitting the name.

use std::sync::Arc;

use gateway_policy::syntax::quoted;
use gateway_proxy::Tool;

use super::permit::DEFAULT_TIMEOUT;
use super::{Target, teach};
use crate::caller::Principal;
use crate::names::Match;
use crate::operation::{Asker, Operation};
use crate::slot::Slot;
use crate::snapshot::Snapshot;
use crate::{Error, ErrorCode};

/// The server and the tool, which are also noted in the operation.
pub(super) async fn exposed_name(
    operation: &mut Operation<'_>,
    snapshot: &Snapshot,
    principal: Principal<'_>,
    name: &str,
) -> Result<(Arc<Slot>, Arc<Tool>), Error> {
    let (slot, tool) = find(operation.asker(), snapshot, principal, name).await?;
    Target::Tool { server: &slot.name, tool: tool.name() }.note_in(operation);
    Ok((slot, tool))
}

async fn find(
    asker: Asker<'_>,
    snapshot: &Snapshot,
    principal: Principal<'_>,
    name: &str,
) -> Result<(Arc<Slot>, Arc<Tool>), Error> {
    let candidates = || snapshot.servers.values().filter(|slot| slot.names.may_own(name));
    let allowed = || candidates().filter(|slot| principal.server(&slot.name).is_allowed());
    let known = |slot: &Slot| slot.names.find(&slot.known_tools()?, name);
    for slot in allowed() {
        if let Some(Match { tool, listed: true }) = known(slot) {
            return Ok((slot.clone(), tool));
        }
    }

    // Another spelling, or a server that has yet to say what it has.
    let (mut matches, mut obstacle) = (Vec::new(), None);
    for slot in allowed() {
        if known(slot).is_none() {
            let patience =
                snapshot.settings.tool(&slot.name, "*").timeout.unwrap_or(DEFAULT_TIMEOUT);
            obstacle = Box::pin(slot.tools_after_login(asker, patience)).await.err().or(obstacle);
        }
        match known(slot) {
            Some(Match { tool, listed: true }) => return Ok((slot.clone(), tool)),
            Some(Match { tool, .. }) => matches.push((slot.clone(), tool)),
            None => {}
        }
    }
    let advice = match (matches.pop(), matches.is_empty()) {
        (Some(only), true) => return Ok(only),
        (Some(_), false) => "It could mean tools of several servers: use the name in tools/list.",
        (None, _) => {
            let refusal =
                || candidates().find_map(|slot| snapshot.server(principal, &slot.name).err());
            if let Some(error) = obstacle.or_else(refusal) {
                return Err(error);
            }
            "Use a name from tools/list."
        }
    };
    let error =
        Error::new(ErrorCode::ToolNotFound, format!("Unknown tool {}. {advice}", quoted(name)));
    Err(teach::with_nearest_exposed(error, snapshot, principal, name))
}
