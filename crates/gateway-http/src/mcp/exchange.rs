//! One request at work, and its response: plain JSON, unless something is sent before the answer.
//!
//! The work runs on the connection's own task. When the client leaves, it is dropped with the
//! response, which cancels it.

use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse as _, Response};
use bytes::Bytes;
use gateway_core::proxy::wire::Message;
use http_body::Frame;
use tokio::time::{Instant, Sleep, sleep};

use super::outlet::Outlet;
use crate::answer;
use crate::service::Shared;

const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// The most requests that run on without a client. Further ones are cancelled.
pub(crate) const MAX_DETACHED: u32 = 1024;

/// `None` if there is nothing to answer: the request was cancelled by a notification.
pub(super) type Work = Pin<Box<dyn Future<Output = Option<Outcome>> + Send>>;

pub(super) struct Outcome {
    pub(super) message: Message,
    pub(super) status: StatusCode,
    pub(super) challenge: Option<HeaderValue>,
}

pub(super) struct Exchange {
    shared: Arc<Shared>,
    work: Option<Work>,
    outlet: Arc<Outlet>,
    outlives_client: bool,
}

impl Exchange {
    /// `work` sends what precedes its answer to `outlet`.
    pub(super) fn new(shared: &Arc<Shared>, outlet: Arc<Outlet>, work: Work) -> Self {
        shared.traffic.in_flight.fetch_add(1, Relaxed);
        Self { shared: shared.clone(), work: Some(work), outlet, outlives_client: false }
    }

    /// In a legacy session a lost connection is no cancellation: a notification is.
    pub(super) fn outliving_client(mut self, outlives: bool) -> Self {
        self.outlives_client = outlives;
        self
    }

    pub(super) async fn respond(mut self) -> Response {
        let first = poll_fn(|context| match self.poll_work(context) {
            Poll::Ready(outcome) => Poll::Ready(Some(outcome)),
            Poll::Pending if self.outlet.has_events(Some(context.waker())) => Poll::Ready(None),
            Poll::Pending => Poll::Pending,
        });
        let Some(outcome) = first.await else {
            return self.stream();
        };
        if self.shared.traffic.calls_in_flight() > 1 {
            // Answers that are ready together then share one write of the audit log.
            go_last().await;
        }
        self.shared.gateway.flush_audit();
        match outcome {
            Some(outcome) if !self.outlet.has_events(None) => {
                let mut response = answer::message(outcome.status, outcome.message);
                if let Some(challenge) = outcome.challenge {
                    response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
                }
                response
            }
            outcome => {
                self.outlet.finish(outcome.as_ref().map(|outcome| &outcome.message));
                self.stream()
            }
        }
    }

    pub(super) fn stream(self) -> Response {
        self.shared.traffic.streams.fetch_add(1, Relaxed);
        let headers = [
            (CONTENT_TYPE, "text/event-stream"),
            (CACHE_CONTROL, "no-cache, no-transform"),
            (HeaderName::from_static("x-accel-buffering"), "no"),
        ];
        let events = Events { exchange: self, quiet: Box::pin(sleep(KEEP_ALIVE)), begun: false };
        (headers, Body::new(events)).into_response()
    }

    fn poll_work(&mut self, context: &mut Context<'_>) -> Poll<Option<Outcome>> {
        let Some(work) = &mut self.work else {
            return Poll::Pending;
        };
        let outcome = ready!(work.as_mut().poll(context));
        self.work = None;
        Poll::Ready(outcome)
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.shared.traffic.in_flight.fetch_sub(1, Relaxed);
        let Some(work) = self.work.take() else {
            return;
        };
        self.outlet.finish(None);
        let gateway = self.shared.gateway.clone();
        if self.outlives_client
            && let Ok(place) = self.shared.detached.clone().try_acquire_owned()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(async move {
                work.await;
                gateway.flush_audit();
                drop(place);
            });
        } else {
            drop(work);
            gateway.flush_audit();
        }
    }
}

/// Lets the tasks that are ready run first. `yield_now` would also poll the system for more.
async fn go_last() {
    let mut queued = false;
    poll_fn(|context| {
        if std::mem::replace(&mut queued, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// A body of server-sent events.
struct Events {
    exchange: Exchange,
    quiet: Pin<Box<Sleep>>,
    /// Some proxies hold the headers back until the body's first byte.
    begun: bool,
}

impl http_body::Body for Events {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let Self { exchange, quiet, begun } = &mut *self;
        if let Poll::Ready(outcome) = exchange.poll_work(context) {
            exchange.shared.gateway.flush_audit();
            exchange.outlet.finish(outcome.as_ref().map(|outcome| &outcome.message));
        }
        let bytes = if exchange.outlet.has_events(Some(context.waker())) {
            exchange.outlet.take()
        } else if exchange.work.is_none() {
            return Poll::Ready(None);
        } else {
            if *begun {
                ready!(quiet.as_mut().poll(context));
            }
            Bytes::from_static(b":\n\n")
        };
        *begun = true;
        quiet.as_mut().reset(Instant::now() + KEEP_ALIVE);
        Poll::Ready(Some(Ok(Frame::data(bytes))))
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        self.exchange.shared.traffic.streams.fetch_sub(1, Relaxed);
    }
}
