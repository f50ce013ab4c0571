//! The subgroup operations that need only the subgroup's size, and the checks against that size.

use super::words::Words;
use super::{WITHIN_32_LANES, matrix};
use crate::build::Builder;
use crate::mlir::{AttributeExt, Ir, Op, Value, ValueExt};
use crate::pipeline::PassOptions;
use crate::{Kind, Result, bail};

pub(super) const WIDER_SUBGROUPS: &str =
    "keep within `gpu.subgroup_size`, or choose a target that takes `--subgroup-size=64`, as AMD's chips do";

/// The pass option `subgroup-size`.
pub(crate) fn subgroup_size(options: &PassOptions) -> Result<u32> {
    let size = options.require("subgroup-size")?;
    if matches!(size, 32 | 64) { Ok(size) } else { Err(options.invalid("subgroup-size", "it must be 32 or 64")) }
}

pub(crate) fn prepare_subgroup_ops(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    let size = subgroup_size(options)?;
    for op in ir.root().walk() {
        match op.name() {
            "gpu.module" => matrix::check_launches(op, size)?,
            "gpu.subgroup_size" | "gpu.subgroup_id" | "gpu.num_subgroups" => lower_index(ir, op, size)?,
            "gpu.shuffle" | "gpu.rotate" => lower_shuffle(ir, op, size)?,
            "gpu.subgroup_broadcast" => {
                let lane = op.operands().get(1).and_then(|lane| lane.constant());
                if let Some(lane) = lane.filter(|lane| !(0..size.into()).contains(lane)) {
                    let error = op.error(Kind::Unsupported, format!("a subgroup of {size} has no lane {lane}"));
                    bail!(error.help(WIDER_SUBGROUPS));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// The number of threads in the block, as an index.
pub(crate) fn block_threads(build: Builder<'_>) -> Result<Value<'_>> {
    let size = |dimension| build.launch_index("gpu.block_dim", dimension);
    let x = size(0)?;
    let y = size(1)?;
    let z = size(2)?;
    Ok(build.multiply(build.multiply(x, y), z))
}

/// The thread's number in its block, as an index.
pub(crate) fn thread_number(build: Builder<'_>) -> Result<Value<'_>> {
    let mut thread = build.launch_index("gpu.thread_id", 2)?;
    for dimension in [1, 0] {
        let extent = build.launch_index("gpu.block_dim", dimension)?;
        let id = build.launch_index("gpu.thread_id", dimension)?;
        thread = build.add(build.multiply(thread, extent), id);
    }
    Ok(thread)
}

fn lower_index<'a>(ir: &'a Ir<'_>, op: Op<'a>, size: u32) -> Result<()> {
    let build = Builder::before(ir, op);
    let lanes = build.index(size.into());
    let result = match op.name() {
        "gpu.subgroup_size" => lanes,
        "gpu.num_subgroups" => {
            build.binary("arith.divui", build.with_constant("arith.addi", block_threads(build)?, size - 1), lanes)
        }
        _ => build.binary("arith.divui", thread_number(build)?, lanes),
    };
    ir.replace(op, &[result]);
    Ok(())
}

/// Makes a shuffle of any type, or a rotation, out of shuffles of `i32`.
fn lower_shuffle<'a>(ir: &'a Ir<'_>, op: Op<'a>, size: u32) -> Result<()> {
    let operands = op.operands();
    let number = |name| op.attribute(name).and_then(AttributeExt::as_integer);
    let constant_width = number("width").or_else(|| operands.get(2)?.constant());
    if let Some(width) = constant_width.filter(|width| !(1..=size.into()).contains(width)) {
        let error = op.error(
            Kind::Unsupported,
            format!("a width of {width} does not fit in this target's subgroup of {size} lanes"),
        );
        bail!(error.help(WIDER_SUBGROUPS));
    }
    let build = Builder::before(ir, op);
    let word = ir.types().integer(32);
    if op.name() == "gpu.shuffle" && operands[0].ty() == word {
        return Ok(());
    }
    let (mode, offset, width) = match (op.attribute("mode"), &operands[..]) {
        (Some(mode), &[_, offset, width]) => (mode, offset, width),
        _ => {
            let width = constant_width.unwrap_or(1);
            let ahead = build.with_constant("arith.addi", build.lane_id(), number("offset").unwrap_or(0));
            let source = build.with_constant("arith.andi", ahead, width - 1);
            (ir.attributes().parse("#gpu<shuffle_mode idx>")?, source, build.i32(width))
        }
    };
    let mut attributes = vec![("mode", mode)];
    attributes.extend(op.attribute(WITHIN_32_LANES).map(|mark| (WITHIN_32_LANES, mark)));
    let mut is_valid = None;
    let result = Words::of(ir.types(), op, operands[0].ty())?.map(build, operands[0], |own| {
        let results =
            build.op("gpu.shuffle", &[own, offset, width], &[word, ir.types().integer(1)], &attributes).results();
        is_valid.get_or_insert(results[1]);
        results[0]
    });
    ir.replace(op, &Vec::from_iter([result].into_iter().chain(is_valid)));
    Ok(())
}
