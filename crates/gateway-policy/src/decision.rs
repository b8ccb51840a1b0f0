//! Asking what an identified caller may do, and the answer.

use std::fmt;

use crate::agent::Agent;

/// A caller whose identity the policy has accepted. See [`Policy::identify`](crate::Policy::identify).
#[derive(Clone, Copy)]
pub struct Principal<'p> {
    pub(crate) acting: &'p Agent,
    pub(crate) bound: Option<&'p Agent>,
}

impl<'p> Principal<'p> {
    /// The agent that acts: the claim if there is one, else the bound agent, else the fallback.
    pub fn agent(&self) -> &'p str {
        &self.acting.name
    }

    /// The bound agent, if there is one.
    pub fn bound(&self) -> Option<&'p str> {
        self.bound.map(|agent| &*agent.name)
    }

    /// Whether the caller may use `server` at all.
    pub fn server(&self, server: &str) -> Decision<'p> {
        self.ask(|agent| agent.server(server))
    }

    /// Whether the caller may see and call `tool` of `server`. This includes the server check.
    pub fn tool(&self, server: &str, tool: &str) -> Decision<'p> {
        self.ask(|agent| agent.tool(server, tool))
    }

    /// A claim only narrows a bound identity, so the bound agent's refusal stands.
    fn ask(&self, decide: impl Fn(&'p Agent) -> Decision<'p>) -> Decision<'p> {
        let outer = self.bound.filter(|bound| !std::ptr::eq(*bound, self.acting));
        outer.map(&decide).filter(|outer| !outer.allowed).unwrap_or_else(|| decide(self.acting))
    }
}

impl fmt::Debug for Principal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Principal")
            .field("agent", &self.agent())
            .field("bound", &self.bound())
            .finish()
    }
}

/// An answer, with the rule that gave it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct Decision<'p> {
    pub(crate) allowed: bool,
    pub(crate) agent: &'p str,
    pub(crate) rule: &'p str,
    pub(crate) line: usize,
}

impl<'p> Decision<'p> {
    /// Whether the request may go ahead.
    pub fn is_allowed(&self) -> bool {
        self.allowed
    }

    /// The agent whose rule decided.
    pub fn agent(&self) -> &'p str {
        self.agent
    }

    /// The rule's path in the file, such as `agents.backend.deny.tools.postgres[0]`.
    ///
    /// An exact rule is named before a wildcard. When nothing matched, this is the list that failed
    /// to, such as `agents.backend.allow.servers`. A server or tool name over 1,024 bytes is denied
    /// by `limits.name_length`, at line 0.
    pub fn rule(&self) -> &'p str {
        self.rule
    }

    /// The rule's line, counted from 1. For a list that the file lacks, the line of its parent.
    pub fn line(&self) -> usize {
        self.line
    }
}
