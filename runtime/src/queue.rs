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

/// How long a queue's thread waits for more work before it ends.
const LINGERING: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    idle: Condvar,
    has_jobs: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    /// Whether there are jobs that are not finished.
    is_running: bool,
    /// The process in which it has a thread, if it has one. A child of a fork has none.
    thread_in: Option<u32>,
    is_closed: bool,
    /// Later launches are skipped until this has been reported.
    failure: Option<Error>,
}

impl Queue {
    pub fn push(self: &Arc<Self>, job: impl FnOnce(Result<()>) -> Result<()> + Send + 'static) -> Result<()> {
        let mut state = lock(&self.state);
        let process = Some(std::process::id());
        if state.thread_in != process {
            let queue = self.clone();
            let thread = std::thread::Builder::new().name("gpu-opt stream".into()).spawn(move || queue.serve());
            thread.map_err(|error| Error::Call("starting a thread", error.to_string()))?;
            state.thread_in = process;
        }
        state.is_running = true;
        state.jobs.push_back(Box::new(job));
        self.has_jobs.notify_all();
        Ok(())
    }

    fn serve(&self) {
        let mut state = lock(&self.state);
        while !state.jobs.is_empty() {
            while let Some(job) = state.jobs.pop_front() {
                let so_far = state.failure.take().map_or(Ok(()), Err);
                drop(state);
                let outcome = job(so_far);
                state = lock(&self.state);
                state.failure = outcome.err();
            }
            state.is_running = false;
            self.idle.notify_all();
            let waited =
                self.has_jobs.wait_timeout_while(state, LINGERING, |state| state.jobs.is_empty() && !state.is_closed);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        state.thread_in = None;
    }

    /// Has its thread end as soon as it is idle, since no more work will come.
    fn close(&self) {
        lock(&self.state).is_closed = true;
        self.has_jobs.notify_all();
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

    /// The same for no longer than `limit`. False if it is still at work.
    pub fn wait_at_most(&self, limit: Duration) -> Result<bool> {
        let mut state = lock(&self.state);
        if state.is_running && !limit.is_zero() {
            let waited = self.idle.wait_timeout_while(state, limit, |state| state.is_running);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        if state.is_running { Ok(false) } else { state.failure.take().map_or(Ok(true), Err) }
    }
}

/// The one handle of a queue through which work is added.
pub(crate) struct OpenQueue(Arc<Queue>);

impl std::ops::Deref for OpenQueue {
    type Target = Arc<Queue>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Drop for OpenQueue {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// A device's queues that are in use, or have a failure that nothing has reported.
#[derive(Default)]
pub(crate) struct Queues(Mutex<Vec<Arc<Queue>>>);

impl Queues {
    pub fn add(&self) -> OpenQueue {
        let queue = Arc::<Queue>::default();
        let mut queues = lock(&self.0);
        queues.retain(|queue| Arc::strong_count(queue) > 1 || queue.has_failed());
        queues.push(queue.clone());
        OpenQueue(queue)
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
