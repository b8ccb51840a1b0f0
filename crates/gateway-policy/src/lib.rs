//! Decides which agent may use which MCP server, tool, resource and prompt.
//!
//! A [`Policy`] is compiled once from the text of a rules file. It turns an [`Identity`] into a
//! [`Principal`], whose every [`Decision`] names the rule behind it. Deciding is synchronous and
//! does no I/O. Only a decision about a resource, or by a rule on arguments, allocates.
//!
//! ```
//! use gateway_policy::{Identity, Policy};
//!
//! let policy = Policy::parse(
//!     r#"{ "agents": { "backend": {
//!         "allow": { "servers": ["postgres"] },
//!         "deny": { "tools": { "postgres": ["drop_*"] } },
//!     } } }"#,
//! )?;
//! let backend = policy.identify(Identity::default().claimed(Some("backend")))?;
//! assert!(backend.tool("postgres", "query").is_allowed());
//!
//! let refusal = backend.tool("postgres", "drop_table");
//! assert!(!refusal.is_allowed());
//! assert_eq!(refusal.rule(), "agents.backend.deny.tools.postgres[0]");
//! assert_eq!(refusal.line(), 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The [`workbench`] explains, tests, compares and tightens rules. An [`Authorizer`] adds a
//! program's own refusals to them.

mod agent;
mod arguments;
mod authorizer;
mod claims;
mod compile;
mod decision;
mod fold;
mod identity;
mod pattern;
mod pattern_map;
mod policy;
pub mod syntax;
mod uri;
pub mod workbench;

pub use arguments::ArgumentRefusal;
pub use authorizer::{Access, Arguments, Authorizer, Item};
pub use claims::{Admission, ClaimsError};
pub use decision::{Decision, Principal};
pub use fold::is_same_argument;
pub use identity::{Identity, IdentityError};
pub use pattern::{Pattern, Specificity};
pub use policy::Policy;
pub use syntax::{Diagnostic, Diagnostics, Severity};
