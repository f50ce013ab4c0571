//! Exports the runtime's `mgpu*` functions, for a program that is linked with them. Such a program is the whole process,
//! so it has one context, and a call that fails ends it.

#![allow(unsafe_code)]

mod failure;

use std::ffi::{c_char, c_void};
use std::sync::LazyLock;

use gpu_opt_runtime::mgpu::{Binary, Context, EventSlot, Row};
use gpu_opt_runtime::{Kernel, Stream};

static CONTEXT: LazyLock<Context> = LazyLock::new(Context::default);

macro_rules! export {
    ($($name:ident($($parameter:ident: $ty:ty),*) -> $result:ty = $method:ident;)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, clippy::too_many_arguments)]
        unsafe extern "C" fn $name($($parameter: $ty),*) -> $result {
            // SAFETY: the caller is MLIR's lowered host code, whose pointers the runtime trusts.
            unsafe { CONTEXT.$method($($parameter),*) }.unwrap_or_else(|error| failure::stop(stringify!($name), &error))
        }
    )*};
}

gpu_opt_runtime::mgpu_functions!(export);
