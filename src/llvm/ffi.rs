//! The shim's declarations.

use std::ffi::c_char;

pub use gpu_opt_passes::mlir::ffi::{Bytes, RawSwitches, Sink, bytes, slice, text, with_switches};
use llvm_sys::prelude::*;
use llvm_sys::target_machine::LLVMTargetMachineRef;
use mlir_sys::MlirOperation;

/// The `Emitter` of `shim/emit.cpp`.
#[repr(C)]
pub struct RawEmitter([u8; 0]);

unsafe extern "C" {
    pub fn gpuOptInitializeAllTargetInfos();
    pub fn gpuOptDescribeBackEnd(
        triple: Bytes,
        chip: Bytes,
        changes: Bytes,
        chips: Sink<'_>,
        features: Sink<'_>,
        enabled: Sink<'_>,
    );
    pub fn gpuOptCanonicalAmdChip(name: Bytes, canonical: Sink<'_>);
    pub fn gpuOptMachineCreate(
        triple: Bytes,
        chip: Bytes,
        features: Bytes,
        level: u32,
        relocatable: bool,
    ) -> LLVMTargetMachineRef;
    pub fn gpuOptEmitterCreate(
        machine: LLVMTargetMachineRef,
        object: bool,
        omitted: *const Bytes,
        count: usize,
        complaint: Sink<'_>,
    ) -> *mut RawEmitter;
    pub fn gpuOptEmitterRun(emitter: *mut RawEmitter, module: LLVMModuleRef, mends: RawSwitches<'_>, output: Sink<'_>);
    pub fn gpuOptModuleWidenSignatures(module: LLVMModuleRef) -> bool;
    pub fn gpuOptModuleKeepAtomicDenormals(module: LLVMModuleRef);
    pub fn gpuOptModuleCutLongBlocks(module: LLVMModuleRef);
    pub fn gpuOptModuleKeepPrefetches(module: LLVMModuleRef);
    pub fn gpuOptModuleSkipLastPrefetches(module: LLVMModuleRef);
    pub fn gpuOptModuleKeepLoadsWhole(module: LLVMModuleRef);
    pub fn gpuOptModuleGuardArrays(module: LLVMModuleRef);
    pub fn gpuOptIsStrongAccess(instruction: LLVMValueRef) -> bool;
    pub fn gpuOptInsertMark(anchor: LLVMValueRef, text: *const u8, size: usize);
    pub fn gpuOptModuleNarrowIndices(module: LLVMModuleRef) -> bool;
    pub fn gpuOptModuleTakeWholeAccesses(module: LLVMModuleRef, needs_alignment: bool);
    pub fn gpuOptEmitterDispose(emitter: *mut RawEmitter);
    pub fn gpuOptMachineAssemble(machine: LLVMTargetMachineRef, text: Bytes, object: Sink<'_>, log: Sink<'_>) -> bool;
    pub fn gpuOptRunPasses(
        machine: LLVMTargetMachineRef,
        module: LLVMModuleRef,
        pipeline: Bytes,
        complaint: Sink<'_>,
    ) -> bool;
    pub fn gpuOptTranslate(op: MlirOperation, context: LLVMContextRef) -> LLVMModuleRef;
    pub fn gpuOptModuleLoadLazily(
        context: LLVMContextRef,
        bitcode: Bytes,
        with_metadata: bool,
        complaint: Sink<'_>,
    ) -> LLVMModuleRef;
    pub fn gpuOptIsOlderBitcode(bitcode: Bytes) -> bool;
    pub fn gpuOptModuleExtract(module: LLVMModuleRef, names: *const Bytes, count: usize, output: Sink<'_>);
    pub fn gpuOptModuleLink(destination: LLVMModuleRef, source: LLVMModuleRef, only_needed: bool) -> bool;
    pub fn gpuOptModuleEraseNamedMetadata(module: LLVMModuleRef, name: Bytes);
    pub fn gpuOptModuleWriteBitcode(module: LLVMModuleRef, output: Sink<'_>);
    pub fn gpuOptSignificantBits(operand: LLVMValueRef, user: LLVMValueRef, is_signed: bool) -> u32;
    pub fn gpuOptVariableTurnIntoBytes(variable: LLVMValueRef);
    pub fn gpuOptWriteArchive(objects: *const Bytes, count: usize, archive: Sink<'_>) -> bool;
    pub fn gpuOptLld(arguments: *const *const c_char, count: usize, log: Sink<'_>, can_run_again: *mut bool) -> bool;
    pub fn gpuOptTrackPositions(module: MlirOperation);
    pub fn gpuOptModuleKeepLineTables(module: LLVMModuleRef, as_directives: bool);
    pub fn gpuOptModuleHasDebugInfo(module: LLVMModuleRef) -> bool;
    pub fn gpuOptModuleForgetPositions(module: LLVMModuleRef);
}

/// Copies and frees a string that LLVM allocated.
///
/// # Safety
/// `message` must be null or an unfreed result of LLVM's C API.
pub unsafe fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe {
        let copy = text(std::ffi::CStr::from_ptr(message).to_bytes());
        llvm_sys::core::LLVMDisposeMessage(message);
        copy
    }
}

/// Copies a string that a C function returns as a pointer, with its length through an argument.
///
/// # Safety
/// `get` must return that many readable bytes.
pub unsafe fn counted<N: Default + TryInto<usize>>(get: impl FnOnce(*mut N) -> *const c_char) -> String {
    let mut length = N::default();
    let data = get(&raw mut length);
    // SAFETY: the caller's promise.
    text(unsafe { slice(Bytes { data, length: length.try_into().unwrap_or(0) }) })
}
