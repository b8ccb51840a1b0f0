//! A `postgres://` URL, and how the server behind it proves who it is.

use std::{path::PathBuf, sync::Arc};

use percent_encoding::percent_decode_str;
use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};
use tokio_postgres::{Config, config::Host};

use crate::{Context, OpenError};

pub(in crate::db) struct Address {
    pub(super) config: Config,
    trust: Trust,
}

/// As in libpq, `prefer` and `require` encrypt without asking who answers.
enum Trust {
    Anyone,
    System,
    File(PathBuf),
}

impl Address {
    /// The driver's own messages are not passed on: they can quote part of a password.
    pub(in crate::db) fn parse(url: &str) -> Result<Self, &'static str> {
        let (base, query) = split_query(url);
        // The driver would take all that comes before it for the login, and what follows for the host.
        let query = query.replace('@', "%40");
        let (mut kept, mut verify, mut roots) = (Vec::new(), false, None);
        // The driver leaves certificates to its caller, and refuses the parameters about them.
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", "verify-ca" | "verify-full")) => {
                    verify = true;
                    kept.push("sslmode=require");
                }
                Some(("sslrootcert", file)) => {
                    roots = Some(percent_decode_str(file).decode_utf8_lossy())
                }
                _ => kept.push(pair),
            }
        }
        let trust = match roots.as_deref() {
            None if !verify => Trust::Anyone,
            None | Some("system") => Trust::System,
            Some(file) => Trust::File(file.into()),
        };
        // Checking a certificate is pointless if the other side may decline to show one.
        if !matches!(trust, Trust::Anyone) && !kept.contains(&"sslmode=disable") {
            kept.push("sslmode=require");
        }
        let config: Config = format!("{base}?{}", kept.join("&")).parse().map_err(|_| {
            "`url` is not a PostgreSQL URL with known parameters (a password's special characters \
             must be percent-encoded)"
        })?;
        if config.get_hosts().is_empty() || !config.get_hostaddrs().is_empty() {
            return Err("`url` must name a host, and no `hostaddr`");
        }
        // The rest of a password would be sent to a name server.
        if config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(it) if it.contains('@'))) {
            return Err("`url` has a second `@`; in a user's name or password, write it as %40");
        }
        if config.get_ports().len() > 1 && config.get_ports().len() != config.get_hosts().len() {
            return Err("`url` must give each host's port once, as HOST:PORT");
        }
        Ok(Self { config, trust })
    }

    pub(super) fn tls(&self, context: &Context) -> Result<ClientConfig, OpenError> {
        let unusable = |cause: rustls::Error| OpenError::file("the system's certificates", cause);
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(provider.clone());
        let builder = builder.with_safe_default_protocol_versions().map_err(unusable)?;
        let builder = match &self.trust {
            Trust::Anyone => {
                let anyone = Anyone(provider.signature_verification_algorithms);
                builder.dangerous().with_custom_certificate_verifier(Arc::new(anyone))
            }
            Trust::System => {
                let system = rustls_platform_verifier::Verifier::new(provider).map_err(unusable)?;
                builder.dangerous().with_custom_certificate_verifier(Arc::new(system))
            }
            Trust::File(file) => {
                let (file, mut roots) = (context.path(file), RootCertStore::empty());
                let found = CertificateDer::pem_file_iter(&file).and_then(Iterator::collect);
                let found: Vec<_> = found.map_err(|cause| OpenError::file(&file, cause))?;
                if roots.add_parsable_certificates(found).0 == 0 {
                    return Err(OpenError::file(file, "it holds no certificate in PEM form"));
                }
                builder.with_root_certificates(roots)
            }
        };
        let mut config = builder.with_no_client_auth();
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(config)
    }
}

/// As in libpq, a `?` in the login does not begin the parameters.
fn split_query(url: &str) -> (&str, &str) {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let rest =
        rest.split_once('@').filter(|(login, _)| !login.contains('/')).map_or(rest, |it| it.1);
    match rest.split_once('?') {
        Some((_, query)) => (url.split_at(url.len() - query.len() - 1).0, query),
        None => (url, ""),
    }
}

/// Accepts any certificate whose key the server holds, which is all that channel binding needs.
#[derive(Debug)]
struct Anyone(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for Anyone {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_read_as_libpq_reads_it() {
        for (url, user, password) in [
            ("postgres://db/shop?user=ann@corp&password=a@b", "ann@corp", "a@b"),
            ("postgres://ann:a?b@db/shop", "ann", "a?b"),
            ("postgres://ann:a?b@db/shop?sslmode=verify-full", "ann", "a?b"),
        ] {
            let config = Address::parse(url).unwrap().config;
            assert_eq!(config.get_hosts(), [Host::Tcp("db".into())], "{url}");
            assert_eq!(config.get_dbname(), Some("shop"), "{url}");
            assert_eq!(config.get_user(), Some(user), "{url}");
            assert_eq!(config.get_password(), Some(password.as_bytes()), "{url}");
        }
    }
}
