use std::future::pending;

use gateway_resilience::Bulkhead;
use proptest::prelude::*;
use tokio::time::timeout;

use crate::{SECOND, seeded};

#[tokio::test(start_paused = true)]
async fn it_refuses_at_once_when_full_and_a_dropped_call_frees_its_slot() {
    let bulkhead = Bulkhead::new(1);
    let hung = async { timeout(SECOND, bulkhead.call(pending::<()>())).await };
    let (hung, refused) = tokio::join!(biased; hung, bulkhead.call(async {}));
    assert!(hung.is_err());
    assert_eq!(refused.unwrap_err().limit(), 1);
    assert_eq!(bulkhead.call(async { 7 }).await, Ok(7));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn it_admits_exactly_while_under_its_limit(
        events in prop::collection::vec((0..4, 0..6_usize), 0..100),
    ) {
        let (bulkhead, mut limit, mut slots) = (Bulkhead::new(3), 3, Vec::new());
        for (event, number) in events {
            match event {
                0 => drop(slots.pop()),
                1 => {
                    limit = number;
                    bulkhead.reconfigure(limit);
                }
                _ => {
                    let slot = bulkhead.enter();
                    prop_assert_eq!(slot.is_ok(), slots.len() < limit);
                    slots.extend(slot);
                }
            }
            prop_assert_eq!(bulkhead.in_use(), slots.len());
        }
    }
}
