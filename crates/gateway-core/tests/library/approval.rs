//! Approval where it meets time, the guards, versions and the store.

use std::sync::Arc;
use std::time::Duration;

use gateway_core::resilience::{MemoryStore, Store as _};
use gateway_core::{Approval, Approver, Caller, ErrorCode, Verdict, async_trait};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::rig::{Rig, SECOND, for_all_tools, person};

fn dangerous(mut more: Value) -> Value {
    more["danger"] = json!("high");
    for_all_tools(more)
}

impl Rig {
    async fn ask(&self, tool: &str, args: Value) -> String {
        self.call(tool, args).await.unwrap_err().approval_id().unwrap()
    }

    async fn allow(&self, tool: &str, args: Value) {
        self.gateway.approve(&Caller::default(), &self.ask(tool, args).await).await.unwrap();
    }

    async fn refusal(&self, tool: &str, args: Value) -> ErrorCode {
        self.call(tool, args).await.unwrap_err().code()
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_expires_when_it_was_to_whenever_it_was_given() {
    let rig = Rig::new(dangerous(json!({})));
    let id = rig.ask("write", json!({})).await;
    sleep(Duration::from_mins(14)).await;
    rig.gateway.approve(&Caller::default(), &id).await.unwrap();
    sleep(Duration::from_mins(1)).await;
    assert_eq!(rig.gateway.approvals(&Caller::default()).await.unwrap(), []);
    assert_ne!(rig.ask("write", json!({})).await, id);
    assert_eq!(rig.calls(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_full_bulkhead_or_an_open_breaker_does_not_spend_it() {
    let guards = json!({"max_concurrent": 1, "timeout_ms": 2000, "breaker": {"failures": 1, "recovery_ms": 5000}});
    let (rig, slow) = (Rig::new(dangerous(guards)), json!({"seconds": 9}));
    rig.allow("write", slow.clone()).await;
    rig.allow("write", json!({})).await;
    let second = async {
        sleep(SECOND).await;
        rig.refusal("write", json!({})).await
    };
    let refusals = tokio::join!(rig.refusal("write", slow), second);
    assert_eq!(refusals, (ErrorCode::Timeout, ErrorCode::BulkheadFull));
    assert_eq!(rig.refusal("write", json!({})).await, ErrorCode::CircuitOpen);
    sleep(5 * SECOND).await;
    assert_eq!(rig.call("write", json!({})).await.unwrap(), "write 2");
}

#[tokio::test(start_paused = true)]
async fn no_cached_result_answers_for_it() {
    let rig = Rig::new(dangerous(json!({"cache": true})));
    for expected in ["read 1", "read 2"] {
        rig.allow("read", json!({})).await;
        assert_eq!(rig.call("read", json!({})).await.unwrap(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_brings_its_danger_and_is_named() {
    let rig = Rig::new(json!({
        "tools": {"lab": {"write": {"danger": "high"}}},
        "canary": {"lab": {"read": {"versions": {"v2": {"tool": "write", "weight": 100}}}}},
    }));
    rig.ask("read", json!({})).await;
    let waiting = rig.gateway.approvals(&Caller::default()).await.unwrap();
    assert!(waiting[0].describe().contains(r#"routed to the tool "write""#));
}

#[tokio::test(start_paused = true)]
async fn one_caller_cannot_crowd_out_the_others() {
    let rig = Rig::new(dangerous(json!({})));
    for number in 0..100 {
        rig.ask("write", json!({"number": number})).await;
    }
    assert_eq!(rig.refusal("write", json!({})).await, ErrorCode::RateLimited);
    let others = rig.call_as(&person(1), "write", json!({})).await.unwrap_err();
    assert_eq!(others.code(), ErrorCode::ApprovalRequired);
    rig.allow("write", json!({"number": 7})).await;
    rig.call("write", json!({"number": 7})).await.unwrap();
    rig.gateway.deny(&Caller::default(), &rig.ask("write", json!({})).await).await.unwrap();
    rig.ask("write", json!({"number": 100})).await;
}

/// Takes a minute to say what the arguments tell it to.
struct Slow;

#[async_trait]
impl Approver for Slow {
    async fn decide(&self, approval: &Approval) -> Verdict {
        sleep(60 * SECOND).await;
        serde_json::from_str(approval.arguments.raw().get("say").unwrap().as_str()).unwrap()
    }
}

#[tokio::test(start_paused = true)]
async fn an_approver_answers_within_the_call_and_its_time_is_not_the_tools() {
    let settings = dangerous(json!({"timeout_ms": 2000, "approved_by": "owner"}));
    let rig = Rig::with(settings, |builder| builder.approver(Slow));
    assert_eq!(rig.refusal("write", json!({"say": "denied"})).await, ErrorCode::ApprovalDenied);
    assert_eq!(rig.refusal("write", json!({"say": "pending"})).await, ErrorCode::ApprovalRequired);
    assert_eq!(
        rig.call("write", json!({"say": "approved", "seconds": 1})).await.unwrap(),
        "write 1"
    );
}

#[tokio::test(start_paused = true)]
async fn a_renewed_token_is_still_the_one_that_made_the_call() {
    let (rig, token) = (Rig::new(dangerous(json!({}))), || person(1).scopes(["admin", "x"]));
    let id = rig.call_as(&token(), "write", json!({})).await.unwrap_err().approval_id().unwrap();
    let refusal = rig.gateway.approve(&token().scopes(["x", "admin"]), &id).await.unwrap_err();
    assert_eq!(refusal.code(), ErrorCode::DeniedByPolicy);
    rig.gateway.approve(&person(2).scopes(["admin", "x"]), &id).await.unwrap();
    rig.call_as(&token(), "write", json!({})).await.unwrap();
    assert_eq!(rig.recorded("approved_by").pop().unwrap(), "owner:person 2");
}

#[tokio::test(start_paused = true)]
async fn a_credential_without_scopes_cannot_decide_on_its_own_call_either() {
    let (rig, token) = (Rig::new(dangerous(json!({}))), |token| person(1).credential(token));
    let refusal = rig.call_as(&token("one"), "write", json!({})).await.unwrap_err();
    let id = refusal.approval_id().unwrap();
    let refusal = rig.gateway.approve(&token("one"), &id).await.unwrap_err();
    assert_eq!(refusal.code(), ErrorCode::DeniedByPolicy);
    rig.gateway.approve(&token("two"), &id).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn what_version_1_stored_is_listed_approved_and_used() {
    let store = Arc::new(MemoryStore::default());
    let entries: Value = include_str!("../fixtures/approvals-v1.json").parse().unwrap();
    for (key, value) in entries.as_object().unwrap() {
        store.put(key, value.to_string().into(), 600 * SECOND).await.unwrap();
    }
    let rig = Rig::sharing(&store, dangerous(json!({})));
    let waiting = rig.gateway.approvals(&Caller::default()).await.unwrap();
    assert_eq!((&*waiting[0].tool, waiting[0].arguments.as_str()), ("write", r#"{"n":1}"#));
    rig.gateway.approve(&Caller::default(), &waiting[0].id).await.unwrap();
    assert_eq!(rig.call("write", json!({"n": 1})).await.unwrap(), "write 1");
}
