//! Integer memory spaces and `#gpu.address_space`, which mean the same and which different conversions want.

use crate::Result;
use crate::mlir::{AttributeExt, Ir, NewOp, Op, Type, TypeExt, ValueExt};
use crate::pipeline::PassOptions;

/// The numbers that both vendors and most front ends give the spaces.
const SPACES: [(&str, i64); 3] = [("global", 1), ("workgroup", 3), ("private", 5)];

/// The name of a memref's space, in whichever way it is written.
pub(crate) fn space_of(ty: Type<'_>) -> Option<&'static str> {
    let space = ty.memory_space()?;
    let (number, text) = (space.as_integer(), space.to_text());
    let is_named = |name: &str| text.strip_prefix("#gpu.address_space<").is_some_and(|rest| rest.starts_with(name));
    SPACES.into_iter().find(|&(name, value)| number == Some(value) || is_named(name)).map(|(name, _)| name)
}

pub(crate) fn map(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    match options.text("to") {
        Some("host") => to_host(ir),
        Some("gpu") => to_gpu(ir),
        _ => Err(options.invalid("to", "it must be `host` or `gpu`")),
    }
}

/// The host has one address space, and its conversion fails on any other in most operations.
fn to_host(ir: &Ir<'_>) -> Result<()> {
    let default = ir.attributes().parse("0")?;
    ir.replace_types(|ty| ty.memory_space().and_then(|_| ty.with_memory_space(default)));
    Ok(())
}

fn to_gpu(ir: &Ir<'_>) -> Result<()> {
    let (default, private) = (ir.attributes().parse("0")?, ir.attributes().parse("#gpu.address_space<private>")?);
    let ops = ir.root().walk();
    let buffers = ops.iter().filter(|op| op.name().starts_with("memref.alloc")).flat_map(|op| op.results());
    let allocated: Vec<_> = buffers.filter_map(|buffer| buffer.ty().memory_space()).collect();
    ir.replace_types(|ty| match ty.memory_space()? {
        // Front ends label buffers with the device that they are on, as in "cuda". A generic pointer reaches any of
        // them, but what allocating in such a space means is the front end's to say.
        label if label.as_bytes().is_some() && !allocated.contains(&label) => ty.with_memory_space(default),
        // This is the one space that the vendors' conversions number differently.
        _ => ty.with_memory_space(private).filter(|_| space_of(ty) == Some("private")),
    });
    ops.into_iter().filter(|op| op.name() == "memref.dealloc").try_for_each(|op| free_as_generic(ir, op))
}

/// Upstream casts what `malloc` returns to a buffer's space, but does not cast it back for `free`.
fn free_as_generic<'a>(ir: &'a Ir<'_>, dealloc: Op<'a>) -> Result<()> {
    let buffer = dealloc.operands()[0];
    if let Some(generic) =
        buffer.ty().with_memory_space(ir.attributes().parse("0")?).filter(|_| space_of(buffer.ty()) == Some("global"))
    {
        let cast =
            NewOp { name: "memref.memory_space_cast", operands: &[buffer], results: &[generic], attributes: &[] };
        dealloc.set_operands(&ir.insert_before(dealloc, cast).results());
    }
    Ok(())
}
