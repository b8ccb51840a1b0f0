//! Sending an authorized call, and sending it again where that is safe.

use gateway_proxy::wire::Reply;
use gateway_proxy::{Call, Failure};

use super::permit::Permit;
use super::teach;
use crate::Error;
use crate::operation::Operation;

const MAX_RETRIES: u32 = 2;

pub(super) async fn send(
    permit: &Permit<'_>,
    call: &Call,
    operation: &mut Operation<'_>,
) -> Result<Reply, Error> {
    let name = &permit.slot().name;
    let failed = |failure: Failure| Error::of_server(name, &failure);
    let pool = permit.slot().pool()?;
    let lease = pool.lease(&operation.gateway.fleet, || operation.owner()).await;
    if permit.is_for_reading() {
        // A hint that the server has just withdrawn must not be trusted.
        Box::pin(lease.server.announced_tools()).await;
    }
    let tool = lease.server.find(permit.tool()).await.map_err(failed)?;
    pool.learn_from(&lease);
    let tool = tool.ok_or_else(|| teach::no_such_tool(operation, name, permit.tool()))?;
    permit.admits(&tool)?;
    if permit.settings().check_arguments != Some(false) {
        teach::require_arguments(&tool, &call.arguments)?;
    }
    // Once the call may have run, no later failure may be reported as if it had not.
    let mut interrupted = None;
    loop {
        if let Err(revoked) = permit.still_holds(operation) {
            return Err(interrupted.map_or(revoked, failed));
        }
        operation.sent = true;
        let failure = match lease.server.call(&tool, call).await {
            Ok(reply) => return Ok(reply),
            Err(failure) => failure,
        };
        let again = match failure {
            Failure::NotSent(_) => true,
            Failure::Interrupted(_) => {
                interrupted = Some(failure.clone());
                permit.may_repeat(&tool)
            }
            Failure::Unavailable(_) => false,
            _ => return Err(failed(failure)),
        };
        if !again || operation.retries == MAX_RETRIES {
            return Err(failed(interrupted.unwrap_or(failure)));
        }
        operation.retries += 1;
    }
}
