//! Keeps a signal from interrupting the writing of outputs.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

/// Holds back the signals that would end the process, so that no temporary file is left. They arrive on drop.
pub struct Deferred(MaybeUninit<libc::sigset_t>);

impl Deferred {
    pub fn new() -> Self {
        let (mut held, mut earlier) = (MaybeUninit::uninit(), MaybeUninit::uninit());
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
