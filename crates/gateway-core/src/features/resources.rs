//! Resources and their templates. A URI stays as its server wrote it, unless an earlier server has
//! the same one.

use std::collections::HashSet;
use std::sync::Arc;

use gateway_policy::Pattern;
use gateway_policy::syntax::quoted;
use gateway_proxy::wire::{Era, Json, ObjectBuilder, Reply};
use gateway_proxy::{Call, Listing};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::{Scope, process, relay, required};
use crate::edit::{text_of, with_member, with_text};
use crate::operation::Operation;
use crate::slot::Slot;
use crate::{Error, ErrorCode};

const MAX_URI_BYTES: usize = 8 * 1024;

/// What a URI starts with to name this server outright.
fn alias(slot: &Slot) -> String {
    format!("gateway:{}/", utf8_percent_encode(&slot.name, NON_ALPHANUMERIC))
}

fn address_key(listing: Listing) -> &'static str {
    if listing == Listing::Templates { "uriTemplate" } else { "uri" }
}

fn slots<'a>(scope: &Scope<'a>) -> Vec<&'a Arc<Slot>> {
    let mut slots = scope.slots();
    slots.retain(|slot| scope.principal.any_resource(&slot.name));
    slots
}

pub(crate) async fn list(
    operation: &Operation<'_>,
    scope: &Scope<'_>,
    listing: Listing,
) -> Vec<Json> {
    let (slots, key) = (slots(scope), address_key(listing));
    let lists = scope.lists(operation, &slots, listing, false).await;
    let (mut listed, mut taken) = (Vec::new(), HashSet::new());
    for (slot, items) in slots.iter().zip(lists) {
        let mut own = Vec::new();
        for (item, uri) in items.iter().filter_map(|item| Some((item, text_of(item.raw(), key)?))) {
            // What a template leads to is judged when it is read.
            if listing == Listing::Templates
                || scope.principal.resource(&slot.name, &uri).is_allowed()
            {
                listed.push(match taken.contains(&uri) {
                    true => with_text(item.raw(), key, &(alias(slot) + &uri)),
                    false => item.clone(),
                });
                own.push(uri);
            }
        }
        taken.extend(own);
    }
    listed
}

/// The servers that may have `uri`, of those at which the caller may read it, and their name for it.
pub(super) async fn owners<'a>(
    operation: &mut Operation<'_>,
    scope: &Scope<'a>,
    uri: &str,
) -> Result<(Vec<&'a Arc<Slot>>, String), Error> {
    if uri.len() > MAX_URI_BYTES {
        let message = format!("A URI takes up to {MAX_URI_BYTES} bytes.");
        return Err(Error::new(ErrorCode::InvalidArguments, message));
    }
    let all = scope.slots();
    let named = all.iter().find_map(|slot| Some((*slot, uri.strip_prefix(&alias(slot))?)));
    let (mut candidates, uri) = match scope.only.map(|only| (only, uri)).or(named) {
        Some((slot, uri)) => (vec![slot], uri),
        None => (guess(operation, scope, &all, uri).await, uri),
    };
    let decide = |slot: &Slot| scope.principal.resource(&slot.name, uri);
    let first = candidates.first().copied();
    candidates.retain(|slot| decide(slot).is_allowed());
    match (candidates.first(), first) {
        (Some(slot), _) => operation.rule = Some(decide(slot).rule().to_owned()),
        (None, Some(slot)) => {
            operation.server = Some(slot.name.clone());
            let subject = format!("the resource {}", quoted(uri));
            return Err(Error::denied(decide(slot), &subject, "resources/list"));
        }
        (None, None) => {}
    }
    Ok((candidates, uri.to_owned()))
}

/// Those that list `uri`; else those with a template for it; else, since a tool's result can link to
/// what no list has, those that have resources at all.
async fn guess<'a>(
    operation: &Operation<'_>,
    scope: &Scope<'a>,
    slots: &[&'a Arc<Slot>],
    uri: &str,
) -> Vec<&'a Arc<Slot>> {
    let having = |listing, fits: &dyn Fn(&str) -> bool| -> Vec<_> {
        let has = |slot: &&Arc<Slot>| {
            let known = process(operation, slot).and_then(|server| server.known_list(listing));
            let key = address_key(listing);
            let known = known.unwrap_or_default();
            known.iter().any(|item| {
                item.raw().get(key).and_then(|own| own.string()).is_some_and(|own| fits(&own))
            })
        };
        slots.iter().copied().filter(has).collect()
    };
    let known = || {
        let listing = having(Listing::Resources, &|listed| listed == uri);
        match listing.is_empty() {
            true => having(Listing::Templates, &|template| expands_to(template, uri)),
            false => listing,
        }
    };
    let mut found = known();
    if found.is_empty() {
        let lists = |listing| scope.lists(operation, slots, listing, false);
        tokio::join!(lists(Listing::Resources), lists(Listing::Templates));
        found = known();
    }
    if found.is_empty() {
        let has_any =
            |slot: &&Arc<Slot>| process(operation, slot).is_some_and(|it| it.has("resources"));
        found = slots.iter().copied().filter(has_any).collect();
    }
    found
}

/// Loosely: each expression stands for any text. The server has the last word.
fn expands_to(template: &str, uri: &str) -> bool {
    let literals =
        template.split('{').map(|part| part.split_once('}').map_or(part, |(_, rest)| rest));
    template == uri || Pattern::new(&literals.collect::<Vec<_>>().join("*")).matches(uri)
}

pub(super) fn not_found(uri: &str) -> Error {
    let message = format!("Resource not found: {}. See resources/list.", quoted(uri));
    Error::new(ErrorCode::NotFound, message).with_details(json!({"uri": uri}).into())
}

pub(crate) fn members(uri: &str) -> Json {
    ObjectBuilder::default().string("uri", uri).build()
}

pub(crate) async fn read(
    operation: &mut Operation<'_>,
    scope: &Scope<'_>,
    params: &Json,
    call: Call,
) -> Result<Reply, Error> {
    let asked = required(params.raw(), "uri")?;
    operation.args = Some(members(&asked));
    let (slots, uri) = owners(operation, scope, &asked).await?;
    let mut first_failure = None;
    for slot in slots {
        match relay(operation, slot, "resources/read", members(&uri), call.clone()).await {
            Ok(Reply::Result(result)) if call.era == Era::Modern => {
                return Ok(Reply::Result(private(result)));
            }
            found @ Ok(Reply::Result(_)) => return found,
            failure => _ = first_failure.get_or_insert(failure),
        }
    }
    first_failure.unwrap_or_else(|| Err(not_found(&asked)))
}

/// What the server shows to all its clients, the gateway shows only to some.
fn private(result: Json) -> Json {
    if text_of(result.raw(), "resultType").is_some_and(|kind| kind != "complete") {
        return result;
    }
    let result = with_text(result.raw(), "cacheScope", "private");
    match result.raw().get("ttlMs").and_then(|ttl| ttl.as_str().parse::<f64>().ok()) {
        Some(0.0..) => result,
        _ => with_member(result.raw(), "ttlMs", Some(Json::from(json!(0)).raw())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_covers_what_its_expressions_could_become() {
        assert!(expands_to("db://{table}/rows{?limit}", "db://users/rows?limit=3"));
        assert!(expands_to("file:///{+path}", "file:///a/b.txt"));
        assert!(!expands_to("db://{table}/rows", "db://users/schema"));
    }
}
