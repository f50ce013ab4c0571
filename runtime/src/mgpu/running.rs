//! Runs host code that has been compiled into this process, so that its failure is an error and the process goes on.
//!
//! The code runs on a fiber. A call that fails leaves the fiber, as a fault does, and the fiber is never resumed. A thread
//! that the code has started, as for `async.execute`, has no fiber to leave. There the context keeps the failure, and
//! every later call does nothing until the fiber has made one.

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::ptr::null;

use corosensei::stack::DefaultStack;
use corosensei::{CoroutineResult, Yielder};

use super::binaries::Binary;
use super::context::{Context, ORDINAL};
use super::memory::Row;
use super::streams::EventSlot;
use crate::driver::lock;
use crate::traps::{self, Fiber, HandlerStack, Trap};
use crate::{Error, Kernel, Result, Stream};

/// The function that the code must call, with its context's address, before each `mgpu*` function. That is how a
/// thread which the code has started finds the context.
pub const USE_CONTEXT: &str = "gpuOptUseContext";

/// Tutorials keep large buffers on the stack.
const STACK_SIZE: usize = 256 << 20;

/// What MLIR's execution engine makes of a function. It takes a pointer to each argument, and then one to the result.
pub type PackedFunction = unsafe extern "C" fn(*const *mut u8);

/// Why host code has stopped.
#[derive(Clone, Debug)]
pub struct Failure {
    pub error: Error,
    /// The `mgpu*` function that failed, if it was one.
    pub function: Option<&'static str>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, function: None }
    }
}

thread_local! {
    static CONTEXT: Cell<*const Context> = const { Cell::new(null()) };
    /// The way out of the fiber that this thread is on.
    static EXIT: Cell<*const Yielder<(), Failure>> = const { Cell::new(null()) };
}

impl Context {
    /// Calls `work`, which runs the code's constructors or destructors. Those go on after a failure.
    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> Result<T, Failure> {
        let outer_context = CONTEXT.replace(self);
        let outer_ordinal = ORDINAL.replace(0);
        let result = work();
        CONTEXT.set(outer_context);
        ORDINAL.set(outer_ordinal);
        match lock(&self.failure).take() {
            Some(failure) => Err(failure),
            None => Ok(result),
        }
    }

    /// Runs one of the code's functions to its end or its first failure.
    ///
    /// # Safety
    /// `pointers` must suit the function, and its code must be sound.
    pub unsafe fn run(&self, function: PackedFunction, pointers: &[*mut u8]) -> Result<(), Failure> {
        let stack = DefaultStack::new(STACK_SIZE).map_err(|error| Error::Call("making a stack", error.to_string()))?;
        let pointers = pointers.as_ptr();
        let mut fiber = Fiber::with_stack(stack, move |exit: &Yielder<(), Failure>, ()| {
            EXIT.set(exit);
            // SAFETY: the caller's promise.
            unsafe { function(pointers) };
            Ok(())
        });
        let _handler_stack = HandlerStack::new();
        let _handling = traps::catch();
        let outer_exit = EXIT.get();
        let outcome = self.enter(|| traps::resume(&mut fiber, &(0..0)));
        EXIT.set(outer_exit);
        // SAFETY: what is left on the fiber is compiled code's frames and `serve`'s, which own nothing.
        unsafe { fiber.force_reset() };
        match outcome? {
            CoroutineResult::Yield(failure) => Err(failure),
            CoroutineResult::Return(Err(trap)) => Err(Error::Fault(describe(trap).into()).into()),
            CoroutineResult::Return(Ok(())) => Ok(()),
        }
    }
}

fn describe(trap: Trap) -> &'static str {
    match trap {
        Trap::StackOverflow => "the program had a stack overflow",
        Trap::Access(_) => "the program stopped on an access to memory that is not its own",
        Trap::Division => "the program stopped on an integer division by zero, or one that overflowed",
        Trap::Abort => "the program aborted",
        Trap::Instruction => "the program stopped on a trap",
        Trap::Interrupted => "the program was interrupted",
    }
}

/// Does the work of the `mgpu*` function `name` in the calling thread's context.
fn serve<T: Default>(name: &'static str, work: impl FnOnce(&Context) -> Result<T>) -> T {
    // SAFETY: the code has named its context, which outlives it.
    let Some(context) = (unsafe { CONTEXT.get().as_ref() }) else { return T::default() };
    let earlier = lock(&context.failure).clone();
    let failure = match earlier {
        Some(failure) => failure,
        None => match work(context) {
            Ok(value) => return value,
            Err(error) => Failure { error, function: Some(name) },
        },
    };
    // SAFETY: it is set only while this thread is on the fiber.
    match unsafe { EXIT.get().as_ref() } {
        Some(exit) => exit.suspend(failure),
        None => _ = lock(&context.failure).get_or_insert(failure),
    }
    T::default()
}

extern "C" fn use_context(context: *const Context) {
    CONTEXT.set(context);
}

macro_rules! define_symbols {
    ($($name:ident($($parameter:ident: $ty:ty),*) -> $result:ty = $method:ident;)*) => {
        /// The name and the address of each function that the code may call.
        #[allow(non_snake_case, unused_unsafe, clippy::too_many_arguments)]
        pub fn symbols() -> Vec<(&'static str, *const c_void)> {
            $(unsafe extern "C" fn $name($($parameter: $ty),*) -> $result {
                // SAFETY: see the module's comment.
                serve(stringify!($name), |context| unsafe { context.$method($($parameter),*) })
            })*
            vec![(USE_CONTEXT, use_context as *const c_void), $((stringify!($name), $name as *const c_void)),*]
        }
    };
}

crate::mgpu_functions!(define_symbols);
