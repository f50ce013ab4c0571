//! Loops whose last step would wrap. Upstream adds the step and then compares, so an induction variable that passes its
//! type's greatest value starts again from the least, and the loop goes on.
//!
//! Such a loop instead asks, before each step, whether the variable is below its end less the step. That limit is
//! computed once, so an iteration costs what it did.

use melior::ir::TypeLike;

use super::ranges::{Range, Ranges};
use super::{Pass, Setting};
use crate::Result;
use crate::build::{Builder, IntegerTest};
use crate::mlir::{AttributeExt, Ir, Op, Value, ValueExt};

/// On a cast that hands a loop its step, and keeps its limit alive, until the loop has become branches. It says whether
/// the loop is unsigned.
const CHECKED_STEP: &str = "gpu_opt.checked_step";

/// With steps up to this, a variable of 64 bits that starts far from its limit would take days to get there.
const SHORT_STEP: i128 = 1 << 16;

pub(super) fn stop_before_wrapping(ir: &mut Ir<'_>, setting: Setting, pass: Pass<'_>) -> Result<()> {
    // The pass would do this first anyway.
    if setting.index_bits.is_some() && !ir.root().find("scf.forall").is_empty() {
        super::run_with_defaults(ir, "scf-forall-to-parallel", setting)?;
    }
    let mut has_marks = false;
    for op in ir.root().walk() {
        let mut operands = op.operands();
        let dimensions = match op.name() {
            "scf.for" => 1,
            "scf.parallel" => op.arguments().len(),
            _ => continue,
        };
        for dimension in 0..dimensions {
            let [start, end, step] = [0, 1, 2].map(|group| group * dimensions + dimension);
            let bounds = [operands[start], operands[end], operands[step]];
            let is_unsigned = op.has("unsignedCmp");
            if may_wrap(bounds, is_unsigned, setting) {
                operands[step] = mark_step(Builder::before(ir, op), bounds, is_unsigned);
                op.set_operands(&operands);
                has_marks = true;
            }
        }
    }
    pass(ir)?;
    if has_marks {
        for mark in ir.root().walk().into_iter().filter(|op| op.has(CHECKED_STEP)) {
            test_before_step(ir, mark)?;
        }
    }
    Ok(())
}

/// Has each `scf.for` that may wrap count its turns instead, for a pass that leaves no branches to rewrite.
pub(super) fn count_turns(ir: &mut Ir<'_>, setting: Setting) -> Result<()> {
    for op in ir.root().find("scf.for") {
        let mut operands = op.operands();
        let is_unsigned = op.has("unsignedCmp");
        let [start, end, step] = [operands[0], operands[1], operands[2]];
        if !may_wrap([start, end, step], is_unsigned, setting) {
            continue;
        }
        let build = Builder::before(ir, op);
        let [zero, one] = [0, 1].map(|number| build.integer(start.ty(), number));
        let turns = build.binary("arith.ceildivui", build.subtract(end, start), step);
        let runs = build.compare(less(is_unsigned), start, end);
        operands[..3].copy_from_slice(&[zero, build.select(runs, turns, zero), one]);
        op.set_operands(&operands);
        op.set("unsignedCmp", ir.attributes().unit());

        let turn = op.arguments()[0];
        let build = Builder::before(ir, op.children()[0]);
        let users = turn.users();
        let variable = build.add(start, build.multiply(turn, step));
        for user in users {
            let operands = user.operands().into_iter().map(|operand| if operand == turn { variable } else { operand });
            user.set_operands(&Vec::from_iter(operands));
        }
    }
    Ok(())
}

fn may_wrap(bounds: [Value<'_>; 3], is_unsigned: bool, setting: Setting) -> bool {
    let ranges = Ranges { index_bits: setting.index_bits.unwrap_or(64) };
    let ty = bounds[0].ty();
    let bounds = bounds.map(|bound| ranges.of(bound));
    let is_unjudged = setting.index_bits.is_none() && ty.is_index() && bounds[1].constant().is_none();
    !is_unjudged && !cannot_wrap(bounds, ranges.width_of(ty), is_unsigned)
}

fn cannot_wrap([start, end, step]: [Range; 3], bits: u32, is_unsigned: bool) -> bool {
    let Range { least, greatest } = Range::of_width(bits);
    // A bound that may look negative is, without its sign, above any that does not.
    let top = if is_unsigned { greatest.saturating_sub(least) } else { greatest };
    let most = |bound: Range| {
        if is_unsigned && bound.least < 0 { top.saturating_add(bound.greatest.min(-1) + 1) } else { bound.greatest }
    };
    let last_start = most(start);
    let last_end = most(end);
    let longest = most(step);
    let is_exact = [start, end, step].iter().all(|bound| bound.constant().is_some());
    let last = match last_end.saturating_sub(1) {
        last if is_exact && longest > 0 => last - (last - last_start).rem_euclid(longest),
        last => last,
    };
    last.saturating_add(longest) <= top || bits >= 64 && longest <= SHORT_STEP && last_start <= greatest / 2
}

fn less(is_unsigned: bool) -> IntegerTest {
    if is_unsigned { IntegerTest::UnsignedLess } else { IntegerTest::SignedLess }
}

fn mark_step<'a>(build: Builder<'a>, [start, end, step]: [Value<'a>; 3], is_unsigned: bool) -> Value<'a> {
    // If the difference wraps, even the first step is too long.
    let difference = build.subtract(end, step);
    let limit = build.select(build.compare(less(is_unsigned), difference, end), difference, start);
    let mark = [(CHECKED_STEP, build.attributes().i64(is_unsigned.into()))];
    build.value("builtin.unrealized_conversion_cast", &[step, limit], step.ty(), &mark)
}

/// Rewrites the branches that a marked loop has become. Its header then takes its condition as an argument.
fn test_before_step<'a>(ir: &'a Ir<'_>, mark: Op<'a>) -> Result<()> {
    let is_unsigned = mark.attribute(CHECKED_STEP).and_then(AttributeExt::as_integer) == Some(1);
    let [step, limit] = mark.operands()[..] else { return Ok(()) };
    let test = less(is_unsigned);
    for increment in mark.results()[0].users().into_iter().filter(|user| user.name() == "arith.addi") {
        let variable = increment.operands()[0];
        let latch = increment.end_of_its_block();
        let Some(&condition) = latch.destinations().first().filter(|first| first.name() == "arith.cmpi") else {
            continue;
        };
        let end = condition.operands()[1];
        let Some(goes_on) = condition.add_argument_to_its_block(ir.types().integer(1)) else { continue };
        for branch in condition.branches_to_its_block() {
            let build = Builder::before(ir, branch);
            let mut operands = branch.operands();
            let [left, right] = if branch == latch { [variable, limit] } else { [operands[0], end] };
            operands.push(build.compare(test, left, right));
            branch.set_operands(&operands);
        }
        ir.replace(condition, &[goes_on]);
        // The sum that wraps is now never used, and LLVM counts the iterations only if it knows that.
        let flags = if is_unsigned { "#arith.overflow<nuw>" } else { "#arith.overflow<nsw>" };
        increment.set("overflowFlags", ir.attributes().parse(flags)?);
    }
    ir.replace(mark, &[step]);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_is_left_alone_only_if_no_step_of_it_wraps() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut left_alone = 0;
        for _ in 0..20_000 {
            let is_unsigned = rng.bool();
            let bounds = [(); 3].map(|()| {
                let least = rng.i128(-8..8);
                Range { least, greatest: (least + rng.i128(-2..3)).clamp(least, 7) }
            });
            if !cannot_wrap(bounds, 4, is_unsigned) {
                continue;
            }
            left_alone += 1;
            let read = |range: Range| rng.clone().i128(range.least..=range.greatest);
            let [start, end, step] = bounds.map(read).map(|bits| if is_unsigned { bits & 15 } else { bits });
            let last = (start..end).step_by(step.max(1) as usize).last();
            assert!(last.is_none_or(|last| last + step <= if is_unsigned { 15 } else { 7 }), "{bounds:?}");
        }
        assert!(left_alone > 5000);
    }
}
