//! Turns Python's values into the runtime's arguments. What each parameter takes, the signature alone decides.

use gpu_opt::runtime::call::{Argument, Parameter, Scalar, Signature, Type};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyComplex, PyFloat, PyInt, PyList, PyTuple};

use crate::buffer::Buffer;
use crate::device::Queue;
use crate::errors::{Unfit, on_device, type_name};
use crate::{dlpack, numpy};

/// No vector has more dimensions. A list may hold itself.
const MAX_DEPTH: usize = 32;

/// One call's arguments.
pub struct Arguments {
    pub list: Vec<Argument>,
    /// What keeps their memory allocated.
    pub owners: Vec<Py<PyAny>>,
}

impl Arguments {
    /// `given` are to be used on `queue`.
    pub fn read(signature: &Signature, given: &Bound<'_, PyTuple>, queue: &Queue<'_>) -> PyResult<Self> {
        signature.check_count(given.len()).map_err(|error| on_device(error.into()))?;
        let mut arguments = Self { list: Vec::with_capacity(given.len()), owners: Vec::new() };
        for (position, (parameter, value)) in signature.parameters().iter().zip(given).enumerate() {
            let argument = arguments.convert(parameter, &value, queue);
            let argument = argument.map_err(|unfit| unfit.into_error(|why| signature.blame(position, why)))?;
            arguments.list.push(argument);
        }
        Ok(arguments)
    }

    fn convert(
        &mut self,
        parameter: &Parameter,
        value: &Bound<'_, PyAny>,
        queue: &Queue<'_>,
    ) -> Result<Argument, Unfit> {
        if let Some(number) = plain_number(value) {
            return number;
        }
        if let Ok(buffer) = value.cast::<Buffer>() {
            self.owners.push(value.clone().unbind());
            return Ok(buffer.get().array_for(queue)?.into());
        }
        if parameter.array_type().is_some() {
            if numpy::is_array(value)? {
                self.owners.push(value.clone().unbind());
                return Ok(numpy::array_of(value)?.into());
            }
            if dlpack::is_offered_by(value)? {
                let (array, capsule) = dlpack::import(value, queue)?;
                self.owners.push(capsule);
                return Ok(array.into());
            }
        }
        by_value(parameter.ty(), value, 0)
    }
}

/// The commonest values, which are known at once.
fn plain_number(value: &Bound<'_, PyAny>) -> Option<Result<Argument, Unfit>> {
    if let Ok(float) = value.cast_exact::<PyFloat>() {
        return Some(Ok(Argument::Float(float.value())));
    }
    value.is_instance_of::<PyInt>().then(|| integer(value))
}

fn integer(value: &Bound<'_, PyAny>) -> Result<Argument, Unfit> {
    if let Ok(small) = value.extract::<i64>() {
        return Ok(Argument::Integer(small.into()));
    }
    if let Ok(large) = value.extract::<i128>() {
        return Ok(Argument::Integer(large));
    }
    // Only a float can hold it, if anything can.
    value.extract().map(Argument::Float).map_err(|_| "it is too large for any type".to_owned().into())
}

fn by_value(ty: &Type, value: &Bound<'_, PyAny>, depth: usize) -> Result<Argument, Unfit> {
    if let Some(number) = plain_number(value) {
        return number;
    }
    if value.is_none() {
        return Ok(Argument::Null);
    }
    if value.is_instance_of::<PyBytes>() || value.is_instance_of::<PyByteArray>() {
        return Ok(Argument::Bytes(value.extract()?));
    }
    if numpy::is_scalar(value)? {
        return numpy_scalar(ty, value);
    }
    let is_array = numpy::is_array(value)?;
    if is_array && value.getattr("ndim")?.eq(0)? && depth < MAX_DEPTH {
        return by_value(ty, &value.get_item(())?, depth + 1);
    }
    if is_array && !matches!(ty, Type::Vector(..)) {
        return Err("it is passed by value, and cannot be an array".to_owned().into());
    }
    if (is_array || value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>()) && depth < MAX_DEPTH {
        let elements = value.try_iter()?.map(|element| by_value(ty, &element?, depth + 1));
        return Ok(Argument::List(elements.collect::<Result<_, _>>()?));
    }
    other_number(value)
}

/// It counts as its bits where those are what the parameter takes, as `np.uint16` for a bf16, and otherwise as its value.
fn numpy_scalar(ty: &Type, value: &Bound<'_, PyAny>) -> Result<Argument, Unfit> {
    let dtype = numpy::dtype_of(&value.getattr("dtype")?)?;
    let bytes = || value.call_method0("tobytes")?.extract();
    match ty {
        Type::Scalar(scalar @ Scalar::Float(_)) | Type::Vector(_, scalar @ Scalar::Float(_)) if scalar.takes(dtype) => {
            Ok(Argument::Typed(dtype, bytes()?))
        }
        Type::Unknown => Ok(Argument::Typed(dtype, bytes()?)),
        _ if numpy::is_structure(value)? => Ok(Argument::Bytes(bytes()?)),
        _ => other_number(&value.call_method0("item")?),
    }
}

/// Anything that Python's `numbers` counts as one.
fn other_number(value: &Bound<'_, PyAny>) -> Result<Argument, Unfit> {
    let numbers = value.py().import("numbers")?;
    if value.is_instance(&numbers.getattr("Integral")?)? {
        integer(value)
    } else if value.is_instance(&numbers.getattr("Real")?)? {
        Ok(Argument::Float(value.extract()?))
    } else if let Ok(complex) = value.cast::<PyComplex>() {
        Ok(Argument::Complex(complex.real(), complex.imag()))
    } else {
        Err(format!("it cannot be of type `{}`", type_name(value)).into())
    }
}
