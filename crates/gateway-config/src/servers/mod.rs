//! The server file, in the dialects of the common MCP clients.

mod child_env;
mod entry;
mod fields;
mod filter;
mod itself;
mod launch;
mod lint;
mod model;
mod oauth;
pub(crate) mod options;
mod remote;

use std::collections::{HashMap, HashSet};

use entry::EntryReader;
use fields::Fields;
pub(crate) use fields::Problem;
pub use filter::ToolFilter;
use gateway_policy::syntax::{Node, Reader, did_you_mean, quoted};
use gateway_policy::{Diagnostic, Diagnostics};
pub use model::{Launch, ServerEntry, Unusable};
pub use oauth::OAuth;

use crate::secrets::Secrets;
use crate::variables::Variables;
use crate::{Environment, Secret, Source};

/// The most servers in one file.
const MAX_SERVERS: usize = 4096;

/// The content of `.mcp.json`. The default lists no server.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ServerFile {
    servers: Vec<ServerEntry>,
    secrets: Vec<Secret>,
    warnings: Vec<Diagnostic>,
}

impl ServerFile {
    /// Reads every entry, expanding variables and loading each `envFile`.
    ///
    /// An entry that is well formed but cannot work here becomes [`Launch::Unusable`], with a
    /// warning, and leaves the others alone.
    ///
    /// # Errors
    ///
    /// A syntax error, or every malformed entry, each with its line and a suggestion.
    pub fn parse(source: &Source, environment: &Environment) -> Result<Self, Diagnostics> {
        let mut reader = source.reader();
        let root = reader.parse()?;
        let switches = Switches::read(&mut reader, &root);
        let mut variables = Variables::new(source, environment);
        let (mut servers, mut secrets) = (Vec::new(), Secrets::default());
        for node in entries(&mut reader, &root) {
            let mut entry = EntryReader {
                fields: Fields::new(node),
                reader: &mut reader,
                variables: &mut variables,
                file: source.path(),
                secrets: Secrets::default(),
            };
            servers.push(entry.read(switches.turn_off(node.key())));
            secrets.0.extend(entry.secrets.0);
        }
        Ok(Self { servers, secrets: secrets.0.into_iter().collect(), warnings: reader.finish()? })
    }

    /// Every entry, usable or not, in file order.
    pub fn servers(&self) -> &[ServerEntry] {
        &self.servers
    }

    /// The secrets that the entries pass to their servers, each once.
    pub fn secrets(&self) -> &[Secret] {
        &self.secrets
    }

    /// Entries that are off, and keys that do not do what was probably meant.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }
}

/// The entries to read. Of two with one name the last counts, in the place of the first.
fn entries<'n>(reader: &mut Reader<'_>, root: &'n Node) -> Vec<&'n Node> {
    let (mut entries, mut positions) = (Vec::new(), HashMap::new());
    for node in server_map(reader, root) {
        if node.is_remark() || (node.key().starts_with("//") && node.as_object().is_none()) {
            continue;
        }
        let position = *positions.entry(node.key()).or_insert(entries.len());
        if let Some(earlier) = entries.get_mut(position) {
            lint::repeated_key(reader, std::mem::replace(earlier, node), node);
        } else if position < MAX_SERVERS {
            entries.push(node);
        } else {
            let message = format!("the file lists more than {MAX_SERVERS} servers");
            reader.error(node.key_offset(), message, "split them between gateways");
            break;
        }
    }
    entries.retain(|node| !node.is_null());
    entries
}

fn server_map<'n>(reader: &mut Reader<'_>, root: &'n Node) -> &'n [Node] {
    const SHAPE: &str = r#"write { "mcpServers": { "NAME": { "command": "…" } } }"#;
    let Some(members) = root.as_object() else {
        reader.error(root.offset(), root.mismatch("an object"), SHAPE);
        return &[];
    };
    let is_map = |member: &&Node| matches!(member.key(), "mcpServers" | "servers");
    let Some(map) = root.get("mcpServers").or_else(|| root.get("servers")) else {
        if !members.iter().any(|member| is_map(&member)) {
            let misspelt = members.iter().find_map(|member| {
                Some((member.key_offset(), did_you_mean(member.key(), ["mcpServers", "servers"])?))
            });
            let (offset, help) = misspelt.unwrap_or_else(|| (root.offset(), SHAPE.into()));
            reader.error(offset, "the file has no `mcpServers`", help);
        }
        return &[];
    };
    for other in members.iter().filter(is_map).filter(|other| other.offset() != map.offset()) {
        let (ignored, line) = (quoted(other.key()), reader.line(map.key_offset()));
        let message = format!("this {ignored} is ignored, for the servers are on line {line}");
        reader.warn(other.key_offset(), message, "move its entries there");
    }
    if map.as_object().is_none() && !fields::is_empty_collection(map) {
        reader.error(map.offset(), map.mismatch("an object"), SHAPE);
    }
    map.as_object().unwrap_or_default()
}

/// The lists by which Claude Code and Gemini CLI turn servers off from outside their entries.
struct Switches<'n> {
    excluded: HashSet<&'n str>,
    allowed: Option<HashSet<&'n str>>,
}

impl<'n> Switches<'n> {
    /// A list that cannot be read is an error: ignoring it would turn its servers on.
    fn read(reader: &mut Reader<'_>, root: &'n Node) -> Self {
        let mut names = |list: Option<&'n Node>| {
            let list = list?;
            let items = if fields::is_empty_collection(list) { &[] } else { reader.list(list) };
            Some(items.iter().filter_map(|name| reader.string(name)).collect::<HashSet<_>>())
        };
        let gemini = |key| root.get("mcp")?.get(key);
        let excluded = [
            root.get("disabledMcpServers"),
            root.get("disabledMcpjsonServers"),
            gemini("excluded"),
        ];
        Self {
            excluded: excluded.into_iter().filter_map(&mut names).flatten().collect(),
            allowed: names(gemini("allowed")),
        }
    }

    fn turn_off(&self, name: &str) -> bool {
        self.excluded.contains(name) || self.allowed.as_ref().is_some_and(|on| !on.contains(name))
    }
}
