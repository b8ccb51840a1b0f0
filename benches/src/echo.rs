//! An MCP server that does next to nothing, so that what stands in front of it shows.

use std::borrow::Cow;
use std::env;
use std::io::{self, BufRead as _, BufReader, BufWriter, Write};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// Makes this program the echo server.
pub(crate) const FLAG: &str = "--echo-server";
/// The revision that the server and the client speak, and that every gateway knows.
pub(crate) const REVISION: &str = "2025-06-18";
/// What `leak` gives away. Its name makes it a secret to the gateway.
pub(crate) const SECRET_VARIABLE: &str = "ECHO_TOKEN";
/// How many tools are listed before the real ones, to fill a catalog.
const FILLERS_VARIABLE: &str = "ECHO_FILLERS";
/// Each tool's name, description and required argument.
pub(crate) const TOOLS: [(&str, &str, &str); 6] = [
    ("echo", "Repeats a number.", "number"),
    ("blob", "Returns text of this length.", "bytes"),
    ("hang", "Never answers.", "number"),
    ("next", "Adds one to a number.", "number"),
    ("leak", "Gives a secret away, among many lines.", "bytes"),
    ("gather", "Repeats a number, once `of` such calls are waiting.", "number"),
];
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
    of: usize,
}

/// The server's entry in a server file, with this many further tools.
pub(crate) fn entry(fillers: usize) -> io::Result<Value> {
    entry_with(FILLERS_VARIABLE, &fillers.to_string())
}

pub(crate) fn entry_with(variable: &str, value: &str) -> io::Result<Value> {
    let program = env::current_exe()?;
    Ok(json!({"command": program.to_string_lossy(), "args": [FLAG], "env": {variable: value}}))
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

/// What `leak` answers: lines, so that JSON needs escapes, with the secret in each hundredth.
pub(crate) fn leak_text(bytes: usize, secret: &str) -> String {
    let lines =
        format!("the token is {secret}\n") + &"a line of a long log, in plain words.\n".repeat(99);
    lines.repeat(bytes.div_ceil(lines.len()))
}

pub(crate) fn serve() -> io::Result<()> {
    let mut input = BufReader::with_capacity(64 * 1024, io::stdin().lock());
    let mut output = BufWriter::with_capacity(64 * 1024, io::stdout().lock());
    let (mut line, mut gathered, mut waiting) = (Vec::new(), Vec::new(), 0);
    while input.read_until(b'\n', &mut line)? > 0 {
        if let Ok(Request { id: Some(id), method, params }) = serde_json::from_slice(&line)
            && params.as_ref().is_none_or(|params| params.name != "hang")
        {
            let params = params.unwrap_or_default();
            if params.name != "gather" {
                respond(id, &method, &params, &mut output)?;
            } else {
                respond(id, &method, &params, &mut gathered)?;
                waiting += 1;
                if waiting >= params.arguments.of {
                    output.write_all(&std::mem::take(&mut gathered))?;
                    waiting = 0;
                }
            }
        }
        // Requests that came together are answered in one write.
        if !input.buffer().contains(&b'\n') {
            output.flush()?;
        }
        line.clear();
    }
    output.flush()
}

fn respond(
    id: &RawValue,
    method: &str,
    params: &Params<'_>,
    output: &mut impl Write,
) -> io::Result<()> {
    write!(output, r#"{{"jsonrpc":"2.0","id":{id},"#)?;
    answer(method, params, output)?;
    output.write_all(b"}\n")
}

fn answer(method: &str, params: &Params<'_>, output: &mut impl Write) -> io::Result<()> {
    let mut text =
        |text| write!(output, r#""result":{{"content":[{{"type":"text","text":"{text}"}}]}}"#);
    let (number, bytes) = (params.arguments.number, params.arguments.bytes.min(MAX_BLOB_BYTES));
    let result = match (method, &*params.name) {
        ("tools/call", "echo" | "gather") => return text(echo_text(number)),
        ("tools/call", "blob") => return text(blob_text(bytes)),
        ("tools/call", "next") => return text(number.wrapping_add(1).to_string()),
        ("tools/call", "leak") => {
            let secret = env::var(SECRET_VARIABLE).unwrap_or_default();
            return text(leak_text(bytes, &secret).replace('\n', r"\n"));
        }
        ("initialize", _) => json!({
            "protocolVersion": REVISION,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "echo", "version": env!("CARGO_PKG_VERSION")},
        }),
        ("tools/list", _) => return list(output),
        ("ping", _) => json!({}),
        _ => return write!(output, r#""error":{{"code":-32601,"message":"Not found"}}"#),
    };
    write!(output, r#""result":{result}"#)
}

/// Written as text, since a tree of 10,000 tools would take longer than the gateway does.
fn list(output: &mut impl Write) -> io::Result<()> {
    const VERBS: [&str; 7] = ["get", "list", "create", "update", "move", "close", "export"];
    const NOUNS: [&str; 5] = ["invoice", "branch", "ticket", "page", "message"];
    let count = env::var(FILLERS_VARIABLE).ok().and_then(|count| count.parse().ok()).unwrap_or(0);
    let words = VERBS.iter().cycle().zip(NOUNS.iter().cycle()).take(count);
    let fillers = words.enumerate().map(|(number, (verb, noun))| {
        let description = format!(
            "Use this to {verb} one {noun} of project {number}. It returns the {noun} as text, \
             with its owner, its state and the time of its last change."
        );
        tool(&format!("{verb}_{noun}_{number}"), &description, "number")
    });
    let real = TOOLS.iter().map(|(name, description, argument)| tool(name, description, argument));
    write!(output, r#""result":{{"tools":[{}]}}"#, Vec::from_iter(fillers.chain(real)).join(","))
}

fn tool(name: &str, description: &str, argument: &str) -> String {
    let properties = format!(r#"{{"{argument}":{{"type":"integer"}}}}"#);
    let schema =
        format!(r#"{{"type":"object","properties":{properties},"required":["{argument}"]}}"#);
    format!(r#"{{"name":"{name}","description":"{description}","inputSchema":{schema}}}"#)
}
