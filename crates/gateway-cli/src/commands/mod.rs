//! One module for each thing that the binary can be asked to do.

pub(crate) mod call;
pub(crate) mod demo;
pub(crate) mod init;
pub(crate) mod serve;
pub(crate) mod tools;
pub(crate) mod validate;

use std::process::ExitCode;

fn exit_code(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// A server's text without the control characters with which it could drive a terminal.
fn printable(text: &str) -> String {
    text.replace("\r\n", "\n")
        .replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

/// The first line of `text`, cut to `width` characters.
fn first_line(text: &str, width: usize) -> String {
    let line = printable(text.trim_start().lines().next().unwrap_or_default());
    let ellipsis = line.chars().nth(width).map(|_| '…');
    line.chars().take(width).chain(ellipsis).collect()
}
