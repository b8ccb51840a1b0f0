//! Flows where they meet time and the store.

use std::sync::Arc;
use std::time::Duration;

use gateway_core::resilience::{MemoryStore, Store as _};
use gateway_core::{Caller, Error, ErrorCode};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::rig::{Rig, SECOND, text};

pub(crate) fn rig(store: &Arc<MemoryStore>) -> Rig {
    let node = |tool, args| json!({"server": "lab", "tool": tool, "args": args});
    let flows = json!({
        "pause": {"nodes": {"a": node("read", json!({})), "b": node("write", json!({"n": "{{input.n ?? 0}}", "a": "{{a}}"}))}, "output": "{{a}}, {{b}}"},
        "many": {"nodes": {"a": {"server": "lab", "tool": "write", "for_each": Vec::from_iter(0..101), "args": {"n": "{{item}}"}}}},
        "doomed": {"nodes": {"a": node("write", json!({})), "b": node("read", json!({"seconds": 1, "fail": true}))}},
        "only": {"nodes": {"a": node("write", json!({}))}},
        "slow": {"nodes": {"a": node("read", json!({"seconds": "{{input.seconds}}"})), "b": node("next", json!({"seconds": 2}))}},
    });
    let tools = json!({"lab": {"write": {"danger": "high"}}, "flows": {"slow": {"timeout_ms": 5000, "max_concurrent": 1}}});
    let settings = json!({"flows": flows, "tools": tools});
    Rig::with(settings, |builder| builder.store(store.clone()).sealing_key("a key for the test"))
}

impl Rig {
    async fn flow(&self, name: &str, input: Value) -> Result<String, Error> {
        self.gateway.call(&Caller::bound("a"), "flows", name, input).await.map(|reply| text(&reply))
    }
}

#[tokio::test(start_paused = true)]
async fn a_flow_takes_as_long_as_its_slowest_path_and_has_a_tools_limits() {
    let (rig, began) = (rig(&Arc::default()), Instant::now());
    let slow =
        async |seconds| rig.flow("slow", json!({"seconds": seconds})).await.map_err(|it| it.code());
    let (first, second) = tokio::join!(slow(3), async {
        sleep(SECOND).await;
        slow(3).await
    });
    assert_eq!(
        (first.is_ok(), second, began.elapsed().as_secs()),
        (true, Err(ErrorCode::BulkheadFull), 3)
    );
    let late = rig.flow("slow", json!({"seconds": 6})).await.unwrap_err();
    let ran = late.details().unwrap().raw().get("ran").unwrap().as_str();
    assert_eq!((late.code(), ran), (ErrorCode::Timeout, r#"["b"]"#));
}

#[tokio::test(start_paused = true)]
async fn a_paused_run_expires_and_one_caller_can_leave_only_so_many() {
    let rig = rig(&Arc::default());
    let resume = json!({"resume_id": rig.flow("pause", json!({})).await.unwrap_err().resume_id()});
    sleep(Duration::from_mins(15)).await;
    assert_eq!(rig.flow("pause", resume).await.unwrap_err().code(), ErrorCode::NotFound);
    // They all wait for the same approval.
    let crowded = self::rig(&Arc::default());
    for _ in 0..100 {
        assert_eq!(
            crowded.flow("only", json!({})).await.unwrap_err().code(),
            ErrorCode::ApprovalRequired
        );
    }
    assert_eq!(crowded.flow("only", json!({})).await.unwrap_err().code(), ErrorCode::RateLimited);
}

#[tokio::test(start_paused = true)]
async fn a_run_that_version_1_paused_is_resumed() {
    let store = Arc::new(MemoryStore::default());
    let fixture: Value = include_str!("../fixtures/paused-flow-v1.json").parse().unwrap();
    for (key, value) in fixture["store"].as_object().unwrap() {
        store.put(key, value.to_string().into(), 600 * SECOND).await.unwrap();
    }
    let (rig, resume) = (rig(&store), json!({"resume_id": fixture["resume_id"]}));
    let id = rig.flow("pause", resume.clone()).await.unwrap_err().approval_id().unwrap();
    rig.gateway.approve(&Caller::default(), &id).await.unwrap();
    assert_eq!(rig.flow("pause", resume).await.unwrap(), r#""read 1, write 1""#);
}

#[tokio::test(start_paused = true)]
async fn more_calls_than_can_wait_take_another_pause_and_a_failed_run_leaves_none() {
    let (rig, owner) = (rig(&Arc::default()), Caller::default());
    assert_eq!(rig.flow("doomed", json!({})).await.unwrap_err().code(), ErrorCode::FlowFailed);
    let mut input = json!({});
    for expected in [100, 1] {
        input = json!({"resume_id": rig.flow("many", input).await.unwrap_err().resume_id()});
        let waiting = rig.gateway.approvals(&owner).await.unwrap();
        assert_eq!(waiting.len(), expected);
        for approval in waiting {
            rig.gateway.approve(&owner, &approval.id).await.unwrap();
        }
    }
    rig.flow("many", input).await.unwrap();
    assert_eq!(rig.calls(), 102);
}
