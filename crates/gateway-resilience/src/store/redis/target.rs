//! From a URL to a connection: one server, the master that sentinels name, or a cluster.

use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, Client, Cmd, ConnectionAddr, ConnectionInfo, ErrorKind, FromRedisValue,
    Pipeline, RedisError, RedisResult, ServerErrorKind, Value, cmd,
};
use tokio::time::timeout;

use super::url::{MAX_HOSTS, Url};

pub(super) struct Target {
    url: Url,
    /// The cluster's nodes when it was last joined. It can outlive all that the URL names.
    members: Vec<ConnectionInfo>,
    /// For each connection, and each answer.
    patience: Duration,
}

pub(super) enum Connection {
    Single(MultiplexedConnection, ConnectionAddr),
    Cluster(ClusterConnection),
}

impl Target {
    pub(super) fn new(url: Url, patience: Duration) -> Self {
        Self { url, members: Vec::new(), patience }
    }

    pub(super) async fn connect(&mut self) -> RedisResult<Connection> {
        let patience = self.patience;
        if let Some(master) = self.current_master().await {
            return open_master(master?, patience).await;
        }
        match in_turn(&mut self.url.hosts, |host| open_single(host, patience)).await {
            Ok(Some(single)) if self.url.hosts.len() == 1 => Ok(single),
            // Replicas would each take the first that they reach, and share nothing.
            Ok(Some(_)) => Err(unfit("the URL names several hosts, but they are not a cluster")),
            Ok(None) => self.join(self.url.hosts.clone()).await,
            Err(error) if self.members.is_empty() => Err(error),
            Err(error) => self.join(self.members.clone()).await.or(Err(error)),
        }
    }

    /// Has the next attempt begin with another host. A sentinel that is cut off from the rest
    /// goes on naming a master that is gone.
    pub(super) fn pass_over_first(&mut self) {
        self.url.hosts.rotate_left(1);
    }

    /// After a failover the old master can go on taking writes for some seconds.
    pub(super) async fn has_moved_from(&mut self, connection: &Connection) -> bool {
        match (self.current_master().await, connection) {
            (Some(Ok(master)), Connection::Single(_, address)) => master.addr() != address,
            _ => false,
        }
    }

    /// By the word of the first sentinel that knows. `None` without sentinels.
    async fn current_master(&mut self) -> Option<RedisResult<ConnectionInfo>> {
        let ((name, login), patience) = (self.url.master.as_ref()?, self.patience);
        let ask = |sentinel| ask_sentinel(sentinel, name, patience);
        Some(match in_turn(&mut self.url.hosts, ask).await {
            Ok(master) => Ok(master.set_redis_settings(login.clone())),
            Err(error) if error.is_io_error() => {
                Err((ErrorKind::Io, "no sentinel can be reached", error.to_string()).into())
            }
            Err(error) => Err(error),
        })
    }

    async fn join(&mut self, seeds: Vec<ConnectionInfo>) -> RedisResult<Connection> {
        let seed = seeds.first().cloned();
        let cluster = ClusterClient::builder(seeds).tcp_settings(prompt());
        let cluster = cluster.retries(3).min_retry_wait(10).max_retry_wait(50);
        let cluster = cluster.connection_timeout(self.patience).build()?;
        let cluster = Connection::Cluster(cluster.get_async_connection().await?);
        let slots = timeout(self.patience, cluster.command::<Value>(&list_slots())).await;
        if let (Some(seed), Ok(Ok(slots))) = (seed, slots) {
            self.members = members(&slots, &seed);
        }
        Ok(cluster)
    }
}

/// The first answer. A host that fails goes last, so one that is down delays only one attempt.
async fn in_turn<T, F: Future<Output = RedisResult<T>>>(
    hosts: &mut [ConnectionInfo],
    ask: impl Fn(ConnectionInfo) -> F,
) -> RedisResult<T> {
    let mut failure = None::<RedisError>;
    for _ in 0..hosts.len() {
        let Some(first) = hosts.first() else { break };
        match ask(first.clone()).await {
            Ok(answer) => return Ok(answer),
            // What one has said tells more than another's silence.
            Err(error) => failure = failure.filter(|said| !said.is_io_error()).or(Some(error)),
        }
        hosts.rotate_left(1);
    }
    Err(failure.unwrap_or_else(|| unfit("the URL names no host")))
}

async fn ask_sentinel(
    sentinel: ConnectionInfo,
    name: &str,
    patience: Duration,
) -> RedisResult<ConnectionInfo> {
    let mut connection = open(&sentinel, patience).await?;
    let mut question = cmd("SENTINEL");
    question.arg("GET-MASTER-ADDR-BY-NAME").arg(name);
    let answer = question.query_async::<Option<(String, u16)>>(&mut connection);
    let answer = timeout(patience, answer).await.map_err(std::io::Error::from)??;
    let (host, port) = answer.ok_or_else(|| unfit("the sentinels know no master of this name"))?;
    Ok(sibling(&sentinel, host, port))
}

async fn open_master(master: ConnectionInfo, patience: Duration) -> RedisResult<Connection> {
    let mut server = open(&master, patience).await?;
    // A replica may be set to take writes, which nobody else would see.
    let role = if_allowed::<Value>(&mut server, &cmd("ROLE"), patience).await?;
    match role.as_ref().map(items) {
        Some([Value::BulkString(role), ..]) if role != b"master" => {
            Err(unfit("the master that a sentinel names is a replica"))
        }
        _ => Ok(Connection::Single(server, master.addr().clone())),
    }
}

/// `None` if `host` is a node of a cluster.
async fn open_single(host: ConnectionInfo, patience: Duration) -> RedisResult<Option<Connection>> {
    let mut server = open(&host, patience).await?;
    let about = if_allowed::<String>(&mut server, cmd("INFO").arg("cluster"), patience).await?;
    let is_cluster = match about {
        Some(about) => about.contains("cluster_enabled:1"),
        // `INFO` is among the commands that `-@dangerous` takes away.
        None => if_allowed::<Value>(&mut server, &list_slots(), patience).await?.is_some(),
    };
    Ok((!is_cluster).then(|| Connection::Single(server, host.addr().clone())))
}

/// `None` if the server lacks the command, or the user the right to it.
async fn if_allowed<T: FromRedisValue>(
    server: &mut MultiplexedConnection,
    question: &Cmd,
    patience: Duration,
) -> RedisResult<Option<T>> {
    use ServerErrorKind::{NoPerm, ResponseError};
    match timeout(patience, question.query_async(server)).await.map_err(std::io::Error::from)? {
        Err(error) if matches!(error.kind(), ErrorKind::Server(NoPerm | ResponseError)) => Ok(None),
        answer => answer.map(Some),
    }
}

fn list_slots() -> Cmd {
    cmd("CLUSTER").arg("SLOTS").clone()
}

/// The nodes in an answer to `CLUSTER SLOTS`, whose ranges are `[first, last, [host, port, …], …]`.
fn members(slots: &Value, seed: &ConnectionInfo) -> Vec<ConnectionInfo> {
    let mut members = Vec::<ConnectionInfo>::new();
    for node in items(slots).iter().flat_map(items) {
        if let [Value::BulkString(host), Value::Int(port), ..] = items(node)
            && let Ok(port) = u16::try_from(*port)
            && members.len() < MAX_HOSTS
        {
            let node = sibling(seed, String::from_utf8_lossy(host).into_owned(), port);
            if members.iter().all(|known| known.addr() != node.addr()) {
                members.push(node);
            }
        }
    }
    members
}

fn items(value: &Value) -> &[Value] {
    value.as_sequence().unwrap_or_default()
}

/// A server that `other` has named, with the same login and use of TLS.
fn sibling(other: &ConnectionInfo, host: String, port: u16) -> ConnectionInfo {
    other.clone().set_addr(match other.addr() {
        ConnectionAddr::Tcp(..) => ConnectionAddr::Tcp(host, port),
        _ => ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None },
    })
}

fn unfit(why: &'static str) -> RedisError {
    (ErrorKind::InvalidClientConfig, why).into()
}

/// By default a command would wait for the one before it to be acknowledged.
fn prompt() -> TcpSettings {
    TcpSettings::default().set_nodelay(true)
}

async fn open(server: &ConnectionInfo, patience: Duration) -> RedisResult<MultiplexedConnection> {
    let limits = AsyncConnectionConfig::new().set_connection_timeout(Some(patience));
    let limits = limits.set_response_timeout(None);
    let client = Client::open(server.clone().set_tcp_settings(prompt()))?;
    client.get_multiplexed_async_connection_with_config(&limits).await
}

impl Connection {
    pub(super) async fn command<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        match self {
            Self::Single(server, _) => command.query_async(&mut server.clone()).await,
            Self::Cluster(nodes) => command.query_async(&mut nodes.clone()).await,
        }
    }

    pub(super) async fn pipeline<T: FromRedisValue>(&self, commands: &Pipeline) -> RedisResult<T> {
        match self {
            Self::Single(server, _) => commands.query_async(&mut server.clone()).await,
            Self::Cluster(nodes) => commands.query_async(&mut nodes.clone()).await,
        }
    }
}
