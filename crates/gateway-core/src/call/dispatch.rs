//! Sending an authorized call, and sending it again where that is safe.

use std::sync::Arc;

use gateway_proxy::wire::Reply;
use gateway_proxy::{Call, Failure, Tool};
use gateway_resilience::Attempts;
use tokio::time::timeout_at;

use super::permit::Permit;
use super::teach;
use crate::dialogue::{Errand, Request, converse};
use crate::operation::Operation;
use crate::pool::Lease;
use crate::{Error, login};

/// How often a call that cannot have run is sent again. That needs no pause, and no budget.
const MAX_RESENDS: u32 = 2;

/// The process that is to run the call, and the tool as it defines it, if the call is fit for that.
async fn prepare(
    permit: &Permit<'_>,
    call: &Call,
    operation: &mut Operation<'_>,
) -> Result<(Lease, Arc<Tool>), Error> {
    let (pool, asker) = (permit.slot().pool()?, operation.asker());
    let lease = pool.lease(asker, || operation.owner()).await?;
    if permit.rests_on_definition() {
        // What the server has just withdrawn must not be trusted.
        Box::pin(lease.server.announced_tools()).await;
    }
    let mut found = lease.server.find(permit.tool()).await;
    if found.is_err() && Box::pin(login::recover(asker, pool, &lease.server)).await {
        found = lease.server.find(permit.tool()).await;
    }
    let tool = found.map_err(|failure| login::explain(asker, pool, &lease.server, &failure))?;
    pool.learn_from(&lease.server);
    let name = &permit.slot().name;
    let tool = tool.or_else(|| pool.recipe.unlisted(permit.tool()));
    let tool = tool.ok_or_else(|| teach::no_such_tool(operation, name, permit.tool()))?;
    permit.admits(&tool)?;
    if permit.settings().check_arguments != Some(false) {
        teach::require_arguments(&tool, &call.arguments)?;
    }
    Ok((lease, tool))
}

/// Fails as [`send`] would before it sends anything.
pub(super) async fn vet(
    permit: &Permit<'_>,
    call: &Call,
    operation: &mut Operation<'_>,
) -> Result<(), Error> {
    let prepared = timeout_at(permit.deadline(), prepare(permit, call, operation)).await;
    prepared.map_err(|_| permit.timed_out(false))?.map(drop)
}

pub(super) async fn send(
    permit: &Permit<'_>,
    call: &Call,
    mut attempts: Attempts<'_>,
    operation: &mut Operation<'_>,
) -> Result<Reply, Error> {
    let (lease, tool) = prepare(permit, call, operation).await?;
    let (pool, asker) = (permit.slot().pool()?, operation.asker());
    if let Some(consent) = permit.consent() {
        permit.still_holds(operation)?;
        Box::pin(consent.spend(permit, call, operation)).await?;
    }
    let may_repeat = permit.may_repeat(&tool);
    let errand = Arc::new(Errand { lease, request: Request::Tool(tool) });
    let server = &*errand.lease.server;
    let failed = |failure: Failure| login::explain(asker, pool, server, &failure);
    // Once the call may have run, no later failure may be reported as if it had not.
    let (mut interrupted, mut resends) = (None, 0);
    loop {
        if let Err(revoked) = permit.still_holds(operation) {
            return Err(interrupted.map_or(revoked, failed));
        }
        operation.sent = true;
        let failure = match converse(operation, &errand, call).await? {
            Ok(reply) => return Ok(reply),
            Err(failure) => failure,
        };
        if matches!(failure, Failure::Interrupted(_)) {
            interrupted = Some(failure.clone());
        }
        let may_resend = resends < MAX_RESENDS;
        match failure {
            Failure::NotSent(_) if may_resend => resends += 1,
            Failure::LoginRequired(_)
                if may_resend && Box::pin(login::recover(asker, pool, server)).await =>
            {
                resends += 1;
            }
            Failure::Interrupted(_) | Failure::Unavailable(_)
                if may_repeat
                    && let Some(pause) = attempts.next_pause_beyond(server.asked_pause()) =>
            {
                Box::pin(tokio::time::sleep(pause)).await;
            }
            Failure::TooLarge { .. } | Failure::BadReply(_) => return Err(failed(failure)),
            _ => return Err(failed(interrupted.unwrap_or(failure))),
        }
        operation.retries += 1;
    }
}
