//! Compiles modules unit by unit, where their targets allow it, so that an edit to one kernel costs one kernel's time.
//!
//! Whether and where a module is cut depends on the module alone, so the object's bytes depend neither on the cache nor
//! on the threads. This reports no error: a module in which anything fails is left to be compiled whole.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gpu_opt_passes::device::is_kernel;
use gpu_opt_passes::device::units::{self, Holding, Unit};
use gpu_opt_passes::mlir::{Context, Op};
use gpu_opt_passes::{Diagnostic, Kind};
use indexmap::IndexSet;

use super::caching;
use super::code_keys::CodeKeys;
use super::portable::Portable;
use super::schedule::{Batch, Pairing};
use super::worker::{Finished, Places, UnitCode, Worker};
use crate::cache::Key;
use crate::options::{Options, Payload};
use crate::target::LlvmTarget;

/// A pairing whose module is cut.
struct Cut<'a> {
    /// Its position among the pairings.
    position: usize,
    slot: usize,
    target: &'a LlvmTarget,
    places: Places,
    /// In the module's order.
    kernels: Vec<String>,
    /// Its units' positions among all.
    units: std::ops::Range<usize>,
    has_failed: AtomicBool,
}

/// A unit that is to be compiled.
struct Task {
    cut: usize,
    /// Its position among all the units.
    unit: usize,
    holdings: HashMap<String, Holding>,
    code: Arc<Portable>,
}

pub(super) struct ByKernel<'a, 'k> {
    pub context: &'k Context,
    pub batch: &'k Batch<'a>,
    pub worker: &'k Worker<'k>,
    /// Those of the batch's targets; none if there is no cache.
    pub target_keys: &'k [Option<Key>],
    pub code_keys: &'k CodeKeys<'a>,
}

impl<'a> ByKernel<'a, '_> {
    /// The result of each of `pairings`, or `None` if it is to be compiled whole. `report` is called for each result.
    pub fn compile(
        &self,
        pairings: &[Pairing],
        warnings: &mut Vec<Diagnostic>,
        report: &(dyn Fn() + Sync),
    ) -> Vec<Option<Finished>> {
        let Worker { options, shared, timings, .. } = *self.worker;
        let mut results = vec![None; pairings.len()];
        let (cuts, units) = timings.time("split", || self.cut_all(pairings));
        if cuts.is_empty() {
            return results;
        }
        let keys = timings.time("cache", || self.keys(&cuts, &units, pairings));
        let mut code = timings.time("cache", || look_up(options, &keys, warnings));
        let tasks = timings.time("split", || self.tasks(&cuts, &units, pairings, &code));

        let mut entries = Vec::new();
        for (task, finished) in tasks.iter().zip(self.run(&cuts, &tasks, pairings)) {
            entries.extend(keys[task.unit].zip(finished.as_ref().and_then(caching::encode_unit)));
            code[task.unit] = finished;
        }
        if let Some(cache) = options.usable_cache() {
            timings.time("cache", || cache.put(entries, warnings));
        }

        if self.context.has_crashed() {
            return vec![Some(crash_among(&code)); pairings.len()];
        }
        let worker = self.worker;
        let linked = shared.pool.map(&cuts, |cut| {
            let units = code[cut.units.clone()].iter().map(Option::as_ref).collect::<Option<Vec<_>>>();
            Ok(units.and_then(|units| link(worker, cut, &units)).inspect(|_| report()))
        });
        for (cut, finished) in cuts.iter().zip(linked) {
            results[cut.position] = finished.ok().flatten();
        }
        results
    }

    fn cut_all(&self, pairings: &[Pairing]) -> (Vec<Cut<'_>>, Vec<Unit<'a>>) {
        let mut cuts = Vec::new();
        let mut all = Vec::new();
        if !matches!(self.worker.options.code.payload.unwrap_or_default(), Payload::Bin | Payload::Fatbin) {
            return (cuts, all);
        }
        for (position, pairing) in pairings.iter().enumerate() {
            let module = self.batch.modules[pairing.module];
            // A user's bitcode would be read again for each kernel, and may refer to anything in the module.
            if let Some(target) = self.batch.targets[pairing.target].as_llvm_target()
                && let Some(implied) = target.profile.implied_names.filter(|_| target.profile.link.is_empty())
                && let Some(units) = units::cut(module, implied)
            {
                cuts.push(Cut {
                    position,
                    slot: pairing.slot,
                    target,
                    places: Places::of(module),
                    kernels: module.children().into_iter().filter(|op| is_kernel(*op)).filter_map(Op::symbol).collect(),
                    units: all.len()..all.len() + units.len(),
                    has_failed: false.into(),
                });
                all.extend(units);
            }
        }
        (cuts, all)
    }

    /// Each unit's key, or `None` if it cannot be cached.
    fn keys(&self, cuts: &[Cut<'_>], units: &[Unit<'a>], pairings: &[Pairing]) -> Vec<Option<Key>> {
        let mut keys = Vec::new();
        let records_positions = self.worker.options.code.line_tables;
        for cut in cuts {
            let Pairing { module, target, .. } = pairings[cut.position];
            let Some(target_key) = self.target_keys.get(target).copied().flatten() else {
                keys.resize(cut.units.end, None);
                continue;
            };
            let own = self.code_keys.of_units(&units[cut.units.clone()], self.batch.modules[module], records_positions);
            keys.extend(own.iter().map(|key| Some(caching::job_key(key, &target_key))));
        }
        keys
    }

    /// A task for each unit that has no `code`, the largest first, so that no thread is left with one at the end.
    fn tasks(
        &self,
        cuts: &[Cut<'_>],
        units: &[Unit<'_>],
        pairings: &[Pairing],
        code: &[Option<Finished<UnitCode>>],
    ) -> Vec<Task> {
        let mut tasks = Vec::new();
        // A module's targets mostly have the same units.
        let mut written = HashMap::new();
        for (number, cut) in cuts.iter().enumerate() {
            let module = self.batch.modules[pairings[cut.position].module];
            for unit in cut.units.clone().filter(|&unit| code[unit].is_none()) {
                let members = &units[unit].members;
                let write = || {
                    let bytecode = units[unit].to_bytecode(self.context, module).ok()?;
                    Some(Arc::new(Portable::new(bytecode, members.iter().map(|(op, _)| *op))))
                };
                if let Some(code) = written.entry((module, members)).or_insert_with(write).clone() {
                    let holdings = members.iter().filter_map(|(op, holding)| Some((op.symbol()?, *holding))).collect();
                    tasks.push(Task { cut: number, unit, holdings, code });
                }
            }
        }
        tasks.sort_by_key(|task| Reverse(task.code.effort));
        tasks
    }

    fn run(&self, cuts: &[Cut<'_>], tasks: &[Task], pairings: &[Pairing]) -> Vec<Option<Finished<UnitCode>>> {
        let worker = self.worker;
        let warm_up = || worker.warm_up(cuts[tasks[0].cut].target);
        let place = |task: &Task| self.batch.place(pairings[cuts[task.cut].position].target, &task.code);
        let outcomes = worker.run_all(tasks, place, self.context, warm_up, |context, task| {
            let cut = &cuts[task.cut];
            if cut.has_failed.load(Ordering::Relaxed) {
                return None;
            }
            let number = task.unit - cut.units.start;
            let finished = worker.run_unit(context, &task.code.bytecode, cut.slot, cut.target, number, &task.holdings);
            cut.has_failed.fetch_or(finished.object.is_err(), Ordering::Relaxed);
            Some(finished)
        });
        outcomes.into_iter().map(|outcome| outcome.ok().flatten()).collect()
    }
}

/// The outcome of every job once a unit has crashed the context that holds the modules. Nothing may read them again, so
/// none can be compiled whole.
fn crash_among(units: &[Option<Finished<UnitCode>>]) -> Finished {
    let error = units
        .iter()
        .flatten()
        .find_map(|unit| unit.object.as_ref().err().filter(|error| error.kind() == Kind::Internal));
    let unexplained =
        || Diagnostic::error(Kind::Internal, "MLIR crashed while a module was cut into its kernels").into();
    Finished { object: Err(error.cloned().unwrap_or_else(unexplained)), warnings: Vec::new(), chosen: Vec::new() }
}

fn look_up(options: &Options, keys: &[Option<Key>], warnings: &mut Vec<Diagnostic>) -> Vec<Option<Finished<UnitCode>>> {
    let Some(cache) = options.usable_cache() else { return vec![None; keys.len()] };
    caching::get(cache, keys, warnings).into_iter().map(|entry| caching::decode_unit(&entry?)).collect()
}

/// The module's object, unless one of its units or the link fails.
fn link(worker: &Worker<'_>, cut: &Cut<'_>, units: &[&Finished<UnitCode>]) -> Option<Finished> {
    let code = units.iter().map(|unit| unit.object.as_ref().ok()).collect::<Option<Vec<_>>>()?;
    let signatures: HashMap<_, _> = code.iter().flat_map(|unit| &unit.signatures).collect();
    let in_order = cut.kernels.iter().map(|name| Some((name.clone(), (*signatures.get(name)?).clone())));
    let objects = code.iter().map(|unit| unit.bytes.clone()).collect();
    let (object, late_warnings) =
        worker.link_units(cut.target, &cut.places, objects, in_order.collect::<Option<_>>()?).ok()?;

    // Each unit that has a copy of a helper gives that helper's warnings.
    let mut warnings: Vec<Diagnostic> = Vec::new();
    let mut seen = IndexSet::new();
    for warning in units.iter().flat_map(|unit| unit.warnings.iter().cloned()).chain(late_warnings) {
        if seen.insert((warning.location.as_ref().map(|at| (at.line, at.column)), warning.message.clone())) {
            warnings.push(warning);
        }
    }
    let chosen: IndexSet<_> = units.iter().flat_map(|unit| unit.chosen.clone()).collect();
    Some(Finished { object: Ok(object), warnings, chosen: chosen.into_iter().collect() })
}
