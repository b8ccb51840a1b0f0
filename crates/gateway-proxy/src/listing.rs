//! Reading all of a server's tools, and hearing when they change.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use crate::backoff::Backoff;
use crate::connection::Connection;
use crate::error::excerpt;
use crate::handshake::Agreement;
use crate::transport::SendError;
use crate::wire::{Era, Json, ObjectBuilder, Raw, Reply, Revision};
use crate::{Failure, Tool, ToolList};

const MAX_TOOLS: usize = 100_000;
const MAX_BYTES: usize = 256 * 1024 * 1024;

impl Connection {
    /// Every page of `tools/list`. A server without that method has no tools.
    pub(crate) async fn list_tools(&self, revision: Revision) -> Result<ToolList, Failure> {
        let too_many = || {
            let limits = format!("{MAX_TOOLS} tools or pages, or {} MiB", MAX_BYTES >> 20);
            Failure::bad_reply(format!("its list of tools is longer than {limits}"))
        };
        let (mut tools, mut bytes) = (Vec::new(), 0);
        let mut cursors = HashSet::new();
        let mut params = Json::empty_object();
        loop {
            let reply = self.request(revision, "tools/list", &params).await;
            if let Err(why @ (SendError::Refused(_) | SendError::SessionExpired)) = &reply {
                // Whatever answers at this address no longer keeps to the handshake: start over,
                // with backoff. Each renewed session asks for a listing, so this ends that cycle.
                self.inbox.end(why.to_string());
            }
            let page = match reply? {
                Reply::Result(page) => page,
                Reply::Error(error) if is_unknown_method(&error) && cursors.is_empty() => break,
                Reply::Error(error) => {
                    let error = excerpt(error.as_str().as_bytes());
                    return Err(Failure::unavailable(format!(
                        "it refused to list its tools: {error}"
                    )));
                }
            };
            bytes += page.as_str().len();
            if bytes > MAX_BYTES || cursors.len() > MAX_TOOLS {
                return Err(too_many());
            }
            let page = page.raw().object().unwrap_or_default();
            if let Some(list) = page.get("tools").filter(|list| list.is_array()) {
                let definitions = list.items(MAX_TOOLS - tools.len()).ok_or_else(too_many)?;
                tools.extend(definitions.into_iter().filter_map(|raw| self.usable(raw, revision)));
            }
            // A cursor that comes twice would go round for ever, and all its tools have been seen.
            match page.get("nextCursor").filter(|cursor| !cursor.is_null()) {
                Some(cursor) if cursors.insert(cursor.to_json()) => {
                    params = ObjectBuilder::default().raw("cursor", cursor).build();
                }
                _ => break,
            }
        }
        Ok(tools.into_iter().collect())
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
        if agreement.revision.era() == Era::Modern && agreement.announces_changes {
            let filter = Json::from(json!({"notifications": {"toolsListChanged": true}}));
            let mut backoff = Backoff::default();
            loop {
                let opened = Instant::now();
                let ended = self.request(agreement.revision, "subscriptions/listen", &filter).await;
                if matches!(ended, Ok(Reply::Error(_))) {
                    break;
                }
                if opened.elapsed() > Duration::from_secs(10) {
                    backoff = Backoff::default();
                }
                tokio::time::sleep(backoff.next_pause()).await;
                self.inbox.note_tool_change();
            }
        }
        std::future::pending().await
    }
}

fn is_unknown_method(error: &Json) -> bool {
    error.raw().get("code").and_then(Raw::integer) == Some(-32601)
}
