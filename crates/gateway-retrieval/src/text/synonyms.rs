//! Synonym groups, and the trie that finds their phrases in a run of tokens.

use foldhash::HashMap;

use super::{Term, Token, TokenKind, Vocabulary, is_ideograph};

const BUILT_IN: [&str; 2] =
    [include_str!("synonyms/actions.txt"), include_str!("synonyms/things.txt")];

/// How closely a built-in word stands for its group, where the usual word is 1.
const OTHER_TARGET: f32 = 0.7;
const CHINESE_TARGET: f32 = 0.6;
/// How surely a hint means its group, where any other member is 1.
const HINT: f32 = 0.5;

/// A word or phrase that belongs to at least one group.
#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) term: Term,
    /// Each group, with how surely the entry means it.
    groups: Vec<(usize, f32)>,
}

/// What a group's members lead to.
#[derive(Debug)]
pub(crate) struct Group {
    /// The usual word first, each with how closely it stands for the group.
    pub(crate) targets: Vec<(Term, f32)>,
    /// The first target, as written.
    pub(crate) label: Box<str>,
    /// The caller wrote this group, so it is trusted more than a general one.
    pub(crate) custom: bool,
}

struct Member<'a> {
    text: &'a str,
    sureness: f32,
    /// `None` if the group does not lead to it.
    closeness: Option<f32>,
}

#[derive(Debug, Default)]
pub(crate) struct Synonyms {
    /// From a node and the next term to a node. The root is 0.
    edges: HashMap<(usize, Term), usize>,
    entries: HashMap<usize, Entry>,
    groups: Vec<Group>,
}

impl Synonyms {
    pub(crate) fn new(custom: &[Vec<String>], vocabulary: &mut Vocabulary) -> Self {
        let mut synonyms = Self::default();
        let lines = BUILT_IN.iter().flat_map(|file| file.lines());
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            synonyms.add(members(line), false, vocabulary);
        }
        for group in custom {
            let members =
                group.iter().map(|text| Member { text, sureness: 1.0, closeness: Some(1.0) });
            synonyms.add(members, true, vocabulary);
        }
        synonyms
    }

    fn add<'a>(
        &mut self,
        members: impl Iterator<Item = Member<'a>>,
        custom: bool,
        vocabulary: &mut Vocabulary,
    ) {
        let mut group = Group { targets: Vec::new(), label: "".into(), custom };
        let mut tokens = Vec::new();
        for Member { text: member, sureness, closeness } in members {
            if member.chars().all(|c| c.is_ascii_alphanumeric()) {
                vocabulary.keep_whole(member);
            }
            tokens.clear();
            vocabulary.learn(member, &mut tokens);
            tokens.retain(|token| matches!(token.kind, TokenKind::Word | TokenKind::Ideograph));
            let terms: Vec<Term> = tokens.iter().filter_map(|token| token.term).collect();
            if terms.is_empty() {
                continue;
            }
            let node = terms.iter().fold(0, |node, &term| {
                let next = self.edges.len() + 1;
                *self.edges.entry((node, term)).or_insert(next)
            });
            // Joined without spaces, a word of two characters is the same term as their bigram.
            let spaced = tokens.iter().any(|token| token.kind == TokenKind::Word);
            let texts: Vec<&str> = terms.iter().map(|&term| vocabulary.text(term)).collect();
            let text = texts.join(if spaced { " " } else { "" });
            let term = vocabulary.intern(&text);
            let entry = self.entries.entry(node).or_insert(Entry { term, groups: Vec::new() });
            if entry.groups.last().is_none_or(|&(last, _)| last != self.groups.len()) {
                entry.groups.push((self.groups.len(), sureness));
            }
            if group.targets.is_empty() {
                group.label = member.into();
            }
            group.targets.extend(closeness.map(|closeness| (term, closeness)));
        }
        self.groups.push(group);
    }

    /// The entries that `tokens` starts with, shortest first, each with its length in tokens.
    pub(crate) fn starting<'a>(
        &'a self,
        tokens: &'a [Token],
    ) -> impl Iterator<Item = (&'a Entry, usize)> {
        let (mut node, mut skipped) = (0, false);
        let steps = tokens.iter().zip(1..).map_while(move |(token, length)| {
            match self.edges.get(&(node, token.term?)) {
                Some(&next) => {
                    (node, skipped) = (next, false);
                    Some(self.entries.get(&node).map(|entry| (entry, length)))
                }
                None if token.filler && node != 0 && !skipped => {
                    skipped = true;
                    Some(None)
                }
                None => None,
            }
        });
        steps.flatten()
    }

    /// The entry's groups, each with how surely the entry means it.
    pub(crate) fn groups<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = (&'a Group, f32)> {
        entry
            .groups
            .iter()
            .filter_map(|&(group, sureness)| Some((self.groups.get(group)?, sureness)))
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        let targets = self.groups.iter().map(|group| size_of_val(&*group.targets));
        let members = self.entries.values().map(|entry| size_of_val(&*entry.groups));
        targets.chain(members).sum::<usize>()
            + self.edges.capacity() * size_of::<((usize, Term), usize)>()
            + self.entries.capacity() * size_of::<(usize, Entry)>()
            + self.groups.capacity() * size_of::<Group>()
    }
}

/// Reads a built-in group: `targets < wordings < hints`.
fn members(line: &str) -> impl Iterator<Item = Member<'_>> {
    line.split('<').enumerate().flat_map(|(section, list)| {
        list.split(',').map(str::trim).enumerate().map(move |(at, text)| {
            // Chinese wordings are targets too, so that English finds tools described in Chinese.
            let is_chinese_word = text.chars().filter(|&c| is_ideograph(c)).count() > 1;
            let (sureness, closeness) = match (section, at) {
                (0, 0) => (1.0, Some(1.0)),
                (0, _) => (1.0, Some(OTHER_TARGET)),
                (1, _) => (1.0, is_chinese_word.then_some(CHINESE_TARGET)),
                _ => (HINT, None),
            };
            Member { text, sureness, closeness }
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_line_is_well_formed() {
        let lines = BUILT_IN.iter().flat_map(|file| file.lines());
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let allowed =
                |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || " ,<".contains(c);
            assert!(line.chars().all(|c| allowed(c) || is_ideograph(c)), "{line}");
            assert!(line.starts_with(char::is_lowercase) && line.split('<').count() <= 3, "{line}");
        }
    }
}
