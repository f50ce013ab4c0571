//! Integer memory spaces and `#gpu.address_space`, which mean the same and which different conversions want.

use crate::Result;
use crate::build::Builder;
use crate::mlir::{Attribute, AttributeExt, Attributes, Ir, Op, Type, TypeExt, ValueExt};
use crate::pipeline::PassOptions;

/// A memory space, with the number that both vendors and most front ends give it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Space {
    Global = 1,
    Workgroup = 3,
    Private = 5,
}

impl Space {
    fn spelling(self) -> &'static str {
        match self {
            Self::Global => "#gpu.address_space<global>",
            Self::Workgroup => "#gpu.address_space<workgroup>",
            Self::Private => "#gpu.address_space<private>",
        }
    }

    pub fn attribute(self, make: Attributes<'_>) -> Result<Attribute<'_>> {
        make.parse(self.spelling())
    }
}

/// A memref's space, in whichever way it is written.
pub(crate) fn space_of(ty: Type<'_>) -> Option<Space> {
    let attribute = ty.memory_space()?;
    let number = attribute.as_integer();
    let text = attribute.to_text();
    let spaces = [Space::Global, Space::Workgroup, Space::Private];
    spaces.into_iter().find(|&space| number == Some(space as i64) || text == space.spelling())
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
    let default = ir.attributes().i64(0);
    ir.replace_types(|ty| ty.memory_space().and_then(|_| ty.with_memory_space(default)));
    Ok(())
}

fn to_gpu(ir: &Ir<'_>) -> Result<()> {
    let default = ir.attributes().i64(0);
    let private = Space::Private.attribute(ir.attributes())?;
    let ops = ir.root().walk();
    let buffers = ops.iter().filter(|op| op.name().starts_with("memref.alloc")).flat_map(|op| op.results());
    let allocated: Vec<_> = buffers.filter_map(|buffer| buffer.ty().memory_space()).collect();
    ir.replace_types(|ty| match ty.memory_space()? {
        // Front ends label buffers with the device that they are on, as in "cuda". A generic pointer reaches any of
        // them, but what allocating in such a space means is the front end's to say.
        label if label.as_bytes().is_some() && !allocated.contains(&label) => ty.with_memory_space(default),
        // This is the one space that the vendors' conversions number differently.
        _ => ty.with_memory_space(private).filter(|_| space_of(ty) == Some(Space::Private)),
    });
    for op in ops.into_iter().filter(|op| op.name() == "memref.dealloc" && ir.mends("freed-spaces")) {
        free_as_generic(ir, op);
    }
    Ok(())
}

/// Upstream casts what `malloc` returns to a buffer's space, but does not cast it back for `free`.
fn free_as_generic<'a>(ir: &'a Ir<'_>, dealloc: Op<'a>) {
    let buffer = dealloc.operands()[0];
    let generic = buffer.ty().with_memory_space(ir.attributes().i64(0));
    if let Some(generic) = generic.filter(|_| space_of(buffer.ty()) == Some(Space::Global)) {
        dealloc.set_operands(&[Builder::before(ir, dealloc).cast("memref.memory_space_cast", buffer, generic)]);
    }
}
