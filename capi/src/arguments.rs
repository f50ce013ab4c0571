//! Turns C's values into the runtime's arguments.

use std::ffi::{c_char, c_void};
use std::ptr::{null, null_mut};

use gpu_opt::runtime::call::{Argument, Array, Dtype, Place};

use crate::tensor_maps::GpuOptTensorMap;
use crate::text::{list, text};

/// The kind of an argument that is in `integer`.
pub const GPU_OPT_INTEGER: u32 = 1;
/// The kind of one that is in `real`.
pub const GPU_OPT_FLOAT: u32 = 2;
/// The kind of one that is the `size` bytes at `data`, such as a structure.
pub const GPU_OPT_BYTES: u32 = 3;
/// The kind of an array in the host's memory. It is copied to the device, and what has changed is copied back.
pub const GPU_OPT_HOST_ARRAY: u32 = 4;
/// The kind of an array in the device's memory, which is used in place.
pub const GPU_OPT_DEVICE_ARRAY: u32 = 5;

/// The kind of a tensor map, whose `GpuOptTensorMap` is at `data`.
pub const GPU_OPT_TENSOR_MAP: u32 = 6;

/// One argument, as the source has it. The functions below make one.
#[repr(C)]
pub struct GpuOptArgument {
    /// One of the kinds above.
    pub kind: u32,
    /// Whether an array must be left as it is.
    pub is_read_only: bool,
    /// It takes its parameter's type, if it fits. A pointer may be given as its address.
    pub integer: i64,
    /// It is rounded to its parameter's type, if it is within the range of that.
    pub real: f64,
    /// The bytes, or an array's first element.
    pub data: *mut c_void,
    /// How many bytes there are, or how many dimensions an array has.
    pub size: usize,
    /// The type of an array's elements, by numpy's name for it, such as "float32", "int8" or "bfloat16".
    pub dtype: *const c_char,
    /// An array's sizes, outermost first.
    pub shape: *const usize,
    /// Its strides in bytes; null if it is row-major, without gaps.
    pub strides: *const i64,
}

impl GpuOptArgument {
    pub(crate) const fn of_kind(kind: u32) -> Self {
        Self {
            kind,
            is_read_only: false,
            integer: 0,
            real: 0.0,
            data: null_mut(),
            size: 0,
            dtype: null(),
            shape: null(),
            strides: null(),
        }
    }

    /// # Safety
    /// Its pointers must be what their comments say.
    pub(crate) unsafe fn read(&self) -> Result<Argument, String> {
        // SAFETY: the caller's promise.
        unsafe {
            match self.kind {
                GPU_OPT_INTEGER => Ok(Argument::Integer(self.integer.into())),
                GPU_OPT_FLOAT => Ok(Argument::Float(self.real)),
                GPU_OPT_BYTES => Ok(Argument::Bytes(list(self.data.cast::<u8>(), self.size).into())),
                GPU_OPT_HOST_ARRAY => self.read_array(Place::Host).map(Argument::from),
                GPU_OPT_DEVICE_ARRAY => self.read_array(Place::Device).map(Argument::from),
                GPU_OPT_TENSOR_MAP => self
                    .data
                    .cast::<GpuOptTensorMap>()
                    .as_ref()
                    .map(GpuOptTensorMap::argument)
                    .ok_or("it is null".into()),
                kind => Err(format!("there is no kind {kind}")),
            }
        }
    }

    /// # Safety
    /// As for `read`.
    pub(crate) unsafe fn read_array(&self, place: Place) -> Result<Array, String> {
        // SAFETY: the caller's promise.
        let (name, shape, strides) =
            unsafe { (text(self.dtype), list(self.shape, self.size), list(self.strides, self.size)) };
        let dtype = Dtype::named(&name).ok_or_else(|| format!("`{name}` is no dtype"))?;
        let mut array = Array::new(place, self.data.expose_provenance() as u64, dtype, shape);
        if shape.len() != self.size || self.data.is_null() && !array.is_empty() {
            return Err("its shape or its data is null".into());
        }
        if !strides.is_empty() {
            array.strides = strides.into();
        }
        array.is_read_only = self.is_read_only;
        Ok(array)
    }
}

/// An integer, an index or an address.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_integer(integer: i64) -> GpuOptArgument {
    GpuOptArgument { integer, ..GpuOptArgument::of_kind(GPU_OPT_INTEGER) }
}

/// A float of any width.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_float(real: f64) -> GpuOptArgument {
    GpuOptArgument { real, ..GpuOptArgument::of_kind(GPU_OPT_FLOAT) }
}

/// Anything that is passed by value, as its bytes.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_bytes(data: *const c_void, size: usize) -> GpuOptArgument {
    GpuOptArgument { data: data.cast_mut(), size, ..GpuOptArgument::of_kind(GPU_OPT_BYTES) }
}

/// A row-major array in the host's memory, for a memref or a pointer.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_host_array(
    data: *mut c_void,
    dtype: *const c_char,
    rank: usize,
    shape: *const usize,
) -> GpuOptArgument {
    GpuOptArgument { data, dtype, size: rank, shape, ..GpuOptArgument::of_kind(GPU_OPT_HOST_ARRAY) }
}

/// The same in the device's memory.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_device_array(
    data: *mut c_void,
    dtype: *const c_char,
    rank: usize,
    shape: *const usize,
) -> GpuOptArgument {
    GpuOptArgument { kind: GPU_OPT_DEVICE_ARRAY, ..gpu_opt_host_array(data, dtype, rank, shape) }
}
