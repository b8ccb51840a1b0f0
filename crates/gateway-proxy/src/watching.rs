//! Subscriptions to resources: one at the server for each URI, however many callers share it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep};

use crate::backoff::Backoff;
use crate::connection::Connection;
use crate::hub::Hub;
use crate::server::Shared;
use crate::wire::{Era, Json, Raw, Reply, Revision, meta};
use crate::{Call, Failure, Listener, OnProgress, Question};

const MAX_URIS: usize = 1024;

/// What the server said to the latest attempt to subscribe.
type Verdict = Option<Result<Reply, Failure>>;

#[derive(Default)]
pub(crate) struct Watches(Mutex<HashMap<String, Watched>>);

struct Watched {
    sinks: Vec<OnProgress>,
    verdict: watch::Receiver<Verdict>,
    task: AbortHandle,
}

/// A subscription to a resource. It outlives restarts of its server, and ends when it is dropped.
pub struct Watch {
    hub: Arc<Hub>,
    uri: String,
    sink: OnProgress,
}

impl Watches {
    /// An update may name a part of the resource that was subscribed to.
    pub(crate) fn deliver(&self, params: &Json) {
        let Some(updated) = params.raw().get("uri").and_then(Raw::string) else { return };
        let covers = |uri: &str| {
            let part = updated.strip_prefix(uri);
            part.is_some_and(|part| part.is_empty() || uri.ends_with('/') || part.starts_with('/'))
        };
        let watched = self.0.lock();
        let tag = subscription(params);
        let covering = watched.iter().filter(|(uri, one)| covers(uri) && one.takes(tag));
        let sinks: Vec<_> = covering.flat_map(|(_, watched)| watched.sinks.clone()).collect();
        drop(watched);
        sinks.iter().for_each(|sink| sink(params.clone()));
    }
}

impl Watched {
    /// A modern server sends an update once under each subscription that covers it.
    fn takes(&self, tag: Option<Raw<'_>>) -> bool {
        match (&*self.verdict.borrow(), tag) {
            (Some(Ok(Reply::Result(accepted))), Some(tag)) => {
                subscription(accepted).is_none_or(|own| own == tag)
            }
            _ => true,
        }
    }
}

/// The `subscriptions/listen` request that a message belongs to.
fn subscription(params: &Json) -> Option<Raw<'_>> {
    params.raw().get("_meta")?.get(meta::SUBSCRIPTION_ID)
}

impl Watch {
    /// The inner error is the server's own refusal.
    pub(crate) async fn begin(
        shared: &Arc<Shared>,
        uri: &str,
        sink: OnProgress,
    ) -> Result<Result<Self, Json>, Failure> {
        let mut verdict = {
            let mut watches = shared.hub.watches.0.lock();
            if watches.len() >= MAX_URIS && !watches.contains_key(uri) {
                return Err(Failure::unavailable(format!("it has {MAX_URIS} subscriptions")));
            }
            let watched = watches.entry(uri.to_owned()).or_insert_with(|| {
                let (report, verdict) = watch::channel(None);
                let task = tokio::spawn(keep_subscribed(shared.clone(), uri.to_owned(), report));
                Watched { sinks: Vec::new(), verdict, task: task.abort_handle() }
            });
            watched.sinks.push(sink.clone());
            watched.verdict.clone()
        };
        let watch = Self { hub: shared.hub.clone(), uri: uri.to_owned(), sink };
        let verdict = verdict.wait_for(Option::is_some).await.ok().and_then(|said| said.clone());
        Ok(match verdict.unwrap_or(Err(Failure::unavailable("it was stopped")))? {
            Reply::Result(_) => Ok(watch),
            Reply::Error(refusal) => Err(refusal),
        })
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut watches = self.hub.watches.0.lock();
        let Some(watched) = watches.get_mut(&self.uri) else { return };
        if let Some(at) = watched.sinks.iter().position(|sink| Arc::ptr_eq(sink, &self.sink)) {
            watched.sinks.swap_remove(at);
        }
        if watched.sinks.is_empty() {
            watched.task.abort();
            watches.remove(&self.uri);
        }
    }
}

impl std::fmt::Debug for Watch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Watch").finish_non_exhaustive()
    }
}

async fn keep_subscribed(shared: Arc<Shared>, uri: String, report: watch::Sender<Verdict>) {
    let _in_use = shared.enter();
    let mut backoff = Backoff::default();
    loop {
        let began = Instant::now();
        let ended = match shared.connection().await {
            Ok((connection, revision)) if revision.era() == Era::Legacy => {
                subscribe(connection, revision, &uri, &report).await
            }
            Ok((connection, revision)) => {
                let filter = Json::from(json!({"notifications": {"resourceSubscriptions": [uri]}}));
                let mut call = Call::new(Json::empty_object());
                call.listener = Some(Arc::new(Acknowledgement(report.clone())));
                Some(connection.relay(revision, "subscriptions/listen", &filter, &call).await)
            }
            Err(failure) => Some(Err(failure)),
        };
        if ended.is_some() {
            report.send_replace(ended);
        }
        sleep(backoff.pause_after(began)).await;
    }
}

/// Lasts as long as the server's session does. Returns the verdict if that is a refusal.
async fn subscribe(
    connection: Arc<Connection>,
    revision: Revision,
    uri: &str,
    report: &watch::Sender<Verdict>,
) -> Verdict {
    let members = Json::from(json!({"uri": uri}));
    let verdict = connection.request(revision, "resources/subscribe", &members).await;
    let Ok(accepted @ Reply::Result(_)) = verdict else { return Some(verdict.map_err(Into::into)) };
    let mut renewals = connection.inbox.renewals.subscribe();
    report.send_replace(Some(Ok(accepted)));
    let mut subscribed = Unsubscribe(Some((connection.clone(), revision, members)));
    tokio::select! {
        _ = connection.inbox.ended() => {}
        _ = renewals.changed() => {}
    }
    subscribed.0 = None;
    None
}

struct Unsubscribe(Option<(Arc<Connection>, Revision, Json)>);

impl Drop for Unsubscribe {
    fn drop(&mut self) {
        if let (Some((connection, revision, members)), Ok(runtime)) =
            (self.0.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(tokio::time::timeout(Duration::from_secs(10), async move {
                connection.request(revision, "resources/unsubscribe", &members).await
            }));
        }
    }
}

struct Acknowledgement(watch::Sender<Verdict>);

impl Listener for Acknowledgement {
    fn notice(&self, _: &str, _: &'static str, params: Json) {
        let honoured = params.raw().get("notifications");
        let honoured = honoured.and_then(|filter| filter.get("resourceSubscriptions")?.items(1));
        self.0.send_replace(Some(Ok(match honoured.is_some_and(|uris| !uris.is_empty()) {
            true => Reply::Result(params.clone()),
            false => Reply::error(-32601, "The server does not report changes to this resource."),
        })));
    }

    fn ask(&self, _: &str, _: Question) {}
}
