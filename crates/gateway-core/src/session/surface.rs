//! `tools/list` and `tools/call` on each of the three surfaces.

use std::sync::Arc;

use futures_util::future::join_all;
use gateway_proxy::wire::{Era, Json, ObjectBuilder, Reply};

use super::calls::MAX_IN_FLIGHT;
use super::method::Work;
use super::request::{INVALID_PARAMS, Request};
use super::{Answer, Job, State};
use crate::call::{Target, Terms, call_tool};
use crate::caller::Principal;
use crate::caller_catalog::{self, version_of};
use crate::catalog::MANY_SERVERS_PATIENCE;
use crate::dialogue::Line;
use crate::operation::Operation;
use crate::own_tools::{self, OwnTool};
use crate::rich::Viewer;
use crate::snapshot::Snapshot;
use crate::view::{Surface, View};
use crate::{Error, ErrorCode};

impl State {
    pub(super) fn view<'a>(&'a self, snapshot: &'a Snapshot) -> View<'a> {
        View { snapshot, surface: self.surface(snapshot), debug: self.options.debug }
    }

    pub(super) fn surface(&self, snapshot: &Snapshot) -> Surface<'_> {
        self.options
            .server
            .as_deref()
            .map_or_else(|| Surface::of(&snapshot.settings), Surface::OneServer)
    }

    /// Who the client is when it gives no `agent_id`.
    pub(super) fn principal<'s>(&'s self, snapshot: &'s Snapshot) -> Result<Principal<'s>, Error> {
        self.gateway.identify(snapshot, &self.options.caller, self.options.caller.claim())
    }

    pub(super) async fn list_tools(&self, request: &Request, line: &Arc<Line>) -> Answer {
        let mut operation = self.operation("tools/list", request, Some(line));
        let listed = self.fresh_listing(&mut operation, request).await;
        let refused = |error: Error| {
            let number = (error.code() == ErrorCode::InvalidArguments).then_some(INVALID_PARAMS);
            Answer::refused(error, number)
        };
        operation.finish(listed).map_or_else(refused, Answer::from)
    }

    async fn fresh_listing(
        &self,
        operation: &mut Operation<'_>,
        request: &Request,
    ) -> Result<Reply, Error> {
        request.check_cursor()?;
        let snapshot = self.gateway.snapshot.load_full();
        let asker = operation.asker();
        match (self.surface(&snapshot), operation.identify(&snapshot)) {
            (Surface::Discovery, Err(_)) => {}
            (_, Err(unidentified)) => return Err(unidentified),
            (Surface::OneServer(server), Ok(principal)) => {
                operation.server = Some(server.to_owned());
                snapshot.server(principal, server)?.wanted_tools(asker, false).await?;
            }
            (_, Ok(principal)) => {
                // A server that is down is left out, or keeps the tools that it had.
                if self.options.list_ttl.is_some() {
                    caller_catalog::learn(asker, &snapshot, principal).await;
                }
                let servers = self.view(&snapshot).servers(principal).collect::<Vec<_>>();
                join_all(servers.iter().map(|slot| slot.tools(asker, MANY_SERVERS_PATIENCE))).await;
            }
        }
        // The rules may have changed during the wait, and that change has been announced already.
        let snapshot = self.gateway.routed_snapshot().await;
        self.remember_listing(&snapshot);
        let tools = self.listing(&snapshot, request.era);
        let version = || match self.principal(&snapshot) {
            Ok(principal) => self.gateway.catalogs.of(&snapshot, asker.caller, principal).version,
            Err(_) => version_of([tools.as_str().as_bytes()]),
        };
        let freshness = self.options.list_ttl.map(|ttl| (ttl, version()));
        Ok(request.cacheable(ObjectBuilder::default().raw("tools", tools.raw()), freshness))
    }

    /// The client's list from what is known now, without waiting.
    pub(super) fn listing(&self, snapshot: &Snapshot, era: Era) -> Json {
        self.view(snapshot).listing(self.principal(snapshot).ok(), era)
    }

    /// The server's tool that `name` stands for, if it is known and the client may use it.
    #[cfg(feature = "http")]
    pub(super) fn listed_tool(&self, name: &str) -> Option<Arc<gateway_proxy::Tool>> {
        let snapshot = self.gateway.snapshot.load();
        if self.view(&snapshot).own_tool(name).is_some() {
            return None;
        }
        let principal = self.principal(&snapshot).ok()?;
        snapshot.servers.values().find_map(|slot| {
            let tool = match &self.options.server {
                Some(only) if *only == slot.name => slot.known_tools()?.get(name)?.clone(),
                None if slot.names.may_own(name) => {
                    slot.names.find(&slot.known_tools()?, name)?.tool
                }
                _ => return None,
            };
            slot.shows(principal, &tool).then_some(tool)
        })
    }

    pub(super) async fn call_tool(&self, request: &Request, line: &Arc<Line>) -> Answer {
        let name = request.name.as_ref().and_then(|name| name.raw().string());
        let call = self.call_of(request, line);
        let (Some(name), true) = (name, call.arguments.raw().is_object()) else {
            let message = "tools/call takes `name`, a string, and `arguments`, an object.";
            let error = Error::new(ErrorCode::InvalidArguments, message);
            let error = self.refuse(Work::CallTool, request, error);
            return Answer::refused(error, Some(INVALID_PARAMS));
        };
        let own = self.view(&self.gateway.snapshot.load()).own_tool(&name);
        let mut operation =
            self.operation(own.map_or("tools/call", OwnTool::name), request, Some(line));
        operation.viewer = self.viewer(request);
        let answer = if let Some(own) = own {
            own.run(&mut operation, call).await
        } else {
            let target = match &self.options.server {
                Some(server) => Target::Tool { server, tool: &name },
                None => Target::Exposed(&name),
            };
            let reply = call_tool(&mut operation, target, call, Terms::default()).await;
            reply.map(|reply| own_tools::Answer::Relayed(reply.into_reply()))
        };
        let question = operation.approval.as_mut().and_then(|standing| standing.question.take());
        match operation.finish(answer) {
            Err(_) if let Some(question) = question => Reply::Result(question).into(),
            Ok(own_tools::Answer::Relayed(reply)) => reply.into(),
            Ok(own_tools::Answer::Own(result)) => request.complete(result).into(),
            Err(error) => {
                let is_the_clients_fault = error.code() == ErrorCode::InvalidRequestState
                    || error.requires_capability()
                    || own.is_none() && error.code() == ErrorCode::ToolNotFound;
                match is_the_clients_fault {
                    true => Answer::refused(error, Some(INVALID_PARAMS)),
                    false => Answer { reply: failed_call(request, &error), refusal: Some(error) },
                }
            }
        }
    }

    fn viewer(&self, request: &Request) -> Option<Viewer<'_>> {
        let snapshot = self.gateway.snapshot.load();
        self.view(&snapshot).has_page().then(|| Viewer {
            surface: self.surface(&snapshot),
            takes_links: request.era == Era::Modern || self.takes_links(),
        })
    }

    /// The answer to a request for which there is no place.
    pub(super) fn refuse_excess(&self, Job { work, request }: &Job) -> Reply {
        let message = format!(
            "{MAX_IN_FLIGHT} requests are already in flight. Wait for some, or cancel them."
        );
        let error = self.refuse(*work, request, Error::new(ErrorCode::RateLimited, message));
        match work {
            Work::CallTool => failed_call(request, &error),
            _ => error.to_rpc_error(None),
        }
    }

    /// Audits a request that is turned away before it starts.
    fn refuse(&self, work: Work, request: &Request, error: Error) -> Error {
        let _ = self.operation(work.name(), request, None).finish::<()>(Err(error.clone()));
        error
    }
}

/// The answer to a `tools/call` that the gateway has refused or given up.
fn failed_call(request: &Request, error: &Error) -> Reply {
    // A client that asked for a task would reject any other result.
    match request.task.is_some() && request.era == Era::Legacy {
        true => error.to_rpc_error(None),
        false => request.complete(error.to_tool_result()),
    }
}
