//! Kernels and host functions as XLA's foreign functions, so that `jax.jit` calls them with no Python in between.
//!
//! Tracing registers one call, with its shapes and its constants, under a number. That number is the call's only
//! attribute, and XLA supplies only the addresses.

#![allow(unsafe_code)]

mod abi;

use std::collections::BTreeMap;
use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

use gpu_opt::runtime::call::{Argument, Array, Calling, Dtype, HostArray, Place, Returned, Signature, copy_array};
use gpu_opt::runtime::{self, Device, Dispatch, Stream};
use gpu_opt::{Source, device_diagnostic, render};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::arguments::constant;
use crate::errors::{on_device, usage};
use crate::function::Function;
use crate::kernel::{Kernel, dispatch};

enum Callee {
    Kernel(runtime::Kernel, Dispatch),
    Function(gpu_opt::Function),
}

enum Slot {
    Constant(Argument),
    /// The next operand, with whether it is written. It is then also the next result.
    Array(Array, bool),
    /// The next operand, which is one number.
    Number(Array),
}

struct Target {
    callee: Callee,
    slots: Vec<Slot>,
    /// The function's own results, which follow the arrays that it writes.
    results: Vec<Array>,
    device: Device,
    place: Place,
    source: Arc<Source>,
}

/// XLA keeps a compiled program for as long as it likes, so none is ever removed.
static TARGETS: Mutex<BTreeMap<i64, Arc<Target>>> = Mutex::new(BTreeMap::new());

/// An array with no address yet, of a shape and a dtype's name.
fn array_of((shape, dtype): (Vec<usize>, String), place: Place) -> PyResult<Array> {
    let known = Dtype::named(&dtype).ok_or_else(|| usage(format!("no kernel can read an array of {dtype}")))?;
    Ok(Array::new(place, 0, known, &shape))
}

fn slots_of(signature: &Signature, given: &Bound<'_, PyTuple>, place: Place) -> PyResult<Vec<Slot>> {
    signature.check_count(given.len()).map_err(|error| on_device(error.into()))?;
    let mut slots = Vec::new();
    for (position, (parameter, value)) in signature.parameters().iter().zip(given).enumerate() {
        let (operand, value): (Option<(Vec<usize>, String)>, Bound<'_, PyAny>) = value.extract()?;
        let blame = |why| signature.blame(position, why);
        slots.push(match (operand.map(|operand| array_of(operand, place)).transpose()?, parameter.array_type()) {
            (Some(array), Some(ty)) => {
                ty.check(&array).map_err(|why| on_device(blame(why).into()))?;
                Slot::Array(array, !parameter.is_read_only())
            }
            (Some(array), None) => Slot::Number(array),
            (None, _) => Slot::Constant(constant(parameter.ty(), &value).map_err(|unfit| unfit.into_error(blame))?),
        });
    }
    Ok(slots)
}

/// Registers a call of a `Kernel` with the `sizes` of a launch, or of a `Function`. Each of `arguments` is a pair: an
/// operand's shape and dtype, or else `None` and a constant.
#[pyfunction]
pub fn xla_register(
    number: i64,
    callee: &Bound<'_, PyAny>,
    sizes: &Bound<'_, PyDict>,
    arguments: &Bound<'_, PyTuple>,
    results: Vec<(Vec<usize>, String)>,
) -> PyResult<()> {
    let (callee, signature, device, source) = if let Ok(kernel) = callee.cast::<Kernel>() {
        let kernel = kernel.get();
        let [grid, block, shared, cluster] = ["grid", "block", "shared", "cluster"].map(|name| sizes.get_item(name));
        let missing = || usage("a kernel needs `grid` and `block`");
        let dispatch =
            dispatch(&grid?.ok_or_else(missing)?, &block?.ok_or_else(missing)?, shared?.as_ref(), cluster?.as_ref())?;
        (Callee::Kernel(kernel.kernel.clone(), dispatch), kernel.signature()?, kernel.device.get(), &kernel.source)
    } else {
        let function = callee.cast::<Function>()?.get();
        let signature = function.function.prototype().signature();
        (Callee::Function(function.function.clone()), signature, function.device.get(), &function.source)
    };
    let place = if device.is_gpu() { Place::Device } else { Place::Host };
    let target = Target {
        callee,
        slots: slots_of(signature, arguments, place)?,
        results: results.into_iter().map(|result| array_of(result, place)).collect::<PyResult<_>>()?,
        device: device.device.clone(),
        place,
        source: source.clone(),
    };
    TARGETS.lock().unwrap_or_else(PoisonError::into_inner).insert(number, target.into());
    Ok(())
}

/// The capsule for `jax.ffi.register_ffi_target`.
#[pyfunction]
pub fn xla_handler(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    // SAFETY: the function lasts as long as the process, and the result is a new reference or null.
    unsafe { Bound::from_owned_ptr_or_err(py, pyo3::ffi::PyCapsule_New(handle as *mut c_void, std::ptr::null(), None)) }
}

/// # Safety
/// XLA must have made the list.
unsafe fn addresses(list: &abi::Buffers) -> impl Iterator<Item = u64> {
    // SAFETY: the caller's promise.
    (0..list.count).map(|position| unsafe { (**list.buffers.add(position)).data })
}

fn at(array: &Array, address: Option<u64>) -> runtime::Result<Array> {
    let mut array = array.clone();
    array.address = address.ok_or_else(|| runtime::Error::Invalid("XLA has passed too few buffers".into()))?;
    Ok(array)
}

impl Target {
    /// # Safety
    /// The frame must be of the call that this was registered for, and the stream XLA's on a GPU.
    unsafe fn run(&self, frame: &abi::Frame, stream: &Stream) -> gpu_opt::Result<()> {
        let explain = |error| gpu_opt::Error::from(device_diagnostic(&error, &self.source));
        // SAFETY: the caller's promise, so each buffer has the shape that was registered.
        unsafe {
            let mut outputs = addresses(&frame.results);
            let arguments = self.arguments(addresses(&frame.operands), &mut outputs, stream).map_err(explain)?;
            match &self.callee {
                Callee::Kernel(kernel, dispatch) => kernel.call(stream, dispatch, &arguments).map_err(explain)?,
                Callee::Function(function) => {
                    let mut calling = Calling::default();
                    calling.stream = (self.place == Place::Device).then_some(stream);
                    for (result, wanted) in function.call_with(&arguments, calling)?.into_iter().zip(&self.results) {
                        at(wanted, outputs.next()).and_then(|to| deliver(result, &to, stream)).map_err(explain)?;
                    }
                }
            }
        }
        if self.place == Place::Host { stream.synchronize().map_err(explain) } else { Ok(()) }
    }

    unsafe fn arguments(
        &self,
        mut operands: impl Iterator<Item = u64>,
        outputs: &mut impl Iterator<Item = u64>,
        stream: &Stream,
    ) -> runtime::Result<Vec<Argument>> {
        let read = |slot: &Slot| match slot {
            Slot::Constant(argument) => Ok(argument.clone()),
            Slot::Array(array, false) => at(array, operands.next()).map(Argument::from),
            // XLA has made this result a copy of the operand, or the operand itself.
            Slot::Array(array, true) => at(array, operands.next().and(outputs.next())).map(Argument::from),
            Slot::Number(array) => {
                // SAFETY: the caller's promise.
                let HostArray { dtype, bytes, .. } =
                    unsafe { HostArray::copy_of(stream, &at(array, operands.next())?) }?;
                Ok(match dtype {
                    Dtype::Float(format) => Argument::Float(format.decode(&bytes)),
                    _ => dtype.integer(&bytes).map_or(Argument::Typed(dtype, bytes), Argument::Integer),
                })
            }
        };
        self.slots.iter().map(read).collect()
    }
}

/// Copies a function's result to the buffer that XLA has for it.
unsafe fn deliver(result: Returned, to: &Array, stream: &Stream) -> runtime::Result<()> {
    let check = |array: &Array| match array.shape == to.shape && array.dtype.size() == to.dtype.size() {
        true => Ok(()),
        false => Err(runtime::Error::Invalid(format!(
            "a result has the shape {:?}, and JAX expects {:?}",
            array.shape, to.shape
        ))),
    };
    // SAFETY: the result owns its memory, and the caller promises `to`, which has the same shape.
    unsafe {
        let mut on_host = match result {
            Returned::Device(owned) if owned.array().is_dense() => {
                check(owned.array())?;
                stream.copy(to.address, owned.array().address, to.size().unwrap_or(0))?;
                let buffer = owned.buffer().clone();
                drop(owned);
                return Arc::into_inner(buffer).map_or(Ok(()), |buffer| stream.free(buffer));
            }
            Returned::Device(owned) => HostArray::copy_of(stream, owned.array())?,
            Returned::Host(array) => array,
            Returned::Value(Argument::Typed(dtype, bytes)) => HostArray::new(dtype, Vec::new(), bytes),
            Returned::Value(_) => return Err(runtime::Error::Invalid("JAX has no type for a result".into())),
        };
        check(&on_host.array())?;
        copy_array(stream, to, &on_host.array())
    }
}

/// # Safety
/// XLA must have made the frame.
unsafe fn execute(frame: &abi::Frame) -> Result<(), String> {
    // SAFETY: the caller's promise, and the package gives each call one attribute, of 64 bits.
    unsafe {
        let number = (frame.attributes.count == 1).then(|| (**frame.attributes.values).value.read_unaligned());
        let target = number.and_then(|it| TARGETS.lock().unwrap_or_else(PoisonError::into_inner).get(&it).cloned());
        let target = target.ok_or("this call was traced by another process")?;
        let stream = if target.place == Place::Device {
            let mut request = abi::StreamArguments {
                head: abi::Head::of::<abi::StreamArguments>(),
                context: frame.context,
                stream: 0,
            };
            if !((*frame.api).get_stream)(&raw mut request).is_null() {
                return Err("XLA has no stream for this call".into());
            }
            Stream::from_raw(&target.device, request.stream)
        } else {
            target.device.stream()
        };
        let outcome = target.run(frame, &stream.map_err(|error| error.to_string())?);
        outcome.map_err(|error| error.diagnostics().iter().map(|it| render(it, Some(&target.source), false)).collect())
    }
}

/// Returns null, or an error of XLA's.
unsafe extern "C" fn handle(frame: &abi::Frame) -> *mut c_void {
    // SAFETY: XLA calls this with a frame of its own.
    unsafe {
        let api = &*frame.api;
        if !frame.head.extension.is_null() && (*frame.head.extension).kind == abi::METADATA_EXTENSION {
            // What is used here is in every minor version.
            let metadata = (*frame.head.extension).metadata;
            (*metadata).version = api.version;
            (*metadata).version.major = 0;
            (*metadata).traits = 0;
            return null_mut();
        }
        let outcome = if frame.stage == abi::STAGE_EXECUTE { execute(frame) } else { Ok(()) };
        let Err(message) = outcome else { return null_mut() };
        let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
        let head = abi::Head::of::<abi::ErrorArguments>();
        (api.create_error)(&mut abi::ErrorArguments { head, message: message.as_ptr(), code: abi::ERROR_INTERNAL })
    }
}
