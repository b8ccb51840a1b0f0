//! `init` and `--init`.

mod ask;
mod wizard;

use std::fs::{self, OpenOptions};
use std::io::{self, Write as _};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context as _;
use gateway_core::FileKind;
use gateway_process::Setup;

use super::planning::{How, used_instead};

const SERVERS: &str = include_str!("../../templates/servers.jsonc");
const RULES: &str = include_str!("../../templates/rules.jsonc");
const SETTINGS: &str = include_str!("../../templates/settings.jsonc");

const NEXT_STEPS: &str = "
Next:
  agent-mcp-gateway install CLIENT   put a client's servers behind the gateway: claude-code, cursor, …
  agent-mcp-gateway tools            see what the default agent may use
  agent-mcp-gateway doctor           check the files and the servers after you edit them";

pub(crate) fn run(setup: &Setup) -> anyhow::Result<ExitCode> {
    if ask::is_possible() { wizard::run(setup) } else { templates(setup) }
}

pub(crate) fn templates(setup: &Setup) -> anyhow::Result<ExitCode> {
    let files = How::default().files(setup)?;
    let mut out = io::stdout();
    for (kind, path, template) in [
        (FileKind::Servers, &files.servers, SERVERS),
        (FileKind::Rules, &files.rules, RULES),
        (FileKind::Settings, &files.settings, SETTINGS),
    ] {
        // Only a person at a terminal can agree to lose a file.
        let question = format!("{} exists. Replace it, and lose what it holds?", path.display());
        if exists(path) && !(ask::is_possible() && ask::yes_or_no(&question, false)?) {
            writeln!(out, "kept    {}", path.display())?;
        } else {
            write(path, template)?;
            writeln!(out, "wrote   {}", path.display())?;
        }
        if let Some(other) = used_instead(setup, kind, path) {
            writeln!(out, "        but from this folder, {} is used instead", other.display())?;
        }
    }
    writeln!(out, "{NEXT_STEPS}")?;
    Ok(ExitCode::SUCCESS)
}

/// A link that leads nowhere counts.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// These files come to hold keys, so only their owner may read them.
fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let written = path.parent().map_or(Ok(()), fs::create_dir_all);
    let written = written.and_then(|()| options.open(path)?.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))
}
