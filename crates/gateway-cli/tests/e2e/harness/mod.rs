//! A scratch home for the gateway, scripted servers behind it, and a client in front.
//!
//! Nothing here asserts on time. A test waits for what it expects, and where it must show that
//! something did not happen, it first waits for a later event.

mod client;
mod fixture;
mod message;
mod site;
mod web;

use std::time::{Duration, Instant};

pub(crate) use client::Client;
pub(crate) use fixture::Fixture;
pub(crate) use message::{Message, names};
pub(crate) use site::{GATEWAY, Guard, Launch, RULES, SERVERS, SETTINGS, Site, records};
pub(crate) use web::{PROPER, Service, Web, free_port};

pub(crate) const LEGACY: &str = "2025-11-25";
pub(crate) const MODERN: &str = "2026-07-28";
pub(crate) const REVISIONS: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", LEGACY, MODERN];
pub(crate) const LIST_CHANGED: &str = "notifications/tools/list_changed";

/// Only a failing test waits this long.
pub(crate) const DEADLINE: Duration = Duration::from_secs(40);

/// Polls until `probe` finds something.
#[track_caller]
pub(crate) fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < DEADLINE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(15));
    }
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// The value of `count` once it has stopped rising. A busy machine can only make that too low.
#[track_caller]
pub(crate) fn plateau(count: impl Fn() -> usize) -> usize {
    wait_for("a count to stop rising", || {
        let before = count();
        std::thread::sleep(Duration::from_millis(400));
        (count() == before).then_some(before)
    })
}

#[track_caller]
pub(crate) fn assert_contains(text: impl AsRef<str>, parts: &[&str]) {
    let text = text.as_ref();
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}

#[track_caller]
pub(crate) fn assert_lacks(text: impl AsRef<str>, part: &str) {
    let text = text.as_ref();
    assert!(!text.contains(part), "`{part}` should not be in:\n{text}");
}
