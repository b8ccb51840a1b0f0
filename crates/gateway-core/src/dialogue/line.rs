//! The way to the client while one of its requests runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use gateway_policy::syntax::quoted;
use gateway_proxy::wire::{Era, Id, Json, Message, ObjectBuilder, Raw, Reply};
use gateway_proxy::{LOG_LEVELS, Listener, Question};
use indexmap::IndexMap;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::Channel;
use crate::edit::text_of;
use crate::gateway::Inner;
use crate::seal::random_name;

/// The most of our requests that one client can have open. A further one ends the oldest.
const MAX_OPEN: usize = 256;

pub(crate) struct Line {
    pub(crate) gateway: Weak<Inner>,
    pub(crate) questions: Arc<Questions>,
    pub(crate) channel: Arc<dyn Channel>,
    pub(crate) era: Era,
    pub(crate) capabilities: Option<Json>,
    pub(crate) log_level: Option<usize>,
    pub(crate) input: Input,
    pub(crate) asked: AtomicBool,
}

/// The `requestState` and `inputResponses` that a request came with.
#[derive(Clone, Default)]
pub(crate) struct Input {
    pub(crate) state: Option<Json>,
    pub(crate) responses: Option<Json>,
}

type Answered = Box<dyn FnOnce(Reply) + Send>;
/// Who waits for the answer, and the channel that the request went out on.
type Asked = (Answered, Arc<dyn Channel>);

/// Our requests that a legacy client has yet to answer.
#[derive(Default)]
pub(crate) struct Questions(Mutex<IndexMap<Id, Asked>>);

impl Questions {
    pub(crate) fn answer(&self, id: &Id, reply: Reply) -> bool {
        let waiting = self.0.lock().shift_remove(id);
        waiting.map(|(answered, _)| answered(reply)).is_some()
    }

    /// Tells the client that the answers are no longer wanted.
    pub(crate) fn withdraw(&self) {
        let open = std::mem::take(&mut *self.0.lock());
        open.into_iter().for_each(cancel);
    }

    fn withdraw_one(&self, id: &Id) {
        let open = self.0.lock().shift_remove_entry(id);
        open.into_iter().for_each(cancel);
    }
}

fn cancel((id, (_, channel)): (Id, Asked)) {
    let params = ObjectBuilder::default().raw("requestId", id.to_json().raw()).build();
    let method = "notifications/cancelled".into();
    channel.send(&Message::Notification { method, params: Some(params) });
}

/// The capability that a server's request needs of the client, and the part of that.
pub(super) struct Need(&'static str, Option<&'static str>);

impl Need {
    /// `None` for a request that no client takes.
    pub(super) fn of(method: &str, params: Option<Raw<'_>>) -> Option<Self> {
        let has = |key| params.and_then(|params| params.get(key)).filter(|value| !value.is_null());
        Some(match method {
            "roots/list" => Self("roots", None),
            "sampling/createMessage" => {
                Self("sampling", has("tools").or(has("toolChoice")).map(|_| "tools"))
            }
            "elicitation/create" => match has("mode").and_then(Raw::string).as_deref() {
                Some("url") => Self("elicitation", Some("url")),
                _ => Self("elicitation", Some("form")),
            },
            _ => return None,
        })
    }

    /// As a client would declare it.
    pub(super) fn declaration(&self) -> Value {
        json!({self.0: self.1.map_or(json!({}), |part| json!({part: {}}))})
    }
}

impl Line {
    fn capability(&self, name: &str) -> Option<Raw<'_>> {
        self.capabilities.as_ref()?.raw().get(name).filter(|value| value.is_object())
    }

    /// Whether the request is a further round of an earlier one.
    pub(crate) fn brings_input(&self) -> bool {
        self.input.state.is_some() || self.input.responses.is_some()
    }

    /// Whether a server has wanted something of the client during the request.
    pub(crate) fn has_asked(&self) -> bool {
        self.asked.load(Ordering::Relaxed)
    }

    /// Whether a round of input may begin or go on in this request.
    pub(crate) fn is_interactive(&self) -> bool {
        self.brings_input()
            || ["elicitation", "sampling", "roots"]
                .iter()
                .any(|name| self.capability(name).is_some())
    }

    pub(crate) fn takes_forms(&self) -> bool {
        self.objection("elicitation/create", None).is_none()
    }

    /// Why the client may not be sent this request, if it may not.
    pub(super) fn objection(&self, method: &str, params: Option<Raw<'_>>) -> Option<String> {
        let able = Need::of(method, params).is_some_and(|Need(name, part)| {
            self.capability(name).is_some_and(|parts| match part {
                // Before there were modes, there were only forms.
                Some("form") => parts.get("form").is_some() || parts.get("url").is_none(),
                Some(part) => parts.get(part).is_some(),
                None => true,
            })
        });
        (!able)
            .then(|| format!("the client has not declared that it takes this {}", quoted(method)))
    }

    fn redacted(&self, json: Json) -> Option<Json> {
        Some(self.gateway.upgrade()?.snapshot.load().redactor.results().json(json))
    }

    /// Sends a legacy client a request, and gives its id. `answered` is dropped if no answer will come.
    fn pose(&self, method: &str, params: Option<Json>, answered: Answered) -> Option<Id> {
        self.asked.store(true, Ordering::Relaxed);
        let open = &self.questions.0;
        if let Some(objection) = self.objection(method, params.as_ref().map(Json::raw)) {
            answered(Reply::error(-32601, &objection));
            return None;
        }
        let id = Id::Other(Value::from(random_name()).into());
        let oldest = {
            let mut open = open.lock();
            open.insert(id.clone(), (answered, self.channel.clone()));
            (open.len() > MAX_OPEN).then(|| open.shift_remove_index(0)).flatten()
        };
        oldest.into_iter().for_each(cancel);
        let (method, params) =
            (method.to_owned().into(), params.and_then(|json| self.redacted(json)));
        if !self.channel.send(&Message::Request { id: id.clone(), method, params }) {
            self.questions.answer(&id, Reply::error(-32603, "the client has left"));
        }
        Some(id)
    }

    /// Puts a legacy server's question to a legacy client, for as long as the server wants it
    /// answered. `restore` undoes in a result what was changed in `params`.
    pub(crate) fn relay(
        &self,
        question: Question,
        params: Option<Json>,
        restore: impl FnOnce(Json) -> Json + Send + 'static,
    ) {
        let (method, withdrawal) = (question.method().to_owned(), question.withdrawal());
        let answered = move |reply| match reply {
            Reply::Result(result) => question.answer(Reply::Result(restore(result))),
            error => question.answer(error),
        };
        let Some(id) = self.pose(&method, params, Box::new(answered)) else { return };
        let questions = Arc::downgrade(&self.questions);
        tokio::spawn(async move {
            if withdrawal.await
                && let Some(questions) = questions.upgrade()
            {
                questions.withdraw_one(&id);
            }
        });
    }

    /// A legacy client's answer to one of a modern server's `inputRequests`.
    pub(crate) async fn question(&self, request: Raw<'_>) -> Result<Json, String> {
        let (answered, answer) = oneshot::channel();
        let method = text_of(request, "method").unwrap_or_default();
        let params = request.get("params").map(Raw::to_json).map(|params| {
            // Required before 2026-07-28, which dropped it.
            let needs_id = text_of(params.raw(), "mode").is_some_and(|mode| mode == "url")
                && params.raw().get("elicitationId").is_none();
            match needs_id {
                true => crate::edit::with_text(params.raw(), "elicitationId", &random_name()),
                false => params,
            }
        });
        self.pose(&method, params, Box::new(|reply| _ = answered.send(reply)));
        match answer.await {
            Ok(Reply::Result(result)) => Ok(result),
            Ok(Reply::Error(error)) => {
                let why = text_of(error.raw(), "message").unwrap_or_default();
                Err(format!("that failed: {}", crate::audit::arguments::head(&why, 500)))
            }
            Err(_) => Err("the client gave no answer".to_owned()),
        }
    }
}

impl Listener for Line {
    fn notice(&self, _: &str, method: &'static str, params: Json) {
        let wanted = match (method, self.log_level) {
            ("notifications/message", Some(least)) => {
                let level = text_of(params.raw(), "level").unwrap_or_default();
                LOG_LEVELS.iter().skip(least).any(|wanted| *wanted == level)
            }
            _ => self.era == Era::Legacy,
        };
        if wanted && self.channel.has_room() {
            let params = self.redacted(params);
            self.channel.send(&Message::Notification { method: method.into(), params });
        }
    }

    fn ask(&self, _: &str, question: Question) {
        if self.era == Era::Legacy {
            let params = question.params().cloned();
            self.relay(question, params, |result| result);
        } else {
            let method = quoted(question.method());
            let message = format!("the client cannot be asked for {method} in this request");
            question.answer(Reply::error(-32601, &message));
        }
    }
}
