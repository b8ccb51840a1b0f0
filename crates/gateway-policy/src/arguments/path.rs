//! Whether a path lies under a folder, by its text alone.

use super::text::Readings;
use super::verdict::{Judged, Verdict};
use crate::fold::fold;
use crate::uri;

const MAX_PATH_BYTES: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Root {
    Relative,
    Slash,
    /// The first segment is a drive, as in `C:\`.
    Drive,
}

/// A path without empty or `.` segments, and with `..` resolved.
#[derive(Debug, Clone, PartialEq)]
struct Normal {
    root: Root,
    segments: Vec<String>,
    /// If there was a `..`, the fewest segments that one left standing.
    lowest: Option<usize>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Folder {
    pub(crate) written: Box<str>,
    strict: Normal,
    lenient: Normal,
}

impl Normal {
    fn parse(text: &str) -> Judged<Self> {
        if text.is_empty() || text.len() > MAX_PATH_BYTES {
            return Err("is empty, or longer than 4,096 bytes");
        }
        if text.contains(char::is_control) || text.trim().trim_matches(['"', '\'']) != text {
            return Err("has a control character, or a space or a quotation mark at one end");
        }
        let first = text.split('/').next().unwrap_or_default();
        let root = match text.as_bytes() {
            [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic() => Root::Drive,
            _ if text.contains('\\') => return Err("has a backslash"),
            [b'/', ..] => Root::Slash,
            [b'~' | b'$' | b'%' | b'-' | b'{', ..] => {
                return Err("begins with `~`, `$`, `%`, `-` or `{`");
            }
            _ if first.contains(':') => return Err("begins with a scheme or a host"),
            _ => Root::Relative,
        };
        // These can expand to any number of segments, or none.
        if (text.contains(['{', '$']) || text.contains("**")) && text.contains("..") {
            return Err("has both `..` and a glob or a variable");
        }
        let mut path = Self { root, segments: Vec::new(), lowest: None };
        for segment in text.split(['/', '\\']).filter(|segment| !matches!(*segment, "" | ".")) {
            if segment == ".." {
                if path.segments.len() <= usize::from(root == Root::Drive) {
                    return Err("climbs above its root with `..`");
                }
                path.segments.pop();
                let left = path.segments.len();
                path.lowest = Some(path.lowest.map_or(left, |lowest| lowest.min(left)));
            } else if segment.trim_matches(['.', ' ']).is_empty() {
                return Err("has a segment of only dots and spaces");
            } else if may_become_parent(segment) {
                return Err("has a segment that could be read as `..`");
            } else {
                path.segments.push(segment.to_owned());
            }
        }
        Ok(path)
    }

    /// As read by a server that decodes `%2e`, on a file system that ignores case, Unicode form,
    /// a name's last dots and its `:stream`.
    fn leniently(text: &str) -> Judged<Self> {
        let decoded = uri::decode(text).ok_or("is percent-encoded too often")?;
        let mut path = Self::parse(&fold(&decoded))?;
        for segment in path.segments.iter_mut().skip(usize::from(path.root == Root::Drive)) {
            let name = segment.split(':').next().unwrap_or_default();
            segment.truncate(name.trim_end_matches(['.', ' ']).len());
        }
        Ok(path)
    }

    /// A `..` must stay inside: outside, it may follow a link that the owner never looked at.
    fn is_under(&self, folder: &Self) -> bool {
        self.segments.starts_with(&folder.segments)
            && self.lowest.is_none_or(|lowest| lowest >= folder.segments.len())
    }

    /// Whether a glob, a variable or a Windows short name could expand to something in `folder`.
    fn may_expand_under(&self, folder: &Self) -> bool {
        let mut pairs = self.segments.iter().zip(&folder.segments);
        pairs.find(|(ours, theirs)| ours != theirs).is_some_and(|(ours, theirs)| {
            may_expand_to(ours, theirs) || (self.root == Root::Drive && ours.contains(['~', '%']))
        })
    }

    fn joined(&self, separator: &str) -> String {
        let start = if self.root == Root::Slash { "/" } else { "" };
        format!("{start}{}", self.segments.join(separator))
    }
}

/// As do `.?` and `.{.,a}` in a glob, `.$EMPTY.` in a shell, `..;a` in a URL and `..:a` on Windows.
fn may_become_parent(segment: &str) -> bool {
    let pieces = segment.split(['{', ',', '}', '$', ';', ':']);
    let mut after_dot = pieces.filter_map(|piece| Some(piece.strip_prefix('.')?.trim_matches('*')));
    after_dot.any(|rest| matches!(rest, "" | "." | "?") || rest.starts_with('['))
}

fn may_expand_to(segment: &str, name: &str) -> bool {
    let has_group = ["@(", "+(", "!("].iter().any(|opening| segment.contains(opening));
    if has_group || segment.contains(['*', '?', '$', '{', '|']) {
        return true;
    }
    // A plain class is one character. Real names have brackets too, as in `[id].tsx`.
    let Some((before, rest)) = segment.split_once('[') else { return false };
    match rest.split_once(']') {
        Some((class, after)) if !class.contains('[') && !after.contains(['[', ']']) => {
            let between = name.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
            between.is_some_and(|between| between.chars().count() == 1)
        }
        _ => true,
    }
}

impl Folder {
    /// The error follows "it".
    pub(super) fn parse(text: &str) -> Judged<Self> {
        if text.contains(['*', '?']) || text.contains("${") {
            return Err("has a wildcard or a variable, and neither is expanded");
        }
        let (strict, lenient) = (Normal::parse(text)?, Normal::leniently(text)?);
        if strict.lowest.or(lenient.lowest).is_some() {
            return Err("has a `..`");
        }
        Ok(Self { written: text.into(), strict, lenient })
    }

    pub(super) fn covers(&self, inner: &Self) -> bool {
        self.root() == inner.root() && inner.strict.is_under(&self.strict)
    }

    pub(crate) fn is_root(&self) -> bool {
        self.root() == Root::Slash && self.strict.segments.is_empty()
    }

    pub(super) fn root(&self) -> Root {
        self.strict.root
    }
}

pub(super) fn readings(value: &str) -> Judged<Readings> {
    let (strict, lenient) = (Normal::parse(value)?, Normal::leniently(value)?);
    let start = if value.starts_with("./") { "./" } else { "" };
    let separator = if value.contains('\\') { "\\" } else { "/" };
    let separators = ["/"].into_iter().chain((lenient.root == Root::Drive).then_some("\\"));
    Ok(Readings {
        resolved: Some(format!("{start}{}", strict.joined(separator))),
        lenient: separators.map(|separator| lenient.joined(separator)).collect(),
    })
}

/// The `folders` all have the same kind of root.
pub(super) fn under(folders: &[Folder], value: &str) -> Judged {
    let (strict, lenient) = (Normal::parse(value)?, Normal::leniently(value)?);
    match folders.first().map(Folder::root) {
        Some(root) if root == strict.root && root == lenient.root => {}
        Some(Root::Relative) => return Err("is not a relative path"),
        _ => return Err("is not an absolute path"),
    }
    let readings =
        |folder: &Folder| (strict.is_under(&folder.strict), lenient.is_under(&folder.lenient));
    if folders.iter().any(|folder| readings(folder) == (true, true)) {
        return Ok(Verdict::Holds);
    }
    if strict.lowest.or(lenient.lowest).is_some() {
        return Err("has a `..` that is not within such a folder");
    }
    let resembles = |folder: &Folder| {
        readings(folder) != (false, false) || lenient.may_expand_under(&folder.lenient)
    };
    Ok(Verdict::of(false, folders.iter().any(resembles)))
}
