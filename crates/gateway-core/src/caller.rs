//! Who is asking.

/// The identity behind a request. The default names nobody, which leaves it to the fallback chain.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Caller {
    bound: Option<String>,
    claim: Option<String>,
}

impl Caller {
    /// An agent that the program vouches for.
    pub fn bound(agent: impl Into<String>) -> Self {
        Self { bound: Some(agent.into()), claim: None }
    }

    /// Adds what a model says that it is. Under a bound agent, a call must pass the rules of both.
    #[must_use]
    pub fn claiming(self, agent: impl Into<String>) -> Self {
        Self { claim: Some(agent.into()), ..self }
    }

    pub(crate) fn bound_agent(&self) -> Option<&str> {
        self.bound.as_deref()
    }

    pub(crate) fn claim(&self) -> Option<&str> {
        self.claim.as_deref()
    }
}
