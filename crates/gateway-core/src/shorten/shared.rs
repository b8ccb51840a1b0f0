//! Kept results in the store, so that any replica can give the next page.

use std::sync::Arc;

use gateway_proxy::wire::{Json, ObjectBuilder, Raw};
use gateway_resilience::Store;

use super::pages::Paged;
use super::store::{Kept, LIFETIME, Origin, Pages, ResultId};
use crate::caller::Owner;

const VERSION: i64 = 1;
/// A larger value would hold up the store's other work. It stays on the replica that got it.
const MAX_BYTES: usize = 16 << 20;

/// With the owner in it, another caller's token finds nothing.
fn key(owner: &Owner, id: ResultId) -> String {
    format!("pages:{}:{id}", owner.caller.key(&owner.agent))
}

pub(super) async fn publish(store: &dyn Store, kept: &Kept) {
    if kept.paged.left(0) <= MAX_BYTES {
        let _ = store.put(&key(&kept.origin.owner, kept.id), encode(kept).into(), LIFETIME).await;
    }
}

/// The result from this process, or else from the store. Either way it is kept for longer.
pub(super) async fn find(
    pages: &Pages,
    store: Option<&dyn Store>,
    owner: Owner,
    id: ResultId,
) -> Option<Arc<Kept>> {
    let here = pages.find(id, &owner);
    let Some(store) = store else { return here };
    let key = key(&owner, id);
    let _ = store.prolong(&key, LIFETIME).await;
    if here.is_some() {
        return here;
    }
    let json = Json::parse(store.get(&key).await.ok()??.value).ok()?;
    let (origin, paged) = decode(&json, owner)?;
    Some(pages.keep(Some(id), origin, paged, json.as_str().len()))
}

fn encode(Kept { origin, paged, .. }: &Kept) -> Json {
    let mut stored = ObjectBuilder::with_capacity(paged.left(0) + 256);
    stored.value("version", VERSION).string("server", &origin.server).string("tool", &origin.tool);
    stored.value("room", paged.room).raw("blocks", Json::array(paged.blocks()).raw()).build()
}

fn decode(json: &Json, owner: Owner) -> Option<(Origin, Paged)> {
    let fields = json.raw().object()?;
    let text = |key| Some(fields.get(key)?.string()?.into_owned());
    fields.get("version").and_then(Raw::integer).filter(|version| *version == VERSION)?;
    let room = fields.get("room")?.integer()?.try_into().ok()?;
    let blocks = fields.get("blocks")?.items(usize::MAX)?;
    let paged = Paged::new(blocks.into_iter().map(|block| json.share(block)).collect(), room);
    Some((Origin { owner, server: text("server")?, tool: text("tool")? }, paged))
}
