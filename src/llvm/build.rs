//! Makes instructions in place of others.

use std::ffi::CString;

use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use llvm_sys::prelude::*;

use super::{Global, Instruction, LlvmModule, Type, Value};

/// Builds in front of one instruction at a time. Operands must have the types that each instruction needs; the
/// verifier, which runs after linking, reports it if they do not.
pub(crate) struct Builder<'m> {
    module: &'m LlvmModule,
    raw: LLVMBuilderRef,
    /// Instructions that were replaced. They are freed with the builder.
    replaced: Vec<LLVMValueRef>,
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        // SAFETY: the builder and the replaced instructions, which are in no block and unused, have no other owner.
        unsafe {
            LLVMDisposeBuilder(self.raw);
            self.replaced.iter().for_each(|instruction| LLVMDeleteInstruction(*instruction));
        }
    }
}

const UNNAMED: *const std::ffi::c_char = c"".as_ptr();

impl<'m> Builder<'m> {
    /// Calls `edit` with a builder. The exclusive borrow shows that no handle outlives what the builder frees.
    pub fn edit<T>(module: &'m mut LlvmModule, edit: impl for<'e> FnOnce(&'e LlvmModule, &mut Builder<'e>) -> T) -> T {
        // SAFETY: the module is live.
        let raw = unsafe { LLVMCreateBuilderInContext(LLVMGetModuleContext(module.raw())) };
        edit(module, &mut Builder { module, raw, replaced: Vec::new() })
    }

    fn context(&self) -> LLVMContextRef {
        // SAFETY: the module is live.
        unsafe { LLVMGetModuleContext(self.module.raw()) }
    }

    fn value(&self, build: impl FnOnce(LLVMBuilderRef) -> LLVMValueRef) -> Value<'m> {
        // SAFETY: LLVM's builder functions return a live value of this module.
        unsafe { Value::new(build(self.raw)).unwrap_unchecked() }
    }

    fn ty(&self, make: impl FnOnce(LLVMContextRef) -> LLVMTypeRef) -> Type<'m> {
        // SAFETY: LLVM's type constructors return a type that the context owns.
        unsafe { Type::new(make(self.context())).unwrap_unchecked() }
    }

    /// Replaces `old` with what `build` makes in front of it, at its debug location.
    pub fn replace(&mut self, old: Instruction<'m>, build: impl FnOnce(&Self) -> Value<'m>) {
        if old.function().is_none() {
            return;
        }
        // SAFETY: the instruction is in a block until the last line, and `replaced` owns it from then on.
        unsafe {
            LLVMPositionBuilderBefore(self.raw, old.raw());
            LLVMSetCurrentDebugLocation2(self.raw, LLVMInstructionGetDebugLoc(old.raw()));
            LLVMReplaceAllUsesWith(old.raw(), build(self).raw());
            LLVMInstructionRemoveFromParent(old.raw());
        }
        self.replaced.push(old.raw());
    }

    pub fn float(&self, bits: u32) -> Type<'m> {
        // SAFETY: the context is live.
        self.ty(|context| unsafe {
            if bits == 64 { LLVMDoubleTypeInContext(context) } else { LLVMFloatTypeInContext(context) }
        })
    }

    pub fn integer(&self, bits: u32) -> Type<'m> {
        // SAFETY: the context is live.
        self.ty(|context| unsafe { LLVMIntTypeInContext(context, bits) })
    }

    pub fn pointer(&self, address_space: u32) -> Type<'m> {
        // SAFETY: the context is live.
        self.ty(|context| unsafe { LLVMPointerTypeInContext(context, address_space) })
    }

    pub fn constant(&self, bits: u32, value: u64) -> Value<'m> {
        // SAFETY: the type is an integer.
        self.value(|_| unsafe { LLVMConstInt(self.integer(bits).raw(), value, 0) })
    }

    pub fn poison(&self, ty: Type<'m>) -> Value<'m> {
        // SAFETY: the type is live.
        self.value(|_| unsafe { LLVMGetPoison(ty.raw()) })
    }

    /// Converts between floats, between signed integers, or among integers and pointers.
    pub fn cast(&self, value: Value<'m>, to: Type<'m>) -> Value<'m> {
        // SAFETY: the builder is positioned, and LLVM picks the opcode that suits the types.
        self.value(|builder| unsafe {
            LLVMBuildCast(builder, LLVMGetCastOpcode(value.raw(), 1, to.raw(), 1), value.raw(), to.raw(), UNNAMED)
        })
    }

    pub fn extract_lane(&self, vector: Value<'m>, lane: u32) -> Value<'m> {
        // SAFETY: the builder is positioned and the operands are live.
        self.value(|builder| unsafe {
            LLVMBuildExtractElement(builder, vector.raw(), self.constant(32, lane.into()).raw(), UNNAMED)
        })
    }

    pub fn insert_lane(&self, vector: Value<'m>, element: Value<'m>, lane: u32) -> Value<'m> {
        // SAFETY: the builder is positioned and the operands are live.
        self.value(|builder| unsafe {
            LLVMBuildInsertElement(builder, vector.raw(), element.raw(), self.constant(32, lane.into()).raw(), UNNAMED)
        })
    }

    pub fn insert_field(&self, aggregate: Value<'m>, field: Value<'m>, position: u32) -> Value<'m> {
        // SAFETY: the builder is positioned and the operands are live.
        self.value(|builder| unsafe { LLVMBuildInsertValue(builder, aggregate.raw(), field.raw(), position, UNNAMED) })
    }

    /// Calls the function `name`, declaring it if need be.
    pub fn call(&self, name: &str, arguments: &[Value<'m>], result: Type<'m>) -> Value<'m> {
        let (mut types, mut values): (Vec<_>, Vec<_>) =
            arguments.iter().map(|value| (value.ty().raw(), value.raw())).unzip();
        let c_name = CString::new(name).unwrap_or_default();
        // SAFETY: the builder is positioned, everything is live, and the arrays and the name are copied.
        self.value(|builder| unsafe {
            let signature = LLVMFunctionType(result.raw(), types.as_mut_ptr(), types.len() as u32, 0);
            let callee = self
                .module
                .global(name)
                .map_or_else(|| LLVMAddFunction(self.module.raw(), c_name.as_ptr(), signature), Global::raw);
            LLVMBuildCall2(builder, signature, callee, values.as_mut_ptr(), values.len() as u32, UNNAMED)
        })
    }
}
