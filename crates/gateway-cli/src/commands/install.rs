//! `install`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use clap::builder::NonEmptyStringValueParser;
use gateway_clients::{Client, GatewayFiles, Install, Installed};
use gateway_config::{ConfigFile, FileKind};
use gateway_core::policy::syntax::quoted;
use gateway_process::Setup;

use super::planning::{How, client_parser, listed, notes_text, on_clash, print, servers_text};

#[derive(Debug, clap::Args)]
pub(crate) struct InstallArgs {
    #[command(flatten)]
    pub(crate) target: Target,
    /// The gateway's name in the client [default: gateway, or project-gateway]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    pub(crate) name: Option<String>,
    /// Replace the gateway's entry of the same name, where otherwise both are kept
    #[arg(long)]
    pub(crate) replace: bool,
    /// Leave out Claude Code's hook, which tells the gateway which sub-agent is calling
    #[arg(long)]
    pub(crate) no_hook: bool,
}

/// Which of a client's files are meant.
#[derive(Debug, clap::Args)]
pub(crate) struct Target {
    /// The client
    #[arg(value_parser = client_parser())]
    pub(crate) client: Client,
    /// The client's file, if it is not in its usual place
    #[arg(long, value_name = "FILE")]
    pub(crate) file: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) how: How,
}

impl Target {
    pub(super) fn install(&self, program: PathBuf) -> Install {
        let mut install = Install::new(self.client, program);
        (install.scope, install.file) = (self.how.scope(), self.file.clone());
        install
    }
}

/// As `install CLIENT` with no flags.
impl From<Client> for InstallArgs {
    fn from(client: Client) -> Self {
        let target = Target { client, file: None, how: How::default() };
        Self { target, name: None, replace: false, no_hook: false }
    }
}

pub(crate) fn run(setup: &Setup, args: &InstallArgs) -> anyhow::Result<ExitCode> {
    let Target { client, how, .. } = args.target;
    let mut install = args.target.install(program(setup)?);
    (install.name, install.agent) = (args.name.clone(), setup.agent.clone());
    (install.hook, install.on_clash) = (!args.no_hook, on_clash(args.replace));
    for file in setup.files().iter().filter(|file| file.is_named()) {
        if matches!(file.kind(), FileKind::Lock | FileKind::Variants) {
            install
                .arguments
                .extend([file.kind().flag().into(), file.place().display().to_string()]);
        }
    }
    let mut plan = how.plan(setup)?;
    let installed = plan.install(&install)?;
    let files = plan.files().clone();
    let changes = how.finish(plan)?;

    let mut notes = installed.notes.clone();
    notes.extend(how.remarks(setup, &files));
    if !installed.copied_variables.is_empty() {
        let names = listed(&installed.copied_variables);
        notes.push(format!(
            "{client} may lack this shell's variables, so its file gets the value of {names}. Install again when one changes."
        ));
    }
    if let Some(agents) = &installed.hooked_agents {
        let others = Vec::from_iter(agents.iter().filter(|it| **it != installed.agent).cloned());
        let exception = match others.is_empty() {
            true => String::new(),
            false => format!(", unless it is one of {}", listed(&others)),
        };
        notes.push(format!(
            "The hook gives a sub-agent the rules of {}{exception}. Install again after you add an agent.",
            quoted(&installed.agent)
        ));
    }
    let next = match how.dry_run {
        true => "Nothing was written.\n".to_owned(),
        false => format!(
            "Restart {client}. `{}` checks the servers, and `uninstall` undoes this.\n",
            doctor_command(setup, &files, &install.arguments)
        ),
    };
    let servers = servers_text(&installed.places, "moved");
    print(&[servers, changes, notes_text(&notes), prompt(&installed), next])?;
    Ok(ExitCode::SUCCESS)
}

/// Names each file that a bare `doctor` would not find from this folder.
fn doctor_command(setup: &Setup, files: &GatewayFiles, arguments: &[String]) -> String {
    let mut words = vec!["agent-mcp-gateway".to_owned(), "doctor".to_owned()];
    for (kind, path) in files.all() {
        if ConfigFile::locate(kind, None, &setup.environment).path().is_none_or(|it| it != path) {
            words.extend([kind.flag().to_owned(), path.display().to_string()]);
        }
    }
    words.extend_from_slice(arguments);
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "))
}

/// A link on the PATH outlives an upgrade, where the versioned file that it leads to may not.
fn program(setup: &Setup) -> anyhow::Result<PathBuf> {
    let environment = &setup.environment;
    let running = environment.executable().context("cannot tell where this program is")?;
    let linked = which::which_in("agent-mcp-gateway", environment.var("PATH"), environment.cwd());
    let is_this = |link: &PathBuf| link.canonicalize().ok() == running.canonicalize().ok();
    Ok(linked.ok().filter(|link| link.is_absolute() && is_this(link)).unwrap_or(running.into()))
}

fn prompt(installed: &Installed) -> String {
    let identity = match installed.needs_agent_id {
        true => {
            format!("Pass agent_id: \"{}\" in every call, and never another name.", installed.agent)
        }
        false => "Leave agent_id out.".to_owned(),
    };
    format!(
        "Put these lines in the agent's prompt:

  Your outside tools are behind the gateway. Find them with search_tools, and run them with
  execute_read_tool if they are read-only, else with execute_tool.
  {identity}
  DENIED_BY_POLICY is final. Do not look for another way to do the same thing; say what you
  needed, and why.
"
    )
}
