//! Calls of a host function.

#![allow(unsafe_code)]

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use gpu_opt::runtime::call::{Argument, Calling, DeviceArray, Dtype, Returned};
use gpu_opt::{Kind, Source};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyTuple};

use crate::arguments::{Arguments, Framework};
use crate::buffer::Buffer;
use crate::described::describe_parameters;
use crate::device::Device;
use crate::errors::{raise, usage};
use crate::process::{Compiling, flush_prints};
use crate::program::Program;
use crate::{export, numpy};

/// A host function on a device. Call it with the arguments of its source.
#[pyclass(frozen, module = "gpu_opt")]
pub struct Function {
    pub function: gpu_opt::Function,
    pub source: Arc<Source>,
    pub device: Py<Device>,
}

fn number<'py>(py: Python<'py>, value: &Argument) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Argument::Integer(integer) => integer.into_bound_py_any(py),
        Argument::Typed(Dtype::Bool, bytes) => (bytes[0] != 0).into_bound_py_any(py),
        Argument::Typed(Dtype::Float(format), bytes) => format.decode(bytes).into_bound_py_any(py),
        Argument::Typed(Dtype::Complex(part), bytes) => {
            let (real, imaginary) = bytes.split_at(part.size());
            PyComplex::from_doubles(py, part.decode(real), part.decode(imaginary)).into_bound_py_any(py)
        }
        Argument::Typed(dtype, bytes) => dtype.integer(bytes).into_bound_py_any(py),
        Argument::Bytes(bytes) => bytes.into_bound_py_any(py),
        _ => Ok(py.None().into_bound(py)),
    }
}

impl Function {
    /// A tensor of torch's if that is whose were given, and otherwise a `Buffer`.
    fn on_device<'py>(&self, py: Python<'py>, array: DeviceArray, framework: Framework) -> PyResult<Bound<'py, PyAny>> {
        let device = self.device.get();
        match framework {
            Framework { is_torch: true, exchange: Some(exchange), .. } => {
                exchange.adopt(py, export::versioned(&array, device)?)
            }
            Framework { is_torch: true, .. } => {
                py.import("torch")?.call_method1("from_dlpack", (export::capsule(py, &array, device, false)?,))
            }
            _ => {
                let buffer = Buffer { owned: array, device: self.device.clone_ref(py) };
                py.import("gpu_opt._buffer")?.call_method1("Buffer", (buffer,))
            }
        }
    }
}

#[pymethods]
impl Function {
    /// The first of a program's compiles all its host code.
    #[new]
    fn new(py: Python<'_>, program: &Program, name: &str) -> PyResult<Self> {
        let compiling = Compiling::start(py);
        let function = py.detach(|| {
            let _compiling = compiling;
            program.program.function(name)
        });
        let function = function.map_err(|error| raise(error.diagnostics(), Some(&program.source)))?;
        Ok(Self { function, source: program.source.clone(), device: program.device.clone_ref(py) })
    }

    /// Its name in the source.
    #[getter]
    fn name(&self) -> &str {
        self.function.prototype().signature().name()
    }

    #[pyo3(signature = (*arguments, stream = None))]
    fn __call__<'py>(
        &self,
        arguments: &Bound<'py, PyTuple>,
        stream: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = arguments.py();
        let device = self.device.get();
        let given = arguments;
        let Arguments { list, owners, queue, framework } =
            Arguments::read(self.function.prototype().signature(), given, device, stream)?;
        // A framework's allocator serves only its current stream.
        let exchange = framework.exchange.filter(|_| queue.stream.as_raw() == framework.stream && framework.is_torch);
        let interruption = OnceLock::new();
        let outcome = py.detach(|| {
            let is_interrupted =
                || Python::attach(|py| py.check_signals().map_err(|error| interruption.set(error)).is_err());
            let allocator = exchange.map(|exchange| move |size| exchange.allocate(device, size));
            let mut calling = Calling::default();
            calling.stream = (!queue.is_own).then_some(&*queue.stream);
            calling.allocator = allocator.as_ref().map(|allocate| allocate as _);
            calling.is_interrupted = Some(&is_interrupted);
            // SAFETY: the call's own values, and the owners, keep the arrays, and the user has asked to run their code.
            unsafe { self.function.call_with(&list, calling) }
        });
        flush_prints();
        device.has_pending_work.fetch_or(!queue.is_own, Ordering::Relaxed);
        if let Some(interruption) = interruption.into_inner() {
            device.abandon((owners, given.clone().unbind()));
            return Err(interruption);
        }
        let returned = outcome.map_err(|error| match error.diagnostics() {
            [only] if only.kind == Kind::Input && only.location.is_none() => usage(&only.message),
            diagnostics => raise(diagnostics, Some(&self.source)),
        })?;
        let convert = |result| match result {
            Returned::Value(value) => number(py, &value),
            Returned::Host(array) => numpy::array_from(py, &array),
            Returned::Device(array) => self.on_device(py, array, framework),
        };
        let mut results = returned.into_iter().map(convert).collect::<PyResult<Vec<_>>>()?;
        if results.len() > 1 {
            PyTuple::new(py, results)?.into_bound_py_any(py)
        } else {
            results.pop().into_bound_py_any(py)
        }
    }

    /// Its parameters and its results, as JSON.
    fn _describe(&self) -> String {
        let prototype = self.function.prototype();
        describe_parameters(prototype.signature().parameters(), prototype.results())
    }

    #[getter]
    fn _device(&self) -> &Py<Device> {
        &self.device
    }

    fn __repr__(&self) -> String {
        self.function.prototype().to_string()
    }
}
