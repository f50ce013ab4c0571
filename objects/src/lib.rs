//! Reads AMD and NVIDIA code objects, estimates their occupancy, and packs their kernels' arguments.
//!
//! ```
//! use gpu_opt_objects::kernarg::{Dispatch, Layout, Value};
//!
//! # let file = b".version 8.0 .target sm_80 .entry fill(.param .u64 out, .param .f32 value) { ret; }";
//! let images = gpu_opt_objects::unpack(file)?;
//! let image = gpu_opt_objects::best_for("sm_90", &images)?;
//! let layout = Layout::of(&image.contents, "fill")?;
//! let dispatch = Dispatch::new([4, 1, 1], [256, 1, 1]);
//! let arguments = layout.pack(&[Value::pointer(0x7f00_0000), 1.5_f32.into()], &dispatch)?;
//! assert_eq!(arguments[8..], 1.5_f32.to_le_bytes());
//! # Ok::<(), gpu_opt_objects::Error>(())
//! ```
//!
//! Needs no LLVM, no driver and no file system. Every input may be malformed: readers return an [`Error`] that
//! names the structure and its offset, keep within the [`limits`], and report an absent field as `None`.

#![forbid(unsafe_code)]

pub mod amd;
mod bundling;
mod bytes;
mod code_object;
mod compression;
#[doc(hidden)]
pub mod cpu;
mod driver_versions;
mod elf;
mod error;
pub mod float;
#[doc(hidden)]
pub mod interface;
pub mod kernarg;
mod kernel;
pub mod limits;
pub mod nvidia;
mod occupancy;
mod origin;
mod promise;
mod selection;
pub mod signature;
mod unpack;

pub use bundling::{Bundle, bundle};
pub use code_object::{CodeObject, Format};
pub use error::Error;
pub use kernel::{Argument, GridBounds, Kernel, Metadata};
pub use occupancy::{Limiter, Occupancy};
pub use origin::{ArgumentSource, Field, Memref};
pub use promise::Promise;
pub use selection::{best_for, best_where};
pub use unpack::{Image, is_object, unpack};
