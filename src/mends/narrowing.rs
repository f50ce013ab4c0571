//! Conversions to narrow types that LLVM rewrites wrongly.

use crate::llvm::{Builder, Instruction, LlvmModule, Opcode, Type, Value};

fn is_half(ty: Type<'_>) -> bool {
    ty.scalar().float_bits() == Some(16) && !ty.scalar().is_bfloat()
}

fn instructions_of(module: &LlvmModule, opcode: Opcode) -> Vec<Instruction<'_>> {
    let instructions = module.functions().into_iter().flat_map(|function| function.instructions());
    instructions.filter(|instruction| instruction.opcode() == opcode).collect()
}

/// The optimizer computes in f16 what is rounded to f16 anyway, if the operands have no more digits than that. A bf16
/// has fewer, but a far wider range. So before optimizing, a module that rounds to f16 widens its bf16 by their bits.
pub(crate) fn hide_bfloat_operands(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        if !instructions_of(module, Opcode::LLVMFPTrunc).into_iter().any(|rounding| is_half(rounding.value().ty())) {
            return;
        }
        for widening in instructions_of(module, Opcode::LLVMFPExt) {
            if widening.operands()[0].ty().scalar().is_bfloat() {
                let wide = widening.value().ty().scalar();
                builder.replace_by_lanes(widening, |builder, [bfloat]| builder.cast(to_single(builder, bfloat), wide));
            }
        }
    });
}

fn to_single<'m>(builder: &Builder<'m>, bfloat: Value<'m>) -> Value<'m> {
    let bits = builder.resize(builder.reinterpret(bfloat, builder.integer(16)), 32);
    builder.reinterpret(builder.binary(Opcode::LLVMShl, bits, builder.constant(32, 16)), builder.float(32))
}

/// The optimizer takes an integer with few digits to be exact in f16, however large it is. So before optimizing, it is
/// clamped to the least size that rounds to infinity, which has too many digits for that.
pub(crate) fn clamp_integers_for_halves(module: &mut LlvmModule) {
    const OVERFLOWING: u64 = 65520;
    Builder::edit(module, |module, builder| {
        for (opcode, is_signed) in [(Opcode::LLVMSIToFP, true), (Opcode::LLVMUIToFP, false)] {
            for conversion in instructions_of(module, opcode) {
                let ty = conversion.value().ty().scalar();
                let Some(width) = conversion.operands()[0].ty().scalar().integer_bits() else { continue };
                if !is_half(ty) || width <= 16 || conversion.significant_bits(0, is_signed) <= 16 {
                    continue;
                }
                builder.replace_by_lanes(conversion, |builder, [integer]| {
                    let limit = builder.constant(width, OVERFLOWING);
                    let bound =
                        |name, value, by| builder.call(&format!("llvm.{name}.i{width}"), &[value, by], limit.ty());
                    let clamped = if is_signed {
                        let least = builder.binary(Opcode::LLVMSub, builder.constant(width, 0), limit);
                        bound("smax", bound("smin", integer, limit), least)
                    } else {
                        bound("umin", integer, limit)
                    };
                    builder.convert(opcode, clamped, ty)
                });
            }
        }
    });
}

/// AMD's back end converts a float to a narrow integer in a whole word, and trusts that word's upper bits. For a float
/// that is out of range they are set, and spoil whatever is packed beside it. So the cut is spelled out, after
/// optimizing.
pub(crate) fn cut_narrow_integers(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        for conversion in instructions_of(module, Opcode::LLVMFPToUI) {
            let Some(width @ ..32) = conversion.value().ty().scalar().integer_bits() else { continue };
            let has_own_instruction = width == 16 && is_half(conversion.operands()[0].ty());
            if !has_own_instruction {
                builder.replace_by_lanes(conversion, |builder, [float]| {
                    builder.resize(builder.convert(Opcode::LLVMFPToUI, float, builder.integer(32)), width)
                });
            }
        }
    });
}
