//! Tensor maps, for kernels that copy with TMA.

use gpu_opt::runtime::DeviceMap;
use gpu_opt::runtime::call::{Argument, Array};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::buffer::Buffer;
use crate::device::Device;
use crate::errors::{Unfit, on_device, type_name};
use crate::{dlpack, numpy};

/// How a kernel's copy engine finds the tiles of an array. `Device.tensor_map` makes one, and it keeps its array alive.
#[pyclass(frozen, module = "gpu_opt")]
pub struct TensorMap {
    map: DeviceMap,
    _array: Py<PyAny>,
    device: Py<Device>,
}

/// A view of `value`, and what keeps its memory.
fn array_on(device: &Device, value: &Bound<'_, PyAny>) -> Result<(Array, Py<PyAny>), Unfit> {
    if let Ok(buffer) = value.cast::<Buffer>() {
        Ok((buffer.get().array_for(device)?, value.clone().unbind()))
    } else if numpy::is_array(value)? {
        Ok((numpy::array_of(value)?, value.clone().unbind()))
    } else if dlpack::is_offered_by(value)? {
        dlpack::import(value, &device.own_queue(value.py())?)
    } else {
        Err(format!("it cannot be of type `{}`", type_name(value)).into())
    }
}

impl TensorMap {
    pub fn argument_for(&self, device: &Device) -> Result<Argument, Unfit> {
        if !std::ptr::eq(self.device.get(), device) {
            return Err("it is a tensor map of another `Device`".to_owned().into());
        }
        Ok(self.map.argument())
    }
}

#[pymethods]
impl TensorMap {
    #[new]
    fn new(device: Py<Device>, array: &Bound<'_, PyAny>, tile: Vec<u32>, swizzle: u32) -> PyResult<Self> {
        let blame = |why| gpu_opt::objects::Error::Arguments(format!("the array of a tensor map: {why}"));
        let (view, _array) = array_on(device.get(), array).map_err(|unfit| unfit.into_error(blame))?;
        let map = array.py().detach(|| device.get().device.tensor_map(&view, &tile, swizzle)).map_err(on_device)?;
        Ok(Self { map, _array, device })
    }

    /// The 128 bytes that the driver has made of it.
    fn __bytes__<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, self.map.bytes())
    }
}
