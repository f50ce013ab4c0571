//! Keeps the least and the greatest of bf16 numbers away from a fault in AMD's instruction selection. It runs just
//! before the back end.

use crate::llvm::{Builder, LlvmModule, Opcode, Value};

/// Where LLVM knows that neither number is a NaN, it picks a form of `minimum` and `maximum` that it then cannot
/// select for bf16. The chips compare these as f32 anyway, so that is spelled out.
pub(crate) fn compare_as_singles(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        for kind in ["minimum", "maximum"] {
            let calls_of = |prefix: String| {
                let functions = module.functions().into_iter().filter(move |it| it.name().starts_with(&prefix));
                functions.flat_map(|function| function.calls()).filter(|call| call.value().ty().scalar().is_bfloat())
            };
            for call in calls_of(format!("llvm.{kind}.")) {
                builder.replace_by_lanes(call, |builder, [left, right]| extreme(builder, kind, left, right));
            }
            for call in calls_of(format!("llvm.vector.reduce.f{kind}.")) {
                let vector = call.operands()[0];
                builder.replace(call, |builder| {
                    let others = (1..vector.ty().lanes().unwrap_or(1)).map(|lane| builder.extract_lane(vector, lane));
                    others.fold(builder.extract_lane(vector, 0), |left, right| extreme(builder, kind, left, right))
                });
            }
        }
    });
}

fn extreme<'m>(builder: &Builder<'m>, kind: &str, left: Value<'m>, right: Value<'m>) -> Value<'m> {
    let single = builder.float(32);
    let operands = [left, right].map(|operand| builder.cast(operand, single));
    let result = builder.call(&format!("llvm.{kind}.f32"), &operands, single);
    // It is one of the two, or a quiet NaN, so its upper half needs no rounding.
    let bits = builder.reinterpret(result, builder.integer(32));
    let upper = builder.binary(Opcode::LLVMLShr, bits, builder.constant(32, 16));
    builder.reinterpret(builder.resize(upper, 16), left.ty())
}
