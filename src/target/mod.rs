//! What a target is, and how to add one.
//!
//! A [`TargetKind`] is registered with the [`Compiler`](crate::Compiler) for a kind of target attribute, such as
//! `#rocdl.target`. It validates each such attribute into a [`TargetAttr`], which serializes modules.
//!
//! For a target that goes through LLVM, the `TargetAttr` is an [`LlvmTarget`], which is made of a [`Linker`], a
//! [`CodeGenerator`] and a [`Packager`]. Take one from [`Rocdl`] or [`Nvvm`], and replace the roles that differ.

mod attr;
mod component;
mod controls;
mod job;
mod kind;
mod llvm_target;
mod module;
mod object;
mod parameters;
mod roles;

pub use attr::TargetAttr;
pub use component::Component;
pub(crate) use controls::{Controls, LaneSyncs, Limit};
pub use gpu_opt_passes::runner::lowering::Lowering;
pub use job::Job;
pub(crate) use job::{Shared, Use};
pub use kind::TargetKind;
pub use llvm_target::LlvmTarget;
pub(crate) use llvm_target::{Fallback, OwnPasses, Profile};
pub use module::GpuModule;
pub use object::{Object, Property, Serialized, Signature};
pub use parameters::Parameters;
pub use roles::{CodeGenerator, Isa, Linker, Packager, Role};

pub use crate::llvm::LlvmModule;
// The built-in kinds are offered here, where a user looks for them. Nothing in this folder uses them.
pub use crate::vendors::{Nvvm, Rocdl};
