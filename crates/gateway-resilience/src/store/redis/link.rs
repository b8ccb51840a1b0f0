//! One connection to Redis, kept up by a task of its own so that no caller waits for a repair.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use redis::{Cmd, ErrorKind, FromRedisValue, Pipeline, RedisResult};
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

use super::target::{Connection, Target};
use super::url::Url;
use crate::StoreError;

const CHECK_EVERY: Duration = Duration::from_secs(1);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);
/// Connecting takes several round trips, and may have to pass over nodes that are down.
const TIMEOUTS_TO_CONNECT: u32 = 10;

#[derive(Clone)]
enum Health {
    /// Only before the first attempt has ended.
    Unknown,
    Up(Arc<Connection>),
    Away(StoreError),
}

pub(super) struct Link {
    line: Arc<Line>,
    keeper: AbortHandle,
}

struct Line {
    health: watch::Sender<Health>,
    timeout: Duration,
    /// Whether a refusal on this connection has been logged as a warning.
    warned: AtomicBool,
}

impl Link {
    pub(super) fn start(url: Url, check: Cmd, timeout: Duration) -> Self {
        let (health, target) = (watch::Sender::new(Health::Unknown), Target::new(url, timeout));
        let line = Arc::new(Line { health, timeout, warned: AtomicBool::new(false) });
        let keeper = tokio::spawn(line.clone().keep_up(target, check)).abort_handle();
        Self { line, keeper }
    }

    pub(super) fn outage(&self) -> Option<StoreError> {
        match &*self.line.health.borrow() {
            Health::Away(why) => Some(why.clone()),
            Health::Unknown | Health::Up(_) => None,
        }
    }

    pub(super) async fn command<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, StoreError> {
        let connection = self.connection().await?;
        self.answer(&connection, connection.command(command)).await
    }

    pub(super) async fn pipeline<T: FromRedisValue>(
        &self,
        commands: &Pipeline,
    ) -> Result<T, StoreError> {
        let connection = self.connection().await?;
        self.answer(&connection, connection.pipeline(commands)).await
    }

    async fn connection(&self) -> Result<Arc<Connection>, StoreError> {
        let Line { health, timeout: patience, .. } = &*self.line;
        if matches!(*health.borrow(), Health::Unknown) {
            let _ = timeout(*patience, health.subscribe().wait_for(Health::is_known)).await;
            self.line.fail_if(|health| !health.is_known(), self.line.silence());
        }
        match &*health.borrow() {
            Health::Up(connection) => Ok(connection.clone()),
            Health::Away(why) => Err(why.clone()),
            Health::Unknown => Err(self.line.silence()),
        }
    }

    async fn answer<T>(
        &self,
        connection: &Arc<Connection>,
        request: impl Future<Output = RedisResult<T>>,
    ) -> Result<T, StoreError> {
        let why = match timeout(self.line.timeout, request).await {
            Ok(Ok(answer)) => return Ok(answer),
            // It may concern one key only. If it concerns all, the next check fails too.
            Ok(Err(error))
                if matches!(error.kind(), ErrorKind::Server(_) | ErrorKind::Extension) =>
            {
                match self.line.warned.swap(true, Relaxed) {
                    true => tracing::debug!("Redis refused a command: {error}"),
                    false => tracing::warn!("Redis refused a command: {error}"),
                }
                return Err(StoreError::new(error));
            }
            Ok(Err(error)) => StoreError::new(error),
            Err(_) => self.line.silence(),
        };
        let is_current =
            |now: &Health| matches!(now, Health::Up(up) if Arc::ptr_eq(up, connection));
        self.line.fail_if(is_current, why.clone());
        Err(why)
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.keeper.abort();
    }
}

impl Health {
    fn is_known(&self) -> bool {
        !matches!(self, Self::Unknown)
    }

    fn is_away(&self) -> bool {
        matches!(self, Self::Away(_))
    }
}

impl Line {
    fn silence(&self) -> StoreError {
        StoreError::new(format_args!("no answer within {} ms", self.timeout.as_millis()))
    }

    fn fail_if(&self, applies: impl FnOnce(&Health) -> bool, why: StoreError) {
        self.health.send_if_modified(|health| {
            let applies = applies(health);
            if applies && !health.is_away() {
                tracing::error!("Redis is away, and is being tried again: {why}");
            }
            if applies {
                *health = Health::Away(why);
            }
            applies
        });
    }

    async fn within<T>(
        &self,
        timeouts: u32,
        work: impl Future<Output = RedisResult<T>>,
    ) -> Result<T, StoreError> {
        let outcome = timeout(self.timeout.saturating_mul(timeouts), work).await;
        outcome.map_err(|_| self.silence())?.map_err(StoreError::new)
    }

    async fn keep_up(self: Arc<Self>, mut target: Target, check: Cmd) {
        loop {
            if let Err(why) = self.connect_and_watch(&mut target, &check).await {
                self.fail_if(|_| true, why);
            }
            sleep(RECONNECT_PAUSE).await;
        }
    }

    async fn connect(&self, target: &mut Target, check: &Cmd) -> Result<Connection, StoreError> {
        let connection = self.within(TIMEOUTS_TO_CONNECT, target.connect()).await?;
        self.within(1, connection.command::<()>(check)).await?;
        Ok(connection)
    }

    /// Ends well if a caller has found the connection broken first.
    async fn connect_and_watch(&self, target: &mut Target, check: &Cmd) -> Result<(), StoreError> {
        let connection = self.connect(target, check).await;
        let connection = Arc::new(connection.inspect_err(|_| target.pass_over_first())?);
        self.warned.store(false, Relaxed);
        if self.health.send_replace(Health::Up(connection.clone())).is_away() {
            tracing::warn!("Redis is back.");
        }
        let mut health = self.health.subscribe();
        loop {
            if timeout(CHECK_EVERY, health.wait_for(Health::is_away)).await.is_ok() {
                return Ok(());
            }
            self.within(1, connection.command::<()>(check)).await?;
            if target.has_moved_from(&connection).await {
                return Err(StoreError::new("the sentinels have chosen another master"));
            }
        }
    }
}
