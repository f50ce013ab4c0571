//! Addresses, and the integer arithmetic that makes them.

use llvm_sys::core::*;

use super::{Instruction, LlvmModule, Opcode, Type, Value};

impl Value<'_> {
    /// A number that no other live value has.
    pub fn identity(self) -> usize {
        self.raw().addr()
    }

    /// An integer constant of at most 64 bits, read as signed.
    pub fn as_signed(self) -> Option<i64> {
        // SAFETY: it is an integer constant that fits.
        self.as_integer().map(|_| unsafe { LLVMConstIntGetSExtValue(self.raw()) })
    }
}

impl<'m> Instruction<'m> {
    /// Which operand is the address, if it is a load, a store or an atomic update.
    pub fn address_position(self) -> Option<usize> {
        match self.opcode() {
            Opcode::LLVMLoad | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => Some(0),
            Opcode::LLVMStore => Some(1),
            _ => None,
        }
    }

    /// Replaces an operand with a value of the same type. Any other call does nothing.
    pub fn set_operand(self, position: usize, value: Value<'m>) {
        if self.operands().get(position).is_some_and(|old| old.ty() == value.ty()) {
            // SAFETY: the operand exists, and keeps its type.
            unsafe { LLVMSetOperand(self.raw(), position as u32, value.raw()) }
        }
    }

    /// For a `getelementptr` of one scalar index: its base, that index, and the bytes for each step of it.
    pub fn as_offset(self, module: &LlvmModule) -> Option<(Value<'m>, Value<'m>, u64)> {
        if self.opcode() != Opcode::LLVMGetElementPtr || !self.value().ty().is_pointer() {
            return None;
        }
        let [base, index] = self.operands()[..] else { return None };
        // SAFETY: it is a `getelementptr`, whose context owns the type.
        let element = unsafe { Type::new(LLVMGetGEPSourceElementType(self.raw())) }?;
        Some((base, index, module.layout_of(element).0))
    }

    /// Whether it is an `or` of operands that have no bit in common, and so a sum that cannot overflow.
    pub fn is_disjoint_or(self) -> bool {
        // SAFETY: it is an `or`.
        self.opcode() == Opcode::LLVMOr && unsafe { LLVMGetIsDisjoint(self.raw()) != 0 }
    }

    /// Whether its result is the true one when its operands are read as signed, or as unsigned.
    pub fn cannot_overflow(self, is_signed: bool) -> bool {
        use Opcode::*;
        match self.opcode() {
            // SAFETY: these are the instructions that have the flags.
            LLVMAdd | LLVMSub | LLVMMul | LLVMShl => unsafe {
                (if is_signed { LLVMGetNSW(self.raw()) } else { LLVMGetNUW(self.raw()) }) != 0
            },
            _ => self.is_disjoint_or(),
        }
    }

    /// Takes the attribute `name` off a call's result.
    pub fn clear_result_attribute(self, name: &str) {
        if self.callee().is_some() {
            let kind = super::value::flag_kind(name);
            // SAFETY: it is a call.
            unsafe { LLVMRemoveCallSiteEnumAttribute(self.raw(), llvm_sys::LLVMAttributeReturnIndex, kind) }
        }
    }
}
