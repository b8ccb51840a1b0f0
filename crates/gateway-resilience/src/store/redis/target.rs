//! From a URL to a connection: one server, the master that sentinels name, or a cluster.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::{
    AsyncConnectionConfig, Client, Cmd, ConnectionAddr, ConnectionInfo, ErrorKind, FromRedisValue,
    IntoConnectionInfo as _, Pipeline, RedisConnectionInfo, RedisError, RedisResult, cmd,
};

const MAX_HOSTS: usize = 64;

/// A Redis URL cannot be used. The message does not quote it, since it may hold a password.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidUrl(&'static str);

pub(super) struct Target {
    /// Servers to try in turn.
    hosts: Vec<ConnectionInfo>,
    /// If those are sentinels: the name of the master, and how to log in to it.
    master: Option<(String, RedisConnectionInfo)>,
}

pub(super) enum Connection {
    Single(MultiplexedConnection, ConnectionAddr),
    Cluster(ClusterConnection),
}

impl Target {
    pub(super) fn parse(url: &str) -> Result<Self, InvalidUrl> {
        const SCHEMES: &str =
            "it must begin with redis://, rediss://, redis+sentinel:// or rediss+sentinel://";
        const MALFORMED: &str = "its host, port or database number is malformed; in a password, \
                                 write `/`, `?` and `#` as %2F, %3F and %23";
        let (scheme, rest) = url.trim().split_once("://").ok_or(InvalidUrl(SCHEMES))?;
        let (scheme, by_sentinel) =
            scheme.strip_suffix("+sentinel").map_or((scheme, false), |plain| (plain, true));
        if !matches!(scheme, "redis" | "rediss") {
            return Err(InvalidUrl(SCHEMES));
        }
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (name, database) =
            if by_sentinel { path.split_once('/').unwrap_or((path, "")) } else { ("", path) };
        let server = |host: &str| {
            let has_port = host.rsplit_once(':').is_some_and(|(_, end)| !end.ends_with(']'));
            let port = if by_sentinel && !has_port { ":26379" } else { "" };
            let url = format!("{scheme}://{login}@{}{port}/{database}", host.trim());
            url.into_connection_info().ok().filter(|_| !rest.contains('#'))
        };
        let hosts = hosts.split(',').map(server).collect::<Option<Vec<_>>>();
        let mut hosts = hosts.ok_or(InvalidUrl(MALFORMED))?;
        if hosts.len() > MAX_HOSTS {
            return Err(InvalidUrl("it names more than 64 hosts"));
        }
        let mut sentinel_login = RedisConnectionInfo::default();
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            sentinel_login = match parameter.split_once('=').filter(|_| by_sentinel) {
                Some(("sentinel_username", name)) => sentinel_login.set_username(decoded(name)),
                Some(("sentinel_password", word)) => sentinel_login.set_password(decoded(word)),
                _ => {
                    return Err(InvalidUrl(
                        "its only parameters are sentinel_username and sentinel_password",
                    ));
                }
            };
        }
        if by_sentinel && name.is_empty() {
            return Err(InvalidUrl("the master's name must follow the sentinels, as in /mymaster"));
        }
        let first = hosts.first().filter(|_| by_sentinel);
        let master = first.map(|first| (decoded(name), first.redis_settings().clone()));
        for host in hosts.iter_mut().filter(|_| by_sentinel) {
            *host = host.clone().set_redis_settings(sentinel_login.clone());
        }
        Ok(Self { hosts, master })
    }

    pub(super) async fn connect(&self, patience: Duration) -> RedisResult<Connection> {
        if let Some(master) = self.current_master(patience).await {
            let master = master?;
            return Ok(Connection::Single(open(&master, patience).await?, master.addr().clone()));
        }
        let ask = async |host: &ConnectionInfo| {
            let mut node = open(host, patience).await?;
            let mut info = cmd("INFO");
            let about = info.arg("cluster").query_async::<String>(&mut node);
            let about =
                tokio::time::timeout(patience, about).await.map_err(std::io::Error::from)?;
            // A user may lack the right to ask, which says nothing against the server.
            let is_cluster = about.is_ok_and(|about| about.contains("cluster_enabled:1"));
            Ok((!is_cluster).then(|| Connection::Single(node, host.addr().clone())))
        };
        let mut answer = Err(no_host());
        for host in &self.hosts {
            answer = ask(host).await;
            if answer.is_ok() {
                break;
            }
        }
        match answer? {
            Some(single) if self.hosts.len() == 1 => Ok(single),
            // Replicas would each take the first that they reach, and share nothing.
            Some(_) => Err(RedisError::from((
                ErrorKind::InvalidClientConfig,
                "the URL names several hosts, but they are not a cluster",
            ))),
            None => {
                let cluster = ClusterClient::builder(self.hosts.clone()).retries(3);
                let cluster = cluster.min_retry_wait(10).max_retry_wait(50);
                let cluster = cluster.connection_timeout(patience).build()?;
                cluster.get_async_connection().await.map(Connection::Cluster)
            }
        }
    }

    /// After a failover the old master can go on taking writes for some seconds.
    pub(super) async fn has_moved_from(&self, connection: &Connection, patience: Duration) -> bool {
        match (self.current_master(patience).await, connection) {
            (Some(Ok(master)), Connection::Single(_, address)) => master.addr() != address,
            _ => false,
        }
    }

    /// By the word of the first sentinel that knows. `None` without sentinels.
    async fn current_master(&self, patience: Duration) -> Option<RedisResult<ConnectionInfo>> {
        let (name, login) = self.master.as_ref()?;
        let ask = async |sentinel: &ConnectionInfo| {
            let mut connection = open(sentinel, patience).await?;
            let mut question = cmd("SENTINEL");
            question.arg("GET-MASTER-ADDR-BY-NAME").arg(name);
            let answer = question.query_async::<Option<(String, u16)>>(&mut connection);
            let answer = tokio::time::timeout(patience, answer).await;
            let (host, port) = answer.map_err(std::io::Error::from)??.ok_or((
                ErrorKind::InvalidClientConfig,
                "the sentinels know no master of this name",
            ))?;
            let address = match sentinel.addr() {
                ConnectionAddr::Tcp(..) => ConnectionAddr::Tcp(host, port),
                _ => ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None },
            };
            Ok(address.into_connection_info()?.set_redis_settings(login.clone()))
        };
        let mut answer = Err(no_host());
        for sentinel in &self.hosts {
            answer = ask(sentinel).await;
            if answer.is_ok() {
                break;
            }
        }
        Some(answer)
    }
}

fn no_host() -> RedisError {
    (ErrorKind::InvalidClientConfig, "the URL names no host").into()
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

async fn open(server: &ConnectionInfo, patience: Duration) -> RedisResult<MultiplexedConnection> {
    let limits = AsyncConnectionConfig::new().set_connection_timeout(Some(patience));
    let limits = limits.set_response_timeout(None);
    let prompt = redis::io::tcp::TcpSettings::default().set_nodelay(true);
    let client = Client::open(server.clone().set_tcp_settings(prompt))?;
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

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(target: &Target) -> Vec<String> {
        target.hosts.iter().map(|host| host.addr().to_string()).collect()
    }

    #[test]
    fn each_form_of_url_gives_its_hosts_and_logins() {
        let plain = Target::parse(" rediss://ann:p%40ss@w@a,b:7001/2\n").unwrap();
        assert_eq!(addresses(&plain), ["a:6379", "b:7001"]);
        let login = plain.hosts[1].redis_settings();
        assert_eq!(
            (login.username(), login.password(), login.db()),
            (Some("ann"), Some("p@ss@w"), 2)
        );

        let url = "redis+sentinel://:data@s1,[::1],s3:5000/main/3?sentinel_password=a%26b";
        let watched = Target::parse(url).unwrap();
        assert_eq!(addresses(&watched), ["s1:26379", "::1:26379", "s3:5000"]);
        let (name, login) = watched.master.as_ref().unwrap();
        assert_eq!((&**name, login.password(), login.db()), ("main", Some("data"), 3));
        let sentinel = watched.hosts[0].redis_settings();
        assert_eq!((sentinel.password(), sentinel.db()), (Some("a&b"), 0));
    }

    #[test]
    fn a_bad_url_is_explained() {
        for (url, part) in [
            ("localhost:6379", "begin with"),
            ("http://localhost", "begin with"),
            ("redis://", "malformed"),
            ("redis://host:port", "malformed"),
            ("redis://:hunter/2@host", "%2F"),
            ("rediss://host/#insecure", "malformed"),
            ("redis://host?timeout=1", "only parameters"),
            ("redis+sentinel://host", "master's name"),
        ] {
            let error = Target::parse(url).err().expect(url).to_string();
            assert!(error.contains(part), "{url}: {error}");
        }
    }
}
