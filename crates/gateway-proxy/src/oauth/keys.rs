//! An issuer's signing keys, for a server that checks its tokens.

use serde::Deserialize;
use serde_json::Value;

use super::LoginError;
use super::discovery::{issuer, no_metadata, parse};
use super::web::{Web, shown};

/// What an authorization server publishes for checking its tokens.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct PublishedKeys {
    /// Its name, as its metadata spells it.
    #[serde(skip)]
    pub issuer: String,
    /// Its JSON Web Keys.
    pub keys: Vec<Value>,
}

/// Discovers the issuer at `url`, and fetches its keys. They are refused at an address that is
/// more private than the issuer's own.
pub async fn published_keys(url: &str) -> Result<PublishedKeys, LoginError> {
    let address = parse(url)?;
    let web = Web::trusting(&address, None).await;
    let metadata = issuer(&web, url).await?.ok_or_else(|| no_metadata(&address))?;
    let place =
        parse(&metadata.jwks_uri.ok_or_else(|| LoginError::unusable("it names no `jwks_uri`"))?)?;
    let found: Option<PublishedKeys> = web.document(std::slice::from_ref(&place)).await?;
    let found =
        found.ok_or_else(|| LoginError::unusable(format!("{} has no key set", shown(&place))))?;
    Ok(PublishedKeys { issuer: metadata.issuer, ..found })
}
