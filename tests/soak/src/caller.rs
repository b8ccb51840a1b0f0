//! One request from its sending to its answer, and whether that answer is its own.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use crate::client::{Client, Event, Leaving, Link, capabilities};
use crate::findings::Check;
use crate::plan::{Call, Kind, MODERN, Profile, Server};
use crate::run::Run;
use crate::server::padding;

/// What a fault can make of any call.
const FAULT_CODES: [&str; 7] = [
    "SERVER_UNAVAILABLE",
    "TIMEOUT",
    "CIRCUIT_OPEN",
    "INVALID_RESULT",
    "RESULT_TOO_LARGE",
    "STORE_UNAVAILABLE",
    "FLOW_FAILED",
];

pub(crate) struct Request {
    pub(crate) id: u64,
    /// The server and the tool that are to run it.
    pub(crate) server: Server,
    pub(crate) tool: &'static str,
    pub(crate) params: Value,
    pub(crate) leaves: Option<(Moment, Leaving)>,
    /// It must not run.
    pub(crate) is_denied: bool,
    /// The errors that it may get, apart from those of a fault.
    pub(crate) may_get: &'static [&'static str],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Moment {
    AtOnce,
    /// When its progress shows that the server has it.
    MidCall,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Outcome {
    Unanswered,
    Succeeded,
    /// The tool's own failure.
    Failed,
    /// `input_required`.
    Asked,
    /// An error of the gateway's.
    Error {
        code: String,
        says_not_run: bool,
    },
}

/// What became of a request, to be compared with the ledger and the audit log.
#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) id: u64,
    pub(crate) client: &'static Profile,
    pub(crate) kind: Kind,
    pub(crate) tool: &'static str,
    pub(crate) is_denied: bool,
    pub(crate) outcome: Outcome,
}

/// Makes one client's calls, one at a time.
pub(crate) struct Caller<'a> {
    pub(crate) run: &'a Run,
    pub(crate) client: &'a Client,
    pub(crate) link: Box<dyn Link + 'a>,
    entries: Vec<Entry>,
}

impl<'a> Caller<'a> {
    pub(crate) fn new(run: &'a Run, client: &'a Client) -> Self {
        Self { run, client, link: client.link(), entries: Vec::new() }
    }

    /// Gives the outcome and the answer, which is null if there was none.
    pub(crate) fn request(&mut self, call: &Call, request: &Request) -> (Outcome, Value) {
        let mut answer = Value::Null;
        let exchanged = self.exchange(call, request, &mut answer);
        let outcome = outcome_of(&answer);
        let (&Request { id, tool, is_denied, .. }, client) = (request, self.client.profile);
        let checked = exchanged.and_then(|()| self.check(call, request, &outcome, &answer));
        if let Err(error) = checked {
            let what =
                format_args!("{}, request {id} ({:?}): {error}: {answer}", client.name, call.kind);
            self.run.findings.fail(Check::Answers, what);
        }
        self.entries.push(Entry {
            id,
            client,
            kind: call.kind,
            tool,
            is_denied,
            outcome: outcome.clone(),
        });
        (outcome, answer)
    }

    fn exchange(&mut self, call: &Call, request: &Request, answer: &mut Value) -> Result<()> {
        let (id, mut params, mut has_left) = (request.id, request.params.clone(), false);
        if self.client.profile.is_modern() {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
            meta["io.modelcontextprotocol/clientCapabilities"] = capabilities(self.client.profile);
        }
        self.link.send(
            id,
            &json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}),
        )?;
        if let Some((Moment::AtOnce, how)) = request.leaves {
            self.link.leave(how)?;
            has_left = true;
        }
        loop {
            let message = match self.link.receive()? {
                Event::Message(message) => message,
                Event::End if answer.is_null() && !has_left => bail!("it ended without an answer"),
                Event::End | Event::Vanished => return Ok(()),
            };
            ensure!(answer.is_null(), "{message} followed the answer");
            let params = &message["params"];
            match message["method"].as_str() {
                None => *answer = message,
                Some("notifications/progress") => {
                    let is_own = params["progressToken"] == id && params["progress"] == call.id();
                    ensure!(is_own, "this is another's progress: {params}");
                    if let Some((Moment::MidCall, how)) = request.leaves.filter(|_| !has_left) {
                        self.link.leave(how)?;
                        self.run.findings.saw(&left_mid_call(self.client.profile, how));
                        has_left = true;
                    }
                }
                Some("elicitation/create") => {
                    let result = verdict(call, params)?;
                    self.link.respond(
                        &json!({"jsonrpc": "2.0", "id": message["id"], "result": result}),
                    )?;
                }
                Some(_) => {}
            }
        }
    }

    fn check(
        &self,
        call: &Call,
        request: &Request,
        outcome: &Outcome,
        answer: &Value,
    ) -> Result<()> {
        ensure!(answer.is_null() || answer["id"] == request.id, "the id is another's");
        let result = &answer["result"];
        match outcome {
            Outcome::Unanswered => {}
            Outcome::Error { code, .. } => {
                ensure!(
                    FAULT_CODES.iter().chain(request.may_get).any(|it| it == code),
                    "no fault explains this"
                );
            }
            Outcome::Asked => {
                ensure!(request.tool == "launch", "nothing needs input");
                answers_to(call, result)?;
            }
            Outcome::Succeeded if call.kind == Kind::Describe => {
                ensure!(
                    result["structuredContent"]["server"] == request.server.name(),
                    "this is another's"
                );
            }
            Outcome::Succeeded | Outcome::Failed => {
                ensure!(
                    (*outcome == Outcome::Failed) == (call.kind == Kind::Failing),
                    "the tool did otherwise"
                );
                ensure!(request.tool != "hold", "the server had not answered");
                let (data, text) = match answer.get("error") {
                    Some(error) => (&error["data"], &error["message"]),
                    None => (&result["structuredContent"], &result["content"][0]["text"]),
                };
                ensure!(
                    self.is_own(call, request, data, text.as_str().unwrap_or_default()),
                    "this is another's"
                );
            }
        }
        Ok(())
    }

    fn is_own(&self, call: &Call, request: &Request, data: &Value, text: &str) -> bool {
        let args = &request.params["arguments"];
        let args = args.get("args").unwrap_or(args);
        let is_for_this_call = if call.kind == Kind::Cached {
            // A result is kept for its caller alone. A refresh has no trace.
            let first = data["trace"].as_str().and_then(|trace| traced_id(trace.get(3..35)?));
            let first = first.map(|id| Call::drawn(self.run.seed, id / crate::plan::STEPS).client);
            data["page"] == args["page"]
                && first.is_none_or(|first| first.agent == call.client.agent)
        } else {
            data["n"] == call.id()
                && text.starts_with(&padding(call.id(), args["size"].as_u64().unwrap_or(0)))
        };
        is_for_this_call && data["server"] == request.server.name() && data["tool"] == request.tool
    }
}

impl Drop for Caller<'_> {
    fn drop(&mut self) {
        self.run.entries.lock().append(&mut self.entries);
    }
}

fn outcome_of(answer: &Value) -> Outcome {
    let result = &answer["result"];
    let error = |code, message: &Value| {
        let message = message.as_str().unwrap_or_default().to_lowercase();
        Outcome::Error { code, says_not_run: message.contains("nothing was run") }
    };
    if answer.is_null() {
        Outcome::Unanswered
    } else if let Some(own) = answer.get("error") {
        if own["data"].get("tool").is_some() {
            Outcome::Failed
        } else {
            error(own["code"].to_string(), &own["message"])
        }
    } else if result["resultType"] == "input_required" {
        Outcome::Asked
    } else if result["isError"] != true {
        Outcome::Succeeded
    } else if result["structuredContent"].get("tool").is_some() {
        Outcome::Failed
    } else {
        let refusal = refusal(answer);
        error(refusal["code"].as_str().unwrap_or_default().to_owned(), &refusal["message"])
    }
}

/// The gateway's error in a tool result.
pub(crate) fn refusal(answer: &Value) -> Value {
    let text = answer["result"]["content"][0]["text"].as_str().unwrap_or_default();
    serde_json::from_str::<Value>(text).unwrap_or_default()["error"].clone()
}

/// The request whose arguments an approval's form shows.
pub(crate) fn asked_about(form: &Value) -> Option<u64> {
    let rest = form["message"].as_str()?.split_once(r#""n": "#)?.1;
    rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
}

fn verdict(call: &Call, form: &Value) -> Result<Value> {
    ensure!(asked_about(form) == Some(call.id()), "this is another's question: {form}");
    Ok(json!({"action": "accept", "content": {"approve": call.kind == Kind::Approved}}))
}

/// The `inputResponses` for a result that asks.
pub(crate) fn answers_to(call: &Call, result: &Value) -> Result<Value> {
    let questions = result["inputRequests"].as_object().into_iter().flatten();
    questions
        .map(|(key, question)| Ok((key.clone(), verdict(call, &question["params"])?)))
        .collect()
}

/// Names a request in the audit log when its arguments cannot.
pub(crate) fn traceparent(id: u64) -> String {
    format!("00-{id:032}-0000000000000001-01")
}

pub(crate) fn traced_id(trace_id: &str) -> Option<u64> {
    trace_id.parse().ok()
}

pub(crate) fn left_mid_call(client: &Profile, how: Leaving) -> String {
    format!("calls left midway: {}, {how:?}", client.name)
}
