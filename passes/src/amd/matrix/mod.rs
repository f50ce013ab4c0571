//! `gpu.subgroup_mma_*` on AMD's matrix cores. Each matrix becomes a vector of the elements that one lane holds.

mod access;
mod fragment;
mod product;

use self::access::Access;
use self::fragment::{Cores, Fragment, MAX_SIDE};
use super::lanes::Wave;
use crate::analysis::symbols::enclosing_function;
use crate::build::{Builder, IntegerTest};
use crate::device::block_threads;
use crate::device::kernels::known_block_size;
use crate::device::matrix::{Matrix, elementwise, is_matrix_op};
use crate::mlir::{DYNAMIC, Ir, Op, TypeExt, ValueExt};
use crate::pipeline::PassOptions;
use crate::{Kind, Result, bail};

pub(crate) fn lower_matrix_ops(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    let wave = Wave::from_options(options)?;
    let mut ops = ir.root().walk();
    ops.retain(|op| is_matrix_op(*op));
    let Some(first) = ops.first() else { return Ok(()) };
    let Some(kind) = wave.chip.matrix_core() else {
        let error =
            first.error(Kind::Unsupported, format!("{} has no matrix cores for 16x16x16 f16 products", wave.chip));
        bail!(error.help("these operations need gfx908, gfx90a, gfx942, gfx950, gfx11 or gfx120x"));
    };
    let cores = Cores { kind, wave };
    ops.iter().try_for_each(|op| check_sizes(*op))?;
    let mut functions: Vec<_> = ops.iter().filter_map(|op| enclosing_function(*op)).collect();
    functions.dedup();
    functions.into_iter().try_for_each(|function| guard_block_size(ir, function, wave))?;
    ops.into_iter().try_for_each(|op| lower(ir, op, cores))?;
    // What is left of the type is in block arguments, loop results and signatures.
    ir.replace_types(|ty| Some(Fragment::of(ir.types(), ty, cores)?.vector(ir.types())));
    Ok(())
}

fn check_sizes(op: Op<'_>) -> Result<()> {
    for ty in op.operands().into_iter().chain(op.results()).map(ValueExt::ty) {
        if Matrix::of(ty).is_some_and(|it| [it.rows, it.columns].iter().any(|side| !(1..=MAX_SIDE).contains(side))) {
            let error = op.error(Kind::Unsupported, format!("{} is not supported on AMD's matrix cores", ty.to_text()));
            bail!(error.help(format!("a matrix has 1 to {MAX_SIDE} rows and columns")));
        }
    }
    Ok(())
}

/// Stops a launch that cannot fill its waves, where the block's size is not known until then.
fn guard_block_size<'a>(ir: &'a Ir<'_>, function: Op<'a>, wave: Wave) -> Result<()> {
    let Some(&first) = function.children().first().filter(|_| known_block_size(function).is_none()) else {
        return Ok(());
    };
    let build = Builder::before(ir, first);
    let threads = build.resize_unsigned(block_threads(build)?, ir.types().integer(32));
    let spare = build.with_constant("arith.remui", threads, wave.size);
    build.when(build.compare_with(IntegerTest::NotEqual, spare, 0)).trap();
    Ok(())
}

fn lower<'a>(ir: &'a Ir<'_>, op: Op<'a>, cores: Cores) -> Result<()> {
    let build = Builder::before(ir, op);
    let operands = op.operands();
    let result = op.results().pop().map(ValueExt::ty);
    let fragment = |ty| Fragment::of(ir.types(), ty, cores);
    let lowered = |ty| fragment(ty).map_or(ty, |it| it.vector(ir.types()));
    let inputs: Vec<_> = operands.iter().map(|&value| build.relabel(value, lowered(value.ty()))).collect();
    let given: Vec<_> = operands.iter().filter_map(|value| fragment(value.ty())).collect();
    let at_index = [("static_position", ir.attributes().i64s(&[DYNAMIC]))];
    let name = op.name().trim_start_matches("gpu.subgroup_mma_");
    let value = match (name, &inputs[..], &given[..], result.and_then(fragment)) {
        ("load_matrix", place, _, Some(made)) => Access::new(build, op, place, made)?.load(build),
        ("store_matrix", [elements, place @ ..], &[stored], _) => {
            Access::new(build, op, place, stored)?.store(build, *elements);
            ir.erase(op);
            return Ok(());
        }
        ("compute", &[a, b, c], &[left, right, sum], _) => {
            product::multiply(build, op, [(left, a), (right, b), (sum, c)])?
        }
        ("constant_matrix", &[value], _, Some(made)) => {
            build.broadcast(build.relabel(value, made.element), made.vector(ir.types()))
        }
        ("elementwise", _, [first, ..], Some(made)) if first.has_layout_of(made) => {
            // An element that pads a tile must not be a divisor of 0.
            let pad = |(number, &input)| if number == 1 { made.pad_with(build, input, 1) } else { input };
            let inputs: Vec<_> = inputs.iter().enumerate().map(pad).collect();
            elementwise(build, op, &inputs, made.vector(ir.types()))?
        }
        ("extract_thread_local", [_, _], [matrix], _) => {
            build.value("vector.extract", &inputs, matrix.element, &at_index)
        }
        ("insert_thread_local", &[value, elements, index], _, Some(made)) => {
            let inputs = [build.relabel(value, made.element), elements, index];
            build.value("vector.insert", &inputs, elements.ty(), &at_index)
        }
        _ => {
            let error = op.error(Kind::Unsupported, format!("`{}` cannot be lowered with these operands", op.name()));
            bail!(error.help("store the matrix to workgroup memory, and work on its elements there"))
        }
    };
    ir.replace(op, &[build.relabel(value, result.unwrap_or(value.ty()))]);
    Ok(())
}
