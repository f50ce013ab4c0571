//! Starts a program that cannot outlive the thread that starts it.
//!
//! The standard library can arrange that only by a `fork`, which copies this process's page tables, and then makes every
//! thread fault on its own pages. Here the child borrows this process's memory until the program is loaded.

#![allow(unsafe_code)]

use std::ffi::{CString, OsString, c_char, c_int, c_void};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::ptr::{null, null_mut};

use gpu_opt_passes::mlir::cancellation::{is_cancellable, is_cancelled};

/// How often a wait looks for a cancellation.
const PATIENCE_MS: c_int = 25;

/// Dropping it kills the process.
pub(crate) struct Child {
    /// `None` once it has been waited for.
    id: Option<libc::pid_t>,
}

/// What the child is to do, and how that failed.
struct Errand {
    arguments: *const *const c_char,
    environment: *const *const c_char,
    streams: [c_int; 3],
    signal_mask: libc::sigset_t,
    error: c_int,
}

extern "C" fn run_errand(errand: *mut c_void) -> c_int {
    // SAFETY: the starting thread is suspended meanwhile, and keeps the errand and its strings alive. Nothing here
    // allocates or takes a lock.
    unsafe {
        let errand = &mut *errand.cast::<Errand>();
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        if (0..).zip(errand.streams).all(|(number, stream)| libc::dup2(stream, number) >= 0) {
            libc::sigprocmask(libc::SIG_SETMASK, &raw const errand.signal_mask, null_mut());
            libc::execve(*errand.arguments, errand.arguments, errand.environment);
        }
        errand.error = *libc::__errno_location();
        libc::_exit(127)
    }
}

fn c_strings(strings: impl Iterator<Item = OsString>) -> io::Result<Vec<CString>> {
    strings.map(|string| Ok(CString::new(string.into_vec())?)).collect()
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([null()]).collect()
}

impl Child {
    /// `defaults` are variables for the environment, where this process's has none of that name. `streams` are the
    /// standard input, output and error.
    pub fn start(
        program: &Path,
        arguments: &[String],
        defaults: &[(&str, &str)],
        streams: [BorrowedFd<'_>; 3],
    ) -> io::Result<Self> {
        let arguments = c_strings([program.into()].into_iter().chain(arguments.iter().map(Into::into)))?;
        let defaults = defaults.iter().filter(|(name, _)| std::env::var_os(name).is_none());
        let variables = std::env::vars_os().chain(defaults.map(|(name, value)| (name.into(), value.into())));
        let environment = c_strings(variables.map(|(name, value)| OsString::from_iter([name, "=".into(), value])))?;
        let arguments = pointers(&arguments);
        let environment = pointers(&environment);
        // A copy is never one of the three descriptors that the child overwrites.
        let streams = streams.iter().map(BorrowedFd::try_clone_to_owned).collect::<io::Result<Vec<_>>>()?;
        let mut stack = Vec::<u128>::with_capacity(4096);

        // SAFETY: a signal set may be all zeros. The child has a stack of its own, and `clone` returns only once it no
        // longer uses this memory. Signals are blocked, so that this process's handlers do not run in the child.
        let (id, error) = unsafe {
            let mut errand = Errand {
                arguments: arguments.as_ptr(),
                environment: environment.as_ptr(),
                streams: [0, 1, 2].map(|number| streams[number].as_raw_fd()),
                signal_mask: std::mem::zeroed(),
                error: 0,
            };
            let mut all = std::mem::zeroed();
            libc::sigfillset(&raw mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut errand.signal_mask);
            let top = stack.as_mut_ptr().add(stack.capacity()).cast();
            let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
            let id = libc::clone(run_errand, top, flags, (&raw mut errand).cast());
            let error = if id < 0 { *libc::__errno_location() } else { errand.error };
            libc::pthread_sigmask(libc::SIG_SETMASK, &raw const errand.signal_mask, null_mut());
            (id, error)
        };
        let child = Self { id: (id > 0).then_some(id) };
        if error == 0 { Ok(child) } else { Err(io::Error::from_raw_os_error(error)) }
    }

    /// It is killed if this thread's work is cancelled meanwhile.
    pub fn wait(mut self) -> io::Result<ExitStatus> {
        if let Some(id) = self.id.filter(|_| is_cancellable()) {
            // SAFETY: this takes no pointers, and gives a new descriptor or a failure.
            let ending = unsafe {
                Some(libc::syscall(libc::SYS_pidfd_open, id, 0) as c_int)
                    .filter(|&number| number >= 0)
                    .map(|number| OwnedFd::from_raw_fd(number))
            };
            while let Some(ending) = &ending {
                let mut watched = libc::pollfd { fd: ending.as_raw_fd(), events: libc::POLLIN, revents: 0 };
                // SAFETY: the pointer is to one local.
                if unsafe { libc::poll(&raw mut watched, 1, PATIENCE_MS) } > 0 {
                    break;
                }
                if is_cancelled() {
                    return Err(io::ErrorKind::Interrupted.into());
                }
            }
        }
        self.reap()
    }

    fn reap(&mut self) -> io::Result<ExitStatus> {
        let id = self.id.take().ok_or(io::ErrorKind::NotFound)?;
        let mut status = 0;
        // SAFETY: the status outlives the call.
        while unsafe { libc::waitpid(id, &raw mut status, 0) } < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(ExitStatus::from_raw(status))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            // SAFETY: this takes no pointers. The number is still the child's, since that has not been waited for.
            unsafe { libc::kill(id, libc::SIGKILL) };
            let _ = self.reap();
        }
    }
}
