//! What differs between the vendors.

pub use vendor::{global_id, print};

#[cfg(target_arch = "nvptx64")]
mod vendor {
    use core::ffi::{CStr, c_char};

    unsafe extern "C" {
        #[link_name = "llvm.nvvm.read.ptx.sreg.tid.x"]
        safe fn thread() -> u32;
        #[link_name = "llvm.nvvm.read.ptx.sreg.ctaid.x"]
        safe fn block() -> u32;
        #[link_name = "llvm.nvvm.read.ptx.sreg.ntid.x"]
        safe fn block_size() -> u32;
        fn vprintf(format: *const c_char, arguments: *const u32) -> i32;
    }

    pub fn global_id() -> usize {
        block() as usize * block_size() as usize + thread() as usize
    }

    /// `format` has two `%u`.
    pub fn print(format: &CStr, numbers: [u32; 2]) {
        // SAFETY: the format names these arguments.
        unsafe { vprintf(format.as_ptr(), numbers.as_ptr()) };
    }
}

#[cfg(target_arch = "amdgpu")]
mod vendor {
    use core::ffi::{CStr, c_char};

    // These come from ROCm's ockl, which gpu-link adds because they are referenced.
    unsafe extern "C" {
        safe fn __ockl_get_local_id(axis: u32) -> usize;
        safe fn __ockl_get_group_id(axis: u32) -> usize;
        safe fn __ockl_get_local_size(axis: u32) -> usize;
        safe fn __ockl_printf_begin(version: u64) -> u64;
        fn __ockl_printf_append_string_n(message: u64, text: *const c_char, length: usize, is_last: u32) -> u64;
        fn __ockl_printf_append_args(message: u64, count: u32, a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, is_last: u32) -> u64;
    }

    pub fn global_id() -> usize {
        __ockl_get_group_id(0) * __ockl_get_local_size(0) + __ockl_get_local_id(0)
    }

    /// `format` has two `%u`.
    pub fn print(format: &CStr, [a, b]: [u32; 2]) {
        // SAFETY: the length is the string's, and the format names these arguments.
        unsafe {
            let message = __ockl_printf_append_string_n(__ockl_printf_begin(0), format.as_ptr(), format.count_bytes() + 1, 0);
            __ockl_printf_append_args(message, 2, a.into(), b.into(), 0, 0, 0, 0, 0, 1);
        }
    }
}
