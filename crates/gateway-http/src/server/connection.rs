//! One HTTP/1.1 connection.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::header::{CONNECTION, RETRY_AFTER};
use axum::http::{HeaderValue, Method, Request, StatusCode};
use axum::response::{IntoResponse as _, Response};
use futures_util::StreamExt as _;
use futures_util::future::{Either, select};
use futures_util::stream::FuturesUnordered;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncWriteExt as _, copy, sink};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tower_service::Service as _;

use super::watchdog::Watchdog;
use crate::answer::Refusal;
use crate::service::Shared;
use crate::{guard, mcp, probes};

/// The request line and headers together. hyper also allows at most 100 headers.
const MAX_HEAD_BYTES: usize = 64 * 1024;
/// Closing a socket with unread input resets it, and the client may then lose our refusal.
const LINGER: Duration = Duration::from_secs(2);

/// At a drain, an idle connection stays for this long. A balancer may be about to use it, and does
/// not repeat a POST that a closing connection has swallowed. So it is told in a response instead.
const LAST_CALL: Duration = Duration::from_secs(1);

/// `full`: the connection is over the limit.
pub(super) async fn serve(shared: Arc<Shared>, router: Router, mut stream: TcpStream, full: bool) {
    // Or a stream's second event would wait for the first to be acknowledged.
    let _ = stream.set_nodelay(true);
    let watchdog = Watchdog::default();
    {
        let (shared, router, watchdog) = (&shared, &router, &watchdog);
        let service = service_fn(move |request| async move {
            let _working = watchdog.working();
            let mut response = route(shared, router, request, full).await;
            if *shared.draining.borrow() {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response)
        });
        let mut connection = pin!(
            http1::Builder::new()
                .max_buf_size(MAX_HEAD_BYTES)
                .header_read_timeout(None)
                .keep_alive(!full)
                .serve_connection(TokioIo::new(watchdog.watch(&mut stream)), service)
        );
        // The set polls a member only when that one was woken, so a request pays for neither.
        let mut ends = FuturesUnordered::from_iter([
            Either::Left(async {
                watchdog.expired().await;
                End::Stalled
            }),
            Either::Right(async {
                shared.drained().await;
                sleep(LAST_CALL).await;
                End::Drain
            }),
        ]);
        while let Either::Right((end, _)) = select(connection.as_mut(), ends.next()).await {
            match end {
                Some(End::Drain) => connection.as_mut().graceful_shutdown(),
                Some(End::Stalled) | None => return,
            }
        }
    }
    if !*shared.draining.borrow() && stream.shutdown().await.is_ok() {
        let _ = timeout(LINGER, copy(&mut stream, &mut sink())).await;
    }
}

enum End {
    Stalled,
    Drain,
}

async fn route(
    shared: &Arc<Shared>,
    router: &Router,
    request: Request<Incoming>,
    full: bool,
) -> Response {
    let path = request.uri().path();
    if full && !probes::is_probe(path) {
        let message = "This replica has http.max_connections open. Try again shortly.";
        let refusal = Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message);
        return ([(RETRY_AFTER, "1")], refusal).into_response();
    }
    // What the router would do for a call, without the allocations of its layers.
    if path == "/mcp" && request.method() == Method::POST {
        return match guard::admit(shared, &request) {
            Ok(admitted) => admitted.share(mcp::handle(shared, None, request).await),
            Err(refusal) => refusal.into_response(),
        };
    }
    let routed = router.clone().call(request);
    routed.await.into_response()
}
