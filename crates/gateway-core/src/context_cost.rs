//! What tool definitions cost in an agent's context, with and without the gateway.

use futures_util::future::join_all;
use gateway_policy::Identity;
use gateway_proxy::wire::Era;
pub(crate) use gateway_retrieval::BYTES_PER_TOKEN;
use gateway_retrieval::Mounter;

use crate::Caller;
use crate::catalog::{self, ONE_SERVER_PATIENCE};
use crate::gateway::Inner;
use crate::operation::Asker;
use crate::view::{Surface, View};

pub(crate) fn tokens(json: &str) -> usize {
    json.len().div_ceil(BYTES_PER_TOKEN)
}

/// One agent's context, in estimated tokens: a quarter of the bytes of the JSON.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct ContextCost {
    /// The agent's name.
    pub agent: String,
    /// How many tools it may use.
    pub tools: usize,
    /// Every tool of every server, as a client that attaches them all sends it.
    pub without_gateway: usize,
    /// The list on the direct surface.
    pub direct: usize,
    /// The list and the instructions on the discovery surface.
    pub discovery: usize,
    /// What one search adds to that: eight of the agent's tools of average size.
    pub per_search: usize,
}

impl Inner {
    pub(crate) async fn context_costs(&self) -> Vec<ContextCost> {
        let snapshot = self.snapshot.load_full();
        let anyone = Caller::default();
        let asker = Asker { gateway: self, caller: &anyone };
        let slots = snapshot.servers.values();
        let lists = join_all(slots.map(|slot| slot.tools(asker, ONE_SERVER_PATIENCE))).await;
        let everything = lists.iter().flatten().flat_map(|list| list.as_slice());
        let everything: usize = everything.map(|tool| tool.definition().as_str().len() + 1).sum();

        let view = |surface| View { snapshot: &snapshot, surface, debug: false };
        let cost = |agent: &str| {
            let principal =
                snapshot.policy.identify(Identity::default().bound(Some(agent))).ok()?;
            let principal = anyone.principal(principal, snapshot.authorizer.as_deref());
            let listed =
                |surface| tokens(view(surface).listing(Some(principal), Era::Modern).as_str());
            let (mut tools, mut bytes) = (0, 0);
            for slot in snapshot.visible_to(principal) {
                for tool in
                    catalog::allowed(slot, &slot.known_tools().unwrap_or_default(), principal)
                {
                    (tools, bytes) = (tools + 1, bytes + tool.definition().as_str().len());
                }
            }
            let instructions =
                view(Surface::Discovery).instructions(Some(principal)).unwrap_or_default();
            Some(ContextCost {
                agent: agent.to_owned(),
                tools,
                without_gateway: everything.div_ceil(BYTES_PER_TOKEN),
                direct: listed(Surface::Direct),
                discovery: listed(Surface::Discovery) + tokens(&instructions),
                per_search: bytes * tools.min(Mounter::default().top_k)
                    / tools.max(1)
                    / BYTES_PER_TOKEN,
            })
        };
        snapshot.policy.agents().filter_map(cost).collect()
    }
}
