//! Finding a revision that a server speaks.
//!
//! Over a pipe, `initialize` goes first: some old servers exit, hang or flood stderr when probed
//! with `server/discover`, while a modern one must reject `initialize` cleanly. Over HTTP a probe
//! is harmless, so there the newest revision goes first.

use std::time::Duration;

use serde_json::json;

use crate::Failure;
use crate::call::client_info;
use crate::connection::Connection;
use crate::error::excerpt;
use crate::transport::{Context, SendError};
use crate::wire::{Era, Json, Message, Raw, Reply, Revision};

/// How long a server that may be ignoring a handshake of the wrong era is waited for.
pub(crate) const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// What a handshake settled.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Agreement {
    pub(crate) revision: Revision,
    pub(crate) announces_changes: bool,
}

impl Connection {
    pub(crate) async fn handshake(&self, pinned: Option<Revision>) -> Result<Agreement, SendError> {
        if let Some(revision) = pinned {
            self.stay_in_one_era();
            return self.offer(revision).await;
        }
        let mut offers = Revision::ALL.to_vec();
        if !self.transport.is_stateless() {
            offers.sort_by_key(|revision| *revision != Revision::LATEST_LEGACY);
        }
        // The answer to the usual `initialize` tells a user the most.
        let mut refusal = String::new();
        let (mut unanswered, mut denial) = (None, None);
        for revision in offers {
            let outcome = match revision.era() {
                Era::Legacy => Some(self.offer(revision).await),
                Era::Modern => probe(self.offer(revision)).await,
            };
            let Some(outcome) = outcome else {
                unanswered = unanswered.or(Some(revision));
                continue;
            };
            match outcome {
                Err(SendError::Refused(why)) if revision == Revision::LATEST_LEGACY => {
                    refusal = why
                }
                Err(SendError::Refused(_)) => {}
                // A filter in front of an older server may forbid the methods that it does not know.
                Err(denied @ SendError::Denied(_)) if revision.era() == Era::Modern => {
                    denial = Some(denied);
                }
                settled => return settled,
            }
        }
        match unanswered {
            // It refuses every other revision, so it may have been slow rather than deaf.
            Some(revision) if self.transport.is_stateless() => self.offer(revision).await,
            _ => Err(denial.unwrap_or(SendError::Refused(refusal))),
        }
    }

    /// Whether a modern server also takes a handshake.
    pub(crate) async fn try_second_era(&self) -> Result<Option<Revision>, Failure> {
        match probe(self.initialize(Revision::LATEST_LEGACY)).await {
            Some(Ok(agreement)) => Ok(Some(agreement.revision)),
            Some(Err(SendError::Refused(_) | SendError::Denied(_))) | None => Ok(None),
            Some(Err(error)) => Err(Failure::unavailable(error.to_string())),
        }
    }

    async fn offer(&self, revision: Revision) -> Result<Agreement, SendError> {
        match revision.era() {
            Era::Legacy => self.initialize(revision).await,
            Era::Modern => self.discover(revision).await,
        }
    }

    pub(crate) async fn initialize(&self, offered: Revision) -> Result<Agreement, SendError> {
        let hello = Json::from(json!({
            "protocolVersion": offered.as_str(),
            "capabilities": {},
            "clientInfo": client_info(),
        }));
        let reply = self.exchange("initialize", Context::of(offered), |_| hello.clone()).await?;
        let result = accepted(reply)?;
        // Tool calls look alike in every revision with a handshake, so an odd answer is no obstacle.
        let chosen = result.raw().get("protocolVersion").and_then(Raw::string);
        let revision = chosen
            .and_then(|date| Revision::parse(&date))
            .unwrap_or(offered)
            .min(Revision::LATEST_LEGACY);
        let done =
            Message::Notification { method: "notifications/initialized".into(), params: None };
        self.transport.send(&done, Context::of(revision)).await?;
        Ok(agreement(revision, &result))
    }

    async fn discover(&self, revision: Revision) -> Result<Agreement, SendError> {
        let reply = self.request(revision, "server/discover", &Json::empty_object()).await?;
        let result = accepted(reply)?;
        let supported = result.raw().get("supportedVersions").and_then(|list| list.items(1024));
        if supported.iter().flatten().any(|v| v.string().is_some_and(|v| v == revision.as_str())) {
            Ok(agreement(revision, &result))
        } else {
            Err(SendError::Refused(format!("it does not speak revision {revision}")))
        }
    }
}

/// Tries a handshake that may be of the wrong era. `None` if there is no answer in time.
async fn probe(
    handshake: impl Future<Output = Result<Agreement, SendError>>,
) -> Option<Result<Agreement, SendError>> {
    Some(tokio::time::timeout(PROBE_TIMEOUT, handshake).await.ok()?.map_err(SendError::in_probe))
}

fn accepted(reply: Reply) -> Result<Json, SendError> {
    match reply {
        Reply::Result(result) => Ok(result),
        Reply::Error(error) => {
            let error = excerpt(error.as_str().as_bytes());
            Err(SendError::Refused(format!("it refused the handshake: {error}")))
        }
    }
}

fn agreement(revision: Revision, result: &Json) -> Agreement {
    let path = ["capabilities", "tools", "listChanged"];
    let flag = path.into_iter().try_fold(result.raw(), Raw::get).and_then(Raw::bool);
    Agreement { revision, announces_changes: flag == Some(true) }
}
