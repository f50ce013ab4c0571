//! The workarounds for passes that a user names. A lowering either does their work in steps of its own, or never runs
//! the pass.

use super::{Hook, Setting, Work, affine_loops, last_steps, powers, tile_guards};
use crate::build::Builder;
use crate::mends::{stack_scopes, strides};
use crate::mlir::{Ir, Op, ValueExt};
use crate::pipeline::PassOptions;
use crate::scalars::{arith, math};
use crate::{Result, device, host, vectors};

// The passes that take a dialect to LLVM: its own, and those that take every dialect.
const CONVERTING_ARITH: &[&str] = &["convert-arith-to-llvm", "convert-to-llvm", "convert-gpu-to-*", "gpu-to-llvm"];
const CONVERTING_INDEX: &[&str] = &["convert-index-to-llvm", "convert-to-llvm", "convert-gpu-to-*", "gpu-to-llvm"];
const CONVERTING_MEMREFS: &[&str] = &["finalize-memref-to-llvm", "convert-to-llvm", "convert-gpu-to-*", "gpu-to-llvm"];
const CONVERTING_VECTORS: &[&str] = &["convert-vector-to-llvm", "convert-to-llvm", "convert-gpu-to-*", "gpu-to-llvm"];

/// In the order in which they run.
#[rustfmt::skip]
pub(super) const HOOKS: &[Hook] = &[
    Hook { mend: "transfers-of-columns", passes: CONVERTING_VECTORS, work: Work::Before(lower_columns) },
    Hook { mend: "vector-layouts", passes: CONVERTING_VECTORS, work: Work::Before(lower_odd_layouts) },
    Hook { mend: "vector-layouts", passes: &["fold-memref-alias-ops"], work: Work::Before(lower_odd_layouts) },
    Hook { mend: "masked-extremes", passes: CONVERTING_VECTORS, work: Work::Before(lower_masked_extremes) },
    Hook { mend: "masked-gathers", passes: &["lower-vector-mask"], work: Work::Before(lower_masked_gathers) },
    Hook { mend: "directed-roundings", passes: CONVERTING_ARITH, work: Work::Before(expand_directed_roundings) },
    Hook { mend: "index-ceilings", passes: CONVERTING_INDEX, work: Work::Before(expand_index_ceilings) },
    Hook { mend: "expanded-math", passes: &["math-expand-ops"], work: Work::Before(expand_math) },
    Hook { mend: "loop-allocas", passes: &["convert-scf-to-cf"], work: Work::Before(free_dynamic_allocas) },
    Hook { mend: "last-steps", passes: &["scf-for-to-while"], work: Work::Before(last_steps::count_turns) },
    Hook { mend: "negative-tiles", passes: &["scf-parallel-loop-tiling"], work: Work::Around(tile_guards::compare_with_sign) },
    Hook { mend: "fused-calls", passes: &["affine-loop-fusion"], work: Work::Around(affine_loops::refuse_fusion_around_calls) },
    Hook { mend: "last-vectors", passes: &["affine-super-vectorize"], work: Work::Around(affine_loops::mask_last_vectors) },
    Hook { mend: "negative-strides", passes: CONVERTING_MEMREFS, work: Work::Before(allow_negative_strides) },
    Hook { mend: "copies-of-views", passes: &["gpu-to-llvm"], work: Work::Before(expand_copies) },
    Hook { mend: "printed-widths", passes: &["convert-gpu-to-*"], work: Work::Before(fit_printed_arguments) },
];

fn lower_columns(ir: &mut Ir<'_>, _: Setting) -> Result<()> {
    vectors::lower_by_hand(ir, vectors::has_misread_bounds)
}

fn lower_odd_layouts(ir: &mut Ir<'_>, _: Setting) -> Result<()> {
    vectors::lower_by_hand(ir, vectors::has_misread_layout)
}

fn lower_masked_extremes(ir: &mut Ir<'_>, _: Setting) -> Result<()> {
    vectors::lower_by_hand(ir, vectors::has_wrong_identity)
}

fn lower_masked_gathers(ir: &mut Ir<'_>, _: Setting) -> Result<()> {
    let is_masked_gather =
        |op: Op<'_>| op.name() == "vector.gather" && op.parent().is_some_and(|parent| parent.name() == "vector.mask");
    vectors::lower_by_hand(ir, is_masked_gather)
}

fn expand_directed_roundings(ir: &mut Ir<'_>, _: Setting) -> Result<()> {
    arith::expand_directed_roundings(ir)
}

/// Upstream negates the dividend, which overflows for the least one.
fn expand_index_ceilings(ir: &mut Ir<'_>, setting: Setting) -> Result<()> {
    for op in ir.root().find("index.ceildivs") {
        let [dividend, divisor] = op.operands()[..] else { continue };
        if setting.index_bits.is_some() || dividend.constant() == Some(i64::MIN) {
            ir.replace(op, &[Builder::before(ir, op).binary("arith.ceildivsi", dividend, divisor)]);
        }
    }
    Ok(())
}

/// Upstream's `ceil` loses the sign of a zero, and its power goes through a logarithm, which a negative base lacks.
fn expand_math(ir: &mut Ir<'_>, _: Setting) -> Result<()> {
    for op in ir.root().find("math.ceil") {
        let build = Builder::before(ir, op);
        let floor = build.unary("math.floor", build.unary("arith.negf", op.operands()[0]));
        ir.replace(op, &[build.unary("arith.negf", floor)]);
    }
    let powers = ir.root().find("math.powf");
    for op in ir.root().find("math.fpowi").into_iter().filter(|op| op.operands()[1].constant().is_none()) {
        math::expand_one(ir, op);
    }
    for op in powers {
        powers::allow_any_base(ir, op);
    }
    Ok(())
}

fn free_dynamic_allocas(ir: &mut Ir<'_>, _: Setting) -> Result<()> {
    stack_scopes::free_chosen(ir, |allocation| !allocation.operands().is_empty());
    Ok(())
}

/// Runs one of this crate's passes if code will be generated. It also rewrites much that upstream gets right, so IR that
/// is only to be printed is left alone.
fn before_generating(
    ir: &mut Ir<'_>,
    setting: Setting,
    pass: fn(&mut Ir<'_>, &PassOptions) -> Result<()>,
) -> Result<()> {
    if setting.index_bits.is_some() { pass(ir, &PassOptions::parse("", "", &[])?) } else { Ok(()) }
}

fn allow_negative_strides(ir: &mut Ir<'_>, setting: Setting) -> Result<()> {
    before_generating(ir, setting, strides::allow_negative)
}

fn expand_copies(ir: &mut Ir<'_>, setting: Setting) -> Result<()> {
    before_generating(ir, setting, host::expand_copies)
}

fn fit_printed_arguments(ir: &mut Ir<'_>, setting: Setting) -> Result<()> {
    before_generating(ir, setting, device::lower_prints)
}
