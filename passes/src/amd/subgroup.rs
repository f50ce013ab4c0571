//! Shuffles, reductions and broadcasts within a wave.
//!
//! Upstream's shuffle is replaced too: it is wrong for widths that are not a power of two and for 64-lane waves on
//! gfx10 and gfx11, and it picks instructions that only gfx950 has for every later chip.

use super::lanes::{self, Wave};
use crate::device::WITHIN_32_LANES;
use crate::device::reduction::Reduction;
use crate::device::words::Words;
use crate::mlir::{AttributeExt, Code, Ir, Op, ValueExt};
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

fn cannot_permute(op: Op<'_>, wave: Wave) -> Error {
    if !wave.has_dpp() {
        return op.error(Kind::Unsupported, format!("{} has no instruction that permutes lanes", wave.chip)).into();
    }
    let error = op
        .error(Kind::Unsupported, format!("{} cannot exchange values between the halves of a 64-lane wave", wave.chip));
    error.help("build for the chip's default of 32 lanes, or keep to a constant width of at most 32").into()
}

fn broadcast<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Result<()> {
    let operands = op.operands();
    let mut code = Code::default();
    let (value, lane) = (code.input(operands[0]), operands.get(1).map(|lane| code.input(*lane)));
    let result = Words::of(op, operands[0].ty())?.map(&mut code, &value, |code, word| match &lane {
        Some(lane) => lanes::read_lane(code, word, lane),
        None => lanes::unary(code, "amdgcn.readfirstlane", word),
    });
    code.replace(ir, op, &[&result])
}

/// Lanes work in segments of `width` rounded up to a power of two, so that code written for 32 lanes runs in each
/// half of a wider wave. A lane whose source is outside the first `width` lanes of its segment keeps its value.
fn shuffle<'a>(ir: &'a Ir<'_>, op: Op<'a>, wave: Wave) -> Result<()> {
    let [value, offset, width] = op.operands()[..] else { return Ok(()) };
    let mode = op.attribute("mode").map(AttributeExt::keyword).unwrap_or_default();
    let words = Words::of(op, value.ty())?;
    let mut code = Code::default();
    let value = code.input(value);
    if let (Some(distance @ 0..32), Some(width @ (2 | 4 | 8 | 16 | 32 | 64)), "xor") =
        (offset.constant(), width.constant(), mode.as_str())
        && distance < width
    {
        let result = words.map(&mut code, &value, |code, word| wave.xor(code, word, distance as u32));
        let valid = code.value("arith.constant true");
        return code.replace(ir, op, &[&result, &valid]);
    }
    let crosses =
        wave.permutes_within_halves() && !op.has(WITHIN_32_LANES) && width.constant().is_none_or(|width| width > 32);
    if !wave.has_dpp() || crosses && !wave.can_cross_halves() {
        return Err(cannot_permute(op, wave));
    }

    let (offset, width, lane) = (code.input(offset), code.input(width), lanes::lane_id(&mut code));
    let mut segment_mask = code.i32_with("subi", &width, 1);
    for shift in [1, 2, 4] {
        let shifted = code.i32_with("shrui", &segment_mask, shift);
        segment_mask = code.value(format!("arith.ori {segment_mask}, {shifted} : i32"));
    }
    let local = code.value(format!("arith.andi {lane}, {segment_mask} : i32"));
    let wanted = match mode.as_str() {
        "xor" => code.value(format!("arith.xori {local}, {offset} : i32")),
        "up" => code.value(format!("arith.subi {local}, {offset} : i32")),
        "down" => code.value(format!("arith.addi {local}, {offset} : i32")),
        _ => offset,
    };
    let valid = code.value(format!("arith.cmpi ult, {wanted}, {width} : i32"));
    let start = code.value(format!("arith.xori {lane}, {local} : i32"));
    let source = code.value(format!("arith.addi {start}, {wanted} : i32"));
    let source = code.value(format!("arith.select {valid}, {source}, {lane} : i32"));
    let result = words.map(&mut code, &value, |code, word| {
        if crosses {
            permute_across_halves(code, wave, word, &lane, &source)
        } else {
            lanes::permute(code, word, &source)
        }
    });
    code.replace(ir, op, &[&result, &valid])
}

/// Permutes both the words and a copy with the halves swapped. The copy passes through lanes that may be inactive.
fn permute_across_halves(code: &mut Code<'_>, wave: Wave, word: &str, lane: &str, source: &str) -> String {
    let near = lanes::permute(code, word, source);
    let zero = code.i32(0);
    let (word, everyones_source) =
        (lanes::enter_whole_wave(code, word, &zero), lanes::enter_whole_wave(code, source, &zero));
    let swapped = wave.other_half(code, &word);
    let far = lanes::permute(code, &swapped, &everyones_source);
    let far = lanes::leave_whole_wave(code, &far);
    let distance = code.value(format!("arith.xori {lane}, {source} : i32"));
    let is_near = code.i32_with("cmpi ult,", &distance, 32);
    code.value(format!("arith.select {is_near}, {near}, {far} : i32"))
}

/// Inactive lanes take part with the identity, so the result is right under divergence and in a part-filled wave.
fn reduce<'a>(ir: &'a Ir<'_>, op: Op<'a>, wave: Wave) -> Result<()> {
    let reduction = Reduction::of(op, wave.size)?;
    let words = &reduction.words;
    let mut code = Code::default();
    let (input, identity) = (code.input(reduction.value), reduction.identity(&mut code)?);
    let mut value = words.zip(&mut code, &input, &identity, lanes::enter_whole_wave);
    let read = |code: &mut Code<'a>, value: &str, lane: u32| {
        let lane = code.i32(lane);
        words.map(code, value, |code, word| lanes::read_lane(code, word, &lane))
    };
    let contiguous = reduction.stride == 1;
    // gfx8 and gfx9 can pass sums on from row to row, which leaves the whole wave's in the last lane.
    let by_rows = reduction.lanes == 64 && matches!(wave.generation(), 8 | 9);
    for distance in reduction.distances() {
        let other = match distance {
            // Neighbours agree by now, so any lane of the other group will do.
            4 | 8 if contiguous && wave.has_dpp() => {
                let control = if distance == 4 { lanes::ROW_HALF_MIRROR } else { lanes::ROW_MIRROR };
                words.map(&mut code, &value, |code, word| lanes::dpp(code, word, control))
            }
            16 | 32 if by_rows => {
                let (control, rows) =
                    if distance == 16 { (lanes::ROW_BROADCAST_15, 0b1010) } else { (lanes::ROW_BROADCAST_31, 0b1100) };
                words.zip(&mut code, &value, &identity, |code, word, other| {
                    lanes::dpp_into_rows(code, word, other, control, rows)
                })
            }
            32 if contiguous => {
                let upper = read(&mut code, &value, 32);
                value = read(&mut code, &value, 0);
                upper
            }
            32 if wave.can_cross_halves() => words.map(&mut code, &value, |code, word| wave.other_half(code, word)),
            32 => return Err(cannot_permute(op, wave)),
            _ => words.map(&mut code, &value, |code, word| wave.xor(code, word, distance)),
        };
        value = reduction.combine(&mut code, &value, &other);
    }
    if by_rows {
        value = read(&mut code, &value, 63);
    }
    let result = words.map(&mut code, &value, lanes::leave_whole_wave);
    code.replace(ir, op, &[&result])
}
