//! How long each stage of a compile took.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use gpu_opt_passes::mlir::lockstep;
use indexmap::IndexMap;

/// Time by stage, summed over all threads, in the order in which the stages first finished.
#[derive(Default)]
pub(crate) struct Timings(Mutex<IndexMap<&'static str, Duration>>);

impl Timings {
    /// Adds the time that `work` takes to `stage`.
    pub fn time<T>(&self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let away_before = lockstep::time_away();
        let value = work();
        let own_time = start.elapsed().saturating_sub(lockstep::time_away() - away_before);
        *self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(stage).or_default() += own_time;
        value
    }

    pub fn into_stages(self) -> Vec<(&'static str, Duration)> {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().collect()
    }
}
