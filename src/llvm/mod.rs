//! Safe handles for LLVM and lld. Knows no vendor's conventions, and holds no policy.

#![allow(unsafe_code)]

mod build;
mod edit;
mod ffi;
mod lld;
mod machine;
mod module;
mod value;

pub(crate) use build::Builder;
pub(crate) use edit::BasicBlock;
pub(crate) use lld::link_shared;
pub(crate) use llvm_sys::{LLVMIntPredicate as Predicate, LLVMOpcode as Opcode};
pub(crate) use machine::{BackEnd, FileKind, Machine, MachineSpec, Machines, canonical_amd_chip};
pub use module::LlvmModule;
pub(crate) use module::{Failure, LazyModule};
pub(crate) use value::{FastMath, Global, Instruction, Type, Value};
