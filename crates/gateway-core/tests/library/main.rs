//! The gateway inside a program: no process, socket or file.

#![cfg(feature = "rmcp")]
#![cfg(test)]

mod approval;
mod audit;
mod building;
mod calls;
mod closures;
mod credentials;
mod flows;
mod resilience;
mod rig;
mod seams;
mod search;
mod sessions;

use std::sync::Arc;

use gateway_core::{
    AuditRecord, AuditSink, Configuration, Endpoint, Environment, FileKind, Gateway,
};
use parking_lot::Mutex;
use rmcp::{ServerHandler, tool, tool_handler, tool_router};

#[derive(Clone)]
struct Orders;

#[tool_router]
impl Orders {
    #[tool(description = "Says where an order is")]
    fn track(&self) -> String {
        "It has shipped.".into()
    }

    #[tool(description = "Pays an order back, once a manager has agreed")]
    async fn refund(&self) -> String {
        std::future::pending().await
    }
}

#[tool_handler]
impl ServerHandler for Orders {}

/// Each record as a line of the log.
#[derive(Default)]
struct Trail(Mutex<Vec<String>>);

impl AuditSink for Trail {
    fn record(&self, record: &AuditRecord<'_>) {
        let mut record = record.clone();
        (record.timestamp, record.latency) = (std::time::UNIX_EPOCH, Default::default());
        self.0.lock().push(record.to_json().to_string());
    }
}

fn start() -> (Gateway, Arc<Trail>) {
    let rules = r#"{"agents": {
        "support": {"allow": {"servers": ["*"]}, "deny": {"tools": {"orders": ["refund"]}}},
        "billing": {"allow": {"servers": ["*"]}}
    }}"#;
    let files = Configuration::new(Environment::from_process()).with_text(FileKind::Rules, rules);
    let trail = Arc::new(Trail::default());
    let builder =
        Gateway::builder().configuration(files).server("orders", Endpoint::handler(Orders));
    (builder.audit(trail.clone()).start(), trail)
}
