//! Authorization, and the proof of it that dispatch demands.

use std::sync::Arc;
use std::time::Duration;

use gateway_config::ToolSettings;
use gateway_policy::Principal;
use gateway_policy::syntax::quoted;
use gateway_proxy::Tool;

use crate::operation::Operation;
use crate::slot::Slot;
use crate::snapshot::Snapshot;
use crate::{Error, ErrorCode};

pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// Leave to call one tool. Its fields are private, so only [`Permit::authorize`] can make one.
pub(super) struct Permit<'a> {
    slot: Arc<Slot>,
    tool: &'a str,
    settings: ToolSettings,
}

impl<'a> Permit<'a> {
    pub(super) fn authorize(
        snapshot: &Snapshot,
        principal: Principal<'_>,
        server: &str,
        tool: &'a str,
        operation: &mut Operation<'_>,
    ) -> Result<Self, Error> {
        let slot = snapshot.server(principal, server)?;
        let subject = || format!("the tool {} of the server {}", quoted(tool), quoted(server));
        let decision = principal.tool(server, tool);
        if !decision.is_allowed() {
            return Err(Error::denied(decision, &subject(), "get_server_tools"));
        }
        if !slot.offers(tool) {
            let message = format!("The server file turns off {}. Use another tool.", subject());
            let rule = format!("mcpServers.{server}");
            return Err(Error::new(ErrorCode::DeniedByPolicy, message).with_rule(&rule));
        }
        operation.rule = Some(decision.rule().to_owned());
        Ok(Self { slot: slot.clone(), tool, settings: snapshot.settings.tool(server, tool) })
    }

    pub(super) fn slot(&self) -> &Slot {
        &self.slot
    }

    pub(super) fn tool(&self) -> &str {
        self.tool
    }

    /// A caller may shorten the owner's timeout, and may replace only the default.
    pub(super) fn timeout(&self, requested: Option<Duration>) -> Duration {
        let owners = self.settings.timeout.or_else(|| self.slot.entry.as_ref()?.call_timeout);
        owners.into_iter().chain(requested).min().unwrap_or(DEFAULT_TIMEOUT)
    }

    /// Whether running the tool twice does no more than running it once. Settings beat hints.
    pub(super) fn may_repeat(&self, tool: &Tool) -> bool {
        let read_only = self.settings.read_only.unwrap_or(tool.read_only_hint());
        self.settings.idempotent.unwrap_or(read_only || tool.idempotent_hint())
    }
}
