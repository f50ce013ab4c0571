//! Waits for long work without the GIL, and heeds Ctrl-C meanwhile.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use gpu_opt::{Diagnostic, Kind};
use pyo3::prelude::*;

use crate::errors::raise;

/// How often Python is asked whether a signal has come.
pub const PATIENCE: Duration = Duration::from_millis(25);

/// Does `work` on a thread of its own. If a signal's handler raises meanwhile, that is the result, and `stop` is
/// called. It says whether the work is about to end, and is to be waited for; otherwise it is left to end by itself.
pub fn interruptibly<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> T + Send + 'static,
    stop: impl FnOnce() -> bool,
) -> PyResult<T> {
    let (sender, mut receiver) = mpsc::channel();
    let thread = std::thread::Builder::new().name("gpu-opt".into()).spawn(move || drop(sender.send(work())));
    thread.map_err(|error| raise(&[Diagnostic::error(Kind::Io, format!("cannot start a thread: {error}"))], None))?;
    loop {
        let waiting = &mut receiver;
        match py.detach(move || waiting.recv_timeout(PATIENCE)) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(raise(&[Diagnostic::error(Kind::Internal, "a thread ended without a result")], None));
            }
        }
        if let Err(interruption) = py.check_signals() {
            if stop() {
                py.detach(move || drop(receiver.recv()));
            }
            return Err(interruption);
        }
    }
}
