//! The audit record's format.

use gateway_core::Caller;
use serde_json::json;

#[tokio::test]
async fn records_are_written_as_in_version_1() {
    let (gateway, trail) = crate::start();
    let caller = Caller::bound("billing").claiming("support");
    gateway.call(&caller, "orders", "track", json!({"api_key": "x"})).await.unwrap();
    gateway.call(&Caller::bound("support"), "orders", "refund", json!({})).await.unwrap_err();
    gateway.servers(&Caller::default()).unwrap_err();
    let expected: Vec<_> = include_str!("../fixtures/audit-v1.jsonl").lines().collect();
    assert_eq!(*trail.0.lock(), expected);
}
