//! Gets each job of a batch its result: from the cache, or by running it on the pool.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering};

use gpu_opt_passes::mlir::{AttributeExt, Context};

use super::binaries::{Batch, JobSpec};
use super::job::{Finished, Work};
use super::{Run, caching};
use crate::cache::Key;
use crate::{Options, Progress};

impl Run<'_> {
    /// The results in the order of the batch's jobs.
    pub(super) fn finish_jobs(&mut self, context: &Context, batch: &Batch<'_>, options: &Options) -> Vec<Finished> {
        let Some(cache) = options.usable_cache().filter(|_| !batch.jobs.is_empty()) else {
            return self.run_jobs(context, batch, &Vec::from_iter(0..batch.jobs.len()), options);
        };
        let module_of = |job: usize| Some(batch.modules[batch.jobs[job].module]);
        let (keys, mut results) = self.timings.time("cache", || {
            let keys = keys(batch, options);
            let mut entries =
                cache.get(&keys.iter().flatten().copied().collect::<Vec<_>>(), &mut self.warnings).into_iter();
            let decode = |(job, key): (usize, &Option<Key>)| {
                caching::decode(&key.and_then(|_| entries.next()?)?, module_of(job))
            };
            let results: Vec<_> = keys.iter().enumerate().map(decode).collect();
            (keys, results)
        });
        let missing: Vec<_> = (0..results.len()).filter(|&job| results[job].is_none()).collect();
        self.cache_hits += results.len() - missing.len();
        let finished = self.run_jobs(context, batch, &missing, options);
        self.timings.time("cache", || {
            let entry =
                |(&job, finished): (&usize, &Finished)| Some((keys[job]?, caching::encode(finished, module_of(job))?));
            cache.put(missing.iter().zip(&finished).filter_map(entry).collect(), &mut self.warnings);
        });
        missing.into_iter().zip(finished).for_each(|(job, finished)| results[job] = Some(finished));
        results.into_iter().flatten().collect()
    }

    /// Runs the jobs at the positions `wanted`, and returns their results in that order.
    fn run_jobs(&self, context: &Context, batch: &Batch<'_>, wanted: &[usize], options: &Options) -> Vec<Finished> {
        let mut bytecode = vec![Vec::new(); batch.modules.len()];
        for module in wanted.iter().map(|&job| batch.jobs[job].module) {
            if bytecode[module].is_empty() {
                bytecode[module] = batch.modules[module].to_bytecode();
            }
        }
        let vendor_dialects: Vec<_> = self.registry.kinds().flat_map(|kind| kind.dialects()).copied().collect();
        let (shared, timings) = (self.shared, self.timings);
        let work = wanted.iter().map(|&job| batch.jobs[job]).map(|job| {
            let (bytecode, target) = (&bytecode[job.module], batch.targets[job.target].as_ref());
            Work { bytecode, slot: job.slot, target, vendor_dialects: &vendor_dialects, options, shared, timings }
        });
        // The largest start first, so that no thread is left with one at the end.
        let mut queue: Vec<_> = work.enumerate().map(|(position, work)| (Some(position), work)).collect();
        queue.sort_by_key(|(_, work)| Reverse(work.bytecode.len()));
        if let [(_, only)] = queue[..]
            && shared.pool.has_spare_thread()
        {
            queue.push((None, only));
        }

        let done = AtomicUsize::new(0);
        let report = |done| options.progress.iter().for_each(|report| report.0(Progress { done, total: wanted.len() }));
        report(0);
        let fresh = || options.context();
        let outcomes = shared.pool.map_with(&queue, context, fresh, |context, (position, work)| {
            if position.is_none() {
                work.warm_up();
                return Ok(None);
            }
            let finished = work.run(context);
            report(done.fetch_add(1, Ordering::Relaxed) + 1);
            Ok(Some(finished))
        });
        let finish = |outcome: crate::Result<_>| {
            outcome.unwrap_or_else(|error| Some(Finished { object: Err(error), warnings: Vec::new(), chosen: None }))
        };
        let mut results: Vec<_> =
            queue.iter().zip(outcomes).filter_map(|((position, _), outcome)| position.zip(finish(outcome))).collect();
        results.sort_by_key(|(position, _)| *position);
        results.into_iter().map(|(_, finished)| finished).collect()
    }
}

fn keys(batch: &Batch<'_>, options: &Options) -> Vec<Option<Key>> {
    let targets: Vec<_> = batch
        .targets
        .iter()
        .map(|(attribute, target)| caching::target_key(target.as_ref(), &attribute.to_text(), options))
        .collect();
    let mut modules = std::collections::HashMap::new();
    let key = |job: &JobSpec| {
        let positions = batch.targets[job.target].records_positions();
        let module = modules.entry((job.module, positions));
        let module = module.or_insert_with(|| caching::module_key(batch.modules[job.module], positions));
        Some(caching::job_key(module, &targets[job.target]?))
    };
    batch.jobs.iter().map(key).collect()
}
