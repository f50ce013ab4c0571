//! What both vendors' lowerings of `gpu.subgroup_mma_*` share.

use melior::ir::TypeLike;

use super::kernels::{is_kernel, known_block_size, launch_sizes, thread_count};
use crate::analysis::symbols::Symbols;
use crate::build::Builder;
use crate::mlir::{AttributeExt, Op, Type, TypeExt, Value, ValueExt};
use crate::{Kind, Result, bail};

/// The parameters of a `!gpu.mma_matrix`.
pub(crate) struct Matrix {
    pub rows: u32,
    pub columns: u32,
    /// The element type's text.
    pub element: String,
    pub role: Role,
}

/// A matrix's place in `C += A * B`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    A,
    B,
    C,
}

impl Matrix {
    /// Reads the printed type, for which the C API has no accessors.
    pub fn of(ty: Type<'_>) -> Option<Self> {
        let text = ty.to_text();
        let (shape, role) = text.strip_prefix("!gpu.mma_matrix<")?.split_once(", \"")?;
        let [rows, columns, element] = shape.splitn(3, 'x').collect::<Vec<_>>()[..] else { return None };
        let role =
            [("A", Role::A), ("B", Role::B), ("C", Role::C)].into_iter().find(|(name, _)| role.starts_with(name))?.1;
        Some(Self { rows: rows.parse().ok()?, columns: columns.parse().ok()?, element: element.to_owned(), role })
    }
}

pub(crate) fn is_matrix_op(op: Op<'_>) -> bool {
    op.name().starts_with("gpu.subgroup_mma_")
}

/// Applies a `gpu.subgroup_mma_elementwise`'s kind to vectors, giving a `to`.
pub(crate) fn elementwise<'a>(
    build: Builder<'a>,
    op: Op<'a>,
    operands: &[Value<'a>],
    to: Type<'a>,
) -> Result<Value<'a>> {
    let kind = op.attribute("opType").map(AttributeExt::keyword).unwrap_or_default();
    let binary = match kind.as_str() {
        "maxf" => "maximumf",
        "minf" => "minimumf",
        "divs" => "divsi",
        "divu" => "divui",
        other => other,
    };
    let suits = |value: &Value<'_>| {
        kind.ends_with('f') == value.ty().element().is_float() && (kind == "extf") != (value.ty() == to)
    };
    let result = match (kind.as_str(), operands) {
        _ if !operands.iter().all(suits) => None,
        ("extf", &[value]) => Some(build.cast("arith.extf", value, to)),
        ("negatef", &[value]) => Some(build.unary("arith.negf", value)),
        ("negates", &[value]) => Some(build.subtract(build.integer(to, 0), value)),
        ("extf" | "negatef" | "negates", _) => None,
        (_, &[left, right]) => Some(build.binary(&format!("arith.{binary}"), left, right)),
        _ => None,
    };
    result.ok_or_else(|| op.error(Kind::Input, format!("`{kind}` does not suit these operands and this result")).into())
}

/// Fails if a kernel that uses matrix operations is launched with blocks that leave a subgroup part empty. Each
/// lane holds a part of every matrix, so the product would be wrong.
pub(crate) fn check_launches(module: Op<'_>, subgroup_size: u32) -> Result<()> {
    if !module.walk().into_iter().any(is_matrix_op) {
        return Ok(());
    }
    let symbols = Symbols::of(module);
    for kernel in module.children().into_iter().filter(|op| is_kernel(*op)) {
        let mut sizes =
            launch_sizes(kernel).into_iter().chain(known_block_size(kernel).map(|block| thread_count(&block)));
        let Some(threads) = sizes.find(|threads| threads % i64::from(subgroup_size) != 0) else { continue };
        if let Some(op) = symbols.reachable_from(kernel).into_iter().flat_map(Op::walk).find(|op| is_matrix_op(*op)) {
            let message = format!(
                "matrix operations need whole subgroups of {subgroup_size} lanes, but the block has {threads} threads"
            );
            let error = op.error(Kind::Unsupported, message).note_at("in this kernel", kernel.location());
            bail!(
                error
                    .help(format!("launch it with a multiple of {subgroup_size} threads, which is the wave size here"))
            );
        }
    }
    Ok(())
}
