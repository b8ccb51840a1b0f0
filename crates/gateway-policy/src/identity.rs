//! Who is calling, and why that may be refused.

use crate::syntax::quoted;

/// What is known about a caller. An empty string counts as absent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[must_use]
pub struct Identity<'a> {
    pub(crate) bound: Option<&'a str>,
    pub(crate) claimed: Option<&'a str>,
    pub(crate) fallback: Option<&'a str>,
    pub(crate) tenant: Option<&'a str>,
    pub(crate) unrestricted: bool,
}

impl<'a> Identity<'a> {
    /// The agent that the owner fixed for this caller, as with `--agent`.
    pub fn bound(self, agent: Option<&'a str>) -> Self {
        Self { bound: present(agent), ..self }
    }

    /// The agent that the caller says it is: its `agent_id`. This only narrows a bound agent.
    pub fn claimed(self, agent: Option<&'a str>) -> Self {
        Self { claimed: present(agent), ..self }
    }

    /// The agent to assume when none is bound or claimed: `GATEWAY_DEFAULT_AGENT`.
    pub fn fallback(self, agent: Option<&'a str>) -> Self {
        Self { fallback: present(agent), ..self }
    }

    /// The caller's tenant, whose rules are a ceiling over every decision.
    pub fn tenant(self, tenant: Option<&'a str>) -> Self {
        Self { tenant: present(tenant), ..self }
    }

    /// Binds the built-in agent `dev`, which may use everything, unless another agent is bound.
    /// A claim or a tenant still narrows it.
    pub fn unrestricted(self, unrestricted: bool) -> Self {
        Self { unrestricted, ..self }
    }
}

fn present(name: Option<&str>) -> Option<&str> {
    name.filter(|name| !name.is_empty())
}

/// Why a caller could not be identified. Each message says what to do next.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum IdentityError {
    /// The bound or claimed agent is not in the rules.
    #[error(
        "agent {} is not in the rules. Use the exact agent name you were given (case matters), or \
         add this one under `agents` in the rules file",
        quoted(name)
    )]
    UnknownAgent {
        /// The name, cut if it is longer than any agent's can be.
        name: String,
    },
    /// The tenant is not in the rules.
    #[error(
        "tenant {} is not in the rules. Add it under `tenants` in the rules file",
        quoted(name)
    )]
    UnknownTenant {
        /// The name, cut if it is longer than any tenant's can be.
        name: String,
    },
    /// No agent was named, and the rules require one.
    #[error(
        "no agent was named, and the rules require one. Pass `agent_id`, start the gateway with \
         `--agent NAME`, or set `defaults.deny_on_missing_agent` to false in the rules file"
    )]
    MissingAgent,
    /// No agent was named, and the fallback agent is not in the rules.
    #[error(
        "GATEWAY_DEFAULT_AGENT names {}, which is not in the rules. Pass `agent_id`, correct the \
         variable, or add that agent to the rules file",
        quoted(name)
    )]
    FallbackNotInRules {
        /// The name, cut if it is longer than any agent's can be.
        name: String,
    },
    /// No agent was named; the rules allow a fallback, but there is none.
    #[error(
        "no agent was named, and there is none to fall back on. Pass `agent_id`, start the gateway \
         with `--agent NAME`, set GATEWAY_DEFAULT_AGENT, or add an agent named `default` to the \
         rules file"
    )]
    NoFallback,
}
