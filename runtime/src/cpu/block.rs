//! Runs one block on one core, with a fiber for each thread that has to wait for others.
//!
//! A thread runs until it ends or calls [`serve`] to stop at a site. The compiler numbers the sites in program order,
//! so letting the lanes at the lowest site go on first brings lanes that diverged together again, as a GPU does.

use std::cell::{Cell, RefCell};

use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::abi::{Entry, Sizes, Snapshot, Thread, serve};
use super::library::Function;
use super::print;
use super::stacks::Stacks;
use crate::traps::{self, Trap};

/// Why a thread is not running.
pub(super) enum Stop {
    Exchange { site: u32, value: u64 },
    Barrier { site: u32 },
    Failed(String),
}

/// What a block's threads can reach through [`serve`].
pub(super) struct Shared<'a> {
    pub function: &'a Function,
    sizes: &'a Sizes,
    pub stacks: &'a Stacks,
    /// The latest exchange's. Its lanes read it before any stops again.
    pub snapshot: RefCell<Snapshot>,
}

/// A thread that has started and not ended.
struct Waiting {
    number: usize,
    stop: Stop,
    fiber: Fiber,
}

type Fiber = traps::Fiber<Stop>;

pub(super) struct Block<'a> {
    shared: Shared<'a>,
    id: [u32; 3],
    /// The thread that the running fiber is, or will start with.
    current: Cell<usize>,
    /// The threads that are waiting, for each subgroup, in order.
    subgroups: Vec<Vec<Waiting>>,
}

impl<'a> Block<'a> {
    pub fn new(function: &'a Function, sizes: &'a Sizes, stacks: &'a Stacks) -> Self {
        let snapshot = RefCell::new(Snapshot { active: 0, values: [0; 64] });
        let subgroups = (0..sizes.threads().div_ceil(function.subgroup_size)).map(|_| Vec::new()).collect();
        Self { shared: Shared { function, sizes, stacks, snapshot }, id: [0; 3], current: 0.into(), subgroups }
    }

    /// Runs every thread to its end, or says why not.
    ///
    /// # Safety
    /// `entry` must take `arguments`, and touch only valid memory.
    pub unsafe fn run(&mut self, entry: Entry, id: [u32; 3], arguments: *const u8) -> Result<(), String> {
        self.id = id;
        let mut subgroups = std::mem::take(&mut self.subgroups);
        // SAFETY: the caller's promise. No fiber outlives this call, for any that is left is abandoned below.
        let outcome = unsafe { self.schedule(&mut subgroups, entry, id, arguments) };
        for Waiting { mut fiber, .. } in subgroups.iter_mut().flat_map(|waiting| waiting.drain(..)) {
            // SAFETY: the frames are compiled code's and `serve`'s, and nothing refers to what they hold.
            unsafe { fiber.force_reset() };
            self.shared.stacks.give_back(fiber.into_stack());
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
        let threads = self.shared.sizes.threads();
        let width = self.shared.function.subgroup_size;
        for (subgroup, waiting) in subgroups.iter_mut().enumerate() {
            let end = threads.min((subgroup + 1) * width);
            self.current.set(subgroup * width);
            while self.current.get() < end {
                // SAFETY: the caller's promise.
                let mut fiber = unsafe { self.start(entry, id, arguments, end) }?;
                match traps::resume(&mut fiber, &self.shared.function.code) {
                    CoroutineResult::Yield(stop) => waiting.push(Waiting { number: self.current.get(), stop, fiber }),
                    CoroutineResult::Return(end) => self.retire(fiber, self.current.get(), end)?,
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
                self.release(waiting, |_| true)?;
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
        let stack = self.shared.stacks.take();
        let stack = stack.map_err(|error| format!("there is no room for a thread's stack: {error}"))?;
        let body = move |yielder: &Yielder<(), Stop>, ()| {
            let width = self.shared.function.subgroup_size;
            let [x, y, _] = self.shared.sizes.block.map(u32::from);
            let mut number = self.current.get();
            let mut thread = Thread {
                serve,
                sizes: self.shared.sizes,
                id: self.shared.sizes.thread_id(number),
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
                    return Ok(());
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
    fn release(&self, waiting: &mut Vec<Waiting>, is_ready: impl Fn(&Stop) -> bool) -> Result<(), String> {
        self.current.set(usize::MAX);
        let mut position = 0;
        while let Some(thread) = waiting.get_mut(position) {
            position += 1;
            if is_ready(&thread.stop) {
                match traps::resume(&mut thread.fiber, &self.shared.function.code) {
                    CoroutineResult::Yield(stop) => thread.stop = stop,
                    CoroutineResult::Return(end) => {
                        position -= 1;
                        let Waiting { number, fiber, .. } = waiting.remove(position);
                        self.retire(fiber, number, end)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Takes back the stack of a fiber that has ended, as the thread `number`.
    fn retire(&self, fiber: Fiber, number: usize, end: Result<(), Trap>) -> Result<(), String> {
        self.shared.stacks.give_back(fiber.into_stack());
        end.map_err(|trap| format!("thread {:?} of block {:?} {trap}", self.shared.sizes.thread_id(number), self.id))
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
                    snapshot.active |= 1 << lane;
                    snapshot.values[lane] = value;
                }
            }
            drop(snapshot);
            self.release(waiting, |stop| stop.exchange().is_some_and(|(site, _)| site == lowest))?;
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
