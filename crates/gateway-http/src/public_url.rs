//! Where clients reach the service.

use std::fmt;
use std::str::FromStr;

/// The address under which `/mcp` and the other routes appear to clients, such as
/// `https://mcp.example.com`. A final `/mcp` is not part of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PublicUrl {
    pub(crate) host: String,
    pub(crate) origin: String,
    base: String,
}

/// Why some text cannot be a [`PublicUrl`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "write an http or https URL such as https://mcp.example.com, with no user, query or fragment"
)]
#[non_exhaustive]
pub struct InvalidUrl;

impl PublicUrl {
    /// The MCP endpoint.
    pub fn endpoint(&self) -> String {
        format!("{self}/mcp")
    }

    /// What to give [`gateway_core::Builder::login_page`].
    pub fn login_page(&self) -> String {
        format!("{self}{}", crate::login::BEGIN)
    }
}

impl FromStr for PublicUrl {
    type Err = InvalidUrl;

    fn from_str(text: &str) -> Result<Self, InvalidUrl> {
        let url = url::Url::parse(text).map_err(|_| InvalidUrl)?;
        let is_plain = matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && [url.password(), url.query(), url.fragment()] == [None; 3];
        // It is quoted in `WWW-Authenticate`.
        let host =
            url.host_str().filter(|host| is_plain && !host.contains('"')).ok_or(InvalidUrl)?;
        let (origin, path) = (url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
        let base = format!("{origin}{}", path.strip_suffix("/mcp").unwrap_or(path));
        Ok(Self { host: host.to_owned(), origin, base })
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.base)
    }
}
