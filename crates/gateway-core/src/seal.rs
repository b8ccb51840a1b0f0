//! Values that pass through a client and come back: signed, and tied to their caller and purpose.
//!
//! They outlive a release, so `tests/fixtures/sealed-v1.json` has one of each kind. A value whose
//! layout changes takes a new purpose, so that no release reads another's as its own.

use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use rmcp::model::{RequestStateCodec, SealOptions};
use serde_json::json;
use sha2::{Digest as _, Sha256};

use crate::Caller;

const KEY_FILE: &str = "sealing.key";
const VERSION: &str = "v1 ";

pub(crate) struct Sealer {
    secret: Option<Vec<u8>>,
    /// They open, but do not seal.
    accepted: Vec<RequestStateCodec>,
    state_dir: Option<PathBuf>,
    /// Made at first use, since most gateways never seal anything.
    codec: OnceLock<RequestStateCodec>,
    /// Tells this process from other replicas with the same key.
    pub(crate) replica: String,
}

impl Sealer {
    pub(crate) fn new(secret: Option<Vec<u8>>, state_dir: Option<PathBuf>) -> Self {
        Self {
            secret,
            accepted: Vec::new(),
            state_dir,
            codec: OnceLock::new(),
            replica: random_name(),
        }
    }

    pub(crate) fn accepting(self, secrets: &[Vec<u8>]) -> Self {
        Self { accepted: secrets.iter().map(|secret| codec(secret)).collect(), ..self }
    }

    /// It is signed, not encrypted. `lifetime` is `None` for a value that does not expire.
    pub(crate) fn seal(
        &self,
        purpose: &str,
        caller: &Caller,
        value: &[u8],
        lifetime: Option<Duration>,
    ) -> String {
        let context = context(purpose, caller);
        let options = SealOptions::new().associated_data(context.as_bytes());
        self.codec().seal_with(value, &lifetime.into_iter().fold(options, SealOptions::ttl))
    }

    pub(crate) fn open(&self, purpose: &str, caller: &Caller, sealed: &str) -> Option<Vec<u8>> {
        let (context, mut codecs) =
            (context(purpose, caller), [self.codec()].into_iter().chain(&self.accepted));
        codecs.find_map(|codec| codec.open_with(sealed, context.as_bytes()).ok())
    }

    fn codec(&self) -> &RequestStateCodec {
        self.codec.get_or_init(|| {
            let stored = || {
                let folder = self.state_dir.as_ref()?;
                let warn = |why: &io::Error| {
                    let path = folder.join(KEY_FILE);
                    tracing::warn!(
                        "cannot use {}, so this run has its own key: {why}",
                        path.display()
                    );
                };
                stored_secret(folder).inspect_err(warn).ok()
            };
            let fresh = || stored().unwrap_or_else(new_secret).into_bytes();
            codec(&self.secret.clone().unwrap_or_else(fresh))
        })
    }
}

fn codec(secret: &[u8]) -> RequestStateCodec {
    RequestStateCodec::new_unchecked(Sha256::digest(secret).to_vec())
}

fn context(purpose: &str, caller: &Caller) -> String {
    json!([purpose, caller.binding()]).to_string()
}

/// 122 random bits, as text.
pub(crate) fn random_name() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

fn new_secret() -> String {
    random_name() + &random_name()
}

/// Of several processes that start together, one writes the key and all read it.
fn stored_secret(folder: &Path) -> io::Result<String> {
    let path = folder.join(KEY_FILE);
    if !path.exists() {
        std::fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(draft, "{VERSION}{}", new_secret())?;
        let _ = draft.persist_noclobber(&path);
    }
    let text = std::fs::read_to_string(path)?;
    let secret = text.trim().strip_prefix(VERSION).filter(|secret| secret.len() >= 64);
    secret.map(str::to_owned).ok_or_else(|| io::Error::other("it is not a version 1 key"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_opens_only_for_its_caller_and_purpose_under_its_key() {
        let folder = tempfile::tempdir().unwrap();
        let [one, two] = [(); 2].map(|()| Sealer::new(None, Some(folder.path().into())));
        let ann = Caller::bound("a").subject("ann");
        let sealed = one.seal("task", &ann, b"7", None);
        assert_eq!(two.open("task", &ann.clone().scopes(["new"]), &sealed).unwrap(), b"7");
        assert_eq!(two.open("state", &ann, &sealed), None);
        assert_eq!(two.open("task", &ann.clone().subject("bob"), &sealed), None);
        assert_eq!(two.open("task", &ann.clone().tenant("acme"), &sealed), None);
        assert_eq!(Sealer::new(None, None).open("task", &ann, &sealed), None);
    }

    #[test]
    fn a_version_1_key_is_read() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/state-v1");
        assert_eq!(stored_secret(&folder).unwrap(), "0123456789abcdef".repeat(4));
    }
}
