//! Which addresses a server may send us to.
//!
//! A server chooses the URLs of its metadata and of its authorization server. Unchecked, that
//! would let a public one make requests inside the network that the gateway runs in.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::Url;

use crate::transport::http::client::is_loopback;

/// How far away an address is. A server may name only addresses at least as far away as itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// Link-local, multicast and the like, where no authorization server is.
    Reserved,
    Loopback,
    Private,
    Public,
}

impl Reach {
    pub(super) fn of(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V4(address) => Self::of_v4(address),
            IpAddr::V6(address) => Self::of_v6(address),
        }
    }

    fn of_v4(address: Ipv4Addr) -> Self {
        match address.octets() {
            [127, ..] => Self::Loopback,
            [0 | 224.., ..] | [169, 254, ..] | [192, 0, 0, _] => Self::Reserved,
            [100, 64..=127, ..] | [198, 18 | 19, ..] => Self::Private,
            _ if address.is_private() => Self::Private,
            _ => Self::Public,
        }
    }

    fn of_v6(address: Ipv6Addr) -> Self {
        let inner = |high, low| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
        match address.segments() {
            _ if address.is_loopback() => Self::Loopback,
            // NAT64 and 6to4 lead to the IPv4 address that they hold.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                Self::of_v4(inner(high, low))
            }
            [0x2000..=0x3fff, ..] => Self::Public,
            [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] | [0x64, 0xff9b, 1, ..] => Self::Private,
            _ => Self::Reserved,
        }
    }

    /// Of a host with these addresses. Whoever owns a name chooses them, so the farthest counts.
    pub(super) fn of_server(addresses: &[IpAddr]) -> Self {
        addresses.iter().copied().map(Self::of).max().unwrap_or(Self::Public).max(Self::Loopback)
    }
}

/// Whether `url` is one that an authorization server may have: `https`, or `http` on this machine.
pub fn is_secure(url: &str) -> bool {
    Url::parse(url)
        .is_ok_and(|url| url.scheme() == "https" || url.scheme() == "http" && is_loopback(&url))
}

/// Why a server of this reach may not send us to `url`, whose host has these addresses.
pub(super) fn objection(server: Reach, url: &Url, addresses: &[IpAddr]) -> Option<&'static str> {
    if !is_secure(url.as_str()) {
        return Some("it does not use https");
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Some("it holds a user name or password");
    }
    let named = is_loopback(url).then_some(Reach::Loopback);
    match addresses.iter().copied().map(Reach::of).chain(named).min()? {
        Reach::Reserved => Some("it is a reserved address"),
        nearest if nearest < server => Some(
            "it is a more private address than the server's own; if you trust it, give its \
             metadata's URL as `authServerMetadataUrl` under `oauth`",
        ),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(server: Reach, url: &str, addresses: &[&str]) -> bool {
        let addresses: Vec<_> = addresses.iter().map(|text| text.parse().unwrap()).collect();
        objection(server, &url.parse().unwrap(), &addresses).is_none()
    }

    #[test]
    fn addresses_are_classed_in_every_spelling() {
        for (reach, addresses) in [
            (Reach::Loopback, "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 2002:7f00:1::"),
            (Reach::Private, "10.0.0.1 172.31.0.1 192.168.1.1 100.64.0.1 fd00::1 64:ff9b::a00:1"),
            (Reach::Reserved, "0.0.0.0 169.254.1.1 ::ffff:169.254.1.1 fe80::1 :: ::a00:1 ff02::1"),
            (Reach::Public, "203.0.113.7 172.32.0.1 2001:db8::1 64:ff9b::cb00:7107"),
        ] {
            for address in addresses.split(' ') {
                assert_eq!(Reach::of(address.parse().unwrap()), reach, "{address}");
            }
        }
    }

    #[test]
    fn a_server_may_not_point_nearer_than_itself() {
        let url = "https://login.example/token";
        assert!(allows(Reach::Public, url, &["203.0.113.7"]));
        assert!(!allows(Reach::Public, url, &["203.0.113.7", "10.0.0.1"]));
        assert!(!allows(Reach::Public, "https://localhost/", &[]));
        assert!(allows(Reach::Private, url, &["10.0.0.1"]));
        assert!(!allows(Reach::Private, url, &["127.0.0.1"]));
        assert!(allows(Reach::Loopback, url, &["127.0.0.1", "10.0.0.1", "203.0.113.7"]));
        assert!(!allows(Reach::Loopback, url, &["169.254.1.1"]));
    }

    #[test]
    fn only_loopback_goes_without_tls() {
        assert!(allows(Reach::Loopback, "http://localhost:1/", &["127.0.0.1"]));
        assert!(allows(Reach::Loopback, "http://[::1]:1/", &["::1"]));
        for url in ["http://login.example/", "file:///x", "javascript:x", "https://a:b@h.example"] {
            assert!(!allows(Reach::Loopback, url, &["127.0.0.1"]), "{url}");
        }
    }

    #[test]
    fn one_private_address_does_not_make_a_server_private() {
        let addresses = ["10.0.0.1".parse().unwrap(), "203.0.113.7".parse().unwrap()];
        assert_eq!(Reach::of_server(&addresses), Reach::Public);
        assert_eq!(Reach::of_server(&[]), Reach::Public);
    }
}
