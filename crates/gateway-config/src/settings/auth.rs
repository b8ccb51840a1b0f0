//! The `auth` section of the settings.

use std::fmt;

use gateway_policy::syntax::{Node, Reader, quoted};

use super::{present_fields, strings};
use crate::Secret;
use crate::secrets::Secrets;
use crate::variables::Variables;

const TOKEN_KEYS: [&str; 5] = ["agent", "scopes", "subject", "tenant", "token"];
/// A request's token is compared with every one.
const MAX_TOKENS: usize = 1000;
const MAX_TOKEN_BYTES: usize = 4096;
/// A shorter token could be guessed.
const ADVISED_TOKEN_BYTES: usize = 16;
const MAX_SCOPES: usize = 64;
const MAX_NAME_BYTES: usize = 256;

/// The `auth` section.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuthSettings {
    /// Whether the file has `auth.tokens`. If so, callers need a token even when none is usable.
    pub required: bool,
    /// The usable tokens. One whose variable is unset or empty is left out, with a warning.
    pub tokens: Vec<StaticToken>,
    pub(super) secrets: Vec<Secret>,
}

/// A bearer token, and who its holder is. `Debug` does not show the token.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct StaticToken {
    token: String,
    /// The agent that it binds.
    pub agent: String,
    /// Its scopes.
    pub scopes: Vec<String>,
    /// The tenant whose rules are its ceiling.
    pub tenant: Option<String>,
    /// The person or program that holds it.
    pub subject: Option<String>,
}

impl AuthSettings {
    pub(super) fn read(
        reader: &mut Reader<'_>,
        node: &Node,
        variables: &mut Variables<'_>,
    ) -> Self {
        let mut auth = Self::default();
        let mut secrets = Secrets::default();
        for field in present_fields(reader, node, &["tokens"]) {
            auth.required = true;
            let entries = reader.list(field);
            if let Some(excess) = entries.get(MAX_TOKENS) {
                let message = format!("there are more than {MAX_TOKENS} tokens");
                reader.error(excess.offset(), message, "use an OAuth issuer for so many callers");
            }
            for entry in entries.iter().take(MAX_TOKENS) {
                let Some(token) = StaticToken::read(reader, entry, variables) else { continue };
                if auth.tokens.iter().any(|earlier| earlier.token == token.token) {
                    let message = "an earlier entry has the same token";
                    reader.error(entry.offset(), message, "give each entry its own");
                }
                secrets.add(&token.token);
                auth.tokens.push(token);
            }
        }
        Self { secrets: secrets.0.into_iter().collect(), ..auth }
    }
}

impl StaticToken {
    /// The token itself.
    pub fn expose(&self) -> &str {
        &self.token
    }

    fn read(reader: &mut Reader<'_>, entry: &Node, variables: &mut Variables<'_>) -> Option<Self> {
        let (mut token, mut agent, mut tenant, mut subject) = (None, None, None, None);
        let mut granted = Vec::new();
        // A null is not skipped here: it would lift a tenant's ceiling unnoticed.
        for field in reader.fields(entry, &TOKEN_KEYS) {
            match field.key() {
                "token" => token = Some(secret(reader, field, variables)),
                "agent" => agent = Some(name(reader, field)),
                "tenant" => tenant = name(reader, field),
                "subject" => subject = name(reader, field),
                _ => granted = scopes(reader, field),
            }
        }
        if entry.as_object().is_some() && (token.is_none() || agent.is_none()) {
            let help = r#"write it as { "token": "${CI_TOKEN}", "agent": "backend" }"#;
            reader.error(entry.offset(), "this entry needs both `token` and `agent`", help);
        }
        Some(Self { token: token??, agent: agent??, scopes: granted, tenant, subject })
    }
}

impl fmt::Debug for StaticToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StaticToken")
            .field("agent", &self.agent)
            .field("scopes", &self.scopes)
            .field("tenant", &self.tenant)
            .field("subject", &self.subject)
            .finish_non_exhaustive()
    }
}

/// A missing value only warns, because a stdio gateway reads the same file and needs no token.
fn secret(reader: &mut Reader<'_>, node: &Node, variables: &mut Variables<'_>) -> Option<String> {
    const HELP: &str = "make one with `openssl rand -hex 32`";
    let token = match variables.expand(reader.string(node)?, &mut Secrets::default()) {
        Ok(token) => token.trim().to_owned(),
        Err(error) => {
            reader.warn(node.offset(), format!("this token is off: {error}"), error.help());
            return None;
        }
    };
    if token.is_empty() {
        reader.warn(node.offset(), "this token is off: it is empty", HELP);
        return None;
    }
    if token.len() > MAX_TOKEN_BYTES || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        let message =
            format!("a token is at most {MAX_TOKEN_BYTES} ASCII characters, without spaces");
        reader.error(node.offset(), message, HELP);
    } else if token.len() < ADVISED_TOKEN_BYTES {
        let message = format!("a token of under {ADVISED_TOKEN_BYTES} characters could be guessed");
        reader.warn(node.offset(), message, HELP);
    }
    Some(token)
}

fn name(reader: &mut Reader<'_>, node: &Node) -> Option<String> {
    let name = reader.string(node)?;
    if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
        let message =
            format!("{} must be a name of 1 to {MAX_NAME_BYTES} bytes", quoted(node.key()));
        reader.error(node.offset(), message, "write it on one line");
    }
    Some(name.to_owned())
}

/// Scopes in OAuth's grammar, which makes them safe to quote in a header.
pub(super) fn scopes(reader: &mut Reader<'_>, node: &Node) -> Vec<String> {
    strings(reader, node, MAX_SCOPES, |scope| {
        let is_scope = (1..=MAX_NAME_BYTES).contains(&scope.len())
            && scope.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
        is_scope.then(|| scope.to_owned()).ok_or_else(|| {
            format!(
                "a scope is 1 to {MAX_NAME_BYTES} ASCII characters, without spaces, `\"` or `\\`"
            )
        })
    })
}
