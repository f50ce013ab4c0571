//! Runs one block on one core, with a fiber for each thread that has to wait for others.
//!
//! A thread runs until it ends or calls [`serve`] to stop at a site. The compiler numbers the sites in program order,
//! so letting the lanes at the lowest site go on first brings lanes that diverged together again, as a GPU does. The
//! compiler's `prelude.ll` is the other side of the structures and requests here.

use std::cell::{Cell, RefCell};
use std::ffi::CStr;
use std::sync::Mutex;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::library::Function;
use super::{pointer, print};
use crate::Dispatch;
use crate::driver::lock;

/// NVIDIA's limit on a thread's local memory, and room for the calls that a kernel makes.
const STACK_SIZE: usize = (512 + 128) << 10;
const MAX_IDLE_STACKS: usize = 4096;

pub(super) type Entry = unsafe extern "C" fn(*mut Thread, *const u8);

/// A launch's sizes, laid out as AMD's hidden arguments are.
#[repr(C)]
pub(super) struct Sizes {
    pub grid: [u32; 3],
    block: [u16; 3],
    unused: [u16; 23],
    dimensions: u16,
    more_unused: [u16; 27],
    dynamic_shared_memory: u32,
    rest: [u32; 33],
}

impl Sizes {
    pub fn new(dispatch: &Dispatch) -> Self {
        let Dispatch { grid, block, dynamic_shared_memory, .. } = *dispatch;
        let block = block.map(|size| size as u16);
        Self { grid, block, unused: [0; 23], dimensions: 3, more_unused: [0; 27], dynamic_shared_memory, rest: [0; 33] }
    }

    pub fn threads(&self) -> usize {
        self.block.iter().map(|&size| usize::from(size)).product()
    }
}

/// What a kernel's thread knows of itself. The fields up to `site` are the compiled code's to read.
#[repr(C)]
pub(super) struct Thread {
    serve: unsafe extern "C" fn(*mut Thread, u32, u64, u64, u64, u64) -> u64,
    sizes: *const Sizes,
    id: [u32; 3],
    block_id: [u32; 3],
    lane: u32,
    subgroup: u32,
    site: u32,
    yielder: *const Yielder<(), Stop>,
    block: *const Shared<'static>,
    printing: print::Pending,
}

// What a thread can ask of `serve`.
const EXCHANGE: u32 = 0;
const BARRIER: u32 = 1;
const WHOLE_WAVE: u32 = 2;
const TRAP: u32 = 3;
const ASSERTION: u32 = 4;
const PRINT: u32 = 5;
const PRINT_PIECE: u32 = 6;

/// The lanes that met at an exchange, and the value that each gave.
#[repr(C)]
struct Snapshot {
    active: u64,
    values: [u64; 64],
}

/// Why a thread is not running.
enum Stop {
    Exchange { site: u32, value: u64 },
    Barrier { site: u32 },
    Failed(String),
}

/// A worker's idle stacks. They are kept between launches, since mapping one costs more than most threads do.
pub(super) struct Stacks(RefCell<Vec<DefaultStack>>);

static IDLE_STACKS: Mutex<Vec<Vec<DefaultStack>>> = Mutex::new(Vec::new());

impl Stacks {
    pub fn new() -> Self {
        Self(lock(&IDLE_STACKS).pop().unwrap_or_default().into())
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        let (own, mut idle) = (self.0.take(), lock(&IDLE_STACKS));
        if idle.iter().map(Vec::len).sum::<usize>() + own.len() <= MAX_IDLE_STACKS {
            idle.push(own);
        }
    }
}

/// What a block's threads can reach through [`serve`].
struct Shared<'a> {
    function: &'a Function,
    sizes: &'a Sizes,
    stacks: &'a Stacks,
    /// The latest exchange's. Its lanes read it before any stops again.
    snapshot: RefCell<Snapshot>,
}

/// A thread that has started and not ended.
struct Waiting {
    number: usize,
    stop: Stop,
    fiber: Fiber,
}

type Fiber = Coroutine<(), Stop, (), DefaultStack>;

pub(super) struct Block<'a> {
    shared: Shared<'a>,
    /// The thread that the running fiber is, or will start with.
    current: Cell<usize>,
    /// The threads that are waiting, for each subgroup, in order.
    subgroups: Vec<Vec<Waiting>>,
}

impl<'a> Block<'a> {
    pub fn new(function: &'a Function, sizes: &'a Sizes, stacks: &'a Stacks) -> Self {
        let snapshot = RefCell::new(Snapshot { active: 0, values: [0; 64] });
        let subgroups = (0..sizes.threads().div_ceil(function.subgroup_size)).map(|_| Vec::new()).collect();
        Self { shared: Shared { function, sizes, stacks, snapshot }, current: 0.into(), subgroups }
    }

    /// Runs every thread to its end, or says why not.
    ///
    /// # Safety
    /// `entry` must take `arguments`, and touch only valid memory.
    pub unsafe fn run(&mut self, entry: Entry, id: [u32; 3], arguments: *const u8) -> Result<(), String> {
        let mut subgroups = std::mem::take(&mut self.subgroups);
        // SAFETY: the caller's promise. No fiber outlives this call, for any that is left is abandoned below.
        let outcome = unsafe { self.schedule(&mut subgroups, entry, id, arguments) };
        for Waiting { mut fiber, .. } in subgroups.iter_mut().flat_map(|waiting| waiting.drain(..)) {
            // SAFETY: the frames are compiled code's and `serve`'s, and nothing refers to what they hold.
            unsafe { fiber.force_reset() };
            self.shared.stacks.0.borrow_mut().push(fiber.into_stack());
        }
        self.subgroups = subgroups;
        outcome
    }

    unsafe fn schedule(
        &self,
        subgroups: &mut [Vec<Waiting>],
        entry: Entry,
        id: [u32; 3],
        arguments: *const u8,
    ) -> Result<(), String> {
        let (threads, width) = (self.shared.sizes.threads(), self.shared.function.subgroup_size);
        for (subgroup, waiting) in subgroups.iter_mut().enumerate() {
            let end = threads.min((subgroup + 1) * width);
            self.current.set(subgroup * width);
            while self.current.get() < end {
                // SAFETY: the caller's promise.
                let mut fiber = unsafe { self.start(entry, id, arguments, end) }?;
                match fiber.resume(()) {
                    CoroutineResult::Yield(stop) => waiting.push(Waiting { number: self.current.get(), stop, fiber }),
                    CoroutineResult::Return(()) => self.shared.stacks.0.borrow_mut().push(fiber.into_stack()),
                }
                self.current.update(|number| number + 1);
            }
            self.converge(waiting)?;
        }
        while let Some(first) = subgroups.iter().flatten().find_map(|it| it.stop.barrier()) {
            let arrived = subgroups.iter().flatten().filter(|it| it.stop.barrier() == Some(first)).count();
            if arrived < threads {
                let library = &self.shared.function.library;
                let other = subgroups.iter().flatten().filter_map(|it| it.stop.barrier()).find(|&site| site != first);
                let rest =
                    other.map_or("the others have ended".into(), |it| format!("others wait{}", library.place_of(it)));
                let place = library.place_of(first);
                return Err(format!(
                    "only {arrived} of the {threads} threads of block {id:?} reach the barrier{place}; {rest}"
                ));
            }
            for waiting in subgroups.iter_mut() {
                self.release(waiting, |_| true);
                self.converge(waiting)?;
            }
        }
        Ok(())
    }

    /// A fiber that runs threads from the current one until one stops or `end` is reached, so that a kernel which
    /// never waits costs one fiber for each subgroup.
    unsafe fn start(
        &self,
        entry: Entry,
        block_id: [u32; 3],
        arguments: *const u8,
        end: usize,
    ) -> Result<Fiber, String> {
        let stack = self.shared.stacks.0.borrow_mut().pop().map_or_else(|| DefaultStack::new(STACK_SIZE), Ok);
        let stack = stack.map_err(|error| format!("there is no room for a thread's stack: {error}"))?;
        let body = move |yielder: &Yielder<(), Stop>, ()| {
            let (width, [x, y, _]) = (self.shared.function.subgroup_size, self.shared.sizes.block.map(u32::from));
            let mut number = self.current.get();
            let mut thread = Thread {
                serve,
                sizes: self.shared.sizes,
                id: [number as u32 % x, number as u32 / x % y, number as u32 / (x * y)],
                block_id,
                lane: (number % width) as u32,
                subgroup: (number / width) as u32,
                site: 0,
                yielder,
                block: (&raw const self.shared).cast(),
                printing: print::Pending::default(),
            };
            loop {
                // SAFETY: the promise of `run`'s caller.
                unsafe { entry(&raw mut thread, arguments) };
                // If this thread stopped on the way, other fibers have taken the later ones.
                if self.current.get() != number || number + 1 == end {
                    return;
                }
                number += 1;
                self.current.set(number);
                thread.lane += 1;
                thread.id = match thread.id {
                    [i, j, k] if i + 1 < x => [i + 1, j, k],
                    [_, j, k] if j + 1 < y => [0, j + 1, k],
                    [_, _, k] => [0, 0, k + 1],
                };
            }
        };
        // SAFETY: `run` ends or abandons the fiber before what it borrows can go.
        Ok(unsafe { Coroutine::with_stack_unchecked(stack, body) })
    }

    /// Lets the threads that `is_ready` picks run to their next stop, in order.
    fn release(&self, waiting: &mut Vec<Waiting>, is_ready: impl Fn(&Stop) -> bool) {
        self.current.set(usize::MAX);
        let mut position = 0;
        while let Some(thread) = waiting.get_mut(position) {
            position += 1;
            if is_ready(&thread.stop) {
                match thread.fiber.resume(()) {
                    CoroutineResult::Yield(stop) => thread.stop = stop,
                    CoroutineResult::Return(()) => {
                        position -= 1;
                        self.shared.stacks.0.borrow_mut().push(waiting.remove(position).fiber.into_stack());
                    }
                }
            }
        }
    }

    /// Runs one subgroup until each of its threads has ended or is at a barrier.
    fn converge(&self, waiting: &mut Vec<Waiting>) -> Result<(), String> {
        loop {
            let failures =
                waiting.iter().filter_map(|it| if let Stop::Failed(why) = &it.stop { Some(&**why) } else { None });
            let failures: Vec<_> = failures.collect();
            if !failures.is_empty() {
                let more = if failures.len() > 4 {
                    format!("\nand {} more threads", failures.len() - 4)
                } else {
                    String::new()
                };
                return Err(failures[..failures.len().min(4)].join("\n") + &more);
            }
            let Some(lowest) = waiting.iter().filter_map(|it| it.stop.exchange()).map(|(site, _)| site).min() else {
                return Ok(());
            };
            let mut snapshot = self.shared.snapshot.borrow_mut();
            snapshot.active = 0;
            for thread in waiting.iter() {
                if let Some((_, value)) = thread.stop.exchange().filter(|(site, _)| *site == lowest) {
                    let lane = thread.number & (self.shared.function.subgroup_size - 1);
                    (snapshot.active, snapshot.values[lane]) = (snapshot.active | 1 << lane, value);
                }
            }
            drop(snapshot);
            self.release(waiting, |stop| stop.exchange().is_some_and(|(site, _)| site == lowest));
        }
    }
}

impl Stop {
    fn barrier(&self) -> Option<u32> {
        if let Self::Barrier { site } = self { Some(*site) } else { None }
    }

    fn exchange(&self) -> Option<(u32, u64)> {
        if let Self::Exchange { site, value } = self { Some((*site, *value)) } else { None }
    }
}

/// The one function through which compiled code asks anything of the runtime.
unsafe extern "C" fn serve(thread: *mut Thread, request: u32, a: u64, b: u64, c: u64, d: u64) -> u64 {
    // SAFETY: compiled code passes back the thread that it was given, whose fiber is running and whose block outlives
    // it, with the arguments that each request has in the prelude.
    unsafe {
        let (yielder, shared, site) = (&*(*thread).yielder, &*(*thread).block, (*thread).site);
        let text = |address| CStr::from_ptr(pointer(address)).to_string_lossy();
        let who = || {
            let ([bx, by, bz], [x, y, z]) = ((*thread).block_id, (*thread).id);
            format!("block: [{bx},{by},{bz}], thread: [{x},{y},{z}]")
        };
        let failure = match request {
            EXCHANGE => {
                yielder.suspend(Stop::Exchange { site, value: a });
                return shared.snapshot.as_ptr().expose_provenance() as u64;
            }
            BARRIER => {
                yielder.suspend(Stop::Barrier { site });
                return 0;
            }
            PRINT => return print::from_buffer(pointer(a), pointer(b)),
            PRINT_PIECE => return (*thread).printing.add(a, b, c != 0),
            // Every lane of a subgroup, active or not, runs the function `a` on the snapshot `b`.
            WHOLE_WAVE => {
                let sizes = Sizes::new(&Dispatch::new([1; 3], [shared.function.subgroup_size as u32, 1, 1]));
                let entry = std::mem::transmute::<*mut (), Entry>(pointer(a));
                match Block::new(shared.function, &sizes, shared.stacks).run(entry, (*thread).block_id, pointer(b)) {
                    Ok(()) => return 0,
                    Err(why) => why,
                }
            }
            // In the words of CUDA's driver, which tests look for.
            ASSERTION => format!("{}:{c}: {}: {} Assertion `{}` failed.", text(b), text(d), who(), text(a)),
            TRAP => format!("{} trapped{}", who(), shared.function.library.place_of(site)),
            _ => format!("it made request {request}, which this runtime does not know"),
        };
        yielder.suspend(Stop::Failed(failure));
        0
    }
}
