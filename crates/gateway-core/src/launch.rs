//! From an entry of the server file to something that can be started.

use std::path::Path;

use gateway_config::{Diagnostic, Launch, ServerEntry, Severity};
use gateway_policy::syntax::quoted;
use gateway_proxy::{Endpoint, Program};

/// Where the server is, or why it cannot run.
pub(crate) fn endpoint(launch: &Launch, lineage: u32) -> Result<Endpoint, String> {
    match launch {
        Launch::Command { program, args, env, cwd } => {
            let mut program = Program::new(program);
            (program.args, program.env, program.cwd) = (args.clone(), env.clone(), cwd.clone());
            program.lineage = lineage;
            Ok(Endpoint::Program(program))
        }
        #[cfg(feature = "http")]
        Launch::Remote { url, headers, sse } => {
            let mut remote = gateway_proxy::Remote::new(url);
            (remote.headers, remote.prefer_sse) = (headers.clone(), *sse);
            Ok(Endpoint::Remote(remote))
        }
        Launch::Builtin { name, options } => builtin(name, options),
        Launch::Disabled => Err("its entry turns it off".to_owned()),
        Launch::Itself => Err("it is this gateway, which does not launch itself".to_owned()),
        Launch::Unusable { reason } => Err(reason.clone()),
        _ => Err("this build of the gateway cannot reach that kind of server".to_owned()),
    }
}

fn builtin(name: &str, options: &serde_json::Value) -> Result<Endpoint, String> {
    match name {
        // Desktop clients start us in `/`, and nobody means to offer the whole disk by omission.
        "repo" if options.get("root").is_none() && started_at_the_root() => {
            Err("the gateway was started at the top of the disk, so `options` must give a `root`"
                .to_owned())
        }
        #[cfg(feature = "repo")]
        "repo" => gateway_servers::repo::Repo::from_options(options)
            .map(Endpoint::handler)
            .map_err(|error| error.to_string()),
        _ => Err(format!("there is no built-in server named {}, only `repo`", quoted(name))),
    }
}

fn started_at_the_root() -> bool {
    std::env::current_dir().is_ok_and(|folder| folder.parent().is_none())
}

/// What only this crate can tell about an entry: whether its built-in server exists and opens.
pub(crate) fn warning(entry: &ServerEntry, file: Option<&Path>) -> Option<Diagnostic> {
    let Launch::Builtin { name, options } = &entry.launch else { return None };
    let message =
        format!("server {} is off: {}", quoted(&entry.name), builtin(name, options).err()?);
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
