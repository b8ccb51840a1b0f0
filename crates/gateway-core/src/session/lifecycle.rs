//! The methods that need no server: the two handshakes, `ping` and the like.

use gateway_proxy::wire::{Era, Json, ObjectBuilder, Raw, Reply, Revision, meta};
use serde_json::json;

use super::State;
use super::method::Local;
use super::request::{INVALID_PARAMS, Request, log_level, server_info, supported_versions};
use crate::edit::text_of;
use crate::features::tasks;
use crate::rich::page;

const RESOURCE_LINKS_SINCE: &str = "2025-06-18";

impl State {
    pub(super) fn answer_at_once(&self, method: Local, request: &Request) -> Reply {
        let (params, done) = (request.params.raw(), || Reply::Result(Json::empty_object()));
        match method {
            Local::Initialize => self.initialize(request),
            Local::Discover if request.era == Era::Modern => {
                let mut result = self.introduction(Era::Modern);
                request.cacheable(result.value("supportedVersions", supported_versions()), None)
            }
            Local::Discover => {
                let (key, latest) = (meta::PROTOCOL_VERSION, Revision::LATEST);
                Reply::error(INVALID_PARAMS, &format!("`_meta` must give {key} as {latest}."))
            }
            Local::Ping => done(),
            Local::SetLevel => match log_level(params.get("level").unwrap_or(params)) {
                Ok(level) => {
                    self.memory.lock().log_level = Some(level);
                    done()
                }
                Err(refusal) => refusal,
            },
            Local::Unsubscribe => {
                let Some(uri) = text_of(params, "uri") else {
                    return Reply::error(INVALID_PARAMS, "`uri` must be a string.");
                };
                let ended = self.memory.lock().subscriptions.remove(&uri);
                drop(ended);
                done()
            }
        }
    }

    /// Notes what the client has declared, and settles on a revision.
    pub(super) fn shake_hands(&self, request: &Request) -> Revision {
        let asked = request.params.raw().get("protocolVersion").and_then(Raw::string);
        let known = asked.and_then(|date| Revision::parse(&date));
        let revision = known.unwrap_or(Revision::LATEST).min(Revision::LATEST_LEGACY);
        let (capabilities, mut memory) = (request.declared_in_handshake(), self.memory.lock());
        (memory.capabilities, memory.revision) = (Some(capabilities), Some(revision));
        revision
    }

    /// Whether the revision of the handshake has `resource_link`.
    pub(super) fn takes_links(&self) -> bool {
        self.memory.lock().revision.is_some_and(|it| it.as_str() >= RESOURCE_LINKS_SINCE)
    }

    fn initialize(&self, request: &Request) -> Reply {
        let revision = self.shake_hands(request);
        let mut result = self.introduction(Era::Legacy);
        result.string("protocolVersion", revision.as_str()).value("serverInfo", server_info());
        Reply::Result(result.build())
    }

    /// Servers start late and change, so all that they might have is declared.
    fn introduction(&self, era: Era) -> ObjectBuilder {
        let mut capabilities = ObjectBuilder::default();
        capabilities
            .value("tools", json!({"listChanged": true}))
            .value("prompts", json!({"listChanged": true}))
            .value("resources", json!({"listChanged": true, "subscribe": true}))
            .value("completions", json!({}))
            .value("logging", json!({}));
        let (snapshot, mut extensions) = (self.gateway.snapshot.load(), ObjectBuilder::default());
        match era {
            Era::Modern => extensions.value(tasks::EXTENSION, json!({})),
            Era::Legacy => capabilities
                .value("tasks", json!({"cancel": {}, "requests": {"tools": {"call": {}}}})),
        };
        if self.view(&snapshot).has_page() {
            extensions.value(page::EXTENSION, json!({"mimeTypes": [page::MIME_TYPE]}));
        }
        if !extensions.is_empty() {
            capabilities.raw("extensions", extensions.build().raw());
        }
        let mut result = ObjectBuilder::default();
        result.raw("capabilities", capabilities.build().raw());
        if let Some(text) = self.view(&snapshot).instructions(self.principal(&snapshot).ok()) {
            result.string("instructions", &text);
        }
        result
    }
}
