//! The results of a mapped `scf.parallel`. Each is kept in a cell of memory, which every iteration updates atomically.

use melior::ir::TypeLike;

use super::nest::Nest;
use crate::build::Builder;
use crate::mlir::{Effect, Ir, NewOp, NewRegion, Op, TypeExt, Value, ValueExt};
use crate::scalars::atomics::KINDS;

/// Whether each of the loop's results fits an atomic, and is combined without touching memory.
pub(super) fn can_be_atomic(op: Op<'_>) -> bool {
    let fits = |result: &Value<'_>| {
        let ty = result.ty();
        ty.is_integer() && matches!(ty.bit_width(), Some(8 | 16 | 32 | 64)) || ty.fraction_bits().is_some()
    };
    let combiners = op.children().pop().map_or(Vec::new(), Op::blocks);
    op.results().iter().all(fits) && combiners.into_iter().flatten().all(|step| step.effect() == Effect::None)
}

/// Leaves results only to the loops that run in order, and has none used outside a launch.
pub(super) fn lower<'a>(ir: &'a Ir<'_>, nest: &mut Nest<'a>) {
    for (number, mapped) in nest.loops.iter_mut().enumerate() {
        let op = mapped.op;
        let is_spread = mapped.axes().next().is_some();
        let crosses_to_host = number == 0 && nest.is_on_host;
        if op.results().is_empty() || !is_spread && !crosses_to_host {
            continue;
        }
        let before = Builder::before(ir, op);
        let after = Builder::after(ir, op);
        let mut cells = Vec::new();
        for (result, start) in op.results().into_iter().zip(op.operand_groups().pop().unwrap_or_default()) {
            let ty = ir.types().memref(&[], result.ty(), None, None);
            let cell = if crosses_to_host {
                before.value("gpu.alloc", &[], ty, &[("hostShared", ir.attributes().unit()), before.groups(&[0, 0, 0])])
            } else {
                before.allocate(ty)
            };
            before.store(start, cell, &[]);
            result.replace_with(after.load(cell, &[]));
            after.op(if crosses_to_host { "gpu.dealloc" } else { "memref.dealloc" }, &[cell], &[], &[]);
            if !is_spread {
                Builder::after(ir, op).store(result, cell, &[]);
            }
            cells.push(cell);
        }
        if is_spread {
            mapped.op = update_cells(ir, op, &cells);
        }
    }
}

/// Replaces the loop with one that has no results, and returns that.
fn update_cells<'a>(ir: &'a Ir<'_>, op: Op<'a>, cells: &[Value<'a>]) -> Op<'a> {
    let build = Builder::before(ir, op);
    let rank = op.arguments().len();
    let groups = [build.groups(&[rank, rank, rank, 0])];
    let (plain, ends) = build.op_with_regions(
        NewOp { name: "scf.parallel", operands: &op.operands()[..3 * rank], results: &[], attributes: &groups },
        &[NewRegion { arguments: &vec![ir.types().index(); rank], terminator: "scf.reduce" }],
    );
    for (old, new) in op.arguments().into_iter().zip(plain.arguments()) {
        old.replace_with(new);
    }
    let build = Builder::before(ir, ends[0]);
    let mut body = op.children();
    let reduce = body.pop();
    for statement in body {
        build.adopt(statement);
    }
    if let Some(reduce) = reduce {
        for ((combiner, term), &cell) in reduce.blocks().into_iter().zip(reduce.operands()).zip(cells) {
            update(build, cell, term, &combiner);
        }
    }
    ir.erase(op);
    plain
}

/// Combines `term` into `cell`. `combiner` is a block of two arguments.
fn update<'a>(build: Builder<'a>, cell: Value<'a>, term: Value<'a>, combiner: &[Op<'a>]) {
    let [steps @ .., end] = combiner else { return };
    let [left, right] = end.arguments_of_its_block()[..] else { return };
    if let [step] = steps
        && let Some((_, kind)) = KINDS.iter().find(|(name, _)| *name == step.name())
        && (step.operands() == [left, right] || step.operands() == [right, left])
        && end.operands() == step.results()
    {
        build.value("memref.atomic_rmw", &[term, cell], term.ty(), &[("kind", build.attributes().i64(*kind))]);
        return;
    }
    build.update_atomically(cell, &[], |build, so_far| {
        left.replace_with(so_far);
        right.replace_with(term);
        for &step in steps {
            build.adopt(step);
        }
        end.operands()[0]
    });
}
