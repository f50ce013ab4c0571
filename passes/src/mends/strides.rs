//! The strides that upstream gets wrong: those that are negative, and those of a collapsed view.

use crate::Result;
use crate::build::{Builder, IntegerTest, Layout};
use crate::mlir::{AttributeExt, Ir, Op, TypeExt, Value, ValueExt};
use crate::pipeline::PassOptions;

/// Has each load and store that may have a negative stride compute its offset for itself. Upstream tells LLVM that the
/// offset from a view's start is never negative, and LLVM then misjudges which accesses overlap.
pub(crate) fn allow_negative(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for op in ir.root().walk() {
        let position = match op.name() {
            "memref.load" => 0,
            "memref.store" => 1,
            _ => continue,
        };
        let operands = op.operands();
        if may_run_backwards(operands[position]) {
            let build = Builder::before(ir, op);
            let layout = build.layout(operands[position]);
            let element = layout.run_at(build, layout.offset_of(build, &operands[position + 1..]), 1);
            op.set_operands(&[&operands[..position], &[element, build.index(0)]].concat());
        }
    }
    Ok(())
}

fn may_run_backwards(mut memref: Value<'_>) -> bool {
    loop {
        let Some((strides, _)) = memref.ty().strides_and_offset() else { return false };
        // A stride that is not static is negative too.
        if memref.ty().has_identity_layout() || strides.iter().all(|&stride| stride >= 0) {
            return false;
        }
        match memref.definition().filter(|view| keeps_direction(*view)) {
            Some(view) => memref = view.operands()[0],
            None => return true,
        }
    }
}

/// Whether the view's strides have the signs of its source's.
fn keeps_direction(view: Op<'_>) -> bool {
    match view.name() {
        "memref.subview" => {
            let steps = view.attribute("static_strides").and_then(AttributeExt::as_integers).unwrap_or_default();
            steps.iter().all(|&step| step >= 0)
        }
        "memref.cast" => view.operands()[0].ty().shape().is_some(),
        "memref.collapse_shape" | "memref.expand_shape" | "memref.memory_space_cast" | "memref.transpose" => true,
        _ => false,
    }
}

/// Expands each `memref.collapse_shape` of a view that has dynamic sizes. A dimension of size 1 may have any stride, and
/// upstream passes over such a dimension only when its size is static.
pub(crate) fn collapse_views(ir: &Ir<'_>) {
    for op in ir.root().walk().into_iter().filter(|op| op.name() == "memref.collapse_shape") {
        let source = op.operands()[0];
        let result = op.results()[0].ty();
        let groups = op.attribute("reassociation").and_then(AttributeExt::as_array).unwrap_or_default();
        let groups =
            Vec::from_iter(groups.into_iter().map(|group| group.as_array().map_or(0, |members| members.len())));
        if source.ty().has_identity_layout() || !may_end_in_unit(source, &groups) {
            continue;
        }
        let build = Builder::before(ir, op);
        let whole = build.layout(source);
        let mut collapsed = Layout { sizes: Vec::new(), strides: Vec::new(), ..whole };
        let mut dimensions = whole.sizes.iter().copied().zip(whole.strides.iter().copied());
        for length in groups {
            let members = dimensions.by_ref().take(length);
            let merged = members.reduce(|(outer_size, outer_stride), (size, stride)| {
                let is_unit = build.compare_with(IntegerTest::Equal, size, 1);
                (build.multiply(outer_size, size), build.select(is_unit, outer_stride, stride))
            });
            collapsed.sizes.extend(merged.map(|(size, _)| size));
            collapsed.strides.extend(merged.map(|(_, stride)| stride));
        }
        ir.replace(op, &[collapsed.view(build, result)]);
    }
}

/// Whether some group, of those with these lengths, would take its stride from a dimension whose size is dynamic,
/// though it has another.
fn may_end_in_unit(source: Value<'_>, groups: &[usize]) -> bool {
    let mut sizes = source.ty().shape().unwrap_or_default().into_iter();
    groups.iter().any(|&length| {
        let candidates = Vec::from_iter(sizes.by_ref().take(length).filter(|&size| size != Some(1)));
        matches!(candidates[..], [_, .., None])
    })
}
