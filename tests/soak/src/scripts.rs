//! The requests of each kind of call.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use crate::caller::{Caller, Moment, Outcome, Request, answers_to, refusal, traceparent};
use crate::client::Leaving;
use crate::findings::Check;
use crate::plan::{Call, Kind, Route, Server};
use crate::{http, secrets, site};

pub(crate) const REVOKED: &str = "calls under rules that had been replaced";
pub(crate) const REPLAYED: &str = "approvals that were used again";
const DENIALS: &[&str] = &["DENIED_BY_POLICY", "NOT_READ_ONLY", "INVALID_AGENT_ID", "-32602"];
const NOT_APPROVED: &[&str] =
    &["APPROVAL_REQUIRED", "APPROVAL_DENIED", "RATE_LIMITED", "NOT_FOUND", "-32602"];

/// A call of `tool` under one of the names that it has, drawn like the rest of its details.
pub(crate) fn plain(call: &mut Call, tool: &'static str, mut args: Value) -> Request {
    if call.dice.one_in(50) {
        (args["leak"], args["memo"]) = (true.into(), site::web_secret().into());
    }
    let (id, server) = (call.id(), call.server.name());
    if tool != "lookup" {
        let most = if call.dice.one_in(500) { 300_000 } else { 200 };
        (args["n"], args["size"]) = (id.into(), call.dice.below(most).into());
    }
    let mut params = match call.dice.below(5) {
        0 => json!({"name": format!("{server}.{tool}"), "arguments": args}),
        1 => json!({"name": format!("{server}__{tool}"), "arguments": args}),
        2 if tool == "read" => {
            json!({"name": "execute_read_tool", "arguments": inner(server, tool, &args)})
        }
        _ => json!({"name": "execute_tool", "arguments": inner(server, tool, &args)}),
    };
    if tool == "hold" || (tool != "lookup" && call.dice.one_in(20)) {
        params["_meta"] = json!({"progressToken": id});
    }
    request(call, tool, params)
}

fn inner(server: &str, tool: &str, args: &Value) -> Value {
    json!({"server": server, "tool": tool, "args": args})
}

fn request(call: &Call, tool: &'static str, params: Value) -> Request {
    Request {
        id: call.id(),
        server: call.server,
        tool,
        params,
        leaves: None,
        is_denied: false,
        may_get: &[],
    }
}

/// A flow that reads from `alpha`, and then calls `tool`.
fn flow(call: &mut Call, tool: &'static str) -> Request {
    let args = json!({"n": call.id(), "leak": tool == "launch" || call.dice.one_in(10)});
    let name = format!("flows__{}_{tool}", call.server.name());
    request(call, tool, json!({"name": name, "arguments": args}))
}

fn traced(mut request: Request) -> Request {
    request.params["_meta"] = json!({"traceparent": traceparent(request.id)});
    request
}

/// The same again, as the next step of its call.
pub(crate) fn again(request: Request) -> Request {
    traced(Request { id: request.id + 1, ..request })
}

fn denied(call: &mut Call) -> Request {
    let (server, args) = (call.server.name(), json!({"n": call.id()}));
    let claiming = |call: &Call, agent: &str| {
        let mut arguments = inner(server, "write", &args);
        arguments["agent_id"] = agent.into();
        request(call, "write", json!({"name": "execute_tool", "arguments": arguments}))
    };
    let request = match call.dice.below(7) {
        0 => plain(call, "forbidden", json!({})),
        1 => plain(call, "write", json!({"path": "/allowed/../elsewhere"})),
        2 => flow(call, "forbidden"),
        3 => claiming(call, "guest"),
        4 => claiming(call, "nobody"),
        5 => request(
            call,
            "write",
            json!({"name": "execute_read_tool", "arguments": inner(server, "write", &args)}),
        ),
        _ => {
            call.server = Server::Vault;
            plain(call, "read", json!({}))
        }
    };
    Request { is_denied: true, may_get: DENIALS, ..request }
}

fn abandoned(call: &mut Call) -> Request {
    let is_http = matches!(call.client.route, Route::Replica(_));
    let how = if is_http && call.dice.one_in(2) { Leaving::HangUp } else { Leaving::Cancel };
    let (moment, tool) = call.dice.pick([
        (Moment::AtOnce, "write"),
        (Moment::MidCall, "hold"),
        (Moment::MidCall, "hold"),
    ]);
    Request { leaves: Some((moment, how)), ..plain(call, tool, json!({})) }
}

impl Caller<'_> {
    pub(crate) fn perform(&mut self, call: &mut Call) -> Outcome {
        let request = match call.kind {
            Kind::Approved | Kind::Declined => return self.seek_approval(call),
            Kind::Revoked => return self.follow_rules(call),
            Kind::Read => plain(call, "read", json!({})),
            Kind::Write | Kind::Fault => plain(call, "write", json!({"path": "/allowed/file"})),
            Kind::Cached => {
                let page = call.dice.below(8);
                traced(plain(call, "lookup", json!({"page": page, "leak": page == 0})))
            }
            Kind::Flow => flow(call, "write"),
            Kind::Describe => {
                let params = json!({"name": "get_server_tools", "arguments": {"server": call.server.name()}});
                traced(request(call, "", params))
            }
            Kind::Failing => {
                let fail = call.dice.pick(["request", "result"]);
                plain(call, "write", json!({"fail": fail, "leak": true}))
            }
            Kind::Denied => denied(call),
            Kind::Abandoned => abandoned(call),
        };
        self.request(call, &request).0
    }

    /// Once an edition of the rules has been found in force, what only an earlier one allowed is denied.
    fn follow_rules(&mut self, call: &mut Call) -> Outcome {
        let earlier =
            self.client.edition.load(SeqCst).checked_sub(1).filter(|_| call.dice.one_in(2));
        let edition = earlier.unwrap_or_else(|| self.run.rules.load(SeqCst));
        let request = plain(call, "current", json!({"edition": edition}));
        let request = Request { is_denied: earlier.is_some(), may_get: DENIALS, ..request };
        let (outcome, _) = self.request(call, &request);
        if request.is_denied {
            self.run.findings.saw(REVOKED);
        } else if outcome == Outcome::Succeeded {
            self.client.edition.fetch_max(edition, SeqCst);
        }
        outcome
    }

    /// A legacy client is asked while it waits. Any other repeats the call with the verdict, on
    /// another replica, and then once more.
    fn seek_approval(&mut self, call: &mut Call) -> Outcome {
        let client = self.client.profile;
        let request = match client.takes_forms && call.dice.one_in(3) {
            true => flow(call, "launch"),
            false => plain(call, "launch", json!({"leak": true, "memo": site::web_secret()})),
        };
        let has_nobody_to_ask = client.route == Route::Fickle;
        let is_denied = call.kind == Kind::Declined || has_nobody_to_ask;
        let mut request = traced(Request { is_denied, may_get: NOT_APPROVED, ..request });
        let (outcome, answer) = self.request(call, &request);
        if outcome == Outcome::Asked {
            request.params["inputResponses"] =
                answers_to(call, &answer["result"]).unwrap_or_default();
            request.params["requestState"] = answer["result"]["requestState"].clone();
        } else if !client.takes_forms
            && !has_nobody_to_ask
            && let Some(id) = refusal(&answer)["approvalId"].as_str()
        {
            self.decide_as_owner(id, if is_denied { "deny" } else { "approve" });
        } else {
            return outcome;
        }
        self.link.change_replica();
        let request = again(request);
        let (outcome, _) = self.request(call, &request);
        self.request(call, &again(request));
        if outcome == Outcome::Succeeded {
            self.run.findings.saw(REPLAYED);
        }
        outcome
    }

    fn decide_as_owner(&self, id: &str, verdict: &str) {
        let ([replica, _], findings) = (&self.run.replicas, &self.run.findings);
        let request = format!("POST /admin/approvals/{id}/{verdict}");
        match http::fetch(replica.address, &request, &secrets::token("owner")) {
            Ok((_, body)) => secrets::search(findings, "answers", &body),
            Err(error) => findings.fail(Check::Answers, format_args!("{request}: {error}")),
        }
    }
}
