use gateway_resilience::BreakerState::{Closed, HalfOpen, Open};
use gateway_resilience::{Breaker, Pass};
use proptest::prelude::*;
use tokio::time::{Instant, advance};

use crate::{SECOND, on_paused_time, seeded};

fn opened() -> Breaker {
    let breaker = Breaker::new(2, 30 * SECOND);
    (0..2).for_each(|_| breaker.admit().unwrap().failed());
    breaker
}

#[tokio::test(start_paused = true)]
async fn only_faults_in_a_row_open_it() {
    let breaker = Breaker::new(2, 30 * SECOND);
    for outcome in [Err("fault"), Ok(()), Err("fault"), Err("refusal"), Err("refusal")] {
        assert_eq!(breaker.call(async { outcome }, |why| *why == "fault").await, Ok(outcome));
    }
    assert_eq!(breaker.state(), Closed);
    breaker.admit().unwrap().failed();
    advance(10 * SECOND).await;
    assert_eq!((breaker.state(), breaker.admit().unwrap_err().retry_after()), (Open, 20 * SECOND));
}

#[tokio::test(start_paused = true)]
async fn one_probe_decides_and_a_dropped_one_makes_way_for_the_next() {
    let breaker = opened();
    advance(30 * SECOND).await;
    let probe = breaker.admit().unwrap();
    assert_eq!((breaker.state(), breaker.admit().unwrap_err().retry_after()), (HalfOpen, SECOND));
    drop(probe);
    breaker.admit().unwrap().failed();
    assert_eq!(breaker.admit().unwrap_err().retry_after(), 30 * SECOND);
    advance(30 * SECOND).await;
    breaker.admit().unwrap().succeeded();
    assert_eq!(breaker.state(), Closed);
}

#[tokio::test(start_paused = true)]
async fn a_call_from_before_it_opened_has_no_say() {
    let breaker = Breaker::new(1, SECOND);
    let [first, lucky, slow] = [(); 3].map(|()| breaker.admit().unwrap());
    first.failed();
    lucky.succeeded();
    assert_eq!(breaker.state(), Open);
    advance(SECOND).await;
    breaker.admit().unwrap().succeeded();
    slow.failed();
    assert_eq!(breaker.state(), Closed);
}

#[tokio::test(start_paused = true)]
async fn a_crash_counts_once_however_many_calls_it_fails() {
    let breaker = Breaker::new(2, SECOND);
    for state in [Closed, Open] {
        let calls: Vec<_> = (0..50).map(|_| breaker.admit().unwrap()).collect();
        calls.into_iter().for_each(Pass::failed_together);
        assert_eq!(breaker.state(), state);
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_repair_after_it_opened_half_opens_it() {
    let (before, breaker) = (Instant::now(), opened());
    advance(SECOND).await;
    breaker.mended(before);
    assert_eq!(breaker.state(), Open);
    breaker.mended(Instant::now());
    assert_eq!(breaker.state(), HalfOpen);
}

#[tokio::test(start_paused = true)]
async fn new_limits_apply_to_the_state_that_it_has() {
    let breaker = opened();
    breaker.reconfigure(9, 5 * SECOND);
    assert_eq!(breaker.admit().unwrap_err().retry_after(), 5 * SECOND);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn in_any_order_of_events_it_has_one_probe_at_most_and_never_sticks(
        threshold in 1..4_u32,
        events in prop::collection::vec((0..8_usize, any::<prop::sample::Index>()), 0..100),
    ) {
        on_paused_time(async {
            let (breaker, mut out) = (Breaker::new(threshold, 3 * SECOND), Vec::new());
            for (event, which) in events {
                let state = breaker.state();
                match event {
                    0..=2 => match breaker.admit() {
                        Ok(pass) => {
                            assert_ne!(state, Open);
                            out.push((pass, state == HalfOpen));
                        }
                        Err(open) => assert!(state != Closed && !open.retry_after().is_zero()),
                    },
                    3 => advance(2 * SECOND).await,
                    _ if out.is_empty() => {}
                    _ => {
                        let report = [Pass::succeeded, Pass::failed, Pass::failed_together, drop];
                        report[event - 4](out.swap_remove(which.index(out.len())).0);
                    }
                }
                assert!(out.iter().filter(|(_, is_probe)| *is_probe).count() <= 1);
            }
            drop(out);
            advance(3 * SECOND).await;
            breaker.admit().unwrap().succeeded();
            assert_eq!(breaker.state(), Closed);
        });
    }
}
