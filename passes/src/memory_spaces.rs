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

/// `to=integers` suits the host, whose conversion knows no `#gpu.address_space`. `to=gpu` suits a device, and
/// changes only private memory: that is the one space that the vendors' conversions number differently.
pub(crate) fn map(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    let spellings: Vec<_> = match options.text("to") {
        Some("integers") => SPACES.iter().map(|(name, number)| (*name, number.to_string())).collect(),
        Some("gpu") => vec![("private", "#gpu.address_space<private>".to_owned())],
        _ => return Err(options.invalid("to", "it must be `integers` or `gpu`")),
    };
    let spaces =
        spellings.iter().map(|(name, text)| Ok((*name, ir.attributes().parse(text)?))).collect::<Result<Vec<_>>>()?;
    let default = ir.attributes().parse("0")?;
    // Front ends label buffers with the device that they are on, as in "cuda". A generic pointer reaches any of them,
    // but what allocating in such a space means is the front end's to say.
    let allocated: Vec<_> = ir
        .root()
        .find("gpu.module")
        .into_iter()
        .flat_map(Op::walk)
        .filter(|op| op.name().starts_with("memref.alloc"))
        .flat_map(Op::results)
        .collect();
    let allocated: Vec<_> = allocated.into_iter().filter_map(|buffer| buffer.ty().memory_space()).collect();
    ir.replace_types(|ty| {
        if ty.memory_space().is_some_and(|space| space.as_bytes().is_some() && !allocated.contains(&space)) {
            return ty.with_memory_space(default);
        }
        let current = space_of(ty)?;
        ty.with_memory_space(spaces.iter().find(|(name, _)| *name == current)?.1)
    });
    ir.root().find("memref.dealloc").into_iter().try_for_each(|op| free_as_generic(ir, op))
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
