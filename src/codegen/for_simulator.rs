//! Tells the simulator what a kernel's source said and its machine code will not. The code that ships stays as it is.
//!
//! The optimizer may erase a read of an array that was never written, or a store past its end, and AMD's code does not
//! show where a wave's lanes synchronize. So such a kernel carries a second build of itself, which keeps all of these.

use std::collections::HashMap;

use gpu_opt_passes::device::interface::GENERATED;
use indexmap::IndexSet;

use super::generate::run_passes;
use crate::llvm::{FileKind, Global, Instruction, LlvmModule, Opcode, References};
use crate::mends::workgroup_arrays::{is_dynamic, is_in_workgroup_memory};
use crate::options::Payload;
use crate::target::{Isa, Job, LaneSyncs, LlvmTarget};

/// A second build would leave its mark on the heap.
const HEAP_FUNCTIONS: [&str; 4] = ["malloc", "free", "__ockl_dm_alloc", "__ockl_dm_dealloc"];

#[derive(Default)]
pub(super) struct Facts {
    /// Whether the code that ships has an instruction wherever its lanes synchronize, though its chip needs none.
    pub shows_lane_syncs: bool,
    pub checking_build: Option<Vec<u8>>,
}

/// Whether races between the lanes of one subgroup can be told from a kernel's machine code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LaneOrder {
    Shown,
    /// Only if its synchronizing is marked.
    Hidden,
    /// It has atomic or volatile accesses, which may look like any others.
    Unknowable,
}

/// The facts of each kernel of a module that is linked and not yet optimized, by name.
pub(super) fn gather(target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> HashMap<String, Facts> {
    let code = &job.options().code;
    let mut facts = HashMap::new();
    // Rust's code copies unwritten padding, and comes with bounds checks of its own.
    if !code.line_tables || job.is_linking() || target.profile.controls.carry.is_none() {
        return facts;
    }
    let is_runnable = target.profile.direct_output == FileKind::Assembly || job.payload() != Payload::Isa;
    let mut to_build = Vec::new();
    let references = References::of(module);
    for kernel in module.functions().into_iter().filter(|function| function.is_kernel()) {
        let reached = references.reachable_from(kernel);
        let order =
            target.profile.controls.lane_syncs.as_ref().map(|syncs| lane_order(target, syncs, kernel, &reached));
        let hides_faults = order == Some(LaneOrder::Hidden) || has_arrays(&reached);
        if code.checking_builds && is_runnable && hides_faults && can_run_twice(kernel, &reached) {
            to_build.push((kernel.name(), Vec::from_iter(reached.iter().map(|global| global.name())), order));
        }
        facts.insert(kernel.name(), Facts { shows_lane_syncs: order == Some(LaneOrder::Shown), checking_build: None });
    }
    for (kernel, symbols, order) in to_build {
        let build = build(target, module, &symbols, order, job);
        facts.entry(kernel).or_default().checking_build = build;
    }
    facts
}

/// The instructions that come from the source, and not from a library.
fn own_instructions<'m>(reached: &IndexSet<Global<'m>>) -> impl Iterator<Item = Instruction<'m>> {
    reached.iter().flat_map(|global| global.instructions()).filter(|instruction| instruction.location().is_some())
}

fn callee_name(instruction: Instruction<'_>) -> Option<String> {
    Some(instruction.callee()?.as_global()?.name())
}

fn is_barrier(syncs: &LaneSyncs, instruction: Instruction<'_>) -> bool {
    callee_name(instruction).is_some_and(|name| name.starts_with(syncs.barriers))
}

fn is_other_sync(syncs: &LaneSyncs, instruction: Instruction<'_>) -> bool {
    instruction.inline_assembly().is_some()
        || callee_name(instruction).is_some_and(|name| syncs.others.iter().any(|start| name.starts_with(start)))
}

fn lane_order(target: &LlvmTarget, syncs: &LaneSyncs, kernel: Global<'_>, reached: &IndexSet<Global<'_>>) -> LaneOrder {
    let most_threads = kernel.attribute(syncs.block_limit).and_then(|limits| limits.rsplit(',').next()?.parse().ok());
    let drops_barriers = most_threads.is_some_and(|threads: u32| threads <= target.profile.subgroup_size);
    let mut order = LaneOrder::Shown;
    for instruction in own_instructions(reached) {
        if instruction.is_strong_access() {
            return LaneOrder::Unknowable;
        }
        if is_other_sync(syncs, instruction) || drops_barriers && is_barrier(syncs, instruction) {
            order = LaneOrder::Hidden;
        }
    }
    order
}

/// Whether it has arrays on the stack, or static ones in workgroup memory.
fn has_arrays(reached: &IndexSet<Global<'_>>) -> bool {
    // The arguments of a print are on the stack too, but are only handed on.
    let is_passed = |slot: Instruction<'_>| {
        slot.value().users().into_iter().filter_map(|user| user.as_instruction()).any(|user| user.callee().is_some())
    };
    reached.iter().any(|&global| is_in_workgroup_memory(global) && !is_dynamic(global))
        || own_instructions(reached).any(|it| it.opcode() == Opcode::LLVMAlloca && !is_passed(it))
}

/// A second build would have variables of its own, which earlier launches have not written. A tensor program's kernels
/// have no faults of their author's to find.
fn can_run_twice(kernel: Global<'_>, reached: &IndexSet<Global<'_>>) -> bool {
    let is_table = |variable: Global<'_>| {
        !variable.is_declaration() && (variable.is_constant() || variable.is_local() && variable.value().is_only_read())
    };
    let is_state = |&global: &Global<'_>| global.is_variable() && !is_in_workgroup_memory(global) && !is_table(global);
    let mut callees = reached.iter().flat_map(|global| global.instructions()).filter_map(callee_name);
    kernel.attribute(GENERATED).is_none()
        && !reached.iter().any(is_state)
        && !callees.any(|name| HEAP_FUNCTIONS.contains(&name.as_str()))
}

/// The second build of the kernel that is the first of `symbols`. If it fails, the kernel goes without one: any fault
/// of the source's is reported when the kernel itself is built.
fn build(
    target: &LlvmTarget,
    whole: &mut LlvmModule,
    symbols: &[String],
    order: Option<LaneOrder>,
    job: &Job<'_>,
) -> Option<Vec<u8>> {
    let mut module = LlvmModule::parse(&whole.extract(symbols).ok()?).ok()?;
    for global in module.globals().into_iter().filter(|it| !it.is_kernel() && !it.is_declaration()) {
        global.internalize();
        // An array that a helper is given is then seen to be one.
        if global.is_function() && !global.has_flag("noinline") && global.instructions()[0].location().is_some() {
            global.set_flag("alwaysinline");
        }
    }
    run_passes(target, &mut module, "always-inline,function(instsimplify)", job).ok()?;
    module.guard_arrays();
    if let Some(syncs) = &target.profile.controls.lane_syncs {
        mark_lane_syncs(&module, syncs);
    }

    let generator = target.code_generator();
    generator.optimize(target, &mut module, job).ok()?;
    if let (Some(carry), Some(LaneOrder::Shown | LaneOrder::Hidden)) = (target.profile.controls.carry, order) {
        let mut interface = super::interface::describe(module.global(&symbols[0])?);
        interface.shows_lane_syncs = true;
        module.append_assembly(&carry(&interface.to_line()));
    }
    generator.mend(target, &mut module, job).ok()?;
    match generator.emit_isa(target, module, job).ok()? {
        Isa::Assembly(text) => Some(text),
        object => Some(target.packager().make_binary(target, vec![object], job).ok()?.bytes),
    }
}

fn mark_lane_syncs(module: &LlvmModule, syncs: &LaneSyncs) {
    for function in module.functions() {
        for instruction in function.instructions() {
            if is_barrier(syncs, instruction) || is_other_sync(syncs, instruction) {
                instruction.precede_with(syncs.mark);
            }
        }
    }
}
