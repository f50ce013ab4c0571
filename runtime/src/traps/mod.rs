//! Ends a fiber whose code has faulted or is to be interrupted, so that its launch or its call fails and the process
//! goes on.

#![allow(unsafe_code)]

mod signals;

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ops::Range;

use corosensei::stack::DefaultStack;
use corosensei::trap::{CoroutineTrapHandler, TrapHandlerRegs};
use corosensei::{Coroutine, CoroutineResult};

pub(crate) use self::signals::HandlerStack;
use self::signals::{Handling, INTERRUPTION, pass_on};

/// Why a thread was stopped.
#[derive(Clone, Copy)]
pub(crate) enum Trap {
    StackOverflow,
    Access(usize),
    Division,
    Abort,
    Instruction,
    Interrupted,
}

pub(crate) type Fiber<Stop> = Coroutine<(), Stop, Result<(), Trap>, DefaultStack>;

#[derive(Clone, Copy)]
struct Running {
    fiber: CoroutineTrapHandler<Result<(), Trap>>,
    /// The start and the end of its kernel's code.
    code: (usize, usize),
}

thread_local! {
    static RUNNING: Cell<Option<Running>> = const { Cell::new(None) };
}

/// Its address tells our interruptions from other uses of their signal.
static MARK: u8 = 0;

fn mark() -> *mut c_void {
    (&raw const MARK).cast_mut().cast()
}

/// Traps are caught while the result lives.
pub(crate) fn catch() -> Handling {
    Handling::new(on_signal)
}

/// Runs `fiber`, whose kernel lies in `code`, to its next stop, its end or a trap.
pub(crate) fn resume<Stop>(fiber: &mut Fiber<Stop>, code: &Range<usize>) -> CoroutineResult<Stop, Result<(), Trap>> {
    let outer = RUNNING.replace(Some(Running { fiber: fiber.trap_handler(), code: (code.start, code.end) }));
    let result = fiber.resume(());
    RUNNING.set(outer);
    result
}

/// Stops the fiber that `thread` is running, if that is in its kernel's own code just now, where it holds no lock.
///
/// # Safety
/// The thread must not have ended.
pub(crate) unsafe fn interrupt(thread: libc::pthread_t) {
    // SAFETY: the caller's promise.
    unsafe { libc::pthread_sigqueue(thread, INTERRUPTION, libc::sigval { sival_ptr: mark() }) };
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes the signal's description and the thread's registers. A fiber's frames are compiled
    // code's and `serve`'s, which own nothing but memory, and the registers are set as the fiber's handler says.
    unsafe {
        let registers = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext;
        let running = RUNNING.get();
        let is_ours =
            signal == INTERRUPTION && (*info).si_code == libc::SI_QUEUE && (*info).si_value().sival_ptr == mark();
        let Some(Running { fiber, code }) = running.filter(|_| signal != INTERRUPTION || is_ours) else {
            if !is_ours {
                pass_on(signal, info, context);
            }
            return;
        };
        let trap = match signal {
            INTERRUPTION if (code.0..code.1).contains(&next_instruction(registers)) => Trap::Interrupted,
            INTERRUPTION => return,
            libc::SIGSEGV if fiber.stack_ptr_in_bounds((*info).si_addr().addr()) => Trap::StackOverflow,
            libc::SIGSEGV | libc::SIGBUS => Trap::Access((*info).si_addr().addr()),
            libc::SIGFPE => Trap::Division,
            libc::SIGABRT => Trap::Abort,
            _ => Trap::Instruction,
        };
        go_on_with(registers, fiber.setup_trap_handler(move || Err(trap)));
    }
}

#[cfg(target_arch = "x86_64")]
fn next_instruction(registers: &libc::mcontext_t) -> usize {
    registers.gregs[libc::REG_RIP as usize] as usize
}

#[cfg(target_arch = "x86_64")]
fn go_on_with(registers: &mut libc::mcontext_t, TrapHandlerRegs { rip, rsp, rbp, rdi, rsi }: TrapHandlerRegs) {
    let changes =
        [(libc::REG_RIP, rip), (libc::REG_RSP, rsp), (libc::REG_RBP, rbp), (libc::REG_RDI, rdi), (libc::REG_RSI, rsi)];
    for (register, value) in changes {
        registers.gregs[register as usize] = value as i64;
    }
}

#[cfg(target_arch = "aarch64")]
fn next_instruction(registers: &libc::mcontext_t) -> usize {
    registers.pc as usize
}

#[cfg(target_arch = "aarch64")]
fn go_on_with(registers: &mut libc::mcontext_t, TrapHandlerRegs { pc, sp, x0, x1, x29, lr }: TrapHandlerRegs) {
    registers.pc = pc;
    registers.sp = sp;
    registers.regs[0] = x0;
    registers.regs[1] = x1;
    registers.regs[29] = x29;
    registers.regs[30] = lr;
}
