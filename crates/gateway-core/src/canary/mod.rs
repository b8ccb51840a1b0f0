//! Several versions behind one tool's name: what the owner can ask of them.

mod ledger;
mod routes;
mod routing;
mod sync;

use gateway_config::ToolVersion;
use gateway_policy::syntax::quoted;
use gateway_proxy::wire::Json;
use serde::Serialize;
use serde_json::{Value, json};

pub(crate) use self::routes::{Choice, Routes};
use self::routing::Routing;
pub(crate) use self::sync::Router;
use crate::catalog::ONE_SERVER_PATIENCE;
use crate::gateway::Inner;
use crate::operation::{Asker, Operation};
use crate::{Caller, Error, ErrorCode, Gateway};

/// How one tool's callers are divided among its versions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Rollout {
    /// The server that callers name.
    pub server: String,
    /// The tool that callers name.
    pub tool: String,
    /// The version that has the callers whom no version on trial has.
    pub stable: String,
    /// Whether a version on trial loses its callers if it fails more than that one.
    pub auto_rollback: bool,
    /// Every version. The first is the tool itself, named `base`.
    pub versions: Vec<VersionStatus>,
}

/// One version, and how it has fared in this process.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct VersionStatus {
    /// Where it runs, and its weight.
    #[serde(flatten)]
    pub version: ToolVersion,
    /// The calls that were routed to it.
    pub calls: u64,
    /// Those that failed there.
    pub failures: u64,
}

/// No rules apply to these. `by` is who the audit record names.
///
/// A change holds for every gateway with the same [store](crate::Builder::store) or, without one,
/// the same state folder and server file. It returns once they have had time to see it.
impl Gateway {
    /// Each tool that has several versions.
    pub async fn rollouts(&self) -> Vec<Rollout> {
        self.0.routed_snapshot().await.routes.iter().map(|route| route.report()).collect()
    }

    /// Puts `version` behind `tool` of `server`, in the place of any of the same name. Its callers
    /// come from the stable version.
    pub async fn register_version(
        &self,
        by: &Caller,
        server: &str,
        tool: &str,
        version: ToolVersion,
    ) -> Result<(), Error> {
        let must_exist = [(server, tool), (&version.server, &version.tool)];
        let register = |routing: &mut Routing| routing.register(version.clone());
        let order = Order::new("register_version", by, server, tool, json!(version));
        self.0.shift(order, &must_exist, Some(&register)).await
    }

    /// Gives `version` this percentage of the callers. At 100 it becomes the stable version, and
    /// every trial ends.
    pub async fn promote(
        &self,
        by: &Caller,
        server: &str,
        tool: &str,
        version: &str,
        weight: u8,
    ) -> Result<(), Error> {
        let order =
            Order::new("promote", by, server, tool, json!({"name": version, "weight": weight}));
        self.0.shift(order, &[], Some(&|routing| routing.promote(version, weight))).await
    }

    /// Gives the stable version all callers. If it has them, undoes the last promotion.
    pub async fn rollback(&self, by: &Caller, server: &str, tool: &str) -> Result<(), Error> {
        let order = Order::new("rollback", by, server, tool, json!({}));
        self.0.shift(order, &[], Some(&Routing::roll_back)).await
    }

    /// Forgets every change to the tool's versions, so that the settings decide again.
    pub async fn reset_versions(&self, by: &Caller, server: &str, tool: &str) -> Result<(), Error> {
        self.0.shift(Order::new("reset_versions", by, server, tool, json!({})), &[], None).await
    }
}

/// What the audit record of a change says.
struct Order<'a> {
    name: &'static str,
    by: &'a Caller,
    server: &'a str,
    tool: &'a str,
    details: Json,
}

impl<'a> Order<'a> {
    fn new(
        name: &'static str,
        by: &'a Caller,
        server: &'a str,
        tool: &'a str,
        details: Value,
    ) -> Self {
        Self { name, by, server, tool, details: details.into() }
    }

    fn begin(&self, gateway: &'a Inner) -> Operation<'a> {
        let mut operation = Operation::new(gateway, self.name, self.by);
        (operation.server, operation.tool) = (Some(self.server.into()), Some(self.tool.into()));
        operation.args = Some(self.details.clone());
        operation
    }
}

type Shift<'s> = &'s (dyn Fn(&mut Routing) -> Result<(), String> + Sync);

impl Inner {
    /// Without a `shift`, the routing goes back to the settings.
    async fn shift(
        &self,
        order: Order<'_>,
        must_exist: &[(&str, &str)],
        shift: Option<Shift<'_>>,
    ) -> Result<(), Error> {
        let (operation, Order { server, tool, .. }) = (order.begin(self), order);
        let settings = self.snapshot.load().settings.clone();
        let edit = |ledger: &mut ledger::Ledger| {
            let (mut routing, _) = ledger.routing(&settings, server, tool);
            if must_exist.is_empty() && routing.versions.len() == 1 {
                let (server, tool) = (quoted(server), quoted(tool));
                return Err(format!("the tool {tool} of the server {server} has no versions"));
            }
            let shifted = shift.map(|shift| shift(&mut routing)).transpose()?;
            ledger.record(&settings, (server, tool), shifted.map(|()| routing))
        };
        let asker = operation.asker();
        let change = async {
            for (server, tool) in must_exist {
                check_exists(asker, server, tool).await?;
            }
            self.edit_routing(&edit).await
        };
        let outcome = operation.finish(change.await);
        self.flush_audit();
        if outcome.is_ok() {
            self.router.spread().await;
        }
        outcome
    }

    /// Takes its callers from a version that has failed. That holds here even if the store is away.
    pub(crate) fn withdraw_version(&self, Choice { route, version, .. }: &Choice) {
        let (by, settings) = (Caller::default(), self.snapshot.load().settings.clone());
        let (server, tool, name) = (&*route.server, &*route.tool, &*version.name);
        let withdrawn = self.edit_routing_here(&|ledger| {
            // The owner, or another replica, may have been quicker.
            let now = self.snapshot.load();
            let is_current =
                now.routes.get(server, tool).is_some_and(|it| it.fingerprint == route.fingerprint);
            let (mut routing, _) = ledger.routing(&settings, server, tool);
            is_current.then_some(()).ok_or_else(String::new)?;
            routing.promote(name, 0)?;
            ledger.record(&settings, (server, tool), Some(routing))
        });
        if withdrawn.is_ok() {
            tracing::warn!(
                "The version {name} of the tool {} of the server {} fails more than the stable \
                 one, and has been rolled back.",
                quoted(tool),
                quoted(server)
            );
            let order = Order::new("auto_rollback", &by, server, tool, json!({"name": name}));
            let _ = order.begin(self).finish(Ok(()));
            self.flush_audit();
        }
    }
}

/// A server that is down gets the benefit of the doubt.
async fn check_exists(asker: Asker<'_>, server: &str, tool: &str) -> Result<(), Error> {
    let snapshot = asker.gateway.snapshot.load_full();
    let missing = match snapshot.servers.get(server) {
        None => format!("there is no server {}", quoted(server)),
        Some(slot) => match slot.live_tools(asker, ONE_SERVER_PATIENCE).await {
            Ok(tools) if tools.get(tool).is_none() => {
                format!("the server {} has no tool {}", quoted(server), quoted(tool))
            }
            _ => return Ok(()),
        },
    };
    Err(Error::new(ErrorCode::InvalidArguments, format!("Nothing was changed: {missing}.")))
}
