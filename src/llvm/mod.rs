//! Safe handles for LLVM and lld. Knows no vendor's conventions, and holds no policy.

#![allow(unsafe_code)]

mod build;
mod edit;
mod emitter;
mod facts;
mod failure;
mod ffi;
mod lld;
mod machine;
mod machines;
mod module;
mod offsets;
mod references;
mod sites;
mod value;

pub(crate) use build::Builder;
pub(crate) use edit::BasicBlock;
pub(crate) use emitter::{EmitPlan, FileKind};
pub(crate) use facts::Parameter;
pub(crate) use failure::{Complaint, Failure, gist};
pub(crate) use lld::link_shared;
pub(crate) use llvm_sys::{LLVMIntPredicate as Predicate, LLVMOpcode as Opcode};
pub(crate) use machine::{BackEnd, Machine, MachineSpec, canonical_amd_chip};
pub(crate) use machines::Machines;
pub use module::LlvmModule;
pub(crate) use module::{LazyModule, LineTables};
pub(crate) use references::{References, WORKGROUP};
pub(crate) use sites::{Site, readable};
pub(crate) use value::{FastMath, Global, Instruction, Type, Value};
