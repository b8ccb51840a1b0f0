//! The requests for prompts, resources, completions and tasks.

use std::sync::Arc;

use gateway_proxy::Listing;
use gateway_proxy::wire::{Era, Json, ObjectBuilder, Reply};

use super::method::{Feature, Work};
use super::request::{INVALID_PARAMS, Request};
use super::{Answer, State};
use crate::caller_catalog::version_of;
use crate::dialogue::Line;
use crate::features::{self, Scope, prompts, resources, tasks};
use crate::operation::Operation;
use crate::rich::page;
use crate::view::Surface;
use crate::{Error, ErrorCode};

/// Before 2026-07-28.
const RESOURCE_NOT_FOUND: i64 = -32002;

impl State {
    pub(super) async fn feature(
        self: &Arc<Self>,
        feature: Feature,
        request: &Request,
        line: &Arc<Line>,
    ) -> Answer {
        let mut operation = self.operation(Work::Feature(feature).name(), request, Some(line));
        let outcome = self.serve_feature(&mut operation, feature, request, line).await;
        operation.tool_failed = matches!(outcome, Ok(Reply::Error(_)));
        operation.finish(outcome).map_or_else(
            |error| {
                let is_resource = matches!(feature, Feature::Read | Feature::Subscribe);
                let number = match error.code() {
                    ErrorCode::NotFound if is_resource && request.era == Era::Legacy => {
                        Some(RESOURCE_NOT_FOUND)
                    }
                    ErrorCode::NotFound
                    | ErrorCode::InvalidArguments
                    | ErrorCode::InvalidRequestState => Some(INVALID_PARAMS),
                    _ => None,
                };
                Answer::refused(error, number)
            },
            Answer::from,
        )
    }

    async fn serve_feature(
        self: &Arc<Self>,
        operation: &mut Operation<'_>,
        feature: Feature,
        request: &Request,
        line: &Arc<Line>,
    ) -> Result<Reply, Error> {
        let (snapshot, params) = (self.gateway.snapshot.load_full(), &request.params);
        let scope =
            |operation: &mut _| Scope::new(operation, &snapshot, self.options.server.as_deref());
        let call = self.call_of(request, line);
        let has_page = self.view(&snapshot).has_page();
        match feature {
            Feature::Task(method) => tasks::follow(operation, method, params, call).await,
            Feature::List(listing) => {
                request.check_cursor()?;
                self.memory.lock().has_listed_features = true;
                let mut items = match scope(operation) {
                    Ok(scope) if listing == Listing::Prompts => {
                        prompts::list(operation, &scope).await
                    }
                    Ok(scope) => resources::list(operation, &scope, listing).await,
                    // Clients ask at every start, and show an error as a fault.
                    Err(_) if self.surface(&snapshot) == Surface::Discovery => Vec::new(),
                    Err(refusal) => return Err(refusal),
                };
                if has_page && listing == Listing::Resources {
                    items.retain(|item| !page::is_named_in(item));
                    items.push(page::listing());
                }
                let items =
                    snapshot.redactor.results().json(Json::array(items.iter().map(Json::raw)));
                let freshness =
                    self.options.list_ttl.map(|ttl| (ttl, version_of([items.as_str().as_bytes()])));
                Ok(request
                    .cacheable(ObjectBuilder::default().raw(listing.key(), items.raw()), freshness))
            }
            Feature::GetPrompt => {
                let scope = scope(operation)?;
                prompts::get(operation, &scope, params, call).await
            }
            // It holds no data, and a host that reads it has no `agent_id` to give.
            Feature::Read if has_page && page::is_named_in(params) => {
                operation.args = Some(resources::members(page::URI));
                let mut result = ObjectBuilder::default();
                Ok(request.cacheable(result.raw("contents", page::contents().raw()), None))
            }
            Feature::Read => {
                let scope = scope(operation)?;
                resources::read(operation, &scope, params, call).await
            }
            Feature::Complete => {
                let scope = scope(operation)?;
                features::complete(operation, &scope, params, call).await
            }
            Feature::Subscribe => {
                let scope = scope(operation)?;
                self.subscribe(operation, &scope, params).await
            }
        }
    }
}
