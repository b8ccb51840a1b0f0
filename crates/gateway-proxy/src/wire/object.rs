//! Reading and building JSON objects one level deep.

use std::borrow::Cow;
use std::fmt::Write as _;

use super::json::has_escape;
use super::split::Parts;
use super::{Json, Raw};

/// The members of a JSON object, in the order written, duplicates included.
#[derive(Debug, Clone, Default)]
pub struct Object<'a>(Vec<Member<'a>>);

/// One key and its value.
#[derive(Debug, Clone, Copy)]
pub struct Member<'a> {
    key: Raw<'a>,
    /// The key without its quotes, unless it has an escape.
    plain_key: Option<&'a str>,
    value: Raw<'a>,
}

impl<'a> Member<'a> {
    /// The decoded key. One that is not valid Unicode stays as written, with its quotes.
    pub fn key(&self) -> Cow<'a, str> {
        self.plain_key.map_or_else(|| self.escaped_key(), Cow::Borrowed)
    }

    #[cold]
    fn escaped_key(&self) -> Cow<'a, str> {
        self.key.string().unwrap_or(Cow::Borrowed(self.key.0))
    }

    /// The key as it was written, with its quotes.
    pub fn raw_key(&self) -> Raw<'a> {
        self.key
    }

    /// The value.
    pub fn value(&self) -> Raw<'a> {
        self.value
    }

    /// Whether the key is `key`, however it is escaped.
    pub fn is(&self, key: &str) -> bool {
        self.plain_key.map_or_else(|| self.escaped_key() == key, |plain| plain == key)
    }
}

impl<'a> Object<'a> {
    /// The most members that are read. Objects that are only relayed have no such limit.
    pub const MAX_MEMBERS: usize = 65_536;

    /// `text` is a valid object. `None` if it has too many members.
    pub(super) fn split(text: &'a str) -> Option<Self> {
        let (mut parts, mut members) = (Parts::of(text), Vec::with_capacity(6));
        while let Some(key) = parts.next() {
            if members.len() == Self::MAX_MEMBERS {
                return None;
            }
            let plain_key = key.get(1..key.len() - 1).filter(|inner| !has_escape(inner));
            members.push(Member { key: Raw(key), plain_key, value: Raw(parts.next()?) });
        }
        Some(Self(members))
    }

    /// The value of `key`. Of duplicates the last counts, as in most parsers.
    pub fn get(&self, key: &str) -> Option<Raw<'a>> {
        self.0.iter().rfind(|member| member.is(key)).map(Member::value)
    }

    /// Every member.
    pub fn members(&self) -> &[Member<'a>] {
        &self.0
    }
}

/// Builds an object from raw parts, without converting them.
#[derive(Debug)]
pub struct ObjectBuilder(String);

impl Default for ObjectBuilder {
    fn default() -> Self {
        Self::with_capacity(128)
    }
}

impl ObjectBuilder {
    /// An empty object with room for about this many bytes.
    pub fn with_capacity(bytes: usize) -> Self {
        Self(String::with_capacity(bytes))
    }

    /// Whether nothing has been added.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds a member of another object as it was written.
    pub fn member(&mut self, member: &Member<'_>) -> &mut Self {
        self.separate();
        self.0.extend([member.key.0, ":", member.value.0]);
        self
    }

    /// Adds a raw value.
    pub fn raw(&mut self, key: &str, value: Raw<'_>) -> &mut Self {
        self.key(key).push_str(value.0);
        self
    }

    /// Adds a string.
    pub fn string(&mut self, key: &str, value: &str) -> &mut Self {
        quote(value, self.key(key));
        self
    }

    /// Adds a number, a boolean or any other parsed value.
    pub fn value(&mut self, key: &str, value: impl Into<serde_json::Value>) -> &mut Self {
        let _ = write!(self.key(key), "{}", value.into());
        self
    }

    /// Adds every member of `object`, keeping even the spaces between them.
    /// Any other kind of value adds nothing.
    pub fn extend(&mut self, object: Raw<'_>) -> &mut Self {
        let inner = object.0.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        if let Some(members) = inner.filter(|members| !members.trim_start().is_empty()) {
            self.separate();
            self.0.push_str(members);
        }
        self
    }

    /// The object. The builder is left empty.
    pub fn build(&mut self) -> Json {
        if self.is_empty() {
            return Json::empty_object();
        }
        self.0.push('}');
        Json::trusted(std::mem::take(&mut self.0))
    }

    fn separate(&mut self) {
        self.0.push(if self.is_empty() { '{' } else { ',' });
    }

    fn key(&mut self, key: &str) -> &mut String {
        self.separate();
        quote(key, &mut self.0);
        self.0.push(':');
        &mut self.0
    }
}

pub(super) fn quote(text: &str, out: &mut String) {
    // No early exit, so that it is checked many bytes at a time.
    let is_plain = |all, byte| all & (byte >= b' ') & (byte != b'"') & (byte != b'\\');
    if text.bytes().fold(true, is_plain) {
        out.push('"');
        out.push_str(text);
        out.push('"');
    } else {
        out.push_str(&serde_json::Value::from(text).to_string());
    }
}
