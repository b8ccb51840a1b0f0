//! Search with an embedder of the program's own.

use std::sync::{Arc, mpsc};

use gateway_core::retrieval::{EmbedError, Embedder};
use gateway_core::{Caller, Gateway, Query};
use parking_lot::Mutex;
use serde_json::json;

/// Knows that a parcel is where an order is, and reads nothing until its sender is dropped.
struct Slow(Mutex<mpsc::Receiver<()>>);

impl Embedder for Slow {
    fn id(&self) -> &str {
        "slow"
    }

    fn dimensions(&self) -> usize {
        2
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let _ = self.0.lock().recv();
        let near = |text: &str| text.contains("where") || text.contains("parcel");
        Ok(texts.iter().map(|text| vec![f32::from(near(text)), f32::from(!near(text))]).collect())
    }
}

async fn first(gateway: &Gateway, query: Query) -> Option<String> {
    let found = gateway.search(&Caller::bound("billing"), &query).await.unwrap();
    found.tools.first().map(|hit| hit.tool.name().to_owned())
}

#[tokio::test]
async fn searches_and_calls_go_on_while_the_model_reads_the_catalog() {
    let (gateway, _) = crate::start();
    let (hold, held) = mpsc::channel();
    gateway.use_embedder(Arc::new(Slow(Mutex::new(held))));
    assert_eq!(first(&gateway, Query::new("refund")).await.unwrap(), "refund");
    assert_eq!(first(&gateway, Query::new("parcel")).await, None);
    gateway.call(&Caller::bound("billing"), "orders", "track", json!({})).await.unwrap();

    drop(hold);
    assert_eq!(first(&gateway, Query::new("parcel").wait_for_model(true)).await.unwrap(), "track");
}
