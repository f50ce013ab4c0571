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
pub mod target;
mod vendors;

pub use api::{Compiler, Function, Output, Program, Session, device_diagnostic};
pub use cache::{Cache, CacheStats};
pub use driver::Pipeline;
pub use gpu_opt_objects as objects;
pub use gpu_opt_objects::Promise;
pub use gpu_opt_passes::{Diagnostic, Error, Kind, Location, Note, Result, Severity};
pub use gpu_opt_runtime as runtime;
pub use gpu_opt_tensors::{Plan, PlannedLaunch};
pub use link::Link;
pub use melior;
pub use options::{CodeOptions, DeviceLibs, FpContract, Options, Payload, ProgramForm, Progress, ToolOptions};
#[doc(hidden)]
pub use options::{Setting, Takes};
pub use report::render::render;
pub use report::{Diff, Report, ReportEntry};
pub use source::{MAX_NESTING, Source};
pub use support::input::MAX_INPUT_SIZE;
pub use target::Object;

/// The manual's Rust examples are tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
#[doc = include_str!("../docs/running.md")]
struct Manual;
