//! W3C trace context.

/// The trace that a request belongs to, from its `traceparent`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceParent {
    /// The trace.
    pub trace_id: u128,
    /// The caller's span.
    pub parent_id: u64,
    /// Whether the caller records this trace.
    pub sampled: bool,
}

impl TraceParent {
    /// Reads a value such as `00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('-');
        let mut hex = |length| {
            let is_hex = |part: &str| part.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
            let part = parts.next().filter(|part| part.len() == length && is_hex(part))?;
            u128::from_str_radix(part, 16).ok()
        };
        let [version, trace_id, parent, flags] = [hex(2)?, hex(32)?, hex(16)?, hex(2)?];
        // A later version may add fields.
        let is_whole = version > 0 || parts.next().is_none();
        let valid = version != 0xff && trace_id != 0 && parent != 0 && is_whole;
        valid.then_some(Self { trace_id, parent_id: parent as u64, sampled: flags & 1 == 1 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_later_version_may_have_further_fields() {
        let ids = "0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331";
        for (version, rest, is_valid) in [
            ("00", "", true),
            ("00", "-x", false),
            ("01", "-x", true),
            ("01", "x", false),
            ("ff", "", false),
        ] {
            let parsed = TraceParent::parse(&format!("{version}-{ids}-01{rest}"));
            assert_eq!(parsed.is_some(), is_valid, "{version} {rest}");
        }
    }
}
