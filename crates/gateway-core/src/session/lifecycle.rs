//! The methods that need no server: the two handshakes, `ping`, and lists that are empty.

use gateway_policy::syntax::quoted;
use gateway_proxy::wire::{Era, Json, ObjectBuilder, Raw, Reply, Revision, meta};
use serde_json::json;

use super::Session;
use super::request::{INVALID_PARAMS, Request, server_info, supported_versions};

const METHOD_NOT_FOUND: i64 = -32601;

impl Session {
    pub(super) fn answer_at_once(&self, method: &str, request: &Request) -> Reply {
        // Some clients ask for these whatever the capabilities say, and show an error as a fault.
        let none = |key| request.complete_uncached(ObjectBuilder::default().value(key, json!([])));
        match method {
            "initialize" => self.initialize(request),
            "server/discover" if request.era == Era::Modern => request.complete_uncached(
                self.introduction().value("supportedVersions", supported_versions()),
            ),
            "server/discover" => {
                let message = format!(
                    "`_meta` must give {} as {}.",
                    meta::PROTOCOL_VERSION,
                    Revision::LATEST
                );
                Reply::error(INVALID_PARAMS, &message)
            }
            "ping" => request.complete(Json::empty_object()),
            "resources/list" => none("resources"),
            "resources/templates/list" => none("resourceTemplates"),
            "prompts/list" => none("prompts"),
            _ => {
                let message =
                    format!("Method not found: {}. This gateway serves tools.", quoted(method));
                Reply::error(METHOD_NOT_FOUND, &message)
            }
        }
    }

    fn initialize(&self, request: &Request) -> Reply {
        let asked = request.params.raw().get("protocolVersion").and_then(Raw::string);
        let known = asked.and_then(|date| Revision::parse(&date));
        let revision = known.unwrap_or(Revision::LATEST).min(Revision::LATEST_LEGACY);
        self.interest.lock().initialized = true;
        let mut result = self.introduction();
        result.string("protocolVersion", revision.as_str()).value("serverInfo", server_info());
        Reply::Result(result.build())
    }

    fn introduction(&self) -> ObjectBuilder {
        let mut result = ObjectBuilder::default();
        result.value("capabilities", json!({"tools": {"listChanged": true}}));
        let snapshot = self.gateway.snapshot.load();
        if let Some(text) = self.view(&snapshot).instructions(self.principal(&snapshot).is_ok()) {
            result.string("instructions", &text);
        }
        result
    }
}
