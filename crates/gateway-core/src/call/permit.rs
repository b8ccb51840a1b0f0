//! Authorization, and the proof of it that dispatch demands.

use std::sync::Arc;
use std::time::Duration;

use gateway_config::ToolSettings;
use gateway_policy::Principal;
use gateway_policy::syntax::quoted;
use gateway_proxy::Tool;

use super::{Terms, teach};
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
    terms: Terms,
}

impl<'a> Permit<'a> {
    pub(super) fn authorize(
        snapshot: &Snapshot,
        principal: Principal<'_>,
        server: &str,
        tool: &'a str,
        terms: Terms,
        operation: &mut Operation<'_>,
    ) -> Result<Self, Error> {
        let slot = snapshot.server(principal, server)?;
        let subject = || format!("the tool {} of the server {}", quoted(tool), quoted(server));
        let decision = principal.tool(server, tool);
        if !decision.is_allowed() {
            // Under a list of allowed tools, a misspelt name is denied before it is looked up.
            let denial = Error::denied(decision, &subject(), "get_server_tools");
            return Err(teach::with_likely_slips(denial, slot, principal, tool));
        }
        if !slot.offers(tool) {
            let message = format!("The server file turns off {}. Use another tool.", subject());
            let rule = format!("mcpServers.{server}");
            return Err(Error::new(ErrorCode::DeniedByPolicy, message).with_rule(&rule));
        }
        operation.rule = Some(decision.rule().to_owned());
        Ok(Self { slot: slot.clone(), tool, settings: snapshot.settings.tool(server, tool), terms })
    }

    pub(super) fn slot(&self) -> &Slot {
        &self.slot
    }

    pub(super) fn tool(&self) -> &str {
        self.tool
    }

    pub(super) fn settings(&self) -> &ToolSettings {
        &self.settings
    }

    /// The part of authorization that needs the running server's own definition of the tool.
    pub(super) fn admits(&self, tool: &Tool) -> Result<(), Error> {
        if !self.terms.read_only || self.is_read_only(tool) {
            return Ok(());
        }
        let message = format!(
            "The tool {} of the server {} is not marked read-only, so it was not run. Call it \
             with execute_tool.",
            quoted(self.tool),
            quoted(&self.slot.name)
        );
        Err(Error::new(ErrorCode::NotReadOnly, message))
    }

    fn is_read_only(&self, tool: &Tool) -> bool {
        self.settings.read_only.unwrap_or(tool.read_only_hint())
    }

    /// A caller may shorten the owner's timeout, and may replace only the default.
    pub(super) fn timeout(&self) -> Duration {
        let owners = self.settings.timeout.or_else(|| self.slot.entry.as_ref()?.call_timeout);
        owners.into_iter().chain(self.terms.timeout).min().unwrap_or(DEFAULT_TIMEOUT)
    }

    /// Whether running the tool twice does no more than running it once. Settings beat hints.
    pub(super) fn may_repeat(&self, tool: &Tool) -> bool {
        self.settings.idempotent.unwrap_or(self.is_read_only(tool) || tool.idempotent_hint())
    }
}
