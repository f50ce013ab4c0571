//! Keeps a signal from interrupting the writing of outputs, and reports one that would end the process.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use gpu_opt_passes::{Diagnostic, Kind};

/// Holds back the signals that would end the process, so that no temporary file is left. They arrive on drop.
pub struct Deferred(MaybeUninit<libc::sigset_t>);

impl Deferred {
    pub fn new() -> Self {
        let mut held = MaybeUninit::uninit();
        let mut earlier = MaybeUninit::uninit();
        // SAFETY: `held` is initialized before it is read, and `earlier` is written by the call.
        unsafe {
            libc::sigemptyset(held.as_mut_ptr());
            for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
                libc::sigaddset(held.as_mut_ptr(), signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, held.as_ptr(), earlier.as_mut_ptr());
        }
        Self(earlier)
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        // SAFETY: the set was written by `new`.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, self.0.as_ptr(), std::ptr::null_mut()) };
    }
}

/// Makes a write past the limit on file sizes an error, as one to a full disk is.
pub fn ignore_file_size_signal() {
    // SAFETY: this installs no handler.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

/// Has a fault that the library could not contain end the command with an error. The library passes such a fault to
/// the handler that it finds, so this must come before the first compile.
pub fn report_own_faults() {
    extern "C" fn report(_: libc::c_int) {
        let message = "error: the compiler failed in a place where it cannot recover\n";
        // SAFETY: the message is readable, and both calls may be made in a handler.
        unsafe {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(1)
        }
    }
    handle_faults(report);
}

/// From here on, a fault on any thread is the running program's: it is reported, and the exit status is 1.
pub fn report_faults() {
    extern "C" fn report(signal: libc::c_int) {
        let message = match signal {
            libc::SIGABRT => "error: the program aborted\n",
            libc::SIGFPE => "error: the program stopped on an integer division by zero, or one that overflowed\n",
            libc::SIGILL | libc::SIGTRAP => "error: the program stopped on a trap\n",
            _ => "error: the program stopped on an access to memory that is not its own\n",
        };
        // SAFETY: the message is readable. Flushing could block on a lock that a stopped thread holds, so the alarm
        // bounds it; what the program printed is worth the try.
        unsafe {
            libc::alarm(2);
            libc::fflush(std::ptr::null_mut());
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(1)
        }
    }
    handle_faults(report);
}

fn handle_faults(report: extern "C" fn(libc::c_int)) {
    for signal in [libc::SIGABRT, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGSEGV, libc::SIGTRAP] {
        // SAFETY: all zeros is an action with no flags and an empty mask, and the handler has the plain signature.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = report as *const () as usize;
            action.sa_flags = libc::SA_ONSTACK;
            libc::sigaction(signal, &raw const action, std::ptr::null_mut());
        }
    }
}

/// Writes out what the running program and its kernels have printed.
pub fn flush_prints() -> Result<(), Diagnostic> {
    // SAFETY: null means every stream.
    let status = unsafe { libc::fflush(std::ptr::null_mut()) };
    if status == 0 { Ok(()) } else { Err(Diagnostic::error(Kind::Io, "cannot write the program's output")) }
}

/// Ends the process without running LLVM's static destructors. Everything must have been flushed.
pub fn exit(status: i32) -> ! {
    // SAFETY: this takes no pointers.
    unsafe { libc::_exit(status) }
}
