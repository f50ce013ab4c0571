//! A program's allocations, copies and fills, and the host's memory that it lets kernels use.

use super::context::Context;
use crate::driver::{Handle, Pattern, lock};
use crate::{Error, Result, Stream};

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

impl Context {
    pub fn allocate(&self, size: usize, _stream: *const Stream, is_shared: u8) -> Result<u64> {
        let device = self.device()?;
        let buffer = if is_shared & 1 != 0 { device.allocate_shared(size) } else { device.allocate(size) }?;
        let address = buffer.address();
        lock(&self.buffers).insert(address, buffer);
        Ok(address)
    }

    pub unsafe fn free(&self, address: u64, stream: *const Stream) -> Result<()> {
        // SAFETY: see the module's comment.
        unsafe { self.wait_for_stream(stream) }?;
        if lock(&self.buffers).remove(&address).is_none() && address != 0 {
            return Err(Error::Invalid(format!("{address:#x} is not from `gpu.alloc`, or is already freed")));
        }
        Ok(())
    }

    pub unsafe fn copy(&self, to: u64, from: u64, size: usize, stream: *const Stream) -> Result<()> {
        // SAFETY: see the module's comment.
        unsafe { self.on(stream, |stream| stream.copy(to, from, size)) }
    }

    pub unsafe fn fill_words(&self, to: u64, value: u32, count: usize, stream: *const Stream) -> Result<()> {
        // SAFETY: see the module's comment.
        unsafe { self.on(stream, |stream| stream.device.driver.fill(&stream.handle, to, Pattern::Word(value), count)) }
    }

    pub unsafe fn fill_halves(&self, to: u64, value: u16, count: usize, stream: *const Stream) -> Result<()> {
        // SAFETY: see the module's comment.
        unsafe { self.on(stream, |stream| stream.device.driver.fill(&stream.handle, to, Pattern::Half(value), count)) }
    }

    pub unsafe fn register(&self, address: u64, size: usize) -> Result<()> {
        let mut registered = lock(&self.registered);
        if size > 0 && registered.get(&address).is_none_or(|known| known.size != size) {
            registered.remove(&address);
            // SAFETY: see the module's comment.
            let (on_device, _handle) = unsafe { self.device()?.driver.register(address, size) }?;
            registered.insert(address, Registration { size, on_device, _handle });
        }
        Ok(())
    }

    pub fn unregister(&self, address: u64) -> Result<()> {
        lock(&self.registered).remove(&address);
        Ok(())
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
        let shift = match lock(&self.registered).range(..=first).next_back() {
            Some((start, known)) if first - start < known.size as u64 => known.on_device.wrapping_sub(*start),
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
