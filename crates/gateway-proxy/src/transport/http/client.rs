//! The HTTP client of one server, and what its errors mean.

use std::error::Error as _;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION, RETRY_AFTER};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url, redirect};

use super::quote::summary;
use crate::hub::Hub;
use crate::oauth::{Account, Mask};
use crate::transport::SendError;
use crate::wire::{Fault, Message, Outbox};
use crate::{Failure, Remote};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Shorter than the five seconds after which Node and uvicorn close an idle connection: a call
/// written to one that is just closing could not be told from a call that ran.
const POOL_IDLE: Duration = Duration::from_secs(4);
const MAX_REDIRECTS: usize = 5;
const MAX_ERROR_BYTES: usize = 1024 * 1024;
/// The most memory that is set aside on the word of a `Content-Length` alone.
const MAX_RESERVED_BYTES: usize = 64 * 1024 * 1024;
/// For messages whose outcome nobody waits for.
pub(super) const COURTESY_TIMEOUT: Duration = Duration::from_secs(10);
/// For tidying up, which must not hold up a shutdown.
pub(super) const PARTING_TIMEOUT: Duration = Duration::from_secs(2);
const TRUST_HINT: &str = if cfg!(any(windows, target_vendor = "apple")) {
    "add its issuer's certificate to the system's trusted ones"
} else {
    "add its issuer's certificate to the system's, or name a PEM file in SSL_CERT_FILE"
};

#[derive(Clone)]
pub(crate) struct Client {
    http: reqwest::Client,
    account: Option<Account>,
    url: Url,
}

impl Client {
    pub(crate) async fn new(remote: &Remote) -> Result<Self, Failure> {
        let url = Url::parse(&remote.url)
            .map_err(|error| Failure::unavailable(format!("its URL is not valid: {error}")))?;
        let mut headers = HeaderMap::new();
        for (name, value) in &remote.headers {
            let invalid = || Failure::unavailable(format!("its header {name:?} is not valid"));
            let mut value = HeaderValue::from_str(value.trim()).map_err(|_| invalid())?;
            value.set_sensitive(true);
            let name = HeaderName::try_from(name).map_err(|_| invalid())?;
            headers.try_insert(name, value).map_err(|_| invalid())?;
        }
        let builder = builder_for(&url)
            .default_headers(headers)
            .redirect(same_origin(&url))
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(POOL_IDLE);
        // Reading the system's root certificates takes long enough to delay other servers.
        match tokio::task::spawn_blocking(|| builder.build()).await {
            Ok(Ok(http)) => Ok(Self { http, account: remote.account.clone(), url }),
            Ok(Err(error)) => Err(Failure::unavailable(describe(error))),
            Err(error) => Err(Failure::unavailable(error.to_string())),
        }
    }

    pub(super) fn url(&self) -> &Url {
        &self.url
    }

    pub(crate) fn request(&self, method: Method) -> RequestBuilder {
        self.request_to(method, self.url.clone())
    }

    pub(super) fn request_to(&self, method: Method, url: Url) -> RequestBuilder {
        self.http.request(method, url)
    }

    pub(super) fn post(&self, url: &Url, message: &Message) -> RequestBuilder {
        let body = Bytes::from(message.to_json());
        self.http.post(url.clone()).header(CONTENT_TYPE, "application/json").body(body)
    }

    /// Sends a request, with the token of a login if there is one.
    pub(super) async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        match &self.account {
            Some(account) => account.send(request).await,
            None => request.send().await.map_err(failure),
        }
    }

    /// Sends without waiting, and without caring how it goes.
    pub(super) fn send_detached(&self, request: RequestBuilder) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let client = self.clone();
            runtime.spawn(async move { client.send(request.timeout(COURTESY_TIMEOUT)).await });
        }
    }
}

/// A client for `url`, which must not be redirected from `http` to `https`.
pub(crate) fn builder_for(url: &Url) -> reqwest::ClientBuilder {
    let agent = concat!("agent-mcp-gateway/", env!("CARGO_PKG_VERSION"));
    let mut builder = reqwest::Client::builder().user_agent(agent);
    if url.scheme() == "http" {
        // A machine without root certificates works too.
        builder = builder.tls_certs_only([]);
    }
    if is_loopback(url) { builder.no_proxy() } else { builder }
}

/// Headers are credentials, so they stay with their origin. A redirect that would turn a POST
/// into a GET is not followed either.
fn same_origin(url: &Url) -> redirect::Policy {
    let origin = url.origin();
    redirect::Policy::custom(move |attempt| {
        let keeps_method = matches!(attempt.status().as_u16(), 307 | 308);
        let near = attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS;
        if keeps_method && near { attempt.follow() } else { attempt.stop() }
    })
}

/// Whether the URL names this machine in so many words.
pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// The error and its causes, without the URL, which may hold a key.
pub(crate) fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    let cause = causes.last().map_or_else(|| error.to_string(), ToString::to_string);
    // The TLS library's error is not exposed as a type.
    if cause.contains("UnknownIssuer") || cause.contains("No CA certificates") {
        return format!("its certificate is not trusted ({cause}); {TRUST_HINT}");
    }
    if cause.contains("InvalidContentType") {
        return format!("it does not speak TLS ({cause}); its \"url\" may need http://");
    }
    cause
}

pub(crate) fn failure(error: reqwest::Error) -> Failure {
    if error.is_connect() || error.is_builder() {
        Failure::unavailable(format!("cannot connect: {}", describe(error)))
    } else {
        Failure::Interrupted(format!("the connection broke: {}", describe(error)).into())
    }
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"))
}

pub(crate) async fn read_body(
    mut response: Response,
    limit: usize,
    paced_by: Option<&Outbox>,
) -> Result<Bytes, Failure> {
    let too_large = || Failure::from(Fault::TooLarge { limit });
    let declared = usize::try_from(response.content_length().unwrap_or(0)).ok();
    // A buffer that grew by doubling would be copied, and could end twice as large as its content.
    let declared = declared.filter(|length| *length <= limit).ok_or_else(too_large)?;
    let mut body = BytesMut::with_capacity(declared.min(MAX_RESERVED_BYTES));
    loop {
        if let Some(client) = paced_by {
            client.room().await;
        }
        let Some(chunk) = response.chunk().await.map_err(failure)? else {
            // .NET begins a body with a byte order mark.
            let start = if body.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
            return Ok(Mask::of(&response, body.freeze().slice(start..)));
        };
        if body.len() + chunk.len() > limit {
            return Err(too_large());
        }
        body.extend_from_slice(&chunk);
    }
}

/// A response with a status other than success.
pub(super) struct Rejection {
    pub(super) status: StatusCode,
    pub(super) body: Bytes,
    /// Where a redirect leads, without the parts of a URL that carry credentials.
    target: Option<String>,
    retry_after_seconds: Option<u32>,
}

impl Rejection {
    /// Notes any pause that it asks for.
    pub(super) async fn read(response: Response, hub: &Hub) -> Self {
        let status = response.status();
        let header = |name: HeaderName| response.headers().get(name)?.to_str().ok();
        let retry_after_seconds = header(RETRY_AFTER).and_then(|it| it.parse::<u32>().ok());
        if let Some(seconds) = retry_after_seconds {
            let pause = Duration::from_secs(u64::from(seconds));
            *hub.paused_until.lock() = tokio::time::Instant::now().checked_add(pause);
        }
        let target = header(LOCATION).and_then(|location| response.url().join(location).ok());
        let target = target.map(|url| url.origin().ascii_serialization() + url.path());
        let body = read_body(response, MAX_ERROR_BYTES, None).await.unwrap_or_default();
        Self { status, body, target, retry_after_seconds }
    }

    pub(super) fn is_about_credentials(&self) -> bool {
        matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
    }
}

impl From<Rejection> for SendError {
    fn from(rejection: Rejection) -> Self {
        let status = rejection.status;
        let said = match &rejection.target {
            Some(target) if status.is_redirection() => summary(target.as_bytes()),
            _ => summary(&rejection.body),
        };
        let mut text =
            format!("it answered HTTP {status}{}{said}", if said.is_empty() { "" } else { ": " });
        if let Some(seconds) = rejection.retry_after_seconds {
            text += &format!("; it asks for a pause of {seconds} s");
        }
        if rejection.is_about_credentials() {
            Self::Denied(format!("{text}; check the credentials in its \"headers\""))
        } else if status.is_redirection() {
            Failure::unavailable(format!("{text}; set its \"url\" to the final address")).into()
        } else if matches!(status.as_u16(), 413 | 431) {
            Failure::RequestTooLarge(text.into()).into()
        } else if matches!(status.as_u16(), 408 | 429) {
            // These say nothing about the revision or the transport, so no other is tried.
            Failure::unavailable(text).into()
        } else if status.is_server_error() {
            Failure::Interrupted(text.into()).into()
        } else {
            Self::Refused(text)
        }
    }
}
