//! Atomic updates that have no instruction of their own, and so need a compare-and-swap loop.

use melior::ir::TypeLike;

use crate::Result;
use crate::build::Builder;
use crate::mlir::{AttributeExt, Ir, Op, TypeExt, ValueExt};
use crate::pipeline::PassOptions;

/// The `arith` operations that `memref.atomic_rmw` can do, each with its value in `arith::AtomicRMWKind`.
pub(crate) const KINDS: &[(&str, i64)] = &[
    ("arith.addf", 0),
    ("arith.addi", 1),
    ("arith.andi", 2),
    ("arith.maximumf", 4),
    ("arith.maxnumf", 5),
    ("arith.maxsi", 6),
    ("arith.maxui", 7),
    ("arith.minimumf", 8),
    ("arith.minnumf", 9),
    ("arith.minsi", 10),
    ("arith.minui", 11),
    ("arith.mulf", 12),
    ("arith.muli", 13),
    ("arith.ori", 14),
    ("arith.xori", 15),
];

/// Runs before conversion to LLVM, for products, and after it, for the loops that upstream gives float operands.
pub(crate) fn expand(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for op in ir.root().walk() {
        match op.name() {
            "memref.atomic_rmw" => multiply(ir, op),
            "llvm.cmpxchg" if ir.mends("swapped-floats") => swap_bits(ir, op),
            _ => {}
        }
    }
    Ok(())
}

fn multiply<'a>(ir: &'a Ir<'_>, op: Op<'a>) {
    let kind = op.attribute("kind").and_then(AttributeExt::as_integer);
    let Some((name @ ("arith.mulf" | "arith.muli"), _)) =
        KINDS.iter().copied().find(|&(_, number)| Some(number) == kind)
    else {
        return;
    };
    let [factor, memref, ref indices @ ..] = op.operands()[..] else { return };
    let old = Builder::before(ir, op).update_atomically(memref, indices, |build, old| build.binary(name, old, factor));
    ir.replace(op, &[old]);
}

fn swap_bits<'a>(ir: &'a Ir<'_>, op: Op<'a>) {
    let [pointer, expected, new] = op.operands()[..] else { return };
    let Some(bits) = new.ty().bit_width().filter(|_| new.ty().is_float()) else { return };
    let build = Builder::before(ir, op);
    let integer = ir.types().integer(bits);
    let flag = ir.types().integer(1);
    let [expected_bits, new_bits] = [expected, new].map(|value| build.cast("llvm.bitcast", value, integer));
    let pair = ir.types().structure(&[integer, flag]);
    let swap = build.like(op, &[pointer, expected_bits, new_bits], &[pair]).results()[0];
    let old = build.field(swap, 0, integer);
    let swapped = build.field(swap, 1, flag);
    ir.replace(op, &[build.structure(op.results()[0].ty(), &[build.cast("llvm.bitcast", old, new.ty()), swapped])]);
}
