//! Runs a few compiles on one thread in lockstep, so that each pass runs on all of them before the next pass starts.
//!
//! A small kernel goes once through megabytes of LLVM's code, and mostly waits for the processor to fetch that code and
//! to learn its branches. The kernels after the first find it warm.
//!
//! Each compile is a fiber, with a stack of its own. It gives way only in [`enter`] and at the steps that the shim marks
//! between LLVM's passes, and the one that is least far along then goes on. So fibers may share whatever threads may, but
//! must hold no lock at those points. They may share an MLIR context too, if they leave no diagnostics in it there.

use std::cell::Cell;
use std::ffi::c_void;
use std::panic::resume_unwind;
use std::time::{Duration, Instant};
use std::{io, thread};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::cancellation;
use super::guard::Callback;

unsafe extern "C" {
    fn gpuOptSetAside(body: unsafe extern "C" fn(*mut c_void), state: *mut c_void);
    fn gpuOptSetStepHandler(handler: Option<extern "C" fn(u32)>);
}

/// The parts of a compile, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Lowering in MLIR.
    Lower,
    /// Translation to LLVM IR.
    Translate,
    /// Linking libraries. Fibers take no steps here, so that one prepares a routine and the others find it.
    Link,
    /// LLVM's optimizer, in steps.
    Optimize,
    /// Rewrites of the optimized code.
    Refine,
    /// LLVM's back end, in steps.
    Emit,
    /// Making the binary.
    Package,
}

/// How far along a fiber is: its phase, and its step in that.
type Position = (Phase, u32);

/// The fiber that is running.
#[derive(Clone, Copy)]
struct Fiber {
    yielder: *const Yielder<(), Position>,
    phase: Phase,
    time_away: Duration,
}

thread_local! {
    static RUNNING: Cell<Option<Fiber>> = const { Cell::new(None) };
}

/// The memory in which one fiber after another runs.
pub struct Stack(DefaultStack);

impl Stack {
    /// Reserves `size` bytes. Those that are never touched cost nothing.
    pub fn new(size: usize) -> io::Result<Self> {
        DefaultStack::new(size).map(Self)
    }
}

/// Does each job on its stack, and returns their results in order. A panic is resumed once the others have finished.
pub fn run<'a, T>(jobs: impl IntoIterator<Item = (&'a mut Stack, impl FnOnce() -> T)>) -> Vec<T> {
    let mut waiting = Vec::new();
    let mut outcomes = Vec::new();
    for (number, (stack, job)) in jobs.into_iter().enumerate() {
        let body = move |yielder: &Yielder<(), Position>, ()| try_aside(|| as_fiber(yielder, job));
        // SAFETY: each coroutine is run to its end below, while all that it borrows is live.
        let coroutine = unsafe { Coroutine::with_stack_unchecked(&mut stack.0, body) };
        waiting.push(((Phase::Lower, 0), number, coroutine));
        outcomes.push(None);
    }
    aside(|| {
        while let Some(next) = (0..waiting.len()).min_by_key(|&candidate| waiting[candidate].0) {
            let (position, number, coroutine) = &mut waiting[next];
            match coroutine.resume(()) {
                CoroutineResult::Yield(reached) => *position = reached,
                CoroutineResult::Return(outcome) => {
                    outcomes[*number] = Some(outcome);
                    waiting.remove(next);
                }
            }
        }
    });
    outcomes.into_iter().flatten().map(|outcome| outcome.unwrap_or_else(|panic| resume_unwind(panic))).collect()
}

fn as_fiber<T>(yielder: &Yielder<(), Position>, job: impl FnOnce() -> T) -> T {
    extern "C" fn on_step(step: u32) {
        if let Some(Fiber { phase: phase @ (Phase::Optimize | Phase::Emit), .. }) = RUNNING.get() {
            give_way((phase, step));
        }
    }
    RUNNING.set(Some(Fiber { yielder, phase: Phase::Lower, time_away: Duration::ZERO }));
    // SAFETY: the function lasts as long as the program.
    unsafe { gpuOptSetStepHandler(Some(on_step)) };
    job()
}

/// Waits for the other fibers to get as far as `phase`. Outside a fiber this does nothing.
pub fn enter(phase: Phase) {
    give_way((phase, 0));
}

fn give_way(position: Position) {
    let Some(fiber) = RUNNING.get() else { return };
    let start = Instant::now();
    // SAFETY: the yielder is the running fiber's own, which is live until that ends.
    aside(|| unsafe { (*fiber.yielder).suspend(position) });
    RUNNING.set(Some(Fiber { phase: position.0, time_away: fiber.time_away + start.elapsed(), ..fiber }));
}

/// Whether the caller is one of several fibers.
pub fn is_in_fiber() -> bool {
    RUNNING.get().is_some()
}

/// For how long the running fiber has given way to others.
pub fn time_away() -> Duration {
    RUNNING.get().map_or(Duration::ZERO, |fiber| fiber.time_away)
}

/// Does `work` on the thread's own stack. A caller's closure may enter an interpreter, which checks where its stack is.
pub fn on_thread_stack<T>(work: impl FnOnce() -> T + Send) -> T {
    let Some(fiber) = RUNNING.get() else { return work() };
    // SAFETY: as in `give_way`.
    let outcome = unsafe { &*fiber.yielder }.on_parent_stack(|| try_aside(work));
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

/// Does `work` as if the thread were in no fiber, no guard and no cancellable call, and then puts all of those back.
fn aside<T>(work: impl FnOnce() -> T) -> T {
    try_aside(work).unwrap_or_else(|panic| resume_unwind(panic))
}

fn try_aside<T, F: FnOnce() -> T>(work: F) -> thread::Result<T> {
    let running = RUNNING.take();
    let mut callback = Callback::new(work);
    // SAFETY: `callback` outlives the call.
    cancellation::uncancellably(|| unsafe { gpuOptSetAside(Callback::<T, F>::run, (&raw mut callback).cast()) });
    RUNNING.set(running);
    callback.outcome.unwrap_or_else(|| Err(Box::new("LLVM tried to exit")))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;
    use crate::mlir::guard;
    use crate::mlir::guard::tests::descend;

    fn run_three<T>(job: impl Fn(usize) -> T) -> Vec<T> {
        let mut stacks = [(); 3].map(|()| Stack::new(1 << 20).unwrap());
        let job = &job;
        run(stacks.iter_mut().enumerate().map(|(number, stack)| (stack, move || job(number))))
    }

    #[test]
    fn the_fiber_that_is_least_far_along_goes_on() {
        let log = RefCell::new(Vec::new());
        let results = run_three(|number| {
            for phase in [Phase::Link, Phase::Emit, Phase::Package] {
                if (number, phase) != (0, Phase::Emit) {
                    enter(phase);
                    log.borrow_mut().push(number);
                }
            }
            number * 10
        });
        assert_eq!(results, [0, 10, 20]);
        assert_eq!(log.into_inner(), [0, 1, 2, 1, 2, 0, 1, 2]);
    }

    #[test]
    fn a_crash_ends_only_the_guard_of_its_own_fiber() {
        let outcome = guard(|| {
            let causes = run_three(|number| {
                let outcome = guard(|| {
                    enter(Phase::Link);
                    match number {
                        0 => std::process::abort(),
                        1 => enter(Phase::Emit),
                        _ => drop(descend(0)),
                    }
                });
                outcome.err().map(|crash| crash.cause)
            });
            assert_eq!(causes, [Some("Aborted".to_owned()), None, Some("Segmentation fault".to_owned())]);
            std::process::abort()
        });
        assert_eq!(outcome.map_err(|crash| crash.cause), Err("Aborted".to_owned()));
    }

    #[test]
    fn each_fiber_keeps_its_own_cancellation() {
        let answers = run_three(|number| {
            let is_cancellable_at_first = cancellation::is_cancellable();
            let is_cancelled = cancellation::cancellably(&move || number == 1, || {
                enter(Phase::Link);
                cancellation::is_cancelled()
            });
            (is_cancellable_at_first, is_cancelled)
        });
        assert_eq!(answers, [(false, false), (false, true), (false, false)]);
        assert!(!cancellation::is_cancellable());
    }

    #[test]
    fn a_panic_waits_for_the_other_fibers() {
        let finished = Cell::new(0);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            run_three(|number| {
                on_thread_stack(|| assert_ne!(number, 0, "on purpose"));
                enter(Phase::Link);
                finished.set(finished.get() + 1);
            })
        }));
        assert!(outcome.is_err());
        assert_eq!(finished.get(), 2);
    }

    #[test]
    fn a_callers_closure_runs_on_the_threads_stack() {
        let here = || std::hint::black_box(std::ptr::from_ref(&std::hint::black_box(0_u8))).addr();
        let outside = here();
        for inside in run_three(|_| on_thread_stack(here)) {
            assert!((1..1 << 16).contains(&outside.wrapping_sub(inside)));
        }
    }
}
