//! The `cache` and `store` sections of the settings.

use std::time::Duration;

use gateway_policy::syntax::{Node, Reader};

use super::present_fields;

/// The `cache` section: the room for results in one process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheRoom {
    /// The most results.
    pub max_entries: usize,
    /// The most that they hold together.
    pub max_bytes: usize,
}

/// The `store` section: how replicas use what they share.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoreSettings {
    /// What every key begins with, if not the store's default.
    pub prefix: Option<String>,
    /// How long an answer is waited for, if not the store's default.
    pub timeout: Option<Duration>,
    /// Whether a call that a quota covers is refused while the store is away.
    pub refuse_when_away: bool,
    /// About how many audit records the store keeps. With 0 it gets none.
    pub audit_records: usize,
}

impl Default for CacheRoom {
    fn default() -> Self {
        Self { max_entries: 1024, max_bytes: 64 << 20 }
    }
}

impl Default for StoreSettings {
    fn default() -> Self {
        Self { prefix: None, timeout: None, refuse_when_away: false, audit_records: 100_000 }
    }
}

impl CacheRoom {
    pub(super) fn read(reader: &mut Reader<'_>, node: &Node) -> Option<Self> {
        let mut room = Self::default();
        for field in present_fields(reader, node, &["max_bytes", "max_entries"]) {
            match field.key() {
                "max_bytes" => room.max_bytes = reader.integer(field, 1024..=u32::MAX as usize)?,
                _ => room.max_entries = reader.integer(field, 0..=10_000_000)?,
            }
        }
        Some(room)
    }
}

impl StoreSettings {
    pub(super) fn read(reader: &mut Reader<'_>, node: &Node) -> Option<Self> {
        const KEYS: [&str; 4] = ["audit_records", "prefix", "quotas_when_away", "timeout_ms"];
        let mut store = Self::default();
        for field in present_fields(reader, node, &KEYS) {
            match field.key() {
                "audit_records" => store.audit_records = reader.integer(field, 0..=100_000_000)?,
                "prefix" => store.prefix = prefix(reader, field),
                "quotas_when_away" => {
                    let choices = [("local", false), ("refuse", true)];
                    store.refuse_when_away = reader.choice(field, &choices)?;
                }
                _ => store.timeout = reader.integer(field, 10..=60_000).map(Duration::from_millis),
            }
        }
        Some(store)
    }
}

/// Braces in it would decide which node of a cluster holds every key.
fn prefix(reader: &mut Reader<'_>, node: &Node) -> Option<String> {
    let text = reader.string(node)?;
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c));
    if is_plain && (1..=64).contains(&text.len()) {
        return Some(text.to_owned());
    }
    let help = "write 1 to 64 letters, digits, `-`, `_`, `.` and `:`";
    reader.error(node.offset(), "`prefix` cannot be this", help);
    None
}
