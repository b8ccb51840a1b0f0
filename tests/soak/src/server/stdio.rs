//! A server on stdin and stdout.

use std::collections::HashMap;
use std::io::{self, BufRead as _, BufReader, BufWriter, Write as _};
use std::process::{Command, Stdio};
use std::thread::sleep;

use anyhow::Result;
use serde_json::Value;

use super::{HANG, Tools};
use crate::plan::Mishap;

pub(super) fn serve(tools: &Tools) -> Result<()> {
    // Nobody but the gateway will end this one.
    let mut orphan = Command::new("sleep");
    orphan.arg("86400").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;

    let (mut input, mut out) = (BufReader::new(io::stdin()), BufWriter::new(io::stdout().lock()));
    let (mut line, mut held) = (String::new(), HashMap::new());
    while input.read_line(&mut line)? > 0 {
        let message: Value = serde_json::from_str(&line)?;
        if message["method"] == "notifications/cancelled" {
            if let Some(answer) = held.remove(&message["params"]["requestId"].to_string()) {
                writeln!(out, "{answer}")?;
            }
        } else if let (Some(id), Some(_)) = (message.get("id"), message.get("method")) {
            let reaction = tools.react(&message)?;
            match reaction.mishap {
                None => {}
                Some(Mishap::Hang) => sleep(HANG),
                Some(Mishap::Crash) => {
                    write!(out, "{:.40}", reaction.answer)?;
                    out.flush()?;
                    tools.crash();
                }
                Some(Mishap::Junk) => {
                    out.write_all(b"\xff\xfe\x00\x1b[2J\r\n\n")?;
                    tools.junk().iter().try_for_each(|junk| writeln!(out, "{junk}"))?;
                    // It is answered twice.
                    writeln!(out, "{}", reaction.answer)?;
                }
            }
            reaction.progress.iter().try_for_each(|progress| writeln!(out, "{progress}"))?;
            if reaction.holds {
                held.insert(id.to_string(), reaction.answer);
            } else {
                writeln!(out, "{}", reaction.answer)?;
            }
        }
        if !input.buffer().contains(&b'\n') {
            out.flush()?;
        }
        line.clear();
    }
    Ok(())
}
