//! The names under which a server's tools are exposed beside those of other servers.
//!
//! A name depends only on its own server and tool, so it never changes when others come and go.

use std::collections::HashMap;
use std::sync::Arc;

use gateway_config::Settings;
use gateway_proxy::{Tool, ToolList};
use parking_lot::Mutex;

/// A shortened name ends in `_` and eight hexadecimal digits.
const SUFFIX_LENGTH: usize = 9;

/// The naming of one server.
pub(crate) struct Names {
    server: String,
    /// `server__`, as written.
    prefix: String,
    /// What a name that had to be altered starts with.
    safe_prefix: String,
    /// Whether `prefix` is safe, and can be no other server's.
    plain: bool,
    max_length: usize,
    table: Mutex<Option<(Arc<ToolList>, Table)>>,
}

type Table = HashMap<String, Match>;

/// The tool that a name stands for.
#[derive(Clone)]
pub(crate) struct Match {
    pub(crate) tool: Arc<Tool>,
    /// Whether this is the listed name, not another spelling that a second server might share.
    pub(crate) listed: bool,
}

impl Names {
    pub(crate) fn new(server: &str, settings: &Settings) -> Self {
        let (separator, max_length) = (&settings.separator, settings.max_name_length);
        let prefix = format!("{server}{separator}");
        let plain = server.chars().all(is_safe) && prefix.find(separator) == Some(server.len());
        let safe_prefix = sanitized(server, max_length / 3) + separator;
        Self {
            server: server.to_owned(),
            prefix,
            safe_prefix,
            plain,
            max_length,
            table: Mutex::default(),
        }
    }

    /// The listed name of `tool`.
    pub(crate) fn exposed(&self, tool: &str) -> String {
        if self.plain
            && self.prefix.len() + tool.len() <= self.max_length
            && tool.chars().all(is_safe)
        {
            return format!("{}{tool}", self.prefix);
        }
        let room = self.max_length.saturating_sub(self.safe_prefix.len() + SUFFIX_LENGTH);
        let hash = xxhash_rust::xxh3::xxh3_64(format!("{}\0{tool}", self.server).as_bytes());
        format!("{}{}_{:08x}", self.safe_prefix, sanitized(tool, room), hash as u32)
    }

    /// Whether `name` could be one of this server's. Only the table can say that it is.
    pub(crate) fn may_own(&self, name: &str) -> bool {
        name.starts_with(&self.prefix)
            || name.starts_with(&self.safe_prefix)
            || name.strip_prefix(&self.server).is_some_and(|rest| rest.starts_with('.'))
    }

    pub(crate) fn find(&self, tools: &Arc<ToolList>, name: &str) -> Option<Match> {
        let mut cached = self.table.lock();
        cached.take_if(|(of, _)| !Arc::ptr_eq(of, tools));
        let (_, table) = cached.get_or_insert_with(|| (tools.clone(), self.build_table(tools)));
        table.get(name).cloned()
    }

    fn build_table(&self, tools: &ToolList) -> Table {
        let mut table = Table::new();
        for tool in tools.as_slice() {
            let found = |listed| Match { tool: tool.clone(), listed };
            for alias in [
                format!("{}{}", self.prefix, tool.name()),
                format!("{}.{}", self.server, tool.name()),
            ] {
                table.entry(alias).or_insert_with(|| found(false));
            }
            table.insert(self.exposed(tool.name()), found(true));
        }
        table
    }
}

/// What every client and model provider accepts in a name.
fn is_safe(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

fn sanitized(text: &str, length: usize) -> String {
    text.chars().take(length).map(|c| if is_safe(c) { c } else { '_' }).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn exposed(server: &str, tool: &str) -> String {
        Names::new(server, &Settings::default()).exposed(tool)
    }

    #[test]
    fn names_are_the_same_in_every_release() {
        assert_eq!(exposed("git", "log"), "git__log");
        assert_eq!(exposed("my.docs v2", "a/b"), "my_docs_v2__a_b_77695bcb");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn one_text_cut_at_two_places_gives_two_safe_names(text in "[ab_./é]{3,8}|[a_]{40,70}", cuts in (1..70usize, 1..70usize)) {
            let text: Vec<char> = text.chars().collect();
            let pair = |cut: usize| {
                let (server, tool) = text.split_at(1 + cut % (text.len() - 1));
                (String::from_iter(server), String::from_iter(tool))
            };
            let (one, other) = (pair(cuts.0), pair(cuts.1));
            let name = exposed(&one.0, &one.1);
            prop_assert!(name.len() <= 48 && name.chars().all(is_safe), "{name}");
            prop_assert!(Names::new(&one.0, &Settings::default()).may_own(&name));
            prop_assert_eq!(name == exposed(&other.0, &other.1), one == other);
        }
    }
}
