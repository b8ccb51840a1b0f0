//! A login whose redirect comes to a port of this machine (RFC 8252).

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt as _, AsyncReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use url::{Host, Url};

use super::discovery::parse;
use super::login::ATTEMPT_LIFE;
use super::{Account, LoginError};
use crate::transport::http::client::is_loopback;

/// Browsers open connections that they do not use, so several are served at once.
const MAX_CONNECTIONS: usize = 32;
/// Browsers send the cookies of every program on `localhost`.
const MAX_HEAD_BYTES: u64 = 128 * 1024;
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);

/// A login that waits for the person. Dropping it closes its port.
pub struct Login {
    account: Account,
    url: String,
    listener: TcpListener,
}

impl Account {
    /// Begins a login whose redirect comes to this process.
    pub async fn login(&self) -> Result<Login, LoginError> {
        let (listener, redirect_uri) = match &self.0.options.redirect_uri {
            Some(configured) => (listen_at(&parse(configured)?).await?, configured.clone()),
            None => self.listen_anywhere().await?,
        };
        let url = self.begin(&redirect_uri, "local").await?;
        Ok(Login { account: self.clone(), url, listener })
    }

    /// The port of the last login comes first, so that its registration serves again.
    async fn listen_anywhere(&self) -> Result<(TcpListener, String), LoginError> {
        let earlier = self.load().await?.authority.and_then(|authority| authority.redirect_uri);
        let earlier = earlier.and_then(|uri| Url::parse(&uri).ok().filter(is_loopback)?.port());
        let listener = match bind(Ipv4Addr::LOCALHOST.into(), earlier.unwrap_or(0)).await {
            Ok(listener) => listener,
            Err(_) => bind(Ipv4Addr::LOCALHOST.into(), 0).await?,
        };
        let address = listener.local_addr().map_err(|why| LoginError::unusable(why.to_string()))?;
        Ok((listener, format!("http://{address}/callback")))
    }
}

async fn listen_at(url: &Url) -> Result<TcpListener, LoginError> {
    if url.scheme() != "http" || !is_loopback(url) {
        return Err(LoginError::unusable("the redirect URI must be http://localhost:PORT/…"));
    }
    let address = match url.host() {
        Some(Host::Ipv4(address)) => address.into(),
        Some(Host::Ipv6(address)) => address.into(),
        _ => Ipv4Addr::LOCALHOST.into(),
    };
    bind(address, url.port().unwrap_or(80)).await
}

async fn bind(address: IpAddr, port: u16) -> Result<TcpListener, LoginError> {
    TcpListener::bind((address, port)).await.map_err(|error| {
        LoginError::unusable(format!("port {port} cannot take the redirect: {error}"))
    })
}

impl Login {
    /// What the person must open.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Waits up to ten minutes for the redirect, and stores the tokens.
    pub async fn wait(&self) -> Result<(), LoginError> {
        let mut visits = JoinSet::new();
        let serve = async {
            loop {
                tokio::select! {
                    visit = self.listener.accept(), if visits.len() < MAX_CONNECTIONS => match visit {
                        Ok((stream, _)) => drop(visits.spawn(receive(self.account.clone(), stream))),
                        Err(_) => sleep(Duration::from_millis(100)).await,
                    },
                    Some(visit) = visits.join_next() => if let Ok(Some(outcome)) = visit {
                        return outcome;
                    },
                }
            }
        };
        let too_late = |_| LoginError::unusable("nobody logged in within ten minutes");
        timeout(ATTEMPT_LIFE, serve).await.map_err(too_late)?
    }

    /// Completes it with the address that a browser on another machine was sent to.
    pub async fn finish(&self, redirect: &str) -> Result<(), LoginError> {
        self.account.finish(redirect).await
    }
}

/// Answers one request. `None` unless it was this login's redirect.
async fn receive(account: Account, mut stream: TcpStream) -> Option<Result<(), LoginError>> {
    let target = timeout(HEAD_TIMEOUT, target(&mut stream)).await.ok()??;
    let outcome = account.finish(&target).await;
    let (status, text) = match &outcome {
        Ok(()) => ("200 OK", "You are logged in, and can close this page.\n".to_owned()),
        Err(error) => ("400 Bad Request", format!("The login failed: {error}.\n")),
    };
    let response = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain; charset=utf-8\r\n\
         x-content-type-options: nosniff\r\ncache-control: no-store\r\nconnection: close\r\n\
         content-length: {}\r\n\r\n{text}",
        text.len()
    );
    let _ = timeout(HEAD_TIMEOUT, stream.write_all(response.as_bytes())).await;
    Some(outcome).filter(|outcome| !matches!(outcome, Err(LoginError::UnknownAttempt)))
}

async fn target(stream: &mut TcpStream) -> Option<String> {
    let mut lines = BufReader::new(stream.take(MAX_HEAD_BYTES)).split(b'\n');
    let first = String::from_utf8(lines.next_segment().await.ok()??).ok()?;
    // Closing with unread input would reset the connection, and the page would be lost.
    while !lines.next_segment().await.ok()??.trim_ascii().is_empty() {}
    first.strip_prefix("GET ")?.split(' ').next().map(str::to_owned)
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Login").finish_non_exhaustive()
    }
}
