//! Tensor maps, for kernels that copy with TMA.

use gpu_opt::runtime::call::{Argument, Place};
use gpu_opt::runtime::{DeviceMap, Error};

use crate::arguments::{GPU_OPT_DEVICE_ARRAY, GPU_OPT_TENSOR_MAP, GpuOptArgument};
use crate::devices::GpuOptDevice;
use crate::failure::note_of_device;
use crate::text::list;

/// How a kernel's copy engine finds the tiles of an array.
pub struct GpuOptTensorMap(DeviceMap);

impl GpuOptTensorMap {
    pub(crate) fn argument(&self) -> Argument {
        self.0.argument()
    }
}

/// The map that copies `array`, which is on the device, in boxes of the sizes `tile`: one for each dimension, outermost
/// first. `swizzle` is 0, 32, 64 or 128 bytes. Null if that breaks a rule of the driver's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_opt_tensor_map_new(
    device: &GpuOptDevice,
    array: GpuOptArgument,
    tile: *const u32,
    swizzle: u32,
) -> Option<Box<GpuOptTensorMap>> {
    let place = if array.kind == GPU_OPT_DEVICE_ARRAY { Place::Device } else { Place::Host };
    // SAFETY: the caller passes an array, and a size for each of its dimensions.
    let (view, tile) = unsafe { (array.read_array(place), list(tile, array.size)) };
    let map = view.map_err(Error::Invalid).and_then(|view| device.device.tensor_map(&view, tile, swizzle));
    note_of_device(map, None).map(|map| Box::new(GpuOptTensorMap(map)))
}

/// Frees a tensor map. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_tensor_map_free(map: Option<Box<GpuOptTensorMap>>) {
    drop(map);
}

/// A tensor map as an argument, whether its parameter holds it or points to it.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_tensor_map(map: *const GpuOptTensorMap) -> GpuOptArgument {
    GpuOptArgument { data: map.cast_mut().cast(), ..GpuOptArgument::of_kind(GPU_OPT_TENSOR_MAP) }
}
