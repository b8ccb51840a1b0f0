//! Turns a query into clauses: one for each thing it says, with the terms that can stand for it.

use foldhash::HashMap;

use super::fields::{self, is_bigram};
use super::literals::Role;
use super::spelling::is_correctable;
use super::{Lexical, literals};
use crate::limits::MAX_CORRECTIONS;
use crate::text::{Entry, Term, Token, TokenKind, is_ideograph, is_vague};

// Weights, where a word that the query says outright is 1.
/// Quoted or dictated text, which is more often an argument than a wish.
const QUOTED: f32 = 0.5;
/// The words inside a path, address or key.
const LITERAL: f32 = 0.5;
/// `url` for a URL, `file` for a file name.
const ARGUMENT_KIND: f32 = 0.6;
/// An everyday word such as "last" or "good".
const VAGUE: f32 = 0.6;
/// One Chinese character.
const CHARACTER: f32 = 0.5;
/// A word of a known phrase: the "get" of "get rid of".
const INSIDE_PHRASE: f32 = 0.3;
/// A plural that a name has too: "issues" prefers `list_issues` to `get_issue`.
const PLURAL: f32 = 0.3;
/// A number, which is nearly always an argument.
const NUMBER: f32 = 0.5;
/// A guess at a mistyped word.
const CORRECTED: f32 = 0.5;
/// Two words written as one, or one as two: "web hook", "filesystem".
const RESPACED: f32 = 0.5;
const CUSTOM_SYNONYM: f32 = 0.9;
/// A built-in synonym of an English word that the catalog has too, and of one that it lacks.
/// A Chinese word's synonyms are translations, and count in full.
const SYNONYM_BESIDE: f32 = 0.5;
const SYNONYM_INSTEAD: f32 = 0.85;

/// A request starts with the wish and goes on to its details, so later words count for less: they
/// lose up to `FADE` of their weight, and half of that after `FADE_WORDS` words.
const FADE: f32 = 0.3;
const FADE_WORDS: f32 = 6.0;

/// Letters in each half of a word that is split in two.
const MIN_HALF: usize = 4;

#[derive(Debug, Clone, Copy)]
pub(super) struct Alternative {
    pub(super) term: Term,
    pub(super) weight: f32,
    pub(super) idf: f32,
}

#[derive(Debug)]
pub(super) struct Clause {
    /// What the query said.
    pub(super) source: String,
    /// Only terms that some document has.
    pub(super) alternatives: Vec<Alternative>,
}

#[derive(Debug, Default)]
pub(crate) struct Query {
    pub(super) clauses: Vec<Clause>,
    /// Words that no document has whole, though one may have a part.
    pub(super) unknown: Vec<(String, f32)>,
    /// The words of the wish, without its arguments, and the words that tools use for them.
    pub(super) meant: Vec<Term>,
    /// The query in English, as far as the synonyms go, for a model that reads nothing else.
    pub(crate) gloss: String,
}

struct Parser<'a> {
    index: &'a Lexical,
    query: Query,
    corrections: usize,
    /// What the stretch being read is for.
    role: Role,
    /// Words read so far, without stop words.
    said: f32,
}

impl Query {
    pub(super) fn parse(text: &str, index: &Lexical) -> Self {
        let mut parser =
            Parser { index, query: Self::default(), corrections: 0, role: Role::Wish, said: 0.0 };
        for (stretch, role) in literals::stretches(text) {
            parser.stretch(stretch, role);
        }
        parser.query.count_each_term_once();
        parser.query
    }

    /// Leaves each term to the clause that weighs it most, so that "create a new" is not two votes.
    fn count_each_term_once(&mut self) {
        let mut best: HashMap<Term, f32> = HashMap::default();
        for alternative in self.clauses.iter().flat_map(|clause| &clause.alternatives) {
            let weight = best.entry(alternative.term).or_default();
            *weight = weight.max(alternative.weight);
        }
        self.clauses.retain_mut(|clause| {
            clause.alternatives.retain(|alternative| {
                best.get(&alternative.term) == Some(&alternative.weight)
                    && best.remove(&alternative.term).is_some()
            });
            !clause.alternatives.is_empty()
        });
    }
}

impl Parser<'_> {
    fn stretch(&mut self, text: &str, role: Role) {
        let index = self.index;
        let weight = match role {
            Role::Wish => 1.0,
            Role::Text => QUOTED,
            Role::Literal => LITERAL,
            Role::Kind => ARGUMENT_KIND,
        };
        self.role = role;
        let (mut tokens, mut words) = (Vec::new(), Vec::new());
        index.vocabulary.read(text, |token, word| {
            tokens.push(token);
            words.push(word.to_owned());
        });

        // Longest match from the left, which also segments Chinese.
        let mut phrase_end = 0;
        for (at, (token, word)) in tokens.iter().zip(&words).enumerate() {
            let rest = tokens.get(at..).unwrap_or(&[]);
            let weight = weight * self.prominence();
            self.said += fields::words(token);
            let found = (at >= phrase_end).then(|| index.synonyms.starting(rest).last()).flatten();
            let alone = if is_vague(word) { weight * VAGUE } else { weight };
            if let Some((entry, length)) = found {
                self.entry(entry, if length == 1 { alone } else { weight });
                phrase_end = at + length;
            }
            let next = rest.get(1).zip(words.get(at + 1));
            if let Some((next, second)) = next {
                self.pair([token, next], [word, second], weight);
            }
            if token.kind == TokenKind::Word {
                self.query.gloss.extend([word, " "]);
            }
            let in_phrase = at < phrase_end && found.is_none_or(|(_, length)| length > 1);
            match token.kind {
                _ if token.stop => {}
                TokenKind::Ideograph => _ = self.literal(token.term, weight * CHARACTER),
                _ if in_phrase => self.word(token, word, alone * INSIDE_PHRASE, true),
                _ => self.word(token, word, alone, found.is_some()),
            }
        }
    }

    fn prominence(&self) -> f32 {
        match self.role {
            Role::Kind => 1.0,
            _ => 1.0 - FADE * self.said / (self.said + FADE_WORDS),
        }
    }

    /// Adds two neighbours as one term: a Chinese bigram, or a word written as two.
    fn pair(&mut self, tokens: [&Token; 2], words: [&str; 2], weight: f32) {
        let [first, second] = tokens;
        if is_bigram(first, second) {
            self.literal(self.index.vocabulary.term(&words.concat()), weight);
        } else if tokens.iter().all(|token| token.kind == TokenKind::Word && !token.stop) {
            self.literal(self.index.vocabulary.word(&words.concat()), weight * RESPACED);
        }
    }

    fn word(&mut self, token: &Token, word: &str, weight: f32, has_synonyms: bool) {
        let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
        let weight = if is_number { weight * NUMBER } else { weight };
        if let Some(term) = token.term.filter(|_| token.plural) {
            self.plural(term, weight * PLURAL);
        }
        if self.literal(token.term, weight) || is_number || token.kind == TokenKind::Compound {
            return;
        }
        self.query.unknown.push((word.to_owned(), weight));
        // "likes" is no slip for "lines": its stem is a known word.
        if !has_synonyms
            && token.term.is_none()
            && !is_vague(word)
            && self.role == Role::Wish
            && is_correctable(word)
            && self.corrections < MAX_CORRECTIONS
        {
            self.corrections += 1;
            for half in self.halves(word).into_iter().flatten() {
                self.literal(Some(half), weight * RESPACED);
            }
            let near = self.index.spelling.near(word);
            let near = near.filter_map(|term| self.alternative(term, weight * CORRECTED));
            let alternatives: Vec<_> = near.collect();
            self.query.meant.extend(alternatives.iter().map(|alternative| alternative.term));
            self.query.clauses.push(Clause { source: word.into(), alternatives });
        }
    }

    /// Two words of the catalog that make up `word`.
    fn halves(&self, word: &str) -> Option<[Term; 2]> {
        let Lexical { vocabulary, keywords, .. } = self.index;
        let held = |half| vocabulary.word(half).filter(|&term| keywords.idf(term).is_some());
        (MIN_HALF..=word.len().saturating_sub(MIN_HALF)).find_map(|at| {
            let (first, second) = word.split_at_checked(at)?;
            Some([held(first)?, held(second)?])
        })
    }

    fn plural(&mut self, term: Term, weight: f32) {
        let source = self.index.vocabulary.plural_text(term);
        let plural = self.index.vocabulary.term(&source);
        let found = plural.and_then(|plural| self.alternative(plural, weight));
        // However rare the plural is, it says no more than the word does.
        if let (Some(plural), Some(idf)) = (found, self.index.keywords.idf(term)) {
            let alternatives = vec![Alternative { idf, ..plural }];
            self.query.clauses.push(Clause { source, alternatives });
        }
    }

    /// Adds a clause for the term alone, and says whether any document has it.
    fn literal(&mut self, term: Option<Term>, weight: f32) -> bool {
        let Some(alternative) = term.and_then(|term| self.alternative(term, weight)) else {
            return false;
        };
        let source = self.index.vocabulary.text(alternative.term).to_owned();
        self.query.clauses.push(Clause { source, alternatives: vec![alternative] });
        self.query.meant.extend((self.role == Role::Wish).then_some(alternative.term));
        true
    }

    /// Adds a clause for a word or phrase and its synonyms.
    fn entry(&mut self, entry: &Entry, weight: f32) {
        let Lexical { vocabulary, synonyms, keywords, .. } = self.index;
        let source = vocabulary.text(entry.term);
        let characters = source.chars().filter(|&c| is_ideograph(c)).count();
        // One character is often just part of a word that the synonyms lack.
        let weight = if characters == 1 { weight * CHARACTER } else { weight };
        let own = self.alternative(entry.term, weight);
        let mut alternatives = Vec::from_iter(own.filter(|_| characters != 1));

        for ((group, sureness), nth) in synonyms.groups(entry).zip(0..) {
            let trust = match own {
                _ if characters > 0 => 1.0,
                _ if group.custom => CUSTOM_SYNONYM,
                Some(_) => SYNONYM_BESIDE,
                None => SYNONYM_INSTEAD,
            };
            let usual = group.targets.first().map(|&(term, _)| term);
            if self.role == Role::Wish {
                self.query.meant.extend(group.targets.iter().map(|&(term, _)| term));
            }
            if characters > 0 && nth == 0 {
                self.query.gloss.extend([&group.label, " "]);
            }
            // A rare synonym is no better evidence than the common word that it stands for.
            let idfs = usual.and_then(|term| keywords.idf(term)).into_iter();
            let ceiling = idfs.chain(own.map(|own| own.idf)).fold(f32::MAX, f32::min);
            for &(term, closeness) in group.targets.iter().filter(|(term, _)| *term != entry.term) {
                let found = self.alternative(term, weight * trust * sureness * closeness);
                alternatives.extend(found.map(|it| Alternative { idf: it.idf.min(ceiling), ..it }));
            }
        }
        self.query.clauses.push(Clause { source: source.to_owned(), alternatives });
    }

    fn alternative(&self, term: Term, weight: f32) -> Option<Alternative> {
        self.index.keywords.idf(term).map(|idf| Alternative { term, weight, idf })
    }
}
