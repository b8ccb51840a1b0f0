//! Authorization, and the proof of it that dispatch demands.

use std::sync::Arc;
use std::time::Duration;

use gateway_config::ToolSettings;
use gateway_policy::Policy;
use gateway_policy::syntax::quoted;
use gateway_proxy::Tool;

use super::{Terms, teach};
use crate::caller::Principal;
use crate::operation::Operation;
use crate::slot::Slot;
use crate::snapshot::Snapshot;
use crate::{Error, ErrorCode};

pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// Leave to call one tool. Its fields are private, so only [`Permit::authorize`] can make one.
pub(super) struct Permit<'a> {
    policy: Arc<Policy>,
    slot: Arc<Slot>,
    tool: &'a str,
    settings: ToolSettings,
    terms: Terms,
}

/// The tool's server and settings, if the caller may use it.
pub(crate) fn authorize<'s>(
    snapshot: &'s Snapshot,
    principal: Principal<'_>,
    server: &str,
    tool: &str,
    operation: &mut Operation<'_>,
) -> Result<(&'s Arc<Slot>, ToolSettings), Error> {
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
    let settings = snapshot.settings.tool(server, tool);
    if !principal.holds(settings.scopes.as_deref()) {
        let scopes = settings.scopes.as_deref().unwrap_or_default();
        let message = format!(
            "The token lacks a scope for {}, which requires: {}. Ask the user for one that has them.",
            subject(),
            scopes.join(" ")
        );
        let details = serde_json::json!({"scopes": scopes}).into();
        return Err(Error::new(ErrorCode::InsufficientScope, message).with_details(details));
    }
    operation.rule = Some(decision.rule().to_owned());
    Ok((slot, settings))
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
        let (slot, settings) = authorize(snapshot, principal, server, tool, operation)?;
        Ok(Self { policy: snapshot.policy.clone(), slot: slot.clone(), tool, settings, terms })
    }

    /// A call can wait long for its server, and rules that were saved meanwhile apply to it.
    pub(super) fn still_holds(&self, operation: &mut Operation<'_>) -> Result<(), Error> {
        let now = operation.gateway.snapshot.load();
        if Arc::ptr_eq(&now.policy, &self.policy) && Arc::ptr_eq(&now.settings, &self.slot.settings)
        {
            return Ok(());
        }
        let principal = operation.identify(&now)?;
        authorize(&now, principal, &self.slot.name, self.tool, operation).map(drop)
    }

    pub(super) fn is_for_reading(&self) -> bool {
        self.terms.read_only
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
        self.owners_timeout().into_iter().chain(self.terms.timeout).min().unwrap_or(DEFAULT_TIMEOUT)
    }

    fn owners_timeout(&self) -> Option<Duration> {
        self.settings.timeout.or_else(|| self.slot.entry.as_ref()?.call_timeout)
    }

    pub(super) fn timed_out(&self, sent: bool) -> Error {
        let (server, tool, allowed) = (quoted(&self.slot.name), quoted(self.tool), self.timeout());
        let effect = match sent {
            true => "The call was cancelled, but it may have run.",
            false => "The server was not ready, so nothing was run.",
        };
        let advice = match self.owners_timeout() == Some(allowed) {
            true => "Only the user can allow more time.",
            false => "You can allow more time with timeout_ms.",
        };
        let message = format!(
            "The tool {tool} of the server {server} gave no answer within {} ms. {effect} {advice}",
            allowed.as_millis()
        );
        Error::new(ErrorCode::Timeout, message)
    }

    /// Whether running the tool twice does no more than running it once. Settings beat hints.
    pub(super) fn may_repeat(&self, tool: &Tool) -> bool {
        self.settings.idempotent.unwrap_or(self.is_read_only(tool) || tool.idempotent_hint())
    }
}
