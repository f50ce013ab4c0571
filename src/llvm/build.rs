//! Makes instructions: in place of others, in front of them, or in a new function.

use std::ffi::CString;

use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use llvm_sys::prelude::*;

use super::{Global, Instruction, LlvmModule, Opcode, Predicate, Type, Value};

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
            for instruction in &self.replaced {
                LLVMDeleteInstruction(*instruction);
            }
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

    /// Replaces an instruction on scalars or on vectors with what `build` makes of its operands in each lane.
    pub fn replace_by_lanes<const N: usize>(
        &mut self,
        old: Instruction<'m>,
        build: impl Fn(&Self, [Value<'m>; N]) -> Value<'m>,
    ) {
        let (Ok(operands), ty) = (<[_; N]>::try_from(old.operands()), old.value().ty()) else { return };
        self.replace(old, |builder| match ty.lanes() {
            None => build(builder, operands),
            Some(lanes) => (0..lanes).fold(builder.poison(ty), |vector, lane| {
                let result = build(builder, operands.map(|operand| builder.extract_lane(operand, lane)));
                builder.insert_lane(vector, result, lane)
            }),
        });
    }

    /// Builds in front of `anchor`, which must be in a block.
    pub fn before<T>(&self, anchor: Instruction<'m>, build: impl FnOnce(&Self) -> T) -> T {
        // SAFETY: the instruction is in a block.
        unsafe { LLVMPositionBuilderBefore(self.raw, anchor.raw()) };
        build(self)
    }

    /// Adds a function of two pointers that returns nothing, with what `build` makes of them as its body.
    pub fn function(&self, name: &str, build: impl FnOnce(&Self, [Value<'m>; 2])) -> Value<'m> {
        let name = CString::new(name).unwrap_or_default();
        let mut parameters = [self.pointer(0).raw(); 2];
        // SAFETY: everything is live, and the function has the two parameters that are read.
        self.value(|builder| unsafe {
            let signature = LLVMFunctionType(self.void().raw(), parameters.as_mut_ptr(), 2, 0);
            let function = LLVMAddFunction(self.module.raw(), name.as_ptr(), signature);
            LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(self.context(), function, UNNAMED));
            LLVMSetCurrentDebugLocation2(builder, std::ptr::null_mut());
            build(self, [0, 1].map(|n| self.value(|_| LLVMGetParam(function, n))));
            LLVMBuildRetVoid(builder);
            function
        })
    }

    /// A copy of `instruction` with other operands.
    pub fn copy(&self, instruction: Instruction<'m>, operands: &[Value<'m>]) -> Value<'m> {
        // SAFETY: the builder is positioned and takes the clone, and only operands that it has are set.
        self.value(|builder| unsafe {
            let copy = LLVMInstructionClone(instruction.raw());
            for (n, it) in (0..instruction.operands().len()).zip(operands) {
                LLVMSetOperand(copy, n as u32, it.raw());
            }
            LLVMInsertIntoBuilder(builder, copy);
            copy
        })
    }

    /// Stack memory of `size` bytes, aligned for any type.
    pub fn stack_bytes(&self, size: u64) -> Value<'m> {
        // SAFETY: the builder is positioned.
        self.value(|builder| unsafe {
            let memory = LLVMBuildAlloca(builder, LLVMArrayType2(self.integer(8).raw(), size), UNNAMED);
            LLVMSetAlignment(memory, 128);
            memory
        })
    }

    fn offset(&self, base: Value<'m>, bytes: u64) -> LLVMValueRef {
        let mut index = [self.constant(64, bytes).raw()];
        // SAFETY: the builder is positioned and the operands are live.
        unsafe { LLVMBuildGEP2(self.raw, self.integer(8).raw(), base.raw(), index.as_mut_ptr(), 1, UNNAMED) }
    }

    /// The address that is `count` times `unit` bytes past `base`. `count` is read as signed.
    pub fn advance(&self, base: Value<'m>, count: Value<'m>, unit: u64) -> Value<'m> {
        let byte = self.integer(8).raw();
        let mut index = [count.raw()];
        // SAFETY: the builder is positioned and the operands are live.
        self.value(|builder| unsafe {
            let element = if unit == 1 { byte } else { LLVMArrayType2(byte, unit) };
            LLVMBuildGEP2(builder, element, base.raw(), index.as_mut_ptr(), 1, UNNAMED)
        })
    }

    /// Loads from `offset` bytes past `base`, at any alignment.
    pub fn load(&self, ty: Type<'m>, base: Value<'m>, offset: u64) -> Value<'m> {
        // SAFETY: the builder is positioned and the operands are live.
        self.value(|builder| unsafe {
            let load = LLVMBuildLoad2(builder, ty.raw(), self.offset(base, offset), UNNAMED);
            LLVMSetAlignment(load, 1);
            load
        })
    }

    /// Stores to `offset` bytes past `base`, at any alignment.
    pub fn store(&self, value: Value<'m>, base: Value<'m>, offset: u64) {
        // SAFETY: the builder is positioned and the operands are live.
        unsafe { LLVMSetAlignment(LLVMBuildStore(self.raw, value.raw(), self.offset(base, offset)), 1) }
    }

    pub fn select(&self, condition: Value<'m>, then: Value<'m>, otherwise: Value<'m>) -> Value<'m> {
        // SAFETY: the builder is positioned and the operands are live.
        self.value(|builder| unsafe { LLVMBuildSelect(builder, condition.raw(), then.raw(), otherwise.raw(), UNNAMED) })
    }

    pub fn binary(&self, opcode: Opcode, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        // SAFETY: the builder is positioned and the operands are live.
        self.value(|builder| unsafe { LLVMBuildBinOp(builder, opcode, left.raw(), right.raw(), UNNAMED) })
    }

    pub fn compare(&self, predicate: Predicate, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        // SAFETY: the builder is positioned and the operands are live.
        self.value(|builder| unsafe { LLVMBuildICmp(builder, predicate, left.raw(), right.raw(), UNNAMED) })
    }

    fn zero(&self, ty: Type<'m>) -> Value<'m> {
        // SAFETY: the type is live.
        self.value(|_| unsafe { LLVMConstNull(ty.raw()) })
    }

    pub fn is_negative(&self, integer: Value<'m>) -> Value<'m> {
        self.compare(Predicate::LLVMIntSLT, integer, self.zero(integer.ty()))
    }

    pub fn negate_if(&self, condition: Value<'m>, integer: Value<'m>) -> Value<'m> {
        self.select(condition, self.binary(Opcode::LLVMSub, self.zero(integer.ty()), integer), integer)
    }

    /// Any fixed value in place of poison.
    pub fn freeze(&self, value: Value<'m>) -> Value<'m> {
        // SAFETY: the builder is positioned and the operand is live.
        self.value(|builder| unsafe { LLVMBuildFreeze(builder, value.raw(), UNNAMED) })
    }

    pub fn negate_float(&self, float: Value<'m>) -> Value<'m> {
        // SAFETY: the builder is positioned and the operand is live.
        self.value(|builder| unsafe { LLVMBuildFNeg(builder, float.raw(), UNNAMED) })
    }

    /// The cast `opcode`.
    pub fn convert(&self, opcode: Opcode, value: Value<'m>, to: Type<'m>) -> Value<'m> {
        // SAFETY: the builder is positioned and the operands are live.
        self.value(|builder| unsafe { LLVMBuildCast(builder, opcode, value.raw(), to.raw(), UNNAMED) })
    }

    /// The same bits as another type. One of the two must be an integer.
    pub fn reinterpret(&self, value: Value<'m>, to: Type<'m>) -> Value<'m> {
        let has_pointer = value.ty().is_pointer() || to.is_pointer();
        if has_pointer { self.cast(value, to) } else { self.convert(Opcode::LLVMBitCast, value, to) }
    }

    /// Truncates an integer, or extends it with zeros.
    pub fn resize(&self, integer: Value<'m>, bits: u32) -> Value<'m> {
        // SAFETY: the builder is positioned and the operand is live.
        self.value(|builder| unsafe { LLVMBuildIntCast2(builder, integer.raw(), self.integer(bits).raw(), 0, UNNAMED) })
    }

    pub fn float_constant(&self, ty: Type<'m>, value: f64) -> Value<'m> {
        // SAFETY: the type is live.
        self.value(|_| unsafe { LLVMConstReal(ty.raw(), value) })
    }

    pub fn void(&self) -> Type<'m> {
        // SAFETY: the context is live.
        self.ty(|context| unsafe { LLVMVoidTypeInContext(context) })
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
        // SAFETY: both are live.
        self.convert(unsafe { LLVMGetCastOpcode(value.raw(), 1, to.raw(), 1) }, value, to)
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

    /// Passes `value` through inline assembly that is empty, and that may not be moved into a branch.
    pub fn pin(&self, value: Value<'m>, constraints: &str) -> Value<'m> {
        const CONVERGENT: &str = "convergent";
        let mut types = [value.ty().raw()];
        let mut values = [value.raw()];
        // SAFETY: the builder is positioned, everything is live, and the arrays and the texts are copied.
        self.value(|builder| unsafe {
            let signature = LLVMFunctionType(types[0], types.as_mut_ptr(), 1, 0);
            let text = constraints.as_ptr().cast();
            let dialect = llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
            let assembly = LLVMGetInlineAsm(signature, UNNAMED, 0, text, constraints.len(), 0, 0, dialect, 0);
            let call = LLVMBuildCall2(builder, signature, assembly, values.as_mut_ptr(), 1, UNNAMED);
            let kind = LLVMGetEnumAttributeKindForName(CONVERGENT.as_ptr().cast(), CONVERGENT.len());
            let attribute = LLVMCreateEnumAttribute(self.context(), kind, 0);
            LLVMAddCallSiteAttribute(call, llvm_sys::LLVMAttributeFunctionIndex, attribute);
            call
        })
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
