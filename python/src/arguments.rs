//! Turns Python's values into the runtime's arguments. What each parameter takes, the signature alone decides.

use gpu_opt::runtime::call::{Argument, Parameter, Place, Scalar, Signature, Type};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyComplex, PyFloat, PyInt, PyList, PyTuple};

use crate::buffer::Buffer;
use crate::device::{Device, Queue};
use crate::errors::{Unfit, on_device, type_name};
use crate::exchange::Exchange;
use crate::tensor_map::TensorMap;
use crate::{dlpack, numpy};

/// No vector has more dimensions. A list may hold itself.
const MAX_DEPTH: usize = 32;

/// One call's arguments, and the stream that it works on.
pub struct Arguments<'a> {
    pub list: Vec<Argument>,
    /// What keeps their memory allocated, besides the values that were given.
    pub owners: Vec<Owner>,
    pub queue: Queue<'a>,
    pub framework: Framework,
}

pub type Owner = Box<dyn Send + Sync>;

/// The library whose tensors on the device are among the arguments.
#[derive(Clone, Copy, Default)]
pub struct Framework {
    /// Its current stream.
    pub stream: Option<usize>,
    pub exchange: Option<Exchange>,
    pub is_torch: bool,
}

struct Reader<'a> {
    device: &'a Device,
    /// The one that the user has named.
    stream: Option<usize>,
    owners: Vec<Owner>,
    framework: Framework,
}

impl<'a> Arguments<'a> {
    /// `stream` is the one that the user has named. With none, it is the current one of a framework whose tensors are
    /// given, or else one of our own.
    pub fn read(
        signature: &Signature,
        given: &Bound<'_, PyTuple>,
        device: &'a Device,
        stream: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        signature.check_count(given.len()).map_err(|error| on_device(error.into()))?;
        let stream = stream.map(Device::handle_of).transpose()?;
        let mut reader = Reader { device, stream, owners: Vec::new(), framework: Framework::default() };
        let blame = |position| move |unfit: Unfit| unfit.into_error(|why| signature.blame(position, why));
        let mut list = Vec::with_capacity(given.len());
        // A tensor that comes through `__dlpack__` must be told the stream, which a later argument may decide.
        let mut waiting = Vec::new();
        for (position, (parameter, value)) in signature.parameters().iter().zip(given.iter_borrowed()).enumerate() {
            let argument = reader.convert(parameter, &value).map_err(blame(position))?;
            waiting.extend(argument.is_none().then_some(position));
            list.push(argument.unwrap_or(Argument::Null));
        }
        let Reader { mut owners, framework, .. } = reader;
        let queue = match stream.or(framework.stream) {
            Some(handle) => device.foreign_queue(handle)?,
            None => device.own_queue(given.py())?,
        };
        for position in waiting {
            let (array, capsule) = dlpack::import(&given.get_item(position)?, &queue).map_err(blame(position))?;
            owners.push(Box::new(capsule));
            list[position] = array.into();
        }
        Ok(Self { list, owners, queue, framework })
    }
}

impl Reader<'_> {
    /// `None` for a tensor that must come through `__dlpack__`.
    fn convert(&mut self, parameter: &Parameter, value: &Bound<'_, PyAny>) -> Result<Option<Argument>, Unfit> {
        if let Some(number) = plain_number(value) {
            return number.map(Some);
        }
        if let Ok(buffer) = value.cast::<Buffer>() {
            return Ok(Some(buffer.get().array_for(self.device)?.into()));
        }
        if parameter.array_type().is_some() {
            if let Some(exchange) = Exchange::of(value)? {
                return self.through_exchange(exchange, value);
            }
            if numpy::is_array(value)? {
                return Ok(Some(numpy::array_of(value)?.into()));
            }
            if dlpack::is_offered_by(value)? {
                self.ask_for_stream(value)?;
                return Ok(None);
            }
        }
        if let Ok(map) = value.cast::<TensorMap>() {
            return map.get().argument_for(self.device).map(Some);
        }
        by_value(parameter.ty(), value, 0).map(Some)
    }

    fn through_exchange(&mut self, exchange: Exchange, value: &Bound<'_, PyAny>) -> Result<Option<Argument>, Unfit> {
        let (array, owner) = exchange.import(value, self.device)?;
        if array.place == Place::Device {
            let current = match self.framework {
                Framework { stream: Some(stream), exchange: Some(known), .. } if known == exchange => stream,
                _ => exchange.current_stream(value.py(), self.device)?,
            };
            if self.framework.stream.is_none() {
                self.framework =
                    Framework { stream: Some(current), exchange: Some(exchange), is_torch: exchange.is_torch };
            }
            // The producer must order its work before that on another stream.
            if self.stream.or(self.framework.stream) != Some(current) {
                return Ok(None);
            }
        }
        self.owners.extend(owner);
        Ok(Some(array.into()))
    }

    /// The package knows the current streams of some libraries that lack the exchange API.
    fn ask_for_stream(&mut self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        if self.framework.stream.is_none() && self.device.is_gpu() {
            let found = value.py().import("gpu_opt._frameworks")?.call_method1("current_stream", (value,))?;
            (self.framework.stream, self.framework.is_torch) = found.extract()?;
        }
        Ok(())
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

/// Something that is no array.
pub fn constant(ty: &Type, value: &Bound<'_, PyAny>) -> Result<Argument, Unfit> {
    by_value(ty, value, 0)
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
