//! Spells out the promise `aligned`. It is about the vectors that the user wrote, so this runs before any lowering
//! that makes vector accesses of its own.

use gpu_opt_objects::Promise;
use melior::ir::TypeLike;

use super::extents::size_in_memory;
use super::interface::promises_of;
use super::is_kernel;
use crate::Result;
use crate::analysis::symbols::is_function;
use crate::build::Builder;
use crate::mlir::{AttributeExt, Ir, Op, TypeExt, ValueExt};
use crate::pipeline::PassOptions;

pub(crate) fn assume_aligned(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for function in ir.root().find("gpu.module").into_iter().flat_map(Op::children).filter(|op| is_function(*op)) {
        if !promises_of(function)?.contains(&Promise::Aligned) {
            continue;
        }
        if is_kernel(function) {
            align_arguments(ir, function);
        }
        for op in function.walk() {
            align_access(ir, op);
        }
    }
    Ok(())
}

/// For the memrefs whose first element may not be where their pointer points. The others' pointers are marked later.
fn align_arguments<'a>(ir: &'a Ir<'_>, kernel: Op<'a>) {
    let Some(&first) = kernel.children().first() else { return };
    for memref in kernel.arguments() {
        if memref.ty().strides_and_offset().is_some_and(|(_, offset)| offset != 0) {
            let alignment = ir.attributes().integer(ir.types().integer(32), Promise::ALIGNMENT as i64);
            let build = Builder::before(ir, first);
            build.value("memref.assume_alignment", &[memref], memref.ty(), &[("alignment", alignment)]);
        }
    }
}

fn align_access<'a>(ir: &'a Ir<'_>, op: Op<'a>) {
    let vector = match op.name() {
        "vector.load" | "vector.maskedload" => op.results()[0].ty(),
        "vector.store" => op.operands()[0].ty(),
        "vector.maskedstore" => op.operands()[op.operands().len() - 1].ty(),
        _ => return,
    };
    let element = vector.element();
    let (Some(size), Some(8..)) = (size_in_memory(element), element.bit_width()) else { return };
    let Some(&length) = vector.vector_shape().last().filter(|_| vector.is_vector()) else { return };
    let bytes = 1 << (length.trailing_zeros() + size.ilog2()).min(Promise::ALIGNMENT.ilog2());
    if op.attribute("alignment").and_then(AttributeExt::as_integer).is_none_or(|own| own < bytes) {
        op.set("alignment", ir.attributes().i64(bytes));
    }
}
