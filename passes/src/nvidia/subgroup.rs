//! Reductions and broadcasts within a warp.

use gpu_opt_objects::nvidia::Chip;
use melior::ir::TypeLike;

use crate::Result;
use crate::device::kernels::{is_kernel, known_block_size, thread_count};
use crate::device::reduction::Reduction;
use crate::device::words::Words;
use crate::mlir::{Code, Ir, Op, TypeExt, ValueExt};
use crate::pipeline::PassOptions;
use crate::symbols::enclosing_function;

const WARP: u32 = 32;

pub(crate) fn lower_subgroup_ops(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    let chip = options.require("chip")?;
    ir.root().walk().into_iter().try_for_each(|op| match op.name() {
        "gpu.subgroup_reduce" => reduce(ir, op, chip),
        "gpu.subgroup_broadcast" => broadcast(ir, op),
        _ => Ok(()),
    })
}

/// `mode` is `idx` or `bfly`.
fn shuffle(code: &mut Code<'_>, words: &Words, mode: &str, members: &str, value: &str, lane: &str) -> String {
    let last = code.i32(WARP - 1);
    let name = format!("nvvm.shfl.sync.{mode}.i32");
    words.map(code, value, |code, word| {
        code.intrinsic(&name, &[(members, "i32"), (word, "i32"), (lane, "i32"), (&last, "i32")], "i32")
    })
}

fn first_lane(code: &mut Code<'_>, lanes: &str) -> String {
    code.value(format!("math.cttz {lanes} : i32"))
}

fn broadcast<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Result<()> {
    let operands = op.operands();
    let mut code = Code::default();
    let (value, members) = (code.input(operands[0]), code.intrinsic("nvvm.activemask", &[], "i32"));
    let lane = match operands.get(1) {
        Some(lane) => code.input(*lane),
        None => first_lane(&mut code, &members),
    };
    let result = shuffle(&mut code, &Words::of(op, operands[0].ty())?, "idx", &members, &value, &lane);
    code.replace(ir, op, &[&result])
}

fn reduce<'a>(ir: &'a Ir<'_>, op: Op<'a>, chip: Chip) -> Result<()> {
    let reduction = Reduction::of(op, WARP)?;
    let function = enclosing_function(op);
    let is_uniform = op.has("uniform") || function.is_some_and(|it| is_kernel(it) && it.children().contains(&op));
    let is_full = is_uniform
        && function.and_then(known_block_size).is_some_and(|block| thread_count(&block) % i64::from(WARP) == 0);
    let mut code = Code::default();
    let (value, everyone) = (code.input(reduction.value), code.i32(-1));
    let members = if is_full {
        everyone.clone()
    } else if is_uniform {
        // This waits for lanes that are running behind, and leaves out those that a part-filled warp lacks.
        let yes = code.value("arith.constant true");
        code.intrinsic("nvvm.vote.ballot.sync", &[(&everyone, "i32"), (&yes, "i1")], "i32")
    } else {
        code.intrinsic("nvvm.activemask", &[], "i32")
    };
    let result = if let Some(result) = redux(&mut code, &reduction, chip, &members, &value) {
        result
    } else if is_full {
        butterfly(&mut code, &reduction, &everyone, &value)
    } else {
        let (all_present, result, ty) = (code.i32_with("cmpi eq,", &members, -1), code.fresh(), &reduction.words.ty);
        code.line(format!("{result} = scf.if {all_present} -> ({ty}) {{"));
        let full = butterfly(&mut code, &reduction, &everyone, &value);
        code.line(format!("scf.yield {full} : {ty} }} else {{"));
        let partial = butterfly_with_gaps(&mut code, &reduction, &members, &value);
        code.line(format!("scf.yield {partial} : {ty} }}"));
        result
    };
    code.replace(ir, op, &[&result])
}

/// The one instruction that reduces integers of up to 32 bits over a whole warp, where the chip has it.
fn redux(code: &mut Code<'_>, reduction: &Reduction<'_>, chip: Chip, members: &str, value: &str) -> Option<String> {
    let ty = reduction.value.ty();
    let width =
        ty.bit_width().filter(|&width| ty.is_integer() && width <= 32 && chip.sm >= 80 && reduction.lanes == WARP)?;
    let (name, extend) = match reduction.kind.as_str() {
        kind @ ("add" | "and" | "or" | "xor") => (kind, "extui"),
        "minsi" => ("min", "extsi"),
        "maxsi" => ("max", "extsi"),
        "minui" => ("umin", "extui"),
        "maxui" => ("umax", "extui"),
        _ => return None,
    };
    let word =
        if width == 32 { value.to_owned() } else { code.value(format!("arith.{extend} {value} : i{width} to i32")) };
    let result = code.intrinsic(&format!("nvvm.redux.sync.{name}"), &[(&word, "i32"), (members, "i32")], "i32");
    Some(if width == 32 { result } else { code.value(format!("arith.trunci {result} : i32 to i{width}")) })
}

fn butterfly(code: &mut Code<'_>, reduction: &Reduction<'_>, everyone: &str, value: &str) -> String {
    reduction.distances().fold(value.to_owned(), |value, distance| {
        let distance = code.i32(distance);
        let other = shuffle(code, &reduction.words, "bfly", everyone, &value, &distance);
        reduction.combine(code, &value, &other)
    })
}

/// A butterfly over only the lanes in `members`. Before each step the members of a group hold the same partial
/// result, so a lane reads whichever member the opposite group has, and keeps its value if that has none.
fn butterfly_with_gaps(code: &mut Code<'_>, reduction: &Reduction<'_>, members: &str, value: &str) -> String {
    let lane = code.value("nvvm.read.ptx.sreg.laneid : i32");
    // The lanes of the group that holds lane 0, and the bits in which the numbers of a group's lanes differ.
    let (mut group, mut varying) = (1_u32, 0_u32);
    reduction.distances().fold(value.to_owned(), |value, distance| {
        let opposite = code.i32_with("xori", &lane, distance);
        let (start, pattern) = (code.i32_with("andi", &opposite, !varying), code.i32(group));
        let candidates = code.value(format!("arith.shli {pattern}, {start} : i32"));
        let present = code.value(format!("arith.andi {candidates}, {members} : i32"));
        let (any, first) = (code.i32_with("cmpi ne,", &present, 0), first_lane(code, &present));
        let source = code.value(format!("arith.select {any}, {first}, {lane} : i32"));
        let other = shuffle(code, &reduction.words, "idx", members, &value, &source);
        let combined = reduction.combine(code, &value, &other);
        (group, varying) = (group | group << distance, varying | distance);
        code.value(format!("arith.select {any}, {combined}, {value} : {}", reduction.words.ty))
    })
}
