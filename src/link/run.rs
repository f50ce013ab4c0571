//! Runs a link: chooses its targets, and makes each one's object or takes it from the cache.

use std::sync::OnceLock;

use gpu_opt_passes::mlir::Context;
use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use super::Link;
use super::merge::Inputs;
use crate::bitcode::{Member, Origin, members};
use crate::cache::Key;
use crate::codegen::with_fallbacks;
use crate::driver::{Finished, Run, caching};
use crate::options::Options;
use crate::support::input::LinkInput;
use crate::target::{Job, Object, TargetAttr};

/// One of a link's targets.
struct Destination {
    target: Box<dyn TargetAttr>,
    options: Options,
    key: Option<Key>,
    cached: Option<Finished>,
}

impl Link {
    /// Leaves the objects and the warnings in `run`.
    pub(crate) fn run(&self, run: &mut Run<'_>) -> Result<()> {
        let members = run.timings.time("read", || self.inputs.iter().map(members).collect::<Result<Vec<_>>>())?;
        let members: Vec<_> = members.into_iter().flatten().collect();
        let inputs = run.timings.time("read", || Inputs::load(&members, &run.shared.pool))?;
        run.input_files.extend(self.inputs.iter().filter_map(LinkInput::path));

        let destinations = self.destinations(run, &members, &inputs)?;
        let outcomes = run.shared.pool.map(&destinations, |destination| {
            Ok(destination.cached.clone().unwrap_or_else(|| self.link_for(run, destination, &inputs)))
        });
        for (outcome, destination) in outcomes.into_iter().zip(&destinations) {
            let finished = outcome?;
            if destination.cached.is_some() {
                run.cache_hits += 1;
            } else if let Some((cache, key)) = run.options.usable_cache().zip(destination.key)
                && let Some(entry) = caching::encode(&finished, None)
            {
                cache.put(vec![(key, entry)], &mut run.warnings);
            }
            run.warnings.extend(finished.warnings);
            run.objects.push(Object { module: self.name.clone(), ..finished.object? });
            run.input_files.extend(destination.target.input_files());
        }
        Ok(())
    }

    fn destinations(&self, run: &mut Run<'_>, members: &[Member], inputs: &Inputs) -> Result<Vec<Destination>> {
        let origin = inputs.origin();
        let mut names = run.options.program.targets.clone();
        if names.is_empty() {
            names.extend(origin.chip.clone().or(self.fallback_target.clone()));
        }
        if names.is_empty() {
            let error = Diagnostic::error(Kind::Target, "the code does not say which chip it is for");
            bail!(inputs.foreign().unwrap_or(error.help("name one with `--arch`, or with rustc's `-Ctarget-cpu`")));
        }
        let cache = run.options.usable_cache();
        let inputs_key = cache.map(|_| self.key(members, inputs));
        let context = Context::new(false);
        let mut destinations = Vec::new();
        for name in &names {
            let options = self.options_for(name, &origin, run.options);
            let attribute = run.registry.attribute(&context, name, &options);
            let attribute = attribute.map_err(|error| inputs.foreign().map_or(error, Into::into))?;
            let (target, warnings) = run.registry.resolve(&context, attribute, &options)?;
            run.warnings.extend(warnings);
            let key = inputs_key.and_then(|inputs_key| {
                let target_key = caching::target_key(target.as_ref(), &attribute.to_string(), &options)?;
                Some(caching::job_key(&inputs_key, &target_key))
            });
            let entry = cache.zip(key).and_then(|(cache, key)| cache.get(&[key], &mut run.warnings).pop()?);
            let cached = entry.and_then(|entry| caching::decode(&entry, None));
            destinations.push(Destination { target, options, key, cached });
        }
        Ok(destinations)
    }

    /// Stands for everything but the target.
    fn key(&self, members: &[Member], inputs: &Inputs) -> Key {
        let about = format!("link {:?}", (&self.exports, inputs.shape()));
        let parts: Vec<_> = [about.as_bytes()].into_iter().chain(members.iter().map(Member::bytes)).collect();
        caching::hash(&parts)
    }

    /// The options for the target `name`, with what it takes over from the code.
    fn options_for(&self, name: &str, origin: &Origin, options: &Options) -> Options {
        let own_chip = origin.chip.as_deref().and_then(|id| id.split(':').next());
        let mut options = options.clone();
        options.code.inherited_features = self.features.clone();
        if name.split(':').any(|part| Some(part) == own_chip) {
            options.code.inherited_features.extend(origin.features.iter().cloned());
        }
        options.code.code_object_version = options.code.code_object_version.or(origin.code_object_version);
        options
    }

    fn link_for(&self, run: &Run<'_>, Destination { target, options, .. }: &Destination, inputs: &Inputs) -> Finished {
        let mut job = Job::new(options, run.shared, run.timings, &self.name, &target.name());
        job.uses = Some(OnceLock::new());
        let serialized = match target.as_llvm_target() {
            Some(target) => with_fallbacks(target, &job, || inputs.serialize(target, &self.exports, &job)),
            None => {
                Err(Diagnostic::error(Kind::Target, format!("{} does not take LLVM bitcode", target.name())).into())
            }
        };
        let object = serialized.map(|it| Object::without_table("", it.payload, it.bytes, it.contents));
        if object.as_ref().is_ok_and(|object| object.kernels().is_empty()) && self.exports.is_empty() {
            let warning =
                Diagnostic::warning(Kind::Input, "there is no kernel and no exported symbol, so nothing is kept");
            job.warn(
                warning.help("give each entry point the kernel calling convention, as with `extern \"gpu-kernel\"`"),
            );
        }
        Finished { object, warnings: job.take_warnings(), chosen: Vec::new() }
    }
}
