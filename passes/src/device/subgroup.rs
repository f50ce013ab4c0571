//! The subgroup operations that need only the subgroup's size, and the checks against that size.

use super::words::Words;
use super::{WITHIN_32_LANES, matrix};
use crate::mlir::{AttributeExt, Code, Ir, Op, TypeExt, ValueExt};
use crate::pipeline::PassOptions;
use crate::{Kind, Result, bail};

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
                if let Some(lane) = op
                    .operands()
                    .get(1)
                    .and_then(|lane| lane.constant())
                    .filter(|lane| !(0..size.into()).contains(lane))
                {
                    bail!(op.error(Kind::Unsupported, format!("a subgroup of {size} has no lane {lane}")));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// The number of threads in the block, as an index.
pub(crate) fn block_threads(code: &mut Code<'_>) -> String {
    let [x, y, z] = ["x", "y", "z"].map(|dimension| code.value(format!("gpu.block_dim {dimension}")));
    let plane = code.value(format!("arith.muli {x}, {y} : index"));
    code.value(format!("arith.muli {plane}, {z} : index"))
}

fn lower_index<'a>(ir: &'a Ir<'_>, op: Op<'a>, size: u32) -> Result<()> {
    let mut code = Code::default();
    let lanes = code.index(size.into());
    let result = match op.name() {
        "gpu.subgroup_size" => lanes,
        "gpu.num_subgroups" => {
            let (threads, spare) = (block_threads(&mut code), code.index((size - 1).into()));
            let rounded = code.value(format!("arith.addi {threads}, {spare} : index"));
            code.value(format!("arith.divui {rounded}, {lanes} : index"))
        }
        _ => {
            let mut thread = code.value("gpu.thread_id z");
            for dimension in ["y", "x"] {
                let extent = code.value(format!("gpu.block_dim {dimension}"));
                let id = code.value(format!("gpu.thread_id {dimension}"));
                let start = code.value(format!("arith.muli {thread}, {extent} : index"));
                thread = code.value(format!("arith.addi {start}, {id} : index"));
            }
            code.value(format!("arith.divui {thread}, {lanes} : index"))
        }
    };
    code.replace(ir, op, &[&result])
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
        bail!(error.help("use `gpu.subgroup_size` for the width, or a target with a wider subgroup"));
    }
    if op.name() == "gpu.shuffle" && operands[0].ty().to_text() == "i32" {
        return Ok(());
    }
    let mut code = Code::default();
    let value = code.input(operands[0]);
    let (mode, offset, width) = if let [_, offset, width] = operands[..] {
        (op.attribute("mode").map(AttributeExt::keyword).unwrap_or_default(), code.input(offset), code.input(width))
    } else {
        let width = constant_width.unwrap_or(1);
        let lane = code.value("gpu.lane_id");
        let lane = code.value(format!("arith.index_cast {lane} : index to i32"));
        let source = code.i32_with("addi", &lane, number("offset").unwrap_or(0));
        ("idx".to_owned(), code.i32_with("andi", &source, width - 1), code.i32(width))
    };
    let attributes = if op.has(WITHIN_32_LANES) { format!("{{{WITHIN_32_LANES}}}") } else { String::new() };
    let valid = code.fresh();
    let mut first = Some(valid.clone());
    let result = Words::of(op, operands[0].ty())?.map(&mut code, &value, |code, word| {
        let (result, valid) = (code.fresh(), first.take().unwrap_or_else(|| code.fresh()));
        code.line(format!("{result}, {valid} = gpu.shuffle {mode} {word}, {offset}, {width} {attributes} : i32"));
        result
    });
    code.replace(ir, op, &[&result, &valid])
}
