//! An OAuth issuer on loopback, with a new ES256 key.

use std::io::{self, BufRead as _, BufReader, Write as _};
use std::net::TcpListener;

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::json;

pub(super) struct Issuer {
    url: String,
    key: EncodingKey,
}

impl Issuer {
    pub(super) fn start() -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let url = format!("http://{}", listener.local_addr()?);
        let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
            .map_err(io::Error::other)?;
        let key = EncodingKey::from_ec_der(pair.serialized_der());
        let public = Jwk::from_encoding_key(&key, Algorithm::ES256).map_err(io::Error::other)?;
        // One document serves as the metadata and as the key set.
        let body = json!({"issuer": url, "jwks_uri": url, "keys": [public]}).to_string();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map_while(Result::ok) {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                let _ = write!(
                    stream,
                    "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}",
                    body.len()
                );
            }
        });
        Ok(Self { url, key })
    }

    /// What makes a gateway trust it.
    pub(super) fn variables<'a>(&'a self, audience: &'a str) -> [(&'a str, &'a str); 2] {
        [("OAUTH_ISSUER", &self.url), ("OAUTH_AUDIENCE", audience)]
    }

    pub(super) fn token(&self, audience: &str, number: usize) -> io::Result<String> {
        let expiry = jsonwebtoken::get_current_timestamp() + 3600;
        let claims =
            json!({"iss": self.url, "aud": audience, "exp": expiry, "sub": number.to_string()});
        jsonwebtoken::encode(&Header::new(Algorithm::ES256), &claims, &self.key)
            .map_err(io::Error::other)
    }
}
