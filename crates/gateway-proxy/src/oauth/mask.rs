//! Takes our own tokens out of what a server sends back.

use std::sync::Arc;

use bytes::Bytes;
use memchr::memmem::Finder;

/// Anything shorter could be an ordinary word.
const SHORTEST: usize = 8;

/// It travels with a response, and is applied to each message before that is parsed or logged.
#[derive(Clone, Default)]
pub(crate) struct Mask(Arc<[Finder<'static>]>);

impl Mask {
    pub(super) fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        // Encoders escape the other characters each in their own way, but never these.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        let forms = secrets.into_iter().flat_map(|all| all.split(|c| !is_plain(c)).chain([all]));
        let mut forms: Vec<_> = forms.filter(|form| form.len() >= SHORTEST).collect();
        forms.sort_by_key(|form| (std::cmp::Reverse(form.len()), *form));
        forms.dedup();
        Self(forms.into_iter().map(|form| Finder::new(form).into_owned()).collect())
    }

    /// `text`, which came in `response`, without the tokens that were sent for it.
    pub(crate) fn of(response: &reqwest::Response, text: Bytes) -> Bytes {
        response.extensions().get::<Self>().into_iter().fold(text, |text, mask| mask.apply(text))
    }

    fn apply(&self, text: Bytes) -> Bytes {
        self.0.iter().fold(text, |text, finder| {
            let (mut clean, mut copied) = (Vec::new(), 0);
            for start in finder.find_iter(&text) {
                clean.extend_from_slice(text.get(copied..start).unwrap_or_default());
                clean.extend_from_slice(b"[REDACTED]");
                copied = start + finder.needle().len();
            }
            if copied == 0 {
                return text;
            }
            clean.extend_from_slice(text.get(copied..).unwrap_or_default());
            clean.into()
        })
    }

    pub(super) fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.apply(Bytes::copy_from_slice(text.as_bytes()))).into_owned()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_token_is_masked_however_its_punctuation_is_escaped() {
        let mask = super::Mask::new(["abcdefgh1/ijklmnop2+x=="]);
        assert_eq!(mask.text("a abcdefgh1/ijklmnop2+x== b"), "a [REDACTED] b");
        assert_eq!(mask.text(r"abcdefgh1\/ijklmnop2\u002Bx"), r"[REDACTED]\/[REDACTED]\u002Bx");
        assert_eq!(mask.text("abcdefgh1%2Fijklmnop2%2Bx"), "[REDACTED]%2F[REDACTED]%2Bx");
        assert_eq!(mask.text("abcdefgh x"), "abcdefgh x");
    }
}
