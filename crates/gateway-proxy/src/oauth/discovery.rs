//! From a server to its authorization server: RFC 9728, RFC 8414 and OpenID discovery.

use serde::Deserialize;
use url::Url;

use super::challenge::{Challenge, Scopes, scopes};
use super::error::printable;
use super::web::{Web, shown};
use super::{Account, LoginError};

/// How many of a server's authorization servers are tried.
const MAX_ISSUERS: usize = 4;

#[derive(Deserialize)]
struct ResourceMetadata {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
}

/// An authorization server's metadata.
#[derive(Deserialize)]
pub(super) struct Issuer {
    pub(super) issuer: String,
    pub(super) authorization_endpoint: Option<String>,
    /// An issuer whose tokens we only check need not have one.
    #[serde(default)]
    pub(super) token_endpoint: String,
    pub(super) jwks_uri: Option<String>,
    pub(super) registration_endpoint: Option<String>,
    pub(super) revocation_endpoint: Option<String>,
    pub(super) scopes_supported: Option<Vec<String>>,
    pub(super) grant_types_supported: Option<Vec<String>>,
    pub(super) code_challenge_methods_supported: Option<Vec<String>>,
    pub(super) token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub(super) client_id_metadata_document_supported: Option<bool>,
    pub(super) authorization_response_iss_parameter_supported: Option<bool>,
}

/// Whether a list of the metadata is there, and has this item.
pub(super) fn lists(list: &Option<Vec<String>>, item: &str) -> bool {
    list.iter().flatten().any(|listed| listed == item)
}

pub(super) struct Discovered {
    pub(super) issuer: Issuer,
    /// What tokens are asked for (RFC 8707).
    pub(super) resource: String,
    /// What the server suggests for a first login.
    pub(super) scopes: Scopes,
}

pub(super) fn parse(address: &str) -> Result<Url, LoginError> {
    let invalid = |_| LoginError::unusable(format!("{:?} is not a URL", printable(address)));
    Url::parse(address).map_err(invalid)
}

pub(super) async fn discover(
    account: &Account,
    web: &Web,
    challenge: &Challenge,
) -> Result<Discovered, LoginError> {
    let server = &account.0.url;
    let published = resource_metadata(web, server, challenge).await?;
    let resource = match (&account.0.options.resource, &published) {
        (Some(configured), _) => configured.clone(),
        (None, Some(published)) if covers(&published.resource, server) => {
            published.resource.clone()
        }
        (None, Some(published)) => {
            let other = printable(&published.resource);
            return Err(LoginError::unusable(format!(
                "its metadata is for another server, {other:?}, whose token it would get"
            )));
        }
        (None, None) => server.origin().ascii_serialization() + server.path().trim_end_matches('/'),
    };
    let issuer = match (&account.0.metadata_url, &published) {
        (Some(url), _) => {
            web.document(std::slice::from_ref(url)).await?.ok_or_else(|| no_metadata(url))?
        }
        (None, Some(published)) => first_issuer(web, &published.authorization_servers).await?,
        // Before revision 2025-06-18, a server was its own authorization server.
        (None, None) => issuer(web, &server.origin().ascii_serialization())
            .await?
            .ok_or(LoginError::NotOffered)?,
    };
    let suggested = published.and_then(|published| published.scopes_supported);
    Ok(Discovered { issuer, resource, scopes: scopes(suggested.unwrap_or_default()) })
}

async fn resource_metadata(
    web: &Web,
    server: &Url,
    challenge: &Challenge,
) -> Result<Option<ResourceMetadata>, LoginError> {
    let (origin, path) = (server.origin().ascii_serialization(), server.path());
    let root = format!("{origin}/.well-known/oauth-protected-resource");
    let mut places = Vec::from_iter(challenge.metadata.clone());
    places.extend([parse(&format!("{root}{}", path.trim_end_matches('/')))?, parse(&root)?]);
    places.dedup();
    web.document(&places).await
}

/// Whether a token for `resource` is meant for `server`.
fn covers(resource: &str, server: &Url) -> bool {
    Url::parse(resource).is_ok_and(|resource| {
        let below = server.path().strip_prefix(resource.path().trim_end_matches('/'));
        resource.origin() == server.origin()
            && below.is_some_and(|below| below.is_empty() || below.starts_with('/'))
    })
}

async fn first_issuer(web: &Web, names: &[String]) -> Result<Issuer, LoginError> {
    let mut first_error = None;
    for name in names.iter().take(MAX_ISSUERS) {
        let error = match issuer(web, name).await {
            Ok(Some(issuer)) => return Ok(issuer),
            Ok(None) => no_metadata(&parse(name)?),
            Err(error) => error,
        };
        first_error.get_or_insert(error);
    }
    Err(first_error.unwrap_or_else(|| LoginError::unusable("it names no authorization server")))
}

pub(super) async fn issuer(web: &Web, name: &str) -> Result<Option<Issuer>, LoginError> {
    let url = parse(name)?;
    web.check(&url).await?;
    let (origin, path) = (url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
    let mut places = vec![
        parse(&format!("{origin}/.well-known/oauth-authorization-server{path}"))?,
        parse(&format!("{origin}/.well-known/openid-configuration{path}"))?,
        parse(&format!("{origin}{path}/.well-known/openid-configuration"))?,
    ];
    places.dedup();
    let Some(found) = web.document::<Issuer>(&places).await? else { return Ok(None) };
    // With and without the last slash, a name leads to the same document.
    if found.issuer.trim_end_matches('/') == name.trim_end_matches('/') {
        return Ok(Some(found));
    }
    let (name, other) = (printable(name), printable(&found.issuer));
    Err(LoginError::unusable(format!(
        "the metadata of the authorization server {name:?} names another issuer, {other:?}"
    )))
}

pub(super) fn no_metadata(url: &Url) -> LoginError {
    LoginError::unusable(format!("the authorization server {} has no usable metadata", shown(url)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_resource_covers_its_own_path_and_those_below() {
        let server = "https://a.example/team/mcp?key=1".parse().unwrap();
        for resource in
            ["https://A.example", "https://a.example/team/", "https://a.example/team/mcp"]
        {
            assert!(super::covers(resource, &server), "{resource}");
        }
        for resource in
            ["https://b.example/team/mcp", "https://a.example/tea", "http://a.example", ""]
        {
            assert!(!super::covers(resource, &server), "{resource}");
        }
    }
}
