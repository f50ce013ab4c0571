//! Runs host code that has been compiled into this process, so that its failure is an error and the process goes on.
//!
//! The code runs on a fiber. A call that fails leaves the fiber, as a fault does, and the fiber is never resumed. A thread
//! that the code has started, as for `async.execute`, has no fiber to leave. There the context keeps the failure, and
//! every later call does nothing until the fiber has made one.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::null;

use corosensei::stack::DefaultStack;
use corosensei::{CoroutineResult, Yielder};

use super::binaries::Binary;
use super::calls::{CALL, Call, Calling, Made, note_gone, note_made};
use super::context::{Context, ORDINAL};
use super::memory::Row;
use super::pauses::{EXIT, Failure, Pause, check_interruption, wait_for};
use super::streams::EventSlot;
use crate::call::{Argument, Packed, Place, Prototype, Returned};
use crate::driver::lock;
use crate::traps::{self, Fiber, HandlerStack, Trap};
use crate::{Error, Kernel, Result, Stream};

/// The function that the code must call before each `mgpu*` function, with its context's address and a number for the
/// place. That is how a thread which the code has started finds the context.
pub const USE_CONTEXT: &str = "gpuOptUseContext";
/// The function that the code calls with the message of a failed assertion.
pub const FAIL_ASSERTION: &str = "gpuOptFailAssertion";

/// Tutorials keep large buffers on the stack.
const STACK_SIZE: usize = 256 << 20;

/// What MLIR's execution engine makes of a function. It takes a pointer to each argument, and then one to the result.
pub type PackedFunction = unsafe extern "C" fn(*const *mut u8);

/// A function of the code's.
pub struct HostFunction {
    pub code: PackedFunction,
    pub prototype: Prototype,
    /// Whether what a call makes may be used after it, by another call or by a thread. It is then never freed here.
    pub may_keep_things: bool,
}

thread_local! {
    static CONTEXT: Cell<*const Context> = const { Cell::new(null()) };
    static SITE: Cell<Option<usize>> = const { Cell::new(None) };
}

/// `bytes` with the alignment that any argument needs.
fn aligned(bytes: &[u8]) -> Vec<u128> {
    bytemuck::pod_collect_to_vec(bytes)
}

impl Context {
    /// Calls `work`, which runs the code's constructors or destructors. Those go on after a failure.
    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> Result<T, Failure> {
        let outer_context = CONTEXT.replace(self);
        let outer_ordinal = ORDINAL.replace(0);
        SITE.set(None);
        let result = work();
        CONTEXT.set(outer_context);
        ORDINAL.set(outer_ordinal);
        match lock(&self.failure).take() {
            Some(failure) => Err(failure),
            None => Ok(result),
        }
    }

    /// Calls `function` with the arguments of its source. Its arrays come back on the device if any of `arguments` is
    /// there, and otherwise on the host.
    ///
    /// # Safety
    /// Each array must describe valid memory, and the function's code must be sound.
    pub unsafe fn call(
        &self,
        function: &HostFunction,
        arguments: &[Argument],
        calling: Calling<'_>,
    ) -> Result<Vec<Returned>, Failure> {
        let signature = function.prototype.signature();
        let own_stream;
        let stream = match calling.stream {
            Some(stream) => stream,
            None => {
                own_stream = self.device()?.stream()?;
                &own_stream
            }
        };
        let mut spans = Vec::new();
        let mut is_watched = false;
        for (position, (parameter, argument)) in signature.parameters().iter().zip(arguments).enumerate() {
            is_watched |= parameter.line_on_host().is_some();
            let Argument::Array(array @ crate::call::Array { place: Place::Device, .. }) = argument else { continue };
            if let Some(line) = parameter.line_on_host().filter(|_| stream.device.backend() != crate::Backend::Cpu) {
                let why = format!("it is in the device's memory, and the host uses it at line {line}");
                return Err(signature.blame(position, why).into());
            }
            spans.push(array.span().start as u64..array.span().end as u64);
        }
        let place = if spans.is_empty() { Place::Host } else { Place::Device };
        // SAFETY: the caller's promise.
        let packed = unsafe { Packed::new(signature, arguments, stream) }?;
        spans.extend(packed.copies().map(|buffer| buffer.address()..buffer.address() + buffer.size() as u64));
        let call = Call {
            calling,
            arguments: spans,
            made: Default::default(),
            is_watched: (is_watched || function.may_keep_things).into(),
            was_interrupted: false.into(),
        };

        let outer_call = CALL.replace(std::ptr::from_ref(&call).cast());
        // SAFETY: the caller's promise.
        let outcome = unsafe { self.run_and_wait(function, &call, packed.blob()) };
        CALL.set(outer_call);
        if call.was_interrupted.get() && !stream.device.interrupt() {
            // A GPU goes on with its work, and so needs all its memory.
            std::mem::forget(packed);
            return outcome.map(|_| Vec::new());
        }
        // SAFETY: the function has returned these results, and the caller has promised the rest.
        let outcome = outcome.and_then(|bytes| unsafe {
            Ok(call.take_results(self, &function.prototype, bytemuck::cast_slice(&bytes), place, stream)?)
        });
        let mut left = call.made.take();
        if function.may_keep_things {
            // Even so, the copies of the arguments must not go while they are in use.
            let _ = outcome.as_ref().map_err(|_| stream.device.synchronize());
            left.clear();
        }
        // SAFETY: the code has kept nothing.
        unsafe { self.give_back(left, calling.stream) };
        let results = outcome?;
        if packed.has_copies() {
            // SAFETY: the caller's promise.
            unsafe { packed.copy_back(signature, stream) }?;
        }
        Ok(results)
    }

    /// Runs the function, waits for the streams that it has left, and returns the structure of its results.
    unsafe fn run_and_wait(&self, function: &HostFunction, call: &Call<'_>, blob: &[u8]) -> Result<Vec<u128>, Failure> {
        let mut blob = aligned(blob);
        let mut results = aligned(&vec![0; function.prototype.results_size()]);
        let start = blob.as_mut_ptr().cast::<u8>();
        let mut pointers: Vec<_> =
            function.prototype.offsets().iter().map(|&offset| start.wrapping_add(offset)).collect();
        pointers.push(results.as_mut_ptr().cast());
        // SAFETY: the prototype has laid out what the pointers point to, and the streams are live.
        unsafe {
            self.run(function.code, &pointers, call)?;
            for stream in call.streams() {
                wait_for(&*stream)?;
            }
        }
        if function.may_keep_things && call.calling.stream.is_none() {
            self.device()?.synchronize()?;
        }
        Ok(results)
    }

    /// Runs one of the code's functions to its end or its first failure.
    unsafe fn run(&self, function: PackedFunction, pointers: &[*mut u8], call: &Call<'_>) -> Result<(), Failure> {
        let idle = lock(&self.idle_stacks).pop();
        let stack = idle.map_or_else(|| DefaultStack::new(STACK_SIZE), Ok);
        let stack = stack.map_err(|error| Error::Call("making a stack", error.to_string()))?;
        let pointers = pointers.as_ptr();
        let mut fiber = Fiber::with_stack(stack, move |exit: &Yielder<(), Pause>, ()| {
            EXIT.set(exit);
            // SAFETY: the caller's promise.
            unsafe { function(pointers) };
            Ok(())
        });
        let _handler_stack = HandlerStack::new();
        let _handling = traps::catch();
        let outer_exit = EXIT.get();
        let outcome = self.enter(|| {
            loop {
                match traps::resume(&mut fiber, &(0..0)) {
                    CoroutineResult::Yield(Pause::ForCheck) => {
                        call.was_interrupted.set(call.calling.is_interrupted.is_some_and(|ask| ask()));
                    }
                    CoroutineResult::Yield(Pause::Failed(failure)) => return Err(failure),
                    CoroutineResult::Return(Err(trap)) => return Err(Error::Fault(describe(trap).into()).into()),
                    CoroutineResult::Return(Ok(())) => return Ok(()),
                }
            }
        });
        EXIT.set(outer_exit);
        // SAFETY: what is left on the fiber is compiled code's frames and `serve`'s, which own nothing.
        unsafe { fiber.force_reset() };
        lock(&self.idle_stacks).push(fiber.into_stack());
        outcome?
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
fn serve<T: Default>(name: Option<&'static str>, work: impl FnOnce(&Context) -> Result<T>) -> T {
    // SAFETY: the code has named its context, which outlives it.
    let Some(context) = (unsafe { CONTEXT.get().as_ref() }) else { return T::default() };
    let earlier = lock(&context.failure).clone();
    let failure = match earlier {
        Some(failure) => failure,
        None => match check_interruption().and_then(|()| work(context)) {
            Ok(value) => return value,
            Err(error) => Failure { error, function: name, site: SITE.get() },
        },
    };
    // SAFETY: it is set only while this thread is on the fiber.
    match unsafe { EXIT.get().as_ref() } {
        Some(exit) => exit.suspend(Pause::Failed(failure)),
        None => _ = lock(&context.failure).get_or_insert(failure),
    }
    T::default()
}

extern "C" fn use_context(context: *const Context, site: usize) {
    CONTEXT.set(context);
    SITE.set(Some(site));
}

/// This returns only on a thread that the code has started, which then aborts.
unsafe extern "C" fn fail_assertion(message: *const c_char) {
    // SAFETY: the code passes a C string.
    let message = unsafe { CStr::from_ptr(message) };
    serve(None, |_| Err::<(), _>(Error::Fault(format!("assertion failed: {}", message.to_string_lossy()))));
}

fn note_allocation(address: *mut c_void) -> *mut c_void {
    note_made(Made::HostMemory(address.expose_provenance() as u64));
    address
}

extern "C" fn malloc(size: usize) -> *mut c_void {
    // SAFETY: it takes no pointers.
    note_allocation(unsafe { libc::malloc(size) })
}

extern "C" fn aligned_alloc(alignment: usize, size: usize) -> *mut c_void {
    // SAFETY: it takes no pointers.
    note_allocation(unsafe { libc::aligned_alloc(alignment, size) })
}

unsafe extern "C" fn free(address: *mut c_void) {
    note_gone(Made::HostMemory(address.addr() as u64));
    // SAFETY: the code frees what it has allocated.
    unsafe { libc::free(address) }
}

/// What the code calls besides the `mgpu*` functions. The C library's allocations are watched, so that those of a call
/// which fails can be freed.
fn other_symbols() -> [(&'static str, *const c_void); 5] {
    [
        (USE_CONTEXT, use_context as *const c_void),
        (FAIL_ASSERTION, fail_assertion as *const c_void),
        ("malloc", malloc as *const c_void),
        ("aligned_alloc", aligned_alloc as *const c_void),
        ("free", free as *const c_void),
    ]
}

macro_rules! define_symbols {
    ($($name:ident($($parameter:ident: $ty:ty),*) -> $result:ty = $method:ident;)*) => {
        /// The name and the address of each function that the code may call.
        #[allow(non_snake_case, unused_unsafe, clippy::too_many_arguments)]
        pub fn symbols() -> Vec<(&'static str, *const c_void)> {
            $(unsafe extern "C" fn $name($($parameter: $ty),*) -> $result {
                // SAFETY: see the module's comment.
                serve(Some(stringify!($name)), |context| unsafe { context.$method($($parameter),*) })
            })*
            [$((stringify!($name), $name as *const c_void)),*].into_iter().chain(other_symbols()).collect()
        }
    };
}

crate::mgpu_functions!(define_symbols);
