//! A program's own source of credentials, and a server that reads them from its context.

use std::sync::Arc;
use std::time::Duration;

use gateway_core::{
    Caller, CredentialError, CredentialRequest, CredentialSource, Credentials, Endpoint, ErrorCode,
    async_trait,
};
use parking_lot::Mutex;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, tool, tool_handler, tool_router};
use serde_json::json;

use crate::rig::{Rig, text};

#[derive(Clone)]
struct Keyed;

#[tool_router]
impl Keyed {
    #[tool(description = "Gives its key, and the last three characters of that")]
    fn key(&self, context: RequestContext<RoleServer>) -> String {
        let key = context.extensions.get::<Credentials>().unwrap().get("key").unwrap();
        format!("{key} {}", key.get(key.len() - 3..).unwrap())
    }
}

#[tool_handler]
impl ServerHandler for Keyed {}

#[derive(Clone)]
struct Vault(Arc<Mutex<Result<&'static str, CredentialError>>>);

#[async_trait]
impl CredentialSource for Vault {
    async fn fetch(&self, request: &CredentialRequest<'_>) -> Result<String, CredentialError> {
        let CredentialRequest { server, name, tenant, .. } = request;
        Ok(format!(
            "{server}-{name}-{}{}",
            &tenant.unwrap().get(..1).unwrap(),
            self.0.lock().clone()?
        ))
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_gets_its_callers_credential_and_follows_its_source() {
    let vault = Vault(Arc::new(Mutex::new(Ok("v1"))));
    let credential = json!({"source": "vault", "per": "tenant", "refresh_ms": 60_000});
    let rig = Rig::with(json!({"credentials": {"keyed": {"key": credential}}}), |builder| {
        builder.server("keyed", Endpoint::handler(Keyed)).credential_source("vault", vault.clone())
    });
    let key = async |tenant: &str| {
        let reply =
            rig.gateway.call(&Caller::bound("a").tenant(tenant), "keyed", "key", json!({})).await;
        reply.map(|reply| text(&reply)).map_err(|error| error.code())
    };
    assert_eq!(key("zenith").await.unwrap(), "[REDACTED] zv1");
    assert_eq!(key("acme").await.unwrap(), "[REDACTED] av1");
    for (answer, expected) in [
        (Ok("v2"), Ok("[REDACTED] av2".to_owned())),
        (Err(CredentialError::Unavailable("sealed".into())), Ok("[REDACTED] av2".to_owned())),
        (Err(CredentialError::Missing("revoked".into())), Err(ErrorCode::CredentialMissing)),
    ] {
        *vault.0.lock() = answer;
        tokio::time::sleep(Duration::from_secs(61)).await;
        assert_eq!(key("acme").await, expected);
    }
}

/// Gives a value of this many bytes, after this many seconds.
struct Slow(usize, u64);

#[async_trait]
impl CredentialSource for Slow {
    async fn fetch(&self, _: &CredentialRequest<'_>) -> Result<String, CredentialError> {
        tokio::time::sleep(Duration::from_secs(self.1)).await;
        Ok("k".repeat(self.0))
    }
}

#[tokio::test(start_paused = true)]
async fn a_source_may_give_64_kib_and_take_30_seconds() {
    for (source, refusal) in [
        (Slow(64 << 10, 29), None),
        (Slow(64 << 20, 0), Some("it is over 64 KiB")),
        (Slow(16, 3000), Some("no answer in 30 s")),
    ] {
        let settings = json!({"credentials": {"lab": {"key": {"source": "vault"}}}});
        let rig = Rig::with(settings, |builder| builder.credential_source("vault", source));
        match (rig.call("read", json!({})).await, refusal) {
            (Ok(_), None) => {}
            (Err(error), Some(why)) if error.to_string().contains(why) => {}
            other => panic!("{other:?}"),
        }
    }
}
