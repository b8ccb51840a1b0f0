//! Finding where the values end in JSON text that has been checked already.
//!
//! A relayed call looks into four levels of one message. A parser would check the syntax again at
//! each of them, which was a third of the call's instructions.

/// The values directly inside an array, or the keys and values of an object in turn.
pub(super) struct Parts<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Parts<'a> {
    /// `container` begins with its bracket.
    pub(super) fn of(container: &'a str) -> Self {
        Self { text: container, at: 1 }
    }
}

impl<'a> Iterator for Parts<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let bytes = self.text.as_bytes();
        let start = self.at + bytes.get(self.at..)?.iter().position(|byte| !separates(*byte))?;
        self.at = match bytes.get(start)? {
            b'"' => string_end(bytes, start)?,
            b'{' | b'[' => container_end(bytes, start)?,
            b'}' | b']' => return None,
            _ => {
                let ends = |byte: &u8| separates(*byte) || matches!(byte, b'}' | b']');
                start + bytes.get(start..)?.iter().position(ends)?
            }
        };
        self.text.get(start..self.at)
    }
}

fn separates(byte: u8) -> bool {
    byte <= b' ' || byte == b',' || byte == b':'
}

/// The position after the string whose opening quote is at `start`.
pub(crate) fn string_end(json: &[u8], start: usize) -> Option<usize> {
    let mut at = start;
    loop {
        at += 1 + memchr::memchr(b'"', json.get(at + 1..)?)?;
        let backslashes = json.get(..at)?.iter().rev().take_while(|byte| **byte == b'\\').count();
        if backslashes.is_multiple_of(2) {
            return Some(at + 1);
        }
    }
}

fn container_end(json: &[u8], start: usize) -> Option<usize> {
    let (mut at, mut depth) = (start + 1, 1_usize);
    while depth > 0 {
        match json.get(at)? {
            b'"' => at = string_end(json, at)? - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    Some(at)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::value::RawValue;

    use super::*;

    fn array_of(value: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
        prop::collection::vec((" ?", value, "[ \t]?"), 0..4).prop_map(|items| {
            let items: Vec<_> = items.into_iter().map(|(a, b, c)| a + &b + &c).collect();
            format!("[{} ]", items.join(","))
        })
    }

    fn value() -> impl Strategy<Value = String> {
        let string = r#""(\\\\|\\"|\\u0022|\\ud800|[\[\]{},: aé]){0,6}""#;
        prop_oneof![string, "true|null|-?[1-9](\\.0)?(e\\+1)?"].prop_recursive(
            4,
            32,
            4,
            move |it| {
                let object = (string, it.clone()).prop_map(|(key, it)| format!("{{{key} :{it}}}"));
                prop_oneof![array_of(it), object]
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), ..Default::default() })]

        #[test]
        fn it_cuts_where_a_parser_does(array in array_of(value())) {
            let parsed: Vec<&RawValue> = serde_json::from_str(&array).unwrap();
            let parsed: Vec<_> = parsed.into_iter().map(RawValue::get).collect();
            prop_assert_eq!(Parts::of(&array).collect::<Vec<_>>(), parsed);
        }
    }
}
