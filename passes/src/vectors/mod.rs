//! Reduces vector operations to the 1-D ones that convert to LLVM.

mod gathers;
mod reductions;
mod staging;
mod tiles;
mod transfers;

use melior::ir::TypeLike;

pub(crate) use self::reductions::has_wrong_identity;
pub(crate) use self::transfers::{has_misread_bounds, has_misread_mask};
use crate::Result;
use crate::build::Builder;
use crate::mlir::{Ir, Op, Type, TypeExt, Value, ValueExt};
use crate::pipeline::PassOptions;

const DIALECTS: &[&str] = &["arith", "memref", "scf", "ub", "vector"];

/// Sets that take a `vector.mask` apart, and so must see it before its contents are rewritten.
const MASKED: &[&str] = &["masked-region", "multi-reduction", "permutation-map", "scan"];

const UNROLLING: &[&str] = &[
    "bitcast",
    "broadcast",
    "contract",
    "elements",
    "fma",
    "gather",
    "interleave",
    "mask",
    "mask-comparisons",
    "shape-cast",
    "shuffle",
    "step",
    "strided-slice",
    "transfer",
    "transpose",
];

/// Transfers on memrefs of vectors remain, for `convert-vector-to-scf`.
pub(crate) fn lower(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    lower_by_hand(ir, |_| true)?;
    ir.apply_patterns(DIALECTS, MASKED)?;
    ir.apply_patterns(DIALECTS, UNROLLING)
}

/// Whether `op` takes the elements of a memref to lie as a vector's do, though they do not.
pub(crate) fn has_misread_layout(op: Op<'_>) -> bool {
    let Some(memref) = op.operands().into_iter().map(ValueExt::ty).find(|ty| is_memref_of_scalars(*ty)) else {
        return false;
    };
    match op.name() {
        "vector.transfer_read" | "vector.transfer_write" => !packs_as_an_array(memref.element()),
        "vector.gather" | "vector.scatter" => !has_unit_stride(memref),
        name => name != "vector.type_cast" && !suits_vectors(memref),
    }
}

fn is_scalable(op: Op<'_>) -> bool {
    op.operands().into_iter().chain(op.results()).any(|value| value.ty().is_vector() && value.ty().is_scalable_vector())
}

/// Lowers what upstream's patterns get wrong, or leave, of the operations that are chosen.
pub(crate) fn lower_by_hand(ir: &Ir<'_>, is_chosen: fn(Op<'_>) -> bool) -> Result<()> {
    let buffers = staging::Buffers::default();
    for op in ir.root().walk() {
        // A `vector.yield` may have gone with its `vector.mask`.
        let Some(name) = op.name().strip_prefix("vector.").filter(|name| *name != "yield") else { continue };
        if !is_chosen(op) || is_scalable(op) {
            continue;
        }
        let site = Site::of(ir, op, &buffers);
        match name {
            "transfer_read" | "transfer_write" => transfers::lower_transfer(&site),
            "load" | "store" | "maskedload" | "maskedstore" => transfers::lower_access(&site),
            "type_cast" => transfers::check_type_cast(op)?,
            "gather" | "scatter" => gathers::lower_indexed(&site),
            "expandload" | "compressstore" => gathers::lower_packed(&site),
            "contract" => reductions::lower_contraction(&site),
            "reduction" | "multi_reduction" => reductions::remove_mask(&site),
            _ => {}
        }
    }
    Ok(())
}

/// An operation that is to be replaced, together with the `vector.mask` around it if it has one.
struct Site<'a, 'b> {
    ir: &'a Ir<'a>,
    op: Op<'a>,
    /// The `vector.mask`, or else `op`.
    outer: Op<'a>,
    /// The operands of the `vector.mask`.
    mask: Option<Value<'a>>,
    masked_off: Option<Value<'a>>,
    build: Builder<'a>,
    buffers: &'b staging::Buffers<'a>,
}

impl<'a, 'b> Site<'a, 'b> {
    fn of(ir: &'a Ir<'_>, op: Op<'a>, buffers: &'b staging::Buffers<'a>) -> Self {
        let masking = op.parent().filter(|parent| parent.name() == "vector.mask");
        let mut operands = masking.map_or(Vec::new(), Op::operands).into_iter();
        let outer = masking.unwrap_or(op);
        Self {
            ir,
            op,
            outer,
            mask: operands.next(),
            masked_off: operands.next(),
            build: Builder::before(ir, outer),
            buffers,
        }
    }

    fn replace(&self, results: &[Value<'a>]) {
        self.ir.replace(self.outer, results);
    }
}

/// Whether a vector of `element` lies in memory as an array of it does. LLVM packs the bits of a vector, but gives each
/// element of an array a power of two of bytes.
fn packs_as_an_array(element: Type<'_>) -> bool {
    element.bit_width().is_none_or(|bits| bits >= 8 && bits.is_power_of_two())
}

/// Whether the memref's last dimension has its elements side by side.
fn has_unit_stride(memref: Type<'_>) -> bool {
    memref.strides_and_offset().is_some_and(|(strides, _)| strides.last().is_none_or(|&stride| stride == 1))
}

/// Whether one vector instruction can read or write along the memref's last dimension.
fn suits_vectors(memref: Type<'_>) -> bool {
    has_unit_stride(memref) && packs_as_an_array(memref.element())
}

fn is_memref_of_scalars(ty: Type<'_>) -> bool {
    ty.is_mem_ref() && !ty.element().is_vector()
}
