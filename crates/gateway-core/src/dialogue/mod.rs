//! A server's requests for input, brought to the client that made the call.
//!
//! | Client | Server | How |
//! |---|---|---|
//! | Legacy | Legacy | The request is passed on, by [`Line`] |
//! | Legacy | Modern | Each `input_required` becomes requests to the client, and the call is repeated |
//! | Modern | Legacy | The call is [parked](parking) while the client is told `input_required` |
//! | Modern | Modern | `input_required` is passed on, with its state sealed |

mod line;
mod parking;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use gateway_policy::syntax::quoted;
use gateway_proxy::wire::{Era, Json, Member, ObjectBuilder, Raw, Reply};
use gateway_proxy::{Call, Failure, Tool};

use self::line::Need;
pub(crate) use self::line::{Input, Line, Questions};
pub(crate) use self::parking::Parking;
use self::parking::{Running, Step};
use crate::edit::{text_of, with_member, with_text};
use crate::operation::Operation;
use crate::pool::Lease;
use crate::{Error, ErrorCode};

/// How often one call may be repeated with more input before the client sees an answer.
const MAX_ROUNDS: usize = 32;
const MAX_INPUTS: usize = 64;
/// The pause before a server that asks for nothing is tried again.
const RETRY_PAUSE: Duration = Duration::from_millis(250);
pub(crate) const STATE_LIFETIME: Duration = Duration::from_hours(1);

/// What a server with a handshake is told when its calls may be any client's. Each of its requests
/// is then checked against what that client has declared.
pub(crate) fn open_offer() -> Json {
    serde_json::json!({"elicitation": {"form": {}, "url": {}}, "sampling": {"tools": {}}}).into()
}

/// One request to one server, which can be sent any number of times.
pub(crate) struct Errand {
    pub(crate) lease: Lease,
    pub(crate) request: Request,
}

pub(crate) enum Request {
    Tool(Arc<Tool>),
    /// A method and its `params`.
    Other(&'static str, Json),
}

impl Errand {
    async fn send(&self, call: &Call) -> Result<Reply, Failure> {
        match &self.request {
            Request::Tool(tool) => self.lease.server.call(tool, call).await,
            Request::Other(method, members) => {
                Box::pin(self.lease.server.relay(method, members, call)).await
            }
        }
    }

    fn server(&self) -> &str {
        &self.lease.server.spec().name
    }

    /// What a state is good for: this request, with these arguments, by this agent.
    fn purpose(&self, operation: &Operation<'_>) -> String {
        let (method, name) = match &self.request {
            Request::Tool(tool) => ("tools/call", Some(tool.name().to_owned())),
            Request::Other(method, members) => {
                (*method, text_of(members.raw(), "name").or_else(|| text_of(members.raw(), "uri")))
            }
        };
        let arguments = operation.args.as_ref().map_or("null", Json::as_str);
        // A client may write them differently the second time.
        let mut arguments =
            serde_json::from_str(arguments).unwrap_or(serde_json::Value::from(arguments));
        arguments.sort_all_objects();
        let agent = operation.owner().agent;
        serde_json::json!(["state", method, self.server(), name, arguments, agent]).to_string()
    }
}

/// The inner error leaves it to the caller whether to send the request again.
pub(crate) async fn converse(
    operation: &Operation<'_>,
    errand: &Arc<Errand>,
    call: &Call,
) -> Result<Result<Reply, Failure>, Error> {
    match operation.line.filter(|line| line.era == Era::Modern) {
        Some(line) if line.is_interactive() => {
            Box::pin(in_rounds(operation, line, errand, call)).await
        }
        _ => match errand.send(call).await {
            Ok(reply) if asks_for_input(&reply) => {
                Box::pin(supply_input(operation, errand, call, reply)).await.map(Ok)
            }
            outcome => Ok(outcome),
        },
    }
}

/// The same for a request other than a tool call. Of those, only two may end in `input_required`.
pub(crate) async fn exchange(
    operation: &Operation<'_>,
    errand: &Arc<Errand>,
    call: &Call,
) -> Result<Result<Reply, Failure>, Error> {
    if matches!(errand.request, Request::Other("prompts/get" | "resources/read", _)) {
        return converse(operation, errand, call).await;
    }
    match errand.send(call).await {
        Ok(reply) if asks_for_input(&reply) => {
            Err(unanswerable(errand, "MCP allows none in this request"))
        }
        outcome => Ok(outcome),
    }
}

pub(crate) fn asks_for_input(reply: &Reply) -> bool {
    const KIND: &str = "input_required";
    matches!(reply, Reply::Result(result) if memchr::memmem::find(result.as_str().as_bytes(), KIND.as_bytes()).is_some()
        && text_of(result.raw(), "resultType").is_some_and(|kind| kind == KIND))
}

/// One round for a modern client that can give input, or has brought some.
async fn in_rounds(
    operation: &Operation<'_>,
    line: &Arc<Line>,
    errand: &Arc<Errand>,
    call: &Call,
) -> Result<Result<Reply, Failure>, Error> {
    let (gateway, Input { state, responses }) = (operation.gateway, operation.input());
    let state = state.as_ref().map(|state| unseal(operation, errand, state)).transpose()?;
    let mut call = call.clone();
    let running = match state.as_ref().and_then(|state| text_of(state.raw(), "parked")) {
        Some(ticket) => {
            let mut running = gateway.parking.take(&ticket).ok_or_else(|| {
                let message = "The call that asked for this input is over, or waits on another \
                               replica of the gateway. It may have run in part.";
                Error::new(ErrorCode::InvalidRequestState, message)
            })?;
            running.answer(responses.as_ref());
            running
        }
        None => {
            let theirs = state.as_ref().and_then(|state| state.raw().get("state"));
            call.input = Some(input(responses.as_ref().map(Json::raw), theirs));
            Running::start(errand.clone(), call.clone(), line.clone())
        }
    };
    let was_parked = running.was_parked();
    match running.advance().await {
        Step::Done(Ok(reply)) if asks_for_input(&reply) => {
            supply_input(operation, errand, &call, reply).await.map(Ok)
        }
        Step::Done(Err(failure)) if was_parked => Err(Error::of_server(errand.server(), &failure)),
        Step::Done(outcome) => Ok(outcome),
        Step::Asking(running) => {
            let requests = running.requests();
            let ticket = gateway.parking.park(running, operation.owner())?;
            let state = ObjectBuilder::default().string("parked", &ticket).build();
            let mut result = ObjectBuilder::default();
            result.string("resultType", "input_required").raw("inputRequests", requests.raw());
            result.string("requestState", &seal(operation, errand, &state));
            Ok(Ok(Reply::Result(result.build())))
        }
    }
}

/// Answers a modern server's `input_required` until it is content, or until what is left is for a
/// modern client to answer.
async fn supply_input(
    operation: &Operation<'_>,
    errand: &Errand,
    call: &Call,
    mut reply: Reply,
) -> Result<Reply, Error> {
    let redactor = operation.gateway.snapshot.load().redactor.clone();
    let modern = operation.line.filter(|line| line.era == Era::Modern);
    let roots = errand.lease.server.spec().roots.as_ref();
    let is_ours = |request: Raw<'_>| {
        roots.filter(|_| text_of(request, "method").is_some_and(|method| method == "roots/list"))
    };
    let mut call = call.clone();
    for round in 0.. {
        let (true, Reply::Result(result)) = (asks_for_input(&reply), &reply) else {
            return Ok(reply);
        };
        if round == MAX_ROUNDS {
            break;
        }
        let requests = result.raw().get("inputRequests").and_then(Raw::object).unwrap_or_default();
        let (requests, state) = (requests.members(), result.raw().get("requestState"));
        if requests.len() > MAX_INPUTS {
            return Err(unanswerable(errand, &format!("it asks for over {MAX_INPUTS} things")));
        }
        let (ours, theirs): (Vec<&Member<'_>>, Vec<_>) =
            requests.iter().partition(|request| is_ours(request.value()).is_some());
        if let Some(line) = modern.filter(|_| ours.is_empty() || !theirs.is_empty()) {
            theirs.iter().try_for_each(|request| check_declared(line, errand, request.value()))?;
            let mut left = ObjectBuilder::default();
            theirs.iter().for_each(|request| _ = left.member(request));
            let result = match ours.is_empty() {
                true => result.clone(),
                false => with_member(result.raw(), "inputRequests", Some(left.build().raw())),
            };
            // Before the seal hides what is in the state.
            return Ok(Reply::Result(sealed_in(
                operation,
                errand,
                redactor.results().json(result),
            )));
        }
        if requests.is_empty() {
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        let answer = async |request: Raw<'_>| match (is_ours(request), operation.line) {
            (Some(roots), _) => Ok(roots.clone()),
            (None, Some(line)) => line.question(request).await,
            (None, None) => Err("there is no client to ask".to_owned()),
        };
        let answers: Vec<_> = requests.iter().map(|request| answer(request.value())).collect();
        let answers = try_join_all(answers).await.map_err(|why| unanswerable(errand, &why))?;
        let brought = operation.input().responses;
        let responses = requests
            .iter()
            .zip(&answers)
            .fold(brought.unwrap_or(Json::empty_object()), |all, (request, answer)| {
                with_member(all.raw(), &request.key(), Some(answer.raw()))
            });
        call.input = Some(input(Some(responses.raw()).filter(|_| !answers.is_empty()), state));
        let next = errand.send(&call).await;
        reply = next.map_err(|failure| Error::of_server(errand.server(), &failure))?;
    }
    Err(unanswerable(errand, &format!("it is still asking after {MAX_ROUNDS} rounds")))
}

/// The server was told what the client can do, but need not have heeded it.
fn check_declared(line: &Line, errand: &Errand, request: Raw<'_>) -> Result<(), Error> {
    let (method, params) = (text_of(request, "method").unwrap_or_default(), request.get("params"));
    let Some(objection) = line.objection(&method, params) else { return Ok(()) };
    let refusal = unanswerable(errand, &objection);
    Err(match Need::of(&method, params) {
        Some(need) => refusal.requiring(need.declaration()),
        None => refusal,
    })
}

fn input(responses: Option<Raw<'_>>, state: Option<Raw<'_>>) -> Json {
    let mut input = ObjectBuilder::default();
    for (key, value) in [("inputResponses", responses), ("requestState", state)] {
        value.into_iter().for_each(|value| _ = input.raw(key, value));
    }
    input.build()
}

/// `result` with the server's state, if it has one, inside ours.
fn sealed_in(operation: &Operation<'_>, errand: &Errand, result: Json) -> Json {
    let Some(theirs) = result.raw().get("requestState") else { return result };
    let state = ObjectBuilder::default().raw("state", theirs).build();
    with_text(result.raw(), "requestState", &seal(operation, errand, &state))
}

fn seal(operation: &Operation<'_>, errand: &Errand, state: &Json) -> String {
    let (purpose, state) = (errand.purpose(operation), state.as_str().as_bytes());
    operation.gateway.sealer.seal(&purpose, operation.caller, state, Some(STATE_LIFETIME))
}

fn unseal(operation: &Operation<'_>, errand: &Errand, sealed: &Json) -> Result<Json, Error> {
    let open = |sealed: std::borrow::Cow<'_, str>| {
        operation.gateway.sealer.open(&errand.purpose(operation), operation.caller, &sealed)
    };
    sealed
        .raw()
        .string()
        .and_then(open)
        .and_then(|state| Json::parse(state).ok())
        .ok_or_else(invalid_state)
}

pub(crate) fn invalid_state() -> Error {
    let message = "`requestState` has expired, was altered, belongs to another request or \
                   caller, or is from a replica with another MRTR_SECRET. Start the request again.";
    Error::new(ErrorCode::InvalidRequestState, message)
}

fn unanswerable(errand: &Errand, why: &str) -> Error {
    let message = format!(
        "The server {} needs input to go on, but {why}. Tell the user.",
        quoted(errand.server())
    );
    Error::new(ErrorCode::InputUnavailable, message)
}
