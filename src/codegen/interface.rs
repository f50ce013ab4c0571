//! Gathers the facts that travel with a kernel, from the attributes that earlier stages gave its function.

use std::collections::{BTreeSet, HashMap};

use gpu_opt_objects::interface::{Declaration, Interface, POINTER, encode_build, expand};
use gpu_opt_objects::{ArgumentSource, Field, Promise};
use gpu_opt_passes::device::interface as names;

use super::for_simulator::Facts;
use crate::llvm::{Global, LlvmModule, Opcode, References, Value};
use crate::target::{Job, LlvmTarget};

fn json<T: serde::de::DeserializeOwned>(function: Global<'_>, name: &str) -> Option<T> {
    serde_json::from_str(&function.attribute(name)?).ok()
}

pub(super) fn promises_of(function: Global<'_>) -> Vec<Promise> {
    function.attribute(names::ASSUME).and_then(|list| Promise::parse_list(&list).ok()).unwrap_or_default()
}

/// The source's arguments, or none if they are not known to match the kernel's.
pub(super) fn sources_of(kernel: Global<'_>) -> Vec<Declaration> {
    let sources: Vec<_> = json(kernel, names::SOURCES).unwrap_or_default();
    if expand(&sources).count() == kernel.each_parameter().len() { sources } else { Vec::new() }
}

/// The parameters that point at small buffers.
pub(super) fn small_buffers(function: Global<'_>) -> Vec<Value<'_>> {
    let Some(numbers) = json::<Vec<u32>>(function, names::SMALL_BUFFERS) else { return Vec::new() };
    let is_small = |source: &ArgumentSource| source.field == Some(Field::Aligned) && numbers.contains(&source.argument);
    let declarations = sources_of(function);
    let parameters = function.each_parameter().into_iter().zip(expand(&declarations));
    parameters.filter(|(_, source)| is_small(source)).map(|(parameter, _)| parameter.value).collect()
}

pub(crate) fn describe(kernel: Global<'_>) -> Interface {
    let type_name = |(ty, pointee): (crate::llvm::Type<'_>, Option<crate::llvm::Type<'_>>)| match pointee {
        None if ty.is_pointer() => POINTER.into(),
        _ => pointee.unwrap_or(ty).to_text(),
    };
    let parameters = kernel.each_parameter().into_iter().enumerate();
    Interface {
        name: kernel.name(),
        promises: promises_of(kernel),
        block: json(kernel, names::BLOCK),
        grid: json(kernel, names::GRID),
        dynamic_shared_memory: json(kernel, names::DYNAMIC_SHARED_MEMORY),
        register_limit: json(kernel, names::MAX_REGISTERS),
        types: kernel.parameters().into_iter().map(type_name).collect(),
        unused: parameters.filter(|(_, it)| it.value.users().is_empty()).map(|(number, _)| number).collect(),
        sources: sources_of(kernel),
        ..Interface::default()
    }
}

/// The assembly that carries the facts of an optimized module's kernels.
pub(super) fn assembly(
    target: &LlvmTarget,
    module: &LlvmModule,
    mut for_simulator: HashMap<String, Facts>,
    job: &Job<'_>,
) -> String {
    let Some(carry) = target.profile.controls.carry else { return String::new() };
    let mut text = String::new();
    let mut references = None;
    for kernel in module.functions().into_iter().filter(|function| function.is_kernel()) {
        let mut interface = describe(kernel);
        if job.options().code.line_tables && interface.promises.contains(&Promise::Aligned) {
            let functions = references.get_or_insert_with(|| References::of(module)).reachable_from(kernel);
            interface.aligned_accesses = aligned_accesses(module, functions);
        }
        if let Some(facts) = for_simulator.remove(&interface.name) {
            interface.shows_lane_syncs = facts.shows_lane_syncs;
            interface.checking_build = facts.checking_build.map(|bytes| encode_build(&bytes));
        }
        text += &carry(&interface.to_line());
    }
    text
}

/// The position and the alignment of each vector access that LLVM takes to be on its own size, up to the promised one.
fn aligned_accesses<'m>(module: &'m LlvmModule, functions: impl IntoIterator<Item = Global<'m>>) -> Vec<[u32; 3]> {
    let mut found = BTreeSet::new();
    for access in functions.into_iter().flat_map(Global::instructions) {
        let ty = match access.opcode() {
            Opcode::LLVMLoad => access.value().ty(),
            Opcode::LLVMStore => access.operands()[0].ty(),
            _ => continue,
        };
        let size = module.layout_of(ty).0.min(Promise::ALIGNMENT) as u32;
        if let Some(at) = access.location().filter(|_| ty.lanes().is_some() && access.alignment() >= Some(size)) {
            found.insert([at.line, at.column, size]);
        }
    }
    found.into_iter().collect()
}
