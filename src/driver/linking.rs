//! Takes bitcode, and not MLIR, through the targets' flow.

use std::sync::{Mutex, OnceLock};

use gpu_opt_passes::mlir::Context;

use super::job::Finished;
use super::merge::Inputs;
use super::{Run, caching};
use crate::flow::{self, members};
use crate::input::LinkInput;
use crate::target::{Job, Object, TargetAttr};
use crate::{Diagnostic, Kind, Link, Options, Result};

impl Run<'_> {
    pub fn link(&mut self, link: &Link) -> Result<()> {
        let (pool, timings) = (&self.shared.pool, self.timings);
        let members = timings.time("read", || link.inputs.iter().map(members).collect::<Result<Vec<_>>>())?;
        let members: Vec<_> = members.into_iter().flatten().collect();
        let inputs = timings.time("read", || Inputs::load(&members, pool))?;
        self.input_files.extend(link.inputs.iter().filter_map(LinkInput::path));

        let origin = inputs.origin();
        let names = match &self.options.targets[..] {
            [] => Vec::from_iter(origin.chip.clone().or(link.fallback_target.clone())),
            named => named.to_vec(),
        };
        if names.is_empty() {
            let error = Diagnostic::error(Kind::Target, "the code does not say which chip it is for");
            return Err(inputs
                .foreign()
                .unwrap_or(error.help("name one with `--arch`, or with rustc's `-Ctarget-cpu`"))
                .into());
        }
        let inputs_key = self.options.usable_cache().map(|_| {
            let about = format!("link {:?}", (&link.exports, inputs.shape()));
            let parts: Vec<_> = [about.as_bytes()].into_iter().chain(members.iter().map(|it| it.bytes())).collect();
            caching::hash(&parts)
        });
        let (context, mut targets) = (Context::new(false), Vec::new());
        for name in &names {
            let mut options = self.options.clone();
            let is_own_chip = origin
                .chip
                .as_deref()
                .is_some_and(|chip| name.split(':').any(|part| chip.split(':').next() == Some(part)));
            options.inherited_features =
                link.features.iter().chain(origin.features.iter().filter(|_| is_own_chip)).cloned().collect();
            options.code_object_version = options.code_object_version.or(origin.code_object_version);
            let attribute = self
                .registry
                .attribute(&context, name, &options)
                .map_err(|it| inputs.foreign().map_or(it, Into::into))?;
            let (target, warnings) = self.registry.resolve(&context, attribute, &options)?;
            self.warnings.extend(warnings);
            let key = inputs_key.and_then(|inputs| {
                let target = caching::target_key(target.as_ref(), &attribute.to_string(), &options)?;
                Some(caching::job_key(&inputs, &target))
            });
            let entry =
                options.usable_cache().zip(key).and_then(|(cache, key)| cache.get(&[key], &mut self.warnings).pop()?);
            let known = Mutex::new(entry.and_then(|entry| caching::decode(&entry, None)));
            targets.push((target, options, key, known));
        }

        let outcomes = pool.map(&targets, |(target, options, _, known)| {
            let known = known.lock().ok().and_then(|mut known| known.take());
            Ok((known.is_some(), known.unwrap_or_else(|| self.link_for(target.as_ref(), link, &inputs, options))))
        });
        for (outcome, (target, options, key, _)) in outcomes.into_iter().zip(&targets) {
            let (is_hit, finished) = outcome?;
            if let Some((cache, key)) = options.usable_cache().zip(*key).filter(|_| !is_hit) {
                cache.put(
                    Vec::from_iter(caching::encode(&finished, None).map(|entry| (key, entry))),
                    &mut self.warnings,
                );
            }
            self.cache_hits += usize::from(is_hit);
            self.warnings.extend(finished.warnings);
            self.objects.push(Object { module: link.name.clone(), ..finished.object? });
            self.input_files.extend(target.input_files());
        }
        Ok(())
    }

    fn link_for(&self, target: &dyn TargetAttr, link: &Link, inputs: &Inputs, options: &Options) -> Finished {
        let job = Job::new(options, self.shared, self.timings, &link.name, &target.name());
        let job = Job { uses: Some(OnceLock::new()), ..job };
        let unable = || Diagnostic::error(Kind::Target, format!("{} does not take LLVM bitcode", target.name())).into();
        let serialized = target
            .steps()
            .ok_or_else(unable)
            .and_then(|steps| flow::with_fallbacks(steps, &job, &|steps| inputs.serialize(steps, &link.exports, &job)));
        let object = serialized.map(|it| Object::without_table("", it.payload, it.bytes, it.contents));
        if object.as_ref().is_ok_and(|object| object.kernels().is_empty()) && link.exports.is_empty() {
            let warning =
                Diagnostic::warning(Kind::Input, "there is no kernel and no exported symbol, so nothing is kept");
            job.warn(
                warning.help("give each entry point the kernel calling convention, as with `extern \"gpu-kernel\"`"),
            );
        }
        Finished { object, warnings: job.take_warnings(), chosen: None }
    }
}
