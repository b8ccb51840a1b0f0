//! Each limit on a client's requests, at its value and beyond it.

use std::time::Duration;

use gateway_core::{Caller, Gateway};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{Client, LEGACY, MODERN, asking, builder, forms, text};

const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";

fn uris(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("gateway:s/x:{number}")).collect()
}

#[tokio::test(start_paused = true)]
async fn rounds_of_input_and_the_requests_in_each() {
    let client = Client::between(LEGACY, MODERN, forms()).await;
    for (orders, expected) in [
        (json!({"rounds": 32}), r#""requestState":"32""#),
        (json!({"rounds": 1_000_000}), "still asking after 32 rounds"),
        (json!({"inputs": 64}), r#""63":{"action":"accept"}"#),
        (json!({"inputs": 5000}), "over 64 things"),
    ] {
        let response = client.call_accepting(orders).await;
        assert!(text(&response).contains(expected), "{response}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_further_question_ends_the_oldest() {
    let (client, mut calls) = (Client::between(LEGACY, MODERN, forms()).await, Vec::new());
    for _ in 0..4 {
        calls.push(client.begin("tools/call", asking(json!({"inputs": 64}))).await);
    }
    assert!(calls.iter().all(|call| !call.is_finished()));
    let _newest = client.begin("tools/call", asking(json!({}))).await;
    assert!(text(&calls.remove(0).await.unwrap()).contains("gave no answer"));
    let oldest = client.heard("elicitation/create").remove(0);
    assert_eq!(client.heard("notifications/cancelled")[0]["params"]["requestId"], oldest["id"]);
    assert!(calls.iter().all(|call| !call.is_finished()));
}

#[tokio::test(start_paused = true)]
async fn calls_wait_for_a_modern_clients_input_in_bounded_numbers_and_for_ten_minutes() {
    let (client, mut retries) = (Client::between(MODERN, LEGACY, forms()).await, Vec::new());
    for _ in 0..256 {
        let mut call = asking(json!({}));
        let mut asked = client.request("tools/call", call.clone()).await["result"].take();
        assert_eq!(asked["resultType"], "input_required", "{asked}");
        call["requestState"] = asked["requestState"].take();
        call["inputResponses"] = json!({"input_1": {"action": "accept"}});
        retries.push(call);
    }
    let excess = client.request("tools/call", asking(json!({}))).await;
    assert!(text(&excess).contains("RATE_LIMITED"), "{excess}");

    sleep(Duration::from_secs(599)).await;
    assert!(text(&client.request("tools/call", retries.pop().unwrap()).await).contains("accept"));
    sleep(Duration::from_secs(2)).await;
    let late = client.request("tools/call", retries.pop().unwrap()).await;
    assert_eq!(late["error"]["data"]["code"], "INVALID_REQUEST_STATE");
}

/// A gateway that runs its server once for each subject.
fn isolating() -> Gateway {
    let server = json!({"protocol": LEGACY, "isolation": "subject"});
    let tools = json!({"*": {"*": {"max_concurrent": 10_000}}});
    builder(LEGACY).settings(json!({"servers": {"s": server}, "tools": tools})).build().unwrap()
}

async fn subject(gateway: &Gateway, number: usize) -> Client {
    let caller = Caller::bound("a").subject(number.to_string());
    Client::for_caller(caller, gateway, MODERN, forms()).await
}

#[tokio::test(start_paused = true)]
async fn calls_of_all_callers_that_wait_for_input() {
    let gateway = isolating();
    for number in 0..18 {
        let client = subject(&gateway, number).await;
        for _ in 0..256 {
            let response = client.request("tools/call", asking(json!({}))).await.to_string();
            let expected = if number < 16 { "input_required" } else { "Too many calls" };
            assert!(response.contains(expected), "{number}: {response}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn subjects_with_a_server_of_their_own() {
    let gateway = isolating();
    let is_refused = async |number| {
        let call = asking(json!({"rounds": 0}));
        let response = subject(&gateway, number).await.request("tools/call", call).await;
        text(&response).contains("running for 1024 callers already")
    };
    for number in 0..1100 {
        assert_eq!(is_refused(number).await, number >= 1024, "{number}");
    }
    assert!(!is_refused(0).await);
    sleep(Duration::from_mins(16)).await;
    assert!(!is_refused(1100).await);
}

#[tokio::test(start_paused = true)]
async fn uris_in_one_subscription() {
    let client = Client::between(MODERN, LEGACY, json!({})).await;
    let listen = |uris| json!({"notifications": {"resourceSubscriptions": uris}});
    for (asked, honoured) in [(uris(256), uris(256)), ([uris(1), uris(1)].concat(), uris(1))] {
        let _open = client.begin("subscriptions/listen", listen(asked)).await;
        let filter = client.heard(ACKNOWLEDGED).pop().unwrap()["params"]["notifications"].take();
        assert_eq!(filter["resourceSubscriptions"], json!(honoured));
    }
    let refusal = client.request("subscriptions/listen", listen(uris(50_000))).await;
    assert_eq!(refusal["error"]["code"], -32602);
}

#[tokio::test(start_paused = true)]
async fn open_subscriptions() {
    let (client, listen) =
        (Client::between(MODERN, LEGACY, json!({})).await, json!({"notifications": {}}));
    for _ in 0..64 {
        client.begin("subscriptions/listen", listen.clone()).await;
    }
    assert_eq!(client.heard(ACKNOWLEDGED).len(), 64);
    assert_eq!(client.request("subscriptions/listen", listen).await["error"]["code"], -32602);
}

#[tokio::test(start_paused = true)]
async fn uris_in_one_session() {
    let (client, mut codes) = (Client::between(LEGACY, LEGACY, json!({})).await, Vec::new());
    for uri in uris(300).into_iter().chain(uris(1)) {
        codes.push(
            client.request("resources/subscribe", json!({"uri": uri})).await["error"]["code"]
                .take(),
        );
    }
    let (none, refused) = (Value::Null, json!(40901));
    assert_eq!(codes, [vec![none.clone(); 256], vec![refused; 44], vec![none]].concat());
}

#[tokio::test(start_paused = true)]
async fn the_size_of_a_uri_of_names_of_a_pattern_and_of_what_is_approved() {
    let settings = json!({"tools": {"s": {"ask": {"danger": "high"}}}});
    let gateway = builder(LEGACY).settings(settings).build().unwrap();
    let client = Client::of(&gateway, LEGACY, json!({})).await;
    let tools = |key: &str, value: Value| {
        (
            "tools/call",
            json!({"name": "get_server_tools", "arguments": {"server": "s", key: value}}),
        )
    };
    let uri = |bytes: usize| {
        ("resources/read", json!({"uri": "gateway:s/x:".to_owned() + &"x".repeat(bytes - 12)}))
    };
    let dangerous = |bytes: usize| ("tools/call", asking(json!({"x": "x".repeat(bytes - 8)})));
    let check = async |request: &dyn Fn(usize) -> (&'static str, Value), limit, within, beyond| {
        for (size, expected) in [(limit, within), (limit + 1, beyond), (limit * 8, beyond)] {
            let (method, params) = request(size);
            let response = client.request(method, params).await.to_string();
            assert!(response.contains::<&str>(expected), "{size}: {response:.300}");
        }
    };
    let (listed, too_many) = ("inputSchema", "at most 10000 names");
    check(&uri, 8192, "contents", "up to 8192 bytes").await;
    check(&|count| tools("names", json!(vec!["ask"; count])), 10_000, listed, too_many).await;
    check(&|count| tools("names", json!(vec!["ask"; count].join(","))), 10_000, listed, too_many)
        .await;
    check(&|bytes| tools("pattern", json!("*".repeat(bytes))), 256, listed, "up to 256 bytes")
        .await;
    check(&dangerous, 1 << 20, "APPROVAL_REQUIRED", "at most 1 MiB").await;
}

#[tokio::test(start_paused = true)]
async fn capabilities_that_a_session_keeps() {
    for (bytes, is_kept) in [(16_000, true), (1 << 20, false)] {
        let declared = json!({"elicitation": {}, "experimental": {"x": "x".repeat(bytes)}});
        let kept = Client::between(LEGACY, LEGACY, declared).await.session.handshake().unwrap();
        assert_eq!(kept.as_str().contains("elicitation"), is_kept);
    }
}
