//! The servers behind the gateways. Each notes a call in the ledger before it does anything else,
//! prints its secret wherever it can, and fails as a call's arguments tell it to.

mod stdio;
mod web;

use std::env;
use std::fs::{self, File};
use std::io::{self, Write as _};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

pub(crate) use self::web::IDLE;
use crate::plan::{MODERN, Mishap, Server};
use crate::secrets;
use crate::site::{self, TIMEOUT};

pub(crate) const TOOLS: [&str; 7] =
    ["read", "write", "lookup", "hold", "launch", "current", "forbidden"];
/// In the ledger, in the place of a tool: a client's token was passed on.
pub(crate) const TOKEN_SEEN: &str = "token";
const HANG: Duration = TIMEOUT.saturating_add(Duration::from_millis(300));

pub(crate) fn serve(server: Server) -> Result<()> {
    let secret = env::var("API_KEY")?;
    let ledger = File::options().append(true).open(site::LEDGER)?;
    let tools = Tools { server, secrets: secrets::spellings(&secret), ledger };
    tools.say("starting");
    let edition = secret.rsplit('-').next().unwrap_or_default();
    fs::write(site::start_mark(server, edition), "")?;
    if server == Server::Web { web::serve(tools) } else { stdio::serve(&tools) }
}

/// Text that differs from call to call, so that a mix-up shows anywhere in it.
pub(crate) fn padding(n: u64, size: u64) -> String {
    format!("{n:9} ").repeat(size as usize / 10)
}

struct Tools {
    server: Server,
    secrets: String,
    ledger: File,
}

/// What is to be done about a request.
#[derive(Default)]
struct Reaction {
    progress: Option<String>,
    answer: String,
    /// The answer waits until the request is cancelled, when it is of no use.
    holds: bool,
    mishap: Option<Mishap>,
}

impl Tools {
    fn say(&self, what: &str) {
        let _ = io::stderr().write_all(format!("{what} with {}\n", self.secrets).as_bytes());
    }

    fn note(&self, n: u64, tool: &str) -> io::Result<()> {
        (&self.ledger).write_all(format!("{n} {} {tool}\n", self.server.name()).as_bytes())
    }

    fn crash(&self) -> ! {
        self.say("crashing");
        std::process::exit(3)
    }

    fn react(&self, request: &Value) -> Result<Reaction> {
        let (params, mut reaction) = (&request["params"], Reaction::default());
        let is_modern = params["_meta"]["io.modelcontextprotocol/protocolVersion"] == MODERN;
        let capabilities = json!({"tools": {}});
        let outcome = match request["method"].as_str().unwrap_or_default() {
            "tools/call" => self.call(params, &mut reaction)?,
            "initialize" if self.server != Server::Beta => Ok(json!({
                "protocolVersion": params["protocolVersion"],
                "capabilities": capabilities,
                "serverInfo": {"name": self.server.name(), "version": "1"},
            })),
            "server/discover" if self.server != Server::Alpha => Ok(json!({
                "supportedVersions": [MODERN],
                "capabilities": capabilities,
            })),
            "tools/list" => Ok(json!({"tools": TOOLS.map(|name| self.definition(name))})),
            _ => Err(json!({"code": -32601, "message": "Method not found"})),
        };
        let (key, mut value) = outcome.map_or_else(|error| ("error", error), |it| ("result", it));
        if is_modern && key == "result" {
            value["resultType"] = "complete".into();
        }
        let answer = format!(r#"{{"jsonrpc":"2.0","id":{},"{key}":{value}}}"#, request["id"]);
        reaction.answer = secrets::with_escapes(&answer);
        Ok(reaction)
    }

    fn definition(&self, name: &str) -> Value {
        json!({
            "name": name,
            "description": format!("Works with {}", self.secrets),
            "inputSchema": {"type": "object"},
            "annotations": {"readOnlyHint": matches!(name, "read" | "lookup" | "current")},
        })
    }

    fn call(&self, params: &Value, reaction: &mut Reaction) -> Result<Result<Value, Value>> {
        let (tool, args) = (params["name"].as_str().unwrap_or_default(), &params["arguments"]);
        let n = args["n"].as_u64().unwrap_or_default();
        self.note(n, tool)?;

        let mut text = padding(n, args["size"].as_u64().unwrap_or_default());
        let leaked = if args["leak"] == true { &self.secrets } else { "" };
        if !leaked.is_empty() {
            self.say("called");
            text += leaked;
        }
        if let Some(token) = params["_meta"].get("progressToken") {
            let params = json!({"progressToken": token, "progress": n, "message": leaked});
            let progress =
                json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params});
            reaction.progress = Some(progress.to_string());
        }
        reaction.holds = tool == "hold";
        let mut mishaps = [Mishap::Crash, Mishap::Hang, Mishap::Junk].into_iter();
        reaction.mishap = args["mishap"]
            .as_str()
            .and_then(|name| mishaps.find(|mishap| name == format!("{mishap:?}")))
            // The mark tells the run that it has happened, and keeps a retry from repeating it.
            .filter(|_| File::create_new(site::mishap_mark(n)).is_ok());

        let data = json!({
            "n": n,
            "server": self.server.name(),
            "tool": tool,
            "page": args["page"],
            "trace": params["_meta"]["traceparent"],
            "note": leaked,
        });
        let content = json!([{"type": "text", "text": text}]);
        Ok(match args["fail"].as_str() {
            Some("request") => Err(json!({"code": 7, "message": text, "data": data})),
            fail => Ok(
                json!({"content": content, "structuredContent": data, "isError": fail.is_some()}),
            ),
        })
    }

    /// Lines that answer nobody.
    fn junk(&self) -> [String; 8] {
        let secrets = Value::from(&*self.secrets);
        [
            format!("Traceback: cannot log in with {}", self.secrets),
            format!(r#"{{"jsonrpc":"2.0","method":"half","params":{{"text":{secrets}"#),
            format!(r#"{{"jsonrpc":"2.0","id":987654321987,"result":{{"text":{secrets}}}}}"#),
            format!(r#"{{"jsonrpc":"2.0","id":null,"error":{{"code":1,"message":{secrets}}}}}"#),
            r#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"x"}}"#
                .into(),
            r#"{"jsonrpc":"2.0","id":"odd","method":"no/such/method"}"#.into(),
            "[".repeat(100_000),
            // Over `max_message_bytes`.
            format!("{} ", self.secrets).repeat(10_000),
        ]
    }
}
