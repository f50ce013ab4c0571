//! Floating-point modes, and the math that a back end lacks or only approximates.

use crate::llvm::{Builder, Instruction, LlvmModule, Opcode, Value};
use crate::target::LlvmTarget;

/// The C functions whose arguments and result are all floats of one type.
pub(crate) const C_FUNCTIONS: &[&str] = &[
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "ceil",
    "copysign",
    "cos",
    "cosh",
    "erf",
    "erfc",
    "exp",
    "exp10",
    "exp2",
    "expm1",
    "fabs",
    "fdim",
    "floor",
    "fma",
    "fmax",
    "fmin",
    "fmod",
    "hypot",
    "j0",
    "j1",
    "lgamma",
    "log",
    "log10",
    "log1p",
    "log2",
    "logb",
    "nearbyint",
    "nextafter",
    "pow",
    "remainder",
    "rint",
    "round",
    "roundeven",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
    "tgamma",
    "trunc",
    "y0",
    "y1",
];
/// Those that are intrinsics of LLVM which a back end may lack.
const FUNCTIONS: &[&str] = &[
    "acos", "asin", "atan", "atan2", "cos", "cosh", "exp", "exp10", "exp2", "log", "log10", "log2", "pow", "sin",
    "sinh", "tan", "tanh",
];

/// Names the library routine for a C function (or `powi`) on floats of 32 or 64 bits. `None` leaves it to the back end.
pub(crate) type Naming = fn(function: &str, bits: u32) -> Option<String>;

/// Turns LLVM's math intrinsics and `frem` into calls of the device library.
pub(crate) fn call_library(module: &mut LlvmModule, naming: Naming) {
    Builder::edit(module, |module, builder| {
        let mut uses = Vec::new();
        for function in module.functions() {
            let name = function.name();
            if let Some(stem) = name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next()) {
                let known = FUNCTIONS.iter().chain(&["powi", "sincos"]).find(|known| **known == stem);
                uses.extend(
                    known.into_iter().flat_map(|known| function.calls().into_iter().map(|call| (*known, call))),
                );
            }
            uses.extend(
                function.instructions().into_iter().filter(|it| it.opcode() == Opcode::LLVMFRem).map(|it| ("fmod", it)),
            );
        }
        for (function, instruction) in uses {
            replace(builder, instruction, function, naming);
        }
    });
}

/// Has the calls of `narrow`, a routine on 16-bit floats, go to `wide`, which is its twin on 32-bit ones.
pub(crate) fn widen_calls(module: &mut LlvmModule, narrow: &str, wide: &str) {
    Builder::edit(module, |module, builder| {
        for old in module.global(narrow).filter(|it| it.is_declaration()).into_iter().flat_map(|it| it.calls()) {
            builder.replace(old, |builder| call(builder, wide, &old.operands(), 32));
        }
    });
}

/// Makes each of C's math functions that the module calls and does not define the device library's.
pub(crate) fn adopt_c_functions(module: &LlvmModule, target: &LlvmTarget) {
    for (function, bits, suffix) in C_FUNCTIONS.iter().flat_map(|function| [(function, 64, ""), (function, 32, "f")]) {
        let Some(ours) = module.global(&format!("{function}{suffix}")).filter(|it| it.is_declaration()) else {
            continue;
        };
        let name = (target.profile.math_routine)(function, bits);
        module.global(&name).map_or_else(|| ours.rename(&name), |declared| ours.replace_with(declared));
    }
}

fn replace<'m>(builder: &mut Builder<'m>, instruction: Instruction<'m>, function: &str, naming: Naming) {
    let operands = instruction.operands();
    // The 16-bit formats are computed in 32 bits, which is exact enough to round correctly almost always.
    let Some(bits) = operands.first().and_then(|first| first.ty().scalar().float_bits()).map(|bits| bits.max(32))
    else {
        return;
    };
    match (function, naming("sin", bits).zip(naming("cos", bits)), naming(function, bits)) {
        ("sincos", Some((sin, cos)), _) => builder.replace(instruction, |builder| {
            let with_sine =
                builder.insert_field(builder.poison(instruction.value().ty()), call(builder, &sin, &operands, bits), 0);
            builder.insert_field(with_sine, call(builder, &cos, &operands, bits), 1)
        }),
        (_, _, Some(routine)) => builder.replace(instruction, |builder| call(builder, &routine, &operands, bits)),
        _ => {}
    }
}

/// Calls `routine` on each lane. The result has the first operand's type.
fn call<'m>(builder: &Builder<'m>, routine: &str, operands: &[Value<'m>], bits: u32) -> Value<'m> {
    let ty = operands[0].ty();
    let on_lane = |lane: Option<u32>| {
        let argument = |&operand: &Value<'m>| {
            let scalar = lane
                .filter(|_| operand.ty().lanes().is_some())
                .map_or(operand, |lane| builder.extract_lane(operand, lane));
            builder.cast(
                scalar,
                if scalar.ty().float_bits().is_some() { builder.float(bits) } else { builder.integer(32) },
            )
        };
        builder.cast(
            builder.call(routine, &operands.iter().map(argument).collect::<Vec<_>>(), builder.float(bits)),
            ty.scalar(),
        )
    };
    match ty.lanes() {
        None => on_lane(None),
        Some(lanes) => {
            (0..lanes).fold(builder.poison(ty), |vector, lane| builder.insert_lane(vector, on_lane(Some(lane)), lane))
        }
    }
}

/// Gives every floating-point instruction the [`FastMath`](crate::llvm::FastMath) `flags`.
pub(crate) fn relax(module: &LlvmModule, flags: u32) {
    if flags != 0 {
        for it in module.functions().into_iter().flat_map(|function| function.instructions()) {
            it.relax(flags);
        }
    }
}

/// Has every function flush `f32` denormals to zero.
pub(crate) fn flush_denormals(module: &LlvmModule) {
    let defined = module.functions().into_iter().filter(|function| !function.is_declaration());
    for function in defined {
        function.set_attribute("denormal-fp-math-f32", "preserve-sign,preserve-sign");
    }
}
