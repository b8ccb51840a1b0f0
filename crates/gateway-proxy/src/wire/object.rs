//! Reading and building JSON objects one level deep.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer as _, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Json, Raw};

/// The members of a JSON object, in the order written, duplicates included.
#[derive(Debug, Clone, Default)]
pub struct Object<'a>(Vec<Member<'a>>);

/// One key and its value.
#[derive(Debug, Clone, Copy)]
pub struct Member<'a> {
    key: Raw<'a>,
    value: Raw<'a>,
}

impl<'a> Member<'a> {
    /// The decoded key. One that is not valid Unicode stays as written, with its quotes.
    pub fn key(&self) -> Cow<'a, str> {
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
        // Escapes only lengthen a key, so most are told apart by length alone.
        self.key.0.len() >= key.len() + 2 && self.key() == key
    }
}

impl<'a> Object<'a> {
    /// The most members that are read. Objects that are only relayed have no such limit.
    pub const MAX_MEMBERS: usize = 65_536;

    /// Checks all of `text` and splits it, in one pass.
    pub(super) fn parse(text: &'a str) -> serde_json::Result<Self> {
        let mut parser = serde_json::Deserializer::from_str(text);
        let object = parser.deserialize_map(Members)?;
        parser.end()?;
        Ok(object)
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

struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Object<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::with_capacity(6);
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            if members.len() == Object::MAX_MEMBERS {
                let limit = Object::MAX_MEMBERS;
                return Err(serde::de::Error::custom(format!("more than {limit} members")));
            }
            members.push(Member { key: Raw(key.get()), value: Raw(value.get()) });
        }
        Ok(Object(members))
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
        let mut text = String::with_capacity(bytes);
        text.push('{');
        Self(text)
    }

    /// Whether nothing has been added.
    pub fn is_empty(&self) -> bool {
        self.0.len() == 1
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
        self.key(key).push_str(&value.into().to_string());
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
        let mut text = std::mem::replace(&mut self.0, String::from("{"));
        text.push('}');
        Json::trusted(text)
    }

    fn separate(&mut self) {
        if !self.is_empty() {
            self.0.push(',');
        }
    }

    fn key(&mut self, key: &str) -> &mut String {
        self.separate();
        quote(key, &mut self.0);
        self.0.push(':');
        &mut self.0
    }
}

pub(super) fn quote(text: &str, out: &mut String) {
    if text.bytes().all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
        out.extend(["\"", text, "\""]);
    } else {
        out.push_str(&serde_json::Value::from(text).to_string());
    }
}
