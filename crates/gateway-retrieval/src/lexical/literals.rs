//! Recognises the arguments in a query: quoted text, addresses, paths and the like.
//!
//! Their words say little about the tool, but their shape does: a URL asks for a tool that takes one.

const QUOTES: [(char, char); 6] =
    [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('「', '」'), ('《', '》')];
const FILE_TYPES: &str = "c cfg conf cpp css csv doc docx gif go h html ini java jpeg jpg js json \
    jsx lock log md pdf php png pptx py rb rs sh sql svg toml ts tsx txt xls xlsx xml yaml yml zip";
const DOMAINS: &str = "ai cn co com dev edu gov io net org";

/// Splits `text` into stretches, each with whether it was in quotation marks.
pub(super) fn quoted_stretches(text: &str) -> Vec<(&str, bool)> {
    let mut stretches = Vec::new();
    let (mut start, mut closer, mut previous) = (0, None, ' ');
    let mut characters = text.char_indices().peekable();
    while let Some((at, c)) = characters.next() {
        // A mark that touches a letter on its outer side is an apostrophe.
        let next = characters.peek().map_or(' ', |&(_, next)| next);
        let opens = QUOTES.iter().find(|(open, _)| *open == c && !previous.is_ascii_alphanumeric());
        let closes = closer == Some(c) && !next.is_ascii_alphanumeric();
        if closes || (closer.is_none() && opens.is_some()) {
            stretches.push((text.get(start..at).unwrap_or(""), closes));
            (start, closer) = (at, opens.filter(|_| !closes).map(|&(_, close)| close));
        }
        previous = c;
    }
    stretches.push((text.get(start..).unwrap_or(""), false));
    stretches
}

/// The words that tools use for the kinds of argument in `text`.
pub(super) fn kinds(text: &str) -> impl Iterator<Item = &'static str> {
    let chunks = text.split(|c: char| !c.is_ascii_graphic() || "\"'`(),;<>[]".contains(c));
    chunks.filter_map(|chunk| kind(chunk.trim_end_matches(['.', '?', '!', ':'])))
}

fn kind(chunk: &str) -> Option<&'static str> {
    let ending = chunk.rsplit_once('.').map(|(_, ending)| ending);
    let ends_in = |list: &str| ending.is_some_and(|ending| list.split(' ').any(|e| e == ending));
    if chunk.contains("://") || chunk.starts_with("www.") {
        Some("url")
    } else if let Some(tag) = chunk.strip_prefix('#').filter(|tag| !tag.is_empty()) {
        Some(if tag.bytes().all(|byte| byte.is_ascii_digit()) { "number" } else { "channel" })
    } else if let Some((user, _)) = chunk.split_once('@') {
        Some(if user.is_empty() { "user" } else { "email" })
    } else if ends_in(DOMAINS) {
        Some("url")
    } else if ends_in(FILE_TYPES) {
        Some("file")
    } else if chunk.len() > 1 && ["/", "./", "../", "~/"].iter().any(|s| chunk.starts_with(s)) {
        Some("directory")
    } else {
        (chunk == "SELECT").then_some("sql")
    }
}
