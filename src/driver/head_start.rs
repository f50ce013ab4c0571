//! Has an idle thread set up the first target's back end while the input is being parsed.

use std::sync::atomic::Ordering;

use gpu_opt_passes::mlir::{Context, register_passes};

use super::Run;
use super::plan::Step;
use crate::options::Options;
use crate::source::Source;
use crate::target::{Job, TargetAttr};

impl<'a> Run<'a> {
    /// The work for that thread, or `None` if it would be in vain. That is so after a compiler's first compile, and is
    /// likely with a cache.
    pub(super) fn head_start<'s>(
        &self,
        context: &Context,
        source: &Source,
        steps: &'s [Step],
    ) -> Option<impl Fn() + Sync + use<'a, 's>> {
        let Self { shared, timings, contexts, .. } = *self;
        let targets = steps.iter().find_map(Step::targets)?;
        let is_worthwhile = shared.pool.has_spare_thread() && targets.options.usable_cache().is_none();
        if !is_worthwhile || shared.has_started.swap(true, Ordering::Relaxed) {
            return None;
        }
        let target = targets.first_named().or_else(|| {
            let text = source.first_target_attribute()?;
            // Most of the guess's time goes on loading dialects, which the parser needs next.
            shared.pool.beside(register_passes, || targets.guess_from(text, context)).1
        });
        Some(move || {
            register_passes();
            let Some(target) = &target else { return };
            target.warm_up(&Job::new(&targets.options, shared, timings, "", &target.name()));
            // Once the jobs have started, a thread that wants a context has made its own.
            if let Some(contexts) = contexts.filter(|_| !shared.has_run_jobs.load(Ordering::Relaxed)) {
                contexts.keep(context_for(target.as_ref(), &targets.options));
            }
        })
    }
}

/// A context for a helper thread, with the dialects that take longest to load.
fn context_for(target: &dyn TargetAttr, options: &Options) -> Context {
    let context = options.context();
    for dialect in ["gpu", "memref"].iter().chain(target.dialects().first()) {
        context.melior().get_or_load_dialect(dialect);
    }
    context
}
