//! Finds the id of a message that cannot be kept or parsed, so that nobody waits for it in vain.

use super::{Fault, Id, Malformed, Raw};

/// Longer keys and values are not ids.
const MAX_TOKEN: usize = 256;

/// Follows the top level of a JSON object in constant memory. It never rejects anything.
#[derive(Debug, Default)]
pub(crate) struct Outline {
    depth: usize,
    in_string: bool,
    escaped: bool,
    token: Vec<u8>,
    in_id: bool,
    in_method: bool,
    id: Option<Id>,
    has_method: bool,
    has_reply: bool,
}

impl Outline {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.feed(bytes);
        outline
    }

    pub(crate) fn feed(&mut self, mut bytes: &[u8]) {
        while let Some((&byte, rest)) = bytes.split_first() {
            bytes = rest;
            self.step(byte);
            if self.in_string && !self.escaped && self.depth != 1 {
                let plain = memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len());
                bytes = bytes.get(plain..).unwrap_or_default();
            }
        }
    }

    fn step(&mut self, byte: u8) {
        if self.in_string {
            self.in_string = self.escaped || byte != b'"';
            self.escaped = !self.escaped && byte == b'\\';
            return self.keep(byte);
        }
        match byte {
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => {
                self.end_value();
                self.depth = self.depth.saturating_sub(1);
            }
            b',' => self.end_value(),
            b':' if self.depth == 1 => {
                self.in_id = self.token == br#""id""#;
                self.in_method = self.token == br#""method""#;
                self.has_reply |= self.token == br#""result""# || self.token == br#""error""#;
                self.token.clear();
            }
            _ if byte.is_ascii_whitespace() => {}
            _ => {
                self.in_string = byte == b'"';
                self.keep(byte);
            }
        }
    }

    fn keep(&mut self, byte: u8) {
        if self.depth == 1 && self.token.len() <= MAX_TOKEN {
            self.token.push(byte);
        }
    }

    fn end_value(&mut self) {
        if self.depth != 1 {
            return;
        }
        self.has_method |= std::mem::take(&mut self.in_method) && self.token != b"null";
        if std::mem::take(&mut self.in_id) && self.token.len() <= MAX_TOKEN {
            let value = serde_json::from_slice::<&serde_json::value::RawValue>(&self.token);
            self.id = value.ok().and_then(|value| Id::from_raw(Raw(value.get())));
        }
        self.token.clear();
    }

    pub(crate) fn malformed(self, fault: Fault) -> Malformed {
        Malformed {
            fault,
            id: self.id,
            is_response: self.has_reply && !self.has_method && !self.in_method,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_null_method_leaves_a_response_a_response() {
        for (method, is_response) in [("null", true), (r#""ping""#, false)] {
            let text = format!(r#"{{"id":5,"method":{method},"result":"cut sh"#);
            let told = Outline::of(text.as_bytes()).malformed(Fault::TooLarge { limit: 1 });
            assert_eq!((told.id, told.is_response), (Some(Id::Number(5)), is_response));
        }
    }
}
