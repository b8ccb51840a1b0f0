//! Every refusal and failure that the gateway raises, and how a client sees it.

use std::fmt;
use std::time::Duration;

use gateway_policy::syntax::quoted;
use gateway_policy::{Decision, IdentityError};
use gateway_proxy::Failure;
use gateway_proxy::wire::{Json, ObjectBuilder, Reply};

use crate::InvalidConfiguration;

const RETRY_AFTER: &str = "retryAfterMs";
const REQUIRED_CAPABILITIES: &str = "requiredCapabilities";
const MISSING_CAPABILITY: i64 = -32021;

/// What kind of thing went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The arguments of one of the gateway's own tools are wrong, or a required one is missing.
    InvalidArguments,
    /// A `requestState` is not one that this caller was given for this request, or is spent.
    InvalidRequestState,
    /// The agent is unknown, or none was named where one must be.
    InvalidAgentId,
    /// The default agent is not in the rules.
    FallbackAgentNotInRules,
    /// No agent was named, and there is none to fall back on.
    NoFallbackConfigured,
    /// A person must log in to the server first.
    LoginRequired,
    /// The server's credential for this caller cannot be had.
    CredentialMissing,
    /// A remote gateway does not take the client's token. Nothing was run.
    TokenRejected,
    /// A rule forbids it.
    DeniedByPolicy,
    /// A tool that may change something was called as a read.
    NotReadOnly,
    /// The caller's token lacks a scope that the tool requires.
    InsufficientScope,
    /// The tool is new or has changed, and the owner has yet to accept it.
    NotPinned,
    /// The server has no such tool.
    ToolNotFound,
    /// The rest of a long result has expired, or is another caller's.
    ContinuationNotFound,
    /// There is no such approval, paused flow, prompt, resource or task.
    NotFound,
    /// A quota is used up, or the caller has too much in flight.
    RateLimited,
    /// The server is not configured, cannot start, or went away.
    ServerUnavailable,
    /// The call took too long, and was cancelled.
    Timeout,
    /// The server's reply is over the size limit.
    ResultTooLarge,
    /// The server's reply is not one that a client could read.
    InvalidResult,
    /// The gateway's files have never loaded.
    ConfigInvalid,
    /// The server asked for input that the client could not give.
    InputUnavailable,
    /// The store that replicas share is away, and this cannot be done without it.
    StoreUnavailable,
    /// The audit log cannot be written, and the settings require it.
    AuditUnavailable,
    /// A remote gateway cannot be reached, or turned the request away. Nothing was run.
    GatewayUnavailable,
    /// The connection to a remote gateway broke while the request was out. It may have run.
    ConnectionLost,
    /// A person must approve the call. It can then be repeated.
    ApprovalRequired,
    /// A person was asked, and did not approve the call.
    ApprovalDenied,
    /// The tool has kept failing, and is not called for a while.
    CircuitOpen,
    /// The tool has as many calls in flight as it may.
    BulkheadFull,
    /// A node of a flow failed, and stopped it.
    FlowFailed,
}

impl ErrorCode {
    /// The name that clients see, such as `DENIED_BY_POLICY`.
    pub fn name(self) -> &'static str {
        self.parts().0
    }

    /// The number that clients see, such as 40301.
    pub fn number(self) -> u16 {
        self.parts().1
    }

    fn parts(self) -> (&'static str, u16) {
        match self {
            Self::InvalidArguments => ("INVALID_ARGUMENTS", 40001),
            Self::InvalidRequestState => ("INVALID_REQUEST_STATE", 40002),
            Self::InvalidAgentId => ("INVALID_AGENT_ID", 40101),
            Self::FallbackAgentNotInRules => ("FALLBACK_AGENT_NOT_IN_RULES", 40102),
            Self::NoFallbackConfigured => ("NO_FALLBACK_CONFIGURED", 40103),
            Self::LoginRequired => ("LOGIN_REQUIRED", 40104),
            Self::CredentialMissing => ("CREDENTIAL_MISSING", 40105),
            Self::TokenRejected => ("TOKEN_REJECTED", 40106),
            Self::DeniedByPolicy => ("DENIED_BY_POLICY", 40301),
            Self::NotReadOnly => ("NOT_READ_ONLY", 40302),
            Self::InsufficientScope => ("INSUFFICIENT_SCOPE", 40303),
            Self::NotPinned => ("NOT_PINNED", 40304),
            Self::ToolNotFound => ("TOOL_NOT_FOUND", 40401),
            Self::ContinuationNotFound => ("CONTINUATION_NOT_FOUND", 40402),
            Self::NotFound => ("NOT_FOUND", 40403),
            Self::RateLimited => ("RATE_LIMITED", 40901),
            Self::ServerUnavailable => ("SERVER_UNAVAILABLE", 41001),
            Self::Timeout => ("TIMEOUT", 41002),
            Self::ResultTooLarge => ("RESULT_TOO_LARGE", 41003),
            Self::InvalidResult => ("INVALID_RESULT", 41004),
            Self::ConfigInvalid => ("CONFIG_INVALID", 41005),
            Self::InputUnavailable => ("INPUT_UNAVAILABLE", 41006),
            Self::StoreUnavailable => ("STORE_UNAVAILABLE", 41007),
            Self::AuditUnavailable => ("AUDIT_UNAVAILABLE", 41008),
            Self::GatewayUnavailable => ("GATEWAY_UNAVAILABLE", 41009),
            Self::ConnectionLost => ("CONNECTION_LOST", 41010),
            Self::ApprovalRequired => ("APPROVAL_REQUIRED", 42001),
            Self::ApprovalDenied => ("APPROVAL_DENIED", 42002),
            Self::CircuitOpen => ("CIRCUIT_OPEN", 43001),
            Self::BulkheadFull => ("BULKHEAD_FULL", 43002),
            Self::FlowFailed => ("FLOW_FAILED", 44001),
        }
    }

    /// Whether the gateway said no, as opposed to something having failed.
    pub(crate) fn is_refusal(self) -> bool {
        matches!(
            self,
            Self::InvalidAgentId
                | Self::FallbackAgentNotInRules
                | Self::NoFallbackConfigured
                | Self::DeniedByPolicy
                | Self::NotReadOnly
                | Self::InsufficientScope
                | Self::InvalidRequestState
                | Self::RateLimited
                | Self::CredentialMissing
                | Self::NotPinned
                | Self::AuditUnavailable
                | Self::ApprovalRequired
                | Self::ApprovalDenied
        )
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A refusal or failure. A server's own error is not one: it is a [`ToolReply`](crate::ToolReply).
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Error {
    code: ErrorCode,
    pub(crate) message: String,
    rule: Option<Box<str>>,
    pub(crate) details: Option<Json>,
}

impl Error {
    pub(crate) fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), rule: None, details: None }
    }

    pub(crate) fn with_rule(self, rule: &str) -> Self {
        Self { rule: Some(rule.into()), ..self }
    }

    /// Adds the members of the object `details` to what a client reads.
    pub(crate) fn with_details(self, details: Json) -> Self {
        Self { details: Some(details), ..self }
    }

    pub(crate) fn retrying_after(self, wait: Duration) -> Self {
        let milliseconds = wait.as_nanos().div_ceil(1_000_000) as u64;
        self.with_details(ObjectBuilder::default().value(RETRY_AFTER, milliseconds).build())
    }

    /// For a modern client that must declare `capabilities` to be served.
    pub(crate) fn requiring(self, capabilities: serde_json::Value) -> Self {
        self.with_details(serde_json::json!({REQUIRED_CAPABILITIES: capabilities}).into())
    }

    pub(crate) fn requires_capability(&self) -> bool {
        self.details.as_ref().is_some_and(|all| all.raw().get(REQUIRED_CAPABILITIES).is_some())
    }

    /// `consequence` is a sentence.
    pub(crate) fn store_away(consequence: &str) -> Self {
        let message =
            format!("The gateway's shared store is away. {consequence} Try again shortly.");
        Self::new(ErrorCode::StoreUnavailable, message).retrying_after(Duration::from_secs(1))
    }

    /// `subject` is what was refused, such as "the server `db`".
    pub(crate) fn denied(decision: Decision<'_>, subject: &str, instead: &str) -> Self {
        let agent = quoted(decision.agent());
        let message = format!(
            "Agent {agent} may not use {subject}. Call {instead} to see what it may use, or ask \
             the user to change the rules."
        );
        Self::new(ErrorCode::DeniedByPolicy, message).with_rule(decision.rule())
    }

    pub(crate) fn of_server(server: &str, failure: &Failure) -> Self {
        let (code, what, advice) = match failure {
            Failure::TooLarge { .. } => (
                ErrorCode::ResultTooLarge,
                "ran the call, but",
                "Ask for less, or have the user raise max_message_bytes in the settings.",
            ),
            Failure::BadReply(_) => (
                ErrorCode::InvalidResult,
                "got the request, but",
                "This is a fault in that server: tell the user.",
            ),
            Failure::NoCredentials(_) => (
                ErrorCode::CredentialMissing,
                "was not started, because",
                "Nothing was run. Tell the user.",
            ),
            Failure::Interrupted(_) => (
                ErrorCode::ServerUnavailable,
                "failed during the call:",
                "The call may have run, so check before you repeat it.",
            ),
            _ => (
                ErrorCode::ServerUnavailable,
                "is unavailable:",
                "Nothing was run. Try again shortly, and tell the user if this lasts.",
            ),
        };
        Self::new(code, format!("The server {} {what} {failure}\n{advice}", quoted(server)))
    }

    /// What kind of thing went wrong.
    pub fn code(&self) -> ErrorCode {
        self.code
    }

    /// What happened and what to do next, free of known secrets.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The rule that refused, such as `agents.backend.deny.tools.postgres[0]`.
    pub fn rule(&self) -> Option<&str> {
        self.rule.as_deref()
    }

    /// When the same call is next worth trying, if that is known.
    pub fn retry_after(&self) -> Option<Duration> {
        let milliseconds = self.details.as_ref()?.raw().get(RETRY_AFTER)?.integer()?;
        milliseconds.try_into().ok().map(Duration::from_millis)
    }

    /// The id under which the call waits for a person.
    pub fn approval_id(&self) -> Option<String> {
        crate::edit::text_of(self.details.as_ref()?.raw(), "approvalId")
    }

    /// What resumes the flow that has paused, as its argument `resume_id`.
    pub fn resume_id(&self) -> Option<String> {
        crate::edit::text_of(self.details.as_ref()?.raw(), gateway_config::NamedFlow::RESUME)
    }

    /// An object with what helps to correct the call, such as `suggestions`, `inputSchema`,
    /// `scopes`, `loginUrl`, `command`, `approvalId` or `retryAfterMs`.
    pub fn details(&self) -> Option<&Json> {
        self.details.as_ref()
    }

    /// `{"error": {"code", "number", "message", "rule", …}}`, as a client reads it.
    pub fn to_json(&self) -> Json {
        ObjectBuilder::default().raw("error", self.body().raw()).build()
    }

    fn body(&self) -> Json {
        let mut body = ObjectBuilder::default();
        body.string("code", self.code.name()).value("number", self.code.number());
        body.string("message", &self.message);
        if let Some(rule) = &self.rule {
            body.string("rule", rule);
        }
        if let Some(details) = &self.details {
            body.extend(details.raw());
        }
        body.build()
    }

    /// The answer to a `tools/call`.
    pub(crate) fn to_tool_result(&self) -> Json {
        let content = crate::own_tools::text_content(self.to_json().as_str());
        ObjectBuilder::default().raw("content", content.raw()).value("isError", true).build()
    }

    /// The answer to any other request. `number` overrides ours where MCP defines its own.
    pub(crate) fn to_rpc_error(&self, number: Option<i64>) -> Reply {
        let number = self.requires_capability().then_some(MISSING_CAPABILITY).or(number);
        let mut error = ObjectBuilder::default();
        error.value("code", number.unwrap_or(self.code.number().into()));
        Reply::Error(error.string("message", &self.message).raw("data", self.body().raw()).build())
    }
}

impl From<&InvalidConfiguration> for Error {
    fn from(problem: &InvalidConfiguration) -> Self {
        let message = format!("The gateway cannot work until the user mends its files.\n{problem}");
        Self::new(ErrorCode::ConfigInvalid, message)
    }
}

impl From<IdentityError> for Error {
    fn from(error: IdentityError) -> Self {
        let code = match error {
            IdentityError::FallbackNotInRules { .. } => ErrorCode::FallbackAgentNotInRules,
            IdentityError::NoFallback => ErrorCode::NoFallbackConfigured,
            _ => ErrorCode::InvalidAgentId,
        };
        Self::new(code, format!("Cannot tell who is calling: {error}."))
    }
}
