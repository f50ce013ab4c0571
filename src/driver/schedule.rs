//! Gets each pairing of a module with a target its result: from the cache, or by running a job on the pool.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gpu_opt_passes::mlir::{Attribute, AttributeExt, Context, Op};
use indexmap::IndexMap;

use super::worker::{Finished, Worker};
use super::{Run, caching};
use crate::cache::{Cache, Key};
use crate::target::TargetAttr;
use crate::{Options, Progress};

/// The modules of one input, and the distinct targets that they have.
#[derive(Default)]
pub(super) struct Batch<'a> {
    pub targets: IndexMap<Attribute<'a>, Arc<dyn TargetAttr>>,
    pub modules: Vec<Op<'a>>,
    /// By module, and then in the order of the module's targets.
    pub pairings: Vec<Pairing>,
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
        let Some(cache) = options.usable_cache().filter(|_| !batch.pairings.is_empty()) else {
            return self.run_jobs(context, batch, &batch.pairings, options);
        };
        let timings = self.timings;
        let keys = timings.time("cache", || keys(batch, options));
        let mut results = timings.time("cache", || self.look_up(cache, batch, &keys));
        let missing: Vec<_> = (0..results.len()).filter(|&position| results[position].is_none()).collect();
        self.cache_hits += results.len() - missing.len();

        let pairings: Vec<_> = missing.iter().map(|&position| batch.pairings[position]).collect();
        let finished = self.run_jobs(context, batch, &pairings, options);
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

    /// What the cache has for each pairing.
    fn look_up(&mut self, cache: &Cache, batch: &Batch<'_>, keys: &[Option<Key>]) -> Vec<Option<Finished>> {
        let present: Vec<_> = keys.iter().flatten().copied().collect();
        let mut entries = cache.get(&present, &mut self.warnings).into_iter();
        let mut results = Vec::new();
        for (pairing, key) in batch.pairings.iter().zip(keys) {
            let entry = if key.is_some() { entries.next().flatten() } else { None };
            results.push(entry.and_then(|entry| caching::decode(&entry, Some(batch.modules[pairing.module]))));
        }
        results
    }

    /// Runs a job for each of `pairings`, and returns their results in that order.
    fn run_jobs(&self, context: &Context, batch: &Batch<'_>, pairings: &[Pairing], options: &Options) -> Vec<Finished> {
        let mut bytecode = HashMap::new();
        for pairing in pairings {
            bytecode.entry(pairing.module).or_insert_with(|| batch.modules[pairing.module].to_bytecode());
        }
        let targets: Vec<_> = batch.targets.values().map(Arc::as_ref).collect();
        let vendor_dialects: Vec<_> = self.registry.kinds().flat_map(|kind| kind.dialects()).copied().collect();
        let worker = Worker { vendor_dialects: &vendor_dialects, options, shared: self.shared, timings: self.timings };

        // The largest start first, so that no thread is left with one at the end. `None` warms up a lone job's target.
        let mut queue: Vec<_> = (0..pairings.len()).map(Some).collect();
        queue.sort_by_key(|position| Reverse(position.map(|position| bytecode[&pairings[position].module].len())));
        if pairings.len() == 1 && self.shared.pool.has_spare_thread() {
            queue.push(None);
        }

        let report = |done| {
            if let Some(report) = &options.control.progress {
                report.0(Progress { done, total: pairings.len() });
            }
        };
        report(0);
        let (done, fresh) = (AtomicUsize::new(0), || options.context());
        let outcomes = self.shared.pool.map_with(&queue, context, fresh, |context, position| {
            let Some(position) = *position else {
                worker.warm_up(targets[pairings[0].target]);
                return Ok(None);
            };
            let Pairing { module, slot, target } = pairings[position];
            let finished = worker.run(context, &bytecode[&module], slot, targets[target]);
            report(done.fetch_add(1, Ordering::Relaxed) + 1);
            Ok(Some(finished))
        });

        let mut results = vec![None; pairings.len()];
        for (position, outcome) in queue.into_iter().zip(outcomes) {
            let Some(position) = position else { continue };
            results[position] = outcome
                .unwrap_or_else(|error| Some(Finished { object: Err(error), warnings: Vec::new(), chosen: None }));
        }
        results.into_iter().flatten().collect()
    }
}

/// Each pairing's key, or `None` if its target cannot be cached.
fn keys(batch: &Batch<'_>, options: &Options) -> Vec<Option<Key>> {
    let target_keys: Vec<_> = batch
        .targets
        .iter()
        .map(|(attribute, target)| caching::target_key(target.as_ref(), &attribute.to_text(), options))
        .collect();
    let mut module_keys = HashMap::new();
    let key = |pairing: &Pairing| {
        let positions = options.code.line_tables || batch.targets[pairing.target].records_positions();
        let module_key = module_keys
            .entry((pairing.module, positions))
            .or_insert_with(|| caching::module_key(batch.modules[pairing.module], positions));
        Some(caching::job_key(module_key, &target_keys[pairing.target]?))
    };
    batch.pairings.iter().map(key).collect()
}
