//! The `http` section of the settings.

use std::time::Duration;

use gateway_policy::syntax::{Node, Reader};

use super::{present_fields, strings};
use crate::secrets::Secrets;
use crate::variables::Variables;

const KEYS: [&str; 6] = [
    "allowed_hosts",
    "allowed_origins",
    "drain_ms",
    "list_ttl_ms",
    "max_connections",
    "protect_metrics",
];
const MAX_NAMES: usize = 100;
/// One day.
const MAX_MS: u64 = 86_400_000;

/// The `http` section.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct HttpSettings {
    /// Further values of `Host` to accept, in lower case: `name` or `name:port`.
    pub allowed_hosts: Vec<String>,
    /// Further values of `Origin` to accept, in lower case and without a final `/`.
    pub allowed_origins: Vec<String>,
    /// The most connections that are open at once.
    pub max_connections: usize,
    /// How long a client may keep a list.
    pub list_ttl: Duration,
    /// Whether `/metrics` needs a token.
    pub protect_metrics: bool,
    /// How long requests in flight may take to finish at shutdown.
    pub drain: Duration,
}

impl Default for HttpSettings {
    fn default() -> Self {
        Self {
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            max_connections: 10_000,
            list_ttl: Duration::from_secs(30),
            protect_metrics: false,
            drain: Duration::from_secs(25),
        }
    }
}

impl HttpSettings {
    pub(super) fn read(
        reader: &mut Reader<'_>,
        node: &Node,
        variables: &mut Variables<'_>,
    ) -> Self {
        let mut http = Self::default();
        for field in present_fields(reader, node, &KEYS) {
            http.read_field(reader, field, variables);
        }
        http
    }

    fn read_field(
        &mut self,
        reader: &mut Reader<'_>,
        field: &Node,
        variables: &mut Variables<'_>,
    ) -> Option<()> {
        let mut names = |check: fn(&str) -> Result<String, String>| {
            strings(reader, field, MAX_NAMES, |text| {
                let text = variables.expand(text, &mut Secrets::default());
                check(&text.map_err(|error| format!("{error}; {}", error.help()))?)
            })
        };
        match field.key() {
            "allowed_hosts" => self.allowed_hosts = names(host),
            "allowed_origins" => self.allowed_origins = names(origin),
            "max_connections" => self.max_connections = reader.integer(field, 1..=1_000_000)?,
            "list_ttl_ms" => {
                self.list_ttl = Duration::from_millis(reader.integer(field, 0..=MAX_MS)?);
            }
            "protect_metrics" => self.protect_metrics = reader.boolean(field)?,
            "drain_ms" => self.drain = Duration::from_millis(reader.integer(field, 0..=MAX_MS)?),
            _ => {}
        }
        Some(())
    }
}

fn is_host(text: &str) -> bool {
    (1..=260).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:[]*".contains(c))
}

fn host(text: &str) -> Result<String, String> {
    let help = "write a name such as `mcp.example.com`, with or without a port, and no scheme";
    is_host(text).then(|| text.to_ascii_lowercase()).ok_or_else(|| help.into())
}

fn origin(text: &str) -> Result<String, String> {
    let help = "write an origin such as `https://app.example.com`, without a path";
    let text = text.strip_suffix('/').unwrap_or(text);
    let parts = text.split_once("://");
    let is_origin =
        text == "*" || parts.is_some_and(|(scheme, host)| is_host(scheme) && is_host(host));
    is_origin.then(|| text.to_ascii_lowercase()).ok_or_else(|| help.into())
}
