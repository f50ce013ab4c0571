//! Keeps integer division away from the faults in AMD's shortcuts for operands of few bits. It runs just before the
//! back end.
//!
//! - A signed quotient is cut to the operands' width, though the most negative number over -1 needs one bit more.
//! - Operands of up to 24 bits are divided as floats, which can be off by one from 23 bits on.

use gpu_opt_passes::switches::Switches;

use crate::llvm::{Builder, Instruction, LlvmModule, Opcode, Value};

/// The operand widths at which the division as floats can be wrong.
const INEXACT_BITS: std::ops::RangeInclusive<u32> = 23..=24;

/// The back end's own expansion of divisions, which it leaves out at level 0. Those that reach instruction selection can
/// be taken for 24-bit ones when they are not.
pub(crate) const EXPANSION: &str = "function(amdgpu-codegenprepare)";

pub(crate) fn mend(module: &mut LlvmModule, mends: &Switches) {
    Builder::edit(module, |module, builder| {
        for instruction in module.functions().into_iter().flat_map(|function| function.instructions()) {
            match instruction.opcode() {
                Opcode::LLVMSDiv => mend_one(builder, instruction, Opcode::LLVMUDiv, true, mends),
                Opcode::LLVMSRem => mend_one(builder, instruction, Opcode::LLVMURem, true, mends),
                opcode @ (Opcode::LLVMUDiv | Opcode::LLVMURem) => mend_one(builder, instruction, opcode, false, mends),
                _ => {}
            }
        }
    });
}

/// `unsigned` is the instruction's opcode, or its unsigned twin.
fn mend_one<'m>(
    builder: &mut Builder<'m>,
    instruction: Instruction<'m>,
    unsigned: Opcode,
    is_signed: bool,
    mends: &Switches,
) {
    let Some(width) = instruction.value().ty().scalar().integer_bits() else { return };
    let bits = instruction.significant_bits(0, is_signed).max(instruction.significant_bits(1, is_signed));
    let is_quotient = unsigned == Opcode::LLVMUDiv;
    let may_be_cut = is_signed && is_quotient && bits < width && (bits <= 24 || bits <= 32 && width > 32);
    // Division of up to 32 bits by a constant becomes a multiplication.
    let is_multiplication = width <= 32 && instruction.operands()[1].is_constant();
    let is_at_risk =
        may_be_cut && mends.is_on("cut-quotients") || INEXACT_BITS.contains(&bits) && mends.is_on("inexact-divisions");
    if is_multiplication || !is_at_risk {
        return;
    }
    builder.replace_by_lanes(instruction, |builder, [left, right]| {
        if !is_signed {
            return builder.resize(divide(builder, unsigned, [left, right], bits), width);
        }
        let signs = [left, right].map(|operand| builder.is_negative(operand));
        let magnitudes = [builder.negate_if(signs[0], left), builder.negate_if(signs[1], right)];
        let is_negative = if is_quotient { builder.binary(Opcode::LLVMXor, signs[0], signs[1]) } else { signs[0] };
        builder.negate_if(is_negative, builder.resize(divide(builder, unsigned, magnitudes, bits), width))
    });
}

/// The 32-bit quotient or remainder of unsigned operands of at most `bits` bits.
fn divide<'m>(builder: &Builder<'m>, opcode: Opcode, operands: [Value<'m>; 2], bits: u32) -> Value<'m> {
    // The mask shows LLVM where the shortcut is safe. Elsewhere, the shift makes the operands too wide for it.
    let mask = builder.constant(32, (1 << bits) - 1);
    let shift = builder.constant(32, if INEXACT_BITS.contains(&bits) { 8 } else { 0 });
    let [left, right] = operands.map(|operand| {
        builder.binary(Opcode::LLVMShl, builder.binary(Opcode::LLVMAnd, builder.resize(operand, 32), mask), shift)
    });
    let result = builder.binary(opcode, left, right);
    if opcode == Opcode::LLVMURem { builder.binary(Opcode::LLVMLShr, result, shift) } else { result }
}
