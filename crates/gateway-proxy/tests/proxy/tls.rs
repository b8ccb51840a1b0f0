//! TLS, against an authority made for the test.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

use crate::mock::{Mock, Style};
use crate::support::{MODERN, assert_has};

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, name);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    fn certify(&self, params: &CertificateParams, protocol: &str) -> Option<TlsAcceptor> {
        let key = KeyPair::generate().unwrap();
        let chain = vec![params.signed_by(&key, &self.0).unwrap().der().clone()];
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let builder = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let mut config = builder.with_single_cert(chain, key).unwrap();
        config.alpn_protocols = vec![protocol.into()];
        Some(Arc::new(config).into())
    }
}

fn named(host: &str) -> CertificateParams {
    CertificateParams::new([host.to_owned()]).unwrap()
}

#[tokio::test]
async fn a_certificate_from_an_unknown_authority_is_refused_before_any_request() {
    let tls = Authority::new("Unknown").certify(&named("127.0.0.1"), "http/1.1");
    let mock = Mock::with_tls(tls, MODERN, Style::Json);
    assert_has(mock.proxy().refusal().await, "its certificate is not trusted");
    assert!(mock.log().is_empty());
}

/// Other systems take their roots from the platform alone.
#[cfg(target_os = "linux")]
mod trusted {
    use hyper::Version;

    use super::*;
    use crate::mock::KINDS;
    use crate::support::Proxy;

    /// An authority that this process trusts. Roots are named by a variable, which a test cannot
    /// set safely, so the first time this runs the test again in a child and gives `None`.
    fn authority() -> Option<Authority> {
        const ROOTS: &str = "PROXY_TEST_ROOTS";
        if let Some(roots) = std::env::var_os(ROOTS) {
            let authority = Authority::new("Trusted");
            std::fs::write(roots, authority.0.pem()).unwrap();
            return Some(authority);
        }
        let roots = tempfile::NamedTempFile::new().unwrap();
        let child = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["--exact", std::thread::current().name().unwrap()])
            .envs([(ROOTS, roots.path()), ("SSL_CERT_FILE", roots.path())])
            .env_remove("SSL_CERT_DIR")
            .output()
            .unwrap();
        assert_has(String::from_utf8_lossy(&child.stdout), "ok. 1 passed");
        None
    }

    #[tokio::test]
    async fn every_transport_works_over_both_versions_of_http() {
        let Some(authority) = authority() else { return };
        for (protocol, version) in [("http/1.1", Version::HTTP_11), ("h2", Version::HTTP_2)] {
            for (revision, style) in KINDS {
                let tls = authority.certify(&named("127.0.0.1"), protocol);
                let mock = Mock::with_tls(tls, revision, style);
                for (n, outcome) in mock.proxy().echo_many(5).await.into_iter().enumerate() {
                    assert_eq!(outcome.unwrap(), format!(r#"{{"n":{n}}}"#));
                }
                assert_eq!(mock.seen("tools/call")[0].version, version);
            }
        }
    }

    #[tokio::test]
    async fn a_wrong_name_an_expired_certificate_and_another_authority_are_refused() {
        let Some(authority) = authority() else { return };
        let mut expired = named("127.0.0.1");
        expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
        let cases = [
            (authority.certify(&named("other.test"), "h2"), "not valid for name"),
            (authority.certify(&expired, "h2"), "expired"),
            (Authority::new("Other").certify(&named("127.0.0.1"), "h2"), "SSL_CERT_FILE"),
        ];
        for (tls, expected) in cases {
            let mock = Mock::with_tls(tls, MODERN, Style::Json);
            assert_has(mock.proxy().refusal().await, expected);
            assert!(mock.log().is_empty());
        }
    }

    #[tokio::test]
    async fn https_to_a_plain_port_says_so() {
        let Some(_authority) = authority() else { return };
        let mock = Mock::new(MODERN, Style::Json);
        let refusal = Proxy::at(&mock.url("/mcp").replace("http", "https")).refusal().await;
        assert_has(refusal, "it does not speak TLS");
    }
}
