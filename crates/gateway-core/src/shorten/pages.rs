//! Dividing content blocks into pages, on the bytes that the server wrote.

use std::ops::Range;

use gateway_proxy::wire::{Json, Raw};

/// The least text on a page, whatever the limit: more than the longest escaped character.
const MIN_TEXT_BYTES: usize = 16;

/// Blocks laid end to end. A position is an offset in that, so any page can be read at any time.
pub(super) struct Paged {
    blocks: Vec<Block>,
    /// The size of every page but the first.
    pub(super) room: usize,
}

struct Block {
    json: Json,
    start: usize,
    /// Where its text is, between the quotes. A block without text is never divided.
    text: Option<Range<usize>>,
}

impl Block {
    fn new(json: Json, start: usize) -> Self {
        let fields = json.raw().object().unwrap_or_default();
        let text = match fields.get("type").and_then(Raw::string).as_deref() {
            Some("text") => fields.get("text"),
            Some("resource") => fields.get("resource").and_then(|resource| resource.get("text")),
            _ => None,
        };
        let text = text.filter(|text| text.is_string()).map(Raw::as_str).map(|literal| {
            let offset = literal.as_ptr().addr() - json.as_str().as_ptr().addr();
            offset + 1..offset + literal.len() - 1
        });
        Self { json, start, text }
    }

    fn end(&self) -> usize {
        self.start + self.json.as_str().len()
    }

    /// As much of the block from `position` on as fits in `room`, and the position after it.
    /// On a page that is still `empty`, something is taken even if it does not fit.
    fn take(&self, position: usize, room: usize, empty: bool) -> Option<(Json, usize)> {
        let whole = self.json.as_str();
        let Some(text) = &self.text else {
            return (empty || whole.len() <= room).then(|| (self.json.clone(), self.end()));
        };
        let from = (position - self.start).max(text.start);
        let rest = whole.get(from..text.end)?;
        let room = room.checked_sub(whole.len() - text.len()).or(empty.then_some(0))?;
        let length = match (rest.len() <= room, empty) {
            (true, _) => rest.len(),
            (false, false) if room < MIN_TEXT_BYTES => return None,
            (false, _) => window(rest, room.max(MIN_TEXT_BYTES)),
        };
        let parts = [whole.get(..text.start)?, rest.get(..length)?, whole.get(text.end..)?];
        let next = if length == rest.len() { self.end() } else { self.start + from + length };
        Some((Json::parse(parts.concat()).ok()?, next))
    }
}

impl Paged {
    pub(super) fn new(blocks: Vec<Json>, room: usize) -> Self {
        let mut end = 0;
        let blocks = blocks.into_iter().map(|json| {
            let block = Block::new(json, end);
            end = block.end();
            block
        });
        Self { blocks: blocks.collect(), room }
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = Raw<'_>> {
        self.blocks.iter().map(|block| block.json.raw())
    }

    /// The bytes from `position` to the end.
    pub(super) fn left(&self, position: usize) -> usize {
        self.blocks.last().map_or(0, Block::end).saturating_sub(position)
    }

    /// The blocks of the page at `position`, and the position of the next page if there is one.
    /// `None` if no page can start there.
    pub(super) fn page(
        &self,
        mut position: usize,
        mut room: usize,
    ) -> Option<(Vec<Json>, Option<usize>)> {
        let first = self.blocks.partition_point(|block| block.end() <= position);
        let mut page = Vec::new();
        for block in self.blocks.get(first..)? {
            let Some((piece, next)) = block.take(position, room, page.is_empty()) else { break };
            room = room.saturating_sub(piece.as_str().len() + 1);
            page.push(piece);
            position = next;
            if next < block.end() {
                break;
            }
        }
        (!page.is_empty()).then(|| (page, (self.left(position) > 0).then_some(position)))
    }
}

/// How much of the inside of a JSON string to take, at most `room`: up to the last line break or
/// else space in the second half, or else the last whole character.
fn window(escaped: &str, room: usize) -> usize {
    let (mut end, mut line, mut word) = (0, 0, 0);
    while let Some(rest) = escaped.get(end..).filter(|rest| !rest.is_empty()) {
        let next = end + character_length(rest);
        if next > room {
            let mut breaks = [line, word].into_iter();
            return breaks.find(|length| *length > room / 2).unwrap_or(end);
        }
        if rest.starts_with(r"\n") {
            line = next;
        } else if rest.starts_with(' ') {
            word = next;
        }
        end = next;
    }
    end
}

/// The bytes that spell the first character, counting a pair of surrogates as one.
fn character_length(escaped: &str) -> usize {
    let unit =
        |at: usize| u16::from_str_radix(escaped.get(at..at + 6)?.strip_prefix(r"\u")?, 16).ok();
    match (escaped.chars().next(), unit(0)) {
        (_, Some(0xD800..=0xDBFF)) if matches!(unit(6), Some(0xDC00..=0xDFFF)) => 12,
        (_, Some(_)) => 6,
        (Some('\\'), _) => 2,
        (character, _) => character.map_or(1, char::len_utf8),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn text_block(escaped: &str) -> Json {
        Json::parse(format!(r#"{{"type":"text","text":"{escaped}","x":1}}"#)).unwrap()
    }

    fn all_pages(paged: &Paged) -> Vec<Vec<Json>> {
        let (mut pages, mut next) = (Vec::new(), Some(0));
        while let Some(position) = next {
            let (page, after) = paged.page(position, paged.room).unwrap();
            pages.push(page);
            next = after;
        }
        pages
    }

    fn text_of(block: &Json) -> String {
        block.raw().get("text").unwrap().string().expect("a character was split").into()
    }

    #[test]
    fn a_page_ends_at_a_line_break_where_it_can() {
        let paged = Paged::new(vec![text_block(r"one two three\nfour five six seven")], 31 + 24);
        let pages: Vec<_> = all_pages(&paged).concat().iter().map(text_of).collect();
        assert_eq!(pages, ["one two three\n", "four five six seven"]);
    }

    #[test]
    fn a_binary_block_over_the_limit_gets_a_page_of_its_own() {
        let image = format!(r#"{{"type":"image","data":"{}"}}"#, "QUJD".repeat(100));
        let blocks = vec![text_block("a"), Json::parse(image).unwrap(), text_block("b")];
        let pages = all_pages(&Paged::new(blocks.clone(), 100));
        assert_eq!(pages, blocks.chunks(1).collect::<Vec<_>>());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn pages_fit_and_rejoin_exactly(
            texts in prop::collection::vec(r#"(a| |\\n|\\\\|n|\\"|é|中|😀|\\u4e2d|\\ud83d\\ude00){0,80}"#, 1..4),
            room in 0..200_usize,
            stray in 0..2000_usize,
        ) {
            let blocks: Vec<_> = texts.iter().map(|text| text_block(text)).collect();
            let paged = Paged::new(blocks.clone(), room);
            let pages = all_pages(&paged);
            for page in &pages {
                let size: usize = page.iter().map(|block| block.as_str().len()).sum();
                prop_assert!(size <= room.max(31 + MIN_TEXT_BYTES), "{page:?}");
            }
            let joined = |blocks: &[Json]| blocks.iter().map(text_of).collect::<String>();
            prop_assert_eq!(joined(&pages.concat()), joined(&blocks));
            // A position that was made up gives a page that leads onwards, or nothing.
            if let Some((_, Some(next))) = paged.page(stray, room) {
                prop_assert!(next > stray);
            }
        }
    }
}
