//! Keeps products, byte swaps, casts and stores of integers away from faults in AMD's instruction selection. These run
//! just before the back end.

use crate::llvm::{Builder, Instruction, LlvmModule, Opcode};

/// The bits of each factor that the chips' fast multiplier takes.
const FAST_BITS: u32 = 24;

/// A wide product of short factors goes to the fast multiplier, which lets LLVM drop the masks that made them short.
/// If a sum follows, LLVM then goes back to the full multiplier, without the masks. Making each half of the product
/// apart keeps it from the sum.
pub(crate) fn mend_products(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        for instruction in module.functions().into_iter().flat_map(|function| function.instructions()) {
            if instruction.opcode() == Opcode::LLVMMul {
                mend_product(builder, instruction);
            }
        }
    });
}

fn mend_product<'m>(builder: &mut Builder<'m>, instruction: Instruction<'m>) {
    let Some(width) = instruction.value().ty().scalar().integer_bits().filter(|&width| width > 32) else { return };
    let bits = [0, 1].map(|operand| instruction.significant_bits(operand, false));
    if bits[0].max(bits[1]) > FAST_BITS {
        return;
    }
    builder.replace_by_lanes(instruction, |builder, [left, right]| {
        let low = builder.binary(Opcode::LLVMMul, builder.resize(left, 32), builder.resize(right, 32));
        if bits[0] + bits[1] <= 32 {
            return builder.resize(low, width);
        }
        let high_bits = builder.constant(width, 0xffff << 32 & (u64::MAX >> (64 - width.min(64))));
        let high = builder.binary(Opcode::LLVMAnd, builder.binary(Opcode::LLVMMul, left, right), high_bits);
        builder.binary(Opcode::LLVMOr, high, builder.resize(low, width))
    });
}

/// On chips with 16-bit registers, a byte swap of 64 bits passes each word through one of those, and only a later
/// optimization puts that right. So the words are swapped one by one.
pub(crate) fn mend_byte_swaps(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        let swaps = module.functions().into_iter().filter(|function| function.name().starts_with("llvm.bswap."));
        for call in swaps.flat_map(|function| function.calls()) {
            let Some(width) = call.value().ty().scalar().integer_bits().filter(|&width| width > 32) else { continue };
            builder.replace_by_lanes(call, |builder, [integer]| {
                let whole = width.next_multiple_of(32);
                let shift =
                    |opcode, value, count: u32| builder.binary(opcode, value, builder.constant(whole, count.into()));
                let mut swapped = builder.constant(whole, 0);
                for start in (0..whole).step_by(32) {
                    let word = builder.resize(shift(Opcode::LLVMLShr, builder.resize(integer, whole), start), 32);
                    let word = builder.resize(builder.call("llvm.bswap.i32", &[word], word.ty()), whole);
                    swapped = builder.binary(Opcode::LLVMOr, swapped, shift(Opcode::LLVMShl, word, whole - 32 - start));
                }
                builder.resize(shift(Opcode::LLVMLShr, swapped, whole - width), width)
            });
        }
    });
}

/// Instruction selection never ends on a vector of one element that is cut short and then extended with zeros: two of
/// its rewrites undo each other. So such casts are done on the element.
pub(crate) fn mend_single_casts(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        for cast in module.functions().into_iter().flat_map(|function| function.instructions()) {
            let opcode = cast.opcode();
            let ty = cast.value().ty();
            if matches!(opcode, Opcode::LLVMTrunc | Opcode::LLVMZExt) && ty.lanes() == Some(1) {
                builder.replace_by_lanes(cast, |builder, [element]| builder.convert(opcode, element, ty.scalar()));
            }
        }
    });
}

/// No instruction is found for a store of a vector of bits that were cut from wider elements. So the bits are stored as
/// one integer.
pub(crate) fn mend_bit_stores(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        let instructions = module.functions().into_iter().flat_map(|function| function.instructions());
        for store in instructions.filter(|it| it.opcode() == Opcode::LLVMStore) {
            let bits = store.operands()[0];
            if let (Some(lanes), Some(1)) = (bits.ty().lanes(), bits.ty().scalar().integer_bits()) {
                builder.replace(store, |builder| {
                    builder.copy(store, &[builder.reinterpret(bits, builder.integer(lanes))])
                });
            }
        }
    });
}
