//! The audit trail: one record for each operation.

pub(crate) mod arguments;
mod file;
pub(crate) mod stream;

use std::time::{Duration, SystemTime};

pub use file::AuditFile;
use gateway_config::Danger;
use gateway_proxy::wire::{Json, ObjectBuilder};

use crate::TraceParent;
use crate::metrics::milliseconds;

/// Where audit records go. Both methods run on the call's own task, so they must be quick.
pub trait AuditSink: Send + Sync + 'static {
    /// Takes one record. It may be held back until the next [`flush`](Self::flush).
    fn record(&self, record: &AuditRecord<'_>);

    /// Writes what was held back. It runs before any answer leaves the gateway, once for all the
    /// answers that leave together.
    fn flush(&self) {}

    /// False while records would be lost. Under `audit.required`, requests are then refused.
    fn ready(&self) -> bool {
        true
    }
}

impl<S: AuditSink + ?Sized> AuditSink for std::sync::Arc<S> {
    fn record(&self, record: &AuditRecord<'_>) {
        S::record(self, record);
    }

    fn flush(&self) {
        S::flush(self);
    }

    fn ready(&self) -> bool {
        S::ready(self)
    }
}

/// How an operation ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It was allowed, and succeeded.
    Allow,
    /// The gateway refused it.
    Deny,
    /// It failed or was cancelled, in the gateway or in the tool.
    Error,
}

impl Outcome {
    /// Its name in the audit log.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "ALLOW",
            Self::Deny => "DENY",
            Self::Error => "ERROR",
        }
    }
}

/// What the result cache did for a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheEvent {
    /// It had the result in this process.
    Hit,
    /// It had the result in the shared store.
    SharedHit,
    /// The call waited for the result of an equal one.
    Joined,
    /// It gave a result that is past its `ttl_ms`.
    Stale,
    /// It had nothing.
    Miss,
    /// It made this call itself, to renew a result.
    Refresh,
}

impl CacheEvent {
    /// Its name in the audit log and in metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hit => "hit",
            Self::SharedHit => "shared_hit",
            Self::Joined => "joined",
            Self::Stale => "stale",
            Self::Miss => "miss",
            Self::Refresh => "refresh",
        }
    }
}

/// One operation. Its text is redacted and bounded.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AuditRecord<'a> {
    /// When it ended.
    pub timestamp: SystemTime,
    /// The agent that acted, or the name that was given for one and refused.
    pub agent_id: Option<&'a str>,
    /// The bound agent, if another acted under it.
    pub bound_agent: Option<&'a str>,
    /// The gateway tool's name, else the MCP method.
    pub operation: &'a str,
    /// How it ended.
    pub decision: Outcome,
    /// How long it took.
    pub latency: Duration,
    /// The server that it concerned.
    pub server: Option<&'a str>,
    /// The tool that it concerned.
    pub tool: Option<&'a str>,
    /// The tool's arguments.
    pub args: Option<&'a Json>,
    /// Whether the arguments were cut to fit.
    pub args_truncated: bool,
    /// The rule that decided.
    pub rule: Option<&'a str>,
    /// An [`ErrorCode`](crate::ErrorCode)'s name, `TOOL_ERROR` or `CANCELLED`.
    pub error_code: Option<&'a str>,
    /// The flow that made the call.
    pub flow: Option<&'a str>,
    /// The node that did.
    pub node: Option<&'a str>,
    /// How much harm the tool can do.
    pub danger: Danger,
    /// The id of the approval that was asked for, decided on or used.
    pub approval: Option<&'a str>,
    /// Who gave it: `user`, `owner`, or `owner:` and an administrator's name.
    pub approved_by: Option<&'a str>,
    /// How often the call was sent again.
    pub retries: u32,
    /// What the cache did, for a call that it covers.
    pub cache: Option<CacheEvent>,
    /// The version that the call was routed to, for a tool that has several.
    pub version: Option<&'a str>,
    /// Whether the result was shortened.
    pub truncated: bool,
    /// The person or service that the agent acted for.
    pub subject: Option<&'a str>,
    /// The caller's tenant.
    pub tenant: Option<&'a str>,
    /// The trace that the request belongs to.
    pub trace: Option<TraceParent>,
}

impl AuditRecord<'_> {
    /// The record as a line of the audit log, without the newline.
    pub fn to_json(&self) -> Json {
        let mut metadata = ObjectBuilder::with_capacity(256);
        let texts = [
            ("server", self.server),
            ("tool", self.tool),
            ("rule", self.rule),
            ("error_code", self.error_code),
            ("bound_agent", self.bound_agent),
            ("subject", self.subject),
            ("tenant", self.tenant),
            ("cache", self.cache.map(CacheEvent::name)),
            ("version", self.version),
            ("flow", self.flow),
            ("node", self.node),
            ("danger", (self.danger > Danger::Low).then(|| self.danger.word())),
            ("approval", self.approval),
            ("approved_by", self.approved_by),
        ];
        for (key, text) in texts {
            if let Some(text) = text {
                metadata.string(key, text);
            }
        }
        if let Some(trace) = self.trace {
            metadata.string("trace_id", &format!("{:032x}", trace.trace_id));
        }
        if self.retries > 0 {
            metadata.value("retries", self.retries);
        }
        if self.truncated {
            metadata.value("truncated", true);
        }
        if let Some(args) = self.args {
            metadata.raw("args", args.raw());
        }
        if self.args_truncated {
            metadata.value("args_truncated", true);
        }
        ObjectBuilder::with_capacity(512)
            .value("v", 1)
            .string("timestamp", &timestamp(self.timestamp))
            .value("agent_id", self.agent_id)
            .string("operation", self.operation)
            .string("decision", self.decision.name())
            .value("latency_ms", milliseconds(self.latency))
            .raw("metadata", metadata.build().raw())
            .build()
    }
}

/// RFC 3339, in UTC.
pub(crate) fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_micros(time.max(SystemTime::UNIX_EPOCH)).to_string()
}
