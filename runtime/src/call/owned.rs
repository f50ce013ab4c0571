//! Arrays that own their memory, and copies between an array of any strides and plain rows.

use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::Arc;

use super::runs::for_each_run;
use super::{Argument, Array, Dtype, Place};
use crate::{Buffer, Error, Result, Stream};

/// One of a host function's results.
#[derive(Clone, Debug)]
pub enum Returned {
    /// A number, as [`Argument::Typed`] unless it is wider than any dtype.
    Value(Argument),
    /// An array in the host's memory.
    Host(HostArray),
    /// An array in the device's memory.
    Device(DeviceArray),
}

/// Elements in the host's memory, row by row.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostArray {
    /// The type of its elements.
    pub dtype: Dtype,
    /// Outermost first.
    pub shape: Vec<usize>,
    /// Little-endian.
    pub bytes: Vec<u8>,
}

/// A view of a buffer, which it keeps allocated.
#[derive(Clone, Debug)]
pub struct DeviceArray {
    array: Array,
    buffer: Arc<Buffer>,
}

pub(crate) fn zeroed(size: Option<usize>) -> Result<Vec<u8>> {
    let bytes = size.and_then(|size| bytemuck::allocation::try_zeroed_vec(size).ok());
    bytes.ok_or_else(|| Error::Call("allocation", "the host has no room for a copy of an array".into()))
}

fn span_size(array: &Array) -> Option<usize> {
    (array.span().end - array.span().start).try_into().ok()
}

/// `array` as it would be if its span started at `start`.
fn moved_to(array: &Array, place: Place, start: u64) -> Array {
    let mut moved = array.clone();
    moved.place = place;
    moved.address = start + (i128::from(array.address) - array.span().start) as u64;
    moved
}

/// # Safety
/// Both must be in the host's memory, and have one shape and dtype.
unsafe fn copy_elements(to: &Array, from: &Array) {
    for_each_run(to, from, |to, from, length| {
        let from = with_exposed_provenance::<u8>(from as usize);
        // SAFETY: the caller's promise.
        unsafe { from.copy_to(with_exposed_provenance_mut(to as usize), length) };
    });
}

fn address_of(bytes: &mut [u8]) -> u64 {
    bytes.as_mut_ptr().expose_provenance() as u64
}

/// Copies `from` to `to`, of the same shape and dtype, and waits for that. At most one may be on the device.
///
/// # Safety
/// Both must describe valid memory.
pub unsafe fn copy_array(stream: &Stream, to: &Array, from: &Array) -> Result<()> {
    // SAFETY: the caller's promise, and each range is an array's span or as large as that.
    unsafe {
        let copy = |to, from, size| stream.copy(to, from, size).and(stream.synchronize());
        let remote = if to.place == Place::Device { to } else { from };
        if remote.place == Place::Host {
            copy_elements(to, from);
            return Ok(());
        }
        if to.is_dense() && from.is_dense() {
            return copy(to.address, from.address, to.size().unwrap_or(0));
        }
        // The whole span crosses, since a copy for each run would take far longer.
        let mut span = zeroed(span_size(remote))?;
        let on_device = remote.span().start as u64;
        let on_host = address_of(&mut span);
        let twin = moved_to(remote, Place::Host, on_host);
        copy(on_host, on_device, span.len())?;
        if to.place == Place::Host {
            copy_elements(to, &twin);
            return Ok(());
        }
        copy_elements(&twin, from);
        copy(on_device, on_host, span.len())
    }
}

impl HostArray {
    /// `bytes` must be as many as the elements take.
    pub fn new(dtype: Dtype, shape: Vec<usize>, bytes: Vec<u8>) -> Self {
        Self { dtype, shape, bytes }
    }

    /// A copy of `array`, after the work that `stream` holds.
    ///
    /// # Safety
    /// It must describe valid memory.
    pub unsafe fn copy_of(stream: &Stream, array: &Array) -> Result<Self> {
        let mut copy = Self { dtype: array.dtype, shape: array.shape.to_vec(), bytes: zeroed(array.size())? };
        // SAFETY: the caller's promise, and the copy has room for as many elements.
        unsafe { copy_array(stream, &copy.array(), array) }.map(|()| copy)
    }

    /// A view of its elements.
    pub fn array(&mut self) -> Array {
        Array::new(Place::Host, address_of(&mut self.bytes), self.dtype, &self.shape)
    }

    /// Its elements, if they are of the type `T`.
    pub fn to_vec<T: super::HasDtype + bytemuck::Pod>(&self) -> Option<Vec<T>> {
        (self.dtype == T::DTYPE).then(|| bytemuck::pod_collect_to_vec(&self.bytes))
    }
}

impl DeviceArray {
    /// `None` unless all of `array` is in `buffer`.
    pub fn new(buffer: Arc<Buffer>, mut array: Array) -> Option<Self> {
        array.place = Place::Device;
        let start = i128::from(buffer.address());
        let span = array.span();
        let is_inside = array.is_empty() || start <= span.start && span.end <= start + buffer.size() as i128;
        (is_inside && array.strides.len() == array.shape.len()).then_some(Self { array, buffer })
    }

    /// A copy of `array` in a buffer from `allocate`, after the work that `stream` holds.
    ///
    /// # Safety
    /// It must describe memory that is valid until the stream has been waited for.
    pub(crate) unsafe fn copy_of(
        stream: &Stream,
        array: &Array,
        allocate: impl FnOnce(usize) -> Result<Buffer>,
    ) -> Result<Self> {
        let size = span_size(array).ok_or_else(|| Error::Invalid("an array is too large to copy".into()))?;
        let buffer = allocate(size)?;
        // SAFETY: the caller's promise, and the buffer is as large as the span.
        unsafe { stream.copy(buffer.address(), array.span().start as u64, size) }?;
        Ok(Self { array: moved_to(array, Place::Device, buffer.address()), buffer: buffer.into() })
    }

    /// It as an argument.
    pub fn array(&self) -> &Array {
        &self.array
    }

    /// The memory that it is in.
    pub fn buffer(&self) -> &Arc<Buffer> {
        &self.buffer
    }
}
