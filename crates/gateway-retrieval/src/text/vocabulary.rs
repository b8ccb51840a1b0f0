//! Numbers the terms of an index, and reads text as tokens of those terms.

use foldhash::{HashMap, HashSet};

use super::split::{Piece, humps, normalize, split};
use super::stem::stem;
use super::stop::{is_filler, is_stop_word};
use super::traditional::simplified;

/// A stem, a Chinese character or pair of them, or a phrase.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(u32);

impl Term {
    pub(crate) fn key(self) -> u32 {
        self.0
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Word,
    Ideograph,
    /// A camelCase word as a whole, after its parts, for those who write it in lower case.
    Compound,
    Break,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token {
    /// `None` for a break, and for a word of a query that the index has never seen.
    pub(crate) term: Option<Term>,
    pub(crate) kind: TokenKind,
    pub(crate) stop: bool,
    pub(crate) filler: bool,
    pub(crate) plural: bool,
}

impl Token {
    const BREAK: Self =
        Self { term: None, kind: TokenKind::Break, stop: true, filler: false, plural: false };

    fn new(word: &str, kind: TokenKind, term: Option<Term>) -> Self {
        let stop = is_stop_word(word);
        let plural =
            !stop && word.strip_suffix('s').is_some_and(|rest| !rest.ends_with(['s', 'u']));
        Self { term, kind, stop, filler: is_filler(word), plural }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Vocabulary {
    /// Words as written, in lower case, so that each is stemmed once.
    words: HashMap<Box<str>, Token>,
    terms: HashMap<Box<str>, Term>,
    texts: Vec<Box<str>>,
    /// Words such as `github` that stay whole however they are capitalised.
    whole: HashSet<Box<str>>,
}

impl Vocabulary {
    pub(crate) fn len(&self) -> usize {
        self.texts.len()
    }

    pub(crate) fn text(&self, term: Term) -> &str {
        self.texts.get(term.index()).map_or("", |text| text)
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(|text| &**text)
    }

    pub(crate) fn term(&self, text: &str) -> Option<Term> {
        self.terms.get(text).copied()
    }

    /// The term of a word that was seen in just this form, unless it is a stop word.
    pub(crate) fn word(&self, word: &str) -> Option<Term> {
        self.words.get(word).filter(|token| !token.stop)?.term
    }

    /// Every word seen, as written, with its term. The order is arbitrary.
    pub(crate) fn words(&self) -> impl Iterator<Item = (&str, Term)> {
        let searched = self.words.iter().filter(|(_, token)| !token.stop);
        searched.filter_map(|(word, token)| Some((&**word, token.term?)))
    }

    /// The text of the term that marks `term` as a plural, which its stem no longer shows.
    pub(crate) fn plural_text(&self, term: Term) -> String {
        [self.text(term), " (plural)"].concat()
    }

    pub(crate) fn intern(&mut self, text: &str) -> Term {
        self.term(text).unwrap_or_else(|| {
            let term = Term(u32::try_from(self.texts.len()).unwrap_or(u32::MAX));
            self.terms.insert(text.into(), term);
            self.texts.push(text.into());
            term
        })
    }

    pub(crate) fn keep_whole(&mut self, word: &str) {
        self.whole.insert(word.to_lowercase().into());
    }

    /// Appends the tokens of a document's text, learning its words.
    pub(crate) fn learn(&mut self, text: &str, tokens: &mut Vec<Token>) {
        let whole = std::mem::take(&mut self.whole);
        scan(text, &whole, |word, kind| {
            tokens.push(match (kind, self.words.get(word)) {
                (TokenKind::Break, _) => Token::BREAK,
                (_, Some(&known)) => Token { kind, ..known },
                (_, None) => {
                    let token = Token::new(word, kind, Some(self.intern(&stem(word))));
                    self.words.insert(word.into(), token);
                    token
                }
            });
        });
        self.whole = whole;
    }

    /// Gives each token of a query to `emit`, with its word in lower case.
    pub(crate) fn read(&self, text: &str, mut emit: impl FnMut(Token, &str)) {
        scan(text, &self.whole, |word, kind| {
            let token = match (kind, self.words.get(word)) {
                (TokenKind::Break, _) => Token::BREAK,
                (_, Some(&known)) => Token { kind, ..known },
                (_, None) => Token::new(word, kind, self.term(&stem(word))),
            };
            emit(token, word);
        });
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        let texts = self.words.keys().chain(self.terms.keys()).chain(&self.texts);
        texts.chain(&self.whole).map(|text| text.len()).sum::<usize>()
            + self.words.capacity() * size_of::<(Box<str>, Token)>()
            + self.terms.capacity() * size_of::<(Box<str>, Term)>()
            + (self.texts.capacity() + self.whole.capacity()) * size_of::<Box<str>>()
    }
}

fn scan(text: &str, whole: &HashSet<Box<str>>, mut emit: impl FnMut(&str, TokenKind)) {
    let (mut lower, mut part) = (String::new(), String::new());
    for piece in split(&normalize(text)) {
        match piece {
            Piece::Break => emit("", TokenKind::Break),
            Piece::Ideograph(character) => emit(simplified(character), TokenKind::Ideograph),
            Piece::Word(word) => {
                lowercase(word, &mut lower);
                let plain = word.get(1..) == lower.get(1..) || humps(word).nth(1).is_none();
                if plain || whole.contains(&*lower) || whole.contains(&*stem(&lower)) {
                    emit(&lower, TokenKind::Word);
                    continue;
                }
                for hump in humps(word) {
                    lowercase(hump, &mut part);
                    emit(&part, TokenKind::Word);
                }
                emit(&lower, TokenKind::Compound);
            }
        }
    }
}

fn lowercase(word: &str, into: &mut String) {
    into.clear();
    if word.is_ascii() {
        into.push_str(word);
        into.make_ascii_lowercase();
    } else {
        into.extend(word.chars().flat_map(char::to_lowercase));
    }
}
