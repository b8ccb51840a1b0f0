//! JSON numbers, compared without rounding.

use std::cmp::Ordering;

use super::verdict::{Judged, Verdict};

pub(super) const MAX_NUMBER_BYTES: usize = 100;
/// From here on, conversion to a 64-bit integer wraps or saturates.
const OVERFLOW: f64 = (1_u64 << 63) as f64;

#[derive(Debug, Clone)]
pub(crate) struct Number {
    pub(crate) written: Box<str>,
    sign: i8,
    /// The value is `0.digits` times ten to this power.
    exponent: i64,
    /// Without zeros at either end.
    digits: Box<str>,
    pub(crate) rounded: f64,
}

impl Number {
    /// From a valid JSON number. `None` if it is too long, or too large for a float.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = Some(text).filter(|text| text.len() <= MAX_NUMBER_BYTES)?;
        let rounded = text.parse().ok().filter(|float: &f64| float.is_finite())?;
        let unsigned = text.trim_start_matches('-');
        let (mantissa, power) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = format!("{whole}{fraction}");
        let digits = digits.trim_start_matches('0');
        let exponent =
            i64::from(power.parse::<i32>().ok()?) + digits.len() as i64 - fraction.len() as i64;
        let (sign, exponent) = match (digits.is_empty(), text.starts_with('-')) {
            (true, _) => (0, 0),
            (false, negative) => (if negative { -1 } else { 1 }, exponent),
        };
        let digits = digits.trim_end_matches('0').into();
        Some(Self { written: text.into(), sign, exponent, digits, rounded })
    }

    fn overflows(&self) -> bool {
        self.rounded.abs() >= OVERFLOW
    }

    fn compare(&self, other: &Self) -> Ordering {
        let size = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        self.sign.cmp(&other.sign).then(if self.sign < 0 { size.reverse() } else { size })
    }
}

/// The numbers from `min` to `max`, both included. An equality is a range of one number.
#[derive(Debug, Clone, Default)]
pub(crate) struct Range {
    pub(crate) min: Option<Number>,
    pub(crate) max: Option<Number>,
}

impl Range {
    pub(super) fn is_empty(&self) -> bool {
        self.min.as_ref().zip(self.max.as_ref()).is_some_and(|(min, max)| min.compare(max).is_gt())
    }

    pub(super) fn covers(&self, inner: &Self) -> bool {
        let reaches = |ours: &Option<Number>, theirs: &Option<Number>| match ours {
            None => !theirs.as_ref().is_some_and(Number::overflows),
            Some(_) => theirs.as_ref().is_some_and(|bound| self.contains(bound)),
        };
        reaches(&self.min, &inner.min) && reaches(&self.max, &inner.max)
    }

    fn contains(&self, value: &Number) -> bool {
        self.min.as_ref().is_none_or(|min| min.compare(value).is_le())
            && self.max.as_ref().is_none_or(|max| max.compare(value).is_ge())
    }

    /// An open end does not vouch for a number that could come out with the other sign.
    fn surely_contains(&self, value: &Number) -> bool {
        let end = if value.sign < 0 { &self.min } else { &self.max };
        self.contains(value) && (end.is_some() || !value.overflows())
    }

    /// Bounds without a decimal point suggest a server that takes whole numbers.
    pub(super) fn is_of_integers(&self) -> bool {
        self.min.iter().chain(&self.max).all(|bound| !bound.written.contains('.'))
    }

    fn contains_rounded(&self, value: f64) -> bool {
        let inside = |value| {
            self.min.as_ref().is_none_or(|min| min.rounded <= value)
                && self.max.as_ref().is_none_or(|max| max.rounded >= value)
        };
        let whole = [value.trunc(), value.floor(), value.round()];
        inside(value) || (self.is_of_integers() && whole.into_iter().any(inside))
    }
}

pub(super) fn within(ranges: &[Range], json: &str) -> Judged {
    let value = Number::parse(json).ok_or("is too long or too large a number")?;
    let strictly = ranges.iter().any(|range| range.surely_contains(&value));
    if !strictly && value.overflows() {
        return Err("is too large a number");
    }
    Ok(Verdict::of(strictly, ranges.iter().any(|range| range.contains_rounded(value.rounded))))
}
