//! One module for each thing that the binary can be asked to do.

pub(crate) mod approvals;
pub(crate) mod audit;
pub(crate) mod bridge;
pub(crate) mod builtin;
pub(crate) mod call;
pub(crate) mod canary;
pub(crate) mod completions;
pub(crate) mod demo;
pub(crate) mod doctor;
pub(crate) mod eval;
pub(crate) mod flow;
pub(crate) mod hook;
pub(crate) mod import;
pub(crate) mod init;
pub(crate) mod install;
pub(crate) mod login;
pub(crate) mod pin;
mod planning;
pub(crate) mod policy;
pub(crate) mod schema;
pub(crate) mod search;
pub(crate) mod serve;
mod shared_state;
pub(crate) mod tokens;
pub(crate) mod tools;
pub(crate) mod uninstall;
pub(crate) mod validate;

use std::io;
use std::process::ExitCode;

use gateway_core::Tool;
use gateway_core::proxy::wire::Raw;

use crate::style::{self, paint};

const DESCRIPTION_WIDTH: usize = 80;

fn exit_code(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Prints a report, and gives `code`. A reader that stops early, such as `head`, must not turn a
/// failure into a success.
fn conclude(code: ExitCode, print: impl FnOnce() -> io::Result<()>) -> anyhow::Result<ExitCode> {
    match print() {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(code),
    }
}

/// A server's text without the control characters with which it could drive a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace("\r\n", "\n")
        .replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

/// The first line of `text`, cut to `width` characters.
fn first_line(text: &str, width: usize) -> String {
    let line = printable(text.trim_start().lines().next().unwrap_or_default());
    let ellipsis = line.chars().nth(width).map(|_| '…');
    line.chars().take(width).chain(ellipsis).collect()
}

/// A line for each server's name and tool, with the descriptions in one column.
fn tool_lines<'a>(tools: impl Iterator<Item = (&'a str, &'a Tool)>) -> Vec<String> {
    let columns = tools.map(|(server, tool)| {
        let description = tool.definition().raw().get("description").and_then(Raw::string);
        let description = first_line(&description.unwrap_or_default(), DESCRIPTION_WIDTH);
        (first_line(&format!("{server} {}", tool.name()), 200), description)
    });
    let columns: Vec<_> = columns.collect();
    let width = columns.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let line = |(name, description): (String, String)| {
        format!("{}  {description}", paint(style::NAME, format!("{name:width$}")))
    };
    columns.into_iter().map(line).collect()
}
