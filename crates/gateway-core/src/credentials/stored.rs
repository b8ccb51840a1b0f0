//! The credentials that lie in variables and files, whether or not a server has been given them.
//! A tool that reads such a file must not show it just because its own server has yet to start.

use std::path::{Path, PathBuf};
use std::sync::{Once, Weak};
use std::time::Duration;

use gateway_config::CredentialOrigin;
use gateway_policy::Pattern;

use super::{Keyring, sources};
use crate::Configuration;
use crate::gateway::Inner;

const MAX_OF_ONE_CREDENTIAL: usize = 4096;
const PERIOD: Duration = Duration::from_secs(10);

impl Keyring {
    /// It blocks.
    pub(crate) fn learn_stored(&self, origins: &[CredentialOrigin]) {
        let mut values = Vec::new();
        for origin in origins {
            match origin {
                CredentialOrigin::Variable(name) => {
                    let names = pattern(name);
                    let found = self.environment.vars().filter(|(name, _)| names.matches(name));
                    values.extend(found.map(|(_, value)| value.to_owned()));
                }
                CredentialOrigin::File(path) => {
                    values.extend(files(path).iter().filter_map(|path| sources::read(path).ok()));
                }
                _ => {}
            }
        }
        self.redactor.learn_stored(&values);
    }
}

/// Files come and are replaced without any change to the settings.
pub(crate) async fn follow_stored(gateway: Weak<Inner>) {
    loop {
        tokio::time::sleep(PERIOD).await;
        let Some(gateway) = gateway.upgrade() else { return };
        let origins = gateway.snapshot.load().credential_origins.clone();
        if origins.iter().any(|origin| matches!(origin, CredentialOrigin::File(_))) {
            let _ =
                tokio::task::spawn_blocking(move || gateway.keyring.learn_stored(&origins)).await;
        }
    }
}

impl Configuration {
    /// Of the servers' credentials, and of the variants'.
    pub(crate) fn credential_origins(&self) -> Vec<CredentialOrigin> {
        let of_variants = self.variants().variants().iter().map(|variant| &variant.credentials);
        let all = self.settings().credentials.values().chain(of_variants).flatten();
        all.map(|credential| credential.origin.clone()).collect()
    }
}

fn pattern(template: &str) -> Pattern {
    Pattern::new(&template.replace("{tenant}", "*").replace("{subject}", "*"))
}

/// Those that `template` names for some tenant and subject.
fn files(template: &Path) -> Vec<PathBuf> {
    template.iter().fold(vec![PathBuf::new()], |folders, part| {
        let written = part.to_string_lossy();
        let names = pattern(&written);
        if names.as_str() == written {
            return folders.iter().map(|folder| folder.join(part)).collect();
        }
        // No caller's name begins with a dot, once it is escaped.
        let fits =
            |name: &str| names.matches(name) && name.starts_with('.') == written.starts_with('.');
        let entries = folders.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let entries = entries.filter(|entry| entry.file_name().to_str().is_some_and(fits));
        let mut paths = entries.map(|entry| entry.path());
        let taken = paths.by_ref().take(MAX_OF_ONE_CREDENTIAL).collect();
        if paths.next().is_some() {
            warn_of_excess(template);
        }
        taken
    })
}

fn warn_of_excess(template: &Path) {
    // The files are read again and again.
    static WARNED: Once = Once::new();
    WARNED.call_once(|| {
        tracing::warn!(
            "{} names over {MAX_OF_ONE_CREDENTIAL} files. The credentials in the others are \
             redacted only once they have been fetched.",
            template.display()
        );
    });
}
