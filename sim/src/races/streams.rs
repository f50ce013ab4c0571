//! The order that streams and events give to launches.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

/// A point that some launches come before: for each timeline, how many of its own.
#[derive(Clone, Debug, Default)]
pub struct Moment(HashMap<u64, u64>);

/// A launch's timeline, and its number there, from 1.
pub(crate) type Turn = (u64, u64);

impl Moment {
    pub(crate) fn follows(&self, (timeline, number): Turn) -> bool {
        self.0.get(&timeline).is_some_and(|&count| count >= number)
    }

    pub(crate) fn include(&mut self, (timeline, number): Turn) {
        let count = self.0.entry(timeline).or_default();
        *count = number.max(*count);
    }
}

/// The order of one stream's launches.
#[derive(Debug)]
pub struct Timeline {
    id: u64,
    now: Moment,
}

impl Default for Timeline {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT.fetch_add(1, Ordering::Relaxed), now: Moment::default() }
    }
}

impl Timeline {
    /// The point after all its launches so far.
    pub fn now(&self) -> &Moment {
        &self.now
    }

    /// Puts its later launches after `moment`.
    pub fn follow(&mut self, moment: &Moment) {
        for (&timeline, &count) in &moment.0 {
            self.now.include((timeline, count));
        }
    }

    pub(crate) fn next_turn(&mut self) -> Turn {
        let turn = (self.id, self.now.0.get(&self.id).map_or(1, |count| count + 1));
        self.now.include(turn);
        turn
    }
}
