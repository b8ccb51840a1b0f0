//! What an installation leaves to the user.

use std::collections::HashSet;

use gateway_policy::syntax::quoted;

use super::{Install, Installed};
use crate::import::{is_off, safe_name};
use crate::json::Json;
use crate::{Client, Error, Imported, Outcome, Place, Plan, Scope};

impl Plan {
    /// A client's switch or filter holds only if its agent lacks the same server's other entries.
    fn shared_variants(
        &self,
        moved: &[&Imported],
        servers: &Json,
        (agent, refused): (&str, &HashSet<String>),
    ) -> Vec<String> {
        let mut notes = Vec::new();
        for server in moved {
            let (stem, own) = (safe_name(&server.original_name), servers.at(&[&server.name]));
            let is_kin = |name: &str| {
                name.strip_prefix(&stem).is_some_and(|it| it.is_empty() || it.starts_with('-'))
            };
            for (name, entry) in servers.members().filter(|(name, _)| is_kin(name)) {
                // A client that had both loses nothing.
                if moved.iter().all(|it| it.name != name)
                    && self
                        .differences(entry, own)
                        .is_some_and(|it| !it.values && it.reach.is_some())
                    && !refused.contains(name)
                {
                    notes.push(format!(
                        "The agent {} may use both {} and {}, one server with different switches or filters, so each of its clients has the wider one. To keep them apart, install each client with an --agent of its own.",
                        quoted(agent),
                        quoted(name),
                        quoted(&server.name)
                    ));
                }
            }
        }
        notes
    }

    pub(super) fn add_warnings(
        &self,
        install: &Install,
        report: &mut Installed,
    ) -> Result<(), Error> {
        let (client, servers) = (install.client, self.servers()?.1);
        let moved = report
            .places
            .iter()
            .flat_map(|(_, servers)| servers)
            .filter(|it| it.is_behind_gateway());
        let moved: Vec<_> = moved.collect();
        let names = Vec::from_iter(servers.members().map(|(name, _)| name));
        let refused = HashSet::from_iter(self.refused(&report.agent, &names)?);
        report.notes.extend(self.shared_variants(&moved, &servers, (&report.agent, &refused)));
        report.notes.extend(how_to_replace(&moved, report));
        let moved: Vec<_> = moved.iter().map(|server| server.name.as_str()).collect();
        let on = servers.members().filter(|(_, entry)| entry.is_object() && !is_off(entry));
        let (mut others, mut rootless) = (Vec::new(), Vec::new());
        for (name, entry) in on {
            if !refused.contains(name) {
                others.extend((!moved.contains(&name)).then(|| quoted(name)));
                let has_root =
                    matches!(entry.at(&["builtin"]).as_str(), Some("repo" | "kb" | "terminal"));
                rootless.extend(
                    (has_root && entry.at(&["options", "root"]).is_null()).then(|| quoted(name)),
                );
            }
        }
        if !others.is_empty() {
            report
                .notes
                .push(format!("Through the gateway, {client} also has {}.", others.join(", ")));
        }
        if !rootless.is_empty() && !client.runs_in_a_terminal() {
            report.notes.push(format!(
                "Set `options.root` for {}: without it, the root is the folder that {client} starts the gateway in, and / and your home folder are refused.",
                rootless.join(", ")
            ));
        }
        if client == Client::Cursor && !moved.is_empty() {
            report.notes.push("Cursor keeps its switches for servers and tools outside its file, so they are not carried over.".into());
        }
        if install.scope == Scope::User && install.file.is_none() {
            let count =
                |place: &Place| place.server_names(&self.environment).map_or(0, |it| it.len());
            for place in client
                .places(Scope::User, &self.environment)
                .iter()
                .filter(|it| it.is_foreign && count(it) > 0)
            {
                report.notes.push(format!(
                    "The servers in {} stay, as that file is not only yours and {client}'s.",
                    place.path.display()
                ));
            }
            if client.places(Scope::Project, &self.environment).iter().any(|it| count(it) > 0) {
                report
                    .notes
                    .push("This project has servers of its own, which --project moves.".into());
            }
        }
        report.notes.dedup();
        Ok(())
    }
}

/// `--replace` finds nothing to take once the entries have left the client's file.
fn how_to_replace(moved: &[&Imported], report: &Installed) -> Option<String> {
    let offered = moved.iter().filter(|it| it.is_replaceable);
    offered.clone().next()?;
    let added = offered.filter(|it| it.outcome == Outcome::Added).map(|it| quoted(&it.name));
    let tidy = match Vec::from_iter(added).join(", ") {
        names if names.is_empty() => names,
        names => format!(" Then delete {names} from the gateway's servers and rules."),
    };
    let agent = if report.is_bound { format!(" --agent {}", report.agent) } else { String::new() };
    Some(format!(
        "To replace after the servers have moved, run `uninstall`, and install again with --replace{agent}.{tidy}"
    ))
}
