//! An entry's own choice of tools.

use gateway_policy::Pattern;
use gateway_policy::syntax::{Node, Reader, quoted};

use super::fields::{Fields, Problem, items, string, switch};

const INCLUDE_KEYS: [&str; 4] = ["includeTools", "enabledTools", "enabled_tools", "tools"];
const EXCLUDE_KEYS: [&str; 3] = ["disabledTools", "excludeTools", "disabled_tools"];

/// Which of a server's tools its entry lets through. The default lets all through.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct ToolFilter {
    /// A tool must be on every one of these lists.
    included: Vec<Vec<Pattern>>,
    excluded: Vec<Pattern>,
}

impl ToolFilter {
    /// Whether `tool` may be listed and called. Exclusion wins.
    pub fn allows(&self, tool: &str) -> bool {
        let lists = |patterns: &Vec<Pattern>| patterns.iter().any(|pattern| pattern.matches(tool));
        self.included.iter().all(lists) && !lists(&self.excluded)
    }

    /// A filter that cannot be read turns the server off: ignoring it would widen access.
    pub(super) fn read(fields: Fields<'_>, reader: &mut Reader<'_>) -> Result<Self, Problem> {
        let mut filter = Self::default();
        for node in EXCLUDE_KEYS.iter().filter_map(|key| fields.get(key)) {
            filter.excluded.extend(patterns(node)?);
        }
        for node in INCLUDE_KEYS.iter().filter_map(|key| fields.get(key)) {
            if let ("tools", Some(transforms)) = (node.key(), node.as_object()) {
                transforms.iter().try_for_each(|tool| filter.read_transform(tool, reader))?;
                continue;
            }
            let included = patterns(node)?;
            if included.is_empty() {
                let message = format!("the empty {} hides every tool", quoted(node.key()));
                reader.warn(node.offset(), message, "remove the key to offer them all");
            }
            filter.included.push(included);
        }
        Ok(filter)
    }

    /// Reads `"name": {"enabled": false}` as FastMCP writes it, or `"name": false`.
    fn read_transform(&mut self, tool: &Node, reader: &mut Reader<'_>) -> Result<(), Problem> {
        if tool.is_null() || tool.is_remark() {
            return Ok(());
        }
        let enabled = if tool.as_object().is_some() { tool.get("enabled") } else { Some(tool) };
        if switch(enabled)? == Some(false) {
            self.excluded.push(Pattern::new(tool.key()));
            return Ok(());
        }
        let changes = tool.as_object().unwrap_or_default().iter();
        for change in changes.filter(|change| change.key() != "enabled" && !change.is_null()) {
            reader.warn(
                change.key_offset(),
                format!(
                    "{} is not applied to the tool {}",
                    quoted(change.key()),
                    quoted(tool.key())
                ),
                "only `enabled` is; the tool keeps its own name and arguments, in the rules too",
            );
        }
        Ok(())
    }
}

fn patterns(node: &Node) -> Result<Vec<Pattern>, Problem> {
    let names = match node.as_str() {
        Some("*") => std::slice::from_ref(node),
        _ => items(Some(node))?,
    };
    names.iter().map(|name| string(name).map(Pattern::new)).collect()
}
