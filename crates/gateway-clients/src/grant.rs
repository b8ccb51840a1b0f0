//! Grants servers to an agent in the gateway's rules.

use gateway_config::load_rules;
use gateway_policy::Identity;

use crate::json::Json;
use crate::{Error, Plan};

const RULES: &str = r#"// Who may use what. A deny always beats an allow, and what is not allowed is refused.
// Changes apply as soon as you save; `agent-mcp-gateway validate` checks them.
{
  "version": 1,
  "agents": {},
  "defaults": {
    // Calls that name no agent count as those of "default". Set this to true to refuse them.
    "deny_on_missing_agent": false
  }
}
"#;

impl Plan {
    /// Lets `agent` use `servers`, adding the agent and the rules file if need be. Returns those
    /// that a deny still keeps from it.
    ///
    /// # Errors
    ///
    /// When the rules are invalid, or `agent` is no valid name.
    pub fn allow(&mut self, agent: &str, servers: &[&str]) -> Result<Vec<String>, Error> {
        let path = self.files.rules.clone();
        self.edit(&path, RULES)?;
        let missing = self.refused(agent, servers)?;
        let rules = self.edit(&path, RULES)?;
        let (root, keys) = (rules.value()?, ["agents", agent, "allow", "servers"]);
        let listed = root.at(&keys);
        let new = missing.into_iter().map(Json::from).filter(|it| !listed.items().contains(it));
        let new: Vec<_> = new.collect();
        if !new.is_empty() || root.at(&["agents", agent]).is_null() {
            rules.push(&keys, &new)?;
        }
        self.refused(agent, servers)
    }

    /// Those of `servers` that `agent` may not use.
    ///
    /// # Errors
    ///
    /// When the rules are invalid.
    pub fn refused(&self, agent: &str, servers: &[&str]) -> Result<Vec<String>, Error> {
        let policy = self.read(&self.files.rules)?.map(|it| load_rules(&it.0)).transpose()?;
        let identity = Identity::default().bound(Some(agent));
        let principal = policy.as_ref().and_then(|policy| policy.identify(identity).ok());
        let is_allowed =
            |name: &str| principal.as_ref().is_some_and(|it| it.server(name).is_allowed());
        Ok(servers.iter().filter(|name| !is_allowed(name)).map(|name| (*name).to_owned()).collect())
    }
}
