//! Who is asking.

use std::ops::Deref;
use std::sync::Arc;

use gateway_policy::{Authorizer, Identity};
use gateway_resilience::Key;

/// The identity behind a request. The default names nobody, which leaves it to the fallback chain.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Caller(Arc<Parts>);

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
struct Parts {
    bound: Option<String>,
    claim: Option<String>,
    subject: Option<String>,
    tenant: Option<String>,
    scopes: Option<Vec<String>>,
    credential: Option<Key>,
    unrestricted: bool,
}

impl Caller {
    /// An agent that the program vouches for.
    pub fn bound(agent: impl Into<String>) -> Self {
        Self::default().with(|parts| parts.bound = Some(agent.into()))
    }

    /// One that may use every tool, whatever the rules say. For development only.
    pub fn unrestricted() -> Self {
        Self::default().with(|parts| parts.unrestricted = true)
    }

    /// Adds what a model says that it is. Under a bound agent, a call must pass the rules of both.
    #[must_use]
    pub fn claiming(self, agent: impl Into<String>) -> Self {
        self.with(|parts| parts.claim = Some(agent.into()))
    }

    /// Adds the person or service on whose behalf the agent acts.
    #[must_use]
    pub fn subject(self, subject: impl Into<String>) -> Self {
        self.with(|parts| parts.subject = Some(subject.into()))
    }

    /// Adds a tenant, whose rules are a ceiling over the agent's.
    #[must_use]
    pub fn tenant(self, tenant: impl Into<String>) -> Self {
        self.with(|parts| parts.tenant = Some(tenant.into()))
    }

    /// Limits the caller to the tools that require no other scopes than these. Without this, as
    /// for a caller that came with no token, scopes do not apply.
    #[must_use]
    pub fn scopes(self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(|parts| parts.scopes = Some(scopes.into_iter().map(Into::into).collect()))
    }

    /// Tells its token from others that have the same identity and scopes, so that one of them may
    /// [approve](crate::Gateway::approve) a call of another. Only a hash is kept.
    #[must_use]
    pub fn credential(self, token: &str) -> Self {
        self.with(|parts| parts.credential = Some(Key::of(["credential", token])))
    }

    /// Equal for requests with the same token, and for those with a renewed one.
    pub(crate) fn credential_key(&self) -> Option<Key> {
        self.0.credential.or_else(|| {
            let scopes = std::collections::BTreeSet::from_iter(self.0.scopes.as_ref()?);
            Some(self.key(&serde_json::json!(scopes).to_string()))
        })
    }

    /// Whether it was given this scope.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.0.scopes.iter().flatten().any(|held| held == scope)
    }

    /// Its [subject](Self::subject), if it has one.
    pub fn subject_name(&self) -> Option<&str> {
        self.0.subject.as_deref()
    }

    /// Its [tenant](Self::tenant), if it has one.
    pub fn tenant_name(&self) -> Option<&str> {
        self.0.tenant.as_deref()
    }

    fn with(mut self, change: impl FnOnce(&mut Parts)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// Whether it came with a token, which has scopes even if they are none.
    pub(crate) fn is_scoped(&self) -> bool {
        self.0.scopes.is_some()
    }

    pub(crate) fn person(&self) -> Option<Person> {
        Some(Person { subject: self.0.subject.clone()?, tenant: self.0.tenant.clone() })
    }

    /// The agent that it is [bound](Self::bound) to, if it is.
    pub fn bound_agent(&self) -> Option<&str> {
        self.0.bound.as_deref()
    }

    pub(crate) fn claim(&self) -> Option<&str> {
        self.0.claim.as_deref()
    }

    pub(crate) fn identity<'a>(&'a self, claim: Option<&'a str>) -> Identity<'a> {
        let identity = Identity::default().bound(self.bound_agent()).claimed(claim);
        identity.tenant(self.tenant_name()).unrestricted(self.0.unrestricted)
    }

    pub(crate) fn principal<'a>(
        &'a self,
        mut rules: gateway_policy::Principal<'a>,
        authorizer: Option<&'a dyn Authorizer>,
    ) -> Principal<'a> {
        if let Some(authorizer) = authorizer {
            rules = rules.narrowed_by(authorizer, self.subject_name());
        }
        Principal { rules, scopes: self.0.scopes.as_deref().filter(|_| !self.0.unrestricted) }
    }

    /// The same for all callers who are shown the same things.
    pub(crate) fn audience(&self) -> Self {
        self.clone().with(|parts| (parts.subject, parts.credential) = (None, None))
    }

    /// This caller as `agent`.
    pub(crate) fn acting_as(&self, agent: String) -> Owner {
        // A token that is renewed with other scopes is still the same caller's.
        Owner {
            caller: self
                .clone()
                .with(|parts| (parts.claim, parts.scopes, parts.credential) = (None, None, None)),
            agent,
        }
    }

    /// Names this caller acting as `agent`, the same in every process.
    pub(crate) fn key(&self, agent: &str) -> Key {
        let Parts { bound, subject, tenant, unrestricted, .. } = &*self.0;
        let names = [tenant, subject, bound];
        let [one, two, three] = names.map(|name| u8::from(name.is_some()));
        let names = names.map(|name| name.as_deref().unwrap_or_default().as_bytes());
        let flags = [one, two, three, u8::from(*unrestricted)];
        Key::of(names.into_iter().chain([agent.as_bytes(), &flags]))
    }

    /// What ties a sealed value to this caller, the same in every process.
    pub(crate) fn binding(&self) -> serde_json::Value {
        let Parts { bound, subject, tenant, unrestricted, .. } = &*self.0;
        serde_json::json!([tenant, subject, bound, unrestricted])
    }
}

/// Whose a personal login or connection is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Person {
    pub(crate) tenant: Option<String>,
    pub(crate) subject: String,
}

/// Whose a process or a kept result is: tenant, subject, bound agent and acting agent together.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Owner {
    pub(crate) caller: Caller,
    pub(crate) agent: String,
}

impl Owner {
    /// The same for everyone who acts through these agents.
    pub(crate) fn agents(self) -> Self {
        Self { caller: self.caller.audience(), ..self }
    }

    pub(crate) fn identity(&self) -> Identity<'_> {
        self.caller.identity(Some(self.agent.as_str()).filter(|_| !self.caller.0.unrestricted))
    }
}

/// A caller that the rules have recognised, with the scopes that it is limited to.
#[derive(Clone, Copy)]
pub(crate) struct Principal<'a> {
    rules: gateway_policy::Principal<'a>,
    scopes: Option<&'a [String]>,
}

impl Principal<'_> {
    pub(crate) fn is_scoped(&self) -> bool {
        self.scopes.is_some()
    }

    pub(crate) fn holds(&self, required: Option<&[String]>) -> bool {
        let required = required.unwrap_or_default();
        self.scopes.is_none_or(|held| required.iter().all(|scope| held.contains(scope)))
    }
}

impl<'a> Deref for Principal<'a> {
    type Target = gateway_policy::Principal<'a>;

    fn deref(&self) -> &Self::Target {
        &self.rules
    }
}
