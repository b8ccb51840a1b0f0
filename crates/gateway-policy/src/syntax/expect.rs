//! Takes typed values from nodes. Each method records an error when it yields nothing.

use std::fmt::Display;
use std::ops::RangeInclusive;

use foldhash::HashMap;

use super::node::Node;
use super::reader::Reader;
use super::wording::{did_you_mean, is_invisible, listed, quoted};
use crate::Pattern;

/// Up to here, every whole number is an exact `f64`.
const MAX_EXACT_INTEGER: f64 = (1_u64 << 53) as f64;

impl Reader<'_> {
    /// The members of an object whose keys the author chooses, without remarks.
    /// A repeated key is an error.
    pub fn entries<'n>(&mut self, node: &'n Node) -> Vec<&'n Node> {
        let members = self.members(node).iter().filter(|member| !member.is_remark());
        self.without_repeats(members)
    }

    /// The members of an object whose keys must be `known`. Any other key is an error, as is a
    /// repeated one, except that `$schema`, `description` and `_comment` are skipped.
    pub fn fields<'n>(&mut self, node: &'n Node, known: &[&str]) -> Vec<&'n Node> {
        let members = self.members(node).iter().filter(|member| !member.has_remark_key());
        let (fields, unknown): (Vec<_>, Vec<_>) =
            members.partition(|member| known.contains(&member.key()));
        for member in unknown {
            if self.has_too_many_errors() {
                break;
            }
            let help = did_you_mean(member.key(), known.iter().copied())
                .unwrap_or_else(|| format!("the keys here are {}", listed(known.iter().copied())));
            self.error(member.key_offset(), format!("unknown key {}", quoted(member.key())), help);
        }
        self.without_repeats(fields.into_iter())
    }

    /// The items of a list.
    pub fn list<'n>(&mut self, node: &'n Node) -> &'n [Node] {
        let help = r#"write it in brackets, as in ["one", "two"]"#;
        self.expect(node, node.as_list(), "a list", help).unwrap_or_default()
    }

    /// A string.
    pub fn string<'n>(&mut self, node: &'n Node) -> Option<&'n str> {
        self.expect(node, node.as_str(), "a string", "write text in double quotes")
    }

    /// `true` or `false`.
    pub fn boolean(&mut self, node: &Node) -> Option<bool> {
        self.expect(node, node.as_bool(), "a boolean", "write `true` or `false`, without quotes")
    }

    /// A whole number within `range`; `1e3` and `1000.0` count.
    pub fn integer<T>(&mut self, node: &Node, range: RangeInclusive<T>) -> Option<T>
    where
        T: TryFrom<u64> + PartialOrd + Display,
    {
        let wanted = format!("a whole number from {} to {}", range.start(), range.end());
        let help = format!("write {wanted}, without quotes or a unit");
        let number = self.expect(node, node.as_f64(), "a number", &help)?;
        let is_whole = number.fract() == 0.0 && (0.0..=MAX_EXACT_INTEGER).contains(&number);
        let value = T::try_from(number as u64).ok().filter(|n| is_whole && range.contains(n));
        if value.is_none() {
            let message = format!("{} cannot be this number", node.label());
            self.error(node.offset(), message, format!("write {wanted}"));
        }
        value
    }

    /// The value that `choices` pairs with a string.
    pub fn choice<T: Clone>(&mut self, node: &Node, choices: &[(&str, T)]) -> Option<T> {
        let chosen = choices.iter().find(|(name, _)| node.as_str() == Some(name));
        if chosen.is_none() {
            let names = choices.iter().map(|(name, _)| *name);
            let message = format!("{} must be one of {}", node.label(), listed(names.clone()));
            let help = node.as_str().and_then(|text| did_you_mean(text, names));
            let help = help.unwrap_or_else(|| "write one of them in double quotes".into());
            self.error(node.offset(), message, help);
        }
        chosen.map(|(_, value)| value.clone())
    }

    /// A pattern, from a key or a string at `offset`.
    ///
    /// `[` is an error: it would be read literally, and a deny written with it would not match.
    pub fn pattern(&mut self, text: &str, offset: usize) -> Option<Pattern> {
        if text.contains('[') {
            self.error(
                offset,
                format!("{} has a `[`, but character classes are not supported", quoted(text)),
                "list each name, or use `?` for any one character and `*` for any run of them",
            );
            return None;
        }
        if text.trim() != text || text.contains(is_invisible) {
            self.warn(
                offset,
                format!("{} has a space at one end or an invisible character", quoted(text)),
                "retype it; as it stands, it matches only names that have the same",
            );
        }
        Some(Pattern::new(text))
    }

    /// Whether the file's `version` is 1 or absent. If not, its other keys are best left unread.
    pub fn has_known_version(&mut self, root: &Node) -> bool {
        let unknown = root.get("version").filter(|version| version.as_f64() != Some(1.0));
        if let Some(version) = unknown
            && self
                .expect(version, version.as_f64(), "a number", "write 1, without quotes")
                .is_some()
        {
            self.error(
                version.offset(),
                "this release reads only version 1 of this file",
                "upgrade the gateway if a newer one wrote the file; else write `\"version\": 1`",
            );
        }
        unknown.is_none()
    }

    fn members<'n>(&mut self, node: &'n Node) -> &'n [Node] {
        let help = r#"write it in braces, as in { "key": … }"#;
        self.expect(node, node.as_object(), "an object", help).unwrap_or_default()
    }

    fn without_repeats<'n>(&mut self, members: impl Iterator<Item = &'n Node>) -> Vec<&'n Node> {
        let mut first_offsets = HashMap::default();
        let is_first = |member: &&'n Node| {
            let first = *first_offsets.entry(member.key()).or_insert(member.key_offset());
            if first != member.key_offset() {
                self.error(
                    member.key_offset(),
                    format!("duplicate key {}", member.label()),
                    format!("merge it with the one on line {}", self.line(first)),
                );
            }
            first == member.key_offset()
        };
        members.filter(is_first).collect()
    }

    fn expect<T>(&mut self, node: &Node, value: Option<T>, kind: &str, help: &str) -> Option<T> {
        if value.is_none() {
            self.error(node.offset(), node.mismatch(kind), help);
        }
        value
    }
}
