//! Conversions between integers and floats that the back ends lack, or get wrong.
//!
//! They are rewritten after optimizing, which can make them out of others, and which shows the integers that are small
//! enough to need nothing.

use gpu_opt_passes::switches::Switches;

use crate::llvm::{Builder, Instruction, LlvmModule, Opcode, Predicate, Type, Value};

/// The bits of an `f32`'s significand.
const F32_PRECISION: u32 = 24;

pub(crate) fn mend(module: &mut LlvmModule, mends: &Switches) {
    Builder::edit(module, |module, builder| {
        for instruction in module.functions().into_iter().flat_map(|function| function.instructions()) {
            match instruction.opcode() {
                Opcode::LLVMSIToFP => mend_to_float(builder, instruction, true, mends),
                Opcode::LLVMUIToFP => mend_to_float(builder, instruction, false, mends),
                Opcode::LLVMFPToSI | Opcode::LLVMFPToUI => match instruction.value().ty().scalar().integer_bits() {
                    Some(1) if mends.is_on("floats-to-bits") => mend_to_bit(builder, instruction),
                    Some(65..) if mends.is_on("wide-conversions") => mend_from_float(builder, instruction),
                    _ => {}
                },
                _ => {}
            }
        }
    });
}

fn mend_to_float<'m>(builder: &mut Builder<'m>, instruction: Instruction<'m>, is_signed: bool, mends: &Switches) {
    let source = instruction.operands()[0];
    let float = instruction.value().ty().scalar();
    let (Some(width), Some(_)) = (source.ty().scalar().integer_bits(), float.float_bits()) else { return };
    // The back ends reach bf16 through f32, and so round twice.
    let rounds_twice = float.is_bfloat() && instruction.significant_bits(0, is_signed) > F32_PRECISION;
    if width == 1 && is_signed && mends.is_on("signed-bits") {
        // NVIDIA's gives +1 in bf16.
        builder.replace_by_lanes(instruction, |builder, [bit]| {
            builder.select(bit, builder.float_constant(float, -1.0), builder.float_constant(float, 0.0))
        });
    } else if width > 64 && mends.is_on("wide-conversions") || rounds_twice && mends.is_on("integers-to-bfloats") {
        builder.replace_by_lanes(instruction, |builder, [integer]| {
            if !is_signed {
                return unsigned_to_float(builder, integer, width, float);
            }
            let is_negative = builder.is_negative(integer);
            let magnitude = unsigned_to_float(builder, builder.negate_if(is_negative, integer), width, float);
            builder.select(is_negative, builder.negate_float(magnitude), magnitude)
        });
    }
}

/// Converts the leading bits, with the lowest set if any below it is, and scales the result. That rounds only once.
fn unsigned_to_float<'m>(builder: &Builder<'m>, integer: Value<'m>, width: u32, float: Type<'m>) -> Value<'m> {
    // How many bits are kept, and the format that they are converted to: its width, bias and fraction bits.
    let (kept, bits, bias, fraction) = match float.float_bits() {
        Some(64) => (64, 64, 1023, 52),
        Some(32) => (32, 32, 127, 23),
        _ => (F32_PRECISION, 32, 127, 23),
    };
    let constant = |value: u64| builder.constant(width, value);
    let at_most = |value, limit| builder.select(builder.compare(Predicate::LLVMIntULT, value, limit), value, limit);
    let leading_zeros = builder.call(&format!("llvm.ctlz.i{width}"), &[integer, builder.constant(1, 0)], integer.ty());
    let most = constant((width - kept).into());
    let dropped = builder.binary(Opcode::LLVMSub, most, at_most(leading_zeros, most));

    let leading = builder.binary(Opcode::LLVMLShr, integer, dropped);
    let is_inexact = builder.compare(Predicate::LLVMIntNE, builder.binary(Opcode::LLVMShl, leading, dropped), integer);
    let leading = builder.binary(Opcode::LLVMOr, builder.resize(leading, bits), builder.resize(is_inexact, bits));

    // The largest scale that the format has makes the product infinite already.
    let exponent = builder.binary(Opcode::LLVMAdd, at_most(dropped, constant(bias)), constant(bias));
    let scale = builder.binary(Opcode::LLVMShl, builder.resize(exponent, bits), builder.constant(bits, fraction));
    let converted = builder.convert(Opcode::LLVMUIToFP, leading, builder.float(bits));
    let scaled =
        builder.binary(Opcode::LLVMFMul, converted, builder.convert(Opcode::LLVMBitCast, scale, converted.ty()));
    builder.cast(scaled, float)
}

/// NVIDIA's back end gives whether the float's bits are all 0.
fn mend_to_bit<'m>(builder: &mut Builder<'m>, instruction: Instruction<'m>) {
    builder.replace_by_lanes(instruction, |builder, [float]| {
        builder.resize(builder.convert(Opcode::LLVMFPToSI, float, builder.integer(32)), 1)
    });
}

/// Shifts the significand to where the exponent puts it.
fn mend_from_float<'m>(builder: &mut Builder<'m>, instruction: Instruction<'m>) {
    let width = instruction.value().ty().scalar().integer_bits();
    let (Some(width), Some(_)) = (width, instruction.operands()[0].ty().scalar().float_bits()) else { return };
    builder.replace_by_lanes(instruction, |builder, [float]| {
        let with = |opcode, value, constant| builder.binary(opcode, value, builder.constant(64, constant));
        let bits = builder.convert(Opcode::LLVMBitCast, builder.cast(float, builder.float(64)), builder.integer(64));
        let significand = with(Opcode::LLVMOr, with(Opcode::LLVMAnd, bits, (1 << 52) - 1), 1 << 52);
        let exponent = with(Opcode::LLVMSub, with(Opcode::LLVMAnd, with(Opcode::LLVMLShr, bits, 52), 0x7ff), 1023 + 52);

        let up = builder.binary(Opcode::LLVMShl, builder.resize(significand, width), builder.resize(exponent, width));
        let distance = builder.binary(Opcode::LLVMSub, builder.constant(64, 0), exponent);
        let has_whole_part = builder.compare(Predicate::LLVMIntULT, distance, builder.constant(64, 64));
        let down = builder.select(
            has_whole_part,
            builder.binary(Opcode::LLVMLShr, significand, distance),
            builder.constant(64, 0),
        );
        let magnitude = builder.select(builder.is_negative(exponent), builder.resize(down, width), up);
        builder.negate_if(builder.is_negative(bits), magnitude)
    });
}
