//! Has a handler in place for some signals while any fiber runs, and only then: the program's own handlers, which it
//! may change at any other time, get every signal that is not a fiber's.

use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering};

use crate::driver::lock;

pub(super) type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// The one that stops a kernel. By default it is ignored, so one that comes late does no harm.
pub(super) const INTERRUPTION: c_int = libc::SIGURG;
const SIGNALS: [c_int; 7] =
    [libc::SIGABRT, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGSEGV, libc::SIGTRAP, INTERRUPTION];
const HANDLER_STACK_SIZE: usize = 256 << 10;

/// How many want the handler, and for each signal what it replaced.
static INSTALLED: Mutex<(usize, [Option<libc::sigaction>; 7])> = Mutex::new((0, [None; 7]));
/// The function and the flags of each of those, in a form that a handler may read.
static EARLIER: [(AtomicUsize, AtomicI32); 7] = [const { (AtomicUsize::new(0), AtomicI32::new(0)) }; 7];

/// Returns the signal's action, and replaces it if there is a `new` one.
fn exchange(signal: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: all zeros is an action, and both pointers are to such or null.
    unsafe {
        let mut old = std::mem::zeroed();
        libc::sigaction(signal, new.map_or(null(), std::ptr::from_ref), &raw mut old);
        old
    }
}

/// Keeps the handler in place while it lives.
pub(crate) struct Handling(Handler);

impl Handling {
    pub fn new(handler: Handler) -> Self {
        let (users, replaced) = &mut *lock(&INSTALLED);
        *users += 1;
        for ((signal, replaced), earlier) in SIGNALS.into_iter().zip(replaced).zip(&EARLIER) {
            let current = exchange(signal, None);
            if replaced.is_none() || current.sa_sigaction == libc::SIG_DFL {
                earlier.0.store(current.sa_sigaction, Ordering::SeqCst);
                earlier.1.store(current.sa_flags, Ordering::SeqCst);
                let mut ours = current;
                ours.sa_sigaction = handler as usize;
                ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
                *replaced = Some(exchange(signal, Some(&ours)));
            }
        }
        Self(handler)
    }
}

impl Drop for Handling {
    fn drop(&mut self) {
        let (users, replaced) = &mut *lock(&INSTALLED);
        *users -= 1;
        for (signal, replaced) in SIGNALS.into_iter().zip(replaced).filter(|_| *users == 0) {
            // A handler that has been put over ours passes signals on to it, so then ours stays.
            if exchange(signal, None).sa_sigaction == self.0 as usize {
                exchange(signal, replaced.take().as_ref());
            }
        }
    }
}

/// Does what would have happened without our handler.
///
/// # Safety
/// The arguments must be those of a handler that is running.
pub(super) unsafe fn pass_on(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(position) = SIGNALS.iter().position(|&known| known == signal) else { return };
    let function = EARLIER[position].0.load(Ordering::SeqCst);
    let flags = EARLIER[position].1.load(Ordering::SeqCst);
    // SAFETY: the flags say which signature the function has.
    unsafe {
        match function {
            libc::SIG_DFL | libc::SIG_IGN if signal == INTERRUPTION => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, function);
                libc::raise(signal);
            }
            _ if flags & libc::SA_SIGINFO != 0 => {
                std::mem::transmute::<usize, Handler>(function)(signal, info, context)
            }
            _ => std::mem::transmute::<usize, extern "C" fn(c_int)>(function)(signal),
        }
    }
}

/// A stack for the calling thread's handlers, on which they can run after a fiber's has overflowed.
pub(crate) struct HandlerStack {
    _memory: Vec<u8>,
    earlier: libc::stack_t,
}

impl HandlerStack {
    pub fn new() -> Self {
        let mut memory = Vec::<u8>::with_capacity(HANDLER_STACK_SIZE);
        let ours = libc::stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: 0, ss_size: HANDLER_STACK_SIZE };
        let mut earlier = ours;
        // SAFETY: the memory is kept until the earlier stack is back. The pointer in that keeps this on its thread.
        unsafe { libc::sigaltstack(&raw const ours, &raw mut earlier) };
        Self { _memory: memory, earlier }
    }
}

impl Drop for HandlerStack {
    fn drop(&mut self) {
        // SAFETY: it is what the thread had before.
        unsafe { libc::sigaltstack(&raw const self.earlier, null_mut()) };
    }
}
