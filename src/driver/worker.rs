//! Takes one module to one object, or one unit of it to its code, in whichever context the thread has.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::atomic::Ordering;

use gpu_opt_passes::device::units::Holding;
use gpu_opt_passes::mlir::{Context, Ir, Op, catch_panic, lockstep};
use gpu_opt_passes::runner::lowering::remedy_for_types;
use gpu_opt_passes::{Cause, Diagnostic, Kind, Location, Result};
use indexmap::IndexMap;

use super::checks::check_module;
use super::targets::attached_to;
use crate::codegen::units;
use crate::options::Options;
use crate::support::agenda::Placement;
use crate::support::contexts::Contexts;
use crate::support::timing::Timings;
use crate::target::{GpuModule, Job, LlvmTarget, Object, Serialized, Shared, Signature, TargetAttr};

const MOST_EXPLANATIONS: usize = 8;

/// What all the jobs of one batch have in common.
pub(super) struct Worker<'a> {
    /// The dialects that belong to some kind of target.
    pub vendor_dialects: &'a [&'a str],
    pub options: &'a Options,
    pub shared: &'a Shared,
    pub timings: &'a Timings,
    /// The contexts that helper threads may use, and add to.
    pub contexts: Option<&'a Contexts>,
}

/// The outcome of a job.
#[derive(Clone)]
pub(crate) struct Finished<T = Object> {
    pub object: Result<T>,
    pub warnings: Vec<Diagnostic>,
    /// The passes that were chosen, as lines.
    pub chosen: Vec<String>,
}

/// A relocatable object, and the kernels in it.
#[derive(Clone)]
pub(super) struct UnitCode {
    pub bytes: Vec<u8>,
    pub signatures: IndexMap<String, Signature>,
}

/// What messages say of a module and its symbols.
pub(super) struct Places {
    name: String,
    module: Option<Location>,
    symbols: HashMap<String, Location>,
}

impl Places {
    pub fn of(module: Op<'_>) -> Self {
        let symbols = module.children().into_iter().filter_map(|op| Some((op.symbol()?, op.location()?))).collect();
        Self { name: module.symbol().unwrap_or_default(), module: module.location(), symbols }
    }
}

/// The context that a thread and its fibers work in.
enum ThreadContext<'a> {
    Callers(&'a Context),
    /// A helper's, which it gets for its first job, and leaves in `spares` if there are any.
    Helpers {
        context: OnceCell<Context>,
        spares: Option<&'a Contexts>,
    },
}

impl ThreadContext<'_> {
    fn get(&self, options: &Options) -> &Context {
        match self {
            Self::Callers(context) => context,
            Self::Helpers { context, spares } => {
                context.get_or_init(|| spares.and_then(Contexts::take).unwrap_or_else(|| options.context()))
            }
        }
    }
}

impl Drop for ThreadContext<'_> {
    fn drop(&mut self) {
        if let Self::Helpers { context, spares: Some(spares) } = self
            && let Some(context) = context.take()
        {
            spares.keep(context);
        }
    }
}

/// The `gpu.module` in the `builtin.module` that parsing wraps it in.
fn gpu_module<'a>(ir: &'a Ir<'_>) -> Op<'a> {
    ir.root().children().into_iter().find(|op| op.name() == "gpu.module").unwrap_or(ir.root())
}

impl Worker<'_> {
    /// Applies `work` to each item on the pool, with a context for each thread. `warm_up` runs beside a lone item.
    pub fn run_all<T: Sync, R: Send>(
        &self,
        items: &[T],
        place: impl Fn(&T) -> Placement,
        context: &Context,
        warm_up: impl Fn() + Sync,
        work: impl Fn(&Context, &T) -> R + Sync,
    ) -> Vec<Result<R>> {
        self.shared.has_run_jobs.store(true, Ordering::Relaxed);
        let pool = &self.shared.pool;
        let Self { options, contexts, .. } = *self;
        let for_helper = || ThreadContext::Helpers { context: OnceCell::new(), spares: contexts };
        let run_items = || {
            let own = ThreadContext::Callers(context);
            pool.map_with(items, place, &own, for_helper, |context, item| Ok(work(context.get(options), item)))
        };
        if items.len() == 1 && pool.has_spare_thread() { pool.beside(warm_up, run_items).1 } else { run_items() }
    }

    /// Compiles the `gpu.module` in `bytecode` for `target`, which is at `slot` among the module's own.
    pub fn run(&self, context: &Context, bytecode: &[u8], slot: usize, target: &dyn TargetAttr) -> Finished {
        self.lower_and(context, bytecode, slot, target, |module, warnings| self.serialize(module, target, warnings))
    }

    /// The same for the unit `number` of a module, which holds its symbols as `holdings` say.
    pub fn run_unit(
        &self,
        context: &Context,
        bytecode: &[u8],
        slot: usize,
        target: &LlvmTarget,
        number: usize,
        holdings: &HashMap<String, Holding>,
    ) -> Finished<UnitCode> {
        self.lower_and(context, bytecode, slot, target, |module, warnings| {
            let job = self.job(&Places::of(module.op), &format!("{}.{number}", target.name()));
            job.stage_done("1-lowered.mlir", || module.op.print(self.options.program.print))?;
            let signatures = module.kernels();
            let bytes = units::compile(target, module, holdings, &job)?;
            warnings.extend(job.take_warnings());
            Ok(UnitCode { bytes, signatures })
        })
    }

    /// Makes a module's object from its units', and gives the warnings about it.
    pub fn link_units(
        &self,
        target: &LlvmTarget,
        places: &Places,
        objects: Vec<Vec<u8>>,
        signatures: IndexMap<String, Signature>,
    ) -> Result<(Object, Vec<Diagnostic>)> {
        let job = self.job(places, &target.name());
        let kernels = Vec::from_iter(signatures.keys().cloned());
        let Serialized { bytes, payload, contents } = units::link(target, objects, &kernels, &job)?;
        let object = Object { signatures, ..Object::without_table(&places.name, payload, bytes, contents) };
        let warnings = job.take_warnings().into_iter().map(|warning| warning.at(places.module.clone())).collect();
        Ok((target.add_properties(object, &job), warnings))
    }

    fn job(&self, places: &Places, target: &str) -> Job<'_> {
        let mut job = Job::new(self.options, self.shared, self.timings, &places.name, target);
        job.module_location.clone_from(&places.module);
        job.symbol_locations.clone_from(&places.symbols);
        job
    }

    /// Lowers the module, and gives it to `finish` with a list for warnings.
    fn lower_and<T>(
        &self,
        context: &Context,
        bytecode: &[u8],
        slot: usize,
        target: &dyn TargetAttr,
        finish: impl Fn(&GpuModule<'_>, &mut Vec<Diagnostic>) -> Result<T>,
    ) -> Finished<T> {
        if !context.has_crashed() {
            let finished = self.lower_in(context, bytecode, slot, target, &finish);
            // A thread's fibers share its context, so a crash there may have been another's.
            if !context.has_crashed() || !lockstep::is_in_fiber() {
                return finished;
            }
        }
        self.lower_in(&self.options.context(), bytecode, slot, target, &finish)
    }

    fn lower_in<T>(
        &self,
        context: &Context,
        bytecode: &[u8],
        slot: usize,
        target: &dyn TargetAttr,
        finish: &impl Fn(&GpuModule<'_>, &mut Vec<Diagnostic>) -> Result<T>,
    ) -> Finished<T> {
        let mut name = String::new();
        let mut location = None;
        let mut passes = Vec::new();
        let mut warnings = Vec::new();
        let object = catch_panic("the compiler", || {
            self.options.check_cancelled()?;
            let mut ir = self.timings.time("parse", || Ir::parse(context, "", bytecode))?;
            name = gpu_module(&ir).symbol().unwrap_or_default();
            location = gpu_module(&ir).location();
            self.timings.time("lower", || self.lower(&mut ir, slot, target, &mut passes))?;
            // They must be taken before this gives way to another fiber.
            warnings = context.take_reported();
            finish(&GpuModule { context, op: gpu_module(&ir) }, &mut warnings)
        });
        let subject = format!("@{name} for {}", target.name());
        // Each explanation reads the module again.
        let mut explained = 0..MOST_EXPLANATIONS;
        let complete = |mut diagnostic: Diagnostic| {
            if needs_its_subject(&diagnostic, &target.name()) {
                diagnostic = diagnostic.note(format!("while compiling {subject}"));
            }
            if diagnostic.kind == Kind::Unsupported && !context.has_crashed() && explained.next().is_some() {
                diagnostic = with_its_origin(diagnostic, context, bytecode);
            }
            if diagnostic.kind == Kind::Cancelled { diagnostic } else { diagnostic.at(location.clone()) }
        };
        Finished {
            object: object.map_err(|error| error.map(complete)),
            warnings: warnings.into_iter().chain(context.take_reported()).map(|it| it.at(location.clone())).collect(),
            chosen: Vec::from_iter((!passes.is_empty()).then(|| format!("{subject}: {}", passes.join(",")))),
        }
    }

    /// Runs beside a job, on a thread that would otherwise be idle.
    pub fn warm_up(&self, target: &dyn TargetAttr) {
        target.warm_up(&Job::new(self.options, self.shared, self.timings, "", &target.name()));
    }

    fn lower(&self, ir: &mut Ir<'_>, slot: usize, target: &dyn TargetAttr, chosen: &mut Vec<String>) -> Result<()> {
        let module = gpu_module(ir);
        let own = attached_to(module).get(slot).copied();
        module.set("targets", ir.attributes().array(own.as_slice()));
        check_module(module, target, self.vendor_dialects, self.options)?;
        target.lowering().run(ir, self.options.index_bits(), chosen)?;
        // With one target attached, the verifier also holds each operation against the chip.
        ir.verify().map_err(|error| {
            error.map(|mut diagnostic| {
                diagnostic.kind = Kind::Unsupported;
                diagnostic
            })
        })
    }

    fn serialize(
        &self,
        module: &GpuModule<'_>,
        target: &dyn TargetAttr,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Object> {
        let job = self.job(&Places::of(module.op), &target.name());
        job.stage_done("1-lowered.mlir", || module.op.print(self.options.program.print))?;

        let serialized = match target.serialize_to_object(module, &job) {
            Err(error) if !module.context.has_crashed() => Err(error.map(|it| in_its_file(it, module.op))),
            outcome => outcome,
        };
        let serialized = serialized?;
        module.context.check_usable("making the object")?;
        let object = target.create_object(module, serialized, &job)?;
        warnings.extend(job.take_warnings());
        if object.kernels().is_empty() {
            let warning = Diagnostic::warning(
                Kind::Input,
                "this `gpu.module` has no kernel, so there is nothing in it to launch",
            );
            warnings.push(warning.help("mark the entry points `kernel`"));
        }
        Ok(object)
    }
}

/// Adds what the operation that the user wrote shows, which lowering may have replaced with others.
fn with_its_origin(mut diagnostic: Diagnostic, context: &Context, bytecode: &[u8]) -> Diagnostic {
    let Ok(ir) = Ir::parse(context, "", bytecode) else { return diagnostic };
    let is_there = |op: &Op<'_>| diagnostic.location.is_some() && op.location() == diagnostic.location;
    let Some(written) = gpu_module(&ir).walk().into_iter().find(is_there) else { return diagnostic };
    if diagnostic.has_cause(Cause::NotLowered) && !diagnostic.mentions(written.name()) {
        diagnostic = diagnostic.note(format!("it comes from this `{}`", written.name()));
    }
    diagnostic.help = diagnostic.help.take().or(remedy_for_types(written).map(str::to_owned));
    diagnostic
}

/// Whether a reader could not tell which module and target `diagnostic` is about. This affects only the wording.
fn needs_its_subject(diagnostic: &Diagnostic, target: &str) -> bool {
    match diagnostic.kind {
        Kind::Internal | Kind::Tool => true,
        Kind::Unsupported => !diagnostic.mentions(target),
        _ => false,
    }
}

/// A position that has been through LLVM has the right line and column, but its file may be missing, cut short, or
/// that of the function. The operation at that line and column has the whole of it.
fn in_its_file(mut diagnostic: Diagnostic, module: Op<'_>) -> Diagnostic {
    let Some(given) = diagnostic.location.take() else { return diagnostic };
    let mut places: Vec<Location> = module.walk().into_iter().filter_map(Op::location).collect();
    places.retain(|place| (place.line, place.column) == (given.line, given.column));
    let best = places.iter().find(|place| place.file.ends_with(&given.file)).or(places.first());
    diagnostic.at(best.cloned()).at(Some(given).filter(|given| !given.file.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Compiler;
    use crate::source::Source;
    use crate::target::{Lowering, Parameters, Rocdl, TargetKind};

    /// Starts lowering with a pass that crashes on a count of an `index`'s leading zeros.
    struct Crashing;

    impl TargetKind for Crashing {
        fn resolve(&self, attribute: &Parameters<'_>, options: &Options) -> Result<Option<Box<dyn TargetAttr>>> {
            let mut target = Rocdl::default().target(attribute, options)?;
            target.profile.lowering = Lowering::new().always("math-expand-ops").then(target.profile.lowering);
            Ok(Some(Box::new(target)))
        }
    }

    #[test]
    fn a_crash_in_a_shared_context_fails_only_its_own_module() {
        let module = |number: usize| {
            let operation = if number == 20 { "ctlz" } else { "absi" };
            let body = format!("%y = math.{operation} %x : index memref.store %y, %out[] : memref<index> gpu.return");
            format!("gpu.module @m{number} {{ gpu.func @k(%x: index, %out: memref<index>) kernel {{ {body} }} }}\n")
        };
        let compiler = Compiler::new(Options::new().target("gfx942").jobs(1)).with_target_kind(Crashing);
        let error = compiler.compile(&Source::new("test.mlir", String::from_iter((10..58).map(module)))).unwrap_err();
        let messages = Vec::from_iter(error.diagnostics().iter().map(|it| it.message.as_str()));
        assert_eq!(messages, ["the pass `math-expand-ops` failed: Segmentation fault"]);
        assert_eq!(error.diagnostics()[0].location.as_ref().unwrap().line, 11);
    }
}
