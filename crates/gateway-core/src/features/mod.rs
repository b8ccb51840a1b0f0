//! What servers offer besides tools, under the same rules.

pub(crate) mod prompts;
pub(crate) mod resources;
pub(crate) mod tasks;
pub(crate) mod updates;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use gateway_policy::syntax::quoted;
use gateway_proxy::wire::{Json, Reply};
use gateway_proxy::{Call, Listing, Relayed, Server, State};
use tokio::time::timeout;

use crate::caller::Principal;
use crate::catalog::{MANY_SERVERS_PATIENCE, ONE_SERVER_PATIENCE};
use crate::dialogue::{self, Errand, Request};
use crate::edit::text_of;
use crate::operation::Operation;
use crate::slot::Slot;
use crate::snapshot::Snapshot;
use crate::{Error, ErrorCode, login};

const TIMEOUT: Duration = Duration::from_secs(300);

/// What one request can see.
pub(crate) struct Scope<'a> {
    snapshot: &'a Snapshot,
    principal: Principal<'a>,
    /// On the one-server surface, where names are the server's own.
    only: Option<&'a Arc<Slot>>,
}

impl<'a> Scope<'a> {
    pub(crate) fn new<'g: 'a>(
        operation: &mut Operation<'g>,
        snapshot: &'a Snapshot,
        only: Option<&str>,
    ) -> Result<Self, Error> {
        let principal = operation.identify(snapshot)?;
        operation.server = only.map(str::to_owned);
        let only = only.map(|server| snapshot.server(principal, server)).transpose()?;
        Ok(Self { snapshot, principal, only })
    }

    fn slots(&self) -> Vec<&'a Arc<Slot>> {
        self.only
            .map_or_else(|| self.snapshot.visible_to(self.principal).collect(), |only| vec![only])
    }

    /// Each server's list. One that is down, slow or idle gives what it last gave: clients ask for
    /// these lists at every start, which must not start every lazy server.
    async fn lists(
        &self,
        operation: &Operation<'_>,
        slots: &[&'a Arc<Slot>],
        listing: Listing,
        may_start: bool,
    ) -> Vec<Arc<[Json]>> {
        let alone = may_start || self.only.is_some();
        let patience = if alone { ONE_SERVER_PATIENCE } else { MANY_SERVERS_PATIENCE };
        let mut reading = Vec::new();
        for slot in slots {
            reading.push(read_list(process(operation, slot), listing, patience, alone));
        }
        join_all(reading).await
    }
}

async fn read_list(
    server: Option<Arc<Server>>,
    listing: Listing,
    patience: Duration,
    may_start: bool,
) -> Arc<[Json]> {
    let Some(server) = server else { return Arc::default() };
    let running = match server.state() {
        State::Ready(_) => true,
        State::Idle if !may_start => false,
        // This wait is over once the start is that old, so a hung server delays only one list.
        _ => server.tools(patience).await.is_ok(),
    };
    let fresh = match running {
        true => timeout(patience, server.list(listing)).await.ok().and_then(Result::ok),
        false => None,
    };
    fresh.or_else(|| server.known_list(listing)).unwrap_or_default()
}

/// The process that speaks for this server to this caller.
fn process(operation: &Operation<'_>, slot: &Slot) -> Option<Arc<Server>> {
    let pool = slot.pool().ok()?;
    pool.agents_process(|| operation.owner()).or_else(|| pool.lister(operation.asker()).ok())
}

/// Sends an authorized request. The reply is redacted, and fits the client's era.
async fn relay(
    operation: &mut Operation<'_>,
    slot: &Slot,
    method: &'static str,
    members: Json,
    mut call: Call,
) -> Result<Reply, Error> {
    let snapshot = operation.gateway.snapshot.load_full();
    let allowed = snapshot.settings.tool(&slot.name, "*").timeout.unwrap_or(TIMEOUT);
    let redactor = snapshot.redactor.clone();
    drop(snapshot);
    crate::call::redact_progress(&mut call, &redactor);
    operation.server = Some(slot.name.clone());
    let failed = |failure| Error::of_server(&slot.name, &failure);
    let operation = &*operation;
    let exchange = async {
        let (pool, asker) = (slot.pool()?, operation.asker());
        let lease = pool.lease(asker, || operation.owner()).await?;
        let errand = Arc::new(Errand { lease, request: Request::Other(method, members) });
        let outcome = dialogue::exchange(operation, &errand, &call).await?;
        outcome.map_err(|failure| login::explain(asker, pool, &errand.lease.server, &failure))
    };
    let reply = timeout(allowed, exchange).await.map_err(|_| timed_out(slot, allowed))??;
    Ok(Relayed::new(redactor.results().reply(reply), call.era).map_err(failed)?.reply)
}

fn timed_out(slot: &Slot, allowed: Duration) -> Error {
    let (server, allowed) = (quoted(&slot.name), allowed.as_millis());
    let message = format!("The server {server} gave no answer within {allowed} ms.");
    Error::new(ErrorCode::Timeout, message)
}

pub(crate) fn required(params: gateway_proxy::wire::Raw<'_>, key: &str) -> Result<String, Error> {
    let missing = || Error::new(ErrorCode::InvalidArguments, format!("`{key}` must be a string."));
    text_of(params, key).ok_or_else(missing)
}

/// `completion/complete`, for a prompt or a template that the caller may use.
pub(crate) async fn complete(
    operation: &mut Operation<'_>,
    scope: &Scope<'_>,
    params: &Json,
    call: Call,
) -> Result<Reply, Error> {
    let reference = params.raw().get("ref").unwrap_or(params.raw());
    let (slot, reference) = match required(reference, "type")?.as_str() {
        "ref/prompt" => {
            let (slot, name) =
                prompts::find(operation, scope, &required(reference, "name")?).await?;
            (slot, serde_json::json!({"type": "ref/prompt", "name": name}))
        }
        "ref/resource" => {
            let template = required(reference, "uri")?;
            let (slots, uri) = resources::owners(operation, scope, &template).await?;
            let slot = slots.first().copied().ok_or_else(|| resources::not_found(&template))?;
            (slot, serde_json::json!({"type": "ref/resource", "uri": uri}))
        }
        _ => {
            let message = "The `type` of `ref` must be ref/prompt or ref/resource.";
            return Err(Error::new(ErrorCode::InvalidArguments, message));
        }
    };
    let mut members = gateway_proxy::wire::ObjectBuilder::default();
    members.value("ref", reference);
    for key in ["argument", "context"] {
        params.raw().get(key).into_iter().for_each(|value| _ = members.raw(key, value));
    }
    let era = call.era;
    Ok(match relay(operation, slot, "completion/complete", members.build(), call).await? {
        // The gateway declares completions for all its servers, and this one has none.
        Reply::Error(error)
            if error.raw().get("code").and_then(|code| code.integer()) == Some(-32601) =>
        {
            let none = Reply::Result(serde_json::json!({"completion": {"values": []}}).into());
            Relayed::new(none.clone(), era).map_or(none, |fitted| fitted.reply)
        }
        reply => reply,
    })
}
