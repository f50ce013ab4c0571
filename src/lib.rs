//! Compiles MLIR with GPU kernels to AMD and NVIDIA objects.
//!
//! ```
//! use gpu_opt::{Compiler, Options, Source};
//!
//! let source = Source::new("fill.mlir", "
//!     gpu.module @kernels {
//!       gpu.func @fill(%out: memref<256xf32>, %value: f32) kernel {
//!         %i = gpu.thread_id x
//!         memref.store %value, %out[%i] : memref<256xf32>
//!         gpu.return
//!       }
//!     }");
//! let output = Compiler::new(Options::new().target("gfx942")).compile(&source)?;
//! let kernel = &output.objects[0].kernels()[0];
//! assert_eq!((kernel.name.as_str(), kernel.wavefront_size), ("fill", Some(64)));
//! # Ok::<(), gpu_opt::Error>(())
//! ```
//!
//! The library never prints, exits or panics on input. To add a target, see [`target`].

// The commands use the library by its name, as any other program does.
#[cfg(feature = "commands")]
extern crate self as gpu_opt;

mod api;
mod bitcode;
mod cache;
#[cfg(feature = "commands")]
#[doc(hidden)]
pub mod cli;
mod codegen;
mod driver;
mod link;
mod llvm;
#[doc(hidden)]
pub mod mends;
mod options;
mod report;
mod source;
mod support;
mod targets;

pub use api::{Compiler, Output, Program, Session, device_diagnostic};
pub use cache::{Cache, CacheStats};
pub use driver::Pipeline;
pub use gpu_opt_objects as objects;
pub use gpu_opt_objects::Promise;
pub use gpu_opt_passes::{Diagnostic, Error, Kind, Location, Note, Result, Severity};
pub use gpu_opt_runtime as runtime;
pub use link::Link;
pub use melior;
pub use options::{CodeOptions, DeviceLibs, FpContract, Options, Payload, ProgramForm, Progress, ToolOptions};
pub use report::render::render;
pub use report::{Diff, Report, ReportEntry};
pub use source::{MAX_NESTING, Source};
pub use support::input::MAX_INPUT_SIZE;
pub use target::{Component, Object};

// This is declared here, and has no `mod.rs`, because it also offers what is built on its traits.
pub mod target {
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
    mod steps;

    pub use attr::TargetAttr;
    pub use component::Component;
    pub(crate) use controls::{Controls, Limit};
    pub use gpu_opt_passes::lowering::Lowering;
    pub use job::Job;
    pub(crate) use job::{Shared, Use};
    pub use kind::TargetKind;
    pub use llvm_target::LlvmTarget;
    pub(crate) use llvm_target::{Fallback, OwnPasses, Profile};
    pub use module::GpuModule;
    pub use object::{Object, Property, Serialized, Signature};
    pub use parameters::Parameters;
    pub use roles::{CodeGenerator, Isa, Linker, Packager, Role};
    pub use steps::Steps;

    pub use crate::codegen::serialize;
    pub use crate::llvm::LlvmModule;
    pub use crate::targets::{Nvvm, Rocdl};
}

/// The manual's Rust examples are tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Manual;
