//! Calls a kernel with the arguments of its source: checks them against its [`Signature`], copies the host's arrays to
//! the device, launches, and copies back what has changed.
//!
//! ```no_run
//! use gpu_opt_runtime::call::Array;
//! use gpu_opt_runtime::{Device, Dispatch};
//!
//! let device = Device::first_gpu()?;
//! let scale = device.load(&std::fs::read("kernels.fatbin")?)?.kernel("scale")?;
//! let mut matrix = [1.0_f32; 6];
//! let arguments = [2.0_f32.into(), Array::of_slice_mut(&mut matrix, &[2, 3]).ok_or("wrong shape")?.into()];
//! // SAFETY: each thread changes one element of the matrix, which nothing else uses meanwhile.
//! unsafe { scale.call(&device.stream()?, &Dispatch::new([2, 1, 1], [3, 1, 1]), &arguments)? };
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![allow(unsafe_code)]

mod owned;
mod runs;
mod staging;

pub use gpu_opt_objects::signature::*;

pub use self::owned::{DeviceArray, HostArray, Returned, copy_array};
use self::staging::Staging;
pub use crate::mgpu::Calling;
use crate::{Buffer, Dispatch, Kernel, Result, Stream};

/// Arguments that are packed, with the host's arrays copied to the device.
#[derive(Debug)]
pub struct Packed {
    blob: Vec<u8>,
    staging: Staging,
    /// The fields of unranked memrefs.
    descriptors: Vec<Buffer>,
}

impl Packed {
    /// Holds `arguments` against `signature`, and makes the copies on `stream`.
    ///
    /// # Safety
    /// The memory of each array on the host must be readable.
    pub unsafe fn new(signature: &Signature, arguments: &[Argument], stream: &Stream) -> Result<Self> {
        signature.check_count(arguments.len())?;
        // SAFETY: the caller's promise.
        let (staging, arguments) = unsafe { Staging::send(signature, arguments, stream) }?;
        let mut descriptors = Vec::new();
        for fields in signature.descriptors(&arguments)? {
            stream.refuse_capture("an unranked memref")?;
            let mut buffer = stream.device.allocate_shared(fields.len())?;
            stream.write(&mut buffer, &fields)?;
            descriptors.push(buffer);
        }
        let addresses: Vec<_> = descriptors.iter().map(Buffer::address).collect();
        Ok(Self { blob: signature.pack(&arguments, &addresses)?, staging, descriptors })
    }

    /// The memory on the device that holds the host's arrays.
    pub(crate) fn copies(&self) -> impl Iterator<Item = &Buffer> {
        self.staging.buffers()
    }

    /// The arguments as a C structure, for [`Kernel::launch_packed`].
    pub fn blob(&self) -> &[u8] {
        &self.blob
    }

    /// Whether it owns memory on the device, and so must live until its launches are over.
    pub fn has_copies(&self) -> bool {
        !self.staging.is_empty() || !self.descriptors.is_empty()
    }

    /// Waits for `stream`, and copies the elements that have changed back to the host. After an error it changes none.
    ///
    /// # Safety
    /// The memory of each array on the host must still be there, and be writable unless the array is read-only.
    pub unsafe fn copy_back(self, signature: &Signature, stream: &Stream) -> Result<()> {
        stream.synchronize()?;
        // SAFETY: the caller's promise.
        unsafe { self.staging.fetch(signature, stream) }
    }
}

impl Kernel {
    /// Launches it with the arguments of its source. If every array is on the device, this returns at once. Otherwise it
    /// waits, and copies back what has changed.
    ///
    /// # Safety
    /// As for [`Kernel::launch`], and each array must describe memory that is valid until the kernel has finished.
    pub unsafe fn call(&self, stream: &Stream, dispatch: &Dispatch, arguments: &[Argument]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.call_as(self.signature()?, stream, dispatch, arguments) }
    }

    /// The same with another signature, such as [`Signature::of_object`].
    ///
    /// # Safety
    /// As for [`Kernel::call`].
    pub unsafe fn call_as(
        &self,
        signature: &Signature,
        stream: &Stream,
        dispatch: &Dispatch,
        arguments: &[Argument],
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            let packed = Packed::new(signature, arguments, stream)?;
            self.launch_packed(stream, dispatch, packed.blob())?;
            if packed.has_copies() { packed.copy_back(signature, stream) } else { Ok(()) }
        }
    }
}
