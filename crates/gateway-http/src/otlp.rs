//! A span for each operation, sent to an OpenTelemetry collector as OTLP/HTTP with JSON.

use std::time::{Duration, SystemTime};

use axum::http::HeaderMap;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use gateway_core::proxy::oauth::is_secure;
use gateway_core::{AuditRecord, AuditSink, Outcome};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout_at};

/// Past this many waiting spans, new ones are dropped.
const MAX_WAITING: usize = 8192;
const MAX_BATCH: usize = 512;
const GATHER: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(5);
/// The pause before each further attempt at a batch, unless the collector asks for another.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const KIND_SERVER: u8 = 2;
const STATUS_ERROR: u8 = 2;

/// Give it to [`gateway_core::Builder::audit`]. Spans hold names and outcomes, never arguments.
#[derive(Debug, Clone)]
pub struct Otlp(mpsc::Sender<Entry>);

enum Entry {
    Span(Value),
    /// Dropped once everything before it has been sent.
    Mark(#[expect(dead_code, reason = "dropping it is the signal")] oneshot::Sender<()>),
}

impl Otlp {
    /// Posts to `endpoint`, such as `http://localhost:4318/v1/traces`, with these headers.
    ///
    /// # Errors
    /// If the endpoint uses `https`, and the system's root certificates cannot be read.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn start(endpoint: url::Url, headers: HeaderMap, service: &str) -> std::io::Result<Self> {
        let mut client = reqwest::Client::builder().default_headers(headers).timeout(TIMEOUT);
        if endpoint.scheme() == "http" {
            client = client.tls_certs_only([]);
            // It is on this machine, which a proxy cannot reach.
            if is_secure(endpoint.as_str()) {
                client = client.no_proxy();
            }
        }
        let client = client.redirect(reqwest::redirect::Policy::none());
        let client = client.build().map_err(std::io::Error::other)?;
        let resource = json!({"attributes": [attribute("service.name", service)]});
        let (queue, entries) = mpsc::channel(MAX_WAITING);
        tokio::spawn(export(entries, client, endpoint, resource));
        Ok(Self(queue))
    }

    /// Waits until the spans so far have been sent, or given up.
    pub async fn drain(&self) {
        let (mark, passed) = oneshot::channel();
        let _ = self.0.send(Entry::Mark(mark)).await;
        let _ = passed.await;
    }
}

impl AuditSink for Otlp {
    fn record(&self, record: &AuditRecord<'_>) {
        if record.trace.is_none_or(|trace| trace.sampled)
            && let Ok(place) = self.0.try_reserve()
        {
            place.send(Entry::Span(span(record)));
        }
    }
}

fn attribute(key: &str, value: &str) -> Value {
    json!({"key": key, "value": {"stringValue": value}})
}

fn span(record: &AuditRecord<'_>) -> Value {
    let random = || getrandom::u64().unwrap_or(1);
    let new_trace = || u128::from(random()) << 64 | u128::from(random());
    let end = record.timestamp.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let attributes = [
        ("gateway.operation", Some(record.operation)),
        ("gateway.agent", record.agent_id),
        ("gateway.tenant", record.tenant),
        ("gateway.server", record.server),
        ("gen_ai.tool.name", record.tool),
        ("error.type", record.error_code),
    ];
    let attributes = attributes.into_iter().filter_map(|(key, value)| Some(attribute(key, value?)));
    json!({
        "traceId": format!("{:032x}", record.trace.map_or_else(new_trace, |trace| trace.trace_id)),
        "spanId": format!("{:016x}", random()),
        "parentSpanId": record.trace.map(|trace| format!("{:016x}", trace.parent_id)).unwrap_or_default(),
        "name": record.tool.map_or(record.operation.into(), |tool| format!("{} {tool}", record.operation)),
        "kind": KIND_SERVER,
        "startTimeUnixNano": end.saturating_sub(record.latency).as_nanos().to_string(),
        "endTimeUnixNano": end.as_nanos().to_string(),
        "attributes": attributes.collect::<Vec<_>>(),
        "status": {"code": if record.decision == Outcome::Allow { 0 } else { STATUS_ERROR }},
    })
}

async fn export(
    mut entries: mpsc::Receiver<Entry>,
    client: reqwest::Client,
    endpoint: url::Url,
    resource: Value,
) {
    let mut was_failing = false;
    while let Some(first) = entries.recv().await {
        let (mut spans, mut next, deadline) = (Vec::new(), Some(first), Instant::now() + GATHER);
        while let Some(Entry::Span(span)) = next.take_if(|entry| matches!(entry, Entry::Span(_))) {
            spans.push(span);
            if spans.len() < MAX_BATCH {
                next = timeout_at(deadline, entries.recv()).await.ok().flatten();
            }
        }
        if spans.is_empty() {
            continue;
        }
        let scope = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
        let body = json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": scope, "spans": spans}]}]});
        let failure = deliver(&client, &endpoint, body.to_string().into()).await.err();
        let is_news = !std::mem::replace(&mut was_failing, failure.is_some());
        if let Some(why) = failure.filter(|_| is_news) {
            tracing::warn!("spans are being dropped: {}", why.without_url());
        }
    }
}

/// Posts one batch, and again after the failures that OTLP calls retryable.
async fn deliver(
    client: &reqwest::Client,
    endpoint: &url::Url,
    body: bytes::Bytes,
) -> reqwest::Result<()> {
    let mut pauses = PAUSES.into_iter();
    loop {
        let request = client.post(endpoint.clone()).header(CONTENT_TYPE, "application/json");
        let sent = request.body(body.clone()).send().await;
        let seconds = sent
            .as_ref()
            .ok()
            .and_then(|it| it.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok());
        let Err(error) = sent.and_then(reqwest::Response::error_for_status) else { return Ok(()) };
        let may_pass =
            error.status().is_none_or(|status| matches!(status.as_u16(), 429 | 502..=504));
        let Some(usual) = pauses.next().filter(|_| may_pass) else { return Err(error) };
        sleep(seconds.map_or(usual, Duration::from_secs).min(LONGEST_PAUSE)).await;
    }
}

#[cfg(test)]
mod tests {
    use axum::http::StatusCode;

    use super::*;

    /// Whether a batch is taken by a collector that answers in this order, and the answers left.
    async fn outcome(statuses: &[u16]) -> (bool, usize) {
        let left = std::sync::Arc::new(parking_lot::Mutex::new(Vec::from(statuses)));
        let script = left.clone();
        let answer = move |_: String| {
            let status = StatusCode::from_u16(script.lock().remove(0)).unwrap();
            std::future::ready((status, [(RETRY_AFTER, "0")]))
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        let collector = axum::Router::new().fallback(answer);
        tokio::spawn(axum::serve(listener, collector).into_future());
        let client = reqwest::Client::builder().tls_certs_only([]).no_proxy().build().unwrap();
        (deliver(&client, &endpoint, "{}".into()).await.is_ok(), left.lock().len())
    }

    #[tokio::test]
    async fn a_batch_is_sent_up_to_three_times_and_only_after_a_retryable_status() {
        assert_eq!(outcome(&[429, 503, 200]).await, (true, 0));
        assert_eq!(outcome(&[502, 504, 503, 200]).await, (false, 1));
        assert_eq!(outcome(&[400, 200]).await, (false, 1));
        assert_eq!(outcome(&[500, 200]).await, (false, 1));
    }
}
