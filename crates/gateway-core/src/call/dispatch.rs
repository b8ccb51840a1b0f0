//! Sending an authorized call, and sending it again where that is safe.

use std::sync::Arc;

use gateway_proxy::wire::Reply;
use gateway_proxy::{Call, Failure};

use super::permit::Permit;
use super::teach;
use crate::dialogue::{Errand, Request, converse};
use crate::operation::Operation;
use crate::{Error, login};

const MAX_RETRIES: u32 = 2;

pub(super) async fn send(
    permit: &Permit<'_>,
    call: &Call,
    operation: &mut Operation<'_>,
) -> Result<Reply, Error> {
    let (pool, asker) = (permit.slot().pool()?, operation.asker());
    let lease = pool.lease(asker, || operation.owner()).await?;
    if permit.is_for_reading() {
        // A hint that the server has just withdrawn must not be trusted.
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
    let may_repeat = permit.may_repeat(&tool);
    let errand = Arc::new(Errand { lease, request: Request::Tool(tool) });
    let server = &*errand.lease.server;
    let failed = |failure: Failure| login::explain(asker, pool, server, &failure);
    // Once the call may have run, no later failure may be reported as if it had not.
    let mut interrupted = None;
    loop {
        if let Err(revoked) = permit.still_holds(operation) {
            return Err(interrupted.map_or(revoked, failed));
        }
        operation.sent = true;
        let failure = match converse(operation, &errand, call).await? {
            Ok(reply) => return Ok(reply),
            Err(failure) => failure,
        };
        let again = match failure {
            Failure::NotSent(_) => true,
            Failure::Interrupted(_) => {
                interrupted = Some(failure.clone());
                may_repeat
            }
            Failure::LoginRequired(_) => Box::pin(login::recover(asker, pool, server)).await,
            Failure::Unavailable(_) => false,
            _ => return Err(failed(failure)),
        };
        if !again || operation.retries == MAX_RETRIES {
            return Err(failed(interrupted.unwrap_or(failure)));
        }
        operation.retries += 1;
    }
}
