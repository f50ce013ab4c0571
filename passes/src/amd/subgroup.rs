//! Shuffles, reductions and broadcasts within a wave.
//!
//! Upstream's shuffle is replaced too: it is wrong for widths that are not a power of two and for 64-lane waves on
//! gfx10 and gfx11, and it picks instructions that only gfx950 has for every later chip.

use gpu_opt_objects::amd::Dpp;
use melior::ir::TypeLike;

use super::lanes::{self, Wave};
use crate::build::{Builder, Combining, IntegerTest};
use crate::device::WITHIN_32_LANES;
use crate::device::reduction::Reduction;
use crate::device::shuffle::{Mode, Route, Shuffle};
use crate::device::words::Words;
use crate::mlir::{Ir, Op, TypeExt, Value, ValueExt};
use crate::pipeline::PassOptions;
use crate::{Error, Kind, Result};

pub(crate) fn lower_subgroup_ops(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    let wave = Wave::from_options(options)?;
    ir.root().walk().into_iter().try_for_each(|op| match op.name() {
        "gpu.shuffle" => shuffle(ir, op, wave),
        "gpu.subgroup_reduce" => reduce(ir, op, wave),
        "gpu.subgroup_broadcast" => broadcast(ir, op),
        _ => Ok(()),
    })
}

/// Lowers the shuffles whose lanes upstream may get wrong. Like upstream, it needs to know no chip, and so cannot cross
/// the halves of a 64-lane wave on gfx10 and gfx11.
pub(crate) fn lower_irregular_shuffles(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for op in ir.root().find("gpu.shuffle") {
        let Some(shuffle) = Shuffle::of(op) else { continue };
        if matches!((shuffle.mode, shuffle.regular()), (Mode::Xor, Some(_))) {
            continue;
        }
        let build = Builder::before(ir, op);
        let words = Words::of(ir.types(), op, shuffle.value.ty())?;
        let route = shuffle.route(build);
        let result = words.map(build, shuffle.value, |word| lanes::permute(build, word, route.source));
        ir.replace(op, &[result, route.is_valid]);
    }
    Ok(())
}

fn cannot_permute(op: Op<'_>, wave: Wave) -> Error {
    if !wave.has_dpp() {
        let error = op.error(Kind::Unsupported, format!("{} has no instruction that permutes lanes", wave.chip));
        return error.help("choose gfx8 or later, or exchange the values through workgroup memory").into();
    }
    let error = op
        .error(Kind::Unsupported, format!("{} cannot exchange values between the halves of a 64-lane wave", wave.chip));
    error.help("build for the chip's default of 32 lanes, or keep to a constant width of at most 32").into()
}

fn broadcast<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Result<()> {
    let build = Builder::before(ir, op);
    let operands = op.operands();
    let result = Words::of(ir.types(), op, operands[0].ty())?.map(build, operands[0], |word| match operands.get(1) {
        Some(&lane) => lanes::read_lane(build, word, lane),
        None => lanes::read_first_lane(build, word),
    });
    ir.replace(op, &[result]);
    Ok(())
}

fn shuffle<'a>(ir: &'a Ir<'_>, op: Op<'a>, wave: Wave) -> Result<()> {
    let Some(shuffle) = Shuffle::of(op) else { return Ok(()) };
    let build = Builder::before(ir, op);
    let words = Words::of(ir.types(), op, shuffle.value.ty())?;
    if let (Mode::Xor, Some((distance @ ..32, _))) = (shuffle.mode, shuffle.regular()) {
        let result = words.map(build, shuffle.value, |word| wave.xor(build, word, distance));
        ir.replace(op, &[result, build.boolean(true)]);
        return Ok(());
    }
    let may_be_wide = !op.has(WITHIN_32_LANES) && shuffle.width.constant().is_none_or(|width| width > 32);
    let crosses = wave.permutes_within_halves() && may_be_wide;
    if !wave.has_dpp() || crosses && !wave.can_cross_halves() {
        return Err(cannot_permute(op, wave));
    }
    let route = shuffle.route(build);
    let result = words.map(build, shuffle.value, |word| {
        if crosses {
            permute_across_halves(build, wave, word, &route)
        } else {
            lanes::permute(build, word, route.source)
        }
    });
    ir.replace(op, &[result, route.is_valid]);
    Ok(())
}

/// Permutes both the words and a copy with the halves swapped. The copy passes through lanes that may be inactive.
fn permute_across_halves<'a>(build: Builder<'a>, wave: Wave, word: Value<'a>, route: &Route<'a>) -> Value<'a> {
    let near = lanes::permute(build, word, route.source);
    let [word, source] = [word, route.source].map(|value| lanes::enter_whole_wave(build, value, build.i32(0)));
    let far = lanes::leave_whole_wave(build, lanes::permute(build, wave.other_half(build, word), source));
    let distance = build.binary("arith.xori", route.lane, route.source);
    build.select(build.compare_with(IntegerTest::UnsignedLess, distance, 32), near, far)
}

/// The same reduction on elements of at least 32 bits. Where a register has two halves, LLVM takes whatever wrote the
/// other half into the whole-wave computation too, and so runs even loads on inactive lanes.
fn on_whole_words<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Op<'a> {
    let build = Builder::before(ir, op);
    let types = ir.types();
    let value = op.operands()[0];
    if value.ty().element().bit_width().is_none_or(|bits| bits >= 32) {
        return op;
    }
    let (element, widen, narrow) = match Combining::of(op, "op").keyword() {
        _ if value.ty().element().is_float() => (types.f32(), "arith.extf", "arith.truncf"),
        "minsi" | "maxsi" => (types.integer(32), "arith.extsi", "arith.trunci"),
        _ => (types.integer(32), "arith.extui", "arith.trunci"),
    };
    let wide = build.cast(widen, value, value.ty().with_element(element));
    let reduction = build.like(op, &[wide], &[wide.ty()]);
    ir.replace(op, &[build.cast(narrow, reduction.results()[0], value.ty())]);
    reduction
}

/// Inactive lanes take part with the identity, so the result is right under divergence and in a part-filled wave.
fn reduce<'a>(ir: &'a Ir<'_>, op: Op<'a>, wave: Wave) -> Result<()> {
    let op = if wave.chip.has_half_registers() && ir.mends("whole-wave-halves") { on_whole_words(ir, op) } else { op };
    let reduction = Reduction::of(ir.types(), op, wave.size)?;
    let build = Builder::before(ir, op);
    let words = &reduction.words;
    let identity = reduction.kind.identity(build, reduction.value.ty());
    let mut value =
        words.zip(build, reduction.value, identity, |own, other| lanes::enter_whole_wave(build, own, other));
    let read = |value, lane: u32| words.map(build, value, |word| lanes::read_lane(build, word, build.i32(lane)));
    let contiguous = reduction.stride == 1;
    // gfx8 and gfx9 can pass sums on from row to row, which leaves the whole wave's in the last lane.
    let by_rows = reduction.lanes == 64 && wave.chip.dpp() == Some(Dpp::RowBroadcasts);
    for distance in reduction.distances() {
        let other = match distance {
            // Neighbours agree by now, so any lane of the other group will do.
            4 | 8 if contiguous && wave.has_dpp() => {
                let control = if distance == 4 { lanes::ROW_HALF_MIRROR } else { lanes::ROW_MIRROR };
                words.map(build, value, |word| lanes::dpp(build, word, control))
            }
            // This spoils the first rows, which are not read again. Sparing them would take the identity in a register.
            16 | 32 if by_rows => {
                let control = if distance == 16 { lanes::ROW_BROADCAST_15 } else { lanes::ROW_BROADCAST_31 };
                words.map(build, value, |word| lanes::dpp(build, word, control))
            }
            32 if contiguous => {
                let upper = read(value, 32);
                value = read(value, 0);
                upper
            }
            32 if wave.can_cross_halves() => words.map(build, value, |word| wave.other_half(build, word)),
            32 => return Err(cannot_permute(op, wave)),
            _ => words.map(build, value, |word| wave.xor(build, word, distance)),
        };
        value = reduction.kind.apply(build, value, other);
    }
    if by_rows {
        value = read(value, 63);
    }
    ir.replace(op, &[words.map(build, value, |word| lanes::leave_whole_wave(build, word))]);
    Ok(())
}
