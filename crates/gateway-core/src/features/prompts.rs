//! Prompts, named as tools are.

use std::sync::Arc;

use gateway_policy::syntax::quoted;
use gateway_proxy::wire::{Json, ObjectBuilder, Reply};
use gateway_proxy::{Call, Listing};

use super::{Scope, process, relay, required};
use crate::edit::{text_of, with_text};
use crate::operation::Operation;
use crate::slot::Slot;
use crate::{Error, ErrorCode};

pub(crate) async fn list(operation: &Operation<'_>, scope: &Scope<'_>) -> Vec<Json> {
    let slots = scope.slots();
    let lists = scope.lists(operation, &slots, Listing::Prompts, false).await;
    let mut listed = Vec::new();
    for (slot, prompts) in slots.iter().zip(lists) {
        for prompt in prompts.iter() {
            let name = text_of(prompt.raw(), "name");
            let name = name.filter(|name| scope.principal.prompt(&slot.name, name).is_allowed());
            listed.extend(name.map(|name| match scope.only {
                Some(_) => prompt.clone(),
                None => with_text(prompt.raw(), "name", &slot.names.exposed(&name)),
            }));
        }
    }
    listed
}

pub(crate) async fn get(
    operation: &mut Operation<'_>,
    scope: &Scope<'_>,
    params: &Json,
    call: Call,
) -> Result<Reply, Error> {
    let members = |name: &str| {
        let mut members = ObjectBuilder::default();
        members.string("name", name);
        params.raw().get("arguments").into_iter().for_each(|all| _ = members.raw("arguments", all));
        members.build()
    };
    let exposed = required(params.raw(), "name")?;
    operation.args = Some(members(&exposed));
    let (slot, name) = find(operation, scope, &exposed).await?;
    relay(operation, slot, "prompts/get", members(&name), call).await
}

/// The server and own name of a prompt that the caller may use.
pub(super) async fn find<'a>(
    operation: &mut Operation<'_>,
    scope: &Scope<'a>,
    exposed: &str,
) -> Result<(&'a Arc<Slot>, String), Error> {
    let (slot, name) = match scope.only {
        Some(slot) => (slot, exposed.to_owned()),
        None => resolve(operation, scope, exposed).await.ok_or_else(|| {
            let message =
                format!("Unknown prompt {}. Use a name from prompts/list.", quoted(exposed));
            Error::new(ErrorCode::NotFound, message)
        })?,
    };
    operation.server = Some(slot.name.clone());
    let decision = scope.principal.prompt(&slot.name, &name);
    if !decision.is_allowed() {
        let subject = format!("the prompt {} of the server {}", quoted(&name), quoted(&slot.name));
        return Err(Error::denied(decision, &subject, "prompts/list"));
    }
    operation.rule = Some(decision.rule().to_owned());
    Ok((slot, name))
}

async fn resolve<'a>(
    operation: &Operation<'_>,
    scope: &Scope<'a>,
    exposed: &str,
) -> Option<(&'a Arc<Slot>, String)> {
    let mut slots = scope.slots();
    slots.retain(|slot| slot.names.may_own(exposed));
    let find = |slot: &&'a Arc<Slot>| {
        let prompts = process(operation, slot)?.known_list(Listing::Prompts)?;
        let mut names = prompts.iter().filter_map(|prompt| text_of(prompt.raw(), "name"));
        Some((*slot, names.find(|name| slot.names.exposed(name) == exposed)?))
    };
    if let Some(found) = slots.iter().find_map(find) {
        return Some(found);
    }
    scope.lists(operation, &slots, Listing::Prompts, true).await;
    slots.iter().find_map(find)
}
