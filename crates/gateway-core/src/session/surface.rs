//! `tools/list` and `tools/call` on each of the three surfaces.

use std::sync::Arc;

use futures_util::future::join_all;
use gateway_policy::Principal;
use gateway_proxy::Call;
use gateway_proxy::wire::{Era, Json, Message, ObjectBuilder, Reply};

use super::Session;
use super::calls::MAX_IN_FLIGHT;
use super::request::{INVALID_PARAMS, Request};
use crate::call::{Target, Terms, call_tool};
use crate::catalog::{MANY_SERVERS_PATIENCE, ONE_SERVER_PATIENCE};
use crate::operation::Operation;
use crate::own_tools::{Answer, OwnTool};
use crate::snapshot::Snapshot;
use crate::view::{Surface, View};
use crate::{Error, ErrorCode};

impl Session {
    pub(super) fn view<'a>(&'a self, snapshot: &'a Snapshot) -> View<'a> {
        View { snapshot, surface: self.surface(snapshot), debug: self.options.debug }
    }

    fn surface(&self, snapshot: &Snapshot) -> Surface<'_> {
        match (&self.options.server, snapshot.settings.surface) {
            (Some(server), _) => Surface::OneServer(server),
            (None, gateway_config::Surface::Direct) => Surface::Direct,
            (None, _) => Surface::Discovery,
        }
    }

    /// Who the client is when it gives no `agent_id`.
    pub(super) fn principal<'s>(&self, snapshot: &'s Snapshot) -> Result<Principal<'s>, Error> {
        self.gateway.identify(snapshot, &self.options.caller, self.options.caller.claim())
    }

    fn operation(&self, name: &'static str) -> Operation<'_> {
        Operation::new(&self.gateway, name, &self.options.caller)
    }

    pub(super) async fn list_tools(&self, request: &Request) -> Reply {
        if request.params.raw().get("cursor").is_some_and(|cursor| !cursor.is_null()) {
            return Reply::error(INVALID_PARAMS, "Unknown cursor: this list is a single page.");
        }
        let mut operation = self.operation("tools/list");
        let listed = self.fresh_listing(&mut operation, request.era).await;
        match operation.finish(listed) {
            Ok(tools) => {
                request.complete_uncached(ObjectBuilder::default().raw("tools", tools.raw()))
            }
            Err(error) => error.to_rpc_error(None),
        }
    }

    async fn fresh_listing(&self, operation: &mut Operation<'_>, era: Era) -> Result<Json, Error> {
        let snapshot = self.gateway.snapshot.load_full();
        match (self.surface(&snapshot), operation.identify(&snapshot)) {
            (Surface::Discovery, Err(_)) => {}
            (_, Err(unidentified)) => return Err(unidentified),
            (Surface::OneServer(server), Ok(principal)) => {
                operation.server = Some(server.to_owned());
                snapshot.server(principal, server)?.tools(ONE_SERVER_PATIENCE).await?;
            }
            (_, Ok(principal)) => {
                // A server that is down is left out, or keeps the tools that it had.
                let servers = self.view(&snapshot).servers(principal).collect::<Vec<_>>();
                join_all(servers.iter().map(|slot| slot.tools(MANY_SERVERS_PATIENCE))).await;
            }
        }
        // The rules may have changed during the wait, and that change has been announced already.
        let snapshot = self.gateway.snapshot.load();
        self.remember_listing(&snapshot);
        Ok(self.listing(&snapshot, era))
    }

    /// The client's list from what is known now, without waiting.
    pub(super) fn listing(&self, snapshot: &Snapshot, era: Era) -> Json {
        self.view(snapshot).listing(self.principal(snapshot).ok(), era)
    }

    pub(super) async fn call_tool(&self, request: Request) -> Reply {
        let name = request.name.as_ref().and_then(|name| name.raw().string());
        let call = self.call_of(&request);
        let (Some(name), true) = (name, call.arguments.raw().is_object()) else {
            let message = "tools/call takes `name`, a string, and `arguments`, an object.";
            let error = Error::new(ErrorCode::InvalidArguments, message);
            return self.refuse("tools/call", error).to_rpc_error(Some(INVALID_PARAMS));
        };
        let own = self.view(&self.gateway.snapshot.load()).own_tool(&name);
        let mut operation = self.operation(own.map_or("tools/call", OwnTool::name));
        let answer = if let Some(own) = own {
            own.run(&mut operation, call).await
        } else {
            let target = match &self.options.server {
                Some(server) => Target::Tool { server, tool: &name },
                None => Target::Exposed(&name),
            };
            let reply = call_tool(&mut operation, target, call, Terms::default()).await;
            reply.map(|reply| Answer::Relayed(reply.into_reply()))
        };
        match operation.finish(answer) {
            Ok(Answer::Relayed(reply)) => reply,
            Ok(Answer::Own(result)) => request.complete(result),
            Err(error) if own.is_none() && error.code() == ErrorCode::ToolNotFound => {
                error.to_rpc_error(Some(INVALID_PARAMS))
            }
            Err(error) => request.complete(error.to_tool_result()),
        }
    }

    fn call_of(&self, request: &Request) -> Call {
        let mut call = Call::new(request.arguments.clone().unwrap_or(Json::empty_object()));
        call.era = request.era;
        call.relayed = request.has_extras.then(|| request.params.clone());
        call.paced_by = self.options.sole_client.then(|| self.outbox.clone());
        if request.wants_progress {
            let outbox = self.outbox.clone();
            let paced = self.options.sole_client;
            call.on_progress = Some(Arc::new(move |params| {
                // Without pacing, dropping progress is what keeps it from gathering.
                if paced || outbox.has_room() {
                    outbox.send(&Message::Notification {
                        method: "notifications/progress".into(),
                        params: Some(params),
                    });
                }
            }));
        }
        call
    }

    /// The answer to a request for which there is no place.
    pub(super) fn refuse_excess(&self, listing: bool, request: &Request) -> Reply {
        let message = format!(
            "{MAX_IN_FLIGHT} requests are already in flight. Wait for some, or cancel them."
        );
        let error = Error::new(ErrorCode::RateLimited, message);
        if listing {
            self.refuse("tools/list", error).to_rpc_error(None)
        } else {
            request.complete(self.refuse("tools/call", error).to_tool_result())
        }
    }

    /// Audits a request that is turned away before it starts.
    fn refuse(&self, name: &'static str, error: Error) -> Error {
        let _ = self.operation(name).finish::<()>(Err(error.clone()));
        error
    }
}
