//! Counters in this process's memory.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{Counter, Exhausted, after};

/// With this many windows open, a call that needs another is refused.
const MAX_WINDOWS: usize = 250_000;
const FIRST_SWEEP: usize = 1024;
/// A sweep reads the whole table, so a full one is not swept for every call.
const SWEEP_PAUSE: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(crate) struct Windows(Mutex<Table>);

#[derive(Debug, Default)]
struct Table {
    windows: HashMap<String, Window>,
    /// How many the last sweep left, and when it was.
    swept: Option<(usize, Instant)>,
}

#[derive(Debug)]
struct Window {
    calls: u64,
    ends: Instant,
}

impl Windows {
    pub(crate) fn charge(&self, counters: &[Counter]) -> Result<(), Exhausted> {
        let (mut table, now) = (self.0.lock(), Instant::now());
        table.sweep(now);
        let waits = counters.iter().enumerate().filter_map(|(position, counter)| {
            Some(Exhausted::new(position, table.wait(counter, now)?))
        });
        match waits.max_by_key(|exhausted| exhausted.retry_after) {
            Some(exhausted) => Err(exhausted),
            None => {
                table.add(counters, now);
                Ok(())
            }
        }
    }

    /// Counts a call that was admitted elsewhere.
    pub(crate) fn add(&self, counters: &[Counter]) {
        let (mut table, now) = (self.0.lock(), Instant::now());
        table.sweep(now);
        table.add(counters, now);
    }
}

impl Table {
    fn wait(&self, counter: &Counter, now: Instant) -> Option<Duration> {
        match self.windows.get(&counter.key) {
            Some(open) if open.ends > now => (open.calls >= counter.limit).then(|| open.ends - now),
            None if self.windows.len() >= MAX_WINDOWS => Some(SWEEP_PAUSE),
            _ => (counter.limit == 0).then_some(counter.window),
        }
    }

    fn add(&mut self, counters: &[Counter], now: Instant) {
        for counter in counters {
            let has_room = self.windows.len() < MAX_WINDOWS;
            let first = || Window { calls: 1, ends: after(counter.window) };
            match self.windows.get_mut(&counter.key) {
                Some(open) if open.ends > now => open.calls += 1,
                Some(past) => *past = first(),
                None if has_room => _ = self.windows.insert(counter.key.clone(), first()),
                None => {}
            }
        }
    }

    fn sweep(&mut self, now: Instant) {
        let (left, at) = *self.swept.get_or_insert((0, now));
        let count = self.windows.len();
        if count >= FIRST_SWEEP.max(2 * left) || count >= MAX_WINDOWS && now - at >= SWEEP_PAUSE {
            self.windows.retain(|_, window| window.ends > now);
            self.windows.shrink_to_fit();
            self.swept = Some((self.windows.len(), now));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_full_table_refuses_new_keys_only_until_windows_end() {
        let (windows, minute) = (Windows::default(), Duration::from_mins(1));
        let charge = |key: usize| windows.charge(&[Counter::new(key.to_string(), 9, minute)]);
        assert!((0..MAX_WINDOWS).all(|key| charge(key).is_ok()));
        assert_eq!(charge(MAX_WINDOWS), Err(Exhausted::new(0, SWEEP_PAUSE)));
        assert_eq!(charge(7), Ok(()));
        tokio::time::sleep(minute).await;
        assert_eq!(charge(MAX_WINDOWS), Ok(()));
        assert_eq!(windows.0.lock().windows.len(), 1);
    }
}
