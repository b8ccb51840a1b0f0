//! Calls that wait for a person. `call/approve.rs` is their stage on the call path.

mod book;
pub(crate) mod form;
mod record;

use std::time::SystemTime;

use gateway_policy::syntax::quoted;
use gateway_proxy::wire::{Json, ObjectBuilder};
use serde::{Deserialize, Serialize};

pub(crate) use self::book::Book;
pub(crate) use self::record::{Decider, Record};
use crate::audit::timestamp;
use crate::call::Standing;
use crate::operation::Operation;
use crate::{Caller, Error, ErrorCode, Gateway, readable};

/// The embedding program's own way to ask a person. It speaks for the owner.
#[async_trait::async_trait]
pub trait Approver: Send + Sync + 'static {
    /// The call waits for the answer until the approval expires. [`Verdict::Pending`] leaves it to
    /// the client and to [`Gateway::approve`].
    async fn decide(&self, approval: &Approval) -> Verdict;
}

/// What has been said of a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing yet.
    Pending,
    /// It may run, once.
    Approved,
    /// It may not.
    Denied,
}

impl Verdict {
    /// `pending`, `approved` or `denied`.
    pub fn word(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Denied => "denied",
        }
    }
}

/// One call that needs approval, and has neither run nor expired.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Approval {
    /// The `approvalId` that the caller was given. Knowing it grants nothing.
    pub id: String,
    /// The server that was called.
    pub server: String,
    /// The tool that was called.
    pub tool: String,
    /// The server and the tool that are to answer, if the call is routed to others.
    pub routed_to: Option<(String, String)>,
    /// All the arguments, without known secrets.
    pub arguments: Json,
    /// The agent that acts.
    pub agent: String,
    /// The person or service that it acts for.
    pub subject: Option<String>,
    /// The caller's tenant.
    pub tenant: Option<String>,
    /// What has been said of it.
    pub verdict: Verdict,
    /// When it can no longer be given or used.
    pub expires: SystemTime,
}

impl Approval {
    /// Who wants to run what, for a person. Each character that cannot be seen is an escape.
    pub fn describe(&self) -> String {
        let name = |name: &str| readable::text(&serde_json::Value::from(name).to_string());
        let tool = |server, tool| format!("the tool {} of the server {}", name(tool), name(server));
        let mut text = format!("The agent {}", name(&self.agent));
        text.extend(self.subject.iter().map(|subject| format!(", for {},", name(subject))));
        text.extend(self.tenant.iter().map(|tenant| format!(" of the tenant {}", name(tenant))));
        text += &format!(" wants to run {}", tool(&self.server, &self.tool));
        text.extend(self.routed_to.iter().map(|(at, to)| format!(" (routed to {})", tool(at, to))));
        text + " with:\n" + &readable::bounded_json(self.arguments.raw())
    }

    /// All of it, with `description` for what [`describe`](Self::describe) gives.
    pub fn to_json(&self) -> Json {
        let mut json = ObjectBuilder::default();
        json.string("id", &self.id).string("status", self.verdict.word());
        json.string("server", &self.server).string("tool", &self.tool);
        if let Some((server, tool)) = &self.routed_to {
            json.value("routed_to", serde_json::json!({"server": server, "tool": tool}));
        }
        json.raw("arguments", self.arguments.raw()).string("agent", &self.agent);
        json.value("subject", self.subject.as_deref()).value("tenant", self.tenant.as_deref());
        json.string("expires", &timestamp(self.expires)).string("description", &self.describe());
        json.build()
    }
}

impl Gateway {
    /// The calls that wait, oldest first. If `by` has a tenant, only that tenant's.
    pub async fn approvals(&self, by: &Caller) -> Result<Vec<Approval>, Error> {
        let records = self.0.approvals.all().await?.into_iter();
        Ok(records.filter(|record| record.concerns(by)).map(|record| record.approval()).collect())
    }

    /// Lets the call run once, when its caller repeats it.
    ///
    /// The program must have checked that `by` may do this. The token that made the call may not.
    pub async fn approve(&self, by: &Caller, id: &str) -> Result<Approval, Error> {
        self.decide("approve", by, id, Verdict::Approved).await
    }

    /// Has the call refused until the approval expires. This also takes back an approval.
    pub async fn deny(&self, by: &Caller, id: &str) -> Result<Approval, Error> {
        self.decide("deny", by, id, Verdict::Denied).await
    }

    /// Passes on what `caller`'s own user has said of its call, as a client does with a form. A yes
    /// does not overrule the owner, nor count under `"approved_by": "owner"`. A no withdraws the
    /// request. Nothing happens if no call of this caller's waits under `id`.
    pub async fn answer(&self, caller: &Caller, id: &str, verdict: Verdict) -> Result<(), Error> {
        let book = &self.0.approvals;
        let record = book.find(id).await?.filter(|record| record.is_held_by(caller));
        if let Some(record) = record.filter(|_| verdict != Verdict::Pending) {
            book.hear_user(&record, verdict == Verdict::Approved).await?;
        }
        Ok(())
    }

    async fn decide(
        &self,
        name: &'static str,
        by: &Caller,
        id: &str,
        verdict: Verdict,
    ) -> Result<Approval, Error> {
        let (mut operation, book) = (Operation::new(&self.0, name, by), &self.0.approvals);
        let unknown = || {
            let message =
                format!("No call waits under {}. It may have run or expired.", quoted(id));
            Error::new(ErrorCode::NotFound, message)
        };
        let decided = async {
            let record = book.find(id).await?.filter(|it| it.concerns(by)).ok_or_else(unknown)?;
            let Approval { server, tool, arguments, .. } = record.approval();
            (operation.server, operation.tool, operation.args) =
                (Some(server), Some(tool), Some(arguments));
            operation.approval = Some(Box::new(Standing::of(id)));
            if record.was_asked_by(by) {
                let message = "The token that made a call cannot decide on it. Use another.";
                return Err(Error::new(ErrorCode::DeniedByPolicy, message));
            }
            let decided = book.decide(&record, verdict, Decider::owner(by)).await?;
            decided.map(|record| record.approval()).ok_or_else(unknown)
        };
        let decided = decided.await;
        self.finish(operation, decided)
    }
}
