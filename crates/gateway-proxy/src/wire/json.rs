//! JSON text that is known to be valid and is never converted.

use std::borrow::Cow;
use std::fmt;

use bytes::Bytes;
use bytestring::ByteString;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::Object;
use super::split::Parts;

/// One JSON value, exactly as it was written, on one line. Clones share the bytes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Json(ByteString);

/// A borrowed [`Json`], or a part of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Raw<'a>(pub(super) &'a str);

/// Why some bytes are not one JSON value.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct InvalidJson(String);

impl Json {
    /// Checks the syntax of `text` and keeps it.
    ///
    /// Line breaks become spaces: a peer that splits lines at one would read a second message.
    pub fn parse(text: impl Into<Bytes>) -> Result<Self, InvalidJson> {
        let text = single_line(text.into())?;
        serde_json::from_str::<IgnoredAny>(&text)
            .map_err(|error| InvalidJson(error.to_string()))?;
        let value = text.trim_ascii();
        Ok(Self(if value.len() == text.len() { text } else { text.slice_ref(value) }))
    }

    /// `{}`.
    pub const fn empty_object() -> Self {
        Self(ByteString::from_static("{}"))
    }

    /// An array of these values.
    pub fn array<'a>(items: impl IntoIterator<Item = Raw<'a>>) -> Self {
        let mut text = String::from("[");
        for item in items {
            if text.len() > 1 {
                text.push(',');
            }
            text.push_str(item.0);
        }
        text.push(']');
        Self::trusted(text)
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A view that can look inside the value.
    pub fn raw(&self) -> Raw<'_> {
        Raw(&self.0)
    }

    /// `part` as a value of its own. Nothing is copied if it lies within this value.
    pub fn share(&self, part: Raw<'_>) -> Self {
        let (whole, inner) = (self.0.as_bytes().as_ptr_range(), part.0.as_bytes().as_ptr_range());
        if whole.start <= inner.start && inner.end <= whole.end {
            Self(self.0.slice_ref(part.0))
        } else {
            part.to_json()
        }
    }

    /// For text that this module built or has already checked.
    pub(super) fn trusted(text: impl Into<ByteString>) -> Self {
        Self(text.into())
    }

    pub(super) fn bytes(&self) -> &Bytes {
        self.0.as_bytes()
    }
}

fn single_line(mut bytes: Bytes) -> Result<ByteString, InvalidJson> {
    // Many HTTP bodies end in a line break, which is no reason to copy them.
    let ending = bytes.iter().rev().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
    bytes.truncate(bytes.len() - ending);
    if memchr::memchr2(b'\n', b'\r', &bytes).is_some() {
        // Checked as written: inside a string a break is an error, and a space would be other text.
        serde_json::from_slice::<IgnoredAny>(&bytes)
            .map_err(|error| InvalidJson(error.to_string()))?;
        bytes = bytes.iter().map(|&b| if matches!(b, b'\n' | b'\r') { b' ' } else { b }).collect();
    }
    ByteString::try_from(bytes).map_err(|error| InvalidJson(error.to_string()))
}

/// Most strings that are looked at are short names, for which a search costs more than a glance.
pub(super) fn has_escape(string: &str) -> bool {
    string.bytes().fold(false, |found, byte| found | (byte == b'\\'))
}

impl From<serde_json::Value> for Json {
    fn from(value: serde_json::Value) -> Self {
        Self::trusted(value.to_string())
    }
}

impl From<Json> for Bytes {
    fn from(json: Json) -> Self {
        json.0.into_bytes()
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Writes the text unchanged. This works with `serde_json`'s writers only.
impl serde::Serialize for Json {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(&self.0)
            .map_err(serde::ser::Error::custom)?
            .serialize(serializer)
    }
}

impl<'a> Raw<'a> {
    /// The text.
    pub fn as_str(self) -> &'a str {
        self.0
    }

    /// A copy, which does not keep the surrounding message in memory.
    pub fn to_json(self) -> Json {
        Json::trusted(self.0)
    }

    /// Whether this is `null`.
    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    /// Whether this is an object, without reading it.
    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    /// Whether this is an array, without reading it.
    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    /// Whether this is a string, without reading it.
    pub fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    /// The value, if this is `true` or `false`.
    pub fn bool(self) -> Option<bool> {
        self.0.parse().ok()
    }

    /// The value, if this is a number that is written as a whole one and fits.
    pub fn integer(self) -> Option<i64> {
        self.0.parse().ok()
    }

    /// The decoded text, if this is a string of valid Unicode.
    pub fn string(self) -> Option<Cow<'a, str>> {
        let inner = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if has_escape(inner) {
            serde_json::from_str(self.0).ok().map(Cow::Owned)
        } else {
            Some(Cow::Borrowed(inner))
        }
    }

    /// The members, if this is an object of at most [`Object::MAX_MEMBERS`].
    pub fn object(self) -> Option<Object<'a>> {
        self.is_object().then(|| Object::split(self.0)).flatten()
    }

    /// The member `key`, if this is an object that has one. For several, use [`Self::object`].
    pub fn get(self, key: &str) -> Option<Raw<'a>> {
        self.object()?.get(key)
    }

    /// The elements, if this is an array of at most `limit`.
    pub fn items(self, limit: usize) -> Option<Vec<Raw<'a>>> {
        let mut parts = self.is_array().then(|| Parts::of(self.0))?;
        let items = parts.by_ref().take(limit).map(Raw).collect();
        parts.next().is_none().then_some(items)
    }
}
