//! What upstream's lowering of `gpu.subgroup_mma_*` to WMMA gets wrong or lacks. Of the elementwise operation it
//! lowers five kinds, and crashes on the rest.

use gpu_opt_objects::nvidia::Chip;

use crate::build::Builder;
use crate::device::matrix::{Matrix, Role, elementwise};
use crate::mlir::{Ir, Op, Type, TypeExt, Types, Value, ValueExt};
use crate::pipeline::PassOptions;
use crate::{Kind, Result, bail};

/// The registers in which WMMA keeps a lane's part of a matrix, as `convert-gpu-to-nvvm` types them.
struct Fragment<'a> {
    registers: usize,
    register: Type<'a>,
    /// A register's contents, as a vector.
    contents: Type<'a>,
    /// A structure of the registers, or else the only one.
    whole: Type<'a>,
}

impl<'a> Fragment<'a> {
    fn of(types: Types<'a>, ty: Type<'a>) -> Option<Self> {
        let matrix = Matrix::of(ty)?;
        let outer = if matrix.role == Role::A { matrix.rows } else { matrix.columns } as usize;
        let (halves, word) = (types.vector(&[2], types.f16()), types.integer(32));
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
    fn vector(&self, types: Types<'a>) -> Type<'a> {
        types.vector(&[self.registers as u64 * self.per_register() as u64], self.contents.element())
    }

    fn unpack(&self, build: Builder<'a>, matrix: Value<'a>) -> Value<'a> {
        let (whole, mut elements) = (build.relabel(matrix, self.whole), Vec::new());
        for number in 0..self.registers {
            let register = if self.whole == self.register { whole } else { build.field(whole, number, self.register) };
            let contents = build.cast("llvm.bitcast", register, self.contents);
            elements.extend((0..self.per_register()).map(|position| build.extract(contents, &[position])));
        }
        build.vector_of(&elements)
    }

    fn pack(&self, build: Builder<'a>, vector: Value<'a>, matrix: Type<'a>) -> Value<'a> {
        let register = |number: i64| {
            let positions = Vec::from_iter(number * self.per_register()..(number + 1) * self.per_register());
            let positions = [("mask", build.attributes().i64s(&positions))];
            let contents = build.value("vector.shuffle", &[vector, vector], self.contents, &positions);
            build.cast("llvm.bitcast", contents, self.register)
        };
        let registers: Vec<_> = (0..self.registers as i64).map(register).collect();
        build.relabel(
            if self.whole == self.register { registers[0] } else { build.structure(self.whole, &registers) },
            matrix,
        )
    }
}

pub(crate) fn lower_matrix_elementwise(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    let chip = options.require("chip")?;
    ir.root().find("gpu.subgroup_mma_elementwise").into_iter().try_for_each(|op| lower(ir, op, chip))
}

fn lower<'a>(ir: &'a Ir<'_>, op: Op<'a>, chip: Chip) -> Result<()> {
    let (build, types, operands, result) = (Builder::before(ir, op), ir.types(), op.operands(), op.results()[0].ty());
    let from = operands.first().and_then(|first| Fragment::of(types, first.ty()));
    let (Some(from), Some(to)) = (from, Fragment::of(types, result)) else {
        bail!(op.error(Kind::Unsupported, format!("WMMA has no {}", result.to_text())));
    };
    // From sm_75, sums of either width have their elements in the same order. No other two fragments do.
    let [halves, floats] = [types.f16(), types.f32()].map(|element| types.vector(&[8], element));
    let same_order = chip.orders_accumulators_alike() && (from.vector(types), to.vector(types)) == (halves, floats);
    if from.contents.element() != to.contents.element() && !same_order {
        bail!(
            op.error(Kind::Unsupported, "only a \"COp\" matrix can be extended, from f16 to f32, and only from sm_75")
        );
    }
    let vectors: Vec<_> = operands.iter().map(|operand| from.unpack(build, *operand)).collect();
    ir.replace(op, &[to.pack(build, elementwise(build, op, &vectors, to.vector(types))?, result)]);
    Ok(())
}

/// PTX requires a product to name the layout in which each factor was loaded, where MLIR lets it leave that out.
pub(crate) fn match_matrix_layouts(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for product in ir.root().find("gpu.subgroup_mma_compute") {
        for (factor, flag) in product.operands().into_iter().zip(["a_transpose", "b_transpose"]) {
            match factor.definition().filter(|source| source.name() == "gpu.subgroup_mma_load_matrix") {
                Some(load) if load.has("transpose") => product.set(flag, ir.attributes().unit()),
                Some(_) => _ = product.remove(flag),
                None => {}
            }
        }
    }
    Ok(())
}
