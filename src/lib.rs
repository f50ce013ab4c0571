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

mod cache;
mod compiler;
mod cpu;
mod diagnostics;
mod driver;
mod flow;
mod input;
mod inspect;
mod link;
mod llvm;
mod nvvm;
mod options;
mod os;
mod pool;
mod render;
mod report;
mod rocdl;
mod session;
mod source;
pub mod target;
mod timing;
mod toolkit;

pub use cache::{Cache, CacheStats};
pub use compiler::{Compiler, Output};
pub use driver::Pipeline;
pub use gpu_opt_objects as objects;
pub use gpu_opt_passes::{Diagnostic, Error, Kind, Location, Note, Result, Severity};
pub use gpu_opt_runtime as runtime;
pub use input::MAX_INPUT_SIZE;
pub use link::Link;
pub use melior;
pub use options::{DeviceLibs, Options, Payload, ProgramForm, Progress};
pub use render::render;
pub use report::{Diff, Report, ReportEntry};
pub use session::{Program, Session};
pub use source::{MAX_NESTING, Source};
pub use target::Object;
pub use toolkit::Component;

/// The manual's Rust examples are tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Manual;
