//! A stream: work that one thread does in order, beside the other streams' threads.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::driver::lock;
use crate::{Error, Result};

/// When a point in a queue was reached, or the failure before it.
pub(crate) type Marker = OnceLock<Result<Instant>>;
/// Takes the outcome of the work before it, and gives the outcome so far.
type Job = Box<dyn FnOnce(Result<()>) -> Result<()> + Send>;

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    idle: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    /// Whether a thread is doing the jobs. It ends when there are none.
    is_running: bool,
    /// Later launches are skipped until this has been reported.
    failure: Option<Error>,
}

impl Queue {
    pub fn push(self: &Arc<Self>, job: impl FnOnce(Result<()>) -> Result<()> + Send + 'static) -> Result<()> {
        let mut state = lock(&self.state);
        if !state.is_running {
            let queue = self.clone();
            let thread = std::thread::Builder::new().name("gpu-opt stream".into()).spawn(move || queue.drain());
            thread.map_err(|error| Error::Call("starting a thread", error.to_string()))?;
            state.is_running = true;
        }
        state.jobs.push_back(Box::new(job));
        Ok(())
    }

    fn drain(&self) {
        let mut state = lock(&self.state);
        while let Some(job) = state.jobs.pop_front() {
            let so_far = state.failure.take().map_or(Ok(()), Err);
            drop(state);
            let outcome = job(so_far);
            state = lock(&self.state);
            state.failure = outcome.err();
        }
        state.is_running = false;
        self.idle.notify_all();
    }

    pub fn mark(self: &Arc<Self>) -> Result<Arc<Marker>> {
        let marker = Arc::<Marker>::default();
        let reached = marker.clone();
        self.push(move |so_far| reached.get_or_init(|| so_far.map(|()| Instant::now())).clone().map(drop))?;
        Ok(marker)
    }

    /// Holds back its later jobs until `marker` has been reached.
    pub fn follow(self: &Arc<Self>, marker: Arc<Marker>) -> Result<()> {
        self.push(move |so_far| so_far.and(marker.wait().clone().map(drop)))
    }

    fn has_failed(&self) -> bool {
        lock(&self.state).failure.is_some()
    }

    /// Waits until it is idle, and leaves a failure to be reported.
    pub fn settle(&self) {
        drop(self.idle.wait_while(lock(&self.state), |state| state.is_running));
    }

    /// Waits until it is idle, and reports a failure once.
    pub fn wait(&self) -> Result<()> {
        let state = self.idle.wait_while(lock(&self.state), |state| state.is_running);
        state.unwrap_or_else(PoisonError::into_inner).failure.take().map_or(Ok(()), Err)
    }
}

/// A device's queues that are in use, or have a failure that nothing has reported.
#[derive(Default)]
pub(crate) struct Queues(Mutex<Vec<Arc<Queue>>>);

impl Queues {
    pub fn add(&self) -> Arc<Queue> {
        let queue = Arc::<Queue>::default();
        let mut queues = lock(&self.0);
        queues.retain(|queue| Arc::strong_count(queue) > 1 || queue.has_failed());
        queues.push(queue.clone());
        queue
    }

    /// Waits for each, and reports the first failure.
    pub fn wait(&self) -> Result<()> {
        let queues = lock(&self.0).clone();
        let outcomes: Vec<_> = queues.iter().map(|queue| queue.wait()).collect();
        outcomes.into_iter().collect()
    }

    pub fn settle(&self) {
        let queues = lock(&self.0).clone();
        for queue in &queues {
            queue.settle();
        }
    }
}

pub(crate) fn time_between(start: &Marker, end: &Marker) -> Result<Duration> {
    Ok(end.wait().clone()?.saturating_duration_since(start.wait().clone()?))
}
