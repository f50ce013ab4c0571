//! The threads that are running a device's launches, so that those can be interrupted.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::driver::lock;
use crate::traps;
use crate::traps::HandlerStack;

/// How long a thread that is outside its kernel's code is tried again. It may be blocked in a print.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Workers {
    /// How many interruptions there have been. A launch stops once this is not what it was when that was made.
    era: AtomicU64,
    /// Each with its launch's era.
    threads: Mutex<Vec<(libc::pthread_t, u64)>>,
}

/// The calling thread's place among the workers.
pub(super) struct Worker<'a> {
    workers: &'a Workers,
    thread: libc::pthread_t,
    _stack: HandlerStack,
}

impl Workers {
    pub fn era(&self) -> u64 {
        self.era.load(Ordering::SeqCst)
    }

    pub fn join(&self, era: u64) -> Worker<'_> {
        // SAFETY: this takes no arguments.
        let thread = unsafe { libc::pthread_self() };
        let _stack = HandlerStack::new();
        lock(&self.threads).push((thread, era));
        Worker { workers: self, thread, _stack }
    }

    /// Stops every launch that has been made.
    pub fn interrupt(&self) {
        let ended = self.era.fetch_add(1, Ordering::SeqCst);
        let start = Instant::now();
        while self.signal(ended) > 0 && start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    /// Signals the threads of the era `ended` and earlier ones, and counts them.
    fn signal(&self, ended: u64) -> usize {
        let threads = lock(&self.threads);
        let late = Vec::from_iter(threads.iter().filter(|(_, era)| *era <= ended));
        for (thread, _) in &late {
            // SAFETY: a thread takes itself off the list, which is locked, before it ends.
            unsafe { traps::interrupt(*thread) };
        }
        late.len()
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        lock(&self.workers.threads).retain(|(thread, _)| *thread != self.thread);
    }
}
