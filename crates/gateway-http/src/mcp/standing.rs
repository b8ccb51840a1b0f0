//! When a stream that would stay open for ever must end.

use std::sync::Arc;
use std::time::Duration;

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderValue};
use gateway_core::Caller;

use super::Visit;
use crate::service::Shared;

const RECHECK: Duration = Duration::from_secs(60);

pub(super) struct Standing {
    shared: Arc<Shared>,
    caller: Caller,
    credentials: HeaderMap,
}

impl Visit<'_> {
    pub(super) fn standing(&self) -> Standing {
        // Copied, or the value would keep the connection's whole read buffer.
        let tokens = self.map.get_all(AUTHORIZATION).iter();
        let tokens = tokens.filter_map(|token| HeaderValue::from_bytes(token.as_bytes()).ok());
        Standing {
            shared: self.shared.clone(),
            caller: self.owner.caller.clone(),
            credentials: tokens.map(|token| (AUTHORIZATION, token)).collect(),
        }
    }
}

impl Standing {
    /// Resolves when the service drains, or the token no longer stands for the same caller.
    pub(super) async fn ended(self) {
        let lapsed = async {
            loop {
                tokio::time::sleep(RECHECK).await;
                let caller = Box::pin(self.shared.identify(&self.credentials)).await;
                if !caller.is_ok_and(|caller| caller == self.caller) {
                    break;
                }
            }
        };
        tokio::select! {
            () = lapsed => {}
            () = self.shared.drained() => {}
        }
    }
}
