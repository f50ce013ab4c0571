//! One call of a host function: its arguments, the stream that it works on, what it has made, and its results.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::context::Context;
use super::streams::EventSlot;
use crate::call::{Array, DeviceArray, HostArray, Place, Prototype, RawResult, Returned};
use crate::driver::lock;
use crate::{Buffer, Error, Result, Stream};

/// How a host function is to be called.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Calling<'a> {
    /// All the function's work is queued on this stream, and it waits only where the host needs a result. With none,
    /// the function has streams of its own, and the call waits for them.
    pub stream: Option<&'a Stream>,
    /// Gives memory for use on `stream`, in place of the driver's pool.
    pub allocator: Option<&'a dyn Fn(usize) -> Result<Buffer>>,
    /// Asked now and then while the function uses the device. If it says true, the call ends with an error.
    pub is_interrupted: Option<&'a dyn Fn() -> bool>,
}

/// Something that a call has made, and not yet given back.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Made {
    Stream(*mut Stream),
    Event(*mut EventSlot),
    Registration(u64),
    Buffer(u64),
    /// By `malloc`.
    HostMemory(u64),
}

pub(super) struct Call<'a> {
    pub calling: Calling<'a>,
    /// Where its arguments are on the device.
    pub arguments: Vec<Range<u64>>,
    pub made: RefCell<HashSet<Made>>,
    /// Whether the host may look at what the queued work writes, so that a wait must be a real one.
    pub is_watched: Cell<bool>,
    pub was_interrupted: Cell<bool>,
}

thread_local! {
    /// The call that this thread is in. A thread that the code has started is in none.
    pub(super) static CALL: Cell<*const Call<'static>> = const { Cell::new(std::ptr::null()) };
}

/// Does `work` with the call that this thread is in, if there is one.
pub(super) fn with_call<T>(work: impl FnOnce(&Call<'_>) -> T) -> Option<T> {
    // SAFETY: it is set only while the call lasts.
    unsafe { CALL.get().as_ref() }.map(work)
}

pub(super) fn note_made(made: Made) {
    with_call(|call| call.made.borrow_mut().insert(made));
}

pub(super) fn note_gone(made: Made) {
    with_call(|call| call.made.borrow_mut().remove(&made));
}

impl Call<'_> {
    pub fn is_argument(&self, address: u64) -> bool {
        self.arguments.iter().any(|range| range.contains(&address))
    }

    pub fn allocate_on(&self, stream: &Stream, size: usize) -> Result<Buffer> {
        match self.calling.allocator {
            Some(allocate) => allocate(size),
            None => stream.allocate(size),
        }
    }

    pub fn streams(&self) -> Vec<*mut Stream> {
        let made = self.made.borrow();
        made.iter().filter_map(|made| if let Made::Stream(stream) = made { Some(*stream) } else { None }).collect()
    }

    /// Takes the results that the function has left in `bytes`, and puts their arrays in `place`.
    ///
    /// # Safety
    /// Each must describe valid memory.
    pub unsafe fn take_results(
        &self,
        context: &Context,
        prototype: &Prototype,
        bytes: &[u8],
        place: Place,
        stream: &Stream,
    ) -> Result<Vec<Returned>> {
        let mut taken = BTreeMap::new();
        let mut results = Vec::new();
        let mut to_free = HashSet::new();
        for (result, parameter) in prototype.read_results(bytes).into_iter().zip(prototype.results()) {
            let (array, allocated) = match (result, parameter.array_type()) {
                (RawResult::Array { array, allocated }, _) => (array, allocated),
                (RawResult::Unranked { rank, address }, Some(ty)) => {
                    let fields = std::ptr::with_exposed_provenance::<i64>(address as usize);
                    // SAFETY: the caller's promise.
                    let fields = unsafe { std::slice::from_raw_parts(fields, 3 + 2 * rank) };
                    to_free.insert(Made::HostMemory(address));
                    (ty.array_of(Place::Host, fields), fields[0] as u64)
                }
                (RawResult::Value(value), _) => {
                    results.push(Returned::Value(value));
                    continue;
                }
                (RawResult::Unranked { .. }, None) => continue,
            };
            if self.made.borrow_mut().remove(&Made::Buffer(allocated)) {
                taken.extend(lock(&context.buffers).remove(&allocated).map(|buffer| (allocated, Arc::new(buffer))));
            }
            to_free.extend([Made::HostMemory(allocated), Made::Registration(array.span().start as u64)]);
            // SAFETY: the caller's promise.
            results.push(unsafe { self.deliver(context, array, taken.get(&allocated), place, stream) }?);
        }
        to_free.retain(|made| self.made.borrow_mut().remove(made));
        // SAFETY: the caller of a function owns what that returns, and it has been copied.
        unsafe { context.give_back(to_free, None) };
        Ok(results)
    }

    /// `buffer` is the function's own allocation that the array is in, if it is in one.
    unsafe fn deliver(
        &self,
        context: &Context,
        mut array: Array,
        buffer: Option<&Arc<Buffer>>,
        place: Place,
        stream: &Stream,
    ) -> Result<Returned> {
        if buffer.is_some() || self.is_argument(array.address) || context.is_in_a_buffer(array.address) {
            array.place = Place::Device;
        }
        // SAFETY: the caller's promise, and a copy from the host is waited for.
        unsafe {
            if place == Place::Host {
                return HostArray::copy_of(stream, &array).map(Returned::Host);
            }
            if let Some(buffer) = buffer {
                let outside = || Error::Invalid("a result is not within its allocation".into());
                return DeviceArray::new(buffer.clone(), array).map(Returned::Device).ok_or_else(outside);
            }
            if array.place == Place::Host {
                stream.refuse_capture("a result in the host's memory")?;
            }
            let copy = DeviceArray::copy_of(stream, &array, |size| self.allocate_on(stream, size))?;
            if array.place == Place::Host || self.calling.stream.is_none() {
                stream.synchronize()?;
            }
            Ok(Returned::Device(copy))
        }
    }
}

impl Context {
    /// Releases what a call has left. Memory on the device is freed on `stream`, if all the work was queued on one.
    ///
    /// # Safety
    /// The code must not use any of it again.
    pub(super) unsafe fn give_back(&self, left: HashSet<Made>, stream: Option<&Stream>) {
        let mut left = Vec::from_iter(left);
        // The device must be done with memory, and have let go of the host's, before that is freed.
        left.sort_by_key(|made| match made {
            Made::Stream(_) | Made::Event(_) => 0,
            Made::Registration(_) => 1,
            Made::Buffer(_) | Made::HostMemory(_) => 2,
        });
        for made in left {
            // SAFETY: the caller's promise. A further failure adds nothing to the one that ended the call.
            unsafe {
                match made {
                    Made::Stream(own) => drop(Box::from_raw(own).synchronize()),
                    Made::Event(event) => drop(Box::from_raw(event)),
                    Made::Registration(address) => drop(lock(&self.registered).remove(&address)),
                    Made::HostMemory(address) => libc::free(std::ptr::with_exposed_provenance_mut(address as usize)),
                    Made::Buffer(address) => {
                        let buffer = lock(&self.buffers).remove(&address);
                        if let (Some(buffer), Some(stream)) = (buffer, stream) {
                            let _ = stream.free(buffer);
                        }
                    }
                }
            }
        }
    }
}
