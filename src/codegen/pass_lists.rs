//! Which of LLVM's passes run.
//!
//! Levels 1 and 2 take a short list, made for GPU kernels. It uses the conditions of `shim/conditions.cpp`, such as
//! `if-loops(PASSES)`, to pass over the functions in which there is nothing to do.

use gpu_opt_passes::{Diagnostic, Kind, Result};

use crate::llvm::{EmitPlan, LlvmModule, MachineSpec, Machines};
use crate::options::Options;
use crate::target::{Job, LlvmTarget, OwnPasses};

/// This returns at once if nothing has changed since its last run.
const COMBINE: &str = "without-sinking(instcombine<no-verify-fixpoint>)";
/// The same without the workaround of `shim/mends/sunk_sums.h`.
const PLAIN_COMBINE: &str = "instcombine<no-verify-fixpoint>";
const TIDY_BRANCHES: &str = "simplifycfg<switch-range-to-icmp>";
/// This may destroy the form that the passes over loops need.
const MERGE_BRANCHES: &str = "simplifycfg<forward-switch-cond;switch-range-to-icmp;switch-to-lookup;no-keep-loops;\
    hoist-common-insts;sink-common-insts>";

/// The target's own part of the short list, or `None` if this job does not take that list. Linked bitcode, such as
/// Rust's, comes with layers of abstraction that only the whole pipeline removes.
pub(crate) fn short_list_of(target: &LlvmTarget, job: &Job<'_>) -> Option<&'static OwnPasses> {
    let is_wanted = job.options().code.llvm_passes.is_none() && matches!(target.profile.machine.level, 1 | 2);
    target.profile.passes.filter(|_| is_wanted && !job.is_linking() && target.profile.link.is_empty())
}

/// Checks the passes that the user has asked for, by running them on an empty module.
pub(crate) fn check_users_passes(machine: &MachineSpec, options: &Options) -> Result<()> {
    let Some(pipeline) = &options.code.llvm_passes else { return Ok(()) };
    let outcome = Machines::default().with(machine, |machine| {
        let mut module = LlvmModule::parse(&[])?;
        module.set_machine(machine);
        module.run_passes(machine, pipeline)
    });
    outcome.map_err(|failure| {
        let message = format!("`--llvm-passes` is not valid for {}: {}", machine.chip, failure.first_line());
        Diagnostic::error(Kind::Usage, message).help("write it as for `opt -passes=`, such as `default<O2>`").into()
    })
}

/// The optimizer's passes for `module`.
pub(super) fn pipeline(target: &LlvmTarget, module: &LlvmModule, job: &Job<'_>) -> String {
    let level = target.profile.machine.level;
    let Some(own) = short_list_of(target, job) else {
        return match (&job.options().code.llvm_passes, target.profile.passes) {
            (Some(pipeline), Some(_)) => pipeline.clone(),
            (None, Some(own)) if level == 2 => format!("always-inline,default<O{}>", own.unroll_level),
            _ => format!("always-inline,default<O{level}>"),
        };
    };
    let mut functions = module.functions().into_iter();
    let has_helpers = functions.any(|it| !it.is_declaration() && !it.is_kernel() && !it.has_flag("alwaysinline"));
    let passes = short_list(own, level, has_helpers);
    if job.mends("sunk-sums") { passes } else { passes.replace(COMBINE, PLAIN_COMBINE) }
}

fn short_list(own: &OwnPasses, level: u8, has_helpers: bool) -> String {
    let OwnPasses { first, after_inlining, last, .. } = own;
    let clean_up = format!("lower-expect,if-branches(simplifycfg),if-stack(sroa),early-cse,{after_inlining}{COMBINE}");
    let simplify = if level == 1 { simplify_quickly() } else { simplify(own) };
    let across_functions = if has_helpers {
        format!(
            "ipsccp,globalopt,cgscc(inline,function(if-stack(sroa),{after_inlining}{COMBINE},tailcallelim,{simplify}),function-attrs),\
             deadargelim,globaldce"
        )
    } else {
        format!("globalopt,function({simplify}),cgscc(function-attrs)")
    };
    let finish = if level == 1 { "infer-alignment".to_owned() } else { finish() };
    format!(
        "{first}inferattrs,always-inline,function({clean_up}),{across_functions},function({finish}),{last}globaldce"
    )
}

/// What makes a function smaller, and its loops plainer or gone.
fn simplify(own: &OwnPasses) -> String {
    let unroll = format!("loop-unroll<O{};no-partial;no-runtime>", own.unroll_level);
    [
        &format!("if-stack({}sroa)", own.on_stack),
        &format!("if-branches(speculative-execution<only-if-divergent-target>,{TIDY_BRANCHES})"),
        &format!(
            "if-loops(sccp,reassociate,loop-mssa(loop-rotate,licm,simple-loop-unswitch),{TIDY_BRANCHES},{COMBINE})"
        ),
        &format!(
            "if-loops(loop(loop-idiom,indvars,loop-deletion),if-changed({unroll},if-stack(sroa),{TIDY_BRANCHES}))"
        ),
        "early-cse<memssa>",
        "if-branches(gvn,jump-threading,correlated-propagation)",
        "if-stack(memcpyopt,dse,adce)",
        COMBINE,
    ]
    .join(",")
}

fn simplify_quickly() -> String {
    format!("if-branches({TIDY_BRANCHES}),if-loops(loop-mssa(loop-rotate,licm),{TIDY_BRANCHES})")
}

/// What makes a function faster and larger.
fn finish() -> String {
    let after_unrolling = format!("if-stack(sroa<preserve-cfg>),infer-alignment,{COMBINE},loop-mssa(licm)");
    [
        &format!("if-loops(if-changed(loop-vectorize,{COMBINE}))"),
        "infer-alignment",
        &format!("if-branches({MERGE_BRANCHES})"),
        "if-packable(slp-vectorizer)",
        &format!("if-vectors(vector-combine,{COMBINE})"),
        &format!("if-loops(if-changed(loop-unroll<O2>,{after_unrolling}))"),
        "if-divisions(div-rem-pairs)",
        &format!("if-branches({TIDY_BRANCHES})"),
    ]
    .join(",")
}

/// The passes that make a library's routines whole and small. Each function's result is the same whatever else is in the
/// module, because callees are finished before their callers.
pub(super) fn for_routines(own: &OwnPasses) -> String {
    let simplify = format!("if-stack(sroa),early-cse,{COMBINE},if-branches({TIDY_BRANCHES})");
    format!("{}function(instsimplify,simplifycfg),cgscc(inline<only-mandatory>,function({simplify}))", own.first)
}

/// How the back end is to make the target's usual output.
pub(crate) fn back_end(target: &LlvmTarget, job: &Job<'_>) -> EmitPlan {
    let whole = EmitPlan::whole(target.profile.direct_output);
    match short_list_of(target, job) {
        Some(own) => EmitPlan { omitted: own.omitted, is_reusable: own.is_reusable, ..whole },
        None => whole,
    }
}
