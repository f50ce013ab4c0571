//! `C + A * B`, tile by tile.

use gpu_opt_objects::amd::MatrixCore;
use melior::ir::TypeLike;

use super::fragment::Fragment;
use crate::build::Builder;
use crate::mlir::{Op, TypeExt, Value, ValueExt};
use crate::{Kind, Result, bail};

/// A matrix, and the lane's elements of it.
type Operand<'a> = (Fragment<'a>, Value<'a>);

pub(super) fn multiply<'a>(build: Builder<'a>, op: Op<'a>, [a, b, c]: [Operand<'a>; 3]) -> Result<Value<'a>> {
    let types = build.types();
    let cores = a.0.cores;
    let factor = a.0.element;
    let sum = c.0.element;
    let is_served = match factor.bit_width() {
        Some(8) => sum == types.integer(32),
        Some(16) => sum.is_float() && sum != types.f64(),
        Some(32) => sum.is_float() && sum != types.f64() && cores.kind == MatrixCore::Mfma,
        _ => sum == types.f64() && cores.wave.chip.multiplies_double_matrices(),
    };
    if !is_served || b.0.element != factor {
        let [left, right, sum] = [a, b, c].map(|(fragment, _)| fragment.element.to_text());
        let why = format!("the matrix cores of {} cannot multiply {left} by {right} into {sum}", cores.wave.chip);
        let help =
            "all have f16 into f16 or f32, and 8-bit integers into i32; f32 needs gfx908 or later, and f64 gfx90a";
        bail!(op.error(Kind::Unsupported, why).help(help));
    }
    let [left, right] = [a, b].map(|(fragment, elements)| fragment.pad_with(build, elements, 0));
    // Sums of halves are made in f32, the one form that every matrix core has, and then rounded.
    let sums = if sum == types.f16() { build.cast("arith.extf", c.1, c.1.ty().with_element(types.f32())) } else { c.1 };
    let mut results = Vec::new();
    for column in 0..c.0.tiles()[0] {
        for row in 0..c.0.tiles()[1] {
            let mut tile = c.0.tile(build, sums, [column, row]);
            for k in 0..a.0.tiles()[1] {
                let factors = [a.0.tile(build, left, [row, k]), b.0.tile(build, right, [column, k])];
                tile = multiply_tiles(build, [a.0, b.0], factors, tile);
            }
            results.extend((0..c.0.per_tile()).map(|number| build.extract(tile, &[number.into()])));
        }
    }
    Ok(build.cast("arith.truncf", build.vector_of(&results), c.1.ty()))
}

fn multiply_tiles<'a>(
    build: Builder<'a>,
    fragments: [Fragment<'a>; 2],
    [a, b]: [Value<'a>; 2],
    sums: Value<'a>,
) -> Value<'a> {
    let element = fragments[0].element;
    let is_mfma = fragments[0].cores.kind == MatrixCore::Mfma;
    match (element.bit_width(), is_mfma) {
        (Some(8), true) => mfma_on_bytes(build, fragments, [a, b], sums),
        (Some(8), false) => {
            let [a_is_signed, b_is_signed] = fragments.map(|fragment| build.boolean(!fragment.is_unsigned));
            let arguments =
                [a_is_signed, as_words(build, a), b_is_signed, as_words(build, b), sums, build.boolean(false)];
            build.intrinsic("amdgcn.wmma.i32.16x16x16.iu8", &arguments, sums.ty())
        }
        (Some(16), true) => mfma(build, "f32.16x16x16f16", [a, b], sums),
        (Some(16), false) => build.intrinsic("amdgcn.wmma.f32.16x16x16.f16", &[a, b, sums], sums.ty()),
        _ => {
            let name = format!("{0}.16x16x4{0}", element.to_text());
            let mut sums = sums;
            for number in 0..fragments[0].per_tile() {
                sums = mfma(build, &name, [a, b].map(|factor| build.extract(factor, &[number.into()])), sums);
            }
            sums
        }
    }
}

fn mfma<'a>(build: Builder<'a>, name: &str, [a, b]: [Value<'a>; 2], sums: Value<'a>) -> Value<'a> {
    let plain = build.i32(0);
    build.intrinsic(&format!("amdgcn.mfma.{name}"), &[a, b, sums, plain, plain, plain], sums.ty())
}

fn as_words<'a>(build: Builder<'a>, bytes: Value<'a>) -> Value<'a> {
    let word = build.types().integer(32);
    let count = bytes.ty().vector_shape()[0] / 4;
    build.cast("llvm.bitcast", bytes, if count == 1 { word } else { build.types().vector(&[count], word) })
}

/// MFMA takes only signed bytes. An unsigned one is a signed one less -128, and the product is multiplied out.
fn mfma_on_bytes<'a>(
    build: Builder<'a>,
    fragments: [Fragment<'a>; 2],
    factors: [Value<'a>; 2],
    sums: Value<'a>,
) -> Value<'a> {
    let multiply = |factors: [Value<'a>; 2], sums| {
        let words = factors.map(|bytes| as_words(build, bytes));
        if !fragments[0].cores.wave.chip.multiplies_eight_bytes_a_lane() {
            return mfma(build, "i32.16x16x16i8", words, sums);
        }
        mfma(build, "i32.16x16x32.i8", words.map(|word| build.resize_unsigned(word, build.types().integer(64))), sums)
    };
    let least = build.integer(factors[0].ty(), -128);
    let [a, b] = [0, 1]
        .map(|n| if fragments[n].is_unsigned { build.binary("arith.xori", factors[n], least) } else { factors[n] });
    let mut added = multiply([a, b], sums);
    let mut subtracted = build.integer(sums.ty(), 0);
    if fragments[0].is_unsigned {
        subtracted = multiply([least, b], subtracted);
    }
    if fragments[1].is_unsigned {
        subtracted = multiply([a, least], subtracted);
    }
    if fragments.iter().all(|fragment| fragment.is_unsigned) {
        added = multiply([least, least], added);
    }
    build.subtract(added, subtracted)
}
