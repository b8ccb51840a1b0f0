//! Accepting connections, and draining them.

mod connection;
mod watchdog;

use std::io::ErrorKind;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tracing::warn;

use crate::mcp::MAX_DETACHED;
use crate::service::Shared;

/// Past `max_connections`, this many more get one answer each: to a probe, or else 503.
const SPARE_CONNECTIONS: usize = 128;
const MAX_WAITING: usize = 4096;
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);

pub(crate) async fn serve(
    shared: &Arc<Shared>,
    router: &Router,
    listener: TcpListener,
    stop: impl Future<Output = ()>,
) {
    let (mut connections, mut spare) = (JoinSet::new(), JoinSet::new());
    let mut stop = pin!(stop);
    let mut failing = false;
    loop {
        let accepted = tokio::select! {
            biased;
            () = &mut stop => break,
            accepted = listener.accept() => accepted,
        };
        while connections.try_join_next().or_else(|| spare.try_join_next()).is_some() {}
        match accepted {
            Ok((stream, _)) => {
                failing = false;
                let full = connections.len() >= shared.gateway.settings().http.max_connections;
                if !full || spare.len() < SPARE_CONNECTIONS {
                    let tasks = if full { &mut spare } else { &mut connections };
                    tasks.spawn(connection::serve(shared.clone(), router.clone(), stream, full));
                }
            }
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
            Err(error) => {
                if !std::mem::replace(&mut failing, true) {
                    warn!("cannot accept connections: {error}");
                }
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
    // A balancer tries the next replica after a refused connection, but not after a 503.
    for stream in close(listener) {
        connections.spawn(connection::serve(shared.clone(), router.clone(), stream, false));
    }
    shared.draining.send_replace(true);
    let finished = async {
        while connections.join_next().await.is_some() {}
        drop(shared.detached.acquire_many(MAX_DETACHED).await);
    };
    if timeout(shared.gateway.settings().http.drain, finished).await.is_err() {
        warn!("Requests were still running after http.drain_ms, and are cancelled.");
    }
    connections.shutdown().await;
}

/// Returns the connections that were waiting to be accepted, which closing would have reset.
fn close(listener: TcpListener) -> Vec<TcpStream> {
    let Ok(listener) = listener.into_std() else { return Vec::new() };
    let waiting: Vec<_> = listener.incoming().map_while(Result::ok).take(MAX_WAITING).collect();
    drop(listener);
    let adopt = |stream: std::net::TcpStream| {
        stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream)).ok()
    };
    waiting.into_iter().filter_map(adopt).collect()
}
