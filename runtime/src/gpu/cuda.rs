//! What is particular to NVIDIA's driver.

use std::ffi::{c_char, c_int, c_uint};
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use gpu_opt_objects::Kernel;
use gpu_opt_objects::kernarg::Dispatch;
use gpu_opt_objects::nvidia::{Chip, Variant};
use libloading::Library;

use super::api::{Api, Raw, Status, call, functions};
use super::vendor::{Vendor, error_name};
use crate::driver::{Launch, Properties};
use crate::{Backend, Error, Result, TensorMap};

functions!(Own {
    error_name(Status, *mut *const c_char) = ["cuGetErrorName"];
    attribute(*mut c_int, c_int, c_int) = ["cuDeviceGetAttribute"];
    retain_context(*mut Raw, c_int) = ["cuDevicePrimaryCtxRetain"];
    release_context(c_int) = ["cuDevicePrimaryCtxRelease_v2"];
    context(*mut Raw) = ["cuCtxGetCurrent"];
    set_context(Raw) = ["cuCtxSetCurrent"];
    copy(Raw, Raw, usize, Raw) = ["cuMemcpyAsync"];
    set_function_attribute(Raw, c_int, c_int) = ["cuFuncSetAttribute"];
});

// This came with CUDA 11.8, as did the chips that need it.
functions!(Clusters {
    launch(*const LaunchConfig, Raw, *mut Raw, *mut Raw) = ["cuLaunchKernelEx"];
});

// This came with CUDA 12.
functions!(TensorMaps {
    encode(*mut EncodedMap, c_int, u32, Raw, *const u64, *const u64, *const u32, *const u32, c_int, c_int, c_int, c_int) =
        ["cuTensorMapEncodeTiled"];
});

#[repr(C, align(128))]
pub(super) struct EncodedMap([u8; 128]);

const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const COMPUTE_CAPABILITY_MINOR: c_int = 76;
const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: c_int = 97;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: c_int = 8;
const NON_PORTABLE_CLUSTER_SIZE_ALLOWED: c_int = 14;
/// A kernel must ask before its clusters may have more blocks.
const PORTABLE_CLUSTER_SIZE: u32 = 8;
const CLUSTER_DIMENSION: c_int = 4;
/// A kernel must ask before its static and dynamic shared memory may pass this.
const DEFAULT_SHARED_MEMORY: u64 = 48 << 10;

#[repr(C)]
pub(super) struct LaunchConfig {
    grid: [c_uint; 3],
    block: [c_uint; 3],
    shared_memory: c_uint,
    stream: Raw,
    attributes: *const LaunchAttribute,
    attribute_count: c_uint,
}

#[repr(C, align(8))]
struct LaunchAttribute {
    id: c_int,
    padding: c_int,
    value: [c_uint; 16],
}

pub(super) struct Cuda {
    own: Own,
    clusters: Option<Clusters>,
    tensor_maps: Option<TensorMaps>,
    /// The device, and its primary context.
    attached: Option<(c_int, Raw)>,
    max_shared_memory: u64,
    max_cluster_size: u32,
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // SAFETY: the context was retained once, and every resource in it holds this alive.
        self.attached.map(|(device, _)| unsafe { (self.own.release_context.call)(device) });
    }
}

impl Vendor for Cuda {
    const BACKEND: Backend = Backend::Cuda;
    const COLUMN: usize = 0;
    const VARIABLE: &str = "GPU_OPT_CUDA_DRIVER";
    const PRODUCT: &str = "CUDA";
    const REMEDY: &str =
        "compile with an older toolkit, or to PTX with `--format=isa` for a chip that the driver knows";

    fn release(version: u32) -> (u32, u32) {
        (version / 1000, version % 1000 / 10)
    }

    fn libraries() -> Vec<PathBuf> {
        vec!["libcuda.so.1".into()]
    }

    unsafe fn load(library: &Library) -> Result<Self, libloading::Error> {
        // SAFETY: the caller's promise.
        let (own, clusters, tensor_maps) =
            unsafe { (Own::load(library, 0)?, Clusters::load(library, 0).ok(), TensorMaps::load(library, 0).ok()) };
        Ok(Self {
            own,
            clusters,
            tensor_maps,
            attached: None,
            max_shared_memory: DEFAULT_SHARED_MEMORY,
            max_cluster_size: 0,
        })
    }

    fn describe(&self, status: Status) -> String {
        let mut name = null();
        // SAFETY: the driver gives a static string, or leaves null.
        unsafe {
            (self.own.error_name.call)(status, &raw mut name);
            error_name(name, status)
        }
    }

    fn attach(&mut self, device: c_int, name: String) -> Result<Properties> {
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: the pointer is to a local of the type that the call writes.
            unsafe { call!(self, self.own.attribute, &raw mut value, which, device).map(|()| value.max(0) as u64) }
        };
        let sm = 10 * attribute(COMPUTE_CAPABILITY_MAJOR)? + attribute(COMPUTE_CAPABILITY_MINOR)?;
        self.max_shared_memory = attribute(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?.max(DEFAULT_SHARED_MEMORY);
        let mut context = 0;
        // SAFETY: as for the attributes.
        unsafe { call!(self, self.own.retain_context, &raw mut context, device)? };
        self.attached = Some((device, context));
        if self.clusters.is_some() {
            self.max_cluster_size = Chip::new(sm as u32, Variant::Portable).max_cluster_size();
        }
        Ok(Properties {
            name,
            target: format!("sm_{sm}"),
            max_block: [1024, 1024, 64],
            max_grid: [i32::MAX as u32, 65_535, 65_535],
            max_threads: u64::MAX,
            max_shared_memory: Some(self.max_shared_memory),
            max_cluster_size: self.max_cluster_size,
        })
    }

    fn own_place(&self) -> Raw {
        self.attached.map_or(0, |(_, context)| context)
    }

    fn current(&self) -> Result<Raw> {
        let mut context = 0;
        // SAFETY: the pointer is to a local of the type that the call writes.
        unsafe { call!(self, self.own.context, &raw mut context) }.map(|()| context)
    }

    fn set_current(&self, context: Raw) -> Result<()> {
        // SAFETY: the context is retained, or was current a moment ago, or is null.
        unsafe { call!(self, self.own.set_context, context) }
    }

    /// A kernel may name the size of its clusters itself, so each is allowed the largest.
    unsafe fn prepare_kernel(&self, function: Raw, _: &Kernel) -> Result<()> {
        if self.max_cluster_size > PORTABLE_CLUSTER_SIZE {
            // SAFETY: the caller's promise. If a partition of a GPU refuses, so will it a launch that needs this.
            unsafe { (self.own.set_function_attribute.call)(function, NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1) };
        }
        Ok(())
    }

    fn encode_tensor_map(&self, map: &TensorMap) -> Result<[u8; 128]> {
        let too_old = || Error::NoDriver(Self::BACKEND, "tensor maps need one for CUDA 12".into());
        let functions = self.tensor_maps.as_ref().ok_or_else(too_old)?;
        let mut encoded = EncodedMap([0; 128]);
        // The driver numbers each kind of size from 1, with 0 for none.
        let number = |bytes: u32, least: u32| (bytes / least).checked_ilog2().map_or(0, |log| log as c_int + 1);
        // It wants a list of strides even where there are none.
        let strides = [&map.strides[..], &[0]].concat();
        // SAFETY: the map has been checked, so each list is as long as its rank requires.
        unsafe {
            call!(
                self,
                functions.encode,
                &raw mut encoded,
                map.element as c_int,
                map.sizes.len() as u32,
                map.address as Raw,
                map.sizes.as_ptr(),
                strides.as_ptr(),
                map.tile.as_ptr(),
                map.steps.as_ptr(),
                number(map.interleave, 16),
                number(map.swizzle, 32),
                number(map.l2_promotion, 64),
                map.fills_with_nan.into()
            )?;
        }
        Ok(encoded.0)
    }

    unsafe fn copy(&self, stream: Raw, to: Raw, from: Raw, size: usize) -> Result<()> {
        // SAFETY: the caller's promise. Addresses are unified, so the driver knows which side each is on.
        unsafe { call!(self, self.own.copy, to, from, size, stream) }
    }

    unsafe fn launch(&self, api: &Api, stream: Raw, function: Raw, launch: Launch<'_>) -> Result<()> {
        let Launch { kernel, layout, dispatch, mut segment } = launch;
        // PTX does not say how much static shared memory it has.
        let fixed_shared = kernel.shared_memory();
        // The driver places each argument itself, which is right even for PTX, whose offsets it has yet to decide.
        let start = segment.as_mut_ptr().expose_provenance();
        let mut pointers: Vec<Raw> =
            layout.parameters().unwrap_or_default().iter().map(|it| start + it.offset as usize).collect();
        let pointers = if pointers.is_empty() { null_mut() } else { pointers.as_mut_ptr() };
        let Dispatch { grid, block, dynamic_shared_memory: shared_memory, .. } = *dispatch;
        // SAFETY: the caller's promise, and each pointer is to as many bytes as the kernel's table gives its argument.
        unsafe {
            if shared_memory > 0
                && fixed_shared.unwrap_or(DEFAULT_SHARED_MEMORY) + u64::from(shared_memory) > DEFAULT_SHARED_MEMORY
            {
                // The most there is, so that launches from other threads cannot lower it in between.
                let most = fixed_shared.map_or(shared_memory.into(), |fixed| self.max_shared_memory - fixed);
                call!(self, self.own.set_function_attribute, function, MAX_DYNAMIC_SHARED_SIZE_BYTES, most as c_int)?;
            }
            let Some((cluster, clusters)) = dispatch.cluster.zip(self.clusters.as_ref()) else {
                let [gx, gy, gz] = grid;
                let [bx, by, bz] = block;
                return call!(
                    self,
                    api.launch,
                    function,
                    gx,
                    gy,
                    gz,
                    bx,
                    by,
                    bz,
                    shared_memory,
                    stream,
                    pointers,
                    null_mut()
                );
            };
            let mut attribute = LaunchAttribute { id: CLUSTER_DIMENSION, padding: 0, value: [0; 16] };
            attribute.value[..3].copy_from_slice(&cluster);
            let config = LaunchConfig {
                grid,
                block,
                shared_memory,
                stream,
                attributes: &raw const attribute,
                attribute_count: 1,
            };
            call!(self, clusters.launch, &raw const config, function, pointers, null_mut())
        }
    }
}
