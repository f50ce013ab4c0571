//! What upstream's lowering of `gpu.subgroup_mma_*` to WMMA gets wrong or lacks. Of the elementwise operation it
//! lowers five kinds, and crashes on the rest.

use crate::build::Builder;
use crate::device::matrix::{Matrix, Role, elementwise};
use crate::mlir::{Ir, Op, Type, TypeExt, Types, Value, ValueExt};
use crate::pipeline::PassOptions;
use crate::{Kind, Result, bail};

/// The registers in which WMMA keeps a lane's part of a matrix, as `convert-gpu-to-nvvm` types them.
pub(super) struct Fragment<'a> {
    registers: usize,
    register: Type<'a>,
    /// A register's contents, as a vector.
    contents: Type<'a>,
    /// A structure of the registers, or else the only one.
    whole: Type<'a>,
}

impl<'a> Fragment<'a> {
    pub fn of(types: Types<'a>, ty: Type<'a>) -> Option<Self> {
        let matrix = Matrix::of(ty)?;
        let outer = if matrix.role == Role::A { matrix.rows } else { matrix.columns } as usize;
        let halves = types.vector(&[2], types.f16());
        let word = types.integer(32);
        let one = |element| types.vector(&[1], element);
        let (registers, register, contents) = match (matrix.element.as_str(), matrix.role) {
            ("f16", Role::C) => (4, halves, halves),
            ("f16", _) => (8, halves, halves),
            ("f32", Role::C) => (8, types.f32(), one(types.f32())),
            ("f32", _) => (4, word, one(types.f32())),
            ("i32", Role::C) => (8, word, one(word)),
            ("si8" | "ui8", Role::A | Role::B) if outer >= 8 => (outer / 8, word, types.vector(&[4], types.integer(8))),
            ("f64", Role::C) => (2, types.f64(), one(types.f64())),
            ("f64", _) => (1, types.f64(), one(types.f64())),
            _ => return None,
        };
        let is_bare = registers == 1 && register == types.f64();
        let whole = if is_bare { register } else { types.structure(&vec![register; registers]) };
        Some(Self { registers, register, contents, whole })
    }

    fn per_register(&self) -> i64 {
        self.contents.vector_shape()[0] as i64
    }

    /// The vector of all of a lane's elements.
    pub fn vector(&self, types: Types<'a>) -> Type<'a> {
        types.vector(&[self.registers as u64 * self.per_register() as u64], self.contents.element())
    }

    pub fn unpack(&self, build: Builder<'a>, matrix: Value<'a>) -> Value<'a> {
        let whole = build.relabel(matrix, self.whole);
        let mut elements = Vec::new();
        for number in 0..self.registers {
            let register = if self.whole == self.register { whole } else { build.field(whole, number, self.register) };
            let contents = build.cast("llvm.bitcast", register, self.contents);
            elements.extend((0..self.per_register()).map(|position| build.extract(contents, &[position])));
        }
        build.vector_of(&elements)
    }

    fn registers(&self, build: Builder<'a>, vector: Value<'a>) -> Vec<Value<'a>> {
        let register = |number: i64| {
            let positions = Vec::from_iter(number * self.per_register()..(number + 1) * self.per_register());
            let positions = [("mask", build.attributes().i64s(&positions))];
            let contents = build.value("vector.shuffle", &[vector, vector], self.contents, &positions);
            build.cast("llvm.bitcast", contents, self.register)
        };
        (0..self.registers as i64).map(register).collect()
    }

    pub fn pack(&self, build: Builder<'a>, vector: Value<'a>, matrix: Type<'a>) -> Value<'a> {
        let registers = self.registers(build, vector);
        build.relabel(
            if self.whole == self.register { registers[0] } else { build.structure(self.whole, &registers) },
            matrix,
        )
    }
}

pub(crate) fn lower_matrix_elementwise(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    if ir.mends("constant-factors") {
        for op in ir.root().find("gpu.subgroup_mma_constant_matrix") {
            lower_constant(ir, op);
        }
    }
    ir.root().find("gpu.subgroup_mma_elementwise").into_iter().try_for_each(|op| lower(ir, op))
}

/// Upstream puts the number in each register as it is, though a factor's registers may be words of other numbers' bits.
fn lower_constant<'a>(ir: &'a Ir<'_>, op: Op<'a>) {
    let build = Builder::before(ir, op);
    let matrix = op.results()[0].ty();
    let Some(fragment) = Fragment::of(ir.types(), matrix) else { return };
    let element = fragment.contents.element();
    if fragment.register == element || fragment.register == fragment.contents {
        return;
    }
    let elements = build.broadcast(build.relabel(op.operands()[0], element), fragment.vector(ir.types()));
    ir.replace(op, &[fragment.pack(build, elements, matrix)]);
}

fn lower<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Result<()> {
    let build = Builder::before(ir, op);
    let types = ir.types();
    let operands = op.operands();
    let result = op.results()[0].ty();
    let from = operands.first().and_then(|first| Fragment::of(types, first.ty()));
    let (Some(from), Some(to), Some(matrix)) = (from, Fragment::of(types, result), Matrix::of(result)) else {
        let error = op.error(Kind::Unsupported, format!("WMMA has no {}", result.to_text()));
        bail!(error.help("use 16x16 matrices, with factors of f16 and sums of f16 or f32"));
    };
    let is_extension = from.contents.element() != to.contents.element();
    let [halves, floats] = [types.f16(), types.f32()].map(|element| types.vector(&[8], element));
    if is_extension && (from.vector(types), to.vector(types)) != (halves, floats) {
        bail!(op.error(Kind::Unsupported, "only a \"COp\" matrix can be extended, and only from f16 to f32"));
    }
    let vectors: Vec<_> = operands.iter().map(|operand| from.unpack(build, *operand)).collect();
    let mut elements = elementwise(build, op, &vectors, to.vector(types))?;
    if is_extension {
        // A sum may lose the sign of a zero, so the signs make the same journey on their own.
        let signs = build.binary("math.copysign", build.float(halves, 1.0), vectors[0]);
        let [magnitudes, signs] = [vectors[0], signs].map(|halves| add_to_no_product(build, &matrix, &from, halves));
        elements = build.binary("math.copysign", magnitudes, signs);
    }
    ir.replace(op, &[to.pack(build, elements, result)]);
    Ok(())
}

/// A lane's halves of one matrix as its singles of the same. PTX does not promise that the two fragments hold the same
/// elements, but a product can take its addend as one and give its result as the other.
fn add_to_no_product<'a>(build: Builder<'a>, matrix: &Matrix, from: &Fragment<'a>, halves: Value<'a>) -> Value<'a> {
    let single = build.types().f32();
    let mut arguments = vec![build.float(from.register, 0.0); 16];
    arguments.extend(from.registers(build, halves));
    let name = format!("nvvm.wmma.m{}n{}k16.mma.row.col.f32.f16", matrix.rows, matrix.columns);
    let sums = build.intrinsic(&name, &arguments, build.types().structure(&[single; 8]));
    build.vector_of(&Vec::from_iter((0..8).map(|number| build.field(sums, number, single))))
}
