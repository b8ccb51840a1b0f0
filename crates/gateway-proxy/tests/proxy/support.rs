//! The client's side of a test.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use gateway_proxy::wire::{Json, Reply, Revision};
use gateway_proxy::{Call, Endpoint, Failure, Fleet, Remote, Server, Spec, State};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

/// Only turns a hang into a failure: no test depends on how long anything takes.
const HANG: Duration = Duration::from_secs(30);

pub(crate) const MODERN: Revision = Revision::LATEST;
pub(crate) const LEGACY: Revision = Revision::LATEST_LEGACY;

/// A supervised server, with the fleet that keeps it alive.
#[derive(Clone)]
pub(crate) struct Proxy {
    pub(crate) fleet: Arc<Fleet>,
    server: Arc<Server>,
}

impl Proxy {
    pub(crate) fn start(spec: Spec) -> Self {
        let fleet = Arc::new(Fleet::default());
        Self { server: Arc::new(fleet.start(spec)), fleet }
    }

    pub(crate) fn at(url: &str) -> Self {
        Self::start(spec(Remote::new(url)))
    }

    /// Calls `echo` without arguments.
    pub(crate) async fn echo(&self) -> Result<String, Failure> {
        self.run("echo", &call("{}")).await
    }

    /// The result of a call, as it was written.
    pub(crate) async fn run(&self, tool: &str, call: &Call) -> Result<String, Failure> {
        match self.reply(tool, call).await? {
            Reply::Result(result) => Ok(result.to_string()),
            Reply::Error(error) => panic!("the server answered with an error: {error}"),
        }
    }

    pub(crate) async fn reply(&self, tool: &str, call: &Call) -> Result<Reply, Failure> {
        bounded(async { self.call(&self.find(tool).await?.expect("a listed tool"), call).await })
            .await
    }

    /// Makes `count` calls at once, each with its number as the argument `n`.
    pub(crate) async fn echo_many(&self, count: usize) -> Vec<Result<String, Failure>> {
        let mut calls = JoinSet::new();
        for n in 0..count {
            let (proxy, call) = (self.clone(), call(&format!(r#"{{"n":{n}}}"#)));
            calls.spawn(async move { (n, proxy.run("echo", &call).await) });
        }
        let mut outcomes = calls.join_all().await;
        outcomes.sort_by_key(|(n, _)| *n);
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }

    /// Waits for the start, and gives the revision that was agreed.
    pub(crate) async fn ready(&self) -> Revision {
        self.tools(HANG).await.unwrap();
        let State::Ready(revision) = self.state() else { panic!("{:?}", self.state()) };
        revision
    }

    /// Waits for the start to fail, and gives the reason.
    pub(crate) async fn refusal(&self) -> String {
        let failure = bounded(self.find("echo")).await.unwrap_err();
        assert!(matches!(failure, Failure::Unavailable(_)), "{failure:?}");
        failure.to_string()
    }

    pub(crate) fn names(&self) -> Vec<String> {
        let tools = self.known_tools().unwrap_or_default();
        tools.as_slice().iter().map(|tool| tool.name().to_owned()).collect()
    }
}

impl Deref for Proxy {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

pub(crate) fn spec(remote: Remote) -> Spec {
    Spec::new("mock", Endpoint::Remote(remote))
}

pub(crate) fn json(text: &str) -> Json {
    Json::parse(text.to_owned()).unwrap()
}

pub(crate) fn call(arguments: &str) -> Call {
    Call::new(json(arguments))
}

/// A call that asks for progress under `token`, and the notifications that it gets.
pub(crate) fn with_progress(mut call: Call, token: &str) -> (Call, Arc<Mutex<Vec<Value>>>) {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let sink = heard.clone();
    call.relayed = Some(json(&format!(r#"{{"_meta":{{"progressToken":{token}}}}}"#)));
    call.on_progress = Some(Arc::new(move |params| {
        sink.lock().push(serde_json::from_str(params.as_str()).unwrap());
    }));
    (call, heard)
}

pub(crate) async fn bounded<T>(work: impl Future<Output = T>) -> T {
    timeout(HANG, work).await.expect("it hangs")
}

pub(crate) async fn until(condition: impl Fn() -> bool) {
    bounded(async {
        while !condition() {
            sleep(Duration::from_millis(2)).await;
        }
    })
    .await;
}

#[track_caller]
pub(crate) fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
