//! Accesses whose addresses depend on a vector: gathers, scatters, expanding loads and compressing stores.

use melior::ir::TypeLike;

use super::{Site, has_unit_stride, is_memref_of_scalars, suits_vectors};
use crate::mlir::{TypeExt, ValueExt};

/// Makes a gather or a scatter one of a single dimension, on a memref whose stride is 1. Upstream also forgets a
/// gather's own mask and pass-through under a `vector.mask`.
pub(super) fn lower_indexed(site: &Site<'_, '_>) {
    let Site { op, build, .. } = *site;
    let operands = op.operands();
    // The value is a gather's pass-through, or what a scatter stores.
    let [memref, ref corner @ .., indices, mask, value] = operands[..] else { return };
    let is_plain = has_unit_stride(memref.ty()) && site.mask.is_none() && value.ty().rank() == 1;
    if is_plain || !is_memref_of_scalars(memref.ty()) || memref.ty().strides_and_offset().is_none() {
        return;
    }
    let layout = build.layout(memref);
    let Some(&stride) = layout.strides.last() else { return };
    let shape = value.ty().vector_shape();
    let flatten = |vector| build.reshape(vector, &[shape.iter().product()]);

    let mut steps = flatten(indices);
    if !has_unit_stride(memref.ty()) {
        steps = build.resize_signed(steps, steps.ty().with_element(build.types().index()));
        steps = build.multiply(steps, build.broadcast(stride, steps.ty()));
    }
    let start = layout.run_at(build, layout.offset_of(build, corner), 1);
    let mask = site.mask.map_or(mask, |outer| build.and(outer, mask));
    let operands = [start, build.index(0), steps, flatten(mask), flatten(value)];
    if op.name() == "vector.scatter" {
        build.op(op.name(), &operands, &[], &[]);
        return site.replace(&[]);
    }
    site.replace(&[build.reshape(build.value(op.name(), &operands, operands[4].ty(), &[]), &shape)]);
}

/// Expands or compresses an element at a time, where the elements are not side by side as a vector's are.
pub(super) fn lower_packed(site: &Site<'_, '_>) {
    let Site { op, build, .. } = *site;
    let operands = op.operands();
    let [memref, ref outer @ .., mut next, mask, mut vector] = operands[..] else { return };
    if suits_vectors(memref.ty()) || !vector.ty().is_vector() || vector.ty().rank() != 1 {
        return;
    }
    for lane in 0..vector.ty().vector_shape()[0] as i64 {
        let is_on = build.extract(mask, &[lane]);
        let element = build.extract(vector, &[lane]);
        let indices = [outer, &[next]].concat();
        if op.name() == "vector.expandload" {
            let loaded = build.guarded(Some(is_on), element, |build| build.load(memref, &indices));
            vector = build.insert(loaded, vector, &[lane]);
        } else {
            build.when(is_on).store(element, memref, &indices);
        }
        next = build.add(next, build.resize_unsigned(is_on, next.ty()));
    }
    site.replace(&[vector]);
}
