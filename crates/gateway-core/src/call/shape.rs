//! What is done to a result for the model or the person who will read it.

use gateway_proxy::Call;
use gateway_proxy::wire::Json;

use super::permit::Permit;
use crate::features::tasks;
use crate::operation::Operation;
use crate::{rich, shorten};

/// Gives a task an id of ours; renders and shortens anything else, where that is configured.
/// `given` is the arguments as the caller wrote them.
pub(super) async fn for_caller(
    operation: &mut Operation<'_>,
    permit: &Permit<'_>,
    call: &Call,
    given: Json,
    result: &mut Json,
) {
    if tasks::is_welcome(call)
        && let Some(task) = tasks::adopted(operation, permit.slot(), result, call.era)
    {
        *result = task;
        return;
    }
    let settings = permit.settings();
    if let Some(viewer) = operation.viewer {
        Box::pin(rich::decorate(operation, &viewer, given, result, settings)).await;
    }
    if settings.max_result_tokens.is_some() {
        Box::pin(shorten::fit(operation, result, settings)).await;
    }
}
