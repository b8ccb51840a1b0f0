//! The loop.

use std::fmt;
use std::sync::Arc;

use gateway_core::retrieval::Mounter;
use gateway_core::retrieval::limits::{MAX_HITS, MAX_QUERY_BYTES};
use gateway_core::{Caller, Gateway, Json, Query, Verdict};

use crate::link::{Link, Progress, is_outage};
use crate::mount::{Mount, QUERY, READ_RESULT, SEARCH_TOOLS, TOKEN, own_tools};
use crate::{
    Call, CallResult, Error, Interrupted, ModelClient, Pause, Record, Request, Status, Step,
    ToolSpec,
};

const DEFAULT_MAX_STEPS: usize = 8;
const MAX_CALLS_PER_STEP: usize = 64;
const CANCELLED: &str = "The call was cancelled. It may have run, so check before you repeat it.";

/// Runs a model on a gateway's tools. It keeps nothing of a run, so one can have many at once.
#[derive(Clone)]
#[must_use]
pub struct Harness {
    link: Link,
    model: Arc<dyn ModelClient>,
    instructions: Option<String>,
    mounter: Mounter,
    max_steps: usize,
}

impl Harness {
    /// On a gateway in this process, as `caller`.
    pub fn local(gateway: Gateway, caller: Caller, model: impl ModelClient) -> Self {
        Self::new(Link::Local(gateway, caller), Arc::new(model))
    }

    /// On a gateway elsewhere, as whoever the client's token says.
    #[cfg(feature = "remote")]
    pub fn remote(client: gateway_core::GatewayClient, model: impl ModelClient) -> Self {
        Self::new(Link::Remote(client), Arc::new(model))
    }

    fn new(link: Link, model: Arc<dyn ModelClient>) -> Self {
        let (mounter, max_steps) = (Mounter::default(), DEFAULT_MAX_STEPS);
        Self { link, model, instructions: None, mounter, max_steps }
    }

    /// The system prompt. There is none unless given.
    pub fn instructions(self, text: impl Into<String>) -> Self {
        Self { instructions: Some(text.into()), ..self }
    }

    /// The most tools to mount in a turn, from 1 to 1,000: 8 unless changed.
    pub fn top_k(mut self, tools: usize) -> Self {
        self.mounter.top_k = tools.clamp(1, MAX_HITS);
        self
    }

    /// What their definitions may cost together, at four bytes a token: 2,048 unless changed.
    pub fn budget(mut self, tokens: usize) -> Self {
        self.mounter.budget = tokens;
        self
    }

    /// The most turns that the model gets in a run, pauses or not: 8 unless changed.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Works on `task` until the model answers, runs out of steps, or needs an approval.
    ///
    /// To keep the record of a run that may be cancelled, [`resume`](Self::resume) a
    /// [`Record::new`] instead.
    pub async fn run(&self, task: impl Into<String>) -> Result<Record, Interrupted> {
        let mut record = Record::new(task);
        match self.resume(&mut record).await {
            Ok(()) => Ok(record),
            Err(error) => Err(Interrupted { error, record: Box::new(record) }),
        }
    }

    /// Goes on from where `record` stopped. A run that waits for approval goes on if the owner has
    /// decided meanwhile, and else pauses again.
    ///
    /// Dropping the future cancels the call in flight. The record then says that it may have run,
    /// and it is not made again.
    pub async fn resume(&self, record: &mut Record) -> Result<(), Error> {
        self.decide(record, Verdict::Pending).await
    }

    /// The same, given what the user said to the [questions](crate::Pause::questions) of a pause.
    /// After a no, the model is told so, and carries on without the call.
    pub async fn decide(&self, record: &mut Record, verdict: Verdict) -> Result<(), Error> {
        record.status = self.advance(record, verdict).await?;
        Ok(())
    }

    async fn advance(&self, record: &mut Record, verdict: Verdict) -> Result<Status, Error> {
        loop {
            // What the model's search found, if no other call has come after it.
            let mut found = None;
            // Only the first can find the run paused, so the verdict is for that call alone.
            while let Some((at, call)) = record.next_call() {
                let pause = record.pause().cloned();
                record.status = Status::Unfinished;
                record.note(at, Some(CallResult::failure(CANCELLED)));
                let progress =
                    self.make(&call, record, (pause.as_ref(), verdict), &mut found).await;
                record.note(at, None);
                match progress {
                    Ok(Progress::Done(result)) => record.note(at, Some(result)),
                    Ok(Progress::Paused(pause)) => return Ok(Status::Paused(pause)),
                    Err(error) => {
                        record.status = pause.map_or(Status::Unfinished, Status::Paused);
                        return Err(error);
                    }
                }
            }
            if record.steps.last().is_some_and(|step| step.reply.calls.is_empty()) {
                return Ok(Status::Answered);
            } else if record.steps.len() >= self.max_steps {
                return Ok(Status::OutOfSteps);
            }
            record.status = Status::Unfinished;
            let step = self.ask_model(record, found).await?;
            record.steps.push(step);
        }
    }

    /// Each turn has one search of its own, so that a change of rules or tools shows at once.
    async fn ask_model(
        &self,
        record: &mut Record,
        found: Option<Vec<ToolSpec>>,
    ) -> Result<Step, Error> {
        let query = record.query.as_ref().unwrap_or(&record.task).clone();
        let mut tools = match found {
            Some(tools) => tools,
            None => self.mount(&query, record).await?.tools,
        };
        tools.extend(own_tools(record));
        let request = Request {
            instructions: self.instructions.as_deref(),
            task: &record.task,
            steps: &record.steps,
            tools: &tools,
        };
        let mut reply = self.model.respond(request).await.map_err(Error::Model)?;
        for (number, call) in reply.calls.iter_mut().enumerate() {
            if call.id.is_empty() {
                call.id = format!("call_{}_{number}", record.steps.len());
            }
            call.result = (number >= MAX_CALLS_PER_STEP).then(|| {
                CallResult::failure(format!(
                    "Not run: a turn has at most {MAX_CALLS_PER_STEP} calls."
                ))
            });
        }
        Ok(Step { mounted: tools.into_iter().map(|tool| tool.name).collect(), reply })
    }

    async fn mount(&self, text: &str, record: &mut Record) -> Result<Mount, gateway_core::Error> {
        let text = text.trim();
        let text = text.get(..text.floor_char_boundary(MAX_QUERY_BYTES)).unwrap_or_default();
        let found = self.link.search(&Query::new(text).limit(self.mounter.top_k)).await?;
        Ok(Mount::of(found, self.mounter, &mut record.tools))
    }

    async fn make(
        &self,
        call: &Call,
        record: &mut Record,
        (pause, verdict): (Option<&Pause>, Verdict),
        found: &mut Option<Vec<ToolSpec>>,
    ) -> Result<Progress, Error> {
        *found = None;
        let refused = |text: String| Ok(Progress::Done(CallResult::failure(text)));
        let arguments = match call.arguments.trim() {
            // Models write these for a tool that takes none.
            "" | "null" => Json::empty_object(),
            text => match Json::parse(text.to_owned()) {
                Ok(arguments) => arguments,
                Err(why) => return refused(format!("Not run: the arguments are not JSON: {why}.")),
            },
        };
        let text = |key| arguments.raw().get(key).and_then(|it| it.string()).unwrap_or_default();
        match (&*call.name, record.tools.get(&call.name), pause) {
            (SEARCH_TOOLS, ..) => {
                self.swap_tools(&text(QUERY), record, found).await.map(Progress::Done)
            }
            (READ_RESULT, ..) => self.link.read_result(&text(TOKEN)).await,
            (_, Some(target), Some(pause)) => {
                self.link.resume((target, arguments), pause, verdict).await
            }
            (_, Some(target), None) => self.link.call(target, arguments).await,
            (_, None, _) => {
                refused(format!("You have no such tool. Find one with {SEARCH_TOOLS}."))
            }
        }
    }

    async fn swap_tools(
        &self,
        query: &str,
        record: &mut Record,
        found: &mut Option<Vec<ToolSpec>>,
    ) -> Result<CallResult, Error> {
        match self.mount(query, record).await {
            Ok(mount) => {
                let report = mount.report();
                if !mount.tools.is_empty() {
                    (record.query, *found) = (Some(query.to_owned()), Some(mount.tools));
                }
                Ok(CallResult::success(report))
            }
            Err(error) if is_outage(&error) => Err(error.into()),
            Err(error) => Ok(CallResult::of_refusal(&error)),
        }
    }
}

impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut harness = f.debug_struct("Harness");
        harness.field("gateway", &self.link).field("mounter", &self.mounter);
        harness.field("max_steps", &self.max_steps).finish_non_exhaustive()
    }
}
