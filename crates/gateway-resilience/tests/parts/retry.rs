use std::time::Duration;

use gateway_resilience::Retry;
use proptest::prelude::*;
use tokio::time::Instant;

use crate::{SECOND, on_paused_time, seeded};

/// How many attempts a call gets whose errors are `outcomes`, and then success.
async fn attempts(retry: &Retry, outcomes: &[&str]) -> usize {
    let mut sent = 0;
    let call = async || {
        sent += 1;
        outcomes.get(sent - 1).map_or(Ok(()), Err)
    };
    let _ = retry.call(Instant::now() + 1000 * SECOND, call, |why| **why == "passing").await;
    sent
}

#[tokio::test(start_paused = true)]
async fn only_a_passing_fault_is_retried_and_only_so_often() {
    let retry = Retry::new(3, SECOND);
    assert_eq!(attempts(&retry, &["passing"]).await, 2);
    assert_eq!(attempts(&retry, &["passing", "lasting"]).await, 2);
    assert_eq!(attempts(&retry, &["passing"; 9]).await, 3);
}

#[tokio::test(start_paused = true)]
async fn in_a_long_outage_the_budget_holds_retries_to_a_fifth_of_the_calls() {
    let retry = Retry::new(3, SECOND);
    let mut sent = 0;
    for _ in 0..1000 {
        sent += attempts(&retry, &["passing"; 3]).await;
    }
    assert_eq!(sent - 1000, 100 + 999 / 5);
}

#[tokio::test(start_paused = true)]
async fn pauses_spread_over_the_whole_range_which_doubles() {
    fastrand::seed(1);
    let mut quarters = [[0; 4]; 3];
    for _ in 0..1000 {
        let retry = Retry::new(4, SECOND);
        let mut attempts = retry.begin(Instant::now() + 1000 * SECOND);
        for (number, quarters) in quarters.iter_mut().enumerate() {
            let share = attempts.next_pause().unwrap().div_duration_f64(SECOND * (1 << number));
            quarters[(share * 4.0) as usize] += 1;
        }
    }
    assert!(quarters.as_flattened().iter().all(|count| (200..300).contains(count)), "{quarters:?}");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_attempt_begins_after_the_deadline(
        limit in 0..80_u32, base in 0..3000_u64, allowed in 0..9000_u64, seed: u64,
    ) {
        fastrand::seed(seed);
        on_paused_time(async {
            let deadline = Instant::now() + Duration::from_millis(allowed);
            let (retry, mut sent) = (Retry::new(limit, Duration::from_millis(base)), 0);
            let call = async || {
                assert!(Instant::now() <= deadline);
                sent += 1;
                Err::<(), _>(())
            };
            let _ = retry.call(deadline, call, |()| true).await;
            assert!((1..=limit.max(1)).contains(&sent));
        });
    }
}

#[tokio::test(start_paused = true)]
async fn a_pause_that_is_asked_for_comes_first_and_must_end_before_the_deadline() {
    let retry = Retry::new(9, SECOND);
    let mut attempts = retry.begin(Instant::now() + 60 * SECOND);
    let pause = attempts.next_pause_beyond(30 * SECOND).unwrap();
    assert!((30 * SECOND..=31 * SECOND).contains(&pause));
    assert_eq!([60 * SECOND, Duration::MAX].map(|it| attempts.next_pause_beyond(it)), [None; 2]);
}
