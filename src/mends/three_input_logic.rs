//! AMD's instruction for any function of three inputs' bits. LLVM works out the wrong truth table whenever a term is
//! used twice, in more ways than have been fixed, and the instruction gains little. So the back end is told that it is
//! missing.

use crate::llvm::{Builder, Instruction, LlvmModule, Opcode, Value};

/// LLVM's name for it.
pub(crate) const FEATURE: &str = "bitop3-insts";

fn names_it(call: Instruction<'_>) -> bool {
    let callee = call.callee().and_then(Value::as_global);
    callee.is_some_and(|callee| callee.name().starts_with("llvm.amdgcn.bitop3."))
        || call.inline_assembly().is_some_and(|text| text.contains("v_bitop3"))
}

/// Gives the instruction back to the functions that name it, and there keeps each logical operation apart from the
/// next.
pub(crate) fn allow_where_named(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        for function in module.functions() {
            let instructions = function.instructions();
            if !instructions.iter().copied().any(names_it) {
                continue;
            }
            let features = function.attribute("target-features").unwrap_or_default();
            function.set_attribute("target-features", &format!("{features},+{FEATURE}"));
            for operation in instructions.into_iter().filter(|it| is_logic(*it)) {
                let opcode = operation.opcode();
                builder.replace_by_lanes(operation, |builder, [left, right]| {
                    let bits = left.ty().integer_bits().unwrap_or(32);
                    let result = builder.resize(builder.binary(opcode, left, right), bits.next_multiple_of(32));
                    builder.resize(builder.pin(result, "=v,0"), bits)
                });
            }
        }
    });
}

fn is_logic(instruction: Instruction<'_>) -> bool {
    matches!(instruction.opcode(), Opcode::LLVMAnd | Opcode::LLVMOr | Opcode::LLVMXor)
        && matches!(instruction.value().ty().scalar().integer_bits(), Some(2..=128))
}
