//! Chooses what to hide in the lines that diagnostics quote.
//!
//! The file may be broken, so nothing here relies on a parse. Everything is hidden unless it is
//! recognised as harmless, so that a misreading hides too much and not too little.

use std::ops::Range;

use super::shown::{merged, private_in_url};
use super::{is_plain_name, is_secret_name, is_token_like};

/// Keys under which no value is harmless, however deep.
const PRIVATE_KEYS: [&str; 6] = ["auth", "env", "environment", "headers", "http_headers", "oauth"];
/// Keys whose strings are shown unless they look like a secret.
const PUBLIC_KEYS: [&str; 22] = [
    "args",
    "builtin",
    "command",
    "cwd",
    "disabled",
    "disabledTools",
    "enabled",
    "envFile",
    "excludeTools",
    "httpUrl",
    "includeTools",
    "isolation",
    "path",
    "protocol",
    "root",
    "separator",
    "serverUrl",
    "start",
    "surface",
    "transport",
    "type",
    "url",
];
/// JSON's literals, and the other languages' that get typed in their place.
const LITERALS: [&str; 8] = ["true", "false", "null", "True", "False", "None", "NaN", "undefined"];
const QUOTES: [char; 7] = ['"', '\'', '“', '”', '„', '‘', '’'];
const PUNCTUATION: [char; 6] = ['{', '}', '[', ']', ':', ','];

/// An open object or list.
#[derive(Clone, Copy, Default)]
struct Scope<'t> {
    key: &'t str,
    is_list: bool,
    is_private: bool,
}

#[derive(Default)]
struct Masker<'t> {
    hidden: Vec<Range<usize>>,
    scopes: Vec<Scope<'t>>,
    /// The latest key, until its value has passed.
    key: &'t str,
    previous_word: &'t str,
    previous_was_hidden: bool,
    previous_mark: Option<char>,
}

/// The byte ranges of `text` that could hold a secret.
pub(crate) fn hidden_ranges(text: &str) -> Vec<Range<usize>> {
    let mut masker = Masker::default();
    let mut end = 0;
    // Each line is read afresh, so that one missing quote cannot turn the rest inside out.
    for line in text.split_inclusive(['\n', '\r']) {
        let mut rest = line.trim();
        let content_end = end + line.trim_end().len();
        end += line.len();
        while !rest.is_empty() {
            rest = masker.token(rest, content_end - rest.len()).trim_start();
        }
    }
    merged(masker.hidden)
}

impl<'t> Masker<'t> {
    /// Deals with the token that starts `rest`, which is at `offset`, and returns what follows it.
    fn token(&mut self, rest: &'t str, offset: usize) -> &'t str {
        let mut characters = rest.chars();
        let Some(first) = characters.next() else { return rest };
        if rest.starts_with("//") {
            self.hidden.push(offset + 2..offset + rest.len());
            return "";
        }
        if PUNCTUATION.contains(&first) {
            self.mark(first);
            return characters.as_str();
        }
        let is_quoted = QUOTES.contains(&first);
        let (word, after) = if is_quoted {
            until_closing_quote(characters.as_str(), first)
        } else {
            let ends = |c: char| c.is_whitespace() || c == '"' || PUNCTUATION.contains(&c);
            rest.split_at(rest.find(ends).unwrap_or(rest.len()))
        };
        let start = offset + if is_quoted { first.len_utf8() } else { 0 };
        if PRIVATE_KEYS.contains(&self.previous_word)
            && !LITERALS.contains(&word)
            && let Some(scope) = self.scopes.last_mut()
        {
            // The `{` is missing, so the private members have spilled into this scope.
            scope.is_private = true;
        }
        let may_be_key = !self.scope().is_list
            && self.previous_mark != Some(':')
            && (is_quoted || matches!(self.previous_mark, Some('{' | ',')));
        let private = if may_be_key && after.trim_start().starts_with(':') {
            self.key = word;
            if word.contains(['=', ':']) { whole(word) } else { Vec::new() }
        } else {
            let private = self.private_in_value(word, is_quoted);
            self.key = "";
            private
        };
        self.previous_was_hidden = private.contains(&(0..word.len())) || word.is_empty();
        self.hidden.extend(private.into_iter().map(|part| start + part.start..start + part.end));
        (self.previous_word, self.previous_mark) = (word, None);
        after
    }

    fn scope(&self) -> Scope<'t> {
        self.scopes.last().copied().unwrap_or_default()
    }

    fn mark(&mut self, mark: char) {
        if let '{' | '[' = mark {
            // The word before, even if the colon that would make it a key is missing.
            let key = std::mem::take(&mut self.previous_word);
            let is_private =
                self.scope().is_private || self.previous_was_hidden || PRIVATE_KEYS.contains(&key);
            self.scopes.push(Scope { key, is_list: mark == '[', is_private });
        } else if let '}' | ']' = mark {
            self.scopes.pop();
        }
        if mark != ':' {
            self.key = "";
        }
        self.previous_mark = Some(mark);
    }

    fn private_in_value(&self, word: &str, is_quoted: bool) -> Vec<Range<usize>> {
        let scope = self.scope();
        let key = if scope.is_list { scope.key } else { self.key };
        if LITERALS.contains(&word) || PUBLIC_KEYS.contains(&word) || is_lone_reference(word) {
            return Vec::new();
        }
        // A word that was not understood may have been the flag that this one belongs to.
        let may_follow_a_secret_flag = may_take_a_secret(self.previous_word)
            || (self.previous_was_hidden && !word.starts_with("--"));
        if scope.is_private || (scope.is_list && may_follow_a_secret_flag) {
            return whole(word);
        }
        if PUBLIC_KEYS.contains(&key) && is_quoted {
            return private_in_argument(word);
        }
        let is_setting = !scope.is_list
            && word.parse::<f64>().is_ok()
            && ["timeout", "_ms", "_sec", "_bytes", "_length", "keep", "version"]
                .iter()
                .any(|ending| key.ends_with(ending));
        if is_setting { Vec::new() } else { whole(word) }
    }
}

/// Splits at the quote that closes `opening`; with none, the string takes the rest of the line.
fn until_closing_quote(text: &str, opening: char) -> (&str, &str) {
    let mut escaped = false;
    let closes = |c: char| {
        let matches = c == opening || (!opening.is_ascii() && QUOTES.contains(&c));
        let closes = matches && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    };
    text.split_once(closes).unwrap_or((text, ""))
}

fn private_in_argument(word: &str) -> Vec<Range<usize>> {
    if word.starts_with("http") && word.contains("://") && !word.contains([' ', ',']) {
        return private_in_url(word);
    }
    if let Some((name, _)) = word.split_once('=')
        && is_plain_name(name)
        && !is_token_like(name)
        && (name.starts_with("--") || name.contains('_'))
    {
        return std::iter::once(name.len() + 1..word.len()).collect();
    }
    let is_drive_path = word.get(1..3).is_some_and(|next| matches!(next, ":\\" | ":/"));
    let checked = word.get(if is_drive_path { 2 } else { 0 }..).unwrap_or(word);
    let is_path_like = checked.chars().all(|c| c.is_alphanumeric() || "@/\\._-~".contains(c));
    // As in `-pPASSWORD`.
    let is_joined_flag = word.starts_with('-') && !word.starts_with("--") && word.len() > 2;
    if is_path_like && !is_joined_flag && !is_token_like(word) { Vec::new() } else { whole(word) }
}

/// A one-letter flag says nothing of its value, so only the launchers' usual two are trusted.
fn may_take_a_secret(word: &str) -> bool {
    let is_short_flag = word.len() == 2 && word.starts_with('-');
    is_secret_name(word) || (is_short_flag && !matches!(word, "-y" | "-m"))
}

fn is_lone_reference(word: &str) -> bool {
    let name = word.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    name.map(|name| name.trim_start_matches("env:").trim_start_matches("input:"))
        .is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

fn whole(word: &str) -> Vec<Range<usize>> {
    std::iter::once(0..word.len()).collect()
}
