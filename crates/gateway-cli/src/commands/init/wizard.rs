//! `init` on a terminal. It adds to files that exist, and writes nothing before its last question
//! about them.

use std::collections::BTreeSet;
use std::io::{self, Write as _};
use std::path::Path;
use std::process::ExitCode;

use gateway_clients::{Client, Imported, OnClash, Place, Plan, Scope};
use gateway_config::{ConfigFile, Environment, FileKind, ServerFile};
use gateway_core::policy::syntax::quoted;
use gateway_process::Setup;

use super::{NEXT_STEPS, SERVERS, SETTINGS, ask, exists, write};
use crate::commands::planning::{How, listed, notes_text, print, servers_text};
use crate::commands::{install, printable};

const DEFAULT_AGENT: &str = "default";
/// The one server in [`SERVERS`].
const TEMPLATE_SERVER: &str = "repo";

pub(super) fn run(setup: &Setup) -> anyhow::Result<ExitCode> {
    let (environment, how) = (&setup.environment, How::default());
    let mut plan = how.plan(setup)?;
    let files = plan.files().clone();
    // Broken rules stop it here, and not as a complaint about an answer.
    plan.refused(DEFAULT_AGENT, &[])?;
    let (clients, lists) = take_servers(environment, &mut plan)?;

    let imported =
        lists.iter().flat_map(|(_, servers)| servers).filter(|it| it.is_behind_gateway());
    let mut granted = BTreeSet::from_iter(imported.map(|server| server.name.clone()));
    if granted.is_empty() && !exists(&files.servers) {
        say("You start with the built-in server `repo`, which reads the current project.")?;
        granted.insert(TEMPLATE_SERVER.into());
    }
    let mut servers = present_servers(&files.servers, environment)?;
    servers.extend(granted.iter().cloned());
    let (servers, has_rules) = (Vec::from_iter(servers), exists(&files.rules));
    let granted = if has_rules { Vec::from_iter(granted) } else { servers.clone() };
    if !granted.is_empty() || !has_rules {
        say(&format!("The agent `default`, for calls that name none, gets {}.", listed(&granted)))?;
        plan.allow(DEFAULT_AGENT, &Vec::from_iter(granted.iter().map(String::as_str)))?;
    }
    let mut notes = add_agents(setup, &servers, &mut plan)?;

    let folder = files.rules.parent().unwrap_or(&files.rules).display();
    let question = match plan.changes().iter().any(|change| change.backup.is_some()) {
        true => format!("Add this to the files in {folder}? They are backed up first."),
        false => format!("Write the files to {folder}?"),
    };
    say("")?;
    if !ask::yes_or_no(&question, true)? {
        say("Nothing was written.")?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut changes = how.finish(plan)?;
    for (path, template) in [(&files.servers, SERVERS), (&files.settings, SETTINGS)] {
        if !exists(path) {
            write(path, template)?;
            changes += &format!("created {}\n", path.display());
        }
    }
    notes.extend(how.remarks(setup, &files));
    print(&[servers_text(&lists, "added"), changes, notes_text(&notes)])?;

    for client in clients {
        say("")?;
        if ask::yes_or_no(
            &format!("Have {client} use the gateway now? `uninstall` undoes that."),
            true,
        )? {
            install::run(setup, &client.into())?;
        }
    }
    writeln!(io::stdout(), "{NEXT_STEPS}")?;
    Ok(ExitCode::SUCCESS)
}

type Lists = Vec<(Place, Vec<Imported>)>;

/// Also gives the clients to offer an installation for: all but those that keep their servers.
fn take_servers(
    environment: &Environment,
    plan: &mut Plan,
) -> anyhow::Result<(Vec<Client>, Lists)> {
    let found = Vec::from_iter(Client::ALL.iter().filter(|it| it.is_installed(environment)));
    if found.is_empty() {
        say("No MCP client was found in your home folder.")?;
    }
    let (mut clients, mut lists) = (Vec::new(), Vec::new());
    for &client in found {
        let places = client.places(Scope::User, environment);
        let names = places.iter().map(|place| place.server_names(environment));
        let names = match names.collect::<Result<Vec<_>, _>>() {
            Ok(names) => names.concat(),
            Err(why) => {
                writeln!(
                    io::stderr(),
                    "{client} is left out, since its file cannot be read.\n{why}"
                )?;
                continue;
            }
        };
        let question = format!("{client} has {}. Put them behind the gateway?", listed(&names));
        if names.is_empty() {
            say(&format!("{client} has no servers of its own."))?;
        } else if ask::yes_or_no(&question, true)? {
            for place in places {
                let servers = plan.import(&place, OnClash::KeepBoth)?;
                lists.push((place, servers));
            }
        } else {
            continue;
        }
        clients.push(client);
    }
    Ok((clients, lists))
}

fn present_servers(path: &Path, environment: &Environment) -> anyhow::Result<BTreeSet<String>> {
    if !path.exists() {
        return Ok(BTreeSet::new());
    }
    let file = ConfigFile::at(FileKind::Servers, path, environment);
    let file = file.read()?.map(|source| ServerFile::parse(&source, environment)).transpose()?;
    Ok(file.iter().flat_map(ServerFile::servers).map(|server| server.name.clone()).collect())
}

/// Returns a note for each agent from which a deny keeps a server that was chosen.
fn add_agents(setup: &Setup, servers: &[String], plan: &mut Plan) -> anyhow::Result<Vec<String>> {
    say("")?;
    let question = "Agents with rules of their own, such as researcher, reviewer [none]:";
    let agents = ask::until(question, |answer| {
        let mut trial = How::default().plan(setup).map_err(|why| why.to_string())?;
        let names = ask::words(answer).filter(|_| !answer.eq_ignore_ascii_case("none"));
        let checked = names.map(|name| match trial.allow(name, &[]) {
            Ok(_) => Ok(name.to_owned()),
            Err(_) => {
                Err(format!("{} is no name: use letters, digits, _, - and dots.", quoted(name)))
            }
        });
        checked.collect::<Result<Vec<_>, _>>()
    })?;
    if !agents.is_empty() {
        for (server, number) in servers.iter().zip(1..) {
            say(&format!("{number:4}  {server}"))?;
        }
    }
    let mut notes = Vec::new();
    for agent in agents {
        let question = format!("Servers for {}, by number or name, or all [none]:", quoted(&agent));
        let chosen = ask::until(&question, |answer| choose(answer, servers))?;
        let denied = plan.allow(&agent, &chosen)?;
        if !denied.is_empty() {
            notes.push(format!("The rules still deny {} to {}.", listed(&denied), quoted(&agent)));
        }
    }
    Ok(notes)
}

fn choose<'s>(answer: &str, servers: &'s [String]) -> Result<Vec<&'s str>, String> {
    let mut chosen = Vec::new();
    for word in ask::words(answer) {
        let by_number = || servers.get(word.parse::<usize>().ok()?.checked_sub(1)?);
        match (servers.iter().find(|name| *name == word).or_else(by_number), word) {
            (Some(server), _) => chosen.push(server),
            (None, "all") => chosen.extend(servers),
            (None, "none") => {}
            (None, _) => return Err(format!("{} is not in the list.", quoted(word))),
        }
    }
    Ok(servers.iter().filter(|it| chosen.contains(it)).map(String::as_str).collect())
}

fn say(line: &str) -> io::Result<()> {
    writeln!(io::stderr(), "{}", printable(line))
}
