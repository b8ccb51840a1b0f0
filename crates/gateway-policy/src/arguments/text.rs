//! Text as a lenient server may read it.

use super::verdict::{Judged, Verdict};
use crate::fold::fold;
use crate::pattern::Pattern;

/// As [`fold`], with each run of white space as one space.
fn loosen(text: &str) -> String {
    // Java and Python also trim control characters, and JavaScript the byte order mark.
    let text = text.replace(|one: char| one.is_control() || one == '\u{feff}', " ");
    let mut loose = String::with_capacity(text.len());
    for character in fold(&text).chars() {
        if !character.is_whitespace() {
            loose.push(character);
        } else if !loose.ends_with(' ') {
            loose.push(' ');
        }
    }
    loose
}

/// A literal or a pattern, with its lenient form.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Text<T> {
    pub(crate) written: T,
    loose: T,
}

impl Text<Box<str>> {
    pub(super) fn literal(text: &str) -> Self {
        Self { written: text.into(), loose: loosen(text).trim().into() }
    }
}

impl Text<Pattern> {
    pub(super) fn pattern(text: &str) -> Self {
        Self { written: Pattern::new(text), loose: Pattern::new(&loosen(text)) }
    }
}

pub(super) fn equals(literals: &[Text<Box<str>>], value: &str) -> Judged {
    let loose = loosen(without_nul(value)?);
    Ok(Verdict::of(
        literals.iter().any(|one| *one.written == *value),
        literals.iter().any(|one| *one.loose == *loose.trim()),
    ))
}

pub(super) fn matches(patterns: &[Text<Pattern>], value: &str) -> Judged {
    let loose = loosen(without_nul(value)?);
    Ok(Verdict::of(
        patterns.iter().any(|one| one.written.matches(value)),
        patterns.iter().any(|one| one.loose.matches(&loose) || one.loose.matches(loose.trim())),
    ))
}

/// What a server makes of a value that is known to be a path or a URL.
pub(super) struct Readings {
    /// What it names, spelt as the caller did. `None` if that depends on the server.
    pub(super) resolved: Option<String>,
    /// What else it could name.
    pub(super) lenient: Vec<String>,
}

impl Readings {
    /// A test of the text holds only if it holds of what the text names, and likewise for failing.
    pub(super) fn judge(&self, written: &str, test: impl Fn(&str) -> Judged) -> Judged {
        let verdict = test(written)?;
        let Some(resolved) = &self.resolved else { return Ok(Verdict::Resembles) };
        let lenient = self.lenient.iter().filter(|_| verdict == Verdict::Fails);
        for reading in lenient.chain([resolved]) {
            if test(reading)? != verdict {
                return Ok(Verdict::Resembles);
            }
        }
        Ok(verdict)
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        self.resolved.iter().chain(&self.lenient).map(String::as_str)
    }
}

/// A server written in C stops reading at a NUL.
fn without_nul(value: &str) -> Judged<&str> {
    if value.contains('\0') { Err("has a NUL character") } else { Ok(value) }
}
