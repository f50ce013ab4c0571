//! Lets long foreign calls on a thread learn that their work is cancelled.

use std::cell::Cell;

unsafe extern "C" {
    fn gpuOptSetCancellation(check: Option<extern "C" fn() -> bool>);
}

thread_local! {
    static CHECK: Cell<Option<*const dyn Fn() -> bool>> = const { Cell::new(None) };
}

/// Puts the earlier check back.
struct Restore(Option<*const dyn Fn() -> bool>);

fn set(check: Option<*const dyn Fn() -> bool>) -> Option<*const dyn Fn() -> bool> {
    extern "C" fn ask() -> bool {
        is_cancelled()
    }
    // SAFETY: the function lasts as long as the program.
    unsafe { gpuOptSetCancellation(check.map(|_| ask as extern "C" fn() -> bool)) };
    CHECK.replace(check)
}

impl Drop for Restore {
    fn drop(&mut self) {
        set(self.0);
    }
}

/// Does `work`. Once `check` says true, LLVM fails before its next pass, and a wait for a tool ends.
pub fn cancellably<T>(check: &(dyn Fn() -> bool + 'static), work: impl FnOnce() -> T) -> T {
    let _restore = Restore(set(Some(check)));
    work()
}

/// Does `work` with no check, and then puts this one back, whatever `work` has left.
pub(super) fn uncancellably<T>(work: impl FnOnce() -> T) -> T {
    let _restore = Restore(set(None));
    work()
}

/// Whether this thread's work can be cancelled.
pub fn is_cancellable() -> bool {
    CHECK.get().is_some()
}

/// Whether it has been.
pub fn is_cancelled() -> bool {
    // SAFETY: it is set only while `cancellably` borrows it.
    CHECK.get().is_some_and(|check| unsafe { (*check)() })
}
