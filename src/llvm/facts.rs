//! What LLVM may be told about parameters and memory accesses.

use llvm_sys::core::*;
use llvm_sys::{LLVMAtomicOrdering, LLVMOpcode};

use super::value::flag_kind;
use super::{Global, Instruction, LlvmModule, Value};

/// The scope of an atomic operation that names none.
const SYSTEM_SCOPE: u32 = 1;

/// One of a function's parameters.
#[derive(Clone, Copy)]
pub(crate) struct Parameter<'m> {
    function: Global<'m>,
    /// From 1, as attributes count.
    index: u32,
    pub value: Value<'m>,
}

impl<'m> Global<'m> {
    /// A function's parameters.
    pub fn each_parameter(self) -> Vec<Parameter<'m>> {
        // SAFETY: it is tested to be a function, and each index is in range.
        unsafe {
            let count = if self.is_function() { LLVMCountParams(self.raw()) } else { 0 };
            let at =
                |n| Some(Parameter { function: self, index: n + 1, value: Value::new(LLVMGetParam(self.raw(), n))? });
            (0..count).filter_map(at).collect()
        }
    }
}

impl Parameter<'_> {
    /// The number in its attribute `name`, which is 0 for one without a value.
    pub fn get(self, name: &str) -> Option<u64> {
        // SAFETY: the function has this parameter, and a missing attribute is null.
        unsafe {
            let found = LLVMGetEnumAttributeAtIndex(self.function.raw(), self.index, flag_kind(name));
            (!found.is_null())
                .then(|| if LLVMIsTypeAttribute(found) != 0 { 0 } else { LLVMGetEnumAttributeValue(found) })
        }
    }

    pub fn has(self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// `number` must be 0 for an attribute without a value.
    pub fn set(self, name: &str, number: u64) {
        // SAFETY: the function has this parameter, and the attribute is made in its context.
        unsafe {
            let attribute = LLVMCreateEnumAttribute(LLVMGetValueContext(self.value.raw()), flag_kind(name), number);
            LLVMAddAttributeAtIndex(self.function.raw(), self.index, attribute);
        }
    }

    pub fn clear(self, name: &str) {
        // SAFETY: the function has this parameter.
        unsafe { LLVMRemoveEnumAttributeAtIndex(self.function.raw(), self.index, flag_kind(name)) }
    }

    /// Whether it is an address, and does not stand for the value that it points to.
    pub fn is_address(self) -> bool {
        self.value.ty().is_pointer() && !self.has("byval") && !self.has("byref")
    }
}

impl Value<'_> {
    pub fn address_space(self) -> Option<u32> {
        // SAFETY: it is a pointer.
        self.ty().is_pointer().then(|| unsafe { LLVMGetPointerAddressSpace(self.ty().raw()) })
    }
}

impl<'m> Instruction<'m> {
    /// The bytes to which a load, a store or an allocation is aligned.
    pub fn alignment(self) -> Option<u32> {
        use LLVMOpcode::*;
        // SAFETY: these are the instructions that have an alignment.
        matches!(self.opcode(), LLVMLoad | LLVMStore | LLVMAlloca).then(|| unsafe { LLVMGetAlignment(self.raw()) })
    }

    /// Raises that to at least `bytes`, which must be a power of two.
    pub fn align_to(self, bytes: u32) {
        if self.alignment().is_some_and(|own| own < bytes) {
            // SAFETY: it has an alignment.
            unsafe { LLVMSetAlignment(self.raw(), bytes) }
        }
    }

    pub fn has_fast_math(self, flags: u32) -> bool {
        // SAFETY: the instruction is live, and tested to take the flags.
        unsafe { LLVMCanValueUseFastMathFlags(self.raw()) != 0 && LLVMGetFastMathFlags(self.raw()) & flags == flags }
    }

    pub fn as_atomic_update(self) -> Option<AtomicUpdate<'m>> {
        let is_one = matches!(self.opcode(), LLVMOpcode::LLVMAtomicRMW | LLVMOpcode::LLVMAtomicCmpXchg);
        is_one.then_some(AtomicUpdate(self))
    }
}

/// An `atomicrmw` or a `cmpxchg`.
#[derive(Clone, Copy)]
pub(crate) struct AtomicUpdate<'m>(Instruction<'m>);

impl AtomicUpdate<'_> {
    pub fn address_space(self) -> Option<u32> {
        self.0.operands().first()?.address_space()
    }

    /// Gives it `scope`, unless it names one of its own.
    pub fn narrow_to(self, scope: &str) {
        // SAFETY: it is atomic, and the name is copied.
        unsafe {
            if LLVMGetAtomicSyncScopeID(self.0.raw()) == SYSTEM_SCOPE {
                let context = LLVMGetValueContext(self.0.raw());
                LLVMSetAtomicSyncScopeID(self.0.raw(), LLVMGetSyncScopeID(context, scope.as_ptr().cast(), scope.len()));
            }
        }
    }

    /// Has it order no other access.
    pub fn relax(self) {
        let raw = self.0.raw();
        let relaxed = LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic;
        // SAFETY: each setter suits its kind of instruction.
        unsafe {
            if self.0.opcode() == LLVMOpcode::LLVMAtomicRMW {
                LLVMSetOrdering(raw, relaxed);
            } else {
                LLVMSetCmpXchgSuccessOrdering(raw, relaxed);
                LLVMSetCmpXchgFailureOrdering(raw, relaxed);
            }
        }
    }

    /// Attaches the empty metadata `kind`.
    pub fn mark(self, kind: &str) {
        // SAFETY: the instruction is live, the name is copied, and the node is made in its context.
        unsafe {
            let context = LLVMGetValueContext(self.0.raw());
            let kind = LLVMGetMDKindIDInContext(context, kind.as_ptr().cast(), kind.len() as u32);
            let empty = LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, std::ptr::null_mut(), 0));
            LLVMSetMetadata(self.0.raw(), kind, empty);
        }
    }
}

impl LlvmModule {
    /// Adds assembly outside any function.
    pub(crate) fn append_assembly(&self, text: &str) {
        // SAFETY: the module is live and the text is copied.
        unsafe { LLVMAppendModuleInlineAsm(self.raw(), text.as_ptr().cast(), text.len()) }
    }
}
