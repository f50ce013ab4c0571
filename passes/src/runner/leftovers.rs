//! Explains what a lowering has left behind: which operation is the cause, and what to write in its place.

use melior::ir::TypeLike;

use crate::mlir::{AttributeExt, Op, Type, TypeExt, Value, ValueExt};
use crate::pipeline::matches;
use crate::{Cause, Kind, Result, bail};

/// Fails if an operation inside `root` is not one of `lowered`, naming it and `destination`.
pub fn check_lowered(root: Op<'_>, lowered: &[&str], destination: &str) -> Result<()> {
    let mut left = root.walk();
    left.retain(|op| {
        op.dialect() != "llvm" && *op != root && !lowered.iter().any(|pattern| matches(pattern, op.name()))
    });
    let Some(op) = cause_among(&left) else { return Ok(()) };
    let list =
        |values: Vec<Value<'_>>| values.into_iter().map(|value| value.ty().to_text()).collect::<Vec<_>>().join(", ");
    let types = op
        .attribute("function_type")
        .map_or_else(|| format!("({}) -> ({})", list(op.operands()), list(op.results())), AttributeExt::to_text);
    let error = op.error(Kind::Unsupported, format!("`{}` cannot be lowered for {destination}", op.name()));
    bail!(error.note(format!("its type is {types}")).help(remedy(op)).because(Cause::NotLowered))
}

fn types_of(op: Op<'_>) -> impl Iterator<Item = Type<'_>> {
    op.operands().into_iter().chain(op.results()).chain(op.arguments()).map(ValueExt::ty)
}

fn cause_among<'a>(left: &[Op<'a>]) -> Option<Op<'a>> {
    // A cast is what remains beside an operation that did not convert, and a terminator is what remains inside one.
    let is_witness = |op: &Op<'_>| op.name() == "builtin.unrealized_conversion_cast" || op.next().is_none();
    let suspects = || left.iter().filter(|op| !is_witness(op));
    let is_on_tensors = |op: &&Op<'_>| op.operands().iter().chain(&op.results()).any(|value| value.ty().is_tensor());
    // Any other operation with a body is most often left because of something in it.
    let cause = suspects().find(is_on_tensors).or(suspects().find(|op| !op.has_body()));
    cause.or(left.iter().find(|op| op.has_body())).or(left.first()).copied()
}

/// What to do about `op`, if one of its types is of a kind that no lowering takes.
#[doc(hidden)]
pub fn remedy_for_types(op: Op<'_>) -> Option<&'static str> {
    types_of(op).find_map(|ty| {
        if ty.is_tensor() {
            Some("a tensor belongs in a `func.func` of the host's, outside any kernel; use a memref or a vector here")
        } else if ty.is_vector() && ty.is_scalable_vector() {
            Some("give the vector a fixed size")
        } else if ty.is_mem_ref() && ty.strides_and_offset().is_none() {
            Some("give the memref a strided layout, as with `--normalize-memrefs`")
        } else {
            None
        }
    })
}

fn remedy(op: Op<'_>) -> &'static str {
    if let Some(remedy) = remedy_for_types(op) {
        return remedy;
    }
    match op.name() {
        "linalg.softmax" => "write it as `linalg.generic`s, as `transform.structured.decompose_interface` does",
        name if name.contains(".dma_") => "copy with `memref.copy`, or with loads and stores",
        "gpu.launch" | "gpu.launch_func" | "gpu.alloc" | "gpu.dealloc" | "gpu.memcpy" | "gpu.memset" | "gpu.wait" => {
            "this belongs in a host function, outside any kernel"
        }
        _ if matches!(op.dialect(), "gpu" | "amdgpu" | "nvgpu" | "rocdl" | "nvvm") => {
            "it must be in a kernel, for a chip that has it with these types"
        }
        _ => "convert it first with a pass of its dialect; `--list-passes` shows them",
    }
}
