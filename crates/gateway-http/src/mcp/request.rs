//! A `POST` that holds one request.

use std::borrow::Cow;
use std::pin::pin;
use std::sync::Arc;

use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use gateway_core::proxy::wire::{Era, Id, Json, Message, Raw, Reply};
use gateway_core::{Answer, ErrorCode, Session};

use super::agreement::{self, Params};
use super::body::Held;
use super::exchange::{Exchange, Outcome, Work};
use super::headers::SESSION_ID;
use super::outlet::Outlet;
use super::sessions::Kept;
use super::{Visit, legacy, not_acceptable, trace};
use crate::answer::{
    HEADER_MISMATCH, METHOD_NOT_FOUND, MISSING_CAPABILITY, Refusal, UNSUPPORTED_VERSION,
};
use crate::service::Shared;

pub(super) const LISTEN: &str = "subscriptions/listen";

struct Admitted {
    era: Era,
    session: Session,
    kept: Option<Arc<Kept>>,
}

impl Visit<'_> {
    pub(super) async fn request(
        &self,
        id: Id,
        method: Cow<'static, str>,
        params: Option<Json>,
        held: Held,
    ) -> Response {
        let admitted = match self.admit(&method, params.as_ref()) {
            Ok(admitted) => admitted,
            Err(refusal) => return refusal.of(Some(id)),
        };
        let is_handshake = admitted.era == Era::Legacy && method == "initialize";
        let handshake = is_handshake.then(|| admitted.session.clone());
        let params = trace::carry(&self.headers, self.map, params);
        let mut response = self.start(admitted, id, method, params, held).respond().await;
        if let Some(session) = handshake {
            let Shared { sessions, gateway, .. } = &**self.shared;
            let id = sessions.begin(gateway, &self.owner, session);
            if let Some(id) = id.and_then(|id| HeaderValue::try_from(id).ok()) {
                response.headers_mut().insert(SESSION_ID, id);
            }
        }
        response
    }

    fn admit(&self, method: &str, params: Option<&Json>) -> Result<Admitted, Refusal> {
        let headers = &self.headers;
        if let Some(header) = headers.garbled {
            return Err(agreement::garbled(header));
        }
        let params = Params::read(params);
        let era = agreement::check(headers, method, &params)?;
        if method == LISTEN && !headers.accept.events() {
            return Err(not_acceptable());
        }
        // A subscription ends by closing its session, so it shares none.
        let is_alone = era == Era::Modern || matches!(method, "initialize" | LISTEN);
        let kept = if is_alone { None } else { self.kept()? };
        if era == Era::Legacy {
            legacy::check_memory(method, kept.as_deref())?;
        }
        let session =
            kept.as_ref().map_or_else(|| self.fresh_session(), |kept| kept.session.clone());
        let required = era == Era::Modern && !headers.is_handwritten();
        if method == "tools/call" && (required || headers.has_params) {
            let (name, none) =
                (params.fields.get("name").and_then(Raw::string), Json::empty_object());
            let arguments = params.fields.get("arguments").unwrap_or(none.raw());
            let declared = session.param_headers(&name.unwrap_or_default(), arguments);
            agreement::check_params(self.map, declared, required)?;
        }
        Ok(Admitted { era, session, kept })
    }

    fn start(
        &self,
        Admitted { era, session, kept }: Admitted,
        id: Id,
        method: Cow<'static, str>,
        params: Option<Json>,
        held: Held,
    ) -> Exchange {
        let outlet = Arc::new(Outlet::new(self.headers.accept.events()));
        let (channel, shared, outlives) = (outlet.clone(), self.shared.clone(), kept.is_some());
        let work: Work = if method == LISTEN {
            let standing = self.standing();
            Box::pin(async move {
                let mut listening = pin!(session.request(id.clone(), LISTEN, params, channel));
                let answer = tokio::select! {
                    biased;
                    answer = &mut listening => answer,
                    () = standing.ended() => {
                        session.close();
                        listening.await
                    }
                };
                drop(held);
                Some(outcome(&shared, None, era, id, answer?))
            })
        } else {
            let metadata_url = self.shared.metadata_url(self.map);
            Box::pin(async move {
                let answer = session.request(id.clone(), &method, params, channel).await;
                drop((held, kept));
                Some(outcome(&shared, metadata_url.as_deref(), era, id, answer?))
            })
        };
        Exchange::new(self.shared, outlet, work).outliving_client(outlives)
    }
}

fn outcome(
    shared: &Shared,
    metadata_url: Option<&str>,
    era: Era,
    id: Id,
    answer: Answer,
) -> Outcome {
    let lacking =
        answer.refusal.as_ref().filter(|error| error.code() == ErrorCode::InsufficientScope);
    let challenge = lacking.map(|error| {
        let scopes = error.details().and_then(|details| details.raw().get("scopes"));
        let scopes = scopes.and_then(|scopes| serde_json::from_str(scopes.as_str()).ok());
        let scopes: Vec<String> = scopes.unwrap_or_default();
        shared.insufficient_scope(metadata_url, &scopes)
    });
    let status = match &answer.reply {
        _ if challenge.is_some() => StatusCode::FORBIDDEN,
        // To a legacy client, 404 would say that its session is gone.
        Reply::Error(error) if era == Era::Modern => {
            match error.raw().get("code").and_then(Raw::integer) {
                Some(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
                Some(HEADER_MISMATCH | MISSING_CAPABILITY | UNSUPPORTED_VERSION) => {
                    StatusCode::BAD_REQUEST
                }
                _ => StatusCode::OK,
            }
        }
        _ => StatusCode::OK,
    };
    Outcome { message: Message::Response { id: Some(id), reply: answer.reply }, status, challenge }
}
