//! Allocations and copies in device code, where there is no host runtime to call.

use std::collections::HashSet;

use melior::ir::TypeLike;

use super::lifetimes;
use crate::analysis::symbols::{Symbols, enclosing_function};
use crate::build::Builder;
use crate::device::memory_spaces::{Space, space_of};
use crate::mlir::{Ir, Op, Type, TypeExt, Value, ValueExt};
use crate::pipeline::PassOptions;
use crate::{Kind, Result, bail};

/// More elements than any GPU has bytes, and few enough that no later size computation overflows.
const MAX_ELEMENTS: u128 = 1 << 48;

pub(crate) fn lower_buffers(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for module in ir.root().find("gpu.module") {
        let mut symbols = Symbols::of(module);
        let mut needs_new_memory = HashSet::new();
        for op in module.walk().into_iter().filter(|op| is_reused(*op) && ir.mends("live-allocations")) {
            if !lifetimes::give_each_live_buffer_a_place(ir, op, &symbols)? {
                needs_new_memory.insert(op);
            }
        }
        for op in module.walk() {
            match op.name() {
                "gpu.func" => op.arguments().into_iter().try_for_each(|argument| check_size(op, argument.ty()))?,
                "memref.alloc" | "memref.alloca" => {
                    lower_allocation(ir, op, &mut symbols, !needs_new_memory.contains(&op))?;
                }
                "memref.dealloc" if op.operands().iter().any(|buffer| is_on_chip(buffer.ty())) => ir.erase(op),
                "memref.get_global" => op.results().into_iter().try_for_each(|buffer| check_size(op, buffer.ty()))?,
                "memref.copy" if ir.mends("device-copies") => lower_copy(ir, op),
                _ => {}
            }
        }
    }
    Ok(())
}

fn is_on_chip(ty: Type<'_>) -> bool {
    matches!(space_of(ty), Some(Space::Workgroup | Space::Private))
}

/// Whether it is an allocation that will get the same place each time that it runs.
fn is_reused(op: Op<'_>) -> bool {
    let is_placed = op.name() == "memref.alloca" || op.name() == "memref.alloc" && is_on_chip(op.results()[0].ty());
    is_placed && op.operands().is_empty()
}

fn check_size(op: Op<'_>, ty: Type<'_>) -> Result<()> {
    let sizes = ty.shape().into_iter().flatten().flatten();
    if ty.is_mem_ref() && sizes.fold(1, |count: u128, size| count.saturating_mul(size.into())) > MAX_ELEMENTS {
        bail!(op.error(Kind::Resources, format!("{} is larger than the memory of any GPU", ty.to_text())));
    }
    Ok(())
}

fn lower_allocation<'a>(ir: &'a Ir<'_>, op: Op<'a>, symbols: &mut Symbols<'a>, may_hoist: bool) -> Result<()> {
    let (Some(ty), Some(function)) = (op.results().pop().map(ValueExt::ty), enclosing_function(op)) else {
        return Ok(());
    };
    check_size(op, ty)?;
    let build = Builder::before(ir, op);
    let make = ir.attributes();
    match space_of(ty) {
        Some(Space::Workgroup) => {
            if !ty.is_static_memref() {
                let error = op.error(Kind::Unsupported, "workgroup memory can be allocated only with a static size");
                bail!(error.help("take it from `gpu.dynamic_shared_memory`, and give its size at the launch"));
            }
            let name = symbols.unused_name("__workgroup_buffer");
            let mut attributes = vec![
                ("sym_name", make.string(&name)),
                ("sym_visibility", make.string("private")),
                ("type", make.of_type(ty)),
                ("initial_value", make.unit()),
            ];
            attributes.extend(op.attribute("alignment").map(|value| ("alignment", value)));
            let global = build.op("memref.global", &[], &[], &attributes);
            ir.move_before(global, function);
            ir.replace(op, &[build.value("memref.get_global", &[], ty, &[("name", make.symbol(&name))])]);
            symbols.insert(name, global);
        }
        Some(Space::Private) if op.name() == "memref.alloc" => {
            let alloca = build.renamed(op, "memref.alloca", &op.operands(), &[ty]);
            ir.replace(op, &alloca.results());
            if may_hoist {
                hoist(ir, alloca, function);
            }
        }
        _ if op.name() == "memref.alloca" && may_hoist => hoist(ir, op, function),
        _ => {}
    }
    Ok(())
}

/// Moves a static alloca to the start of its function. LLVM would treat it as dynamic in a loop or a branch, or after
/// one: the stack would have no bound, and the values could not be kept in registers.
fn hoist<'a>(ir: &'a Ir<'_>, alloca: Op<'a>, function: Op<'a>) {
    let first = function.children()[0];
    if alloca.operands().is_empty() && alloca != first && ir.mends("late-allocas") {
        ir.move_before(alloca, first);
    }
}

/// Upstream copies a strided memref by calling into the host's runtime, so make it a loop.
fn lower_copy<'a>(ir: &'a Ir<'_>, op: Op<'a>) {
    let [source, target] = op.operands()[..] else { return };
    if source.ty().is_mem_ref() && target.ty().is_mem_ref() {
        copy_from(Builder::before(ir, op), source, target, Vec::new());
        ir.erase(op);
    }
}

/// Copies the elements whose indices start with `indices`.
fn copy_from<'a>(build: Builder<'a>, source: Value<'a>, target: Value<'a>, indices: Vec<Value<'a>>) {
    if indices.len() == source.ty().rank() {
        return build.store(build.load(source, &indices), target, &indices);
    }
    build.count(build.index(0), build.size(source, indices.len()), &[], |build, index, _| {
        copy_from(build, source, target, [indices, vec![index]].concat());
        Vec::new()
    });
}
