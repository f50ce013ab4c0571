//! Handles for the values and types in a module.

use std::iter::successors;
use std::marker::PhantomData;

use gpu_opt_passes::Location;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::{LLVMABISizeOfType, LLVMGetModuleDataLayout};
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMCallConv, LLVMLinkage, LLVMOpcode, LLVMTypeKind, LLVMVisibility};

use super::BasicBlock;
use super::ffi::{counted, take_message};

/// Declares a handle that borrows from its module.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($raw:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub(crate) struct $name<'m>($raw, PhantomData<&'m ()>);

        impl $name<'_> {
            /// # Safety
            /// `raw` must be null, or of the right kind and live for the handle's lifetime.
            pub(super) unsafe fn new(raw: $raw) -> Option<Self> {
                (!raw.is_null()).then_some(Self(raw, PhantomData))
            }

            pub(super) fn raw(self) -> $raw {
                self.0
            }
        }
    };
}

pub(super) use handle;

handle!(Type(LLVMTypeRef));
handle!(Value(LLVMValueRef));
handle!(
    /// A function, variable or alias.
    Global(LLVMValueRef)
);
handle!(Instruction(LLVMValueRef));

/// Fast-math flags.
pub(crate) struct FastMath;

impl FastMath {
    pub const FINITE: u32 = llvm_sys::LLVMFastMathNoNaNs | llvm_sys::LLVMFastMathNoInfs;
    pub const CONTRACT: u32 = llvm_sys::LLVMFastMathAllowContract;
    pub const APPROXIMATE: u32 = llvm_sys::LLVMFastMathApproxFunc;
    /// Every liberty but the assumption that values are finite.
    pub const UNSAFE: u32 = llvm_sys::LLVMFastMathAll & !Self::FINITE;
}

impl<'m> Type<'m> {
    pub(super) fn kind(self) -> LLVMTypeKind {
        // SAFETY: the type is live.
        unsafe { LLVMGetTypeKind(self.0) }
    }

    pub fn parts(self) -> Vec<Self> {
        // SAFETY: the type is live, and the buffer has a slot for each part.
        unsafe {
            let mut parts = vec![std::ptr::null_mut(); LLVMGetNumContainedTypes(self.0) as usize];
            LLVMGetSubtypes(self.0, parts.as_mut_ptr());
            parts.into_iter().filter_map(|part| Self::new(part)).collect()
        }
    }

    pub fn to_text(self) -> String {
        // SAFETY: the type is live, and LLVM allocates the text.
        unsafe { take_message(LLVMPrintTypeToString(self.0)) }
    }

    /// Equality that sees through the names of structures.
    pub fn has_layout_of(self, other: Self) -> bool {
        use LLVMTypeKind::*;
        let ours = self.parts();
        let theirs = other.parts();
        let is_aggregate = matches!(self.kind(), LLVMStructTypeKind | LLVMArrayTypeKind | LLVMFunctionTypeKind);
        let same_shape =
            self.kind() == other.kind() && ours.len() == theirs.len() && self.array_length() == other.array_length();
        self == other || is_aggregate && same_shape && ours.into_iter().zip(theirs).all(|(a, b)| a.has_layout_of(b))
    }

    fn array_length(self) -> Option<u64> {
        // SAFETY: it is an array.
        (self.kind() == LLVMTypeKind::LLVMArrayTypeKind).then(|| unsafe { LLVMGetArrayLength2(self.0) })
    }

    /// A fixed vector's length.
    pub fn lanes(self) -> Option<u32> {
        // SAFETY: it is a vector.
        (self.kind() == LLVMTypeKind::LLVMVectorTypeKind).then(|| unsafe { LLVMGetVectorSize(self.0) })
    }

    /// A vector's element type; any other type itself.
    pub fn scalar(self) -> Self {
        self.lanes().and_then(|_| self.parts().pop()).unwrap_or(self)
    }

    pub fn integer_bits(self) -> Option<u32> {
        // SAFETY: it is an integer.
        (self.kind() == LLVMTypeKind::LLVMIntegerTypeKind).then(|| unsafe { LLVMGetIntTypeWidth(self.0) })
    }

    pub fn is_bfloat(self) -> bool {
        self.kind() == LLVMTypeKind::LLVMBFloatTypeKind
    }

    /// The bits of `half`, `bfloat`, `float` or `double`.
    pub fn float_bits(self) -> Option<u32> {
        match self.kind() {
            LLVMTypeKind::LLVMHalfTypeKind | LLVMTypeKind::LLVMBFloatTypeKind => Some(16),
            LLVMTypeKind::LLVMFloatTypeKind => Some(32),
            LLVMTypeKind::LLVMDoubleTypeKind => Some(64),
            _ => None,
        }
    }
}

impl<'m> Value<'m> {
    pub fn ty(self) -> Type<'m> {
        // SAFETY: the value is live, and its context owns the type.
        Type(unsafe { LLVMTypeOf(self.0) }, PhantomData)
    }

    pub fn as_integer(self) -> Option<u64> {
        // SAFETY: it is tested to be an integer constant that fits.
        unsafe {
            (!LLVMIsAConstantInt(self.0).is_null() && LLVMGetIntTypeWidth(self.ty().0) <= 64)
                .then(|| LLVMConstIntGetZExtValue(self.0))
        }
    }

    pub fn as_global(self) -> Option<Global<'m>> {
        // SAFETY: the value is live; the cast is null for another kind.
        unsafe { Global::new(LLVMIsAGlobalValue(self.0)) }
    }

    pub fn as_instruction(self) -> Option<Instruction<'m>> {
        // SAFETY: the value is live; the cast is null for another kind.
        unsafe { Instruction::new(LLVMIsAInstruction(self.0)) }
    }

    /// The text of the C string that it points to, through any casts.
    pub fn as_c_string(self) -> Option<String> {
        // SAFETY: each accessor follows the test for its kind of value.
        unsafe {
            let mut pointer = self.0;
            while !LLVMIsAConstantExpr(pointer).is_null() {
                pointer = LLVMGetOperand(pointer, 0);
            }
            let data = Self::new(LLVMGetInitializer(Self::new(LLVMIsAGlobalVariable(pointer))?.0))?.0;
            let is_string = !LLVMIsAConstantDataSequential(data).is_null() && LLVMIsConstantString(data) != 0;
            is_string.then(|| counted(|length| LLVMGetAsString(data, length)).trim_end_matches('\0').to_owned())
        }
    }

    /// The instructions and globals that use it, looking through constants.
    pub fn users(self) -> Vec<Value<'m>> {
        let present = |link: LLVMUseRef| (!link.is_null()).then_some(link);
        // SAFETY: the value is live, and the list does not change while it is read.
        let direct = unsafe {
            successors(present(LLVMGetFirstUse(self.0)), |link| present(LLVMGetNextUse(*link)))
                .filter_map(|link| Self::new(LLVMGetUser(link)))
        };
        direct
            .flat_map(|user| {
                if user.as_instruction().is_some() || user.as_global().is_some() { vec![user] } else { user.users() }
            })
            .collect()
    }

    /// Whether nothing is done with this address but to load from it, or from an offset of it.
    pub fn is_only_read(self) -> bool {
        self.users().into_iter().all(|user| {
            // SAFETY: the user is live, and these test its kind.
            let (load, offset) = unsafe { (LLVMIsALoadInst(user.0), LLVMIsAGetElementPtrInst(user.0)) };
            !load.is_null() || !offset.is_null() && user.is_only_read()
        })
    }
}

pub(super) fn flag_kind(name: &str) -> u32 {
    // SAFETY: the name outlives the call.
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

impl<'m> Global<'m> {
    pub fn value(self) -> Value<'m> {
        Value(self.0, PhantomData)
    }

    pub fn name(self) -> String {
        // SAFETY: the global is live, and owns its name.
        unsafe { counted(|length| LLVMGetValueName2(self.0, length)) }
    }

    /// LLVM adds a suffix if the name is taken.
    pub fn rename(self, name: &str) {
        // SAFETY: the global is live and the name is copied.
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    }

    pub fn is_declaration(self) -> bool {
        // SAFETY: the global is live.
        unsafe { LLVMIsDeclaration(self.0) != 0 }
    }

    pub fn is_function(self) -> bool {
        // SAFETY: the global is live.
        unsafe { !LLVMIsAFunction(self.0).is_null() }
    }

    pub fn is_variable(self) -> bool {
        // SAFETY: the global is live.
        unsafe { !LLVMIsAGlobalVariable(self.0).is_null() }
    }

    pub fn is_constant(self) -> bool {
        // SAFETY: it is a variable.
        self.is_variable() && unsafe { LLVMIsGlobalConstant(self.0) != 0 }
    }

    pub fn is_kernel(self) -> bool {
        let conventions = [LLVMCallConv::LLVMAMDGPUKERNELCallConv as u32, LLVMCallConv::LLVMPTXKernelCallConv as u32];
        // SAFETY: it is a function.
        self.is_function()
            && !self.is_declaration()
            && conventions.contains(&unsafe { LLVMGetFunctionCallConv(self.0) })
    }

    /// Whether it has one of LLVM's reserved names, as intrinsics and `llvm.used` do.
    pub fn is_reserved(self) -> bool {
        self.name().starts_with("llvm.")
    }

    /// Whether it is an intrinsic that this LLVM knows.
    pub fn is_intrinsic(self) -> bool {
        // SAFETY: the global is live; this is 0 for anything but an intrinsic.
        unsafe { LLVMGetIntrinsicID(self.0) != 0 }
    }

    pub fn is_used(self) -> bool {
        !self.value().users().is_empty()
    }

    /// Whether nothing outside the module can refer to it.
    pub fn is_local(self) -> bool {
        // SAFETY: the global is live.
        matches!(unsafe { LLVMGetLinkage(self.0) }, LLVMLinkage::LLVMInternalLinkage | LLVMLinkage::LLVMPrivateLinkage)
    }

    /// Makes a definition local.
    pub fn internalize(self) {
        if !self.is_declaration() && !self.is_local() && !self.is_reserved() {
            // SAFETY: the global is live, and only functions and variables have a comdat.
            unsafe {
                LLVMSetVisibility(self.0, LLVMVisibility::LLVMDefaultVisibility);
                LLVMSetLinkage(self.0, LLVMLinkage::LLVMInternalLinkage);
                if self.is_function() || self.is_variable() {
                    llvm_sys::comdat::LLVMSetComdat(self.0, std::ptr::null_mut());
                }
            }
        }
    }

    /// Makes a definition visible to whatever loads the object, and keeps it even if nothing uses it.
    pub fn export(self) {
        // SAFETY: the global is live.
        unsafe {
            LLVMSetLinkage(self.0, LLVMLinkage::LLVMExternalLinkage);
            if LLVMGetVisibility(self.0) == LLVMVisibility::LLVMHiddenVisibility {
                LLVMSetVisibility(self.0, LLVMVisibility::LLVMProtectedVisibility);
            }
        }
    }

    /// Lets the linker, and nothing else, take this definition for any other with its name.
    pub fn make_mergeable(self) {
        let visibility = self.is_local().then_some(LLVMVisibility::LLVMHiddenVisibility);
        // SAFETY: the global is live.
        unsafe {
            LLVMSetLinkage(self.0, LLVMLinkage::LLVMLinkOnceODRLinkage);
            if let Some(visibility) = visibility {
                LLVMSetVisibility(self.0, visibility);
            }
        }
    }

    /// Has the linker keep only the first copy of this variable among its objects. The one that `is_original` is there even
    /// if nothing uses it.
    pub fn share_among_objects(self, is_original: bool) {
        let Some(name) = std::ffi::CString::new(self.name()).ok().filter(|_| self.is_variable()) else { return };
        // SAFETY: it is a variable in a module, and the name is copied.
        unsafe {
            let group = llvm_sys::comdat::LLVMGetOrInsertComdat(LLVMGetGlobalParent(self.0), name.as_ptr());
            llvm_sys::comdat::LLVMSetComdat(self.0, group);
        }
        if !is_original {
            self.make_mergeable();
        } else if self.is_local() {
            // SAFETY: the global is live.
            unsafe {
                LLVMSetLinkage(self.0, LLVMLinkage::LLVMExternalLinkage);
                LLVMSetVisibility(self.0, LLVMVisibility::LLVMHiddenVisibility);
            }
        }
    }

    /// A function's signature, or the type of a variable's contents.
    pub fn contents(self) -> Type<'m> {
        // SAFETY: the global is live.
        Type(unsafe { LLVMGlobalGetValueType(self.0) }, PhantomData)
    }

    pub fn address_space(self) -> u32 {
        // SAFETY: a global's type is a pointer.
        unsafe { LLVMGetPointerAddressSpace(self.value().ty().0) }
    }

    /// A variable's size in bytes, saturating where LLVM's own would wrap.
    pub fn size(self) -> u64 {
        fn size(layout: llvm_sys::target::LLVMTargetDataRef, ty: Type<'_>) -> u64 {
            let parts = ty.parts().into_iter().fold(0, |sum: u64, part| sum.saturating_add(size(layout, part)));
            match ty.array_length() {
                Some(length) => parts.saturating_mul(length),
                // SAFETY: the layout is live, and LLVM is asked only about a type that has a size.
                None if parts < 1 << 56 => unsafe {
                    if LLVMTypeIsSized(ty.0) != 0 { LLVMABISizeOfType(layout, ty.0) } else { 0 }
                },
                None => parts,
            }
        }
        // SAFETY: the global is in a module, which owns the layout.
        size(unsafe { LLVMGetModuleDataLayout(LLVMGetGlobalParent(self.0)) }, self.contents())
    }

    /// Gives a declared integer variable a constant value, private to the module. Does nothing to anything else.
    pub fn define_as(self, value: u64) {
        if self.is_variable() && self.is_declaration() && self.contents().kind() == LLVMTypeKind::LLVMIntegerTypeKind {
            // SAFETY: it is a variable, and the constant has its type.
            unsafe {
                LLVMSetInitializer(self.0, LLVMConstInt(self.contents().0, value, 0));
                LLVMSetGlobalConstant(self.0, 1);
            }
            self.internalize();
        }
    }

    /// A function's string attribute.
    pub fn attribute(self, key: &str) -> Option<String> {
        // SAFETY: it is a function; a missing attribute is null.
        unsafe {
            let found = self.is_function().then(|| {
                LLVMGetStringAttributeAtIndex(self.0, LLVMAttributeFunctionIndex, key.as_ptr().cast(), key.len() as u32)
            });
            found
                .filter(|found| !found.is_null())
                .map(|found| counted(|length| LLVMGetStringAttributeValue(found, length)))
        }
    }

    /// Sets a function's string attribute.
    pub fn set_attribute(self, key: &str, value: &str) {
        // SAFETY: the strings are copied.
        self.add_attribute(|context| unsafe {
            LLVMCreateStringAttribute(
                context,
                key.as_ptr().cast(),
                key.len() as u32,
                value.as_ptr().cast(),
                value.len() as u32,
            )
        });
    }

    /// Whether a function has an attribute without a value, such as `noinline`.
    pub fn has_flag(self, name: &str) -> bool {
        // SAFETY: it is a function; a missing attribute is null.
        self.is_function()
            && unsafe { !LLVMGetEnumAttributeAtIndex(self.0, LLVMAttributeFunctionIndex, flag_kind(name)).is_null() }
    }

    /// Gives a function an attribute without a value.
    pub fn set_flag(self, name: &str) {
        // SAFETY: the context is live.
        self.add_attribute(|context| unsafe { LLVMCreateEnumAttribute(context, flag_kind(name), 0) });
    }

    fn add_attribute(self, make: impl FnOnce(LLVMContextRef) -> LLVMAttributeRef) {
        if self.is_function() {
            // SAFETY: it is a function, and the attribute is made in its context.
            unsafe { LLVMAddAttributeAtIndex(self.0, LLVMAttributeFunctionIndex, make(LLVMGetValueContext(self.0))) }
        }
    }

    /// A function's instructions.
    pub fn instructions(self) -> Vec<Instruction<'m>> {
        self.blocks().into_iter().flat_map(BasicBlock::instructions).collect()
    }

    /// The instructions that call it.
    pub fn calls(self) -> Vec<Instruction<'m>> {
        let users = self.value().users().into_iter().filter_map(Value::as_instruction);
        users.filter(|user| user.callee() == Some(self.value())).collect()
    }

    /// Where it is first used, if that is known.
    pub fn first_use(self) -> Option<Location> {
        self.value()
            .users()
            .into_iter()
            .filter_map(|user| user.as_instruction()?.location())
            .min_by_key(|place| place.line)
    }
}

impl<'m> Instruction<'m> {
    pub fn value(self) -> Value<'m> {
        Value(self.0, PhantomData)
    }

    /// The function that it is in, unless it has been replaced.
    pub fn function(self) -> Option<Global<'m>> {
        // SAFETY: the instruction is live, and its block is tested.
        unsafe {
            Global::new(LLVMGetBasicBlockParent(
                Some(LLVMGetInstructionParent(self.0)).filter(|block| !block.is_null())?,
            ))
        }
    }

    pub fn is_in_block_of(self, other: Instruction<'_>) -> bool {
        // SAFETY: both instructions are live.
        unsafe { LLVMGetInstructionParent(self.0) == LLVMGetInstructionParent(other.0) }
    }

    pub fn callee(self) -> Option<Value<'m>> {
        // SAFETY: it is tested to be a call.
        unsafe { Value::new(LLVMGetCalledValue(Value::new(LLVMIsACallInst(self.0))?.0)) }
    }

    /// Its operands; for a call, its arguments.
    pub fn operands(self) -> Vec<Value<'m>> {
        // SAFETY: the instruction is live and each index is in range. A call's last operand is its callee.
        unsafe {
            let count = LLVMGetNumOperands(self.0) as u32 - u32::from(self.callee().is_some());
            (0..count).filter_map(|n| Value::new(LLVMGetOperand(self.0, n))).collect()
        }
    }

    pub fn opcode(self) -> LLVMOpcode {
        // SAFETY: the instruction is live.
        unsafe { LLVMGetInstructionOpcode(self.0) }
    }

    /// The bits that are known to be enough for an operand, which must be an integer or a vector of them.
    pub fn significant_bits(self, operand: usize, is_signed: bool) -> u32 {
        // SAFETY: the instruction is live, and so is its operand.
        unsafe { super::ffi::gpuOptSignificantBits(self.operands()[operand].0, self.0, is_signed) }
    }

    /// The text of the inline assembly that it calls.
    pub fn inline_assembly(self) -> Option<String> {
        // SAFETY: the callee is tested to be inline assembly, which owns its text.
        unsafe {
            let assembly = Value::new(LLVMIsAInlineAsm(self.callee()?.0))?;
            Some(counted(|length| LLVMGetInlineAsmAsmString(assembly.0, length)))
        }
    }

    /// Whether it is a load or a store that is atomic or volatile.
    pub fn is_strong_access(self) -> bool {
        // SAFETY: the instruction is live.
        unsafe { super::ffi::gpuOptIsStrongAccess(self.0) }
    }

    /// Puts assembly before it, across which no access to memory is moved.
    pub fn precede_with(self, assembly: &str) {
        // SAFETY: the instruction is in a block, and the text is copied.
        unsafe { super::ffi::gpuOptInsertMark(self.0, assembly.as_ptr(), assembly.len()) }
    }

    /// Adds [`FastMath`] flags, if it is an instruction that has them.
    pub fn relax(self, flags: u32) {
        // SAFETY: the instruction is live, and tested to take the flags.
        unsafe {
            if LLVMCanValueUseFastMathFlags(self.0) != 0 {
                LLVMSetFastMathFlags(self.0, LLVMGetFastMathFlags(self.0) | flags);
            }
        }
    }

    /// Its debug location.
    pub fn location(self) -> Option<Location> {
        // SAFETY: the instruction is live; without a location its line is 0.
        unsafe {
            let line = Some(LLVMGetDebugLocLine(self.0)).filter(|&line| line != 0)?;
            Some(Location::new(
                counted(|length| LLVMGetDebugLocFilename(self.0, length)),
                line,
                LLVMGetDebugLocColumn(self.0),
            ))
        }
    }
}
