//! The forms of a Redis URL.

use percent_encoding::percent_decode_str;
use redis::{ConnectionInfo, IntoConnectionInfo as _, RedisConnectionInfo};

pub(super) const MAX_HOSTS: usize = 64;

/// A Redis URL cannot be used. The message does not quote it, since it may hold a password.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidUrl(&'static str);

pub(super) struct Url {
    /// Servers to try in turn: at least one.
    pub(super) hosts: Vec<ConnectionInfo>,
    /// If those are sentinels: the name of the master, and how to log in to it.
    pub(super) master: Option<(String, RedisConnectionInfo)>,
}

impl Url {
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
        if hosts.split(',').count() > MAX_HOSTS {
            return Err(InvalidUrl("it names more than 64 hosts"));
        }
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
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(url: &Url) -> Vec<String> {
        url.hosts.iter().map(|host| host.addr().to_string()).collect()
    }

    #[test]
    fn each_form_of_url_gives_its_hosts_and_logins() {
        let plain = Url::parse(" rediss://ann:p%40ss@w@a,b:7001/2\n").unwrap();
        assert_eq!(addresses(&plain), ["a:6379", "b:7001"]);
        let login = plain.hosts[1].redis_settings();
        assert_eq!(
            (login.username(), login.password(), login.db()),
            (Some("ann"), Some("p@ss@w"), 2)
        );

        let url = "redis+sentinel://:data@s1,[::1],s3:5000/main/3?sentinel_password=a%26b";
        let watched = Url::parse(url).unwrap();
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
            let error = Url::parse(url).err().expect(url).to_string();
            assert!(error.contains(part), "{url}: {error}");
        }
    }

    #[test]
    fn it_names_at_most_64_hosts() {
        let parse = |hosts| Url::parse(&format!("redis://{}", vec!["a"; hosts].join(",")));
        assert_eq!(parse(64).unwrap().hosts.len(), 64);
        for hosts in [65, 1_000_000] {
            assert_eq!(parse(hosts).err(), Some(InvalidUrl("it names more than 64 hosts")));
        }
    }
}
