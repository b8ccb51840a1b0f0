//! `import`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use gateway_clients::{Client, Place};
use gateway_config::Environment;
use gateway_core::policy::syntax::quoted;
use gateway_process::Setup;

use super::planning::{How, client_parser, listed, notes_text, on_clash, print, servers_text};

#[derive(Debug, Default, clap::Args)]
pub(crate) struct ImportArgs {
    /// A client, such as cursor, or a file [default: every client that is found]
    #[arg(value_name = "CLIENT|FILE")]
    pub(crate) sources: Vec<String>,
    /// Whose file it is, where its path does not tell
    #[arg(long, value_name = "CLIENT", value_parser = client_parser(), requires = "sources")]
    pub(crate) dialect: Option<Client>,
    /// Replace the gateway's entry of the same name, where otherwise both are kept
    #[arg(long)]
    pub(crate) replace: bool,
    #[command(flatten)]
    pub(crate) how: How,
}

/// Grants the servers to `--agent`, or to `default` in rules that it has to create.
pub(crate) fn run(setup: &Setup, args: &ImportArgs) -> anyhow::Result<ExitCode> {
    let mut plan = args.how.plan(setup)?;
    let mut lists = Vec::new();
    for place in places(&setup.environment, args)? {
        let servers = plan.import(&place, on_clash(args.replace))?;
        lists.push((place, servers));
    }
    let all = lists.iter().flat_map(|(_, servers)| servers);
    if all.clone().next().is_none() {
        let files = lists.iter().map(|(place, _)| format!("\n  {}", place.path().display()));
        bail!(
            "No servers were found. Name a client's file. Looked in:{}",
            String::from_iter(files)
        );
    }
    let imported: Vec<_> = all.filter(|server| server.is_behind_gateway()).collect();
    let names: Vec<_> = imported.iter().map(|server| server.name.as_str()).collect();
    let is_new = !plan.files().rules.exists() && !names.is_empty();
    let agent = setup.agent.as_deref().or(setup.default_agent()).unwrap_or("default");
    let (refused, fix) = match setup.agent.is_some() || is_new {
        true => (plan.allow(agent, &names)?, "the rules deny that".to_owned()),
        false => (plan.refused(agent, &names)?, format!("run this again with --agent {agent}")),
    };

    let mut notes = Vec::new();
    if !refused.is_empty() {
        notes.push(format!("The agent {} may not use {}: {fix}.", quoted(agent), listed(&refused)));
    }
    for server in imported.iter().filter(|server| !server.is_off) {
        let unset = server.variables.iter().filter(|name| setup.environment.var(name).is_none());
        for name in unset {
            let role = match server.stand_ins.contains_key(name) {
                true => ", which stands for a value that the client filled in",
                false => "",
            };
            notes.push(format!("{} is off until you set {name}{role}.", quoted(&server.name)));
        }
    }
    let files = plan.files().clone();
    let changes = args.how.finish(plan)?;
    notes.extend(args.how.remarks(setup, &files));
    print(&[servers_text(&lists, "added"), changes, notes_text(&notes)])?;
    Ok(ExitCode::SUCCESS)
}

fn places(environment: &Environment, args: &ImportArgs) -> anyhow::Result<Vec<Place>> {
    let of = |client: &Client| client.places(args.how.scope(), environment);
    let mut places = Vec::new();
    if args.sources.is_empty() {
        places.extend(Client::ALL.iter().flat_map(of));
    }
    for source in &args.sources {
        if let Some(client) = Client::from_id(source) {
            ensure!(!of(&client).is_empty(), "{client} has no such file. Name one by its path.");
            places.extend(of(&client));
            continue;
        }
        let path = environment.expand_path(Path::new(source));
        let clients = Vec::from_iter(Client::ALL.iter().map(|client| client.id())).join(", ");
        ensure!(path.exists(), "{} is no file, and none of {clients}.", quoted(source));
        places.push(Place::of_file(&path, args.dialect, environment)?);
    }
    Ok(places)
}
