//! Safe handles for MLIR, and the one place that works around melior.
//!
//! An [`Ir`] holds a tree of operations. [`Op`], [`Value`] and the rest borrow from it, so they cannot outlive
//! anything that frees operations: erasing only unlinks, and running upstream's passes needs `&mut Ir`.

#![allow(unsafe_code)]

mod affine;
mod attribute;
pub mod cancellation;
mod context;
mod engine;
pub mod ffi;
mod foreign;
mod guard;
mod ir;
pub mod lockstep;
mod op;
mod pass_manager;
mod payloads;
mod printing;
mod types;

pub use affine::AffineExpr;
pub use attribute::{Attribute, AttributeExt, Attributes, quote};
pub use context::Context;
pub use engine::{Engine, LIBRARY_FOLDER};
pub use foreign::{bytecode_of, external_pass};
pub use guard::{Crash, FaultHandlers, catch_panic, guard};
pub use ir::{Ir, NewOp, NewRegion};
pub(crate) use op::fold_to_integer;
pub use op::{Effect, Op, Value, ValueExt};
pub use pass_manager::{Nesting, expand_upstream, is_upstream_pass, print_upstream_passes, register_passes};
pub use printing::{Dumps, PrintOptions};
pub use types::{DYNAMIC, Type, TypeExt, Types};
