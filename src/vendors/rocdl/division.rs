//! Keeps integer division away from the faults in LLVM 22's shortcuts for operands of few bits.
//!
//! - A signed quotient is cut to the operands' width, though the most negative number over -1 needs one bit more.
//! - Operands of up to 24 bits are divided as floats, which can be off by one from 23 bits on.

use crate::llvm::{Builder, Instruction, LlvmModule, Opcode, Value};

/// The operand widths at which the division as floats can be wrong.
const INEXACT_BITS: std::ops::RangeInclusive<u32> = 23..=24;

pub(super) fn mend(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        for instruction in module.functions().into_iter().flat_map(|function| function.instructions()) {
            match instruction.opcode() {
                Opcode::LLVMSDiv => mend_one(builder, instruction, Opcode::LLVMUDiv, true),
                Opcode::LLVMSRem => mend_one(builder, instruction, Opcode::LLVMURem, true),
                opcode @ (Opcode::LLVMUDiv | Opcode::LLVMURem) => mend_one(builder, instruction, opcode, false),
                _ => {}
            }
        }
    });
}

/// `unsigned` is the instruction's opcode, or its unsigned twin.
fn mend_one<'m>(builder: &mut Builder<'m>, instruction: Instruction<'m>, unsigned: Opcode, is_signed: bool) {
    let Some(width) = instruction.value().ty().scalar().integer_bits() else { return };
    let bits = instruction.significant_bits(0, is_signed).max(instruction.significant_bits(1, is_signed));
    let is_quotient = unsigned == Opcode::LLVMUDiv;
    let may_be_cut = is_signed && is_quotient && bits < width && (bits <= 24 || bits <= 32 && width > 32);
    // Division of up to 32 bits by a constant becomes a multiplication.
    let is_multiplication = width <= 32 && instruction.operands()[1].is_constant();
    if is_multiplication || !may_be_cut && !INEXACT_BITS.contains(&bits) {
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
