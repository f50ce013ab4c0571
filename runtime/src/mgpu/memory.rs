//! A program's allocations, copies and fills, and the host's memory that it lets kernels use.

use super::calls::{Made, note_gone, note_made, with_call};
use super::context::{Context, ORDINAL};
use super::pauses::wait_for;
use super::streams::callers_stream;
use crate::driver::{Handle, Pattern, lock};
use crate::{Buffer, Error, Result, Stream};

/// A range of the host's memory that the device can reach.
pub(super) struct Registration {
    size: usize,
    on_device: u64,
    _handle: Handle,
}

/// The fields of a memref of rank 1.
#[derive(Default)]
#[repr(C)]
pub struct Row([u64; 5]);

/// From now on, the host can see what the device writes.
fn note_watched() {
    with_call(|call| call.is_watched.set(true));
}

impl Context {
    pub unsafe fn allocate(&self, size: usize, _stream: *const Stream, is_shared: u8) -> Result<u64> {
        let device = self.device()?;
        // SAFETY: the caller's stream outlives the call.
        let callers = callers_stream().map(|stream| unsafe { &*stream });
        let buffer = if is_shared & 1 != 0 {
            callers.map_or(Ok(()), |stream| stream.refuse_capture("`gpu.alloc host_shared`"))?;
            note_watched();
            device.allocate_shared(size)
        } else {
            let ordered = callers.and_then(|stream| with_call(|call| call.allocate_on(stream, size)));
            ordered.unwrap_or_else(|| device.allocate(size))
        }?;
        Ok(self.keep(buffer))
    }

    /// Returns its address.
    fn keep(&self, buffer: Buffer) -> u64 {
        let address = buffer.address();
        lock(&self.buffers).insert(address, buffer);
        note_made(Made::Buffer(address));
        address
    }

    /// `None` for null.
    fn give_up(&self, address: u64) -> Result<Option<Buffer>> {
        note_gone(Made::Buffer(address));
        match lock(&self.buffers).remove(&address) {
            None if address != 0 => {
                Err(Error::Invalid(format!("{address:#x} is not from `gpu.alloc`, or is already freed")))
            }
            buffer => Ok(buffer),
        }
    }

    /// Takes memory from a pool, for use on `stream` alone until that has been waited for. It must not be null.
    pub unsafe fn allocate_in_order(&self, size: usize, stream: *const Stream) -> Result<u64> {
        // SAFETY: see the module's comment.
        let stream = unsafe { &*stream };
        let buffer = with_call(|call| call.allocate_on(stream, size)).unwrap_or_else(|| stream.allocate(size))?;
        Ok(self.keep(buffer))
    }

    /// Frees memory after the work that `stream` holds, without a wait on a GPU. The stream must not be null.
    pub unsafe fn free_in_order(&self, address: u64, stream: *const Stream) -> Result<()> {
        // SAFETY: see the module's comment.
        self.give_up(address)?.map_or(Ok(()), |buffer| unsafe { &*stream }.free(buffer))
    }

    /// The address on the device of `size` bytes that never change. They are copied there the first time.
    pub unsafe fn upload_once(&self, bytes: *const u8, size: usize) -> Result<u64> {
        let mut uploaded = lock(&self.constants);
        let key = (ORDINAL.get(), bytes.addr());
        if let Some(address) = uploaded.get(&key) {
            return Ok(*address);
        }
        // SAFETY: see the module's comment.
        let buffer = self.device()?.stream()?.upload(unsafe { std::slice::from_raw_parts(bytes, size) })?;
        let address = buffer.address();
        lock(&self.buffers).insert(address, buffer);
        uploaded.insert(key, address);
        Ok(address)
    }

    pub unsafe fn free(&self, address: u64, stream: *const Stream) -> Result<()> {
        let callers = callers_stream();
        if callers.is_none() {
            // SAFETY: see the module's comment.
            unsafe { self.wait_for_stream(stream) }?;
        }
        match (self.give_up(address)?, callers) {
            // SAFETY: the caller's stream outlives the call.
            (Some(buffer), Some(callers)) => unsafe { &*callers }.free(buffer),
            _ => Ok(()),
        }
    }

    /// Does `work` on the stream, which uses the memory at `addresses`.
    unsafe fn transfer(
        &self,
        stream: *const Stream,
        addresses: &[u64],
        work: impl FnOnce(&Stream) -> Result<()>,
    ) -> Result<()> {
        let is_on_device = |&at: &u64| self.is_in_a_buffer(at) || with_call(|call| call.is_argument(at)) == Some(true);
        let uses_the_host = callers_stream().is_some() && !addresses.iter().all(is_on_device);
        let checked = |stream: &Stream| {
            if uses_the_host {
                stream.refuse_capture("a copy to or from the host's memory")?;
                note_watched();
            }
            // The other devices wait before they copy, and nothing could interrupt that.
            if stream.as_raw().is_none() && with_call(|call| call.calling.is_interrupted.is_some()) == Some(true) {
                wait_for(stream)?;
            }
            work(stream)
        };
        // SAFETY: see the module's comment.
        unsafe { self.on(stream, checked) }
    }

    pub unsafe fn copy(&self, to: u64, from: u64, size: usize, stream: *const Stream) -> Result<()> {
        let used: &[u64] = if size == 0 { &[] } else { &[to, from] };
        // SAFETY: see the module's comment.
        unsafe { self.transfer(stream, used, |stream| stream.copy(to, from, size)) }
    }

    unsafe fn fill(&self, to: u64, pattern: Pattern, count: usize, stream: *const Stream) -> Result<()> {
        let used: &[u64] = if count == 0 { &[] } else { &[to] };
        // SAFETY: see the module's comment.
        unsafe { self.transfer(stream, used, |stream| stream.device.driver.fill(&stream.handle, to, pattern, count)) }
    }

    pub unsafe fn fill_words(&self, to: u64, value: u32, count: usize, stream: *const Stream) -> Result<()> {
        // SAFETY: see the module's comment.
        unsafe { self.fill(to, Pattern::Word(value), count, stream) }
    }

    pub unsafe fn fill_halves(&self, to: u64, value: u16, count: usize, stream: *const Stream) -> Result<()> {
        // SAFETY: see the module's comment.
        unsafe { self.fill(to, Pattern::Half(value), count, stream) }
    }

    /// A call's arguments are within the device's reach already.
    pub unsafe fn register(&self, address: u64, size: usize) -> Result<()> {
        if size == 0 || with_call(|call| call.is_argument(address)) == Some(true) {
            return Ok(());
        }
        note_watched();
        let mut registered = lock(&self.registered);
        if registered.get(&address).is_none_or(|known| known.size != size) {
            registered.remove(&address);
            // SAFETY: see the module's comment.
            let (on_device, _handle) = unsafe { self.device()?.driver.register(address, size) }?;
            registered.insert(address, Registration { size, on_device, _handle });
            note_made(Made::Registration(address));
        }
        Ok(())
    }

    pub fn unregister(&self, address: u64) -> Result<()> {
        note_gone(Made::Registration(address));
        lock(&self.registered).remove(&address);
        Ok(())
    }

    /// What to add to the host's `address` to get the device's, if it is in registered memory.
    pub(super) fn shift_of(&self, address: u64) -> Option<u64> {
        let registered = lock(&self.registered);
        let (start, known) = registered.range(..=address).next_back()?;
        (address - start < known.size as u64).then(|| known.on_device.wrapping_sub(*start))
    }

    pub unsafe fn register_memref(&self, rank: usize, fields: *const i64, element_size: i64) -> Result<()> {
        // SAFETY: see the module's comment.
        unsafe {
            let (address, size) = extent(rank, fields, element_size);
            self.register(address, size)
        }
    }

    pub unsafe fn unregister_memref(&self, rank: usize, fields: *const i64, element_size: i64) -> Result<()> {
        // SAFETY: see the module's comment.
        self.unregister(unsafe { extent(rank, fields, element_size) }.0)
    }

    /// The view that the device has of a registered row of 32-bit elements.
    pub fn row_on_device(&self, _allocated: u64, aligned: u64, offset: u64, size: u64, stride: u64) -> Result<Row> {
        let first = aligned.wrapping_add(offset.wrapping_mul(4));
        let shift = match self.shift_of(first) {
            Some(shift) => shift,
            _ if size == 0 => 0,
            _ => return Err(Error::Invalid("this memref has not been given to `gpu.host_register`".into())),
        };
        let pointer = aligned.wrapping_add(shift);
        Ok(Row([pointer, pointer, offset, size, stride]))
    }
}

/// The address and the size in bytes of what a ranked memref covers.
unsafe fn extent(rank: usize, fields: *const i64, element_size: i64) -> (u64, usize) {
    // SAFETY: a memref has two pointers, an offset, the sizes and the strides.
    let (head, shape) = unsafe { std::slice::from_raw_parts(fields, 3 + 2 * rank) }.split_at(3);
    let (sizes, strides) = shape.split_at(rank);
    let reaches = || sizes.iter().zip(strides).map(|(size, stride)| (size - 1) * stride);
    let lowest: i64 = reaches().filter(|&reach| reach < 0).sum();
    let highest: i64 = reaches().filter(|&reach| reach > 0).sum();
    let count = if sizes.contains(&0) { 0 } else { highest - lowest + 1 };
    ((head[1] + (head[2] + lowest) * element_size) as u64, (count * element_size) as usize)
}
