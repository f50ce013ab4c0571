//! LLVM's disassembler, through its C API. Nothing else in this crate uses LLVM.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{NonNull, null, null_mut};
use std::sync::Once;

use super::target::Target;

/// The bytes of the longest instruction, and some to spare.
const WINDOW: usize = 32;

unsafe extern "C" {
    safe fn LLVMInitializeAMDGPUTargetInfo();
    safe fn LLVMInitializeAMDGPUTargetMC();
    safe fn LLVMInitializeAMDGPUDisassembler();
    fn LLVMCreateDisasmCPUFeatures(
        triple: *const c_char,
        chip: *const c_char,
        features: *const c_char,
        information: *mut c_void,
        tag_type: c_int,
        describe_operand: *const c_void,
        look_up_symbol: *const c_void,
    ) -> *mut c_void;
    fn LLVMDisasmInstruction(
        context: *mut c_void,
        bytes: *const u8,
        size: u64,
        address: u64,
        text: *mut c_char,
        room: usize,
    ) -> usize;
    fn LLVMDisasmDispose(context: *mut c_void);
}

pub(super) struct Disassembler(NonNull<c_void>);

impl Disassembler {
    pub fn new(target: Target) -> Option<Self> {
        static START: Once = Once::new();
        START.call_once(|| {
            LLVMInitializeAMDGPUTargetInfo();
            LLVMInitializeAMDGPUTargetMC();
            LLVMInitializeAMDGPUDisassembler();
        });
        let triple = c"amdgcn-amd-amdhsa";
        let chip = CString::new(target.chip.name()).ok()?;
        let features = CString::new(target.features()).ok()?;
        // SAFETY: the strings are copied, and the callbacks may be null.
        let context = unsafe {
            LLVMCreateDisasmCPUFeatures(
                triple.as_ptr(),
                chip.as_ptr(),
                features.as_ptr(),
                null_mut(),
                0,
                null(),
                null(),
            )
        };
        NonNull::new(context).map(Self)
    }

    /// The text and the size of the instruction that `code` starts with, if that is one.
    pub fn read(&mut self, code: &[u8]) -> Option<(String, usize)> {
        let code = &code[..code.len().min(WINDOW)];
        let mut text = [0_u8; 512];
        // SAFETY: each pointer comes with its size, and the context is this thread's alone.
        let size = unsafe {
            LLVMDisasmInstruction(
                self.0.as_ptr(),
                code.as_ptr(),
                code.len() as u64,
                0,
                text.as_mut_ptr().cast(),
                text.len(),
            )
        };
        let text = CStr::from_bytes_until_nul(&text).ok()?.to_str().ok()?;
        (size > 0).then(|| (text.split(';').next().unwrap_or(text).trim().to_owned(), size))
    }
}

impl Drop for Disassembler {
    fn drop(&mut self) {
        // SAFETY: this owns the context.
        unsafe { LLVMDisasmDispose(self.0.as_ptr()) }
    }
}
