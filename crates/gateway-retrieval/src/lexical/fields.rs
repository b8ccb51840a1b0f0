//! Reads documents as terms, field by field.

use super::postings::Rows;
use crate::Document;
use crate::text::{Synonyms, Term, Token, TokenKind, Vocabulary, prefix};

/// The most that counts as a description's opening.
const MAX_SUMMARY_BYTES: usize = 300;
/// A full stop before this is more likely an abbreviation or a label than a sentence's end.
const MIN_SUMMARY_BYTES: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Name,
    /// The server and the instance.
    Scope,
    /// What the server is for, which all its documents share.
    Purpose,
    /// The description's first sentence, which says what the tool does.
    Summary,
    /// The rest, which says how to use it and often mentions other tools.
    Details,
    ParameterName,
    ParameterText,
    ParameterValue,
}

pub(super) const FIELDS: usize = 8;

/// Every occurrence of a term in every document.
pub(super) struct Corpus {
    pub(super) occurrences: Rows<(Term, Field)>,
    /// Each document's field lengths, in words.
    pub(super) lengths: Vec<[f32; FIELDS]>,
}

impl Corpus {
    pub(super) fn read(
        documents: &[&Document],
        vocabulary: &mut Vocabulary,
        synonyms: &Synonyms,
    ) -> Self {
        let mut corpus = Self { occurrences: Rows::new(), lengths: Vec::new() };
        let (mut tokens, mut row) = (Vec::new(), Vec::new());
        for document in documents {
            let mut lengths = [0.0; FIELDS];
            for (field, text) in texts(document) {
                tokens.clear();
                vocabulary.learn(text, &mut tokens);
                terms(&tokens, vocabulary, synonyms, |term| row.push((term, field)));
                if field == Field::Name {
                    let plurals = tokens.iter().filter_map(|it| it.term.filter(|_| it.plural));
                    for term in plurals {
                        row.push((vocabulary.intern(&vocabulary.plural_text(term)), field));
                    }
                }
                if let Some(length) = lengths.get_mut(field as usize) {
                    *length += tokens.iter().map(words).sum::<f32>();
                }
            }
            corpus.occurrences.push(row.drain(..));
            corpus.lengths.push(lengths);
        }
        corpus
    }
}

/// How many words a token is worth. A Chinese word has about two characters.
pub(super) fn words(token: &Token) -> f32 {
    match token.kind {
        TokenKind::Word if !token.stop => 1.0,
        TokenKind::Ideograph if !token.stop => 0.5,
        _ => 0.0,
    }
}

fn texts(document: &Document) -> impl Iterator<Item = (Field, &str)> {
    let (summary, details) = first_sentence(document.description());
    let own = [
        (Field::Name, document.name()),
        (Field::Scope, document.server()),
        (Field::Scope, document.instance().unwrap_or("")),
        (Field::Purpose, document.server_description()),
        (Field::Summary, summary),
        (Field::Details, details),
    ];
    own.into_iter().chain(document.parameters().iter().flat_map(|parameter| {
        let values = parameter.values().iter().map(|value| (Field::ParameterValue, &**value));
        [(Field::ParameterName, parameter.name()), (Field::ParameterText, parameter.description())]
            .into_iter()
            .chain(values)
    }))
}

fn first_sentence(description: &str) -> (&str, &str) {
    let description = description.trim_start();
    let opening = prefix(description, MAX_SUMMARY_BYTES);
    let ends = [". ", ".\n", ".\r", "\n\n", "\r\n\r\n", "。"].into_iter().filter_map(|end| {
        opening.match_indices(end).map(|(at, _)| at).find(|&at| at >= MIN_SUMMARY_BYTES)
    });
    let last_space = || opening.rfind(' ').filter(|_| opening.len() < description.len());
    let end = ends.min().or_else(last_space).unwrap_or(opening.len());
    description.split_at_checked(end).unwrap_or((description, ""))
}

/// Emits the words, the bigrams of Chinese, and the phrases that synonyms lead to.
fn terms(
    tokens: &[Token],
    vocabulary: &mut Vocabulary,
    synonyms: &Synonyms,
    mut emit: impl FnMut(Term),
) {
    let mut pair = String::new();
    let mut rest = tokens;
    while let Some((token, after)) = rest.split_first() {
        if let Some(term) = token.term.filter(|_| !token.stop) {
            emit(term);
        }
        let mut bigram = None;
        if let Some(next) = after.first().filter(|next| is_bigram(token, next)) {
            pair.clear();
            pair.extend([token, next].iter().filter_map(|t| Some(vocabulary.text(t.term?))));
            bigram = Some(vocabulary.intern(&pair));
        }
        let phrases = synonyms.starting(rest).filter(|&(_, length)| length > 1);
        let phrases = phrases.map(|(entry, _)| entry.term).filter(|&term| Some(term) != bigram);
        phrases.chain(bigram).for_each(&mut emit);
        rest = after;
    }
}

/// Whether two neighbours are worth a term of their own.
pub(super) fn is_bigram(first: &Token, second: &Token) -> bool {
    [first, second].iter().all(|token| token.kind == TokenKind::Ideograph)
        && !(first.stop && second.stop)
}
