//! `OpenAiModel` against a scripted server, and against llama.cpp.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use gateway_core::{Caller, FnTool, Gateway, json};
use gateway_harness::{EchoModel, Error, Harness, ModelClient as _, Request, Usage};
use gateway_harness::{OpenAiBuilder, OpenAiError, OpenAiModel};
use serde_json::Value;

use crate::shop::{Shop, results, rules, serve};

const KEY: &str = "sk-made-up-0123456789";

/// A server that gives these answers in turn, and the bodies that it gets.
async fn server(answers: Vec<(u16, String)>) -> (OpenAiBuilder, Arc<Mutex<Vec<Value>>>) {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&requests);
    let complete = move |headers: HeaderMap, body: String| {
        assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
        let mut seen = seen.lock().unwrap();
        let answer = answers.get(seen.len()).cloned();
        seen.push(serde_json::from_str(&body).unwrap());
        async move {
            let Some((status, body)) = answer else { return std::future::pending().await };
            (StatusCode::from_u16(status).unwrap(), body)
        }
    };
    let url = serve(axum::Router::new().route("/v1/chat/completions", post(complete))).await;
    (OpenAiModel::builder(format!("{url}/v1/"), "small").api_key(KEY), requests)
}

fn completion(message: Value, finish_reason: &str) -> (u16, String) {
    let choice = json!({"message": message, "finish_reason": finish_reason});
    let usage = json!({"prompt_tokens": 30, "completion_tokens": 5, "total_tokens": 35});
    (200, json!({"choices": [choice], "usage": usage}).to_string())
}

#[tokio::test]
async fn calls_and_results_make_the_round_trip() {
    let calls = json!([
        {"id": "a", "type": "function", "function": {"name": "shop__stock", "arguments": "{\"n\": 1}"}},
        {"function": {"name": "shop__stock", "arguments": {"n": 2}}},
        {"id": "c", "function": {"name": "shop__stock", "arguments": "{\"n\": "}},
    ]);
    let (model, requests) = server(vec![
        completion(json!({"content": null, "tool_calls": calls}), "tool_calls"),
        completion(json!({"content": "Twelve.", "tool_calls": null}), "stop"),
    ])
    .await;
    let model = model.parameter("temperature", 0).build().await.unwrap();
    assert!(!format!("{model:?}").contains(KEY));
    let harness = Shop::local().harness(model).await.instructions("Be brief.").top_k(1);
    let record = harness.run("items in stock").await.unwrap();
    assert_eq!(
        (record.answer(), record.steps[0].reply.usage),
        (Some("Twelve."), Some(Usage::new(30, 5)))
    );

    let last = requests.lock().unwrap().pop().unwrap();
    assert_eq!((&last["model"], &last["temperature"]), (&json!("small"), &json!(0)));
    let function = &last["tools"][0]["function"];
    assert_eq!(
        (&function["name"], &function["parameters"]["type"]),
        (&json!("shop__stock"), &json!("object"))
    );
    let call = |id, arguments| json!({"id": id, "type": "function", "function": {"name": "shop__stock", "arguments": arguments}});
    let calls = [call("a", "{\"n\": 1}"), call("call_0_1", "{\"n\":2}"), call("c", "{}")];
    let failure = results(&record)[2].replacen('!', "Error: ", 1);
    let expected = json!([
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "items in stock"},
        {"role": "assistant", "content": null, "tool_calls": calls},
        {"role": "tool", "tool_call_id": "a", "content": "stock ran."},
        {"role": "tool", "tool_call_id": "call_0_1", "content": "stock ran."},
        {"role": "tool", "tool_call_id": "c", "content": failure},
    ]);
    assert_eq!(last["messages"], expected);
}

#[tokio::test]
async fn no_empty_list_of_tools_or_calls_is_sent() {
    let answered = Shop::local().harness(EchoModel).await.run("stock").await.unwrap();
    let (model, requests) = server(vec![completion(json!({"content": "Yes."}), "stop")]).await;
    let _ = model
        .build()
        .await
        .unwrap()
        .respond(Request::new("stock", &answered.steps, &[]))
        .await
        .unwrap();
    let sent = requests.lock().unwrap().pop().unwrap();
    let said = json!({"role": "assistant", "content": "stock"});
    assert_eq!((sent.get("tools"), &sent["messages"][1]), (None, &said));
}

#[tokio::test]
async fn a_reply_may_have_16_mib() {
    let (status, body) = completion(json!({"content": "Yes."}), "stop");
    let padded = |bytes: usize| vec![(status, body.clone() + &" ".repeat(bytes - body.len()))];
    let model = server(padded(16 << 20)).await.0.build().await.unwrap();
    assert_eq!(model.respond(Request::new("stock", &[], &[])).await.unwrap().text, "Yes.");
    let error = failure(server(padded(32 << 20)).await.0).await;
    assert!(matches!(error, OpenAiError::Unreachable(_)), "{error}");
}

async fn failure(model: OpenAiBuilder) -> OpenAiError {
    let harness = Shop::local().harness(model.build().await.unwrap()).await;
    let Error::Model(error) = harness.run("stock").await.unwrap_err().error else { panic!() };
    *error.downcast().unwrap()
}

#[tokio::test]
async fn each_failure_is_typed_and_none_has_the_key() {
    let after = async |answer| failure(server(vec![answer]).await.0).await;
    let refused = after((401, format!(r#"{{"error":{{"message":"Wrong key: {KEY}"}}}}"#))).await;
    assert!(matches!(refused, OpenAiError::Refused { status: 401, .. }));
    assert!(refused.to_string().contains("Wrong key") && !format!("{refused:?}").contains(KEY));
    for body in ["<html>", r#"{"choices": []}"#] {
        assert!(matches!(after((200, body.into())).await, OpenAiError::Unreadable(_)));
    }
    let cut = after(completion(json!({"content": "Twel"}), "length")).await;
    assert_eq!(cut, OpenAiError::CutOff("length".into()));
    let unusable = OpenAiModel::builder("models.example", "small").build().await;
    assert!(matches!(unusable, Err(OpenAiError::Unreachable(_))));
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_times_out() {
    let timeout = failure(server(Vec::new()).await.0).await;
    assert_eq!(timeout, OpenAiError::Timeout(Duration::from_secs(600)));
}

#[tokio::test]
#[ignore = "needs llama.cpp and a model: tests/llama/run"]
async fn a_real_model_calls_a_tool_and_answers_from_its_result() {
    let stock = async |()| Ok("There are 4217 apples in stock.");
    let gateway = Gateway::builder()
        .tool("shop", FnTool::new("count_apples", "Counts the apples in stock", stock))
        .rules(rules(&[]))
        .build()
        .unwrap();
    let variable = |name| std::env::var(name).unwrap();
    let model = OpenAiModel::builder(variable("LLAMA_URL"), "local")
        .api_key(variable("LLAMA_API_KEY"))
        .parameter("temperature", 0)
        .parameter("max_tokens", 60);
    let harness = Harness::local(gateway, Caller::bound("clerk"), model.build().await.unwrap());
    let record = harness.run("How many apples are in stock?").await.unwrap();
    println!("{}", serde_json::to_string_pretty(&record).unwrap());
    assert_eq!(results(&record), ["There are 4217 apples in stock."]);
    assert!(record.answer().unwrap().contains("4217"));
}
