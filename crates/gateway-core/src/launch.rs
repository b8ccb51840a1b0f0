//! From an entry of the server file to something that can be started.

use std::path::{Path, PathBuf};

use gateway_config::{Diagnostic, Launch, ServerEntry, Severity};
use gateway_policy::syntax::quoted;
use gateway_proxy::{Endpoint, Program};

use gateway_resilience::Key;

use crate::builtin;
use crate::folder_store::name_of_file;

/// What a server takes from the file that lists it.
#[derive(Default)]
#[cfg_attr(
    not(feature = "servers"),
    expect(dead_code, reason = "only built-in servers have folders")
)]
pub(crate) struct Place {
    lineage: u32,
    /// Where its relative paths start.
    pub(crate) folder: Option<PathBuf>,
    /// A folder for it alone.
    pub(crate) state: Option<PathBuf>,
}

impl Place {
    pub(crate) fn of(server: &str, file: Option<&Path>, state_dir: Option<&Path>) -> Self {
        let name = Key::of([name_of_file(file).as_ref(), server.as_bytes()]).to_string();
        let state = state_dir.map(|state| state.join("servers").join(format!("{name:.32}")));
        Self { lineage: lineage(file), folder: file.and_then(Path::parent).map(Into::into), state }
    }
}

/// Where the server is, or why it cannot run.
pub(crate) fn endpoint(launch: &Launch, place: &Place) -> Result<Endpoint, String> {
    match launch {
        Launch::Command { program, args, env, cwd } => {
            let mut program = Program::new(program);
            (program.args, program.env, program.cwd) = (args.clone(), env.clone(), cwd.clone());
            program.lineage = place.lineage;
            Ok(Endpoint::Program(program))
        }
        #[cfg(feature = "http")]
        Launch::Remote { url, headers, sse } => {
            let mut remote = gateway_proxy::Remote::new(url);
            (remote.headers, remote.prefer_sse) = (headers.clone(), *sse);
            Ok(Endpoint::Remote(remote))
        }
        Launch::Builtin { name, options } => builtin::endpoint(name, options, place),
        Launch::Disabled => Err("its entry turns it off".to_owned()),
        Launch::Itself => Err("it is this gateway, which does not launch itself".to_owned()),
        Launch::Unusable(why) => Err(why.to_string()),
        _ => Err("this build of the gateway cannot reach that kind of server".to_owned()),
    }
}

/// What only this crate can tell about an entry: whether its built-in server exists and opens.
pub(crate) fn warning(entry: &ServerEntry, file: Option<&Path>) -> Option<Diagnostic> {
    let Launch::Builtin { name, options } = &entry.launch else { return None };
    let message = format!(
        "server {} is off: {}",
        quoted(&entry.name),
        builtin::endpoint(name, options, &Place::default()).err()?
    );
    let help = r#"a built-in server looks like {"builtin": "repo", "options": {"root": "."}}"#;
    let warning = Diagnostic::new(Severity::Warning, message, help);
    Some(file.into_iter().fold(warning, Diagnostic::with_file))
}

/// The number by which a gateway on this server file recognises its own descendants.
pub(crate) fn lineage(server_file: Option<&Path>) -> u32 {
    let Some(path) = server_file else { return 0 };
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_encoded_bytes()) as u32
}
