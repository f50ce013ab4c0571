//! `gpu.subgroup_mma_*` on AMD's matrix cores. Each matrix becomes a vector of the elements that one lane holds.

use gpu_opt_objects::amd::MatrixCore;
use melior::ir::TypeLike;

use super::lanes::{self, Wave};
use crate::build::{Builder, IntegerTest};
use crate::device::block_threads;
use crate::device::kernels::known_block_size;
use crate::device::matrix::{Matrix, Role, elementwise, is_matrix_op};
use crate::mlir::{AttributeExt, DYNAMIC, Ir, Op, Type, TypeExt, Types, Value, ValueExt};
use crate::pipeline::PassOptions;
use crate::symbols::enclosing_function;
use crate::{Kind, Result, bail};

/// The rows and columns of every matrix.
const SIDE: u32 = 16;

#[derive(Clone, Copy)]
struct Layout {
    core: MatrixCore,
    wave: Wave,
}

impl Layout {
    fn elements_per_lane(self, role: Role) -> u32 {
        if self.core == MatrixCore::Wmma && role != Role::C { SIDE } else { SIDE * SIDE / self.wave.size }
    }

    /// The vector that holds a lane's part of `ty`, if that is a matrix.
    fn fragment<'a>(self, types: Types<'a>, ty: Type<'a>) -> Option<Type<'a>> {
        let matrix = Matrix::of(ty)?;
        let element = if matrix.element == "f16" { types.f16() } else { types.f32() };
        Some(types.vector(&[self.elements_per_lane(matrix.role).into()], element))
    }

    /// Lane `l` holds part of row `l % 16` of A, or of column `l % 16` of B and C. Given `l / 16`, this is the
    /// position of its first element along that line, and the distance to the next.
    fn along_line<'a>(self, build: Builder<'a>, role: Role, group: Value<'a>) -> (Value<'a>, u32) {
        match (self.core, role) {
            (MatrixCore::Wmma, Role::C) => (group, self.wave.size / SIDE),
            (MatrixCore::Wmma, _) => (build.i32(0), 1),
            // The groups hold rows 0, 8, 4 and 12 onwards.
            (MatrixCore::Wmma2, Role::C) if self.wave.size == 64 => {
                let starts =
                    build.binary("arith.shrui", build.i32(0xc480), build.with_constant("arith.muli", group, 4));
                (build.with_constant("arith.andi", starts, 0xf), 1)
            }
            // For A and B any order serves that is the same in both, since the product sums over it.
            _ => (build.with_constant("arith.muli", group, self.elements_per_lane(role)), 1),
        }
    }
}

pub(crate) fn lower_matrix_ops(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    let wave = Wave::from_options(options)?;
    let mut ops = ir.root().walk();
    ops.retain(|op| is_matrix_op(*op));
    let Some(first) = ops.first() else { return Ok(()) };
    let Some(core) = wave.chip.matrix_core() else {
        let error =
            first.error(Kind::Unsupported, format!("{} has no matrix cores for 16x16x16 f16 products", wave.chip));
        bail!(error.help("these operations need gfx908, gfx90a, gfx942, gfx950, gfx11 or gfx120x"));
    };
    let layout = Layout { core, wave };
    ops.iter().try_for_each(|op| check_types(*op))?;
    let mut functions: Vec<_> = ops.iter().filter_map(|op| enclosing_function(*op)).collect();
    functions.dedup();
    functions.into_iter().try_for_each(|function| guard_block_size(ir, function, wave))?;
    ops.into_iter().try_for_each(|op| lower(ir, op, layout))?;
    // What is left of the type is in block arguments, loop results and signatures.
    ir.replace_types(|ty| layout.fragment(ir.types(), ty));
    Ok(())
}

fn check_types(op: Op<'_>) -> Result<()> {
    let is_product = op.name() == "gpu.subgroup_mma_compute";
    for ty in op.operands().into_iter().chain(op.results()).map(ValueExt::ty) {
        let Some(matrix) = Matrix::of(ty) else { continue };
        let fits = matrix.element == "f16" || matrix.element == "f32" && (matrix.role == Role::C || !is_product);
        if (matrix.rows, matrix.columns) != (SIDE, SIDE) || !fits {
            let error = op.error(Kind::Unsupported, format!("{} is not supported on AMD's matrix cores", ty.to_text()));
            bail!(error.help("use 16x16 matrices, with f16 factors and f16 or f32 sums"));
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

fn lower<'a>(ir: &'a Ir<'_>, op: Op<'a>, layout: Layout) -> Result<()> {
    let (build, operands, result) = (Builder::before(ir, op), op.operands(), op.results().pop().map(ValueExt::ty));
    let lowered = |ty| layout.fragment(ir.types(), ty).unwrap_or(ty);
    let inputs: Vec<_> = operands.iter().map(|&value| build.relabel(value, lowered(value.ty()))).collect();
    let at_index = [("static_position", ir.attributes().i64s(&[DYNAMIC]))];
    let value = match (op.name().trim_start_matches("gpu.subgroup_mma_"), &inputs[..], result) {
        ("load_matrix", place, Some(result)) => Access::new(build, op, place, result, layout)?.load(build),
        ("store_matrix", [fragment, place @ ..], _) => {
            Access::new(build, op, place, operands[0].ty(), layout)?.store(build, *fragment);
            ir.erase(op);
            return Ok(());
        }
        ("compute", &[a, b, c], _) => multiply(build, [a, b, c], layout.core),
        ("constant_matrix", &[value], Some(result)) => build.broadcast(value, lowered(result)),
        ("elementwise", _, Some(result)) => elementwise(build, op, &inputs, lowered(result))?,
        ("extract_thread_local", [_, _], Some(result)) => build.value("vector.extract", &inputs, result, &at_index),
        ("insert_thread_local", [_, _, _], Some(result)) => {
            build.value("vector.insert", &inputs, lowered(result), &at_index)
        }
        _ => bail!(op.error(Kind::Unsupported, format!("`{}` cannot be lowered with these operands", op.name()))),
    };
    ir.replace(op, &[build.relabel(value, result.unwrap_or(value.ty()))]);
    Ok(())
}

/// Sums are made in f32, the one form that every matrix core has, and then rounded if they are f16.
fn multiply<'a>(build: Builder<'a>, [a, b, c]: [Value<'a>; 3], core: MatrixCore) -> Value<'a> {
    let sums = build.cast("arith.extf", c, c.ty().with_element(build.types().f32()));
    let product = if core == MatrixCore::Mfma {
        let plain = build.i32(0);
        build.intrinsic("amdgcn.mfma.f32.16x16x16f16", &[a, b, sums, plain, plain, plain], sums.ty())
    } else {
        build.intrinsic("amdgcn.wmma.f32.16x16x16.f16", &[a, b, sums], sums.ty())
    };
    build.cast("arith.truncf", product, c.ty())
}

/// Where in memory a lane's elements of a matrix are.
struct Access<'a> {
    /// A 1-D view that starts at the lane's first element.
    view: Value<'a>,
    /// The distance between the lane's elements.
    step: i64,
    count: i64,
}

impl<'a> Access<'a> {
    /// `place` is a memref and its indices, and `matrix` the matrix's type.
    fn new(build: Builder<'a>, op: Op<'a>, place: &[Value<'a>], matrix: Type<'a>, layout: Layout) -> Result<Self> {
        let (memref, indices) = (place[0], &place[1..]);
        let leading = op.attribute("leadDimension").and_then(AttributeExt::as_integer);
        let leading = leading.filter(|&leading| u32::try_from(leading).is_ok() && !memref.ty().element().is_vector());
        let (Some(leading), Some(Matrix { role, .. }), false) = (leading, Matrix::of(matrix), indices.is_empty())
        else {
            bail!(op.error(
                Kind::Unsupported,
                "on AMD a matrix must be in a memref of scalars, with a leading dimension below 2^32"
            ));
        };
        let parts = build.layout(memref);
        let mut offset = parts.offset_of(build, indices);
        if layout.wave.size == 64 {
            // Code written for 32 lanes may give each half of the wave its own tile.
            let word = build.resize_unsigned(offset, build.types().integer(32));
            build.when(build.compare(IntegerTest::NotEqual, word, lanes::read_first_lane(build, word))).trap();
        }

        let lane = build.lane_id();
        let (line, group) =
            (build.with_constant("arith.remui", lane, SIDE), build.with_constant("arith.divui", lane, SIDE));
        let (start, step) = layout.along_line(build, role, group);
        let line_is_contiguous = (role == Role::A) != op.has("transpose");
        let (between_lines, within_line) = if line_is_contiguous { (leading, 1) } else { (1, leading) };
        for (position, stride) in [(line, between_lines), (start, within_line)] {
            let position = build.resize_unsigned(position, build.types().index());
            offset = build.add(build.with_constant("arith.muli", position, stride), offset);
        }
        let (step, count) = (i64::from(step) * within_line, i64::from(layout.elements_per_lane(role)));
        Ok(Self { view: parts.run_at(build, offset, (step * (count - 1) + 1) as u64), step, count })
    }

    fn load(&self, build: Builder<'a>) -> Value<'a> {
        if self.step == 1 {
            let vector = build.types().vector(&[self.count as u64], self.view.ty().element());
            return build.value("vector.load", &[self.view, build.index(0)], vector, &[]);
        }
        let elements: Vec<_> = (0..self.count).map(|n| build.load(self.view, &[build.index(n * self.step)])).collect();
        build.vector_of(&elements)
    }

    fn store(&self, build: Builder<'a>, fragment: Value<'a>) {
        for n in 0..self.count {
            build.store(build.extract(fragment, &[n]), self.view, &[build.index(n * self.step)]);
        }
    }
}
