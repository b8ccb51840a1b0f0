//! What the targets share: the shape of an input, and readers of JSON to compare against.

use std::cmp::Ordering;
use std::fmt;
use std::sync::LazyLock;

use serde::Deserializer as _;
use serde::de::{MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::runtime::{Builder, Runtime};

pub mod flows;

/// ASCII's record separator.
const SEPARATOR: u8 = 0x1E;

/// Gives the rest of `data` to the check that its first byte names: `0`, `1` and so on.
pub fn dispatch(data: &[u8], checks: &[fn(&[u8])]) {
    if let Some((first, rest)) = data.split_first() {
        checks[usize::from(first.wrapping_sub(b'0')) % checks.len()](rest);
    }
}

/// `data` cut at its first separators. The parts that it lacks are empty.
pub fn parts<const N: usize>(data: &[u8]) -> [&[u8]; N] {
    let mut parts = data.splitn(N, |byte| *byte == SEPARATOR);
    [(); N].map(|()| parts.next().unwrap_or_default())
}

/// The same, if all of it is text.
pub fn texts<const N: usize>(data: &[u8]) -> Option<[&str; N]> {
    str::from_utf8(data).ok()?;
    Some(parts(data).map(|part| str::from_utf8(part).unwrap()))
}

/// `stream` in pieces of 1 to 16 bytes, as long as the bytes of `cuts` say in turn.
pub fn chunks<'s>(mut stream: &'s [u8], cuts: &[u8]) -> Vec<&'s [u8]> {
    let mut lengths = cuts.iter().cycle().map(|cut| usize::from(cut % 16) + 1);
    let next = || {
        let length = lengths.next().unwrap_or(1).min(stream.len());
        stream.split_off(..length).filter(|chunk| !chunk.is_empty())
    };
    std::iter::from_fn(next).collect()
}

/// Runs `work` on the process's one runtime.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
    RUNTIME.block_on(work)
}

/// `text` as a JSON string.
pub fn quote(text: &str) -> String {
    Value::from(text).to_string()
}

/// What a JSON string says, if it is one, of valid Unicode.
pub fn unquote(json: &str) -> Option<String> {
    serde_json::from_str(json).ok()
}

/// The one JSON value in `text`, without the space around it.
pub fn valid(text: &str) -> Option<&str> {
    serde_json::from_str(text).ok().map(RawValue::get)
}

/// A list's items, as written.
pub fn items(json: &str) -> Option<Vec<&str>> {
    let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    Some(items.into_iter().map(RawValue::get).collect())
}

/// An object's keys and values, as written, with any repeats.
pub fn members(json: &str) -> Option<Vec<(&str, &str)>> {
    struct Members;

    impl<'j> Visitor<'j> for Members {
        type Value = Vec<(&'j str, &'j str)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<M: MapAccess<'j>>(self, mut map: M) -> Result<Self::Value, M::Error> {
            let mut members = Vec::new();
            while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                members.push((key.get(), value.get()));
            }
            Ok(members)
        }
    }

    serde_json::Deserializer::from_str(valid(json)?).deserialize_map(Members).ok()
}

/// Every value that an object gives to `key`, however that is escaped.
pub fn values_of<'j>(json: &'j str, key: &str) -> Vec<&'j str> {
    let members = members(json).unwrap_or_default().into_iter();
    members.filter(|(name, _)| unquote(name).as_deref() == Some(key)).map(|(_, it)| it).collect()
}

/// The order of two JSON numbers, if both are whole multiples of 1e-18 that fit 128 bits.
pub fn exact_order(left: &str, right: &str) -> Option<Ordering> {
    let scaled = |number: &str| {
        let (mantissa, power) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let power = i64::from(power.parse::<i32>().ok()?) + 18 - fraction.len() as i64;
        let digits: i128 = [whole, fraction].concat().parse().ok()?;
        digits.checked_mul(10_i128.checked_pow(power.try_into().ok()?)?)
    };
    Some(scaled(left)?.cmp(&scaled(right)?))
}
