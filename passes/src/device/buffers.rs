//! Allocations and copies in device code, where there is no host runtime to call.

use melior::ir::TypeLike;

use crate::memory_spaces::space_of;
use crate::mlir::{Code, Ir, NewOp, Op, Type, TypeExt, ValueExt, quote};
use crate::pipeline::PassOptions;
use crate::symbols::{Symbols, enclosing_function};
use crate::{Kind, Result, bail};

/// More elements than any GPU has bytes, and few enough that no later size computation overflows.
const MAX_ELEMENTS: u128 = 1 << 48;

pub(crate) fn lower_buffers(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for module in ir.root().find("gpu.module") {
        let mut symbols = Symbols::of(module);
        for op in module.walk() {
            match op.name() {
                "gpu.func" => op.arguments().into_iter().try_for_each(|argument| check_size(op, argument.ty()))?,
                "memref.alloc" | "memref.alloca" => lower_allocation(ir, op, &mut symbols)?,
                "memref.dealloc" if op.operands().iter().any(|buffer| is_on_chip(buffer.ty())) => ir.erase(op),
                "memref.get_global" => op.results().into_iter().try_for_each(|buffer| check_size(op, buffer.ty()))?,
                "memref.copy" => lower_copy(ir, op)?,
                _ => {}
            }
        }
    }
    Ok(())
}

fn is_on_chip(ty: Type<'_>) -> bool {
    matches!(space_of(ty), Some("workgroup" | "private"))
}

fn check_size(op: Op<'_>, ty: Type<'_>) -> Result<()> {
    let sizes = ty.shape().into_iter().flatten().flatten();
    if ty.is_mem_ref() && sizes.fold(1, |count: u128, size| count.saturating_mul(size.into())) > MAX_ELEMENTS {
        bail!(op.error(Kind::Resources, format!("{} is larger than the memory of any GPU", ty.to_text())));
    }
    Ok(())
}

fn lower_allocation<'a>(ir: &'a Ir<'_>, op: Op<'a>, symbols: &mut Symbols<'a>) -> Result<()> {
    let (Some(ty), Some(function)) = (op.results().pop().map(ValueExt::ty), enclosing_function(op)) else {
        return Ok(());
    };
    check_size(op, ty)?;
    let alignment: Vec<_> = op.attribute("alignment").map(|value| ("alignment", value)).into_iter().collect();
    match space_of(ty) {
        Some("workgroup") => {
            if !ty.is_static_memref() {
                let error = op.error(Kind::Unsupported, "workgroup memory can be allocated only with a static size");
                bail!(error.help("take it from `gpu.dynamic_shared_memory`, and give its size at the launch"));
            }
            let (make, name) = (ir.attributes(), symbols.unused_name("__workgroup_buffer"));
            let mut attributes = vec![
                ("sym_name", make.string(&name)),
                ("sym_visibility", make.string("private")),
                ("type", make.of_type(ty)),
                ("initial_value", make.unit()),
            ];
            attributes.extend(alignment);
            let global =
                ir.insert_before(op, NewOp { name: "memref.global", attributes: &attributes, ..NewOp::default() });
            ir.move_before(global, function);
            let reference = [("name", make.parse(&format!("@{}", quote(&name)))?)];
            let get = NewOp { name: "memref.get_global", operands: &[], results: &[ty], attributes: &reference };
            ir.replace(op, &ir.insert_before(op, get).results());
            symbols.insert(name, global);
        }
        Some("private") if op.name() == "memref.alloc" => {
            let sizes = op.attribute("operandSegmentSizes").map(|value| ("operandSegmentSizes", value));
            let attributes: Vec<_> = alignment.into_iter().chain(sizes).collect();
            let alloca =
                NewOp { name: "memref.alloca", operands: &op.operands(), results: &[ty], attributes: &attributes };
            let alloca = ir.insert_before(op, alloca);
            ir.replace(op, &alloca.results());
            hoist(ir, alloca, function);
        }
        _ if op.name() == "memref.alloca" => hoist(ir, op, function),
        _ => {}
    }
    Ok(())
}

/// Moves a static alloca out of a loop or branch. LLVM would treat it as dynamic there: the stack would grow with
/// each iteration, and the values could not be kept in registers.
fn hoist<'a>(ir: &'a Ir<'_>, alloca: Op<'a>, function: Op<'a>) {
    let children = function.children();
    let around: Vec<_> = alloca.ancestors().take_while(|op| *op != function).collect();
    // These free their allocas after each iteration, or run once; `scf.while` may carry one into the next.
    let is_scoped = |op: &Op<'_>| {
        matches!(op.name(), "scf.for" | "scf.if" | "scf.parallel" | "scf.forall" | "affine.for" | "affine.if")
    };
    let in_entry_block = around.last().is_some_and(|outermost| children.contains(outermost));
    if alloca.operands().is_empty() && in_entry_block && around.iter().all(is_scoped) {
        ir.move_before(alloca, children[0]);
    }
}

/// Upstream copies a strided memref by calling into the host's runtime, so make it a loop.
fn lower_copy<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Result<()> {
    let [source, target] = op.operands()[..] else { return Ok(()) };
    let mut code = Code::default();
    let (from, to) = (code.input(source), code.input(target));
    code.line(format!("linalg.copy ins({from} : {}) outs({to} : {})", source.ty().to_text(), target.ty().to_text()));
    code.replace(ir, op, &[])
}
