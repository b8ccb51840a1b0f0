//! Calls from Rust, and from an rmcp client in the same process.

use std::time::Duration;

use gateway_core::{Caller, ErrorCode, ServeOptions};
use rmcp::ServiceExt as _;
use rmcp::model::CallToolRequestParams;
use serde_json::json;
use tokio::time::{Instant, timeout};

#[tokio::test(flavor = "multi_thread")]
async fn an_rmcp_client_reaches_a_mounted_handler() {
    let (gateway, _) = crate::start();
    let (ours, theirs) = tokio::io::duplex(4096);
    let mut options = ServeOptions::default();
    options.caller = Caller::bound("support");
    let (input, output) = tokio::io::split(theirs);
    let serving = tokio::spawn(async move { gateway.serve(input, output, options).await });

    let client = ().serve(ours).await.unwrap();
    assert_eq!(client.list_all_tools().await.unwrap().len(), 5);
    let call =
        async |name| json!(client.call_tool(CallToolRequestParams::new(name)).await.unwrap());
    assert_eq!(call("orders__track").await["content"][0]["text"], "It has shipped.");
    assert_eq!(call("orders__refund").await["isError"], true);
    client.cancel().await.unwrap();
    serving.await.unwrap().unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_call_times_out_after_five_minutes() {
    let (gateway, _) = crate::start();
    let began = Instant::now();
    let outcome = gateway.call(&Caller::bound("billing"), "orders", "refund", json!({})).await;
    assert_eq!(outcome.unwrap_err().code(), ErrorCode::Timeout);
    assert_eq!(began.elapsed().as_secs(), 300);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_dropped_is_on_record() {
    let (gateway, trail) = crate::start();
    let caller = Caller::bound("billing");
    let call = gateway.call(&caller, "orders", "refund", json!({}));
    timeout(Duration::from_secs(1), call).await.unwrap_err();
    assert!(trail.0.lock()[0].contains("CANCELLED"));
}
