//! `llvm.alloca` in any address space but the one where the back end keeps the stack.

use super::{is_kernel, lifetimes};
use crate::analysis::symbols::{Symbols, enclosing_function};
use crate::build::Builder;
use crate::mlir::{Attribute, AttributeExt, Ir, NewOp, Op, Type, TypeExt, Value, ValueExt};
use crate::pipeline::PassOptions;
use crate::{Diagnostic, Kind, Result, bail};

// The numbers that both vendors give these spaces.
const GENERIC: u32 = 0;
const WORKGROUP: u32 = 3;
const PRIVATE: u32 = 5;
/// Enough for any scalar or 128-bit vector.
const DEFAULT_ALIGNMENT: i64 = 16;

pub(crate) fn place_allocas(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    let stack: u32 = options.require("address-space")?;
    place_stack_marks(ir, stack);
    let mut dynamic = Vec::new();
    for op in ir.root().find("llvm.alloca") {
        let build = Builder::before(ir, op);
        let pointer = op.results()[0].ty();
        match pointer.address_space().unwrap_or(stack) {
            space if space == stack => {}
            GENERIC | PRIVATE => {
                let placed = build.like(op, &op.operands(), &[ir.types().pointer(stack)]).results()[0];
                ir.replace(op, &[build.cast("llvm.addrspacecast", placed, pointer)]);
            }
            WORKGROUP if let Some(count @ 0..) = op.operands()[0].constant() => {
                let holder = enclosing_function(op).and_then(Op::parent).unwrap_or(ir.root());
                lifetimes::check_fixed_place(op, &Symbols::of(holder))?;
                let variable = add_variable(ir, op, element(ir, op), count as u64, alignment(op))?;
                ir.replace(op, &[address_of(build, variable)]);
            }
            WORKGROUP => dynamic.push(op),
            space => {
                let error = op.error(Kind::Unsupported, format!("an alloca cannot be in address space {space}"));
                bail!(error.help("use the default address space for a thread's own memory, or 3 for a block's"));
            }
        }
    }
    let is_dynamic_memory = |op: &Op<'_>| {
        let is_empty = op.attribute("global_type").is_some_and(|ty| ty.to_text().starts_with("!llvm.array<0 x"));
        is_empty && op.attribute("addr_space").and_then(AttributeExt::as_integer) == Some(WORKGROUP.into())
    };
    if let Some(op) = dynamic.first().filter(|_| ir.root().walk().iter().any(is_dynamic_memory)) {
        bail!(op.error(
            Kind::Unsupported,
            "a workgroup alloca of dynamic size would overlap this module's other dynamic shared memory"
        ));
    }
    dynamic.chunk_by(|a, b| enclosing_function(*a) == enclosing_function(*b)).try_for_each(|ops| carve(ir, ops, stack))
}

/// The top of the stack is saved and restored as a pointer into the stack's own space.
fn place_stack_marks(ir: &Ir<'_>, stack: u32) {
    for save in ir.root().find("llvm.intr.stacksave") {
        let top = save.results()[0];
        if top.ty().address_space() != Some(stack)
            && top.users().iter().all(|user| user.name() == "llvm.intr.stackrestore")
        {
            ir.replace(save, &Builder::before(ir, save).like(save, &[], &[ir.types().pointer(stack)]).results());
        }
    }
}

fn element<'a>(ir: &'a Ir<'_>, alloca: Op<'a>) -> Type<'a> {
    alloca.attribute("elem_type").and_then(AttributeExt::as_type).unwrap_or(ir.types().integer(8))
}

fn alignment(alloca: Op<'_>) -> i64 {
    alloca.attribute("alignment").and_then(AttributeExt::as_integer).unwrap_or(0).max(DEFAULT_ALIGNMENT)
}

/// Adds a workgroup array in front of `user`'s function, and returns a reference to it. One of no length stands for
/// the launch's dynamic memory, and has to be external.
fn add_variable<'a>(
    ir: &'a Ir<'_>,
    user: Op<'a>,
    element: Type<'a>,
    length: u64,
    alignment: i64,
) -> Result<Attribute<'a>> {
    let function = enclosing_function(user).unwrap_or(user);
    let make = ir.attributes();
    let name = Symbols::of(function.parent().unwrap_or(function)).unused_name("__workgroup_alloca");
    let linkage = if length == 0 { "#llvm.linkage<external>" } else { "#llvm.linkage<internal>" };
    let attributes = [
        ("sym_name", make.string(&name)),
        ("global_type", make.of_type(make.parse_type(&format!("!llvm.array<{length} x {}>", element.to_text()))?)),
        ("linkage", make.parse(linkage)?),
        ("addr_space", make.integer(ir.types().integer(32), WORKGROUP.into())),
        ("alignment", make.i64(alignment)),
    ];
    ir.insert_with_regions(
        function,
        NewOp { name: "llvm.mlir.global", attributes: &attributes, ..NewOp::default() },
        &[None],
    );
    Ok(make.symbol(&name))
}

fn address_of<'a>(build: Builder<'a>, variable: Attribute<'a>) -> Value<'a> {
    build.value("llvm.mlir.addressof", &[], build.types().pointer(WORKGROUP), &[("global_name", variable)])
}

/// Gives one kernel's allocas consecutive pieces of the launch's dynamic shared memory, in the order that they run.
fn carve<'a>(ir: &'a Ir<'_>, allocas: &[Op<'a>], stack: u32) -> Result<()> {
    let Some(kernel) = enclosing_function(allocas[0]).filter(|function| is_kernel(*function)) else {
        bail!(allocas[0].error(Kind::Unsupported, "a workgroup alloca of dynamic size must be in a kernel"));
    };
    let warning = Diagnostic::warning(Kind::Resources, "this alloca takes the launch's dynamic shared memory")
        .at(allocas[0].location())
        .help("launch with enough for every such alloca that runs, each rounded up to its alignment");
    ir.context().report(warning);
    let byte = ir.types().integer(8);
    let word = ir.types().integer(32);
    let memory = add_variable(ir, allocas[0], byte, 0, allocas.iter().map(|op| alignment(*op)).max().unwrap_or(1))?;

    // Each thread counts the bytes that it has taken so far.
    let build = Builder::before(ir, kernel.children()[0]);
    let element_type = [("elem_type", ir.attributes().of_type(word))];
    let taken = build.value("llvm.alloca", &[build.llvm_i32(1)], ir.types().pointer(stack), &element_type);
    build.op("llvm.store", &[build.llvm_i32(0), taken], &[], &[]);
    for &op in allocas {
        let build = Builder::before(ir, op);
        let padded =
            build.binary("llvm.add", build.value("llvm.load", &[taken], word, &[]), build.llvm_i32(alignment(op) - 1));
        let start = build.binary("llvm.and", padded, build.llvm_i32(-alignment(op)));
        let size = build.cast("llvm.ptrtoint", build.advance(build.null(), op.operands()[0], element(ir, op)), word);
        build.op("llvm.store", &[build.binary("llvm.add", start, size), taken], &[], &[]);
        ir.replace(op, &[build.advance(address_of(build, memory), start, byte)]);
    }
    Ok(())
}
