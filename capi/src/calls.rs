//! Calls of a program's host functions, and their results.

use std::ffi::{CString, c_char};

use gpu_opt::runtime::call::{Argument, Array, Dtype, Place, Returned};

use crate::arguments::{
    GPU_OPT_DEVICE_ARRAY, GPU_OPT_HOST_ARRAY, GpuOptArgument, gpu_opt_bytes, gpu_opt_float, gpu_opt_integer,
};
use crate::failure::{note, note_of_device};
use crate::programs::{GpuOptProgram, read_all};
use crate::text::{list, text};

/// What a host function has returned. It owns the arrays among that.
pub struct GpuOptValues(Vec<Value>);

struct Value {
    returned: Returned,
    /// If it is an array: a view of it, and the name of its dtype.
    array: Option<(Array, CString)>,
}

impl Value {
    fn new(mut returned: Returned) -> Self {
        let array = match &mut returned {
            Returned::Value(_) => None,
            Returned::Host(array) => Some(array.array()),
            Returned::Device(array) => Some(array.array().clone()),
        };
        let name = |array: &Array| CString::new(array.dtype.to_string()).unwrap_or_default();
        Self { returned, array: array.map(|array| (array.clone(), name(&array))) }
    }

    fn as_argument(&self) -> GpuOptArgument {
        match (&self.returned, &self.array) {
            (_, Some((array, dtype))) => GpuOptArgument {
                data: std::ptr::with_exposed_provenance_mut(array.address as usize),
                size: array.shape.len(),
                dtype: dtype.as_ptr(),
                shape: array.shape.as_ptr(),
                strides: array.strides.as_ptr(),
                ..GpuOptArgument::of_kind(if array.place == Place::Host {
                    GPU_OPT_HOST_ARRAY
                } else {
                    GPU_OPT_DEVICE_ARRAY
                })
            },
            (Returned::Value(Argument::Typed(Dtype::Float(format), bytes)), _) => gpu_opt_float(format.decode(bytes)),
            (Returned::Value(Argument::Typed(Dtype::Bool, bytes)), _) => gpu_opt_integer(bytes[0].into()),
            (Returned::Value(Argument::Typed(dtype, bytes)), _) if let Some(integer) = dtype.integer(bytes) => {
                gpu_opt_integer(integer as i64)
            }
            (Returned::Value(Argument::Integer(wide)), _) => {
                gpu_opt_bytes(std::ptr::from_ref(wide).cast(), size_of_val(wide))
            }
            (Returned::Value(Argument::Typed(_, bytes) | Argument::Bytes(bytes)), _) => {
                gpu_opt_bytes(bytes.as_ptr().cast(), bytes.len())
            }
            _ => GpuOptArgument::of_kind(0),
        }
    }
}

/// Calls a host function with the `count` arguments of its source, and waits for it. Its arrays come back on the device
/// if any argument is there, and otherwise on the host. Null if it fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_opt_call(
    program: &GpuOptProgram,
    function: *const c_char,
    arguments: *const GpuOptArgument,
    count: usize,
) -> Option<Box<GpuOptValues>> {
    let source = Some(&program.source);
    // SAFETY: the caller passes a C string and that many arguments, and has asked to run the function on them.
    unsafe {
        let function = note(program.program.function(&text(function)), source)?;
        let arguments = note_of_device(read_all(function.prototype().signature(), list(arguments, count)), source)?;
        let returned = note(function.call(&arguments), source)?;
        Some(Box::new(GpuOptValues(returned.into_iter().map(Value::new).collect())))
    }
}

/// How many results there are.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_value_count(values: &GpuOptValues) -> usize {
    values.0.len()
}

/// The result at `position`, whose pointers last as long as `values`. It can be another call's argument. Past the last,
/// its kind is 0.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_value(values: &GpuOptValues, position: usize) -> GpuOptArgument {
    values.0.get(position).map_or(GpuOptArgument::of_kind(0), Value::as_argument)
}

/// Frees a call's results, with their arrays. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_values_free(values: Option<Box<GpuOptValues>>) {
    drop(values);
}
