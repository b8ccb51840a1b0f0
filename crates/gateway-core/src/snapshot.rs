//! Everything that a call reads, replaced whole on each reload.

use std::sync::{Arc, OnceLock};

use gateway_config::{CredentialOrigin, Settings};
use gateway_policy::syntax::{did_you_mean, quoted};
use gateway_policy::{Authorizer, Policy};
use indexmap::IndexMap;

use crate::caller::Principal;
use crate::canary::Routes;
use crate::redact::Redactor;
use crate::slot::Slot;
use crate::status::FileStatus;
use crate::{Error, ErrorCode, InvalidConfiguration};

#[derive(Default, Clone)]
pub(crate) struct Snapshot {
    /// Counts the times that the files were applied.
    pub(crate) edition: u64,
    pub(crate) policy: Arc<Policy>,
    /// Its answers can change at any time, so nothing that rests on them is kept.
    pub(crate) authorizer: Option<Arc<dyn Authorizer>>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) credential_origins: Vec<CredentialOrigin>,
    pub(crate) redactor: Arc<Redactor>,
    /// In the order of the file.
    pub(crate) servers: IndexMap<String, Arc<Slot>>,
    pub(crate) routes: Arc<Routes>,
    /// Set while a file has never loaded. There are then no servers and no rules.
    pub(crate) problem: Option<InvalidConfiguration>,
    pub(crate) files: OnceLock<Arc<FileStatus>>,
}

impl Snapshot {
    /// The servers that `principal` may see.
    pub(crate) fn visible_to<'a>(
        &'a self,
        principal: Principal<'a>,
    ) -> impl Iterator<Item = &'a Arc<Slot>> {
        let visible = move |slot: &&Arc<Slot>| {
            !slot.is_turned_off() && principal.server(&slot.name).is_allowed()
        };
        self.servers.values().filter(visible)
    }

    /// The server of this name. The rule comes first, so a refusal does not tell whether it exists.
    pub(crate) fn server(&self, principal: Principal<'_>, name: &str) -> Result<&Arc<Slot>, Error> {
        let decision = principal.server(name);
        if !decision.is_allowed() {
            return Err(Error::denied(
                decision,
                &format!("the server {}", quoted(name)),
                "list_servers",
            ));
        }
        self.named(name, self.visible_to(principal))
    }

    /// The server of this name, whatever the rules say. The error suggests one of `visible`.
    pub(crate) fn named<'a>(
        &self,
        name: &str,
        visible: impl Iterator<Item = &'a Arc<Slot>>,
    ) -> Result<&Arc<Slot>, Error> {
        self.servers.get(name).ok_or_else(|| {
            let visible = visible.map(|slot| slot.name.as_str());
            let hint =
                did_you_mean(name, visible).map_or(".".to_owned(), |hint| format!("; {hint}"));
            let message = format!(
                "There is no server named {}{hint} Call list_servers for the names.",
                quoted(name)
            );
            Error::new(ErrorCode::ServerUnavailable, message)
        })
    }
}
