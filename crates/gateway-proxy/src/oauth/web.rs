//! Requests to addresses that a server has named, each checked first.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{Method, RequestBuilder, Response, StatusCode, redirect};
use serde::de::DeserializeOwned;
use url::{Host, Url};

use super::LoginError;
use super::error::printable;
use super::guard::{Reach, objection};
use crate::transport::http::client::{builder_for, describe, is_loopback, read_body};

pub(super) const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_BODY_BYTES: usize = 256 * 1024;
const MAX_REDIRECTS: usize = 3;

pub(super) struct Web {
    reach: Reach,
}

impl Web {
    /// For the addresses that are learnt from these, which the user has configured.
    pub(super) async fn trusting(server: &Url, metadata: Option<&Url>) -> Self {
        let mut reach = Reach::of_server(&addresses(server).await);
        if let Some(url) = metadata {
            reach = reach.min(Reach::of_server(&addresses(url).await));
        }
        Self { reach }
    }

    /// The addresses of `url`, if we may go there.
    pub(super) async fn check(&self, url: &Url) -> Result<Vec<IpAddr>, LoginError> {
        let addresses = addresses(url).await;
        match objection(self.reach, url, &addresses) {
            Some(why) => Err(LoginError::unusable(format!("{} is refused: {why}", shown(url)))),
            None => Ok(addresses),
        }
    }

    /// Sends one request, and follows no redirect.
    pub(super) async fn send(
        &self,
        method: Method,
        url: &Url,
        complete: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, LoginError> {
        let addresses = self.check(url).await?;
        let mut builder = builder_for(url).redirect(redirect::Policy::none()).timeout(TIMEOUT);
        if let Some(name) = url.domain() {
            // A second lookup could give other addresses than those that were checked.
            let checked: Vec<_> = addresses.iter().map(|ip| SocketAddr::new(*ip, 0)).collect();
            builder = builder.resolve_to_addrs(name, &checked);
        }
        let built = tokio::task::spawn_blocking(|| builder.build()).await;
        let client = built.map_err(|error| unreachable(url, &error.to_string()))?;
        let client = client.map_err(|error| unreachable(url, &describe(error)))?;
        let request = client.request(method, url.clone()).header(ACCEPT, "application/json");
        complete(request).send().await.map_err(|error| unreachable(url, &describe(error)))
    }

    /// The first JSON document of this shape at any of `places`. Sites answer for a path that they
    /// lack in every way, so a bad answer is an error only if no later place has the document.
    pub(super) async fn document<T: DeserializeOwned>(
        &self,
        places: &[Url],
    ) -> Result<Option<T>, LoginError> {
        let mut first_error = None;
        for place in places {
            match self.follow(self.get(place).await?).await {
                Ok(None) => {}
                Err(error) => first_error = first_error.or(Some(error)),
                found => return found,
            }
        }
        first_error.map_or(Ok(None), Err)
    }

    async fn get(&self, url: &Url) -> Result<Response, LoginError> {
        self.send(Method::GET, url, |request| request).await
    }

    /// The document that `response` holds or redirects to.
    async fn follow<T: DeserializeOwned>(
        &self,
        mut response: Response,
    ) -> Result<Option<T>, LoginError> {
        for _ in 0..MAX_REDIRECTS {
            let location = response.headers().get(LOCATION).and_then(|to| to.to_str().ok());
            match location.and_then(|to| response.url().join(to).ok()) {
                Some(next) if response.status().is_redirection() => {
                    response = self.get(&next).await?
                }
                _ => break,
            }
        }
        let (status, kind) = (response.status(), response.headers().get(CONTENT_TYPE));
        // A web page can be of any length.
        let is_page = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
        match read(response).await {
            Ok((_, body)) => Ok(serde_json::from_slice(&body).ok().filter(|_| status.is_success())),
            Err(_) if is_page && !is_passing(status) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// Whether the status says to come back later.
fn is_passing(status: StatusCode) -> bool {
    status.is_server_error() || matches!(status.as_u16(), 408 | 429)
}

/// The status and the body, unless the status says to come back later.
pub(super) async fn read(response: Response) -> Result<(StatusCode, Bytes), LoginError> {
    let (status, url) = (response.status(), response.url().clone());
    if is_passing(status) {
        return Err(unreachable(&url, &format!("it answered HTTP {status}")));
    }
    let body = read_body(response, MAX_BODY_BYTES, None).await;
    Ok((status, body.map_err(|failure| unreachable(&url, &failure.to_string()))?))
}

fn unreachable(url: &Url, why: &str) -> LoginError {
    LoginError::Unreachable(format!("{} is not available: {why}", shown(url)))
}

/// Only the origin, since a path or a query may hold a key.
pub(super) fn shown(url: &Url) -> String {
    let origin = url.origin();
    let opaque = || format!("an address of the scheme {}", url.scheme());
    printable(&if origin.is_tuple() { origin.ascii_serialization() } else { opaque() })
}

/// None if the lookup fails, as it may where only a proxy knows the name.
async fn addresses(url: &Url) -> Vec<IpAddr> {
    match url.host() {
        Some(Host::Ipv4(address)) => vec![address.into()],
        Some(Host::Ipv6(address)) => vec![address.into()],
        Some(Host::Domain(name)) if url.scheme() == "https" || is_loopback(url) => {
            let found = tokio::time::timeout(TIMEOUT, tokio::net::lookup_host((name, 0))).await;
            found.into_iter().flatten().flatten().map(|address| address.ip()).collect()
        }
        _ => Vec::new(),
    }
}
