//! Control flow, and the edits that move code from one machine's conventions to another's.

use std::ffi::CString;
use std::iter::successors;
use std::marker::PhantomData;

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::{
    LLVMABIAlignmentOfType, LLVMABISizeOfType, LLVMGetModuleDataLayout, LLVMPreferredAlignmentOfGlobal,
};
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMCallConv, LLVMLinkage, LLVMOpcode, LLVMTypeKind};

use super::value::{flag_kind, handle};
use super::{Global, Instruction, LlvmModule, Type, Value};

handle!(BasicBlock(LLVMBasicBlockRef));

/// The attributes with which a pointer parameter stands for the value that it points to.
const INDIRECT: [&str; 2] = ["byval", "byref"];

impl<'m> BasicBlock<'m> {
    pub fn instructions(self) -> Vec<Instruction<'m>> {
        // SAFETY: the block is live, and the list ends in null.
        unsafe {
            let first = Instruction::new(LLVMGetFirstInstruction(self.0));
            successors(first, |it| Instruction::new(LLVMGetNextInstruction(it.raw()))).collect()
        }
    }

    pub fn successors(self) -> Vec<Self> {
        // SAFETY: the terminator is tested to exist, and each index is in range.
        unsafe {
            let Some(last) = Instruction::new(LLVMGetBasicBlockTerminator(self.0)) else { return Vec::new() };
            (0..LLVMGetNumSuccessors(last.raw())).filter_map(|n| Self::new(LLVMGetSuccessor(last.raw(), n))).collect()
        }
    }
}

impl Type<'_> {
    pub fn is_pointer(self) -> bool {
        self.kind() == LLVMTypeKind::LLVMPointerTypeKind
    }
}

impl Instruction<'_> {
    pub fn is_phi(self) -> bool {
        self.opcode() == LLVMOpcode::LLVMPHI
    }

    /// Whether it is neither a call nor a phi, and neither touches nor allocates memory.
    pub fn is_arithmetic(self) -> bool {
        use LLVMOpcode::*;
        !matches!(
            self.opcode(),
            LLVMCall | LLVMInvoke | LLVMPHI | LLVMAlloca | LLVMLoad | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMVAArg
        )
    }
}

impl Value<'_> {
    pub fn is_constant(self) -> bool {
        // SAFETY: the value is live.
        unsafe { LLVMIsConstant(self.raw()) != 0 }
    }
}

impl<'m> Global<'m> {
    /// A function's blocks, the entry first.
    pub fn blocks(self) -> Vec<BasicBlock<'m>> {
        // SAFETY: it is tested to be a function, and the list ends in null.
        unsafe {
            let first = self.is_function().then(|| BasicBlock::new(LLVMGetFirstBasicBlock(self.raw()))).flatten();
            successors(first, |block| BasicBlock::new(LLVMGetNextBasicBlock(block.raw()))).collect()
        }
    }

    /// A function's parameters: each one's type, and the type that it points to if it stands for that value.
    pub fn parameters(self) -> Vec<(Type<'m>, Option<Type<'m>>)> {
        // SAFETY: it is tested to be a function, each index is in range, and both attributes hold a type.
        unsafe {
            let pointee = |n: u32| {
                let found = INDIRECT.map(|name| LLVMGetEnumAttributeAtIndex(self.raw(), n + 1, flag_kind(name)));
                Type::new(LLVMGetTypeAttributeValue(found.into_iter().find(|it| !it.is_null())?))
            };
            let count = if self.is_function() { LLVMCountParams(self.raw()) } else { 0 };
            (0..count).filter_map(|n| Some((Value::new(LLVMGetParam(self.raw(), n))?.ty(), pointee(n)))).collect()
        }
    }

    /// Makes a kernel a function that C can call, with plain pointers for the parameters that stood for values.
    pub fn make_plain_function(self) {
        for n in 0..self.parameters().len() as u32 {
            for name in INDIRECT.into_iter().chain(["inreg"]) {
                // SAFETY: it is a function with this parameter.
                unsafe { LLVMRemoveEnumAttributeAtIndex(self.raw(), n + 1, flag_kind(name)) }
            }
        }
        // SAFETY: it is a function.
        self.is_function().then(|| unsafe { LLVMSetFunctionCallConv(self.raw(), LLVMCallConv::LLVMCCallConv as u32) });
    }

    /// Takes an attribute without a value off a function.
    pub fn clear_flag(self, name: &str) {
        // SAFETY: it is a function.
        self.is_function().then(|| unsafe {
            LLVMRemoveEnumAttributeAtIndex(self.raw(), LLVMAttributeFunctionIndex, flag_kind(name))
        });
    }

    /// The integers in a function's attachment `kind`.
    pub fn attached_integers(self, kind: &str) -> Option<Vec<u64>> {
        // SAFETY: it is tested to be a function, each index is in range, and the list is freed after its last use.
        unsafe {
            let context = LLVMGetValueContext(self.raw());
            let mut count = 0;
            let kind = LLVMGetMDKindIDInContext(context, kind.as_ptr().cast(), kind.len() as u32);
            let list = self.is_function().then(|| LLVMGlobalCopyAllMetadata(self.raw(), &raw mut count))?;
            let position = (0..count as u32).find(|&n| LLVMValueMetadataEntriesGetKind(list, n) == kind);
            let node = position.map(|n| LLVMMetadataAsValue(context, LLVMValueMetadataEntriesGetMetadata(list, n)));
            LLVMDisposeValueMetadataEntries(list);
            (0..LLVMGetMDNodeNumOperands(node?)).map(|n| Value::new(LLVMGetOperand(node?, n))?.as_integer()).collect()
        }
    }

    /// A variable's alignment in bytes: its own, or else its type's.
    pub fn alignment(self) -> u64 {
        // SAFETY: it is a variable in a module, which owns the layout.
        let preferred = || unsafe {
            LLVMPreferredAlignmentOfGlobal(LLVMGetModuleDataLayout(LLVMGetGlobalParent(self.raw())), self.raw())
        };
        if self.is_variable() { preferred().into() } else { 1 }
    }

    /// Raises a variable's alignment to at least `bytes`, which must be a power of two.
    pub fn align_to(self, bytes: u64) {
        // SAFETY: it is a variable.
        self.is_variable().then(|| unsafe { LLVMSetAlignment(self.raw(), self.alignment().max(bytes) as u32) });
    }

    /// Whether it is a variable whose contents are defined from the start.
    pub fn has_initial_value(self) -> bool {
        // SAFETY: it is a variable that is defined, and so has an initializer.
        self.is_variable() && !self.is_declaration() && unsafe { LLVMIsUndef(LLVMGetInitializer(self.raw())) == 0 }
    }

    /// Makes a variable a local one with no initial value.
    pub fn define_unwritten(self) {
        // SAFETY: it is a variable, and the constant has its type.
        self.is_variable().then(|| unsafe { LLVMSetInitializer(self.raw(), LLVMGetUndef(self.contents().raw())) });
        self.internalize();
    }

    /// Makes a variable one that is defined elsewhere.
    pub fn make_declaration(self) {
        // SAFETY: it is a variable, and a null initializer removes the one that it has.
        self.is_variable().then(|| unsafe { LLVMSetInitializer(self.raw(), std::ptr::null_mut()) });
        self.export();
    }

    /// Gives each thread of the process its own copy of a variable.
    pub fn make_thread_local(self) {
        // SAFETY: it is a variable.
        self.is_variable().then(|| unsafe { LLVMSetThreadLocal(self.raw(), 1) });
    }

    /// Makes its uses those of `other`, if that is in the same address space.
    pub fn replace_with(self, other: Self) {
        if self != other && self.value().ty() == other.value().ty() {
            // SAFETY: both are live constants of one type.
            unsafe { LLVMReplaceAllUsesWith(self.raw(), other.raw()) }
        }
    }
}

impl LlvmModule {
    /// The size and the alignment of a type that has a size.
    pub(crate) fn layout_of(&self, ty: Type<'_>) -> (u64, u64) {
        // SAFETY: the module is live and owns its layout, and the type is tested.
        unsafe {
            let layout = LLVMGetModuleDataLayout(self.raw());
            if LLVMTypeIsSized(ty.raw()) == 0 {
                (0, 1)
            } else {
                (LLVMABISizeOfType(layout, ty.raw()), LLVMABIAlignmentOfType(layout, ty.raw()).into())
            }
        }
    }

    /// The bits of a scalar or a vector, without padding.
    pub(crate) fn bits_of(&self, ty: Type<'_>) -> Option<u32> {
        let scalar = ty.scalar();
        let address = ty.is_pointer().then(|| self.layout_of(ty).0 as u32 * 8);
        scalar.integer_bits().or(scalar.float_bits()).or(address)?.checked_mul(ty.lanes().unwrap_or(1))
    }

    fn add_variable(&self, name: &str, value: LLVMValueRef, address_space: u32) -> Global<'_> {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: the callers pass a constant of this module's context, and the result is never null.
        unsafe {
            let variable = LLVMAddGlobalInAddressSpace(self.raw(), LLVMTypeOf(value), name.as_ptr(), address_space);
            LLVMSetInitializer(variable, value);
            Global::new(variable).unwrap_unchecked()
        }
    }

    /// Declares `name`, if the module has no such symbol, so that linking imports it. Its type does not matter.
    pub(crate) fn ask_for(&self, name: &str) {
        if let (None, Ok(name)) = (self.global(name), CString::new(name)) {
            // SAFETY: the module is live and the name is copied.
            unsafe {
                let void = LLVMVoidTypeInContext(LLVMGetModuleContext(self.raw()));
                LLVMAddFunction(self.raw(), name.as_ptr(), LLVMFunctionType(void, std::ptr::null_mut(), 0, 0));
            }
        }
    }

    /// Adds a local variable of `size` zero bytes, aligned for anything.
    pub(crate) fn add_buffer(&self, name: &str, size: u64, address_space: u32) -> Global<'_> {
        // SAFETY: the module is live, and what is added is a variable.
        unsafe {
            let bytes = LLVMArrayType2(LLVMInt8TypeInContext(LLVMGetModuleContext(self.raw())), size);
            let variable = self.add_variable(name, LLVMConstNull(bytes), address_space);
            LLVMSetLinkage(variable.raw(), LLVMLinkage::LLVMInternalLinkage);
            LLVMSetAlignment(variable.raw(), 1024);
            variable
        }
    }

    /// Makes each defined variable that `is_chosen` an array of the bytes that it holds, unless it holds an address.
    pub(crate) fn turn_into_bytes(&mut self, is_chosen: impl Fn(Global<'_>) -> bool) {
        for variable in self.globals().into_iter().filter(|global| global.is_variable() && !global.is_declaration()) {
            if is_chosen(variable) {
                // SAFETY: it is a variable with an initializer, and stays the same object.
                unsafe { super::ffi::gpuOptVariableTurnIntoBytes(variable.raw()) };
            }
        }
    }

    /// Adds a constant that is all of the section `section`.
    pub(crate) fn add_section(&self, name: &str, section: &str, contents: &[u8]) {
        let section = CString::new(section).unwrap_or_default();
        // SAFETY: the module is live, the bytes and the name are copied, and what is added is a variable.
        unsafe {
            let bytes = LLVMConstStringInContext2(
                LLVMGetModuleContext(self.raw()),
                contents.as_ptr().cast(),
                contents.len(),
                1,
            );
            let variable = self.add_variable(name, bytes, 0).raw();
            LLVMSetGlobalConstant(variable, 1);
            LLVMSetSection(variable, section.as_ptr());
        }
    }

    pub(crate) fn strip_debug_info(&mut self) {
        // SAFETY: the module is live, and `&mut self` shows that no handle into it exists.
        unsafe { llvm_sys::debuginfo::LLVMStripModuleDebugInfo(self.raw()) };
    }
}
