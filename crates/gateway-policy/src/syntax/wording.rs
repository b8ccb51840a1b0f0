//! Names inside messages.

/// The most characters of a name that a message repeats, or that a suggestion is sought for.
const MAX_NAME_CHARS: usize = 64;

/// `name` in backticks, cut if it is long, and safe to print.
pub fn quoted(name: &str) -> String {
    let mut characters = name.chars();
    let shown: String = characters.by_ref().take(MAX_NAME_CHARS).map(printable).collect();
    format!("`{shown}{}`", if characters.next().is_some() { "…" } else { "" })
}

/// "did you mean …?" with the candidate closest to `name`, if one is close enough to be a slip.
pub fn did_you_mean<'c>(
    name: &str,
    candidates: impl IntoIterator<Item = &'c str>,
) -> Option<String> {
    // Case and separators are the commonest slips, and cost nothing.
    let fold = |text: &str| {
        let short = text.chars().nth(MAX_NAME_CHARS).is_none();
        short.then(|| text.to_lowercase().replace(['_', '-', ' '], ""))
    };
    let name = fold(name)?;
    let tolerance = (name.chars().count() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter_map(|candidate| Some((strsim::osa_distance(&name, &fold(candidate)?), candidate)))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| format!("did you mean {}?", quoted(candidate)))
}

/// The names in backticks, with commas between.
pub(super) fn listed<'n>(names: impl IntoIterator<Item = &'n str>) -> String {
    names.into_iter().map(quoted).collect::<Vec<_>>().join(", ")
}

/// Whether `character` takes no room or steers the terminal.
pub(super) fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}'
        )
}

/// One visible character for each, so that a caret stays in line.
pub(super) fn printable(character: char) -> char {
    match character {
        '\t' => ' ',
        _ if is_invisible(character) => char::REPLACEMENT_CHARACTER,
        _ => character,
    }
}
