//! Reading all pages of a server's lists, and hearing when they change.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;

use serde_json::json;
use tokio::time::Instant;

use crate::backoff::Backoff;
use crate::connection::Connection;
use crate::error::excerpt;
use crate::handshake::Agreement;
use crate::transport::SendError;
use crate::wire::{Era, Json, ObjectBuilder, Raw, Reply, Revision};
use crate::{Failure, Listing, Tool, ToolList};

const MAX_ITEMS: usize = 100_000;
const MAX_BYTES: usize = 256 * 1024 * 1024;
const INVALID_REQUEST: i64 = -32600;
const UNKNOWN_METHOD: i64 = -32601;
const INVALID_PARAMS: i64 = -32602;

impl Connection {
    pub(crate) async fn list_tools(&self, revision: Revision) -> Result<ToolList, Failure> {
        let tools = self.pages(revision, "tools/list", "tools", |raw| self.usable(raw, revision));
        Ok(tools.await?.into_iter().collect())
    }

    pub(crate) async fn list(
        &self,
        revision: Revision,
        listing: Listing,
    ) -> Result<Arc<[Json]>, Failure> {
        if !self.has(listing.capability()) {
            return Ok(Arc::default());
        }
        let keep = |item: Raw<'_>| item.is_object().then(|| item.to_json());
        Ok(self.pages(revision, listing.method(), listing.key(), keep).await?.into())
    }

    /// The items under `key` on every page. A server without the method has none.
    async fn pages<T>(
        &self,
        revision: Revision,
        method: &'static str,
        key: &str,
        read: impl Fn(Raw<'_>) -> Option<T>,
    ) -> Result<Vec<T>, Failure> {
        let too_many = || {
            let limits = format!("{MAX_ITEMS} {key} or pages, or {} MiB", MAX_BYTES >> 20);
            Failure::bad_reply(format!("its list of {key} is longer than {limits}"))
        };
        let (mut items, mut count, mut bytes) = (Vec::new(), 0, 0);
        let (mut cursors, mut names) = (HashSet::new(), HashSet::new());
        let mut params = Json::empty_object();
        for number in 0..MAX_ITEMS {
            let reply = self.request(revision, method, &params).await;
            if let (Err(why @ (SendError::Refused(_) | SendError::SessionExpired)), "tools") =
                (&reply, key)
            {
                // Whatever answers at this address no longer keeps to the handshake: start over,
                // with backoff. Each renewed session asks for a listing, so this ends that cycle.
                self.inbox.end(why.to_string());
            }
            let page = match reply? {
                Reply::Result(page) => page,
                Reply::Error(error) if number == 0 && self.lacks_list(key, &error) => {
                    return Ok(items);
                }
                Reply::Error(error) => {
                    let error = excerpt(error.as_str().as_bytes());
                    return Err(Failure::unavailable(format!(
                        "it refused to list its {key}: {error}"
                    )));
                }
            };
            bytes += page.as_str().len();
            if bytes > MAX_BYTES {
                return Err(too_many());
            }
            let page = page.raw().object().unwrap_or_default();
            let list = page.get(key).filter(|list| list.is_array());
            let definitions = list.map_or(Some(Vec::new()), |list| list.items(MAX_ITEMS - count));
            let mut definitions = definitions.ok_or_else(too_many)?;
            count += definitions.len();
            let (next, known) =
                (page.get("nextCursor").filter(|next| !next.is_null()), names.len());
            if number > 0 || next.is_some() {
                // Pages overlap when the list changes meanwhile, or the server ignores the cursor.
                definitions
                    .retain(|item| name_of(*item, key).is_none_or(|name| names.insert(name)));
            }
            items.extend(definitions.into_iter().filter_map(&read));
            // A cursor is opaque, so one that comes twice ends the list only if it brings nothing new.
            match next {
                Some(cursor) if cursors.insert(cursor.to_json()) || names.len() > known => {
                    params = ObjectBuilder::default().raw("cursor", cursor).build();
                }
                _ => return Ok(items),
            }
        }
        Err(too_many())
    }

    /// Whether `error` means that there is no such list. Tools are asked for even if they were not
    /// declared, since servers forget that, and one that has none may refuse in any way.
    fn lacks_list(&self, key: &str, error: &Json) -> bool {
        let offers_others = || self.has("prompts") || self.has("resources");
        code(error) == Some(UNKNOWN_METHOD)
            || key == "tools" && !self.has("tools") && offers_others()
    }

    fn usable(&self, definition: Raw<'_>, revision: Revision) -> Option<Tool> {
        let server = self.inbox.server();
        let Some(tool) = Tool::parse(definition) else {
            tracing::warn!("{server}: left out a tool that has no name");
            return None;
        };
        if let Err(why) = self.transport.check_tool(&tool, revision) {
            tracing::warn!("{server}: left out the tool {}: {why}", tool.name());
            return None;
        }
        Some(tool)
    }

    /// Keeps a subscription open, without which a modern server announces nothing.
    pub(crate) async fn listen(&self, agreement: Agreement) -> Infallible {
        let mut wanted = serde_json::Map::new();
        for list in ["tools", "prompts", "resources"] {
            if self.announces(list) {
                wanted.insert(format!("{list}ListChanged"), true.into());
            }
        }
        if agreement.revision.era() == Era::Modern && !wanted.is_empty() {
            let filter = Json::from(json!({"notifications": wanted}));
            let mut backoff = Backoff::default();
            loop {
                let opened = Instant::now();
                let ended = self.request(agreement.revision, "subscriptions/listen", &filter).await;
                if let Ok(Reply::Error(error)) = &ended
                    && matches!(
                        code(error),
                        Some(INVALID_REQUEST | UNKNOWN_METHOD | INVALID_PARAMS)
                    )
                {
                    break;
                }
                tokio::time::sleep(backoff.pause_after(opened)).await;
                self.inbox.note_tool_change();
            }
        }
        std::future::pending().await
    }
}

fn code(error: &Json) -> Option<i64> {
    error.raw().get("code").and_then(Raw::integer)
}

/// What tells an item of the list under `key` from the others.
fn name_of(item: Raw<'_>, key: &str) -> Option<String> {
    let member = match key {
        "resources" => "uri",
        "resourceTemplates" => "uriTemplate",
        _ => "name",
    };
    item.get(member)?.string().map(Into::into)
}
