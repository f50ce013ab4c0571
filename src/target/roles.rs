//! The three parts of a target that goes through LLVM. The built-in targets are made of these and nothing else.
//!
//! Each method is given the whole target, whose other roles may have been replaced.

use std::path::PathBuf;

use gpu_opt_objects::CodeObject;
use gpu_opt_passes::Result;

use super::{Job, LlvmTarget, Property, Serialized};
use crate::llvm::LlvmModule;
use crate::options::Payload;

/// What every role says about the things that it uses. Its methods are called from many threads at once.
pub trait Role: Send + Sync {
    /// As [`TargetAttr::fingerprint`](super::TargetAttr::fingerprint). A target is cached only if each role has one.
    fn fingerprint(&self) -> Option<Vec<u8>> {
        None
    }

    /// The files that it has read, for a build system to watch.
    fn input_files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Loads what a job will soon need. This may be called early in a compile, on a thread that is idle.
    fn warm_up(&self, _target: &LlvmTarget, _job: &Job<'_>) {}
}

/// Completes a module with the definitions that it lacks.
pub trait Linker: Role {
    /// Links in the user's bitcode and the device libraries, and applies the target's flags.
    fn link(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()>;

    /// Whether the driver supplies `symbol` when it loads the object.
    fn driver_provides(&self, symbol: &str) -> bool;

    /// The names among which to seek the one that was meant, when `symbol` is undefined.
    fn names_beside(&self, _symbol: &str) -> Vec<String> {
        Vec::new()
    }
}

/// Turns LLVM IR into instructions. A module may be cut into parts first, each with some of the kernels.
pub trait CodeGenerator: Role {
    /// Runs LLVM's optimizer.
    fn optimize(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()>;

    /// Rewrites the optimized code that LLVM's back end would get wrong.
    fn mend(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()>;

    /// Generates code.
    fn emit_isa(&self, target: &LlvmTarget, module: LlvmModule, job: &Job<'_>) -> Result<Isa>;

    /// What to tell a user whose chip has no instruction for `intrinsic`.
    fn advice_for(&self, _intrinsic: &str) -> Option<String> {
        None
    }
}

/// Turns instructions into an object that can be loaded.
pub trait Packager: Role {
    /// Starts what can go on beside the job's earlier stages. This is called on the job's thread, if another is idle.
    fn get_ready(&self, _target: &LlvmTarget, _job: &Job<'_>) {}

    /// Assembles and links the parts' code into the payload that the job asks for, and reads its kernels back.
    fn make_binary(&self, target: &LlvmTarget, parts: Vec<Isa>, job: &Job<'_>) -> Result<Serialized>;

    /// How a finished object differs from what was asked for, if it does.
    fn discrepancy(&self, contents: &CodeObject) -> Option<String>;

    /// The properties of the `#gpu.object`.
    fn properties(&self, payload: Payload) -> Vec<(String, Property)>;
}

/// Generated code, before it is assembled or linked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Isa {
    /// AMD assembly, or PTX.
    Assembly(Vec<u8>),
    /// A relocatable ELF object. Not accepted where the payload is [`Payload::Isa`].
    Object(Vec<u8>),
}
