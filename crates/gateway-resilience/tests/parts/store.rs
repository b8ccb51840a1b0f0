use futures_util::future::try_join_all;
use gateway_resilience::{Bytes, Counter, Entry, MemoryStore, Store};
use tokio::time::sleep;

use crate::SECOND;

/// What every store must do.
pub(crate) async fn keeps_its_promises(store: &dyn Store) {
    let (hour, binary) = (3600 * SECOND, Bytes::from_static(b"\0\xff\r\n"));
    let lifetime = async |key| store.get(key).await.unwrap().unwrap().lifetime;
    assert_eq!(store.get("k").await, Ok(None));
    store.put("k", binary.clone(), hour).await.unwrap();
    assert_eq!(store.get("k").await.unwrap().unwrap().value, binary);
    assert!((hour / 2..=hour).contains(&lifetime("k").await.unwrap()));
    store.prolong("k", 3 * hour).await.unwrap();
    assert!(lifetime("k").await > Some(2 * hour));
    store.prolong("none", hour).await.unwrap();

    let empty = || Some(Entry::new("", None));
    assert_eq!(store.swap("k", None, empty()).await, Ok(false));
    assert_eq!(store.swap("none", Some(b""), empty()).await, Ok(false));
    assert_eq!(store.swap("k", Some(&binary), empty()).await, Ok(true));
    assert_eq!(lifetime("k").await, None);
    let takers = try_join_all((0..30).map(|_| store.swap("k", Some(b""), None))).await.unwrap();
    assert_eq!(takers.iter().filter(|won| **won).count(), 1);
    assert_eq!(store.swap("k", None, Some(Entry::new("brief", Some(SECOND / 50)))).await, Ok(true));
    sleep(SECOND / 20).await;
    assert_eq!(store.get("k").await, Ok(None));

    let counters = [Counter::new("wide", 26, hour), Counter::new("narrow", 25, 2 * hour)];
    let verdicts = try_join_all((0..100).map(|_| store.charge(&counters))).await.unwrap();
    let refusals: Vec<_> = verdicts.into_iter().filter_map(Result::err).collect();
    assert_eq!(refusals.len(), 75);
    assert!(refusals.iter().all(|full| full.counter == 1 && full.retry_after > hour));
    assert_eq!(store.charge(&counters[..1]).await, Ok(Ok(())));
    assert_eq!(store.charge(&counters[..1]).await.unwrap().unwrap_err().counter, 0);
    assert_eq!(store.charge(&counters).await.unwrap().unwrap_err().counter, 1);

    let brief = [Counter::new("brief", 1, SECOND / 10)];
    let full = loop {
        if let Err(full) = store.charge(&brief).await.unwrap() {
            break full;
        }
    };
    sleep(full.retry_after).await;
    assert_eq!(store.charge(&brief).await, Ok(Ok(())));
}

#[tokio::test(start_paused = true)]
async fn the_store_in_memory_keeps_its_promises() {
    keeps_its_promises(&MemoryStore::default()).await;
}

#[tokio::test(start_paused = true)]
async fn the_store_in_memory_is_bounded_and_regains_what_expires() {
    let (store, large) = (MemoryStore::default(), Bytes::from(vec![0; 100 << 20]));
    let put = async |key| store.put(key, large.clone(), SECOND).await.is_ok();
    assert_eq!(
        [put("a").await, put("b").await, put("b").await, put("c").await],
        [true, true, true, false]
    );
    sleep(SECOND).await;
    assert!(put("c").await);
}
