//! What the specification requires of a server, even if the one behind the gateway does not heed it.

use serde_json::{Value, json};

use super::server::{RELATED, TASK};
use super::{Client, LEGACY, MODERN, TASKS, asking, builder, forms, text};

#[tokio::test(start_paused = true)]
async fn a_modern_client_is_told_which_capability_it_lacks_and_is_not_asked() {
    let request = |method, params| json!({"method": method, "params": params});
    let (sampling, tools) = (json!({"sampling": {}}), json!({"sampling": {"tools": {}}}));
    for (declared, request, required) in [
        (json!({}), request("roots/list", json!({})), json!({"roots": {}})),
        (
            sampling.clone(),
            request("elicitation/create", json!({})),
            json!({"elicitation": {"form": {}}}),
        ),
        (
            forms(),
            request("elicitation/create", json!({"mode": "url"})),
            json!({"elicitation": {"url": {}}}),
        ),
        (sampling.clone(), request("sampling/createMessage", json!({"tools": []})), tools.clone()),
        (sampling, request("sampling/createMessage", json!({"toolChoice": {}})), tools),
    ] {
        let call = asking(json!({"request": request}));
        let unable = Client::between(MODERN, MODERN, declared).await;
        let error = unable.request("tools/call", call.clone()).await["error"].take();
        assert_eq!(error["code"], -32021, "{request}");
        assert_eq!(error["data"]["requiredCapabilities"], required);

        let able = Client::between(MODERN, MODERN, required).await;
        assert_eq!(able.request("tools/call", call).await["result"]["inputRequests"]["0"], request);
    }
}

#[tokio::test(start_paused = true)]
async fn a_completion_never_ends_in_a_request_for_input() {
    let completion = json!({"ref": {"type": "ref/resource", "uri": "gateway:s/x"}, "argument": {}});
    let client = Client::between(MODERN, MODERN, forms()).await;
    let response = client.request("completion/complete", completion.clone()).await;
    assert_eq!(response["error"]["data"]["code"], "INPUT_UNAVAILABLE", "{response}");

    let client = Client::between(MODERN, LEGACY, forms()).await;
    let response = client.request("completion/complete", completion).await;
    assert!(text(&response).contains("cannot be asked"), "{response}");
}

#[tokio::test(start_paused = true)]
async fn tasks_are_for_a_modern_client_that_declares_them_in_each_request() {
    let (gateway, declared) =
        (builder(MODERN).build().unwrap(), json!({"extensions": {TASKS: {}}}));
    let able = Client::of(&gateway, MODERN, declared.clone()).await;
    let id =
        able.request("tools/call", asking(json!({"task": true}))).await["result"]["taskId"].take();
    let update = json!({"taskId": id, "inputResponses": {"k": {"action": "accept"}}});
    let updated = able.request("tasks/update", update.clone()).await;
    assert_eq!(text(&updated).matches("inputResponses").count(), 1, "{updated}");

    let unable = Client::of(&gateway, MODERN, json!({})).await;
    for (method, params) in [
        ("tasks/get", &update),
        ("tasks/update", &update),
        ("tasks/cancel", &update),
        ("subscriptions/listen", &json!({"notifications": {"taskIds": [id]}})),
    ] {
        let error = unable.request(method, params.clone()).await["error"].take();
        assert_eq!(error["code"], -32021, "{method}");
        assert_eq!(error["data"]["requiredCapabilities"], declared);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tasks_question_and_its_answer_name_it_as_each_side_knows_it() {
    let client = Client::between(LEGACY, LEGACY, forms()).await;
    let mut call = asking(json!({"task": true}));
    call["task"] = json!({});
    let task = client.request("tools/call", call).await["result"]["task"].take();
    let waiting = client.begin("tasks/result", task.clone()).await;

    let question = client.heard("elicitation/create").pop().unwrap();
    assert_eq!(question["params"]["_meta"][RELATED], task);
    client.respond(&question, json!({"action": "accept", "_meta": {RELATED: task}}));
    let answer: Value = text(&waiting.await.unwrap()).parse().unwrap();
    assert_eq!(answer["result"]["_meta"][RELATED]["taskId"], TASK);
}

#[tokio::test(start_paused = true)]
async fn a_resource_is_given_a_lifetime_that_is_not_negative() {
    let client = Client::between(MODERN, MODERN, json!({})).await;
    let read = client.request("resources/read", json!({"uri": "gateway:s/x"})).await;
    assert_eq!(read["result"]["ttlMs"], 0, "{read}");
}

#[tokio::test(start_paused = true)]
async fn malformed_params_are_refused_as_such() {
    let client = Client::between(LEGACY, LEGACY, json!({})).await;
    for (method, params) in [
        ("resources/subscribe", json!({})),
        ("resources/unsubscribe", json!({})),
        ("resources/read", json!({"uri": 7})),
        ("resources/list", json!({"cursor": "made up"})),
        ("prompts/get", json!({})),
        ("completion/complete", json!({"ref": {"type": "ref/tool", "uri": "gateway:s/x"}})),
        ("logging/setLevel", json!({"level": "loud"})),
        ("tasks/get", json!({"taskId": "made up"})),
    ] {
        assert_eq!(client.request(method, params).await["error"]["code"], -32602, "{method}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_handshake_goes_from_one_session_to_another() {
    let gateway = builder(MODERN).build().unwrap();
    let (first, second) =
        (Client::of(&gateway, "2025-03-26", forms()).await, gateway.session(Default::default()));
    assert_eq!(second.handshake(), None);
    second.resume(first.session.handshake().unwrap());
    let settled: Value = second.handshake().unwrap().as_str().parse().unwrap();
    assert_eq!(settled, json!({"protocolVersion": "2025-03-26", "capabilities": forms()}));
}

#[tokio::test(start_paused = true)]
async fn a_question_that_its_server_cancels_is_withdrawn_from_the_client() {
    let client = Client::between(LEGACY, LEGACY, forms()).await;
    for id in ["kept", "withdrawn"] {
        let request = json!({"id": id, "method": "elicitation/create", "params": {}});
        client.begin("tools/call", asking(json!({"request": request}))).await;
    }
    let asked = client.heard("elicitation/create");
    client.begin("tools/call", asking(json!({"withdraw": "withdrawn"}))).await;
    let cancelled = client.heard("notifications/cancelled");
    assert_eq!(cancelled.len(), 1);
    assert_eq!(cancelled[0]["params"]["requestId"], asked[1]["id"]);
}
