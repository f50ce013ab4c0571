//! Has an idle thread set up the first target's back end while the input is being parsed.

use std::sync::atomic::Ordering;

use super::Run;
use super::plan::Step;
use crate::source::Source;
use crate::target::Job;

impl<'a> Run<'a> {
    /// The work for that thread, or `None` if it would be in vain. That is so after a compiler's first compile, and is
    /// likely with a cache.
    pub(super) fn head_start<'s>(
        &self,
        source: &'s Source,
        steps: &'s [Step],
    ) -> Option<impl Fn() + Sync + use<'a, 's>> {
        let Self { shared, timings, contexts, .. } = *self;
        let targets = steps.iter().find_map(Step::targets)?;
        let is_worthwhile = shared.pool.has_spare_thread() && targets.options.usable_cache().is_none();
        if !is_worthwhile || shared.has_started.swap(true, Ordering::Relaxed) {
            return None;
        }
        Some(move || {
            gpu_opt_passes::mlir::register_passes();
            let mut context = std::cell::OnceCell::new();
            let target = targets.likely_first(source, &context);
            if let Some((contexts, context)) = contexts.zip(context.take()) {
                context.take_reported();
                contexts.keep(context);
            }
            if let Some(target) = target {
                target.warm_up(&Job::new(&targets.options, shared, timings, "", &target.name()));
            }
        })
    }
}
