//! A variable, a file and a command as sources of credentials.

use std::fs::{self, File};
use std::io::{self, Read as _};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gateway_config::{CredentialOrigin, Environment};
use gateway_policy::syntax::quoted;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::io::AsyncReadExt as _;

use super::CredentialError::{self, Missing, Unavailable};
use super::{CredentialRequest, CredentialSource, Keyring};

pub(super) const MAX_BYTES: usize = 64 * 1024;
const LINGER: Duration = Duration::from_millis(200);
const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'@');

pub(super) fn of(origin: &CredentialOrigin, keyring: &Keyring) -> Arc<dyn CredentialSource> {
    let environment = keyring.environment.clone();
    match origin.clone() {
        CredentialOrigin::Variable(name) => Arc::new(Variable { name, environment }),
        CredentialOrigin::File(path) => Arc::new(InFile(path.to_string_lossy().into_owned())),
        CredentialOrigin::Command { words, folder } => {
            Arc::new(Command { words, folder, environment })
        }
        CredentialOrigin::Source(name) if let Some(added) = keyring.added.get(&name) => {
            added.clone()
        }
        _ => Arc::new(Unknown),
    }
}

struct Unknown;

#[async_trait]
impl CredentialSource for Unknown {
    async fn fetch(&self, _: &CredentialRequest<'_>) -> Result<String, CredentialError> {
        Err(Missing("this program has no `source` of that name".into()))
    }
}

struct Variable {
    name: String,
    environment: Environment,
}

#[async_trait]
impl CredentialSource for Variable {
    async fn fetch(&self, request: &CredentialRequest<'_>) -> Result<String, CredentialError> {
        let name = filled(&self.name, request)?;
        // The name is not repeated, since people put the token itself there.
        let unset = || Missing("the variable that `env` names is not set".into());
        self.environment.var(&name).map(str::to_owned).ok_or_else(unset)
    }
}

struct InFile(String);

#[async_trait]
impl CredentialSource for InFile {
    async fn fetch(&self, request: &CredentialRequest<'_>) -> Result<String, CredentialError> {
        let path = filled(&self.0, request)?;
        let reading = tokio::task::spawn_blocking(move || match read(Path::new(&path))? {
            value if value.trim().is_empty() => Err(Missing(format!("the file {path} is empty"))),
            value => Ok(value),
        });
        reading.await.map_err(|why| Unavailable(why.to_string()))?
    }
}

pub(super) fn read(path: &Path) -> Result<String, CredentialError> {
    // Opening a pipe would wait for a writer.
    let opened = fs::metadata(path).and_then(|found| match found.is_file() {
        true => File::open(path),
        false => Err(io::Error::other("it is not a regular file")),
    });
    let (mut bytes, path) = (Vec::new(), path.display());
    match opened.and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)) {
        Ok(_) => text(&bytes).map_err(|why| Unavailable(format!("cannot read {path}: {why}"))),
        Err(why) if why.kind() == io::ErrorKind::NotFound => {
            Err(Missing(format!("there is no file {path}")))
        }
        Err(why) => Err(Unavailable(format!("cannot read {path}: {why}"))),
    }
}

struct Command {
    words: Vec<String>,
    folder: PathBuf,
    environment: Environment,
}

#[async_trait]
impl CredentialSource for Command {
    async fn fetch(&self, request: &CredentialRequest<'_>) -> Result<String, CredentialError> {
        let words = self.words.iter().map(|word| filled(word, request));
        let mut words = words.collect::<Result<Vec<_>, _>>()?.into_iter();
        let program = words.next().unwrap_or_default();
        let failed = |why: io::Error| Unavailable(format!("cannot run its command: {why}"));
        // Where a relative path would start is otherwise up to the platform.
        let mut command =
            tokio::process::Command::new(match program.contains(std::path::is_separator) {
                true => self.folder.join(program),
                false => program.into(),
            });
        command.args(words).current_dir(&self.folder).env_clear().envs(self.environment.vars());
        command.env("GATEWAY_TENANT", request.tenant.unwrap_or_default());
        command.env("GATEWAY_SUBJECT", request.subject.unwrap_or_default());
        // What it says on stderr could be a secret that we do not know yet.
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let (mut child, mut bytes) =
            (command.kill_on_drop(true).spawn().map_err(failed)?, Vec::new());
        if let Some(stdout) = child.stdout.take() {
            let mut stdout = stdout.take(MAX_BYTES as u64 + 1);
            // A password manager may leave an agent behind, which holds the pipe open.
            let ended = async { (child.wait().await, tokio::time::sleep(LINGER).await) };
            tokio::select! {
                biased;
                read = stdout.read_to_end(&mut bytes) => read.map(drop).map_err(failed)?,
                _ = ended => {}
            }
        }
        let printed = text(&bytes)?;
        match child.wait().await.map_err(failed)? {
            status if status.success() => Ok(printed),
            status => Err(Unavailable(format!(
                "its command failed ({status}); run it by hand to see why"
            ))),
        }
    }
}

fn text(bytes: &[u8]) -> Result<String, CredentialError> {
    match encoding_rs::UTF_8.decode(bytes) {
        _ if bytes.len() > MAX_BYTES => Err(too_large()),
        (_, _, true) => Err(Unavailable("it is not UTF-8 text".into())),
        (text, ..) => Ok(text.replace("\r\n", "\n")),
    }
}

pub(super) fn too_large() -> CredentialError {
    Unavailable(format!("it is over {} KiB", MAX_BYTES >> 10))
}

/// A name from a token is escaped, so that it stays one word and one part of a path, and is no flag.
fn filled(template: &str, request: &CredentialRequest<'_>) -> Result<String, CredentialError> {
    let mut text = template.to_owned();
    for (mark, name) in [("{tenant}", request.tenant), ("{subject}", request.subject)] {
        if template.contains(mark) {
            let absent = || Missing(format!("the caller has nothing to put for {}", quoted(mark)));
            let name = name.filter(|name| !name.is_empty()).ok_or_else(absent)?;
            let (lead, rest) = name.split_at(usize::from(name.starts_with(['.', '-'])));
            let escaped = utf8_percent_encode(lead, NON_ALPHANUMERIC);
            text = text.replace(
                mark,
                &String::from_iter(escaped.chain(utf8_percent_encode(rest, UNSAFE))),
            );
        }
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_word_and_one_part_of_a_path() {
        for (subject, expected) in [
            ("first.last@example.com", "first.last@example.com"),
            ("auth0|7", "auth0%7C7"),
            ("..", "%2E."),
            ("../other", "%2E.%2Fother"),
            ("--help", "%2D-help"),
            ("$(id); {tenant}", "%24%28id%29%3B%20%7Btenant%7D"),
            ("%2E.", "%252E."),
        ] {
            let request = CredentialRequest {
                server: "",
                name: "",
                tenant: Some("t"),
                subject: Some(subject),
            };
            assert_eq!(filled("{tenant}/{subject}", &request), Ok(format!("t/{expected}")));
        }
    }
}
