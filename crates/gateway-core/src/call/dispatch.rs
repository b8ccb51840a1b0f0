//! Sending an authorized call, and sending it again where that is safe.

use gateway_policy::syntax::quoted;
use gateway_proxy::wire::Reply;
use gateway_proxy::{Call, Failure};

use super::permit::Permit;
use crate::operation::Operation;
use crate::{Error, ErrorCode};

const MAX_RETRIES: u32 = 2;

pub(super) async fn send(
    permit: &Permit<'_>,
    call: &Call,
    operation: &mut Operation<'_>,
) -> Result<Reply, Error> {
    let name = &permit.slot().name;
    let failed = |failure: Failure| Error::of_server(name, &failure);
    let lease = permit.slot().pool()?.lease(&operation.gateway.fleet, || operation.owner()).await;
    let tool = lease.server.find(permit.tool()).await.map_err(failed)?;
    let tool = tool.ok_or_else(|| not_found(permit))?;
    // Once the call may have run, no later failure may be reported as if it had not.
    let mut interrupted = None;
    loop {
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

fn not_found(permit: &Permit<'_>) -> Error {
    let (server, tool) = (quoted(&permit.slot().name), quoted(permit.tool()));
    let message =
        format!("The server {server} has no tool {tool}. Call get_server_tools for the names.");
    Error::new(ErrorCode::ToolNotFound, message)
}
