//! How a call leaves the fiber that its code runs on: for good after a failure, or for a moment to look for Ctrl-C.

use std::cell::Cell;
use std::ptr::null;
use std::time::{Duration, Instant};

use corosensei::Yielder;

use super::calls::with_call;
use crate::{Error, Result, Stream};

/// How often a caller is asked whether to stop.
const PATIENCE: Duration = Duration::from_millis(25);

/// Why host code has stopped.
#[derive(Clone, Debug)]
pub struct Failure {
    pub error: Error,
    /// The `mgpu*` function that failed, if it was one.
    pub function: Option<&'static str>,
    /// The number that the code gave the place of that call.
    pub site: Option<usize>,
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { error: error.into(), function: None, site: None }
    }
}

pub(super) enum Pause {
    Failed(Failure),
    /// The caller's check cannot run on the fiber, since Python's needs its thread's own stack.
    ForCheck,
}

thread_local! {
    /// The way out of the fiber that this thread is on.
    pub(super) static EXIT: Cell<*const Yielder<(), Pause>> = const { Cell::new(null()) };
    static LAST_CHECK: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Fails if the call that this thread is in is to stop.
pub(super) fn check_interruption() -> Result<()> {
    let is_interrupted = with_call(|call| {
        let Some(ask) = call.calling.is_interrupted else { return false };
        if LAST_CHECK.get().is_some_and(|last| last.elapsed() < PATIENCE) {
            return false;
        }
        LAST_CHECK.set(Some(Instant::now()));
        // SAFETY: it is set only while this thread is on the fiber.
        match unsafe { EXIT.get().as_ref() } {
            Some(exit) => exit.suspend(Pause::ForCheck),
            None => call.was_interrupted.set(ask()),
        }
        call.was_interrupted.get()
    });
    if is_interrupted == Some(true) { Err(Error::Fault("the program was interrupted".into())) } else { Ok(()) }
}

/// Waits for `stream`, unless the call that this thread is in is interrupted first.
pub(super) fn wait_for(stream: &Stream) -> Result<()> {
    if with_call(|call| call.calling.is_interrupted.is_some()) != Some(true) {
        return stream.synchronize();
    }
    while !stream.synchronize_within(PATIENCE)? {
        check_interruption()?;
    }
    Ok(())
}
