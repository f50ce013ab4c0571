//! Takes the vendors' math routines from the C library, so that the CPU device needs no toolkit.

use crate::codegen::math::C_FUNCTIONS;
use crate::llvm::{Builder, LlvmModule};

/// What else kernels call, or code generation calls for them, besides the compiler's helpers.
const OTHERS: &[&str] = &[
    "__tls_get_addr",
    "free",
    "frexp",
    "ldexp",
    "llrint",
    "llround",
    "lrint",
    "lround",
    "malloc",
    "memcpy",
    "memmove",
    "memset",
    "modf",
    "sincos",
];

pub(super) fn is_in_system_libraries(symbol: &str) -> bool {
    let is_listed = |name: &str| C_FUNCTIONS.contains(&name) || OTHERS.contains(&name);
    // libgcc's are named for the machine modes that they work on, as in `__extendhfsf2` and `__divti3`.
    let modes = symbol.strip_prefix("__").map(|name| name.trim_end_matches(['2', '3']));
    let is_helper = modes
        .is_some_and(|name| ["hf", "sf", "df", "ti"].iter().any(|mode| name.ends_with(mode)) && !name.contains('_'));
    is_listed(symbol) || symbol.strip_suffix('f').is_some_and(is_listed) || is_helper
}

/// The function of doubles that a routine of libdevice or ocml computes.
fn function_for(routine: &str) -> Option<&'static str> {
    let name = match routine.strip_prefix("__nv_") {
        Some(name) => name.trim_start_matches("fast_"),
        None => routine.strip_prefix("__ocml_")?.rsplit_once("_f")?.0,
    };
    let find = |name: &str| match name {
        "powi" | "pown" => Some("pow"),
        "rsqrt" => Some("cpu.rsqrt"),
        "fdivide" => Some("cpu.divide"),
        _ => C_FUNCTIONS.iter().copied().find(|known| *known == name),
    };
    find(name).or_else(|| find(name.strip_suffix('f')?))
}

pub(super) fn call_c_library(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        for routine in module.functions().into_iter().filter(|it| it.is_declaration()) {
            let Some(function) = function_for(&routine.name()) else { continue };
            for call in routine.calls() {
                let Some(bits) = call.value().ty().float_bits() else { continue };
                // A float cannot hold every integer exponent.
                let has_integer = call.operands().iter().any(|operand| operand.ty().integer_bits().is_some());
                let bits = if has_integer { 64 } else { bits.max(32) };
                let name = format!("{function}{}", if bits == 32 { "f" } else { "" });
                let ty = builder.float(bits);
                builder.replace(call, |builder| {
                    let arguments: Vec<_> = call.operands().into_iter().map(|it| builder.cast(it, ty)).collect();
                    builder.cast(builder.call(&name, &arguments, ty), call.value().ty())
                });
            }
        }
    });
}
