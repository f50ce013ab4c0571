//! Runs a pipeline over one input. Knows targets only through their traits.

mod alternatives;
mod attributes;
mod binaries;
mod by_kernel;
pub(crate) mod caching;
mod checks;
mod code_keys;
mod compile;
mod head_start;
pub(crate) mod host_object;
mod limits;
mod pipeline;
mod plan;
mod portable;
mod schedule;
mod targets;
mod worker;

use std::path::PathBuf;

use gpu_opt_passes::device::check_bare_pointers;
use gpu_opt_passes::host::functions::function_names;
use gpu_opt_passes::mends::{self, Setting};
use gpu_opt_passes::mlir::{Context, Ir, Op};
use gpu_opt_passes::runner::registry::Pass;
use gpu_opt_passes::{Cause, Diagnostic, Error, Kind, Location, Result};
use gpu_opt_tensors::Plan;
use indexmap::IndexSet;
use melior::ir::operation::OperationLike;

pub use self::pipeline::Pipeline;
use self::plan::Step;
pub(crate) use self::worker::Finished;
use crate::options::{Options, ProgramForm};
use crate::source::Source;
use crate::support::contexts::Contexts;
use crate::support::timing::Timings;
use crate::target::{Object, Shared};
use crate::vendors::Registry;

/// One input on its way through a pipeline.
pub(crate) struct Run<'a> {
    pub registry: &'a Registry,
    pub shared: &'a Shared,
    pub options: &'a Options,
    pub objects: Vec<Object>,
    pub warnings: Vec<Diagnostic>,
    /// The passes that were chosen, a line for each thing that they ran on.
    pub chosen: Vec<String>,
    pub input_files: IndexSet<PathBuf>,
    pub cache_hits: usize,
    /// For [`ProgramForm::Unlowered`]: the host functions, each with whether it is public.
    pub functions: Vec<(String, bool)>,
    pub plans: Vec<Plan>,
    pub timings: &'a Timings,
    /// Where contexts come from and go back to, unless this compile needs its own.
    contexts: Option<&'a Contexts>,
}

impl<'a> Run<'a> {
    pub fn new(registry: &'a Registry, shared: &'a Shared, options: &'a Options, timings: &'a Timings) -> Self {
        let (objects, warnings, chosen, input_files) = Default::default();
        Self {
            registry,
            shared,
            options,
            objects,
            warnings,
            chosen,
            input_files,
            cache_hits: 0,
            functions: Vec::new(),
            plans: Vec::new(),
            timings,
            contexts: None,
        }
    }

    /// Returns the program in the form that the options ask for.
    pub fn execute(&mut self, source: &Source, pipeline: &Pipeline) -> Result<Vec<u8>> {
        self.contexts = self.can_share_contexts(source, pipeline).then_some(&self.shared.contexts);
        let context = self.contexts.and_then(Contexts::take).unwrap_or_else(|| self.options.context());
        let program = self.execute_in(&context, source, pipeline);
        // The failed parse has declared the resources, empty, so the second needs a context of its own.
        if program.as_ref().is_err_and(|error| error.has_cause(Cause::LinkEntryIsNoString))
            && let Some(respelled) = source.with_link_resources_as_strings()
        {
            return self.execute(&respelled, pipeline);
        }
        self.warnings.extend(context.take_reported());
        if let Some(contexts) = self.contexts.filter(|_| program.is_ok()) {
            contexts.keep(context);
        }
        program
    }

    /// Whether this compile needs nothing special of a context, and leaves nothing there that a later one could notice.
    /// A user's passes may define anything.
    fn can_share_contexts(&self, source: &Source, pipeline: &Pipeline) -> bool {
        pipeline.only_compiles() && self.options.has_plain_context() && !source.may_define_names()
    }

    fn execute_in(&mut self, context: &Context, source: &Source, pipeline: &Pipeline) -> Result<Vec<u8>> {
        let steps = plan::plan(context, pipeline, self.registry, self.options)?;
        match self.head_start(context, source, &steps) {
            Some(head_start) => {
                self.shared.pool.beside(head_start, || self.follow(&steps, context, source, pipeline)).1
            }
            None => self.follow(&steps, context, source, pipeline),
        }
    }

    fn follow(&mut self, steps: &[Step], context: &Context, source: &Source, pipeline: &Pipeline) -> Result<Vec<u8>> {
        let timings = self.timings;
        let mut ir = timings
            .time("parse", || source.check().and_then(|()| Ir::parse(context, source.name(), source.bytes())))
            .map_err(|error| source.name_a_converter(source.blame_its_writer(error)))?;
        // As in `mlir-opt`, the module that is made around a later part is at the part's start.
        let is_implicit = || ir.root().melior().location().to_string().ends_with(":0:0)");
        for start in source.part_start.iter().filter(|_| is_implicit()) {
            ir.root().set_location(start);
        }
        timings.time("verify", || limits::check_aliases(&ir))?;
        if let Err(error) = timings.time("verify", || ir.verify()) {
            // A kernel may use a function from outside its module, which is valid only once that is copied in.
            let import = Pass::named("gpu-import-symbols").filter(|_| steps.first().is_some_and(Step::imports_symbols));
            import.ok_or_else(|| source.blame_its_writer(error))?.run(&mut ir, "")?;
            ir.verify()?;
        }
        let start = ir.root().children().first().and_then(|op| op.location());
        let setting = Setting {
            nesting: pipeline.nesting(),
            verifies: true,
            index_bits: plan::index_bits(steps),
            is_named: true,
        };
        self.run(&mut ir, steps, setting).map_err(|error| locate_failures(error, &start))?;
        timings.time("write", || match self.options.program.program_form {
            ProgramForm::Text | ProgramForm::Plan => ir.print(self.options.program.print),
            ProgramForm::Bytecode => Ok(ir.root().to_bytecode()),
            ProgramForm::HostObject => {
                host_object::emit(&ir, self.shared, self.options).map_err(|error| locate_failures(error, &start))
            }
            ProgramForm::Omitted => Ok(Vec::new()),
            ProgramForm::Unlowered => {
                self.functions = function_names(ir.root());
                Ok(if self.functions.is_empty() { Vec::new() } else { ir.root().to_bytecode() })
            }
        })
    }

    fn run(&mut self, ir: &mut Ir<'_>, steps: &[Step], setting: Setting) -> Result<()> {
        for step in steps {
            self.options.check_cancelled()?;
            match step {
                Step::Upstream(passes) => {
                    self.run_upstream(ir, passes, |ir| ir.run_upstream(passes, setting.nesting, true))?;
                    continue;
                }
                Step::Nested(anchor, steps) => {
                    let is_anchor = |op: Op<'_>| op.name() == anchor || anchor == "any" && op.has_body();
                    ir.for_each_child(is_anchor, |child| self.run(child, steps, setting))?;
                    continue;
                }
                Step::Mended(pass) => {
                    self.run_upstream(ir, &pass.to_string(), |ir| mends::run_upstream(ir, pass, setting))?
                }
                Step::Ours(pass, options) => self.timings.time("passes", || pass.run(ir, options))?,
                Step::ToBinary(targets) => shown(ir, plan::TO_BINARY, |ir| self.module_to_binary(ir, targets))?,
                Step::Compile(targets) => shown(ir, plan::COMPILE, |ir| self.compile(ir, targets))?,
            }
            self.timings.time("verify", || ir.verify())?;
        }
        Ok(())
    }

    /// Calls `run`, which runs the upstream `passes`.
    fn run_upstream(&self, ir: &mut Ir<'_>, passes: &str, run: impl FnOnce(&mut Ir<'_>) -> Result<()>) -> Result<()> {
        // Upstream says neither which kernel nor which argument does not suit bare pointers. Once it has failed the
        // kernels are half converted, so the better message is made first.
        let bare_pointers = if plan::may_use_bare_pointers(passes) { check_bare_pointers(ir.root()) } else { Ok(()) };
        match self.timings.time("passes", || run(ir)) {
            Err(error) if error.has_cause(Cause::NoBarePointer) || error.has_cause(Cause::IllegalKernel) => {
                bare_pointers.and(Err(error))
            }
            outcome => outcome,
        }
    }
}

fn shown<'c>(ir: &mut Ir<'c>, pass: &str, run: impl FnOnce(&mut Ir<'c>) -> Result<()>) -> Result<()> {
    ir.context().dump(pass, false, ir.root());
    run(ir).map(|()| ir.context().dump(pass, true, ir.root()))
}

/// Gives errors that have no place the place where the program starts.
fn locate_failures(error: Error, start: &Option<Location>) -> Error {
    error.map(|it| if matches!(it.kind, Kind::Usage | Kind::Cancelled) { it } else { it.at(start.clone()) })
}
