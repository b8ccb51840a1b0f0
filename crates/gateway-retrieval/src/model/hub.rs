//! Downloads a model's files from Hugging Face, or a mirror of it, into a folder.

use std::error::Error;
use std::fmt;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::blocking::{Client, Response};

use super::ModelError;
use super::files::{self, CONFIG, POOLING, TOKENIZER, WEIGHTS};
use crate::limits::{MAX_MODEL_FILE_BYTES, MAX_NAME_BYTES};

const CHUNK_BYTES: usize = 256 * 1024;

/// Where models come from, and the folder that keeps them.
///
/// A model is downloaded once, at its `main` revision; from then on no network is needed.
/// Processes may share the folder: one downloads while the others wait.
#[derive(Clone)]
pub struct Hub {
    folder: PathBuf,
    endpoint: String,
    token: Option<String>,
    timeout: Duration,
    system_proxy: bool,
    offline: bool,
}

/// How far the download of one file has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The file's name.
    pub file: &'static str,
    /// Bytes received so far.
    pub bytes: u64,
    /// The file's size, if the hub gave it.
    pub total: Option<u64>,
}

impl Hub {
    /// `https://huggingface.co`, with each model kept in `folder/owner/name`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            endpoint: "https://huggingface.co".into(),
            token: None,
            timeout: Duration::from_secs(60),
            system_proxy: false,
            offline: false,
        }
    }

    /// Uses a mirror.
    #[must_use]
    pub fn with_endpoint(mut self, url: &str) -> Self {
        self.endpoint = url.trim_end_matches('/').into();
        self
    }

    /// Sends an access token, for private models. It does not follow a redirect to another host.
    #[must_use]
    pub fn with_token(mut self, token: &str) -> Self {
        self.token = Some(token.into());
        self
    }

    /// Sets how long the hub may stay silent: 60 seconds by default, and a day at most.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.min(Duration::from_hours(24));
        self
    }

    /// Honours the system's proxy settings, such as `HTTPS_PROXY`, which are otherwise not read.
    #[must_use]
    pub fn with_system_proxy(mut self) -> Self {
        self.system_proxy = true;
        self
    }

    /// Uses only the models already in the folder: nothing is requested, and nothing is written.
    #[must_use]
    pub fn offline(mut self) -> Self {
        self.offline = true;
        self
    }

    /// Downloads whatever the folder lacks of the model `owner/name`, and returns its folder.
    ///
    /// # Errors
    ///
    /// The name is malformed, the download fails, or the model is of an unsupported kind, which
    /// is found out before its weights are fetched. An [offline](Self::offline) hub names the first
    /// file that is not there.
    pub fn fetch(
        &self,
        name: &str,
        mut progress: impl FnMut(Progress) + Send,
    ) -> Result<PathBuf, ModelError> {
        let Some((owner, model)) = name.split_once('/').filter(|(a, b)| is_plain(a) && is_plain(b))
        else {
            return Err(ModelError::Name { name: name.into() });
        };
        let folder = self.folder.join(owner).join(model);
        let needed = [CONFIG, TOKENIZER, WEIGHTS].map(|file| folder.join(file));
        let Some(path) = needed.into_iter().find(|path| !path.is_file()) else {
            return Ok(folder);
        };
        if self.offline {
            return Err(ModelError::Offline { name: name.into(), path });
        }
        // The blocking client must not run on a thread of an async runtime, as the caller's may be.
        std::thread::scope(|scope| {
            let work = || self.complete(name, &folder, &mut progress);
            let worker = std::thread::Builder::new().spawn_scoped(scope, work);
            let result = worker.map_err(|error| failed(name, &error))?.join();
            result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        Ok(folder)
    }

    fn complete(
        &self,
        name: &str,
        folder: &Path,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<(), ModelError> {
        fs::create_dir_all(folder).map_err(ModelError::io(folder))?;
        let lock = File::create(folder.join(".lock")).map_err(ModelError::io(folder))?;
        lock.lock().map_err(ModelError::io(folder))?;

        let client = Client::builder().timeout(self.timeout);
        let client = if self.system_proxy { client } else { client.no_proxy() };
        let client = client.build().map_err(|error| failed(name, &error))?;
        for file in [CONFIG, POOLING, TOKENIZER, WEIGHTS] {
            if !folder.join(file).is_file() {
                let mut request =
                    client.get(format!("{}/{name}/resolve/main/{file}", self.endpoint));
                if let Some(token) = &self.token {
                    request = request.bearer_auth(token);
                }
                // Without its URL, which after a redirect can hold a signature.
                let response =
                    request.send().map_err(|error| failed(name, &error.without_url()))?;
                match response.status().as_u16() {
                    200 => save(response, name, folder, file, progress)?,
                    404 if file == POOLING => {}
                    status => return Err(ModelError::Refused { name: name.into(), file, status }),
                }
            }
            if file == CONFIG {
                // Not kept if unusable, since it may be a captive portal's page.
                files::config(folder).inspect_err(|_| drop(fs::remove_file(folder.join(file))))?;
            }
        }
        Ok(())
    }
}

/// Writes under another name first, so that a file that is there is whole.
fn save(
    mut response: Response,
    name: &str,
    folder: &Path,
    file: &'static str,
    progress: &mut dyn FnMut(Progress),
) -> Result<(), ModelError> {
    let (path, part) = (folder.join(file), folder.join(".part"));
    let mut output = File::create(&part).map_err(ModelError::io(&part))?;
    let mut state = Progress { file, bytes: 0, total: response.content_length() };
    let mut chunk = Vec::with_capacity(CHUNK_BYTES);
    loop {
        if state.bytes.max(state.total.unwrap_or(0)) > MAX_MODEL_FILE_BYTES {
            return Err(ModelError::TooLarge { path });
        }
        progress(state);
        chunk.clear();
        let read = response.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk);
        if read.map_err(|error| failed(name, &error))? == 0 {
            break;
        }
        output.write_all(&chunk).map_err(ModelError::io(&part))?;
        state.bytes += chunk.len() as u64;
    }
    output.sync_all().map_err(ModelError::io(&part))?;
    drop(output);
    fs::create_dir_all(path.parent().unwrap_or(folder))
        .and_then(|()| fs::rename(&part, &path))
        .map_err(ModelError::io(&path))
}

/// Whether half of a name is safe as a folder's name and in a URL.
fn is_plain(part: &str) -> bool {
    part.len() < MAX_NAME_BYTES
        && part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn failed(name: &str, error: &(dyn Error + 'static)) -> ModelError {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    let reason = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
    ModelError::Download { name: name.into(), reason }
}

/// Leaves out the token, and the endpoint, which can hold a password.
impl fmt::Debug for Hub {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hub").field("folder", &self.folder).finish_non_exhaustive()
    }
}
