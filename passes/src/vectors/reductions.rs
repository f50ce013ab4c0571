//! Masked reductions, and the contractions that are not plain sums of products.

use melior::ir::TypeLike;

use super::Site;
use crate::build::{Builder, Combining};
use crate::mlir::{AffineExpr, AttributeExt, Op, Type, TypeExt, Value, ValueExt};

/// `values` with the identity wherever the site's mask is off.
fn without_masked<'a>(site: &Site<'a, '_>, mask: Value<'a>, values: Value<'a>) -> Value<'a> {
    site.build.select(mask, values, Combining::of(site.op, "kind").identity(site.build, values.ty()))
}

/// Whether `op` is one of the masked reductions for which upstream needs [`remove_mask`].
pub(crate) fn has_wrong_identity(op: Op<'_>) -> bool {
    matches!(op.name(), "vector.reduction" | "vector.multi_reduction")
        && op.parent().is_some_and(|parent| parent.name() == "vector.mask")
        && matches!(Combining::of(op, "kind").keyword(), "maximumf" | "minimumf")
}

/// Upstream fills the lanes that are off with values that are not the identity of `maximumf` and `minimumf`.
pub(super) fn remove_mask(site: &Site<'_, '_>) {
    let Some(mask) = site.mask else { return };
    let mut operands = site.op.operands();
    // A reduction over no dimension gives its source.
    if operands[0].ty() != site.op.results()[0].ty() {
        operands[0] = without_masked(site, mask, operands[0]);
    }
    site.op.set_operands(&operands);
    if site.op.has("fastmath") {
        // The identity may be an infinity or a NaN, which these flags can rule out.
        site.op.remove("fastmath");
    }
    site.build.adopt(site.op);
    let yielded = site.outer.children().pop().map_or(Vec::new(), |end| end.operands());
    site.replace(&yielded);
}

/// A factor, promoted to the type of the sums.
fn widen<'a>(build: Builder<'a>, factor: Value<'a>, sums: Type<'a>) -> Value<'a> {
    let own = factor.ty().element();
    let cast = match (own.is_float(), sums.is_float()) {
        (false, true) => "arith.sitofp",
        _ if own.bit_width() >= sums.bit_width() => return factor,
        (true, _) => "arith.extf",
        (false, false) => "arith.extsi",
    };
    build.cast(cast, factor, factor.ty().with_element(sums))
}

/// Upstream lowers a contraction only if its factors have the type of its sums, and rightly only if it adds. Any other,
/// or a masked one, becomes a reduction of all its products.
pub(super) fn lower_contraction(site: &Site<'_, '_>) {
    let Site { op, build, .. } = *site;
    let [left, right, start] = op.operands()[..] else { return };
    let [left, right] = [left, right].map(|factor| widen(build, factor, start.ty().element()));
    op.set_operands(&[left, right, start]);
    let kind = Combining::of(op, "kind");
    if kind.keyword() == "add" && site.mask.is_none() || left.ty().element() != start.ty().element() {
        return;
    }

    let maps = op.attribute("indexing_maps").and_then(AttributeExt::as_array).unwrap_or_default();
    let iterators = |operand: usize| {
        let results = maps[operand].as_affine_map().unwrap_or_default().into_iter();
        results.filter_map(|it| if let AffineExpr::Operand(n) = it { Some(n) } else { None }).collect::<Vec<_>>()
    };
    // The iterators with their sizes: the result's first and in its order, and then those that are reduced.
    let mut space = Vec::new();
    for (operand, value) in [(2, start), (0, left), (1, right)] {
        for iterator in iterators(operand).into_iter().zip(value.ty().vector_shape()) {
            if !space.contains(&iterator) {
                space.push(iterator);
            }
        }
    }
    let multiply = if left.ty().element().is_float() { "arith.mulf" } else { "arith.muli" };
    let left = build.arrange(left, &iterators(0), &space);
    let right = build.arrange(right, &iterators(1), &space);
    let mut products = build.binary(multiply, left, right);
    if let Some(mask) = site.mask {
        products = without_masked(site, build.arrange(mask, &Vec::from_iter(0..space.len()), &space), products);
    }
    let reduced = Vec::from_iter(start.ty().rank() as i64..space.len() as i64);
    let result = match op.attribute("kind") {
        Some(how) if !reduced.is_empty() => {
            let attributes = [("kind", how), ("reduction_dims", build.attributes().i64s(&reduced))];
            build.value("vector.multi_reduction", &[products, start], start.ty(), &attributes)
        }
        _ => kind.apply(build, start, products),
    };
    site.replace(&[result]);
}
