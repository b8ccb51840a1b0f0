//! Several messages in one `POST`, as revision 2025-03-26 allows.

use std::sync::Arc;

use axum::http::StatusCode;
use futures_util::future::join_all;
use gateway_core::proxy::wire::{Era, Malformed, Message};

use super::agreement::{self, Params};
use super::body::Held;
use super::exchange::{Exchange, Outcome};
use super::outlet::Outlet;
use super::request::LISTEN;
use super::{Visit, legacy, refusal_of, trace};
use crate::answer::Refusal;

const MAX_MESSAGES: usize = 64;
const LAST_WITH_BATCHES: &str = "2025-03-26";

impl Visit<'_> {
    /// `None` if nothing in the batch needs an answer.
    pub(super) fn batch(
        &self,
        items: Vec<Result<Message, Malformed>>,
        held: Held,
    ) -> Result<Option<Exchange>, Refusal> {
        self.check_version()?;
        self.check_batch(items.len())?;
        let kept = self.kept()?;
        let (mut requests, mut answers) = (Vec::new(), Vec::new());
        for item in items {
            let (id, refusal) = match item {
                Ok(Message::Request { id, method, params }) => {
                    let admitted = self.check_member(&method, &Params::read(params.as_ref()));
                    match admitted.and_then(|()| legacy::check_memory(&method, kept.as_deref())) {
                        Err(refusal) => (Some(id), refusal),
                        Ok(()) => {
                            let params = trace::carry(&self.headers, self.map, params);
                            requests.push((id, method, params));
                            continue;
                        }
                    }
                }
                Ok(message) => match self.deliver(kept.as_deref(), message) {
                    Ok(()) => continue,
                    Err(refusal) => (None, refusal),
                },
                Err(malformed) => (malformed.id.clone(), refusal_of(&malformed)),
            };
            answers.push(Ok(Message::Response { id, reply: refusal.reply }));
        }
        if requests.is_empty() && answers.is_empty() {
            return Ok(None);
        }
        let session =
            kept.as_ref().map_or_else(|| self.fresh_session(), |kept| kept.session.clone());
        let outlet = Arc::new(Outlet::new(self.headers.accept.events()));
        let (channel, outlives) = (outlet.clone(), kept.is_some());
        // A batch of which nothing was taken fails as each of its messages would alone.
        let status = if requests.is_empty() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
        let work = Box::pin(async move {
            let (session, channel) = (&session, &channel);
            let mut running = Vec::new();
            for (id, method, params) in requests {
                running.push(async move {
                    let answer =
                        session.request(id.clone(), &method, params, channel.clone()).await?;
                    Some(Message::Response { id: Some(id), reply: answer.reply })
                });
            }
            answers.extend(join_all(running).await.into_iter().flatten().map(Ok));
            drop((held, kept));
            let message = (!answers.is_empty()).then_some(Message::Batch(answers))?;
            Some(Outcome { message, status, challenge: None })
        });
        Ok(Some(Exchange::new(self.shared, outlet, work).outliving_client(outlives)))
    }

    fn check_batch(&self, messages: usize) -> Result<(), Refusal> {
        let headers = &self.headers;
        let message = if headers.version.is_some_and(|version| version > LAST_WITH_BATCHES) {
            format!("Revisions after {LAST_WITH_BATCHES} have no batches.")
        } else if headers.method.or(headers.name).is_some() || headers.has_params {
            "Headers that describe one message cannot come with a batch.".into()
        } else if messages > MAX_MESSAGES {
            format!("A batch holds at most {MAX_MESSAGES} messages.")
        } else {
            return Ok(());
        };
        Err(Refusal::new(StatusCode::BAD_REQUEST, &message))
    }

    fn check_member(&self, method: &str, params: &Params<'_>) -> Result<(), Refusal> {
        match agreement::check(&self.headers, method, params)? {
            Era::Legacy if !matches!(method, "initialize" | LISTEN) => Ok(()),
            _ => Err(Refusal::new(StatusCode::BAD_REQUEST, "This request must be sent alone.")),
        }
    }
}
