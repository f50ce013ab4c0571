//! What a target is, and how to add one.
//!
//! A [`TargetKind`] is registered with the [`Compiler`](crate::Compiler) for a kind of target attribute, such as
//! `#rocdl.target`. It validates each such attribute into a [`TargetAttr`], which serializes modules. A target that
//! goes through LLVM can reuse the built-in flow and replace any one of its [`Steps`].

mod job;
mod module;
mod object;
mod parameters;
pub(crate) mod registry;

use std::path::PathBuf;

pub use gpu_opt_passes::lowering::Lowering;
pub use job::Job;
pub(crate) use job::{LOCATING_FILE, Shared, Use};
pub use module::GpuModule;
pub use object::{Object, Property, Serialized, Signature};
pub use parameters::Parameters;

pub use crate::flow::{Isa, LlvmTarget, Steps, serialize};
pub use crate::llvm::LlvmModule;
pub use crate::nvvm::Nvvm;
pub use crate::rocdl::Rocdl;
use crate::{Component, Diagnostic, Kind, Options, Result};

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

    /// Its steps, if it goes through LLVM. With them it can [link bitcode](crate::Compiler::link) too.
    fn steps(&self) -> Option<&dyn Steps> {
        None
    }

    /// Bytes that differ whenever anything but the module, the attribute and the lowering would make the object
    /// differ: linked files, tools and their versions. Without them, the target's objects are not cached.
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

    /// Loads what a job will soon need. This is called beside a lone job, if a thread is idle.
    fn warm_up(&self, _job: &Job<'_>) {}
}

/// A warning for each option that none of `targets` uses.
pub(crate) fn unused_option_warnings<'a>(targets: impl Iterator<Item = &'a dyn TargetAttr> + Clone) -> Vec<Diagnostic> {
    let names: Vec<_> = targets.clone().map(TargetAttr::name).collect();
    let mut unused = targets.clone().next().map_or(Vec::new(), TargetAttr::unused_options);
    unused.retain(|option| targets.clone().all(|target| target.unused_options().contains(option)));
    let warn = |option| Diagnostic::warning(Kind::Usage, format!("`{option}` has no effect on {}", names.join(" or ")));
    unused.into_iter().map(warn).collect()
}

/// A kind of target attribute. Kinds that were registered later are asked first.
pub trait TargetKind: Send + Sync {
    /// Validates an attribute, or returns `None` to leave it to another kind.
    fn resolve(&self, attribute: &Parameters<'_>, options: &Options) -> Result<Option<Box<dyn TargetAttr>>>;

    /// The text of the attribute that `--target=name` stands for, if the name looks like one of this kind's.
    fn attribute_for(&self, _name: &str, _options: &Options) -> Option<String> {
        None
    }

    /// The names that `--target` takes.
    fn names(&self) -> Vec<String> {
        Vec::new()
    }

    /// The dialects that its targets have in [`TargetAttr::dialects`]. Other targets refuse operations of these.
    fn dialects(&self) -> &[&str] {
        &[]
    }

    /// The parts of its toolkit, for `gpu-opt doctor`.
    fn components(&self, _options: &Options) -> Vec<Component> {
        Vec::new()
    }

    /// The pipeline text to run in place of the pass or pipeline `name`, in a pipeline that serializes.
    fn replace_pass(&self, _name: &str, _options: &str) -> Result<Option<String>> {
        Ok(None)
    }
}
