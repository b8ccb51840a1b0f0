//! Synonym groups, and the trie that finds their phrases in a run of tokens.

use foldhash::HashMap;

use super::{Term, Token, TokenKind, Vocabulary, is_ideograph};

const BUILT_IN: [&str; 2] =
    [include_str!("synonyms/actions.txt"), include_str!("synonyms/things.txt")];

/// How closely a built-in word stands for its group, where the usual word is 1.
const OTHER_TARGET: f32 = 0.7;
const CHINESE_TARGET: f32 = 0.6;

/// A word or phrase that belongs to at least one group.
#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) term: Term,
    groups: Vec<usize>,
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
        for (targets, wordings) in built_in() {
            let targets = targets
                .enumerate()
                .map(|(at, target)| (target, Some(if at == 0 { 1.0 } else { OTHER_TARGET })));
            // Chinese wordings are targets too, so that English finds tools described in Chinese.
            let wordings = wordings.map(|wording| {
                let is_word = wording.chars().filter(|&c| is_ideograph(c)).count() > 1;
                (wording, is_word.then_some(CHINESE_TARGET))
            });
            synonyms.add(targets.chain(wordings), false, vocabulary);
        }
        for group in custom {
            synonyms.add(group.iter().map(|member| (member.as_str(), Some(1.0))), true, vocabulary);
        }
        synonyms
    }

    fn add<'a>(
        &mut self,
        members: impl Iterator<Item = (&'a str, Option<f32>)>,
        custom: bool,
        vocabulary: &mut Vocabulary,
    ) {
        let mut group = Group { targets: Vec::new(), label: "".into(), custom };
        let mut tokens = Vec::new();
        for (member, closeness) in members {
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
            if entry.groups.last() != Some(&self.groups.len()) {
                entry.groups.push(self.groups.len());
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

    pub(crate) fn groups<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = &'a Group> {
        entry.groups.iter().filter_map(|&group| self.groups.get(group))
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

/// Each built-in group's targets and wordings.
fn built_in()
-> impl Iterator<Item = (impl Iterator<Item = &'static str>, impl Iterator<Item = &'static str>)> {
    let lines = BUILT_IN.iter().flat_map(|file| file.lines());
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let (targets, wordings) = line.split_once('<').unwrap_or((line, ""));
        (members(targets), members(wordings))
    })
}

fn members(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|member| !member.is_empty())
}
