//! Gets each pairing of a module with a target its result: from the cache, or by running a job on the pool.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gpu_opt_passes::mlir::{Attribute, AttributeExt, Context, Op};
use indexmap::IndexMap;

use super::by_kernel::ByKernel;
use super::code_keys::CodeKeys;
use super::portable::Portable;
use super::worker::{Finished, Worker};
use super::{Run, caching};
use crate::cache::{Cache, Key};
use crate::options::{Options, Progress};
use crate::support::agenda::Placement;
use crate::target::TargetAttr;

/// From this many, making their keys takes longer than starting a thread.
const MANY_SYMBOLS: usize = 8;

/// The modules of one input, and the distinct targets that they have.
#[derive(Default)]
pub(super) struct Batch<'a> {
    pub targets: IndexMap<Attribute<'a>, Arc<dyn TargetAttr>>,
    pub modules: Vec<Op<'a>>,
    /// By module, and then in the order of the module's targets.
    pub pairings: Vec<Pairing>,
}

impl Batch<'_> {
    /// Where to compile `code` for the target at `position`. Each target is a group, since each thread or fiber that
    /// works for it must set up a machine.
    pub fn place(&self, position: usize, code: &Portable) -> Placement {
        let allows_lockstep = self.targets[position].as_llvm_target().is_some_and(|it| it.profile.allows_lockstep);
        Placement { group: position, suits_lockstep: allows_lockstep && code.is_small() }
    }
}

/// One module and one of its targets.
#[derive(Clone, Copy)]
pub(super) struct Pairing {
    /// The module's position in the batch.
    pub module: usize,
    /// The target's position among the module's own.
    pub slot: usize,
    /// The target's position in the batch.
    pub target: usize,
}

impl Run<'_> {
    /// The results in the order of the batch's pairings.
    pub(super) fn finish_jobs(&mut self, context: &Context, batch: &Batch<'_>, options: &Options) -> Vec<Finished> {
        let code_keys = CodeKeys::default();
        let Some(cache) = options.usable_cache().filter(|_| !batch.pairings.is_empty()) else {
            return self.run_jobs(context, batch, &batch.pairings, options, &[], &code_keys);
        };
        let timings = self.timings;
        let (target_keys, keys) = timings.time("cache", || self.keys(batch, &code_keys, options));
        let mut results = timings.time("cache", || self.look_up(cache, batch, &keys));
        let missing: Vec<_> = (0..results.len()).filter(|&position| results[position].is_none()).collect();
        self.cache_hits += results.len() - missing.len();

        let pairings: Vec<_> = missing.iter().map(|&position| batch.pairings[position]).collect();
        let finished = self.run_jobs(context, batch, &pairings, options, &target_keys, &code_keys);
        timings.time("cache", || {
            let mut entries = Vec::new();
            for (position, finished) in missing.into_iter().zip(finished) {
                // An entry is made with the help of the module, which a crash has put out of reach.
                if let Some(key) = keys[position].filter(|_| !context.has_crashed()) {
                    let module = batch.modules[batch.pairings[position].module];
                    entries.extend(caching::encode(&finished, Some(module)).map(|entry| (key, entry)));
                }
                results[position] = Some(finished);
            }
            cache.put(entries, &mut self.warnings);
        });
        results.into_iter().flatten().collect()
    }

    /// The key of each target and of each pairing, or `None` for what cannot be cached.
    fn keys<'a>(
        &self,
        batch: &Batch<'a>,
        code_keys: &CodeKeys<'a>,
        options: &Options,
    ) -> (Vec<Option<Key>>, Vec<Option<Key>>) {
        let targets = Vec::from_iter(batch.targets.iter().map(|(attribute, target)| (attribute.to_text(), target)));
        // The first time, this reads the device libraries and asks the tools for their versions.
        let of_targets =
            || Vec::from_iter(targets.iter().map(|(text, target)| caching::target_key(target.as_ref(), text, options)));
        let of_module = |pairing: &Pairing| {
            let records_positions = options.code.line_tables || batch.targets[pairing.target].records_positions();
            code_keys.of_module(batch.modules[pairing.module], records_positions)
        };
        let of_modules = || Vec::from_iter(batch.pairings.iter().map(of_module));
        let symbols: usize = batch.modules.iter().map(|module| module.children().len()).sum();
        let (target_keys, module_keys) = if symbols < MANY_SYMBOLS {
            (of_targets(), of_modules())
        } else {
            self.shared.pool.beside(of_targets, of_modules)
        };
        let pairings = batch.pairings.iter().zip(&module_keys);
        let keys = pairings.map(|(pairing, key)| Some(caching::job_key(key, &target_keys[pairing.target]?))).collect();
        (target_keys, keys)
    }

    /// What the cache has for each pairing.
    fn look_up(&mut self, cache: &Cache, batch: &Batch<'_>, keys: &[Option<Key>]) -> Vec<Option<Finished>> {
        let entries = caching::get(cache, keys, &mut self.warnings).into_iter().zip(&batch.pairings);
        entries.map(|(entry, pairing)| caching::decode(&entry?, Some(batch.modules[pairing.module]))).collect()
    }

    /// Runs a job for each of `pairings`, and returns their results in that order.
    fn run_jobs<'a>(
        &mut self,
        context: &Context,
        batch: &Batch<'a>,
        pairings: &[Pairing],
        options: &Options,
        target_keys: &[Option<Key>],
        code_keys: &CodeKeys<'a>,
    ) -> Vec<Finished> {
        let targets: Vec<_> = batch.targets.values().map(Arc::as_ref).collect();
        let vendor_dialects: Vec<_> = self.registry.kinds().flat_map(|kind| kind.dialects()).copied().collect();
        let Self { shared, timings, contexts, .. } = *self;
        let worker = Worker { vendor_dialects: &vendor_dialects, options, shared, timings, contexts };

        let report = |done| {
            if let Some(report) = &options.control.progress {
                report.0(Progress { done, total: pairings.len() });
            }
        };
        report(0);
        let done = AtomicUsize::new(0);
        let report_one = || report(done.fetch_add(1, Ordering::Relaxed) + 1);
        let by_kernel = ByKernel { context, batch, worker: &worker, target_keys, code_keys };
        let mut results = by_kernel.compile(pairings, &mut self.warnings, &report_one);

        let mut queue = Vec::from_iter((0..pairings.len()).filter(|&position| results[position].is_none()));
        let mut code = HashMap::new();
        for module in queue.iter().map(|&position| pairings[position].module) {
            let op = batch.modules[module];
            code.entry(module).or_insert_with(|| Portable::new(op.to_bytecode(), [op]));
        }
        // The largest start first, so that no thread is left with one at the end.
        queue.sort_by_key(|&position| Reverse(code[&pairings[position].module].effort));
        let warm_up = || worker.warm_up(targets[pairings[queue[0]].target]);
        let place = |&position: &usize| batch.place(pairings[position].target, &code[&pairings[position].module]);
        let outcomes = worker.run_all(&queue, place, context, warm_up, |context, &position| {
            let Pairing { module, slot, target } = pairings[position];
            let finished = worker.run(context, &code[&module].bytecode, slot, targets[target]);
            report_one();
            finished
        });
        for (&position, outcome) in queue.iter().zip(outcomes) {
            let failed = |error| Finished { object: Err(error), warnings: Vec::new(), chosen: Vec::new() };
            results[position] = Some(outcome.unwrap_or_else(failed));
        }
        results.into_iter().flatten().collect()
    }
}
