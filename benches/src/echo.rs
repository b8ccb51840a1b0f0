//! An MCP server that does next to nothing, so that what stands in front of it shows.

use std::borrow::Cow;
use std::io::{self, BufRead as _, BufReader, BufWriter, Write};

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

/// Makes this program the echo server.
pub(crate) const FLAG: &str = "--echo-server";
/// The revision that the server and the client speak, and that every gateway knows.
pub(crate) const REVISION: &str = "2025-06-18";
const MAX_BLOB_BYTES: usize = 64 * 1024 * 1024;

#[derive(Deserialize)]
struct Request<'a> {
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Cow<'a, str>,
    params: Option<Params<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    arguments: Arguments,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    number: u64,
    bytes: usize,
}

/// What `echo` answers. An error that quotes the request does not contain it.
pub(crate) fn echo_text(number: u64) -> String {
    format!("echo of {number}.")
}

/// What `blob` answers: words that need no escapes, so that a gateway may wrap them in a string.
pub(crate) fn blob_text(bytes: usize) -> String {
    const WORDS: &str = "a line of plain words in a long result. ";
    let mut text = format!("blob of {bytes}. ") + &WORDS.repeat(bytes / WORDS.len() + 1);
    text.truncate(bytes);
    text
}

pub(crate) fn serve() -> io::Result<()> {
    let mut input = BufReader::with_capacity(64 * 1024, io::stdin().lock());
    let mut output = BufWriter::with_capacity(64 * 1024, io::stdout().lock());
    let mut line = Vec::new();
    while input.read_until(b'\n', &mut line)? > 0 {
        if let Ok(Request { id: Some(id), method, params }) = serde_json::from_slice(&line)
            && params.as_ref().is_none_or(|params| params.name != "hang")
        {
            write!(output, r#"{{"jsonrpc":"2.0","id":{id},"#)?;
            answer(&method, &params.unwrap_or_default(), &mut output)?;
            output.write_all(b"}\n")?;
        }
        // Requests that came together are answered in one write.
        if !input.buffer().contains(&b'\n') {
            output.flush()?;
        }
        line.clear();
    }
    output.flush()
}

fn answer(method: &str, params: &Params<'_>, output: &mut impl Write) -> io::Result<()> {
    let mut text =
        |text| write!(output, r#""result":{{"content":[{{"type":"text","text":"{text}"}}]}}"#);
    let result = match (method, &*params.name) {
        ("tools/call", "echo") => return text(echo_text(params.arguments.number)),
        ("tools/call", "blob") => {
            return text(blob_text(params.arguments.bytes.min(MAX_BLOB_BYTES)));
        }
        ("initialize", _) => json!({
            "protocolVersion": REVISION,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "echo", "version": env!("CARGO_PKG_VERSION")},
        }),
        ("tools/list", _) => json!({"tools": [
            tool("echo", "Repeats a number.", "number"),
            tool("blob", "Returns text of this length.", "bytes"),
            tool("hang", "Never answers.", "number"),
        ]}),
        ("ping", _) => json!({}),
        _ => return write!(output, r#""error":{{"code":-32601,"message":"Not found"}}"#),
    };
    write!(output, r#""result":{result}"#)
}

fn tool(name: &str, description: &str, argument: &str) -> serde_json::Value {
    let properties = json!({argument: {"type": "integer"}});
    let schema = json!({"type": "object", "properties": properties, "required": [argument]});
    json!({"name": name, "description": description, "inputSchema": schema})
}
