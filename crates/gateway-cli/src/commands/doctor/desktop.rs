//! Whether a server that starts from this shell would also start from a desktop app, which has
//! read no shell profile.

use std::collections::HashMap;

use gateway_config::{Launch, ServerEntry, ServerFile};
use gateway_core::policy::Severity;
use gateway_core::policy::syntax::quoted;
use gateway_core::{Environment, FileKind};
use gateway_process::Setup;

use super::program::{find, interpreter};
use super::report::Finding;

/// What launchd gives, or what a Linux session can be counted on to have.
const PATH: &str = match cfg!(target_os = "macos") {
    true => "/usr/bin:/bin:/usr/sbin:/sbin",
    false => "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
};
const SESSION_VARIABLES: [&str; 7] =
    ["HOME", "LANG", "LOGNAME", "SHELL", "TMPDIR", "USER", "XDG_RUNTIME_DIR"];

/// Each server's launch, as the server file reads in another environment.
#[derive(Default)]
pub(super) struct Desktop {
    with_its_path: HashMap<String, Launch>,
    with_its_variables: HashMap<String, Launch>,
}

impl Desktop {
    pub(super) fn new(setup: &Setup) -> Self {
        let file = setup.files().into_iter().find(|file| file.kind() == FileKind::Servers);
        // Windows gives every program the user's variables.
        let source = file.and_then(|file| file.read().ok()?).filter(|_| cfg!(unix));
        let Some(source) = source else { return Self::default() };
        let launches = |environment: Environment| {
            let file =
                ServerFile::parse(&source, &environment.with_var("PATH", PATH)).unwrap_or_default();
            file.servers().iter().map(|entry| (entry.name.clone(), entry.launch.clone())).collect()
        };
        let shell = &setup.environment;
        let kept = shell.vars().filter(|(name, _)| SESSION_VARIABLES.contains(name));
        let session = kept
            .fold(Environment::new(shell.cwd()), |all, (name, value)| all.with_var(name, value));
        Self { with_its_path: launches(shell.clone()), with_its_variables: launches(session) }
    }

    pub(super) fn findings(&self, entry: &ServerEntry) -> Vec<Finding> {
        self.missing_program(entry).into_iter().chain(self.missing_variable(entry)).collect()
    }

    fn missing_program(&self, entry: &ServerEntry) -> Option<Finding> {
        let (Launch::Command { program, .. }, there) =
            (&entry.launch, self.with_its_path.get(&entry.name)?)
        else {
            return None;
        };
        let file = find(program, &entry.launch)?;
        let needed = [Some(program.clone()), interpreter(&file)].into_iter().flatten();
        let missing = needed.filter(|name| find(name, there).is_none());
        let found = missing.filter_map(|name| {
            Some((find(&name, &entry.launch)?.parent()?.display().to_string(), name))
        });
        let (mut folders, names): (Vec<_>, Vec<_>) = found.unzip();
        let (name, folder) = (quoted(names.first()?), folders.first()?);
        let message =
            format!("{name} is in {folder}, which a desktop app may not have on its PATH");
        folders.dedup();
        let path = serde_json::Value::from(format!("{}:{PATH}", folders.join(":")));
        let fix = format!(
            r#"add "env": {{"PATH": {path}}} to its entry, unless your client gives the gateway this PATH, as `install` arranges"#
        );
        Some(Finding::new(Severity::Warning, "not_on_desktop_path", message, fix))
    }

    fn missing_variable(&self, entry: &ServerEntry) -> Option<Finding> {
        let Launch::Unusable(why) = self.with_its_variables.get(&entry.name)? else {
            return None;
        };
        let cause = why.cause();
        let message =
            format!("a desktop app lacks this shell's variables, and would find that {cause}");
        let fix = "set it in `env` of the gateway's own entry in that client, or use an `envFile` or a credential";
        Some(Finding::new(Severity::Note, "shell_variable", message, fix))
    }
}
