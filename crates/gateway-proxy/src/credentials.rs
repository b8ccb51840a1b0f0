//! Secrets that a server is given when it starts.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// Values by name. A [`Program`](crate::Program) gets them as variables, a URL as headers, and a
/// [`Backend`](crate::Backend) as they are. `Debug` shows only the names.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Credentials(Arc<BTreeMap<String, String>>);

impl Credentials {
    /// The value of this name.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Each name with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// `pairs`, then these. The last of a name counts, for variables and for headers.
    pub(crate) fn after(&self, pairs: &[(String, String)]) -> Vec<(String, String)> {
        pairs.iter().cloned().chain(BTreeMap::clone(&self.0)).collect()
    }
}

impl FromIterator<(String, String)> for Credentials {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        Self(Arc::new(pairs.into_iter().collect()))
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// Where one server's [`Credentials`] come from.
#[async_trait::async_trait]
pub trait CredentialSupply: fmt::Debug + Send + Sync + 'static {
    /// Runs before each start. The error says what is lacking, and is shown.
    async fn fetch(&self) -> Result<Credentials, String>;

    /// Returns once `current` should no longer be used. The server is then started again.
    async fn outdated(&self, _current: &Credentials) -> Outdated {
        std::future::pending().await
    }
}

/// What has become of a server's [`Credentials`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outdated {
    /// There are newer ones. Calls in flight have five minutes to finish with the old.
    Replaced,
    /// They may not be used any more, so calls in flight are interrupted.
    Withdrawn,
}
