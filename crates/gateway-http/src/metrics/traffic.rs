//! Requests to the MCP endpoint, by method and status. Both come from fixed lists.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use axum::http::StatusCode;

use super::{Page, labels};

const METHODS: [&str; 26] = [
    "tools/call",
    "tools/list",
    "server/discover",
    "initialize",
    "ping",
    "resources/list",
    "resources/templates/list",
    "resources/read",
    "resources/subscribe",
    "resources/unsubscribe",
    "prompts/list",
    "prompts/get",
    "completion/complete",
    "logging/setLevel",
    "subscriptions/listen",
    "tasks/get",
    "tasks/result",
    "tasks/update",
    "tasks/cancel",
    "notifications/initialized",
    "notifications/cancelled",
    "notifications/roots/list_changed",
    "notifications/progress",
    "GET",
    "DELETE",
    "other",
];
const STATUSES: [&str; 13] =
    ["200", "202", "400", "401", "403", "404", "405", "406", "408", "413", "415", "503", "other"];

#[derive(Clone, Copy)]
pub(crate) struct MethodLabel(usize);

impl MethodLabel {
    pub(crate) fn of(method: &str) -> Self {
        Self(place(&METHODS, method))
    }
}

/// The last of `known` stands for everything else.
fn place(known: &[&str], value: &str) -> usize {
    known.iter().position(|known| *known == value).unwrap_or(known.len() - 1)
}

#[derive(Default)]
pub(crate) struct Traffic {
    requests: [[AtomicU64; STATUSES.len()]; METHODS.len()],
    pub(crate) in_flight: AtomicUsize,
    pub(crate) streams: AtomicUsize,
}

impl Traffic {
    pub(crate) fn count(&self, method: MethodLabel, status: StatusCode) {
        let status = place(&STATUSES, status.as_str());
        if let Some(count) = self.requests.get(method.0).and_then(|row| row.get(status)) {
            count.fetch_add(1, Relaxed);
        }
    }

    /// The requests whose responses have not begun.
    pub(crate) fn calls_in_flight(&self) -> usize {
        self.in_flight.load(Relaxed).saturating_sub(self.streams.load(Relaxed))
    }

    pub(super) fn write(&self, page: &mut Page) {
        const NAME: &str = "gateway_http_requests_total";
        page.family(NAME, "counter", "Requests to the MCP endpoint.");
        for (method, row) in METHODS.into_iter().zip(&self.requests) {
            for (status, count) in STATUSES.into_iter().zip(row) {
                if let count @ 1.. = count.load(Relaxed) {
                    page.sample(NAME, &labels([("method", method), ("status", status)]), count);
                }
            }
        }
    }
}
