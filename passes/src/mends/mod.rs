//! Runs upstream's passes with the workarounds that they need around them, whether a lowering chose the pass or a user
//! named it. A workaround leaves alone the IR that upstream gets right, so that is printed as `mlir-opt` prints it.
//!
//! Each has a row in the table of `src/mends/table.rs`. Those of MLIR's folds and parser are in `shim/mends/`.

mod affine;
mod affine_loops;
pub(crate) mod atomic_orderings;
pub(crate) mod c_wrappers;
mod complex;
pub(crate) mod fragments;
pub(crate) mod lane_ranges;
mod last_steps;
mod named;
mod outlined_variables;
mod powers;
mod ranges;
pub(crate) mod stack_scopes;
pub(crate) mod strides;
mod switches;
mod tile_guards;
mod tosa;

use crate::mlir::{Ir, Nesting};
use crate::pipeline::{Element, matches};
use crate::{Result, loops, vectors};

/// How a pass is run, and what is known of where its result goes.
#[derive(Clone, Copy)]
pub struct Setting {
    /// How the pass finds the operations that it runs on.
    pub nesting: Nesting,
    /// Whether the IR is verified after it.
    pub verifies: bool,
    /// The width of `index` in the code that will be generated. `None` if the IR is only to be printed: an `index` is
    /// then taken to be far from its limits, unless it is a constant.
    pub index_bits: Option<u32>,
    /// Whether a user named the pass, and no lowering chose it.
    pub is_named: bool,
}

/// Runs the pass, inside the workarounds that are left.
type Pass<'p> = &'p dyn Fn(&mut Ir<'_>) -> Result<()>;

enum Work {
    Before(fn(&mut Ir<'_>, Setting) -> Result<()>),
    Around(fn(&mut Ir<'_>, Setting, Pass<'_>) -> Result<()>),
}

struct Hook {
    mend: &'static str,
    /// The upstream passes that need it. A name that ends in `*` is a prefix.
    passes: &'static [&'static str],
    work: Work,
}

/// The passes that compose affine maps.
const COMPOSING: &[&str] = &[
    "affine-*",
    "canonicalize",
    "convert-linalg-to-*",
    "convert-parallel-loops-to-gpu",
    "convert-vector-to-scf",
    "expand-strided-metadata",
    "fold-memref-alias-ops",
    "inline",
    "scf-for-loop-*",
];

/// The passes that drop a loop's mapping, so that each thread runs all of its iterations.
const UNMAPPING: &[&str] = &["convert-scf-to-cf", "scf-forall-to-*"];

/// In the order in which they run.
#[rustfmt::skip]
const HOOKS: &[Hook] = &[
    Hook { mend: "tosa-unsigned", passes: &["tosa-to-linalg*"], work: Work::Before(tosa::keep_unsigned) },
    Hook { mend: "tosa-extremes", passes: &["tosa-to-linalg*"], work: Work::Around(tosa::start_from_infinity) },
    Hook { mend: "tosa-resizes", passes: &["tosa-to-linalg"], work: Work::Around(tosa::round_positions_down) },
    Hook { mend: "affine-compositions", passes: COMPOSING, work: Work::Before(lower_risky_maps) },
    Hook { mend: "affine-ceilings", passes: &["lower-affine"], work: Work::Around(affine::divide_without_sign) },
    Hook { mend: "complex-sines", passes: &["convert-complex-to-standard"], work: Work::Before(complex::expand_sines) },
    Hook { mend: "outlined-variables", passes: &["gpu-kernel-outlining"], work: Work::Before(check_variables) },
    Hook { mend: "collapsed-views", passes: &["expand-strided-metadata"], work: Work::Before(collapse_views) },
    Hook { mend: "transfers-to-loops", passes: &["convert-vector-to-scf"], work: Work::Before(lower_masked_transfers) },
    Hook { mend: "parallel-loops", passes: &["convert-parallel-loops-to-gpu"], work: Work::Before(spread_hard_loops) },
    Hook { mend: "dropped-mappings", passes: UNMAPPING, work: Work::Before(spread_device_loops) },
    Hook { mend: "wide-switches", passes: &["convert-scf-to-cf"], work: Work::Before(switches::narrow) },
    Hook { mend: "last-steps", passes: &["convert-scf-to-cf"], work: Work::Around(last_steps::stop_before_wrapping) },
];

fn hooks_of(pass: &str, is_named: bool) -> impl Iterator<Item = &'static Hook> {
    let hooks = if is_named { named::HOOKS } else { &[] }.iter().chain(HOOKS);
    hooks.filter(move |hook| hook.passes.iter().any(|pattern| matches(pattern, pass)))
}

/// Whether the upstream pass `name` has a workaround, and so must be run by [`run_upstream`].
pub fn has_workarounds(name: &str) -> bool {
    hooks_of(name, true).next().is_some()
}

/// Runs one of upstream's passes.
pub fn run_upstream(ir: &mut Ir<'_>, pass: &Element, setting: Setting) -> Result<()> {
    let mut hooks = Vec::new();
    if let Some(name) = lone_pass(pass) {
        hooks.extend(hooks_of(name, setting.is_named).filter(|hook| ir.mends(hook.mend)));
    }
    ir.context().run_pass(&format!("the pass `{pass}`"), || run_inside(ir, &hooks, &pass.to_string(), setting))
}

/// The name of the one pass in `element`, which may say what it runs on, as `func.func(cse)` does.
fn lone_pass(element: &Element) -> Option<&str> {
    match element {
        Element::Pass { name, .. } => Some(name),
        Element::Nested { elements, .. } if elements.len() == 1 => lone_pass(&elements[0]),
        Element::Nested { .. } => None,
    }
}

/// Runs the upstream pass `name` with its default options, as a step of one of this crate's.
pub(crate) fn run_with_defaults(ir: &mut Ir<'_>, name: &str, setting: Setting) -> Result<()> {
    run_upstream(ir, &Element::Pass { name: name.to_owned(), options: String::new() }, setting)
}

fn run_inside(ir: &mut Ir<'_>, hooks: &[&Hook], pass: &str, setting: Setting) -> Result<()> {
    let Some((outermost, others)) = hooks.split_first() else {
        return ir.run_upstream(pass, setting.nesting, setting.verifies);
    };
    match outermost.work {
        Work::Before(work) => {
            work(ir, setting)?;
            run_inside(ir, others, pass, setting)
        }
        Work::Around(work) => work(ir, setting, &|ir| run_inside(ir, others, pass, setting)),
    }
}

/// Maps that have become arithmetic are never composed.
fn lower_risky_maps(ir: &mut Ir<'_>, setting: Setting) -> Result<()> {
    if ir.may_compose_wrongly()? {
        run_with_defaults(ir, "lower-affine", setting)?;
    }
    Ok(())
}

fn check_variables(ir: &mut Ir<'_>, _: Setting) -> Result<()> {
    outlined_variables::refuse_copied_variables(ir)
}

fn collapse_views(ir: &mut Ir<'_>, _: Setting) -> Result<()> {
    strides::collapse_views(ir);
    Ok(())
}

fn lower_masked_transfers(ir: &mut Ir<'_>, _: Setting) -> Result<()> {
    vectors::lower_by_hand(ir, vectors::has_misread_mask)
}

fn spread_hard_loops(ir: &mut Ir<'_>, setting: Setting) -> Result<()> {
    loops::distribute_unless_plain(ir, setting.index_bits.is_some())
}

fn spread_device_loops(ir: &mut Ir<'_>, _: Setting) -> Result<()> {
    loops::distribute_in_device_code(ir)
}
