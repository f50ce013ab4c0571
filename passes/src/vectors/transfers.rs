//! The operations that move vectors to and from memrefs, as moves of tiles.
//!
//! Upstream checks the wrong dimension's bounds for a column, orders a permuted mask wrongly, ignores the stride in a
//! masked access, and reads elements narrower than a byte as packed bits though it stores their scalars apart.

use melior::ir::TypeLike;

use super::tiles::{Side, Tile};
use super::{Site, is_memref_of_scalars, packs_as_an_array, staging, suits_vectors};
use crate::mlir::{AffineExpr, AttributeExt, Op, Type, TypeExt, ValueExt};
use crate::{Kind, Result, bail};

/// The rank of a transfer's vector, if the transfer is permuted or passes over a dimension.
fn rank_if_out_of_order(op: Op<'_>) -> Option<usize> {
    let memref = match op.name() {
        "vector.transfer_read" => op.operands()[0],
        "vector.transfer_write" => op.operands()[1],
        _ => return None,
    };
    let map = op.attribute("permutation_map").and_then(AttributeExt::as_affine_map).unwrap_or_default();
    let mut last_dimensions = (0..memref.ty().rank()).rev();
    let is_in_order = map.iter().rev().all(|source| match (source, last_dimensions.next()) {
        (AffineExpr::Operand(dimension), expected) => Some(*dimension) == expected,
        _ => true,
    });
    (!is_in_order).then_some(map.len())
}

/// Whether `op` is a transfer whose mask upstream's lowering to loops misreads, or cannot take from a `vector.mask`.
pub(crate) fn has_misread_mask(op: Op<'_>) -> bool {
    if op.name().starts_with("vector.transfer_") && op.parent().is_some_and(|parent| parent.name() == "vector.mask") {
        let vector = op.results().pop().unwrap_or(op.operands()[0]);
        return vector.ty().rank() > 1;
    }
    rank_if_out_of_order(op).is_some_and(|rank| rank > 1)
        && op.operand_groups().last().is_some_and(|mask| !mask.is_empty())
}

/// Whether `op` is a transfer of a column, for which upstream's conversion to LLVM checks the bounds of a row.
pub(crate) fn has_misread_bounds(op: Op<'_>) -> bool {
    let in_bounds = op.attribute("in_bounds").and_then(AttributeExt::as_array).unwrap_or_default();
    rank_if_out_of_order(op) == Some(1) && in_bounds.iter().any(|promise| promise.as_integer() != Some(1))
}

/// `vector.transfer_read` and `vector.transfer_write`.
pub(super) fn lower_transfer(site: &Site<'_, '_>) {
    let Site { op, build, .. } = *site;
    let groups = op.operand_groups();
    let result = op.results().pop();
    // The value is a read's padding, or what a write stores.
    let (memref, corner, value, own_mask) = match (op.name(), &groups[..]) {
        ("vector.transfer_read", [memref, corner, padding, mask]) => (memref[0], corner, padding[0], mask),
        (_, [vector, memref, corner, mask]) => (memref[0], corner, vector[0], mask),
        _ => return,
    };
    if !is_memref_of_scalars(memref.ty()) {
        return;
    }
    let shape = result.unwrap_or(value).ty().vector_shape();
    let map = op.attribute("permutation_map").and_then(AttributeExt::as_affine_map).unwrap_or_default();
    let in_bounds = op.attribute("in_bounds").and_then(AttributeExt::as_array).unwrap_or_default();

    // Each dimension of the vector is labelled with the memref's that it runs along. A broadcast gets a label of its own.
    let mut labelled = Vec::new();
    let mut sides = Vec::new();
    for (number, (source, length)) in map.into_iter().zip(shape).enumerate() {
        let AffineExpr::Operand(dimension) = source else {
            labelled.push((corner.len() + number, length));
            continue;
        };
        labelled.push((dimension, length));
        let may_overhang = in_bounds.get(number).and_then(|promise| promise.as_integer()) != Some(1);
        sides.push(Side { dimension, length, may_overhang });
    }
    sides.sort_by_key(|side| side.dimension);
    let in_memory: Vec<_> = sides.iter().map(|side| (side.dimension, side.length)).collect();
    let labels = |dimensions: &[(usize, u64)]| dimensions.iter().map(|&(label, _)| label).collect::<Vec<_>>();
    let mask = build.all(own_mask.iter().copied().chain(site.mask));
    let tile = Tile { memref, corner: corner.clone(), sides, mask };

    if result.is_none() {
        staging::write(site, &tile, build.arrange(value, &labels(&labelled), &in_memory));
        return site.replace(&[]);
    }
    let padding = if in_memory.is_empty() { value } else { build.arrange(value, &[], &in_memory) };
    let mut read = build.arrange(staging::read(site, &tile, padding), &labels(&in_memory), &labelled);
    if let Some((mask, masked_off)) = site.mask.zip(site.masked_off) {
        let mask = if in_memory.is_empty() { build.extract(mask, &vec![0; mask.ty().rank()]) } else { mask };
        read = build.select(build.arrange(mask, &labels(&in_memory), &labelled), read, masked_off);
    }
    site.replace(&[read]);
}

/// `vector.load`, `vector.store` and their masked twins, unless one instruction does it.
pub(super) fn lower_access(site: &Site<'_, '_>) {
    let Site { op, build, .. } = *site;
    let mut operands = op.operands();
    let result = op.results().pop();
    // The value is what is stored, or a masked load's pass-through.
    let (value, mask) = match op.name() {
        "vector.load" => (None, None),
        "vector.store" => (Some(operands.remove(0)), None),
        _ => (operands.pop(), operands.pop()),
    };
    let Some(vector) = result.or(value).map(ValueExt::ty) else { return };
    let memref = operands[0];
    let corner = operands[1..].to_vec();
    let Some(first) = corner.len().checked_sub(vector.rank()) else { return };
    if !is_memref_of_scalars(memref.ty()) || vector.rank() == 0 {
        return;
    }
    let side = |(dimension, length)| Side { dimension, length, may_overhang: false };
    let tile = Tile { memref, corner, sides: (first..).zip(vector.vector_shape()).map(side).collect(), mask };
    if vector.rank() == 1 && suits_vectors(memref.ty()) && !staging::is_called_for(site, &tile) {
        return;
    }
    let value = value.unwrap_or_else(|| build.value("ub.poison", &[], vector, &[]));
    if result.is_some() {
        site.replace(&[staging::read(site, &tile, value)]);
    } else {
        staging::write(site, &tile, value);
        site.replace(&[]);
    }
}

/// Refuses to view a memref as a vector that would lie differently in memory.
pub(super) fn check_type_cast(op: Op<'_>) -> Result<()> {
    let source = op.operands()[0].ty();
    let vector = op.results()[0].ty().element();
    // LLVM pads each row of a vector to a power of two.
    let has_padded_rows = |ty: Type<'_>| ty.vector_shape().last().is_some_and(|length| !length.is_power_of_two());
    let has_gaps = vector.rank() > 1 && has_padded_rows(vector);
    let loses_gaps = source.element().is_vector() && vector.rank() == 0 && has_padded_rows(source.element());
    if loses_gaps || is_memref_of_scalars(source) && (has_gaps || !packs_as_an_array(vector.element())) {
        let message = format!("{} does not lie in memory as {} does", vector.to_text(), source.to_text());
        bail!(op.error(Kind::Unsupported, message).help("use `vector.load` and `vector.store` on the memref itself"));
    }
    Ok(())
}
