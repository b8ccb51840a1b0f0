//! The `quotas` section of the settings.

use std::time::Duration;

use gateway_policy::Pattern;
use gateway_policy::syntax::{Node, Reader};

use super::present_fields;

const KEYS: [&str; 6] = ["agent", "limit", "per", "server", "tool", "window_ms"];
const MAX_QUOTAS: usize = 64;
const MAX_WINDOW_MS: u64 = 366 * 86_400_000;
const PER: [(&str, Per); 4] = [
    ("agent", Per::Agent),
    ("subject", Per::Subject),
    ("tenant", Per::Tenant),
    ("tool", Per::Tool),
];

/// What a [`Quota`] keeps separate counts for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Per {
    /// Each bound agent or, where none is bound, each acting one.
    Agent,
    /// Each person or service.
    Subject,
    /// Each tenant.
    Tenant,
    /// Each tool of each server.
    Tool,
}

/// A limit on tool calls in a window of time.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Quota {
    /// There is a count for each combination of these.
    pub per: Vec<Per>,
    /// The most calls in one window.
    pub limit: u64,
    /// How long a window lasts.
    pub window: Duration,
    /// For the agent, the server and the tool.
    only: [Pattern; 3],
    identity: String,
}

impl Per {
    /// Its word in the settings.
    pub fn word(self) -> &'static str {
        PER.iter().find(|(_, per)| *per == self).map_or("", |(word, _)| word)
    }
}

impl Quota {
    /// Whether it counts this call.
    pub fn covers(&self, agent: &str, server: &str, tool: &str) -> bool {
        self.only.iter().zip([agent, server, tool]).all(|(pattern, name)| pattern.matches(name))
    }

    /// Text that is the same for equal quotas, wherever they stand in whichever file.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    pub(super) fn read_all(reader: &mut Reader<'_>, node: &Node) -> Vec<Self> {
        let items = reader.list(node);
        if let Some(excess) = items.get(MAX_QUOTAS) {
            let message = format!("there are more than {MAX_QUOTAS} quotas");
            reader.error(excess.offset(), message, "cover several names with one wildcard");
        }
        let mut quotas = Vec::new();
        for item in items.iter().take(MAX_QUOTAS) {
            match Self::read(reader, item) {
                Some(quota) if quotas.contains(&quota) => {
                    reader.error(item.offset(), "this quota is here twice", "remove one");
                }
                quota => quotas.extend(quota),
            }
        }
        quotas
    }

    fn read(reader: &mut Reader<'_>, node: &Node) -> Option<Self> {
        let fields = present_fields(reader, node, &KEYS);
        let field = |key| fields.iter().copied().find(|field| field.key() == key);
        let only = ["agent", "server", "tool"].map(|key| match field(key) {
            Some(field) => {
                reader.string(field).and_then(|text| reader.pattern(text, field.offset()))
            }
            None => Some(Pattern::new("*")),
        });
        let (Some(per), Some(limit), Some(window)) =
            (field("per"), field("limit"), field("window_ms"))
        else {
            let help = r#"write one like {"per": "agent", "limit": 600, "window_ms": 60000}"#;
            reader.error(node.offset(), "a quota needs `per`, `limit` and `window_ms`", help);
            return None;
        };
        let words = per.as_list().unwrap_or(std::slice::from_ref(per));
        let named: Vec<_> = words.iter().filter_map(|word| reader.choice(word, &PER)).collect();
        let per: Vec<_> =
            PER.iter().map(|(_, per)| *per).filter(|per| named.contains(per)).collect();
        let (limit, window_ms) =
            (reader.integer(limit, 1..=1 << 40), reader.integer(window, 1..=MAX_WINDOW_MS));
        let [agent, server, tool] = only;
        let (only, limit, window_ms) = ([agent?, server?, tool?], limit?, window_ms?);
        let words: Vec<_> = per.iter().map(|per| per.word()).collect();
        let patterns = only.each_ref().map(Pattern::as_str);
        let identity = serde_json::json!([words, limit, window_ms, patterns]).to_string();
        Some(Self { per, limit, window: Duration::from_millis(window_ms), only, identity })
    }
}
