//! `gpu.subgroup_mma_*` on AMD's matrix cores. Each matrix becomes a vector of the elements that one lane holds.

use melior::ir::TypeLike;

use super::lanes::{self, Wave};
use crate::device::block_threads;
use crate::device::kernels::known_block_size;
use crate::device::matrix::{Matrix, Role, elementwise, is_matrix_op};
use crate::mlir::{AttributeExt, Code, Ir, Op, TypeExt, Value, ValueExt};
use crate::pipeline::PassOptions;
use crate::symbols::enclosing_function;
use crate::{Kind, Result, bail};

/// The rows and columns of every matrix.
const SIDE: u32 = 16;

#[derive(Clone, Copy, PartialEq)]
enum Core {
    Mfma,
    /// gfx11's, which wants A and B repeated in every 16 lanes.
    Wmma,
    /// gfx12's.
    Wmma2,
}

impl Core {
    fn of(wave: Wave) -> Option<Self> {
        match wave.chip.version() {
            (9, 0, 8 | 10) | (9, 4.., _) => Some(Self::Mfma),
            (11, ..) => Some(Self::Wmma),
            (12, 0, _) => Some(Self::Wmma2),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
struct Layout {
    core: Core,
    wave: Wave,
}

impl Layout {
    fn elements_per_lane(self, role: Role) -> u32 {
        if self.core == Core::Wmma && role != Role::C { SIDE } else { SIDE * SIDE / self.wave.size }
    }

    /// The vector that holds a lane's part of `matrix`, with `element` for its elements.
    fn fragment(self, matrix: &Matrix, element: &str) -> String {
        format!("vector<{}x{element}>", self.elements_per_lane(matrix.role))
    }

    /// Lane `l` holds part of row `l % 16` of A, or of column `l % 16` of B and C. Given `l / 16`, this is the
    /// position of its first element along that line, and the distance to the next.
    fn along_line(self, code: &mut Code<'_>, role: Role, group: &str) -> (String, u32) {
        match (self.core, role) {
            (Core::Wmma, Role::C) => (group.to_owned(), self.wave.size / SIDE),
            (Core::Wmma, _) => (code.i32(0), 1),
            // The groups hold rows 0, 8, 4 and 12 onwards.
            (Core::Wmma2, Role::C) if self.wave.size == 64 => {
                let (starts, shift) = (code.i32(0xc480), code.i32_with("muli", group, 4));
                let shifted = code.value(format!("arith.shrui {starts}, {shift} : i32"));
                (code.i32_with("andi", &shifted, 0xf), 1)
            }
            // For A and B any order serves that is the same in both, since the product sums over it.
            _ => (code.i32_with("muli", group, self.elements_per_lane(role)), 1),
        }
    }
}

pub(crate) fn lower_matrix_ops(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    let wave = Wave::from_options(options)?;
    let mut ops = ir.root().walk();
    ops.retain(|op| is_matrix_op(*op));
    let Some(first) = ops.first() else { return Ok(()) };
    let Some(core) = Core::of(wave) else {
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
    ir.replace_types(|ty| {
        Matrix::of(ty).and_then(|it| ir.attributes().parse_type(&layout.fragment(&it, &it.element)).ok())
    });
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

fn trap_if(code: &mut Code<'_>, condition: &str) {
    code.line(format!("scf.if {condition} {{ llvm.intr.trap }}"));
}

/// Stops a launch that cannot fill its waves, where the block's size is not known until then.
fn guard_block_size<'a>(ir: &'a Ir<'_>, function: Op<'a>, wave: Wave) -> Result<()> {
    let Some(&first) = function.children().first().filter(|_| known_block_size(function).is_none()) else {
        return Ok(());
    };
    let mut code = Code::default();
    let threads = block_threads(&mut code);
    let threads = code.value(format!("arith.index_castui {threads} : index to i32"));
    let spare = code.i32_with("remui", &threads, wave.size);
    let is_partial = code.i32_with("cmpi ne,", &spare, 0);
    trap_if(&mut code, &is_partial);
    code.insert_before(ir, first, &[]).map(drop)
}

fn lower<'a>(ir: &'a Ir<'_>, op: Op<'a>, layout: Layout) -> Result<()> {
    let mut code = Code::default();
    let operands = op.operands();
    // Each operand's name and type, with a matrix seen as its fragment.
    let inputs: Vec<_> = operands.iter().map(|value| fragment_of(&mut code, *value, layout)).collect();
    let result = op.results().pop().map(ValueExt::ty);
    let result_matrix = result.and_then(Matrix::of);
    let fragment = result_matrix.as_ref().map(|matrix| layout.fragment(matrix, &matrix.element)).unwrap_or_default();
    let value = match (op.name().trim_start_matches("gpu.subgroup_mma_"), &inputs[..], &result_matrix) {
        ("load_matrix", _, Some(matrix)) => Access::new(&mut code, op, &operands, matrix, layout)?.load(&mut code),
        ("store_matrix", [(value, _), ..], _) if let Some(matrix) = Matrix::of(operands[0].ty()) => {
            Access::new(&mut code, op, &operands[1..], &matrix, layout)?.store(&mut code, value);
            return code.replace(ir, op, &[]);
        }
        ("compute", [a, b, c], Some(matrix)) => {
            multiply(&mut code, [a, b, c], &layout.fragment(matrix, "f32"), layout.core)
        }
        ("constant_matrix", [(value, ty)], _) => code.value(format!("vector.broadcast {value} : {ty} to {fragment}")),
        ("elementwise", [(_, ty), ..], _) => {
            let names: Vec<_> = inputs.iter().map(|(name, _)| name.clone()).collect();
            elementwise(&mut code, op, &names, ty, &fragment)?
        }
        ("extract_thread_local", [(matrix, ty), (index, _)], _) => {
            let element = result.map(TypeExt::to_text).unwrap_or_default();
            let value = code.value(format!("vector.extract {matrix}[{index}] : {element} from {ty}"));
            return code.replace(ir, op, &[&value]);
        }
        ("insert_thread_local", [(value, element), (matrix, ty), (index, _)], _) => {
            code.value(format!("vector.insert {value}, {matrix}[{index}] : {element} into {ty}"))
        }
        _ => bail!(op.error(Kind::Unsupported, format!("`{}` cannot be lowered with these operands", op.name()))),
    };
    let matrix = code.value(format!(
        "builtin.unrealized_conversion_cast {value} : {fragment} to {}",
        result.map(TypeExt::to_text).unwrap_or_default()
    ));
    code.replace(ir, op, &[&matrix])
}

fn fragment_of<'a>(code: &mut Code<'a>, value: Value<'a>, layout: Layout) -> (String, String) {
    let (name, ty) = (code.input(value), value.ty().to_text());
    let Some(matrix) = Matrix::of(value.ty()) else { return (name, ty) };
    let fragment = layout.fragment(&matrix, &matrix.element);
    (code.value(format!("builtin.unrealized_conversion_cast {name} : {ty} to {fragment}")), fragment)
}

/// Sums are made in f32, the one form that every matrix core has, and then rounded if they are f16.
fn multiply(code: &mut Code<'_>, [a, b, (c, sums)]: [&(String, String); 3], wide: &str, core: Core) -> String {
    let c = if sums == wide { c.clone() } else { code.value(format!("arith.extf {c} : {sums} to {wide}")) };
    let zero = code.i32(0);
    let mut arguments = vec![(a.0.as_str(), a.1.as_str()), (&b.0, &b.1), (&c, wide)];
    let name = if core == Core::Mfma {
        arguments.extend([(zero.as_str(), "i32"); 3]);
        "amdgcn.mfma.f32.16x16x16f16"
    } else {
        "amdgcn.wmma.f32.16x16x16.f16"
    };
    let product = code.intrinsic(name, &arguments, wide);
    if sums == wide { product } else { code.value(format!("arith.truncf {product} : {wide} to {sums}")) }
}

/// Where in memory a lane's elements of a matrix are.
struct Access {
    /// A 1-D view that starts at the lane's first element, and its type.
    view: (String, String),
    /// The distance between the lane's elements.
    step: u64,
    count: u64,
    element: String,
}

impl Access {
    /// `place` is a memref and its indices.
    fn new<'a>(code: &mut Code<'a>, op: Op<'a>, place: &[Value<'a>], matrix: &Matrix, layout: Layout) -> Result<Self> {
        let (memref, rank) = (place[0].ty(), place.len() - 1);
        let leading =
            op.attribute("leadDimension").and_then(AttributeExt::as_integer).and_then(|it| u32::try_from(it).ok());
        let Some(leading) = leading.filter(|_| !memref.element().is_vector() && rank > 0) else {
            bail!(op.error(
                Kind::Unsupported,
                "on AMD a matrix must be in a memref of scalars, with a leading dimension below 2^32"
            ));
        };
        let element = memref.element().to_text();
        let space = memref.memory_space().map_or(String::new(), |space| format!(", {}", space.to_text()));
        let (base, parts, source) = (format!("memref<{element}{space}>"), code.fresh(), code.input(place[0]));
        let indices = vec!["index"; 1 + 2 * rank].join(", ");
        code.line(format!(
            "{parts}:{} = memref.extract_strided_metadata {source} : {} -> {base}, {indices}",
            2 + 2 * rank,
            memref.to_text()
        ));
        let mut offset = format!("{parts}#1");
        for (dimension, index) in place[1..].iter().enumerate() {
            let index = code.input(*index);
            offset = multiply_add(code, &index, &format!("{parts}#{}", 2 + rank + dimension), &offset);
        }
        if layout.wave.size == 64 {
            // Code written for 32 lanes may give each half of the wave its own tile.
            let word = code.value(format!("arith.index_castui {offset} : index to i32"));
            let first = lanes::unary(code, "amdgcn.readfirstlane", &word);
            let differs = code.value(format!("arith.cmpi ne, {word}, {first} : i32"));
            trap_if(code, &differs);
        }

        let lane = lanes::lane_id(code);
        let (line, group) = (code.i32_with("remui", &lane, SIDE), code.i32_with("divui", &lane, SIDE));
        let (start, step) = layout.along_line(code, matrix.role, &group);
        let line_is_contiguous = (matrix.role == Role::A) != op.has("transpose");
        let (between_lines, within_line) = if line_is_contiguous { (leading.into(), 1) } else { (1, leading.into()) };
        for (position, stride) in [(line, between_lines), (start, within_line)] {
            let (position, stride) =
                (code.value(format!("arith.index_castui {position} : i32 to index")), code.index(stride));
            offset = multiply_add(code, &position, &stride, &offset);
        }
        let (step, count) = (u64::from(step) * within_line, u64::from(layout.elements_per_lane(matrix.role)));
        let size = step * (count - 1) + 1;
        let ty = format!("memref<{size}x{element}, strided<[1], offset: ?>{space}>");
        let view = code.value(format!(
            "memref.reinterpret_cast {parts}#0 to offset: [{offset}], sizes: [{size}], strides: [1] : {base} to {ty}"
        ));
        Ok(Self { view: (view, ty), step, count, element })
    }

    fn vector(&self) -> String {
        format!("vector<{}x{}>", self.count, self.element)
    }

    fn load(&self, code: &mut Code<'_>) -> String {
        let (view, ty) = &self.view;
        if self.step == 1 {
            let zero = code.index(0);
            return code.value(format!("vector.load {view}[{zero}] : {ty}, {}", self.vector()));
        }
        let load = |n| {
            let at = code.index(n * self.step);
            code.value(format!("memref.load {view}[{at}] : {ty}"))
        };
        let elements: Vec<_> = (0..self.count).map(load).collect();
        code.value(format!("vector.from_elements {} : {}", elements.join(", "), self.vector()))
    }

    fn store(&self, code: &mut Code<'_>, fragment: &str) {
        let (view, ty) = &self.view;
        for n in 0..self.count {
            let element =
                code.value(format!("vector.extract {fragment}[{n}] : {} from {}", self.element, self.vector()));
            let at = code.index(n * self.step);
            code.line(format!("memref.store {element}, {view}[{at}] : {ty}"));
        }
    }
}

fn multiply_add(code: &mut Code<'_>, left: &str, right: &str, addend: &str) -> String {
    let product = code.value(format!("arith.muli {left}, {right} : index"));
    code.value(format!("arith.addi {product}, {addend} : index"))
}
