//! What the parts add to a call that succeeds.

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use futures_util::FutureExt as _;
use gateway_resilience::{
    Breaker, Bulkhead, Bytes, Cache, Counter, Freshness, Key, Limiter, Lookup, Retry, WhenAway,
};
use tokio::time::Instant;

const HOUR: Duration = Duration::from_hours(1);

async fn healthy() -> Result<u64, ()> {
    Ok(black_box(7))
}

fn guards(c: &mut Criterion) {
    let (breaker, bulkhead) = (Breaker::new(5, HOUR), Bulkhead::new(256));
    let (retry, deadline) = (Retry::new(3, Duration::from_millis(100)), Instant::now() + HOUR);
    c.bench_function("a bare call", |b| b.iter(|| healthy().now_or_never()));
    c.bench_function("breaker, bulkhead and retry", |b| {
        b.iter(|| {
            let call = bulkhead.call(retry.call(deadline, healthy, |()| true));
            let outcome = breaker.call(call, |_| true).now_or_never();
            assert_eq!(outcome, Some(Ok(Ok(Ok(7)))));
        });
    });
}

fn cache(c: &mut Criterion) {
    let (cache, freshness) = (Cache::new(1024, 64 << 20, None), Freshness::new(HOUR, HOUR));
    let definition = "d".repeat(1000);
    let look_up = |number: usize| {
        let key = Key::of(["a caller", &definition, &format!(r#"{{"page":{number}}}"#)]);
        cache.lookup(key, freshness).now_or_never()
    };
    for number in 0..1024 {
        if let Some(Lookup::Miss(fill)) = look_up(number) {
            fill.store(Bytes::from(vec![b'x'; 4096])).now_or_never();
        }
    }
    let mut number = 0;
    c.bench_function("a hit among 1,024, with the hashing of a 1 kB key", |b| {
        b.iter(|| {
            number = (number + 7) % 1024;
            assert!(matches!(look_up(number), Some(Lookup::Hit(..))));
        });
    });
}

fn quota(c: &mut Criterion) {
    let (limiter, counters) = (Limiter::new(None), [Counter::new("agent", u64::MAX, HOUR)]);
    c.bench_function("a quota in memory", |b| {
        b.iter(|| {
            assert_eq!(limiter.admit(&counters, WhenAway::Refuse).now_or_never(), Some(Ok(())))
        });
    });
}

criterion_group!(benches, guards, cache, quota);
criterion_main!(benches);
