//! Reading a request's body within limits of size, time and total memory.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use axum::http::StatusCode;
use bytes::Bytes;
use http_body::Body;
use http_body_util::BodyExt as _;

use crate::answer::Refusal;

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// The most that the bodies of all requests in flight hold, unless one alone may be larger.
const TOTAL_BYTES: usize = 256 << 20;
/// A body of this size is never refused for the sake of others.
const FREE_BYTES: usize = 16 * 1024;

/// The bytes that large bodies hold now.
#[derive(Default)]
pub(crate) struct Budget(Arc<AtomicUsize>);

/// One body's part of the [`Budget`], until it is dropped.
#[derive(Default)]
pub(crate) struct Held(Option<(Arc<AtomicUsize>, usize)>);

impl Held {
    /// Returns the new total.
    fn grow_to(&mut self, bytes: usize, budget: &Budget) -> usize {
        let (total, held) = self.0.get_or_insert_with(|| (budget.0.clone(), 0));
        let more = bytes - std::mem::replace(held, bytes);
        total.fetch_add(more, Relaxed) + more
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if let Some((total, held)) = &self.0 {
            total.fetch_sub(*held, Relaxed);
        }
    }
}

pub(crate) async fn read(
    body: impl Body<Data = Bytes>,
    limit: usize,
    budget: &Budget,
) -> Result<(Bytes, Held), Refusal> {
    // A body that came with its headers is ready at once, and then no timer is started.
    tokio::time::timeout(TIME_LIMIT, gather(body, limit, budget)).await.unwrap_or_else(|_| {
        let message = format!("The body did not arrive within {} s.", TIME_LIMIT.as_secs());
        Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, &message))
    })
}

async fn gather(
    body: impl Body<Data = Bytes>,
    limit: usize,
    budget: &Budget,
) -> Result<(Bytes, Held), Refusal> {
    let too_large = || {
        let message = format!(
            "The body is larger than {limit} bytes. For MCP, that is max_message_bytes in the settings."
        );
        Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, &message))
    };
    if body.size_hint().lower() > limit as u64 {
        return too_large();
    }
    let mut body = pin!(body);
    let (mut gathered, mut held) = (Vec::new(), Held::default());
    loop {
        let chunk = match body.frame().await {
            None => return Ok((gathered.into(), held)),
            Some(Ok(frame)) => frame.into_data().unwrap_or_default(),
            Some(Err(_)) => {
                return Err(Refusal::new(StatusCode::BAD_REQUEST, "The body was cut short."));
            }
        };
        let size = gathered.len() + chunk.len();
        if size > limit {
            return too_large();
        }
        // Charged as it arrives: a length that is only announced must not keep others out.
        if size > FREE_BYTES && held.grow_to(size, budget) > TOTAL_BYTES.max(limit) {
            let message = "Too many large requests are in flight. Try again shortly.";
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message));
        }
        if gathered.is_empty() && body.is_end_stream() {
            return Ok((chunk, held));
        }
        gathered.extend_from_slice(&chunk);
    }
}

#[cfg(test)]
mod tests {
    use http_body_util::Full;

    use super::*;

    #[tokio::test]
    async fn large_bodies_share_a_budget_that_small_ones_do_not_need() {
        let budget = Budget::default();
        let body = |size| read(Full::new(Bytes::from(vec![0; size])), 1 << 20, &budget);
        let mut others = Held::default();
        others.grow_to(TOTAL_BYTES, &budget);
        assert_eq!(body(FREE_BYTES + 1).await.err().unwrap().status, 503);
        assert!(body(FREE_BYTES).await.is_ok());
        drop(others);
        assert!(body(FREE_BYTES + 1).await.is_ok());
        assert_eq!(budget.0.load(Relaxed), 0);
    }
}
