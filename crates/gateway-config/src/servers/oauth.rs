//! How an entry with a URL logs in.

use std::fmt;

use gateway_policy::syntax::{Node, did_you_mean, quoted};

use super::Launch;
use super::entry::EntryReader;
use super::fields::{Problem, items, members, switch};

/// The keys under `oauth` in our spelling. Case, `_` and `-` make no difference.
const KEYS: [&str; 12] = [
    "authServerMetadataUrl",
    "callbackPort",
    "clientId",
    "clientMetadataUrl",
    "clientSecret",
    "enabled",
    "grant",
    "grantType",
    "redirectUri",
    "resource",
    "scope",
    "scopes",
];

/// What an entry says under `oauth`. The default leaves it all to discovery.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OAuth {
    /// A client that is already registered.
    pub client_id: Option<String>,
    /// That client's secret. `Debug` leaves it out.
    pub client_secret: Option<String>,
    /// The URL of a client ID metadata document.
    pub client_metadata_url: Option<String>,
    /// Whether the client acts as itself, with no person.
    pub client_credentials: bool,
    /// What to ask for, in place of what the server suggests.
    pub scopes: Vec<String>,
    /// What tokens are asked for, in place of what the server's metadata says.
    pub resource: Option<String>,
    /// The authorization server's metadata, in place of discovery.
    pub metadata_url: Option<String>,
    /// Where the browser returns to, from `redirectUri` or `callbackPort`.
    pub redirect_uri: Option<String>,
}

impl fmt::Debug for OAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuth").field("scopes", &self.scopes).finish_non_exhaustive()
    }
}

impl EntryReader<'_, '_> {
    /// `None` if the entry must never log in.
    pub(super) fn oauth(&mut self, launch: &Launch) -> Result<Option<OAuth>, Problem> {
        // Cursor's `auth` is an object. FastMCP's is a word or a token, and is not read.
        let cursor = self.fields.get("auth").filter(|auth| auth.as_object().is_some());
        let node = self.fields.get("oauth").or(cursor);
        let is_on = node.and_then(Node::as_bool) != Some(false);
        if !may_log_in(launch) || !is_on {
            if let Some(node) = node.filter(|_| is_on) {
                let help =
                    "it goes with a `url` that has no password and no `Authorization` header";
                let message = format!("{} has no effect", quoted(node.key()));
                self.reader.warn(node.key_offset(), message, help);
            }
            return Ok(None);
        }
        let mut oauth = OAuth::default();
        // Codex has these beside `url`.
        if let Some(scopes) = self.fields.get("scopes") {
            oauth.scopes = self.scopes(scopes)?;
        }
        if let Some(resource) = self.fields.first(&["oauth_resource"]) {
            oauth.resource = Some(self.text(resource)?);
        }
        let Some(node) = node.filter(|node| node.as_bool().is_none()) else {
            return Ok(Some(oauth));
        };
        if switch(node.get("enabled"))? == Some(false) {
            return Ok(None);
        }
        for member in members(Some(node))? {
            self.oauth_member(member, &mut oauth)?;
        }
        let (has_id, has_secret) = (oauth.client_id.is_some(), oauth.client_secret.is_some());
        if (has_secret && !has_id) || (oauth.client_credentials && !has_secret) {
            let help = "give both `clientId` and `clientSecret`";
            return Err(Problem::unusable(node, "the OAuth client is incomplete", help));
        }
        Ok(Some(oauth))
    }

    fn oauth_member(&mut self, node: &Node, oauth: &mut OAuth) -> Result<(), Problem> {
        let plain = |key: &str| key.to_ascii_lowercase().replace(['_', '-'], "");
        match plain(node.key()).as_str() {
            "clientid" => oauth.client_id = self.filled(node)?,
            "clientsecret" => {
                oauth.client_secret = self.filled(node)?;
                self.secrets.add(oauth.client_secret.as_deref().unwrap_or_default());
            }
            "clientmetadataurl" => oauth.client_metadata_url = self.address(node, &["https://"])?,
            "authservermetadataurl" => {
                oauth.metadata_url = self.address(node, &["https://", "http://"])?;
            }
            "redirecturi" => oauth.redirect_uri = self.address(node, &["http://"])?,
            "callbackport" => {
                let port = self.filled(node)?.and_then(|port| port.parse::<u16>().ok());
                let port = port.filter(|port| *port != 0).ok_or_else(|| {
                    Problem::unusable(node, "this is not a port", "write a number from 1 to 65535")
                })?;
                oauth.redirect_uri.get_or_insert(format!("http://localhost:{port}/callback"));
            }
            "resource" => oauth.resource = self.filled(node)?,
            "scope" | "scopes" => oauth.scopes = self.scopes(node)?,
            "grant" | "granttype" => match self.filled(node)?.as_deref().map(plain).as_deref() {
                Some("clientcredentials") => oauth.client_credentials = true,
                Some("authorizationcode") | None => {}
                Some(_) => {
                    let help = "write `authorization_code` or `client_credentials`";
                    return Err(Problem::unusable(node, "this grant is not supported", help));
                }
            },
            "enabled" => {}
            _ if node.is_remark() => {}
            _ => {
                let help = did_you_mean(node.key(), KEYS).unwrap_or_else(|| {
                    "endpoints are discovered, or read from `authServerMetadataUrl`".into()
                });
                let message = format!("{} has no effect", quoted(node.key()));
                self.reader.warn(node.key_offset(), message, help);
            }
        }
        Ok(())
    }

    /// The text, unless it is empty. Clients differ here, so an odd value refuses no whole file.
    fn filled(&mut self, node: &Node) -> Result<Option<String>, Problem> {
        let text = self.text(node).map_err(|problem| Problem { is_malformed: false, ..problem })?;
        Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    fn address(&mut self, node: &Node, schemes: &[&str]) -> Result<Option<String>, Problem> {
        match self.filled(node)? {
            Some(url) if !schemes.iter().any(|scheme| url.starts_with(scheme)) => {
                let message = format!("{} is not a usable address", quoted(node.key()));
                Err(Problem::unusable(
                    node,
                    message,
                    format!("begin it with {}", schemes.join(" or ")),
                ))
            }
            url => Ok(url),
        }
    }

    /// A list, or one string with spaces.
    fn scopes(&mut self, node: &Node) -> Result<Vec<String>, Problem> {
        let nodes =
            if node.as_str().is_some() { std::slice::from_ref(node) } else { items(Some(node))? };
        let mut scopes = Vec::new();
        for node in nodes {
            let text = self.filled(node)?.unwrap_or_default();
            scopes.extend(text.split_whitespace().map(str::to_owned));
        }
        Ok(scopes)
    }
}

/// Whether this is a URL that brings no `Authorization` of its own, as a user name would.
fn may_log_in(launch: &Launch) -> bool {
    let Launch::Remote { url, headers, .. } = launch else { return false };
    let authority = url.split(['/', '?', '#']).nth(2).unwrap_or_default();
    !authority.contains('@')
        && !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"))
}
