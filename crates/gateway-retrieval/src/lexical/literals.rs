//! Recognises the arguments in a query: quoted or dictated text, addresses, paths and the like.
//!
//! Their words say little about the tool, but their shape does: a URL asks for a tool that takes one.

const QUOTES: [(char, char); 7] =
    [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’'), ('「', '」'), ('《', '》')];
/// What follows these, up to the end of the sentence, is text to pass on.
const DICTATION: &str = " saying | that says | titled | entitled | with title | with the title \
    | with message | with the message | with subject | with the subject | know that \
    |标题是|标题为|内容是|内容为|主题是|主题为";
/// Starts of SQL statements that no English sentence has.
const STATEMENTS: &str = "SELECT |select *|select count(|INSERT INTO |DELETE FROM |ALTER TABLE ";
const SENTENCE_ENDS: [&str; 5] = [". ", "? ", "! ", "\n", "。"];

const FILE_TYPES: &str = "c cfg conf cpp css csv doc docx env gif go gz h html ini java jpeg jpg \
    js json jsx lock log md pdf php png pptx py rb rs sh sql svg toml ts tsx txt xls xlsx xml yaml \
    yml zip";
const DOMAINS: &str = "ai cn co com dev edu gov io net org";
/// Names that look like the key of a ticket, as `UTF-8` does.
const STANDARDS: &str = "AES COVID CVE GPT ISO RFC SHA UTF";

/// What a stretch of a query is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// It says what is wanted.
    Wish,
    /// Quoted or dictated text.
    Text,
    /// An address, path or key.
    Literal,
    /// Not the query's own words, but those that tools use for a kind of argument that it has.
    Kind,
}

/// Splits normalized `text` into stretches, in order, and then names the kinds of its arguments.
pub(super) fn stretches(text: &str) -> Vec<(&str, Role)> {
    let (mut stretches, mut kinds) = (Vec::new(), Vec::new());
    for (mut rest, role) in quoted(text) {
        while !rest.is_empty() {
            let [before, dictated, after] = dictation(rest);
            literals(before, role, &mut stretches, &mut kinds);
            // An address inside a message says nothing about the tool that sends it.
            stretches.push((dictated, Role::Text));
            rest = after;
        }
    }
    if STATEMENTS.split('|').any(|start| text.contains(start)) {
        kinds.push("execute sql query");
    }
    stretches.extend(kinds.into_iter().map(|kind| (kind, Role::Kind)));
    stretches
}

fn quoted(text: &str) -> Vec<(&str, Role)> {
    let mut stretches = Vec::new();
    let (mut start, mut closer, mut previous) = (0, None, ' ');
    let mut characters = text.char_indices().peekable();
    while let Some((at, c)) = characters.next() {
        // A mark that touches a letter on its outer side is an apostrophe.
        let next = characters.peek().map_or(' ', |&(_, next)| next);
        let opens = QUOTES.iter().find(|(open, _)| *open == c && !previous.is_ascii_alphanumeric());
        let closes = closer == Some(c) && !next.is_ascii_alphanumeric();
        if closes || (closer.is_none() && opens.is_some()) {
            let role = if closes { Role::Text } else { Role::Wish };
            stretches.push((text.get(start..at).unwrap_or(""), role));
            (start, closer) = (at, opens.filter(|_| !closes).map(|&(_, close)| close));
        }
        previous = c;
    }
    stretches.push((text.get(start..).unwrap_or(""), Role::Wish));
    stretches
}

/// What comes before the first dictated text, that text, and what follows it.
fn dictation(text: &str) -> [&str; 3] {
    let markers = DICTATION.split('|').chain(STATEMENTS.split('|'));
    let starts = markers.filter_map(|marker| Some(text.find(marker)? + marker.len()));
    let (before, rest) =
        starts.min().and_then(|at| text.split_at_checked(at)).unwrap_or((text, ""));
    let end = SENTENCE_ENDS.iter().filter_map(|end| rest.find(end)).min();
    let (dictated, after) = end.and_then(|at| rest.split_at_checked(at)).unwrap_or((rest, ""));
    [before, dictated, after]
}

/// Adds `text` to `stretches`, with each literal as a stretch of its own.
fn literals<'a>(
    text: &'a str,
    role: Role,
    stretches: &mut Vec<(&'a str, Role)>,
    kinds: &mut Vec<&'static str>,
) {
    let separates = |c: char| !c.is_ascii_graphic() || "\"'`(),;<>[]".contains(c);
    let (mut start, mut at, mut previous) = (0, 0, "");
    for piece in text.split_inclusive(separates) {
        let chunk = piece.trim_end_matches(separates).trim_end_matches(['.', '?', '!', ':']);
        let kind = kind(chunk);
        if kind.is_some() || is_slug(chunk) || ["called", "named"].contains(&previous) {
            stretches.extend([(text.get(start..at).unwrap_or(""), role), (chunk, Role::Literal)]);
            kinds.extend(kind);
            start = at + chunk.len();
        }
        (at, previous) = (at + piece.len(), chunk);
    }
    stretches.push((text.get(start..).unwrap_or(""), role));
}

/// The words that tools use for an argument of this shape.
fn kind(chunk: &str) -> Option<&'static str> {
    let ending = chunk.rsplit_once('.').map(|(_, ending)| ending);
    let ends_in = |list: &str| ending.is_some_and(|ending| list.split(' ').any(|e| e == ending));
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| chunk.starts_with(start));
    if chunk.contains("://") || ["www.", "localhost:"].iter().any(|at| chunk.starts_with(at)) {
        Some("url")
    } else if let Some(tag) = chunk.strip_prefix('#').filter(|tag| !tag.is_empty()) {
        Some(if is_number(tag) { "number" } else { "channel" })
    } else if let Some((user, _)) = chunk.split_once('@') {
        Some(if user.is_empty() { "user" } else { "email" })
    } else if ends_in(DOMAINS) {
        Some("url")
    } else if ends_in(FILE_TYPES) {
        Some("file")
    } else if chunk.len() > 1 && (is_path || chunk.contains(":\\")) {
        Some("directory")
    } else if is_ticket(chunk) {
        Some("issue key")
    } else {
        is_commit(chunk).then_some("commit")
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `PROJ-123`.
fn is_ticket(chunk: &str) -> bool {
    chunk.split_once('-').is_some_and(|(project, number)| {
        project.len() > 1
            && project.bytes().all(|byte| byte.is_ascii_uppercase())
            && is_number(number)
            && !STANDARDS.split(' ').any(|standard| standard == project)
    })
}

/// A commit's hash, short or whole.
fn is_commit(chunk: &str) -> bool {
    matches!(chunk.len(), 7..=12 | 40)
        && chunk.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        && chunk.contains(|c: char| c.is_ascii_digit())
        && !is_number(chunk)
}

/// A repository, branch or relative path, such as `acme/web-app`, but not "read/write".
fn is_slug(chunk: &str) -> bool {
    chunk
        .split_once('/')
        .is_some_and(|(first, rest)| first.contains('-') || rest.contains(['-', '/']))
}
