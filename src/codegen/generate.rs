//! LLVM's optimizer and code generator, on a target's machine.

use gpu_opt_passes::Result;
use gpu_opt_passes::mlir::lockstep::{self, Phase};

use super::addresses::{self, Addressing};
use super::{explain, pass_lists, promises};
use crate::llvm::{EmitPlan, FileKind, LlvmModule, Machines, Site};
use crate::mends::{conversions, narrowing, odd_products, odd_vectors};
use crate::options::Payload;
use crate::target::{CodeGenerator, Isa, Job, LlvmTarget, Role};

/// The code generator of a target whose back end has no faults of its own to work around.
pub(crate) struct PlainGenerator;

impl Role for PlainGenerator {
    fn fingerprint(&self) -> Option<Vec<u8>> {
        Some(Vec::new())
    }
}

impl CodeGenerator for PlainGenerator {
    fn optimize(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        optimize(target, module, job)
    }

    fn mend(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        if job.mends("odd-vectors") && odd_vectors::unpack(module) {
            run_passes(target, module, odd_vectors::TO_SCALARS, job)?;
        }
        conversions::mend(module, &job.options().code.mends);
        Ok(())
    }

    fn emit_isa(&self, target: &LlvmTarget, mut module: LlvmModule, job: &Job<'_>) -> Result<Isa> {
        let direct_output = target.profile.direct_output;
        let kind = if job.payload() == Payload::Isa { FileKind::Assembly } else { direct_output };
        let sites = Site::all_in(&module);
        let plan = EmitPlan { kind, ..pass_lists::back_end(target, job) };
        let plan = EmitPlan { is_reusable: plan.is_reusable && leaves_no_trace(&module, &sites, kind), ..plan };
        let mends = &job.options().code.mends;
        let unused = Machines::default();
        let machines = if target.profile.numbers_calls { &unused } else { &job.shared.machines };
        let emit = || {
            machines.with(target.machine(job), |machine| {
                if kind != direct_output && job.mends("omitted-instructions") {
                    // An instruction that cannot be encoded is fatal in an object, but is silently left out of assembly.
                    LlvmModule::parse(&module.to_bitcode())?.emit(
                        machine,
                        EmitPlan { kind: direct_output, ..plan },
                        mends,
                    )?;
                }
                module.emit(machine, plan, mends)
            })
        };
        lockstep::enter(Phase::Emit);
        let code = job.options().cancellably(emit)?;
        lockstep::enter(Phase::Package);
        let code = code.map_err(|failure| explain::explain(&failure, target, &sites, job))?;
        explain::pass_on_warnings(&module, job);
        job.sites().extend(sites);
        Ok(if kind == FileKind::Object { Isa::Object(code) } else { Isa::Assembly(code) })
    }
}

/// Whether reusable passes forget `module` once they have emitted it. LLVM's printer keeps what it has learnt of debug
/// information, and numbers the pieces of inline assembly that it has seen.
fn leaves_no_trace(module: &LlvmModule, sites: &[Site], kind: FileKind) -> bool {
    kind == FileKind::Object && !module.has_debug_info() && !sites.iter().any(|site| site.is_assembly)
}

/// Runs the passes that the level or the user asks for.
fn optimize(target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
    if target.profile.machine.level == 0 && job.options().code.llvm_passes.is_none() {
        return run_passes(target, module, "default<O0>", job);
    }
    if job.mends("merged-prefetches") {
        module.keep_prefetches();
    }
    if job.mends("odd-products") {
        odd_products::expand(module);
    }
    if job.mends("overflowing-halves") {
        narrowing::clamp_integers_for_halves(module);
    }
    if job.mends("bfloats-narrowed") {
        narrowing::hide_bfloat_operands(module);
    }
    if module.functions().into_iter().any(|function| !promises::unaliased(function).is_empty()) {
        run_passes(target, module, promises::ANALYSIS, job)?;
        for function in module.functions() {
            promises::mark_unaliased(function, job.mends("unaliased-across-barriers"));
        }
    }
    // The inliner would take these anyway, but only after simplifying them, and would then simplify the result
    // again. Most are library routines, and inlining them first saves a third of the optimizer's time.
    for function in module.functions().into_iter().filter(|it| it.is_local() && !it.has_flag("noinline")) {
        if function.calls().len() == 1 && function.value().users().len() == 1 {
            function.set_flag("alwaysinline");
        }
    }
    let pipeline = pass_lists::pipeline(target, module, job);
    run_passes(target, module, &pipeline, job)?;
    lockstep::enter(Phase::Refine);
    if job.mends("merged-prefetches") {
        module.skip_last_prefetches();
    }
    Ok(())
}

/// Makes the addresses in an optimized module cheaper.
pub(crate) fn simplify_addresses(
    target: &LlvmTarget,
    module: &mut LlvmModule,
    addressing: Addressing,
    job: &Job<'_>,
) -> Result<()> {
    let level = target.profile.machine.level;
    let has_narrowed = level > 1 && module.narrow_indices();
    if level > 0 && addresses::simplify(module, addressing) || has_narrowed {
        run_passes(target, module, addresses::CLEAN_UP, job)?;
    }
    Ok(())
}

/// Runs a pipeline in `opt`'s syntax.
pub(crate) fn run_passes(target: &LlvmTarget, module: &mut LlvmModule, pipeline: &str, job: &Job<'_>) -> Result<()> {
    let run = || job.shared.machines.with(target.machine(job), |machine| module.run_passes(machine, pipeline));
    let outcome = job.options().cancellably(run)?;
    outcome.map_err(|failure| explain::explain(&failure, target, &[], job))?;
    explain::pass_on_warnings(module, job);
    Ok(())
}
