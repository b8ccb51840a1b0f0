//! `subscriptions/listen`, and the `resources/subscribe` of legacy clients.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::join_all;
use gateway_proxy::wire::{Id, Json, ObjectBuilder, Raw, Reply, meta};
use indexmap::IndexSet;

use super::notify::LISTS;
use super::request::{INVALID_PARAMS, Request};
use super::{Answer, State, notification};
use crate::dialogue::Line;
use crate::edit::with_member;
use crate::features::updates::{self, Subscription};
use crate::features::{Scope, required, tasks};
use crate::operation::Operation;
use crate::{Error, ErrorCode};

const MAX_LISTENING: usize = 64;
/// In one `subscriptions/listen`, or one legacy session.
const MAX_URIS: usize = 256;
const UPDATED: &str = "notifications/resources/updated";

impl State {
    pub(super) async fn listen(&self, id: &Id, request: &Request, line: &Arc<Line>) -> Answer {
        let filter = request.params.raw().get("notifications").and_then(Raw::object);
        let uris = filter.as_ref().and_then(|filter| match filter.get("resourceSubscriptions") {
            Some(uris) if !uris.is_null() => {
                uris.items(MAX_URIS)?.into_iter().map(Raw::string).collect()
            }
            _ => Some(IndexSet::new()),
        });
        let has_place = self.memory.lock().running.listening <= MAX_LISTENING;
        let (Some(filter), Some(uris), true) = (filter, uris, has_place) else {
            let message = format!(
                "A subscription needs a `notifications` object, with up to {MAX_URIS} URIs, and \
                 at most {MAX_LISTENING} can be open."
            );
            return Reply::error(INVALID_PARAMS, &message).into();
        };
        if filter.get("taskIds").is_some_and(|ids| !ids.is_null())
            && let Err(error) = tasks::check_declared(line)
        {
            return Answer::refused(error, None);
        }
        let tag = ObjectBuilder::default().raw(meta::SUBSCRIPTION_ID, id.to_json().raw()).build();
        let tagged = ObjectBuilder::default().raw("_meta", tag.raw()).build();
        let wanted = LISTS.map(|(key, _)| filter.get(key).and_then(Raw::bool) == Some(true));
        // On a stream, the session has seen every list that the client asked for.
        let is_stream = self.memory.lock().stream.is_some();
        let mut follower = self.follower(!is_stream);

        let acknowledged = Arc::new(AtomicBool::new(false));
        let watching = uris.iter().map(|uri| {
            let (channel, tag, acknowledged) =
                (line.channel.clone(), tag.clone(), acknowledged.clone());
            self.watch(request, uri, move |params| {
                if acknowledged.load(Ordering::Acquire) && channel.has_room() {
                    let params = with_member(params.raw(), "_meta", Some(tag.raw()));
                    channel.send(&notification(UPDATED, Some(params)));
                }
            })
        });
        let subscriptions = join_all(watching.collect::<Vec<_>>()).await;
        self.gateway.flush_audit();

        let mut honoured = ObjectBuilder::default();
        for ((key, _), _) in LISTS.into_iter().zip(wanted).filter(|(_, wanted)| *wanted) {
            honoured.value(key, true);
        }
        let watched = uris.iter().zip(&subscriptions).filter(|(_, kept)| kept.is_some());
        let watched: Vec<&str> = watched.map(|(uri, _)| &**uri).collect();
        if !watched.is_empty() {
            honoured.value("resourceSubscriptions", watched);
        }
        let params = with_member(tagged.raw(), "notifications", Some(honoured.build().raw()));
        line.channel.send(&notification("notifications/subscriptions/acknowledged", Some(params)));
        acknowledged.store(true, Ordering::Release);

        while let Some(changed) = follower.next(&*line.channel).await {
            for (((_, method), wanted), changed) in LISTS.into_iter().zip(wanted).zip(changed) {
                if wanted && changed {
                    line.channel.send(&notification(method, Some(tagged.clone())));
                }
            }
        }
        let mut result = ObjectBuilder::default();
        Reply::Result(result.extend(tagged.raw()).string("resultType", "complete").build()).into()
    }

    /// `None` if the rules or the server refuse, which the acknowledgement shows by omission.
    async fn watch(
        &self,
        request: &Request,
        uri: &str,
        sink: impl Fn(Json) + Send + Sync + 'static,
    ) -> Option<Subscription> {
        let mut operation = self.operation("subscriptions/listen", request, None);
        let snapshot = self.gateway.snapshot.load_full();
        let outcome = match Scope::new(&mut operation, &snapshot, self.options.server.as_deref()) {
            Ok(scope) => updates::subscribe(&mut operation, &scope, &self.gateway, uri, sink).await,
            Err(refusal) => Err(refusal),
        };
        operation.tool_failed = matches!(outcome, Ok(Err(_)));
        operation.finish(outcome).ok()?.ok()
    }

    pub(super) async fn subscribe(
        self: &Arc<Self>,
        operation: &mut Operation<'_>,
        scope: &Scope<'_>,
        params: &Json,
    ) -> Result<Reply, Error> {
        let (uri, session) = (required(params.raw(), "uri")?, Arc::downgrade(self));
        let sink = move |params| {
            let stream = session.upgrade().and_then(|session| session.memory.lock().stream.clone());
            if let Some(stream) = stream.filter(|stream| stream.has_room()) {
                stream.send(&notification(UPDATED, Some(params)));
            }
        };
        let subscription =
            match updates::subscribe(operation, scope, &self.gateway, &uri, sink).await? {
                Ok(subscription) => subscription,
                Err(refusal) => return Ok(Reply::Error(refusal)),
            };
        let subscriptions = &mut self.memory.lock().subscriptions;
        if subscriptions.len() >= MAX_URIS && !subscriptions.contains_key(&uri) {
            let message = format!("A client can subscribe to {MAX_URIS} resources. Give some up.");
            return Err(Error::new(ErrorCode::RateLimited, message));
        }
        subscriptions.insert(uri, subscription);
        Ok(Reply::Result(Json::empty_object()))
    }
}
