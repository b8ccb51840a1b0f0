//! One call's connection, in a read-only transaction that is never committed.
//!
//! A pool would save a few milliseconds, but would carry settings and locks from caller to caller.

use std::{
    error::Error,
    hash::{BuildHasher, RandomState},
    io, iter,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{io::AsyncReadExt, net::TcpStream, runtime::Handle, task::AbortHandle, time::timeout};
use tokio_postgres::{
    Client, Config, SimpleQueryMessage,
    config::{Host, LoadBalanceHosts, TargetSessionAttrs},
    tls::MakeTlsConnect,
};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::{either::Either, io::InspectReader};

use crate::{db::error::DbError, error::root_cause};

/// The driver holds a whole row in memory, and a row can be a gigabyte.
const MAX_RECEIVED_BYTES: u64 = 16 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const DEFAULT_PORT: u16 = 5432;

/// A server or a role may have other defaults, and with fewer digits a float would be rounded.
const FORMS: &str =
    "SET LOCAL DateStyle = ISO; SET LOCAL bytea_output = hex; SET LOCAL extra_float_digits = 3";

/// A read-only transaction still lets a superuser read and write the server's files, so one
/// steps down. The query also takes a snapshot, after which the transaction cannot turn writable.
const STEP_DOWN: &str = "SELECT set_config('row_security', 'off', true), set_config('role', rolname, true)
    FROM pg_catalog.pg_roles WHERE rolname = 'pg_read_all_data' AND current_setting('is_superuser') = 'on'";

#[cfg(unix)]
type Socket = Either<TcpStream, tokio::net::UnixStream>;
#[cfg(not(unix))]
type Socket = Either<TcpStream, TcpStream>;
type Tls = <MakeRustlsConnect as MakeTlsConnect<Socket>>::TlsConnect;

#[derive(Clone)]
struct Peer {
    host: Host,
    port: u16,
    tls: MakeRustlsConnect,
}

/// Dropping it before [`finish`](Self::finish) asks the database to stop the statement.
pub(super) struct Session {
    pub(super) client: Client,
    received: Arc<AtomicU64>,
    /// While a statement may be running.
    busy: Option<(Peer, AbortHandle)>,
}

impl Peer {
    /// In the order in which to try them. The driver chooses a host only if it also dials.
    fn all(config: &Config, tls: &MakeRustlsConnect) -> Vec<Self> {
        let ports = config.get_ports().iter().copied().cycle().chain(iter::repeat(DEFAULT_PORT));
        let peer = |(host, port): (&Host, u16)| Self { host: host.clone(), port, tls: tls.clone() };
        let mut peers: Vec<_> = config.get_hosts().iter().zip(ports).map(peer).collect();
        if config.get_load_balance_hosts() == LoadBalanceHosts::Random {
            peers.sort_by_cached_key(|_| RandomState::new().hash_one(0));
        }
        peers
    }

    async fn dial(&self) -> io::Result<(Socket, Tls)> {
        let (stream, name) = match &self.host {
            Host::Tcp(name) => {
                let stream = TcpStream::connect((name.as_str(), self.port)).await?;
                stream.set_nodelay(true)?;
                (Either::Left(stream), name.as_str())
            }
            #[cfg(unix)]
            Host::Unix(folder) => {
                let socket = folder.join(format!(".s.PGSQL.{}", self.port));
                (Either::Right(tokio::net::UnixStream::connect(socket).await?), "localhost")
            }
        };
        let tls = MakeTlsConnect::<Socket>::make_tls_connect(&mut self.tls.clone(), name);
        Ok((stream, tls.map_err(io::Error::other)?))
    }
}

impl Session {
    /// Connects to the first host that answers, and is of the kind that the URL asks for.
    pub(super) async fn begin(
        config: &Config,
        tls: &MakeRustlsConnect,
        allowed: Duration,
    ) -> Result<Self, DbError> {
        let patience = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let mut failure = String::new();
        for peer in Peer::all(config, tls) {
            failure = match timeout(patience, Self::connect(config, peer, allowed)).await {
                Ok(Ok(session)) => {
                    // 0 would mean no limit.
                    let ms = allowed.as_millis() + 1;
                    let begin = format!(
                        "BEGIN READ ONLY; SET LOCAL statement_timeout = {ms};
                         SET LOCAL idle_in_transaction_session_timeout = {ms};
                         SET LOCAL cursor_tuple_fraction = 1; {FORMS}; {STEP_DOWN}"
                    );
                    session.client.batch_execute(&begin).await?;
                    return Ok(session);
                }
                Ok(Err(error)) => root_cause(&*error).to_string(),
                Err(_) => format!("no answer within {patience:?}"),
            };
        }
        Err(DbError::Unreachable(failure))
    }

    async fn connect(
        config: &Config,
        peer: Peer,
        allowed: Duration,
    ) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let (stream, tls) = peer.dial().await?;
        let (reader, writer) = tokio::io::split(stream);
        let received = Arc::new(AtomicU64::new(0));
        let meter = received.clone();
        let reader = InspectReader::new(reader.take(MAX_RECEIVED_BYTES), move |bytes| {
            meter.fetch_add(bytes.len() as u64, Relaxed);
        });
        let stream = tokio::io::join(reader, writer);
        let (client, connection) = config.connect_raw(stream, tls).await?;
        let driver = tokio::spawn(timeout(allowed + CONNECT_TIMEOUT, connection));
        let session = Self { client, received, busy: Some((peer, driver.abort_handle())) };
        if session.is_of_kind(config.get_target_session_attrs()).await? {
            return Ok(session);
        }
        session.finish(Err("it is not what `target_session_attrs` asks for".into()))
    }

    async fn is_of_kind(&self, wanted: TargetSessionAttrs) -> Result<bool, tokio_postgres::Error> {
        if wanted == TargetSessionAttrs::Any {
            return Ok(true);
        }
        let answer = self.client.simple_query("SHOW transaction_read_only").await?;
        let is_on = |message: &SimpleQueryMessage| match message {
            SimpleQueryMessage::Row(row) => matches!(row.try_get(0), Ok(Some("on"))),
            _ => false,
        };
        Ok(answer.iter().any(is_on) == (wanted == TargetSessionAttrs::ReadOnly))
    }

    /// Whether the connection was cut for sending too much.
    pub(super) fn overflowed(&self) -> bool {
        self.received.load(Relaxed) >= MAX_RECEIVED_BYTES
    }

    /// Says goodbye, which rolls the transaction back, and passes on what came of it.
    pub(super) fn finish<T>(mut self, outcome: T) -> T {
        self.busy = None;
        outcome
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let (Some((peer, driver)), Ok(runtime)) = (self.busy.take(), Handle::try_current()) else {
            return;
        };
        driver.abort();
        // PostgreSQL does not notice a closed connection while it works.
        let token = self.client.cancel_token();
        runtime.spawn(timeout(CONNECT_TIMEOUT, async move {
            let (stream, tls) = peer.dial().await.ok()?;
            token.cancel_query_raw(stream, tls).await.ok()
        }));
    }
}
