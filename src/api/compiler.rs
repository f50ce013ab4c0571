//! The entry point of the library.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gpu_opt_passes::mlir::external_pass;
use gpu_opt_passes::{Diagnostic, Result, Severity};
use gpu_opt_tensors::Plan;

use super::diagnostics::{deny, merge_repeats, relocate};
use crate::driver::{Pipeline, Run};
use crate::link::Link;
use crate::options::{Options, ProgramForm};
use crate::report::Report;
use crate::source::Source;
use crate::support::pool::{Pool, isolated};
use crate::support::timing::Timings;
use crate::target::{Component, Object, Shared, TargetKind};
use crate::vendors::Registry;

/// What a compile made.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Output {
    /// The whole program, in the [`ProgramForm`](crate::ProgramForm) that was asked for.
    pub program: Vec<u8>,
    /// The objects, by module and then by target.
    pub objects: Vec<Object>,
    /// What each function on tensors has become.
    pub plans: Vec<Plan>,
    /// Warnings and remarks.
    pub warnings: Vec<Diagnostic>,
    /// The passes that were chosen, a line for each thing that they ran on.
    pub chosen_passes: Vec<String>,
    /// The files besides the source on which the result depends: linked bitcode, device libraries and tools.
    pub input_files: Vec<PathBuf>,
    /// How many of the objects came from the cache.
    pub cache_hits: usize,
    /// The time that each stage took, summed over threads. The stages' names are for people.
    pub timings: Vec<(&'static str, Duration)>,
    /// For [`ProgramForm::Unlowered`]: the host functions, each with whether it is public.
    #[serde(skip)]
    pub(super) functions: Vec<(String, bool)>,
}

impl Output {
    /// The objects' kernel tables, and the plans.
    pub fn report(&self) -> Report {
        Report { plans: self.plans.clone(), ..Report::of(&self.objects) }
    }
}

/// Compiles MLIR. It can be shared between threads, and is faster the second time because it keeps the device
/// libraries and target machines that it has used.
///
/// A fatal error or a fault inside MLIR, LLVM or lld becomes an [`Error`](crate::Error). To that end, handlers for the
/// fault signals are in place while a compile runs. They pass on any fault that is not the compiler's.
#[derive(Clone)]
pub struct Compiler {
    options: Options,
    registry: Registry,
    shared: Arc<Shared>,
}

impl Compiler {
    /// A compiler that knows `#rocdl.target` and `#nvvm.target`.
    pub fn new(options: Options) -> Self {
        let threads = options
            .control
            .jobs
            .filter(|&jobs| jobs > 0)
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let pool = Pool::new(threads, options.control.permits.clone());
        Self { options, registry: Registry::built_in(), shared: Shared::new(pool).into() }
    }

    /// Its options.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The same compiler with other options, as for one compile's own cancellation. The two share their threads,
    /// device libraries and target machines, so [`Options::jobs`] and [`Options::thread_permits`] stay as they were.
    #[must_use]
    pub fn with_options(&self, change: impl FnOnce(Options) -> Options) -> Self {
        Self { options: change(self.options.clone()), ..self.clone() }
    }

    /// Adds a kind of target, which is asked before those that it already has.
    #[must_use]
    pub fn with_target_kind(mut self, kind: impl TargetKind + 'static) -> Self {
        self.registry.register(Arc::new(kind));
        self
    }

    /// Does the whole job, as `--gpu-compile` does.
    pub fn compile(&self, source: &Source) -> Result<Output> {
        self.run(source, &Pipeline::new().compiling())
    }

    /// Runs `pipeline`. If the options name targets and no pass serializes, `gpu-compile` follows.
    pub fn run(&self, source: &Source, pipeline: &Pipeline) -> Result<Output> {
        let attempt = |source: &Source| self.attempt(|run| run.execute(source, pipeline));
        match attempt(source) {
            Err(error) if !self.options.program.keep_repeats => self.finish(Err(relocate(error, source, attempt))),
            outcome => self.finish(outcome),
        }
    }

    /// `pipeline` as a pass on a `builtin.module`, for a front end's own pass manager in `context`.
    ///
    /// The pass works on a copy, so a crash is contained and a failure leaves the module as it was. `report` is given
    /// each run's objects and warnings, or its errors, which are also emitted in `context`.
    pub fn pass(
        &self,
        context: &melior::Context,
        pipeline: Pipeline,
        report: impl Fn(&Result<Output>) + Send + Sync + 'static,
    ) -> melior::pass::Pass {
        let compiler =
            self.with_options(|options| options.program_form(ProgramForm::Bytecode).allow_unregistered_dialects(true));
        external_pass(context, move |bytecode| {
            let outcome = compiler.run(&Source::new("<module>", bytecode), &pipeline);
            report(&outcome);
            outcome.map(|output| output.program)
        })
    }

    /// Links LLVM bitcode into one object for each target, or for the chip that it was built for if the options name
    /// none. [`Output::program`] is empty.
    pub fn link(&self, link: &Link) -> Result<Output> {
        self.finish(self.attempt(|run| link.run(run).map(|()| Vec::new())))
    }

    /// The objects in a compiled file: any that [`objects::unpack`](crate::objects::unpack) reads, or MLIR with
    /// `gpu.binary` operations.
    pub fn read_objects(&self, source: &Source) -> Result<Vec<Object>> {
        super::inspect::read(source, &self.registry, &self.options)
    }

    /// The parts of the vendors' toolkits, and where each was found or sought.
    pub fn components(&self) -> Vec<Component> {
        self.registry.kinds().flat_map(|kind| kind.components(&self.options)).collect()
    }

    /// The names that [`Options::target`] takes.
    pub fn target_names(&self) -> Vec<String> {
        self.registry.kinds().flat_map(TargetKind::names).collect()
    }

    /// The ways to compile for the device whose target is `device`, the best first; none if the options name targets.
    pub(super) fn for_device(&self, device: &str) -> Vec<Self> {
        if !self.options.program.targets.is_empty() {
            return Vec::new();
        }
        let own = self.registry.kinds().find_map(|kind| kind.choices_for_device(device, &self.options));
        let choices = own.unwrap_or_else(|| vec![self.options.clone().target(device)]);
        choices.into_iter().map(|options| self.with_options(|_| options)).collect()
    }

    /// Does `work`, which returns the program. An error holds the warnings that came before it.
    fn attempt(&self, work: impl FnOnce(&mut Run<'_>) -> Result<Vec<u8>> + Send) -> Result<Output> {
        let timings = Timings::default();
        let mut run = Run::new(&self.registry, &self.shared, &self.options, &timings);
        let program = isolated(|| work(&mut run));
        let Run { objects, mut warnings, chosen: chosen_passes, input_files, cache_hits, functions, plans, .. } = run;
        if self.options.program.deny_warnings {
            deny(&mut warnings);
        }
        match program {
            Ok(_) if warnings.iter().any(|it| it.severity == Severity::Error) => Err(warnings.into_iter().collect()),
            Ok(program) => Ok(Output {
                program,
                objects,
                plans,
                warnings,
                chosen_passes,
                input_files: input_files.into_iter().collect(),
                cache_hits,
                timings: timings.into_stages(),
                functions,
            }),
            Err(error) => Err(warnings.into_iter().chain(error.into_diagnostics()).collect()),
        }
    }

    /// Merges the diagnostics that have one cause, unless they are to be kept.
    fn finish(&self, outcome: Result<Output>) -> Result<Output> {
        match outcome {
            _ if self.options.program.keep_repeats => outcome,
            Ok(output) => Ok(Output { warnings: merge_repeats(output.warnings), ..output }),
            Err(error) => Err(merge_repeats(error.into_diagnostics()).into_iter().collect()),
        }
    }
}
