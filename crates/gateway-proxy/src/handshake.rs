//! Finding a revision that a server speaks.
//!
//! Over a pipe, `initialize` goes first: some old servers exit, hang or flood stderr when probed
//! with `server/discover`, while a modern one must reject `initialize` cleanly. Over HTTP a probe
//! is harmless, so there the newest revision goes first.

use std::time::Duration;

use crate::Failure;
use crate::call::client_info;
use crate::connection::Connection;
use crate::error::excerpt;
use crate::transport::{Context, SendError};
use crate::wire::{Era, Json, Message, ObjectBuilder, Raw, Reply, Revision};

/// How long a server that may be ignoring a handshake of the wrong era is waited for.
pub(crate) const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// What a handshake settled.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Agreement {
    pub(crate) revision: Revision,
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
        let capabilities = self.inbox.hub.capabilities().await;
        let hello = ObjectBuilder::default()
            .string("protocolVersion", offered.as_str())
            .raw("capabilities", capabilities.raw())
            .value("clientInfo", client_info())
            .build();
        let reply = self.exchange("initialize", Context::of(offered), |_| hello.clone()).await?;
        let result = accepted(reply)?;
        // Tool calls look alike in every revision with a handshake, so an odd answer is no obstacle.
        let chosen = result.raw().get("protocolVersion").and_then(Raw::string);
        let revision = chosen
            .and_then(|date| Revision::parse(&date))
            .unwrap_or(offered)
            .min(Revision::LATEST_LEGACY);
        let is_renewal = self.greeted.lock().replace(revision).is_some();
        let done =
            Message::Notification { method: "notifications/initialized".into(), params: None };
        self.transport.send(&done, Context::of(revision)).await?;
        Ok(self.agree(revision, &result, is_renewal && !self.speaks_both_eras()))
    }

    async fn discover(&self, revision: Revision) -> Result<Agreement, SendError> {
        let (none, lists_it) = (Json::empty_object(), |versions: Option<Raw<'_>>| {
            let versions = versions.and_then(|list| list.items(1024)).unwrap_or_default();
            versions
                .iter()
                .any(|listed| listed.string().is_some_and(|date| date == revision.as_str()))
        });
        let mut reply = self.request(revision, "server/discover", &none).await?;
        // A refusal names the revisions to try, and from a mixed fleet this one may be among them.
        if let Reply::Error(error) = &reply
            && lists_it(error.raw().get("data").and_then(|data| data.get("supported")))
        {
            reply = self.request(revision, "server/discover", &none).await?;
        }
        let result = accepted(reply)?;
        if lists_it(result.raw().get("supportedVersions")) {
            Ok(self.agree(revision, &result, false))
        } else {
            Err(SendError::Refused(format!("it does not speak revision {revision}")))
        }
    }

    fn agree(&self, revision: Revision, result: &Json, replaces: bool) -> Agreement {
        if let Some(text) = result.raw().get("instructions").and_then(Raw::string) {
            let _ = self.instructions.set(text.into_owned());
        }
        let mut known = self.capabilities.lock();
        // A second era adds nothing to what the first one declared, but a new session may differ.
        if replaces || *known == Json::empty_object() {
            *known = result.raw().get("capabilities").map_or(known.clone(), Raw::to_json);
        }
        Agreement { revision }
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
