//! Finds the loops that do nothing and never end.

use gpu_opt_passes::{Diagnostic, Kind};

use crate::llvm::{BasicBlock, Global, Instruction, LlvmModule, References, readable};
use crate::target::Job;

/// How many empty blocks are followed in search of a loop.
const LONGEST_LOOP: usize = 8;

fn is_idle(instruction: Instruction<'_>) -> bool {
    let callee = instruction.callee().and_then(|callee| callee.as_global());
    callee.is_some_and(|callee| callee.name() == "llvm.sideeffect")
}

/// The block that `block` leads to, if going there is all that it does.
fn only_successor<'m>(block: &BasicBlock<'m>) -> Option<BasicBlock<'m>> {
    let is_empty = block.instructions().into_iter().filter(|&it| !is_idle(it)).count() == 1;
    match block.successors()[..] {
        [only] if is_empty => Some(only),
        _ => None,
    }
}

fn spins(function: &Global<'_>) -> bool {
    function.blocks().into_iter().any(|start| {
        std::iter::successors(only_successor(&start), only_successor).take(LONGEST_LOOP).any(|block| block == start)
    })
}

/// A panic handler that is `loop {}` hangs the GPU.
pub(super) fn warn_of_endless_loops(module: &LlvmModule, job: &Job<'_>) {
    let culprits: Vec<_> = module.functions().into_iter().filter(spins).collect();
    if culprits.is_empty() {
        return;
    }
    let references = References::of(module);
    for kernel in module.functions().into_iter().filter(|function| function.is_kernel()) {
        let reached = references.reachable_from(kernel);
        if let Some(culprit) = culprits.iter().find(|function| reached.contains(*function)) {
            let message =
                format!("`{}` can reach an empty endless loop, which would hang the GPU", readable(&kernel.name()));
            let warning = Diagnostic::warning(Kind::Input, message)
                .help("have the panic handler print and trap, and not `loop {}`");
            job.warn(if *culprit == kernel {
                warning
            } else {
                warning.note(format!("it is in `{}`", readable(&culprit.name())))
            });
        }
    }
}
