//! A target: what takes a `gpu.module` to an object.

use std::path::PathBuf;

use gpu_opt_passes::Result;

use super::{GpuModule, Job, LlvmTarget, Lowering, Object, Serialized};

/// One validated target attribute. Its methods are called from many threads at once.
pub trait TargetAttr: Send + Sync {
    /// What messages and file names call it, such as `gfx942`.
    fn name(&self) -> String;

    /// The dialects of operations that only this kind of target can run, such as `rocdl` and `amdgpu`.
    fn dialects(&self) -> &[&str] {
        &[]
    }

    /// The passes that take a `gpu.module` to what [`TargetAttr::serialize_to_object`] accepts. They run on a
    /// `builtin.module` that holds only that `gpu.module`.
    fn lowering(&self) -> Lowering;

    /// Makes the bytes of the object.
    fn serialize_to_object(&self, module: &GpuModule<'_>, job: &Job<'_>) -> Result<Serialized>;

    /// Makes the `#gpu.object`: its format, its properties and its kernel table.
    fn create_object(&self, module: &GpuModule<'_>, serialized: Serialized, _job: &Job<'_>) -> Result<Object> {
        Ok(Object::new(module, serialized))
    }

    /// Itself, if it is an [`LlvmTarget`]. Only that can link bitcode, or have its kernels compiled one by one.
    #[doc(hidden)]
    fn as_llvm_target(&self) -> Option<&LlvmTarget> {
        None
    }

    /// Bytes that differ whenever anything but the module, the attribute, the lowering and the
    /// [`CodeOptions`](crate::CodeOptions) would make the object differ: linked files, tools and their versions. Without them, the target's objects are not cached.
    fn fingerprint(&self) -> Option<Vec<u8>> {
        None
    }

    /// The options that were given and have no effect on it, as the command spells them. One that no target of a
    /// compile uses gets a warning.
    fn unused_options(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// Whether its objects hold source positions, so that the cache must tell apart modules that have only moved.
    fn records_positions(&self) -> bool {
        false
    }

    /// The files that it has read, for a build system to watch.
    fn input_files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Loads what a job will soon need. This may be called early in a compile, on a thread that is idle.
    fn warm_up(&self, _job: &Job<'_>) {}
}
