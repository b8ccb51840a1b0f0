//! Subscriptions to resources.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;

use crate::mock::{Mock, Response, Style, notification};
use crate::support::{MODERN, bounded, until};

#[tokio::test]
async fn an_update_under_two_subscriptions_reaches_each_once() {
    let (mock, open) = (Mock::new(MODERN, Style::Json), Arc::new(Mutex::new(Vec::new())));
    let streams = open.clone();
    mock.quirk(move |request, _| {
        request.at(&["params", "notifications", "resourceSubscriptions"])?;
        let (response, feed) = Response::stream();
        let id: u64 = request.id().parse().unwrap();
        let tag = json!({"io.modelcontextprotocol/subscriptionId": id});
        let params = json!({"_meta": tag, "notifications": {"resourceSubscriptions": ["it"]}});
        feed.message(&notification("subscriptions/acknowledged", &params.to_string()));
        streams.lock().push((tag, feed));
        Some(response)
    });
    let (proxy, heard, mut watches) = (mock.proxy(), Arc::new(Mutex::new(Vec::new())), Vec::new());
    for uri in ["test://a", "test://a/b"] {
        let heard = heard.clone();
        let watch = proxy.watch(uri, Arc::new(move |_| heard.lock().push(uri)));
        watches.push(bounded(watch).await.unwrap().unwrap());
    }
    let streams = open.lock().clone();
    for (earlier, (tag, feed)) in streams.iter().enumerate() {
        let update = json!({"_meta": tag, "uri": "test://a/b"});
        feed.message(&notification("resources/updated", &update.to_string()));
        until(|| heard.lock().len() > earlier).await;
    }
    assert_eq!(*heard.lock(), ["test://a", "test://a/b"]);
}
