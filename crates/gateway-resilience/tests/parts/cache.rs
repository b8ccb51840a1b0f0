use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use futures_util::future::join_all;
use gateway_resilience::{Bytes, Cache, Freshness, Key, Lookup, Source};
use proptest::prelude::*;
use tokio::time::{Instant, sleep, timeout};

use crate::{Flaky, SECOND, on_paused_time, seeded};

fn freshness() -> Freshness {
    Freshness::new(10 * SECOND, 20 * SECOND)
}

/// Takes a second to say how often it has been asked.
#[derive(Default)]
struct Origin(Arc<AtomicU8>);

impl Origin {
    async fn ask(&self, cache: &Cache, succeeds: bool) -> Option<u8> {
        let loads = self.0.clone();
        let load = async move {
            let count = loads.fetch_add(1, Relaxed) + 1;
            sleep(SECOND).await;
            succeeds.then(|| Bytes::from(vec![count])).ok_or(())
        };
        cache.call(Key::of(["k"]), freshness(), load).await.ok().map(|value| value[0])
    }

    fn loads(&self) -> u8 {
        self.0.load(Relaxed)
    }
}

#[tokio::test(start_paused = true)]
async fn a_stale_value_is_served_at_once_while_one_load_renews_it() {
    let (cache, origin) = (Cache::new(8, 1024, None), Origin::default());
    assert_eq!([origin.ask(&cache, true).await, origin.ask(&cache, true).await], [Some(1); 2]);
    sleep(10 * SECOND).await;
    let began = Instant::now();
    assert_eq!(join_all((0..5).map(|_| origin.ask(&cache, true))).await, [Some(1); 5]);
    assert!(began.elapsed().is_zero());
    sleep(2 * SECOND).await;
    assert_eq!(origin.ask(&cache, true).await, Some(2));
    sleep(30 * SECOND).await;
    assert_eq!(origin.ask(&cache, true).await, Some(3));
    let stats = cache.stats();
    assert_eq!((stats.hits, stats.stale, stats.misses), (2, 5, 2));
}

#[tokio::test(start_paused = true)]
async fn an_error_is_neither_kept_nor_shared_nor_replaces_a_stale_value() {
    let (cache, origin) = (Cache::new(8, 1024, None), Origin::default());
    let began = Instant::now();
    assert_eq!(join_all((0..3).map(|_| origin.ask(&cache, false))).await, [None; 3]);
    assert_eq!((origin.loads(), began.elapsed()), (3, 2 * SECOND));
    assert_eq!(origin.ask(&cache, true).await, Some(4));
    for _ in 0..2 {
        sleep(11 * SECOND).await;
        assert_eq!(origin.ask(&cache, false).await, Some(4));
    }
}

#[tokio::test(start_paused = true)]
async fn equal_calls_share_one_load_even_if_nothing_can_be_kept() {
    let (cache, origin) = (Cache::new(0, 0, None), Origin::default());
    assert_eq!(join_all((0..50).map(|_| origin.ask(&cache, true))).await, [Some(1); 50]);
}

#[tokio::test(start_paused = true)]
async fn when_the_loading_call_is_dropped_one_of_those_waiting_takes_over() {
    let (cache, origin) = (Cache::new(8, 1024, None), Origin::default());
    let impatient = async { timeout(SECOND / 2, origin.ask(&cache, true)).await.is_err() };
    let others = join_all((0..5).map(|_| origin.ask(&cache, true)));
    assert_eq!(tokio::join!(biased; impatient, others), (true, vec![Some(2); 5]));
}

#[tokio::test(start_paused = true)]
async fn a_value_from_the_store_keeps_its_age_and_is_renewed_by_one_process() {
    let (store, origin) = (Arc::new(Flaky::default()), Origin::default());
    let [one, two, three] = [(); 3].map(|()| Cache::new(8, 1024, Some(store.clone())));
    let source = async |cache: &Cache| match cache.lookup(Key::of(["k"]), freshness()).await {
        Lookup::Hit(_, source, _) => Some(source),
        Lookup::Miss(_) => None,
    };
    origin.ask(&one, true).await;
    sleep(9 * SECOND).await;
    assert_eq!(
        [source(&two).await, source(&two).await],
        [Some(Source::Store), Some(Source::Memory)]
    );
    sleep(SECOND).await;
    assert_eq!([source(&two).await, source(&three).await], [Some(Source::Stale); 2]);
    for cache in [&one, &two] {
        assert_eq!(origin.ask(cache, true).await, Some(1));
        sleep(2 * SECOND).await;
    }
    assert_eq!((origin.ask(&two, true).await, origin.loads()), (Some(2), 2));
}

#[tokio::test(start_paused = true)]
async fn a_stale_value_from_the_store_is_not_served_past_its_lifetime_while_it_is_renewed() {
    let (store, origin) = (Arc::new(Flaky::default()), Origin::default());
    let [one, two] = [(); 2].map(|()| Cache::new(8, 1024, Some(store.clone())));
    origin.ask(&one, true).await;
    sleep(30 * SECOND - SECOND / 2).await;
    assert_eq!(origin.ask(&two, true).await, Some(1));
    sleep(SECOND * 3 / 4).await;
    assert_eq!((origin.ask(&two, true).await, origin.loads()), (Some(2), 2));
}

#[tokio::test(start_paused = true)]
async fn a_store_that_is_away_is_passed_over() {
    let store = Arc::new(Flaky { away: true.into(), ..Flaky::default() });
    let (cache, origin) = (Cache::new(8, 1024, Some(store)), Origin::default());
    assert_eq!([origin.ask(&cache, true).await, origin.ask(&cache, true).await], [Some(1); 2]);
}

#[test]
fn a_key_is_the_same_in_every_release_and_tells_parts_apart() {
    // printf '\0\0\0\0\0\0\0\2ab' | sha256sum
    assert_eq!(
        Key::of(["ab"]).to_string(),
        "9caccc24b5d7e06c21c0277b6530d66664273e11f326515c58eaa3691afccfff"
    );
    assert_ne!(Key::of(["ab", ""]), Key::of(["a", "b"]));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn it_holds_the_most_recently_used_values_that_fit(
        room in 0..20_usize,
        uses in prop::collection::vec((0..24_u8, 0..14_usize), 0..120),
    ) {
        on_paused_time(async {
            let (cache, mut model) = (Cache::<Bytes>::new(room, 96, None), Vec::new());
            let bytes = |model: &[(u8, usize)]| model.iter().map(|(_, size)| size).sum::<usize>();
            for (name, size) in uses {
                let held = model.iter().position(|(held, _)| *held == name);
                let held = held.map(|at| model.remove(at));
                match cache.lookup(Key::of([[name]]), freshness()).await {
                    Lookup::Hit(value, ..) => assert_eq!(value, vec![name; held.unwrap().1]),
                    Lookup::Miss(fill) => {
                        assert_eq!(held, None);
                        fill.store(Bytes::from(vec![name; size])).await;
                    }
                }
                model.extend(held.or((size <= 12).then_some((name, size))));
                while model.len() > room || bytes(&model) > 96 {
                    model.remove(0);
                }
                let stats = cache.stats();
                assert_eq!((stats.entries, stats.bytes), (model.len(), bytes(&model)));
            }
        });
    }
}
