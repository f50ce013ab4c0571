//! Vectors of integers whose width is no power of two, such as `i24`.
//!
//! The back ends disagree with themselves on whether such elements are packed or padded in memory, which is also how
//! they cast these vectors and pick from them. So none is left for them to see.

use crate::llvm::{Builder, Instruction, LlvmModule, Opcode, Type, Value};

/// The passes that finish the work, after [`unpack`].
pub(crate) const TO_SCALARS: &str = "function(expand-reductions,scalarizer<variable-insert-extract>,instsimplify)";

fn is_odd(ty: Type<'_>) -> bool {
    ty.lanes().is_some() && ty.scalar().integer_bits().is_some_and(|bits| !bits.is_power_of_two())
}

/// Rewrites the instructions that depend on such a vector's layout, and says whether the module has any such vector.
pub(crate) fn unpack(module: &mut LlvmModule) -> bool {
    Builder::edit(module, |module, builder| {
        let mut instructions = Vec::from_iter(module.functions().into_iter().flat_map(|it| it.instructions()));
        instructions.retain(|it| is_odd(it.value().ty()) || it.operands().into_iter().map(Value::ty).any(is_odd));
        for &instruction in &instructions {
            rewrite(builder, instruction);
        }
        !instructions.is_empty()
    })
}

fn rewrite<'m>(builder: &mut Builder<'m>, instruction: Instruction<'m>) {
    let operands = instruction.operands();
    let ty = instruction.value().ty();
    match instruction.opcode() {
        Opcode::LLVMBitCast => {
            builder.replace(instruction, |builder| from_bits(builder, to_bits(builder, operands[0]), ty))
        }
        Opcode::LLVMLoad => builder.replace(instruction, |builder| {
            from_bits(builder, builder.load(builder.integer(size(ty)), operands[0], 0), ty)
        }),
        Opcode::LLVMStore => {
            builder.replace(instruction, |builder| builder.copy(instruction, &[to_bits(builder, operands[0])]));
        }
        _ => {}
    }
}

fn element_size(ty: Type<'_>) -> u32 {
    ty.scalar().integer_bits().or(ty.scalar().float_bits()).unwrap_or_default()
}

fn size(ty: Type<'_>) -> u32 {
    element_size(ty) * ty.lanes().unwrap_or(1)
}

/// One integer with all of a value's bits, the first element's lowest.
fn to_bits<'m>(builder: &Builder<'m>, value: Value<'m>) -> Value<'m> {
    let ty = value.ty();
    let size = size(value.ty());
    if !is_odd(ty) {
        return builder.reinterpret(value, builder.integer(size));
    }
    let mut bits = builder.constant(size, 0);
    for lane in 0..ty.lanes().unwrap_or(1) {
        let element = builder.resize(builder.freeze(builder.extract_lane(value, lane)), size);
        let start = builder.constant(size, (lane * element_size(ty)).into());
        bits = builder.binary(Opcode::LLVMOr, bits, builder.binary(Opcode::LLVMShl, element, start));
    }
    bits
}

fn from_bits<'m>(builder: &Builder<'m>, bits: Value<'m>, ty: Type<'m>) -> Value<'m> {
    if !is_odd(ty) {
        return builder.reinterpret(bits, ty);
    }
    let mut vector = builder.poison(ty);
    for lane in 0..ty.lanes().unwrap_or(1) {
        let start = builder.constant(size(ty), (lane * element_size(ty)).into());
        let element = builder.resize(builder.binary(Opcode::LLVMLShr, bits, start), element_size(ty));
        vector = builder.insert_lane(vector, element, lane);
    }
    vector
}
