//! Runs work on several threads, with a limit that holds however the work nests. Knows nothing of compiling.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Scope, ScopedJoinHandle};

use gpu_opt_passes::mlir::{FaultHandlers, catch_panic};
use gpu_opt_passes::{Diagnostic, Kind, Result};

use super::agenda::{Agenda, Placement, STACK_SIZE};
use super::callback::Callback;

/// Gives something to hold while an extra thread works, or `None` if it may not start yet.
pub(crate) type Permits = Callback<dyn Fn() -> Option<Box<dyn Send>> + Send + Sync>;

fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> std::io::Result<ScopedJoinHandle<'scope, T>> {
    thread::Builder::new().name("gpu-opt".into()).stack_size(STACK_SIZE).spawn_scoped(scope, work)
}

fn lost_thread() -> gpu_opt_passes::Error {
    Diagnostic::error(Kind::Internal, "a compiler thread ended without a result").into()
}

/// Runs `work` on a thread with a large stack, whatever the caller's is. A panic in it becomes an error.
pub(crate) fn isolated<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let _handlers = FaultHandlers::install();
    thread::scope(|scope| match spawn(scope, || catch_panic("the compiler", work)) {
        Ok(thread) => thread.join().unwrap_or_else(|_| Err(lost_thread())),
        Err(error) => Err(Diagnostic::error(Kind::Io, format!("cannot start a thread: {error}")).into()),
    })
}

/// Permits for threads to work besides the ones that call [`Pool::map`].
pub(crate) struct Pool {
    threads: usize,
    spare: Mutex<usize>,
    changed: Condvar,
    /// A further limit, shared with other processes.
    outside: Option<Permits>,
}

impl Pool {
    pub fn new(threads: usize, outside: Option<Permits>) -> Self {
        Self { threads, spare: Mutex::new(threads.saturating_sub(1)), changed: Condvar::new(), outside }
    }

    pub fn has_spare_thread(&self) -> bool {
        self.outside.is_none() && *self.spare() > 0
    }

    /// Waits for the outside limit too, unless the work runs out first.
    fn outside_permit(&self, has_work: impl Fn() -> bool) -> Option<Box<dyn Send>> {
        let Some(outside) = &self.outside else { return Some(Box::new(())) };
        while has_work() {
            if let Some(permit) = outside.0() {
                return Some(permit);
            }
            thread::sleep(std::time::Duration::from_millis(2));
        }
        None
    }

    fn spare(&self) -> MutexGuard<'_, usize> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn release(&self) {
        *self.spare() += 1;
        self.changed.notify_all();
    }

    /// Waits for a permit, unless the work runs out first.
    fn acquire(&self, has_work: impl Fn() -> bool) -> bool {
        let mut spare = self
            .changed
            .wait_while(self.spare(), |spare| *spare == 0 && has_work())
            .unwrap_or_else(PoisonError::into_inner);
        let granted = *spare > 0 && has_work();
        *spare -= usize::from(granted);
        granted
    }

    /// Does `side` on a spare thread, if there is one, while the caller does `own`.
    pub fn beside<A: Send, B>(&self, side: impl Fn() -> A + Sync, own: impl FnOnce() -> B) -> (A, B) {
        thread::scope(|scope| {
            let helper = if self.has_spare_thread() { spawn(scope, &side).ok() } else { None };
            let own = own();
            (helper.and_then(|helper| helper.join().ok()).unwrap_or_else(&side), own)
        })
    }

    /// Applies `work` to each item, starting them in order, and returns the results in that order.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Vec<Result<R>> {
        self.map_with(items, |_| Placement::default(), &(), || (), |(), item| work(item))
    }

    /// [`Pool::map`] with some state for each thread: `own` for the caller's, and a `fresh` one for each other.
    pub fn map_with<T: Sync, S, R: Send>(
        &self,
        items: &[T],
        place: impl Fn(&T) -> Placement,
        own: &S,
        fresh: impl Fn() -> S + Sync,
        work: impl Fn(&S, &T) -> Result<R> + Sync,
    ) -> Vec<Result<R>> {
        let agenda = Agenda::new(items.iter().map(place), self.threads);
        let drain = |state: &S| agenda.drain(|position| catch_panic("the compiler", || work(state, &items[position])));
        let help = || {
            let has_work = || !agenda.is_empty();
            if !self.acquire(has_work) {
                return Vec::new();
            }
            let done = self.outside_permit(has_work).map_or(Vec::new(), |_held| drain(&fresh()));
            self.release();
            done
        };
        let mut results: Vec<_> = items.iter().map(|_| None).collect();
        thread::scope(|scope| {
            let helpers: Vec<_> = (1..self.threads.min(items.len())).filter_map(|_| spawn(scope, help).ok()).collect();
            let mut done = drain(own);
            if !helpers.is_empty() {
                // While it waits, the caller lends its turn to work that the helpers may have nested.
                self.release();
                done.extend(helpers.into_iter().flat_map(|helper| helper.join().unwrap_or_default()));
                self.acquire(|| true);
            }
            for (index, result) in done {
                results[index] = Some(result);
            }
        });
        results.into_iter().map(|result| result.unwrap_or_else(|| Err(lost_thread()))).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn nested_work_keeps_its_order_and_the_limit() {
        let pool = Pool::new(3, None);
        let busy = AtomicUsize::new(0);
        let most = AtomicUsize::new(0);
        let items: Vec<usize> = (0..12).collect();
        let rows = pool.map(&items, |row| {
            let cell = |column: &usize| {
                most.fetch_max(busy.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
                thread::yield_now();
                busy.fetch_sub(1, Ordering::SeqCst);
                Ok(row * 12 + column)
            };
            pool.map(&items, cell).into_iter().collect::<Result<Vec<_>>>()
        });
        assert_eq!(rows.into_iter().flat_map(Result::unwrap).collect::<Vec<_>>(), (0..144).collect::<Vec<_>>());
        assert!(most.into_inner() <= 3);
        assert_eq!(*pool.spare(), 2);
    }

    #[test]
    fn a_panic_fails_only_its_own_item() {
        let results = Pool::new(2, None).map(&[0, 1], |&item| if item == 0 { panic!("on purpose") } else { Ok(7) });
        let outcomes: Vec<_> = results.into_iter().map(|result| result.map_err(|error| error.kind())).collect();
        assert_eq!(outcomes, [Err(Kind::Internal), Ok(7)]);
    }
}
