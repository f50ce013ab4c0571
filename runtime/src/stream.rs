//! Queues of work, and points in them.

#![allow(unsafe_code)]

use std::time::Duration;

use bytemuck::Pod;

use crate::driver::{Handle, Pattern};
use crate::{Buffer, Device, Error, Result};

/// Work that runs in order. Launches return at once, so a kernel's failure shows when the stream is next waited for.
#[derive(Debug)]
pub struct Stream {
    pub(crate) handle: Handle,
    pub(crate) device: Device,
}

impl Stream {
    /// A `CUstream` or a `hipStream_t` that another library has made, or 0 for the default one. Dropping the result
    /// leaves it as it is.
    ///
    /// # Safety
    /// It must belong to `device`, in CUDA to its primary context, and outlive the result.
    pub unsafe fn from_raw(device: &Device, raw: usize) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self { handle: unsafe { device.driver.stream_from_raw(raw) }?, device: device.clone() })
    }

    /// Its `CUstream` or `hipStream_t`, on a GPU.
    pub fn as_raw(&self) -> Option<usize> {
        self.device.driver.raw_stream(&self.handle)
    }

    /// Waits for all that it holds.
    pub fn synchronize(&self) -> Result<()> {
        self.device.driver.wait_for_stream(&self.handle)
    }

    /// The same for no longer than `limit`. False if it is still at work.
    pub fn synchronize_within(&self, limit: Duration) -> Result<bool> {
        self.device.driver.wait_for_stream_at_most(&self.handle, limit)
    }

    /// Fails if its work is being captured in a graph, which `what` would spoil.
    pub(crate) fn refuse_capture(&self, what: &str) -> Result<()> {
        if self.device.driver.is_capturing(&self.handle)? {
            return Err(Error::Invalid(format!("{what} cannot be captured in a graph")));
        }
        Ok(())
    }

    /// `size` bytes for its work from now on, with no wait. Another stream must wait for this one before it uses them.
    pub fn allocate(&self, size: usize) -> Result<Buffer> {
        let (address, memory) = self.device.driver.allocate_on(&self.handle, size.max(1))?;
        Ok(Buffer { address, size, memory, device: self.device.clone() })
    }

    /// Frees `buffer` after the work that it holds. On a GPU, that needs no wait.
    pub fn free(&self, buffer: Buffer) -> Result<()> {
        self.device.check_owns("buffer", &buffer.device)?;
        self.device.driver.free_on(&self.handle, buffer.memory)
    }

    /// Copies `values` to the start of `buffer`, after the work that it holds, and waits for that.
    pub fn write<T: Pod>(&self, buffer: &mut Buffer, values: &[T]) -> Result<()> {
        let size = size_of_val(values);
        let from = values.as_ptr().expose_provenance() as u64;
        if size > buffer.size() {
            return Err(Error::Invalid(format!("{size} bytes do not fit a buffer of {}", buffer.size())));
        }
        // SAFETY: both ranges hold `size` bytes, and are borrowed until the stream has been waited for.
        self.finish(buffer, || unsafe { self.copy(buffer.address(), from, size) })
    }

    /// A new buffer that holds `values`.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer> {
        let mut buffer = self.device.allocate(size_of_val(values))?;
        self.write(&mut buffer, values).map(|()| buffer)
    }

    /// All the values that fit in `buffer`, once the work that it holds is done.
    pub fn read<T: Pod>(&self, buffer: &Buffer) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); buffer.size().checked_div(size_of::<T>()).unwrap_or(0)];
        let size = size_of_val(&values[..]);
        let to = values.as_mut_ptr().expose_provenance() as u64;
        // SAFETY: both ranges hold `size` bytes and outlive the wait, and any bytes are a valid `T`.
        self.finish(buffer, || unsafe { self.copy(to, buffer.address(), size) })?;
        Ok(values)
    }

    /// Queues a copy of `size` bytes between two addresses, each of which may be the device's or the host's.
    ///
    /// # Safety
    /// Both ranges must be valid, and nothing else may write to either or read `to`, until it has been waited for.
    pub unsafe fn copy(&self, to: u64, from: u64, size: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.device.driver.copy(&self.handle, to, from, size) }
    }

    /// Sets every byte of `buffer`, after the work that it holds, and waits for that.
    pub fn fill(&self, buffer: &mut Buffer, byte: u8) -> Result<()> {
        let driver = &self.device.driver;
        let pattern = Pattern::Byte(byte);
        // SAFETY: the range is the buffer, which is borrowed until the stream has been waited for.
        self.finish(buffer, || unsafe { driver.fill(&self.handle, buffer.address(), pattern, buffer.size()) })
    }

    fn finish(&self, buffer: &Buffer, start: impl FnOnce() -> Result<()>) -> Result<()> {
        self.device.check_owns("buffer", &buffer.device)?;
        let started = start();
        started.and(self.synchronize())
    }

    /// The point at which it will have done all that it holds now.
    pub fn record(&self) -> Result<Event> {
        Ok(Event { handle: self.device.driver.record(&self.handle)?, device: self.device.clone() })
    }

    /// Holds back its later work until `event` has happened.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.device.check_owns("event", &event.device)?;
        self.device.driver.make_stream_wait(&self.handle, &event.handle)
    }
}

/// A point in a [`Stream`].
#[derive(Clone, Debug)]
pub struct Event {
    handle: Handle,
    device: Device,
}

impl Event {
    /// Waits until it has happened.
    pub fn synchronize(&self) -> Result<()> {
        self.device.driver.wait_for_event(&self.handle)
    }

    /// Waits for both events, and returns the time on the device from `start` to this one.
    pub fn since(&self, start: &Self) -> Result<Duration> {
        self.device.check_owns("event", &start.device)?;
        start.synchronize()?;
        self.synchronize()?;
        self.device.driver.elapsed(&start.handle, &self.handle)
    }
}
