//! Tells LLVM what the user has promised about buffers and atomics, and what is sure of atomics without a promise.

use gpu_opt_objects::interface::expand;
use gpu_opt_objects::{ArgumentSource, Field, Promise};

use super::interface::{promises_of, sources_of};
use crate::llvm::{Global, LlvmModule, Opcode, Parameter, WORKGROUP};
use crate::target::Controls;

/// Enough simplification for LLVM to see what is done through each parameter.
pub(super) const ANALYSIS: &str = "function(sroa,instsimplify,dce),cgscc(function-attrs)";

pub(super) fn apply(controls: &Controls, module: &LlvmModule) {
    let functions = module.functions();
    let is_remote = |function: &Global<'_>| {
        controls.remote_workgroup_access.is_some_and(|prefix| function.name().starts_with(prefix))
    };
    let keeps_workgroup_memory_to_itself = !functions.iter().any(is_remote);
    for &function in &functions {
        let has_device_atomics = promises_of(function).contains(&Promise::DeviceAtomics);
        for update in function.instructions().into_iter().filter_map(|it| it.as_atomic_update()) {
            if update.address_space() == Some(WORKGROUP) && keeps_workgroup_memory_to_itself {
                update.narrow_to(controls.workgroup_scope);
            }
            if has_device_atomics {
                update.narrow_to(controls.device_scope);
                update.relax();
                for mark in controls.device_memory_marks {
                    update.mark(mark);
                }
            }
        }
    }
    let aligned = Vec::from_iter(functions.into_iter().filter(|it| promises_of(*it).contains(&Promise::Aligned)));
    if !aligned.is_empty() {
        align_own_memory(module);
        for kernel in aligned.into_iter().filter(|function| function.is_kernel()) {
            align_buffers(kernel);
        }
    }
}

/// The parameters through which a kernel reaches its buffers.
fn buffers(kernel: Global<'_>) -> Vec<(Parameter<'_>, Option<ArgumentSource>)> {
    let declarations = sources_of(kernel);
    let mut sources = expand(&declarations);
    let mut all = Vec::from_iter(kernel.each_parameter().into_iter().map(|parameter| (parameter, sources.next())));
    all.retain(|(parameter, source)| {
        parameter.is_address() && matches!(source.as_ref().and_then(|it| it.field), None | Some(Field::Aligned))
    });
    all
}

fn align_buffers(kernel: Global<'_>) {
    for (parameter, source) in buffers(kernel) {
        let points_at_first = source.and_then(|source| source.memref).is_none_or(|memref| memref.offset == Some(0));
        if points_at_first && parameter.get("align").is_none_or(|own| own < Promise::ALIGNMENT) {
            parameter.set("align", Promise::ALIGNMENT);
        }
    }
}

/// A user can keep a vector access aligned only if the array that it is in starts so.
fn align_own_memory(module: &LlvmModule) {
    for global in module.globals().into_iter().filter(|global| !global.is_declaration() && !global.is_reserved()) {
        if global.is_variable() {
            global.align_to(global.size().min(Promise::ALIGNMENT).next_power_of_two());
        }
        let allocations = global.instructions().into_iter().filter(|it| it.opcode() == Opcode::LLVMAlloca);
        for allocation in allocations {
            allocation.align_to(Promise::ALIGNMENT as u32);
        }
    }
}

/// The buffers of a kernel that the user has said overlap no other, by the promise or by `llvm.noalias` on a memref.
pub(super) fn unaliased(function: Global<'_>) -> Vec<Parameter<'_>> {
    let is_promised = promises_of(function).contains(&Promise::Noalias);
    let is_marked = |parameter: &Parameter<'_>| parameter.has("noalias");
    if !function.is_kernel() || !is_promised && !function.each_parameter().iter().any(is_marked) {
        return Vec::new();
    }
    let mut buffers = buffers(function);
    buffers.retain(|(parameter, source)| {
        let is_memref = source.as_ref().is_some_and(|source| source.memref.is_some());
        // On a plain pointer the attribute is LLVM's own, and means what LLVM says.
        if is_marked(parameter) { is_memref } else { is_promised }
    });
    buffers.into_iter().map(|(parameter, _)| parameter).collect()
}

/// Decides which of those are `noalias`, once [`ANALYSIS`] has run. To LLVM that also says that no other thread writes
/// them, and it would move their accesses across barriers. So one that is written is marked only if nothing in the
/// kernel synchronizes, unless that workaround is off.
pub(super) fn mark_unaliased(function: Global<'_>, minds_barriers: bool) {
    for parameter in unaliased(function) {
        if !minds_barriers || function.has_flag("nosync") || parameter.has("readonly") || parameter.has("readnone") {
            parameter.set("noalias", 0);
        } else {
            parameter.clear("noalias");
        }
    }
}
