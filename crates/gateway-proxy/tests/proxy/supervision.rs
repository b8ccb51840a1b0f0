//! Starts, restarts and idle stops. The clock is paused, so every duration here is exact.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use gateway_proxy::wire::{Message, MessageReader, Reply};
use gateway_proxy::{
    Backend, CredentialSupply, Credentials, Endpoint, Failure, Outdated, Spec, State,
};
use parking_lot::Mutex;
use tokio::io::{AsyncWriteExt as _, DuplexStream};
use tokio::time::{Instant, sleep};

use crate::support::{LEGACY, Proxy, assert_has, call, json};

const SECOND: Duration = Duration::from_secs(1);
const READY: State = State::Ready(LEGACY);

#[derive(Clone, Copy, Default)]
enum Mood {
    #[default]
    Healthy,
    FailsToStart,
    Hangs,
    ExitsAfter(Duration),
}

/// A server in this process, with the tools `echo`, `slow` (20 s) and `crash`.
#[derive(Default)]
struct Scripted {
    mood: Mutex<Mood>,
    starts: Mutex<Vec<Instant>>,
}

#[async_trait::async_trait]
impl Backend for Scripted {
    async fn serve(&self, stream: DuplexStream, _: Credentials) -> io::Result<()> {
        self.starts.lock().push(Instant::now());
        let mood = *self.mood.lock();
        match mood {
            Mood::Healthy => answer(stream).await,
            Mood::FailsToStart => Err(io::Error::other("no database")),
            Mood::Hangs => std::future::pending().await,
            Mood::ExitsAfter(life) => tokio::time::timeout(life, answer(stream)).await?,
        }
    }
}

async fn answer(stream: DuplexStream) -> io::Result<()> {
    let (input, mut output) = tokio::io::split(stream);
    let mut messages = MessageReader::new(input, 1 << 20);
    while let Some(message) = messages.next().await? {
        let Ok(Message::Request { id, method, params }) = message else { continue };
        let tool = params.as_ref().and_then(|params| params.raw().get("name")?.string());
        let result = match (&*method, tool.as_deref()) {
            ("tools/list", _) => r#"{"tools":[{"name":"echo"},{"name":"slow"},{"name":"crash"}]}"#,
            (_, Some("crash")) => return Err(io::Error::other("out of memory")),
            (_, Some("slow")) => {
                sleep(20 * SECOND).await;
                "{}"
            }
            _ => "{}",
        };
        let answer = Message::Response { id: Some(id), reply: Reply::Result(json(result)) };
        output.write_all(format!("{}\n", answer.to_json()).as_bytes()).await?;
    }
    Ok(())
}

impl Scripted {
    fn starts(&self) -> usize {
        self.starts.lock().len()
    }

    /// The milliseconds between each start and the next.
    fn gaps(&self) -> Vec<u128> {
        self.starts.lock().windows(2).map(|pair| (pair[1] - pair[0]).as_millis()).collect()
    }
}

fn start(mood: Mood, adjust: impl FnOnce(&mut Spec)) -> (Arc<Scripted>, Proxy) {
    let backend = Arc::new(Scripted { mood: Mutex::new(mood), ..Scripted::default() });
    let mut spec = Spec::new("scripted", Endpoint::Backend(backend.clone()));
    adjust(&mut spec);
    (backend, Proxy::start(spec))
}

#[tokio::test(start_paused = true)]
async fn pauses_double_up_to_thirty_seconds_whatever_callers_do() {
    let (backend, proxy) = start(Mood::FailsToStart, |_| {});
    for _ in 0..120 {
        assert_eq!(proxy.refusal().await, "it failed: no database");
        sleep(SECOND).await;
    }
    assert_eq!(backend.gaps(), [100, 200, 400, 800, 1600, 3200, 6400, 12800, 25600, 30000, 30000]);
    *backend.mood.lock() = Mood::Healthy;
    sleep(30 * SECOND).await;
    assert_eq!(proxy.state(), READY);
}

#[tokio::test(start_paused = true)]
async fn only_a_short_life_lengthens_the_pause() {
    for (life, gaps) in [(1, [1100, 1200, 1400]), (31, [31100, 31100, 31100])] {
        let (backend, _proxy) = start(Mood::ExitsAfter(life * SECOND), |_| {});
        sleep(100 * SECOND).await;
        assert_eq!(backend.gaps()[..3], gaps);
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_answers_between_crashes_is_always_restarted_promptly() {
    let (backend, proxy) = start(Mood::Healthy, |_| {});
    for _ in 0..8 {
        proxy.echo().await.unwrap();
        let crash = proxy.run("crash", &call("{}")).await;
        assert_eq!(crash, Err(Failure::Interrupted("it failed: out of memory".into())));
    }
    assert_eq!(backend.gaps(), [100; 7]);
}

#[tokio::test(start_paused = true)]
async fn a_hung_start_delays_one_listing_and_ends_at_the_start_timeout() {
    let (backend, proxy) = start(Mood::Hangs, |spec| spec.start_timeout = 20 * SECOND);
    let began = Instant::now();
    for _ in 0..3 {
        assert_has(proxy.tools(5 * SECOND).await.unwrap_err(), "still starting");
        assert_eq!(began.elapsed(), 5 * SECOND);
    }
    assert_has(proxy.tools(Duration::MAX).await.unwrap_err(), "within 20000 ms (start_timeout_ms)");
    assert_eq!(began.elapsed(), 20 * SECOND);
    *backend.mood.lock() = Mood::Healthy;
    sleep(SECOND).await;
    assert_eq!(proxy.state(), READY);
}

#[tokio::test(start_paused = true)]
async fn a_lazy_server_starts_once_for_its_first_callers() {
    let (backend, proxy) = start(Mood::Healthy, |spec| spec.lazy = true);
    sleep(3600 * SECOND).await;
    assert_eq!((proxy.state(), backend.starts()), (State::Idle, 0));
    assert!(proxy.echo_many(10).await.iter().all(Result::is_ok));
    assert_eq!(backend.starts(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_lazy_server_that_fails_is_tried_again_only_when_needed() {
    let (backend, proxy) = start(Mood::FailsToStart, |spec| spec.lazy = true);
    assert_has(proxy.refusal().await, "no database");
    *backend.mood.lock() = Mood::Healthy;
    sleep(3600 * SECOND).await;
    assert_eq!(backend.starts(), 1);
    proxy.echo().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_unused_server_stops_keeps_its_tools_and_starts_again() {
    let (backend, proxy) = start(Mood::Healthy, |spec| spec.idle_timeout = Some(10 * SECOND));
    for _ in 0..3 {
        proxy.echo().await.unwrap();
        sleep(9 * SECOND).await;
        assert_eq!(proxy.state(), READY);
    }
    sleep(2 * SECOND).await;
    assert_eq!((proxy.state(), proxy.names().len()), (State::Idle, 3));
    sleep(3600 * SECOND).await;
    assert_eq!(backend.starts(), 1);
    proxy.echo().await.unwrap();
    assert_eq!(backend.starts(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_call_keeps_its_server_from_stopping_however_short_the_limit() {
    for limit in [Duration::ZERO, SECOND] {
        let (backend, proxy) =
            start(Mood::Healthy, |spec| (spec.lazy, spec.idle_timeout) = (true, Some(limit)));
        proxy.run("slow", &call("{}")).await.unwrap();
        sleep(2 * SECOND).await;
        assert_eq!((proxy.state(), backend.starts()), (State::Idle, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_at_the_moment_of_an_idle_stop_is_answered() {
    let (_, proxy) = start(Mood::Healthy, |spec| spec.idle_timeout = Some(SECOND));
    for millis in [999, 1000, 1001, 1000, 1000] {
        proxy.echo().await.unwrap();
        sleep(Duration::from_millis(millis)).await;
    }
    assert_eq!(proxy.echo().await.unwrap(), "{}");
}

#[tokio::test(start_paused = true)]
async fn nothing_starts_after_a_shutdown_or_without_a_handle() {
    let (stopped, proxy) = start(Mood::FailsToStart, |_| {});
    let (dropped, unwanted) = start(Mood::FailsToStart, |_| {});
    sleep(SECOND).await;
    let _fleet = unwanted.fleet.clone();
    drop(unwanted);
    proxy.fleet.shutdown().await;
    sleep(3600 * SECOND).await;
    assert_eq!((stopped.starts(), dropped.starts()), (4, 4));
    assert_eq!(proxy.refusal().await, "it was stopped");
}

/// Credentials that go out of date once, two seconds after the start.
#[derive(Debug)]
struct Expiring(Mutex<Option<Outdated>>);

#[async_trait::async_trait]
impl CredentialSupply for Expiring {
    async fn fetch(&self) -> Result<Credentials, String> {
        Ok(Credentials::default())
    }

    async fn outdated(&self, _: &Credentials) -> Outdated {
        let Some(outdated) = self.0.lock().take() else { return std::future::pending().await };
        sleep(2 * SECOND).await;
        outdated
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_outlasts_replaced_credentials_even_if_the_new_ones_fail_but_not_withdrawn_ones() {
    for outdated in [Outdated::Replaced, Outdated::Withdrawn] {
        let supply = Arc::new(Expiring(Mutex::new(Some(outdated))));
        let (backend, proxy) = start(Mood::Healthy, |spec| spec.credentials = Some(supply));
        proxy.ready().await;
        *backend.mood.lock() = Mood::FailsToStart;
        let outcome = proxy.run("slow", &call("{}")).await;
        assert_eq!(outcome.is_ok(), outdated == Outdated::Replaced, "{outcome:?}");
        sleep(SECOND).await;
        assert!(backend.starts() > 1);
    }
}
