//! `read_file`: one page of a text file.

use std::{
    io::{BufRead, BufReader, Read},
    num::NonZeroU64,
};

use rmcp::handler::server::router::tool::ToolRoute;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Repo,
    error::{PathFault, ToolError},
    root::Root,
    text::Text,
};
use crate::toolkit::{self, Call};

const MAX_LINES: u64 = 2000;
const MAX_BYTES: usize = 64 * 1024;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// The file, relative to the root.
    path: String,
    /// First line to return, counting from 1. Default: 1.
    start_line: Option<NonZeroU64>,
    /// Last line to return, inclusive. Default: the end of the file.
    end_line: Option<NonZeroU64>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Page {
    /// The file, relative to the root, with symlinks resolved.
    path: String,
    /// Number of the first line of `content`.
    start_line: u64,
    /// Number of the last line of `content`; 0 for an empty file.
    end_line: u64,
    /// The lines, with their own line endings.
    content: String,
    /// Whether a limit left out some of what was asked for.
    truncated: bool,
    /// The `start_line` to read on from. Absent at the end of the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_line: Option<u64>,
    /// What was left out, and how to get it.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

pub(super) fn tool() -> ToolRoute<Repo> {
    toolkit::route(
        "read_file",
        "Read a text file, or a range of its lines. Returns up to 2000 lines or 64 KiB; \
         to read on, pass next_line as start_line.",
        toolkit::read_only("Read a file"),
        |repo: Repo, arguments, call| async move {
            call.blocking(move |call| read(&repo.root, &arguments, call)).await
        },
    )
}

fn read(root: &Root, arguments: &Arguments, call: &Call) -> Result<Page, ToolError> {
    let first = arguments.start_line.map_or(1, NonZeroU64::get);
    let last = arguments.end_line.map_or(u64::MAX, NonZeroU64::get);
    if last < first {
        return Err(ToolError::BackwardRange);
    }
    let blame = |fault: PathFault| fault.at(&arguments.path);
    let place = root.resolve(&arguments.path)?;
    let mut text = BufReader::new(Text::new(root.file(&place).map_err(blame)?, call));

    let lines = skip_lines(&mut text, first - 1).map_err(blame)?;
    if first > 1 && at_end(&mut text).map_err(blame)? {
        return Err(ToolError::PastTheEnd { lines });
    }
    let page =
        Page { path: place.to_string(), start_line: first, end_line: lines, ..Page::default() };
    fill(page, &mut text, last).map_err(blame)
}

/// Skips up to `count` lines without holding any, and says how many there were.
fn skip_lines(text: &mut impl BufRead, count: u64) -> Result<u64, PathFault> {
    let mut skipped = 0;
    while skipped < count && text.skip_until(b'\n')? > 0 {
        skipped += 1;
    }
    Ok(skipped)
}

fn at_end(text: &mut impl BufRead) -> Result<bool, PathFault> {
    Ok(text.fill_buf()?.is_empty())
}

/// Adds whole lines while they fit. Only a line that is larger than a page is ever cut.
fn fill(mut page: Page, text: &mut impl BufRead, last: u64) -> Result<Page, PathFault> {
    let stop = last.min(page.end_line.saturating_add(MAX_LINES));
    let mut notes = Vec::new();
    let mut line = Vec::new();
    let more = loop {
        if page.end_line == stop {
            break !at_end(text)?;
        }
        line.clear();
        if text.by_ref().take(MAX_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            break false;
        }
        let fits = page.content.len() + line.len() <= MAX_BYTES;
        if !fits && !page.content.is_empty() {
            break true;
        }
        page.end_line += 1;
        if fits {
            page.content.push_str(&String::from_utf8_lossy(&line));
            continue;
        }
        if !line.ends_with(b"\n") {
            text.skip_until(b'\n')?;
        }
        line.truncate(MAX_BYTES);
        page.content.extend(line.utf8_chunks().map(|chunk| chunk.valid()));
        notes.push(format!(
            "Line {} is cut at {MAX_BYTES} bytes; search_code can look into the rest.",
            page.end_line
        ));
        break !at_end(text)?;
    };

    page.next_line = more.then_some(page.end_line + 1);
    if let Some(next) = page.next_line.filter(|next| *next <= last) {
        notes.push(format!("To read on, call again with start_line {next}."));
    }
    page.truncated = !notes.is_empty();
    page.note = page.truncated.then(|| notes.join(" "));
    Ok(page)
}
