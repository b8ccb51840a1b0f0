//! Whether a URL leads to a host, by its text alone.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net};
use url::{Host, Url};

use super::text::Readings;
use super::verdict::{Judged, Verdict};
use crate::pattern::{Pattern, WILDCARDS};
use crate::uri;

const MAX_URL_BYTES: usize = 8192;
const NOT_A_URL: &str = "is not a URL that begins `https://`, `http://`, `wss://` or `ws://`";
/// What the usual `/etc/hosts` calls this machine, besides `localhost`.
const LOCAL_NAMES: [&str; 3] = ["localhost.localdomain", "ip6-localhost", "ip6-loopback"];
/// The two editions of IDNA send names with these to different hosts.
const DEVIATIONS: [char; 5] = ['ß', 'ẞ', 'ς', '\u{200c}', '\u{200d}'];

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum HostRule {
    /// In lower-case ASCII, without a last dot. Only `*` also matches addresses.
    Name(Pattern),
    Network(IpNet),
}

enum Target {
    Name(String),
    Address(IpAddr),
}

impl HostRule {
    /// The error follows "it".
    pub(super) fn parse(text: &str) -> Judged<Self> {
        let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        if let Ok(address) = bare.parse::<IpAddr>() {
            return Ok(Self::Network(address.to_canonical().into()));
        }
        if let Ok(network) = text.parse::<IpNet>() {
            return Ok(Self::Network(canonical(network.trunc())));
        }
        if text.contains([':', '/', '@']) {
            return Err("has a scheme, a user, a port or a path");
        }
        let name = text.strip_suffix('.').unwrap_or(text);
        let is_numeric = |character: char| character.is_ascii_digit() || ".*?".contains(character);
        if name.chars().all(is_numeric) && name.contains(|one: char| one.is_ascii_digit()) {
            return Err("is neither an address nor a network");
        }
        let labels = name.split('.').map(ascii_label).collect::<Option<Vec<_>>>();
        Ok(Self::Name(Pattern::new(&labels.ok_or("is not a host's name")?.join("."))))
    }

    /// False may also mean that it takes more to tell.
    pub(super) fn covers(&self, inner: &Self) -> bool {
        match (self, inner) {
            (Self::Name(outer), Self::Name(inner)) => inner.is_surely_within(outer),
            (Self::Network(outer), Self::Network(inner)) => outer.contains(inner),
            _ => false,
        }
    }

    fn matches(&self, target: &Target) -> bool {
        match (self, target) {
            (Self::Name(pattern), Target::Name(name)) => pattern.matches(name),
            (Self::Name(pattern), Target::Address(_)) => pattern.as_str() == "*",
            (Self::Network(network), Target::Address(address)) => network.contains(address),
            (Self::Network(_), Target::Name(_)) => false,
        }
    }

    fn names_this_machine(&self) -> bool {
        let addresses = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        self.matches(&Target::Name("localhost".into()))
            || addresses.into_iter().any(|address| self.matches(&Target::Address(address)))
    }
}

/// An IPv4 address that is mapped into IPv6 is judged as IPv4, so a network of them must be too.
fn canonical(network: IpNet) -> IpNet {
    let IpNet::V6(mapped) = network else { return network };
    let plain = mapped.addr().to_ipv4_mapped().zip(mapped.prefix_len().checked_sub(96));
    plain.and_then(|(address, bits)| Ipv4Net::new(address, bits).ok()).map_or(network, IpNet::V4)
}

fn ascii_label(label: &str) -> Option<String> {
    if label.is_ascii() {
        let is_valid = |one: char| one.is_ascii_alphanumeric() || "-_*?".contains(one);
        return (!label.is_empty() && label.chars().all(is_valid))
            .then(|| label.to_ascii_lowercase());
    }
    match Host::parse(label) {
        Ok(Host::Domain(ascii)) if !label.contains(WILDCARDS) => Some(ascii),
        _ => None,
    }
}

impl Target {
    /// Refuses the spellings over which URL parsers disagree.
    fn of(text: &str) -> Judged<Self> {
        if text.len() > MAX_URL_BYTES {
            return Err("is longer than 8,192 bytes");
        }
        if text.contains(|one: char| one.is_control() || one.is_whitespace() || one == '\\') {
            return Err("has a space, a backslash or a control character");
        }
        let url = Url::parse(text).map_err(|_| NOT_A_URL)?;
        let rest = text.get(url.scheme().len()..).and_then(|rest| rest.strip_prefix("://"));
        let authority = rest.and_then(|rest| rest.split(['/', '?', '#']).next());
        let authority = authority
            .filter(|authority| !authority.is_empty())
            .filter(|_| matches!(url.scheme(), "http" | "https" | "ws" | "wss"))
            .ok_or(NOT_A_URL)?;
        if authority.contains('@') {
            return Err("has a user name before its host");
        }
        let is_plain = !authority.contains('%') && !authority.contains(DEVIATIONS);
        let target = match url.host().ok_or(NOT_A_URL)? {
            Host::Domain(name) => {
                let name = name.strip_suffix('.').unwrap_or(name);
                let is_valid =
                    |label: &str| !label.contains(WILDCARDS) && ascii_label(label).is_some();
                name.split('.').all(is_valid).then(|| Self::Name(name.to_owned()))
            }
            // `010.0.0.1` is 8.0.0.1 to some and 10.0.0.1 to others.
            Host::Ipv4(address) => (authority.split(':').next() == Some(&address.to_string()))
                .then_some(Self::Address(address.into())),
            Host::Ipv6(address) => Some(Self::Address(address.to_canonical())),
        };
        target.filter(|_| is_plain).ok_or("spells its host in an unusual way")
    }

    /// The IPv4 address behind an IPv4-compatible, translated, NAT64 or 6to4 address.
    fn carried(&self) -> Option<Self> {
        let Self::Address(IpAddr::V6(address)) = self else { return None };
        let ([0, 0, 0, 0, 0 | 0xffff, 0, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..]) = address.segments()
        else {
            return None;
        };
        Some(Self::Address(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into()))
    }

    fn is_this_machine(&self) -> bool {
        match self {
            Self::Name(name) => {
                name.rsplit('.').next() == Some("localhost") || LOCAL_NAMES.contains(&name.as_str())
            }
            Self::Address(address) => address.is_loopback() || address.is_unspecified(),
        }
    }
}

pub(super) fn leads_to(rules: &[HostRule], value: &str) -> Judged {
    let target = Target::of(value)?;
    let is_listed = |target: &Target| rules.iter().any(|rule| rule.matches(target));
    let is_local = target.is_this_machine() && rules.iter().any(HostRule::names_this_machine);
    Ok(Verdict::of(
        is_listed(&target),
        is_local || target.carried().as_ref().is_some_and(is_listed),
    ))
}

pub(super) fn readings(value: &str) -> Judged<Readings> {
    Target::of(value)?;
    let url = Url::parse(value).map_err(|_| NOT_A_URL)?;
    let decoded = |text: &str| uri::decode(text).ok_or("is percent-encoded too often");
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    let (path, mut bare) = (decoded(url.path())?, format!("{}://{host}{port}", url.scheme()));
    for segment in path.split('/').filter(|segment| !matches!(*segment, "" | ".")) {
        bare.extend(["/", segment]);
    }
    let slash = if path.ends_with('/') { "/" } else { "" };
    let query = url.query().map(|query| decoded(&format!("?{query}"))).transpose()?;
    let is_clear = [value, url.as_str()]
        .into_iter()
        .all(|text| uri::decoded_if_clear(uri::without_query(text)).is_some());
    Ok(Readings {
        // A fragment is not sent.
        resolved: value.split('#').next().filter(|_| is_clear).map(str::to_owned),
        lenient: vec![format!("{bare}{slash}{}", query.unwrap_or_default()), bare],
    })
}
