//! Links ELF objects with lld, in this process and in memory.

use std::ffi::CString;
use std::sync::{Mutex, PoisonError};

use gpu_opt_passes::mlir::guard;
use gpu_opt_passes::{Diagnostic, Kind};

use super::Failure;
use super::ffi::{self, Sink, bytes, text};
use crate::support::os::{MemoryFile, capture};

/// Links relocatable objects into a shared one. `explain` words a failure of lld's own.
pub(crate) fn link_shared(
    objects: &[Vec<u8>],
    explain: impl Fn(&Failure) -> Diagnostic,
) -> Result<Vec<u8>, Diagnostic> {
    let refused = |error| {
        let error = Diagnostic::error(Kind::Io, format!("the system refused what linking needs: {error}"));
        error.help("raise the limit on processes, open files or memory (see `ulimit -a`), or use fewer jobs with `-j`")
    };
    // A file for each could use up this process's descriptors.
    let input = MemoryFile::with_contents(&archive(objects).map_err(|failure| explain(&failure))?).map_err(refused)?;
    // Given an ordinary file for its output, lld would make a temporary one beside it and install signal handlers.
    let (outcome, output) = capture(|output| {
        // Its thread pool would outlive the call, and costs more than it saves on objects of this size.
        let flags = ["ld.lld", "--threads=1", "--error-limit=0", "-shared", "-o", output, "--whole-archive"];
        run(flags.map(str::to_owned).into_iter().chain([input.path()]))
    })
    .map_err(refused)?;
    outcome.map(|()| output).map_err(|failure| explain(&failure))
}

fn archive(objects: &[Vec<u8>]) -> Result<Vec<u8>, Failure> {
    let objects = Vec::from_iter(objects.iter().map(bytes));
    let mut archive = Vec::new();
    // SAFETY: the objects outlive the call.
    let done =
        guard(|| unsafe { ffi::gpuOptWriteArchive(objects.as_ptr(), objects.len(), Sink::append_to(&mut archive)) })?;
    if done { Ok(archive) } else { Err(Failure::new("the objects do not fit in an archive")) }
}

fn run(arguments: impl Iterator<Item = String>) -> Result<(), Failure> {
    /// lld's state is global, so a crash leaves it broken for the whole process.
    static CAN_RUN: Mutex<bool> = Mutex::new(true);
    let arguments: Vec<_> = arguments.filter_map(|argument| CString::new(argument).ok()).collect();
    let pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
    let mut can_run = CAN_RUN.lock().unwrap_or_else(PoisonError::into_inner);
    if !std::mem::take(&mut *can_run) {
        return Err(Failure::new("it crashed earlier, and cannot run again until this process is restarted"));
    }
    let mut log = Vec::new();
    // SAFETY: the arguments outlive the call, and the lock keeps other threads out of lld's global state.
    let linked = guard(|| unsafe {
        ffi::gpuOptLld(pointers.as_ptr(), pointers.len(), Sink::append_to(&mut log), &raw mut *can_run)
    })?;
    if linked { Ok(()) } else { Err(Failure::new(text(&log).replace("ld.lld: error: ", ""))) }
}
