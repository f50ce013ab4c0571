//! `gpu.subgroup_mma_elementwise`, of which upstream lowers five kinds and crashes on the rest.

use gpu_opt_objects::nvidia::Chip;

use crate::device::matrix::{Matrix, Role, elementwise};
use crate::mlir::{Code, Ir, Op, TypeExt, Value, ValueExt};
use crate::pipeline::PassOptions;
use crate::{Kind, Result, bail};

/// The registers in which WMMA keeps a lane's part of a matrix, as `convert-gpu-to-nvvm` types them.
struct Fragment {
    registers: u32,
    register: &'static str,
    /// The elements in each register, and their type.
    packed: u32,
    element: &'static str,
}

impl Fragment {
    fn of(matrix: &Matrix) -> Option<Self> {
        let outer = if matrix.role == Role::A { matrix.rows } else { matrix.columns };
        let (registers, register, packed, element) = match (matrix.element.as_str(), matrix.role) {
            ("f16", Role::C) => (4, "vector<2xf16>", 2, "f16"),
            ("f16", _) => (8, "vector<2xf16>", 2, "f16"),
            ("f32", Role::C) => (8, "f32", 1, "f32"),
            ("f32", _) => (4, "i32", 1, "f32"),
            ("i32", Role::C) => (8, "i32", 1, "i32"),
            ("si8" | "ui8", Role::A | Role::B) if outer >= 8 => (outer / 8, "i32", 4, "i8"),
            ("f64", Role::C) => (2, "f64", 1, "f64"),
            ("f64", _) => (1, "f64", 1, "f64"),
            _ => return None,
        };
        Some(Self { registers, register, packed, element })
    }

    fn is_bare(&self) -> bool {
        self.registers == 1 && self.register == "f64"
    }

    fn llvm_type(&self) -> String {
        if self.is_bare() {
            "f64".into()
        } else {
            format!("!llvm.struct<({})>", vec![self.register; self.registers as usize].join(", "))
        }
    }

    fn part(&self) -> String {
        format!("vector<{}x{}>", self.packed, self.element)
    }

    /// All of a lane's elements as one vector.
    fn vector(&self) -> String {
        format!("vector<{}x{}>", self.registers * self.packed, self.element)
    }

    fn unpack<'a>(&self, code: &mut Code<'a>, matrix: Value<'a>) -> String {
        let (name, ty, part) = (code.input(matrix), self.llvm_type(), self.part());
        let whole =
            code.value(format!("builtin.unrealized_conversion_cast {name} : {} to {ty}", matrix.ty().to_text()));
        let mut elements = Vec::new();
        for n in 0..self.registers {
            let register = if self.is_bare() {
                whole.clone()
            } else {
                code.value(format!("llvm.extractvalue {whole}[{n}] : {ty}"))
            };
            let packed = code.value(format!("llvm.bitcast {register} : {} to {part}", self.register));
            elements.extend(
                (0..self.packed)
                    .map(|n| code.value(format!("vector.extract {packed}[{n}] : {} from {part}", self.element))),
            );
        }
        code.value(format!("vector.from_elements {} : {}", elements.join(", "), self.vector()))
    }

    fn pack(&self, code: &mut Code<'_>, vector: &str, matrix_type: &str) -> String {
        let (ty, part) = (self.llvm_type(), self.part());
        let mut whole = code.value(format!("llvm.mlir.poison : {ty}"));
        for n in 0..self.registers {
            let positions: Vec<_> = (0..self.packed).map(|at| (n * self.packed + at).to_string()).collect();
            let packed = code.value(format!(
                "vector.shuffle {vector}, {vector} [{}] : {1}, {1}",
                positions.join(", "),
                self.vector()
            ));
            let register = code.value(format!("llvm.bitcast {packed} : {part} to {}", self.register));
            whole = if self.is_bare() {
                register
            } else {
                code.value(format!("llvm.insertvalue {register}, {whole}[{n}] : {ty}"))
            };
        }
        code.value(format!("builtin.unrealized_conversion_cast {whole} : {ty} to {matrix_type}"))
    }
}

pub(crate) fn lower_matrix_elementwise(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    let chip = options.require("chip")?;
    ir.root().find("gpu.subgroup_mma_elementwise").into_iter().try_for_each(|op| lower(ir, op, chip))
}

fn lower<'a>(ir: &'a Ir<'_>, op: Op<'a>, chip: Chip) -> Result<()> {
    let (operands, result) = (op.operands(), op.results()[0].ty());
    let fragment = |ty| Fragment::of(&Matrix::of(ty)?);
    let (Some(from), Some(to)) = (operands.first().and_then(|first| fragment(first.ty())), fragment(result)) else {
        bail!(op.error(Kind::Unsupported, format!("WMMA has no {}", result.to_text())));
    };
    // From sm_75, sums of either width have their elements in the same order. No other two fragments do.
    let same_order = chip.sm >= 75 && (from.registers, from.element, to.registers, to.element) == (4, "f16", 8, "f32");
    if from.element != to.element && !same_order {
        bail!(
            op.error(Kind::Unsupported, "only a \"COp\" matrix can be extended, from f16 to f32, and only from sm_75")
        );
    }
    let mut code = Code::default();
    let vectors: Vec<_> = operands.iter().map(|operand| from.unpack(&mut code, *operand)).collect();
    let vector = elementwise(&mut code, op, &vectors, &from.vector(), &to.vector())?;
    let matrix = to.pack(&mut code, &vector, &result.to_text());
    code.replace(ir, op, &[&matrix])
}
