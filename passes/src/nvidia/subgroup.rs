//! Shuffles, reductions and broadcasts within a warp.
//!
//! Upstream's shuffle is replaced too: below 32 lanes it bounds `up` at the wrong end and leaves lanes that run it out of
//! its member mask, and it takes an offset of 32 for 0.

use gpu_opt_objects::nvidia::Chip;
use melior::ir::TypeLike;

use crate::Result;
use crate::analysis::symbols::enclosing_function;
use crate::build::{Builder, IntegerTest};
use crate::device::kernels::{is_kernel, known_block_size, thread_count};
use crate::device::reduction::Reduction;
use crate::device::shuffle::{Mode, Shuffle};
use crate::device::words::Words;
use crate::mlir::{Ir, Op, TypeExt, Value, ValueExt};
use crate::pipeline::PassOptions;

const WARP: u32 = Chip::WARP_SIZE;

pub(crate) fn lower_subgroup_ops(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    let chip = options.require("chip")?;
    ir.root().walk().into_iter().try_for_each(|op| match op.name() {
        "gpu.shuffle" => shuffle(ir, op),
        "gpu.subgroup_reduce" => reduce(ir, op, chip),
        "gpu.subgroup_broadcast" => broadcast(ir, op),
        _ => Ok(()),
    })
}

/// Lowers the shuffles that upstream gets wrong: all but those by a small constant, over a whole warp.
pub(crate) fn lower_irregular_shuffles(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    let is_regular = |op: &Op<'_>| matches!(Shuffle::of(*op).and_then(|shuffle| shuffle.regular()), Some((_, WARP)));
    ir.root().find("gpu.shuffle").into_iter().filter(|op| !is_regular(op)).try_for_each(|op| shuffle(ir, op))
}

/// One `shfl.sync`, less the value that it moves.
#[derive(Clone, Copy)]
struct Exchange<'a> {
    mode: Mode,
    /// The lanes that run it together.
    members: Value<'a>,
    offset: Value<'a>,
    /// A power of two: the lanes work in segments of so many.
    width: u32,
}

impl<'a> Exchange<'a> {
    fn across_warp(mode: Mode, members: Value<'a>, offset: Value<'a>) -> Self {
        Self { mode, members, offset, width: WARP }
    }

    fn apply(self, build: Builder<'a>, words: &Words<'a>, value: Value<'a>) -> Value<'a> {
        // The bound is a segment's first lane for `up`, and its last for the others.
        let (name, bound) = match self.mode {
            Mode::Xor => ("bfly", WARP - 1),
            Mode::Up => ("up", 0),
            Mode::Down => ("down", WARP - 1),
            Mode::Index => ("idx", WARP - 1),
        };
        let name = format!("nvvm.shfl.sync.{name}.i32");
        let segments = build.i32((WARP - self.width) << 8 | bound);
        words.map(build, value, |word| build.intrinsic(&name, &[self.members, word, self.offset, segments], word.ty()))
    }
}

fn active_lanes(build: Builder<'_>) -> Value<'_> {
    build.intrinsic("nvvm.activemask", &[], build.types().integer(32))
}

fn shuffle<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Result<()> {
    let Some(shuffle) = Shuffle::of(op) else { return Ok(()) };
    let build = Builder::before(ir, op);
    let words = Words::of(ir.types(), op, shuffle.value.ty())?;
    let route = shuffle.route(build);
    // Every lane must be in its own member mask, and must name the same mask as the others in it.
    let first_lanes = build.binary("arith.shrui", build.i32(-1), build.subtract(build.i32(WARP), shuffle.width));
    let together = build.binary("arith.shli", first_lanes, route.segment);
    let members = build.select(route.takes_part, together, build.binary("arith.shli", build.i32(1), route.lane));
    let exchange = match shuffle.regular().filter(|&(_, width)| width <= WARP) {
        Some((_, width)) => Exchange { mode: shuffle.mode, members, offset: shuffle.offset, width },
        None => Exchange::across_warp(Mode::Index, members, route.source),
    };
    ir.replace(op, &[exchange.apply(build, &words, shuffle.value), route.is_valid]);
    Ok(())
}

fn broadcast<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Result<()> {
    let build = Builder::before(ir, op);
    let operands = op.operands();
    let words = Words::of(ir.types(), op, operands[0].ty())?;
    let members = active_lanes(build);
    let lane = operands.get(1).copied().unwrap_or_else(|| build.unary("math.cttz", members));
    ir.replace(op, &[Exchange::across_warp(Mode::Index, members, lane).apply(build, &words, operands[0])]);
    Ok(())
}

fn reduce<'a>(ir: &'a Ir<'_>, op: Op<'a>, chip: Chip) -> Result<()> {
    let reduction = Reduction::of(ir.types(), op, WARP)?;
    let function = enclosing_function(op);
    let is_uniform = op.has("uniform") || function.is_some_and(|it| is_kernel(it) && it.children().contains(&op));
    let is_full = is_uniform
        && function.and_then(known_block_size).is_some_and(|block| thread_count(&block) % i64::from(WARP) == 0);
    let build = Builder::before(ir, op);
    let everyone = build.i32(-1);
    let members = if is_full {
        everyone
    } else if is_uniform {
        // This waits for lanes that are running behind, and leaves out those that a part-filled warp lacks.
        build.intrinsic("nvvm.vote.ballot.sync", &[everyone, build.boolean(true)], everyone.ty())
    } else {
        active_lanes(build)
    };
    let result = if let Some(result) = redux(build, &reduction, chip, members) {
        result
    } else if is_full {
        butterfly(build, &reduction)
    } else {
        build.if_else(
            build.compare(IntegerTest::Equal, members, everyone),
            reduction.value.ty(),
            |build| butterfly(build, &reduction),
            |build| butterfly_with_gaps(build, &reduction, members),
        )
    };
    ir.replace(op, &[result]);
    Ok(())
}

/// The one instruction that reduces integers of up to 32 bits over a whole warp, where the chip has it.
fn redux<'a>(build: Builder<'a>, reduction: &Reduction<'a>, chip: Chip, members: Value<'a>) -> Option<Value<'a>> {
    let ty = reduction.value.ty();
    if !ty.is_integer() || ty.bit_width() > Some(32) || !chip.has_redux() || reduction.lanes != WARP {
        return None;
    }
    let (name, extend) = match reduction.kind.keyword() {
        kind @ ("add" | "and" | "or" | "xor") => (kind, "arith.extui"),
        "minsi" => ("min", "arith.extsi"),
        "maxsi" => ("max", "arith.extsi"),
        "minui" => ("umin", "arith.extui"),
        "maxui" => ("umax", "arith.extui"),
        _ => return None,
    };
    let word = build.cast(extend, reduction.value, members.ty());
    Some(build.cast(
        "arith.trunci",
        build.intrinsic(&format!("nvvm.redux.sync.{name}"), &[word, members], word.ty()),
        ty,
    ))
}

/// Reduces over a warp whose lanes are all there.
fn butterfly<'a>(build: Builder<'a>, reduction: &Reduction<'a>) -> Value<'a> {
    let mut value = reduction.value;
    for distance in reduction.distances() {
        let exchange = Exchange::across_warp(Mode::Xor, build.i32(-1), build.i32(distance));
        value = reduction.kind.apply(build, value, exchange.apply(build, &reduction.words, value));
    }
    value
}

/// A butterfly over only the lanes in `members`. Before each step the members of a group hold the same partial
/// result, so a lane reads whichever member the opposite group has, and keeps its value if that has none.
fn butterfly_with_gaps<'a>(build: Builder<'a>, reduction: &Reduction<'a>, members: Value<'a>) -> Value<'a> {
    let lane = build.lane_id();
    let mut value = reduction.value;
    // The lanes of the group that holds lane 0, and the bits in which the numbers of a group's lanes differ.
    let mut group = 1_u32;
    let mut varying = 0_u32;
    for distance in reduction.distances() {
        let opposite = build.with_constant("arith.andi", build.with_constant("arith.xori", lane, distance), !varying);
        let present = build.and(build.binary("arith.shli", build.i32(group), opposite), members);
        let has_any = build.compare_with(IntegerTest::NotEqual, present, 0);
        let source = build.select(has_any, build.unary("math.cttz", present), lane);
        let other = Exchange::across_warp(Mode::Index, members, source).apply(build, &reduction.words, value);
        value = build.select(has_any, reduction.kind.apply(build, value, other), value);
        group = group | group << distance;
        varying |= distance;
    }
    value
}
