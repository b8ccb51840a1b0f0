use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use gateway_resilience::WhenAway::{CountAlone, Refuse};
use gateway_resilience::{Counter, Exhausted, Limiter, QuotaError};
use proptest::prelude::*;
use tokio::time::advance;

use crate::{Flaky, SECOND, on_paused_time, seeded};

#[tokio::test(start_paused = true)]
async fn a_refusal_says_when_to_return_and_charges_nothing() {
    let limiter = Limiter::new(None);
    let both = [Counter::new("wide", 2, 60 * SECOND), Counter::new("narrow", 1, 10 * SECOND)];
    limiter.admit(&both, Refuse).await.unwrap();
    advance(4 * SECOND).await;
    assert_eq!(limiter.admit(&both, Refuse).await, Err(Exhausted::new(1, 6 * SECOND).into()));
    advance(6 * SECOND).await;
    limiter.admit(&both, Refuse).await.unwrap();
    assert_eq!(limiter.admit(&both, Refuse).await, Err(Exhausted::new(0, 50 * SECOND).into()));
}

#[tokio::test(start_paused = true)]
async fn without_its_store_a_limiter_goes_on_from_its_own_count_or_refuses() {
    let store = Arc::new(Flaky::default());
    let [one, other] = [(); 2].map(|()| Limiter::new(Some(store.clone())));
    let counters = [Counter::new("a", 3, SECOND), Counter::new("b", 9, SECOND)];
    for limiter in [&one, &one, &other] {
        limiter.admit(&counters, Refuse).await.unwrap();
    }
    assert!(one.admit(&counters, Refuse).await.is_err());
    assert_eq!(store.requests.load(Relaxed), 4);

    store.away.store(true, Relaxed);
    assert!(matches!(one.admit(&counters, Refuse).await, Err(QuotaError::Store(_))));
    assert_eq!(one.admit(&[], Refuse).await, Ok(()));
    assert_eq!(one.admit(&counters, CountAlone).await, Ok(()));
    assert!(matches!(one.admit(&counters, CountAlone).await, Err(QuotaError::Exhausted(_))));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn limiters_on_one_store_admit_what_one_would(
        limits in [0..5_u64, 0..5_u64, 0..5_u64],
        calls in prop::collection::vec((0..2_usize, 0..8_usize, 0..3_u32), 0..80),
    ) {
        on_paused_time(async {
            let store = Arc::new(Flaky::default());
            let limiters = [(); 2].map(|()| Limiter::new(Some(store.clone())));
            let counter = |at: &usize| Counter::new(at.to_string(), limits[*at], 7 * SECOND);
            // For each counter: the calls in its window, and when that ends.
            let (mut model, mut now) = ([(0, 0); 3], 0);
            for (replica, mask, pause) in calls {
                advance(pause * SECOND).await;
                now += pause;
                model.iter_mut().filter(|(_, ends)| *ends <= now).for_each(|it| *it = (0, 0));
                let charged: Vec<_> = (0..3).filter(|bit| mask >> bit & 1 == 1).collect();
                let counters: Vec<_> = charged.iter().map(counter).collect();
                let has_room = charged.iter().all(|at| model[*at].0 < limits[*at]);
                assert_eq!(limiters[replica].admit(&counters, Refuse).await.is_ok(), has_room);
                for at in charged.into_iter().filter(|_| has_room) {
                    let (calls, ends) = model[at];
                    model[at] = (calls + 1, if calls == 0 { now + 7 } else { ends });
                }
            }
        });
    }
}
