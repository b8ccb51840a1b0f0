//! Takes our own tokens out of what a server sends back.

use std::sync::Arc;

use bytes::Bytes;

use crate::Secrets;

/// It travels with a response, and is applied to each message before that is parsed or logged.
#[derive(Clone, Default)]
pub(crate) struct Mask(Arc<Secrets>);

impl Mask {
    pub(super) fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        // Encoders escape the other characters each in their own way, but never these.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        // In `user:grant:secret` only the end is secret, and results may well name the user.
        let own = |all: &'a str| all.rsplit([':', '|']).next().unwrap_or(all);
        // Digits alone could be a JSON number, which a mask would make invalid.
        let is_text = |part: &&str| !part.bytes().all(|byte| byte.is_ascii_digit());
        let parts = secrets
            .into_iter()
            .flat_map(|all| own(all).split(|c| !is_plain(c)).filter(is_text).chain([all]));
        Self(Arc::new(Secrets::new(parts)))
    }

    /// `text`, which came in `response`, without the tokens that were sent for it.
    pub(crate) fn of(response: &reqwest::Response, text: Bytes) -> Bytes {
        let mask = response.extensions().get::<Self>();
        mask.and_then(|mask| mask.0.bytes(&text)).map_or(text, Bytes::from)
    }

    pub(super) fn text(&self, text: &str) -> String {
        self.0.text(text).into_owned()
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
