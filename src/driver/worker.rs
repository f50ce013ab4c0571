//! Takes one module to one object, in whichever context the thread has.

use gpu_opt_passes::mlir::{Context, Ir, Op, catch_panic};

use super::checks::check_module;
use super::targets::attached_to;
use crate::support::timing::Timings;
use crate::target::{GpuModule, Job, Object, Shared, TargetAttr};
use crate::{Diagnostic, Kind, Location, Options, Result};

/// What all the jobs of one batch have in common.
pub(super) struct Worker<'a> {
    /// The dialects that belong to some kind of target.
    pub vendor_dialects: &'a [&'a str],
    pub options: &'a Options,
    pub shared: &'a Shared,
    pub timings: &'a Timings,
}

/// The outcome of a job.
#[derive(Clone)]
pub(crate) struct Finished {
    pub object: Result<Object>,
    pub warnings: Vec<Diagnostic>,
    /// The passes that were chosen, as a line.
    pub chosen: Option<String>,
}

/// The `gpu.module` in the `builtin.module` that parsing wraps it in.
fn gpu_module<'a>(ir: &'a Ir<'_>) -> Op<'a> {
    ir.root().children().into_iter().find(|op| op.name() == "gpu.module").unwrap_or(ir.root())
}

impl Worker<'_> {
    /// Compiles the `gpu.module` in `bytecode` for `target`, which is at `slot` among the module's own.
    pub fn run(&self, context: &Context, bytecode: &[u8], slot: usize, target: &dyn TargetAttr) -> Finished {
        if context.has_crashed() {
            return self.run(&self.options.context(), bytecode, slot, target);
        }
        let (mut name, mut location) = (String::new(), None);
        let (mut passes, mut warnings) = (Vec::new(), Vec::new());
        let object = catch_panic("the compiler", || {
            self.options.check_cancelled()?;
            let mut ir = self.timings.time("parse", || Ir::parse(context, "", bytecode))?;
            (name, location) = (gpu_module(&ir).symbol().unwrap_or_default(), gpu_module(&ir).location());
            self.timings.time("lower", || self.lower(&mut ir, slot, target, &mut passes))?;
            self.serialize(&ir, target, &mut warnings)
        });
        let subject = format!("@{name} for {}", target.name());
        let complete = |mut diagnostic: Diagnostic| {
            if needs_its_subject(&diagnostic, &target.name()) {
                diagnostic = diagnostic.note(format!("while compiling {subject}"));
            }
            if diagnostic.kind == Kind::Cancelled { diagnostic } else { diagnostic.at(location.clone()) }
        };
        Finished {
            object: object.map_err(|error| error.map(complete)),
            warnings: context.take_reported().into_iter().chain(warnings).map(|it| it.at(location.clone())).collect(),
            chosen: (!passes.is_empty()).then(|| format!("{subject}: {}", passes.join(","))),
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
        target.lowering().run(ir, chosen)?;
        // With one target attached, the verifier also holds each operation against the chip.
        ir.verify().map_err(|error| {
            error.map(|mut diagnostic| {
                diagnostic.kind = Kind::Unsupported;
                diagnostic
            })
        })
    }

    fn serialize(&self, ir: &Ir<'_>, target: &dyn TargetAttr, warnings: &mut Vec<Diagnostic>) -> Result<Object> {
        let module = GpuModule { context: ir.context(), op: gpu_module(ir) };
        let mut job = Job::new(self.options, self.shared, self.timings, &module.name(), &target.name());
        job.module_location = module.location();
        let symbols = module.op.children().into_iter();
        job.symbol_locations = symbols.filter_map(|op| Some((op.symbol()?, op.location()?))).collect();
        job.stage_done("1-lowered.mlir", || module.op.print(self.options.program.print))?;

        let serialized = match target.serialize_to_object(&module, &job) {
            Err(error) if !ir.context().has_crashed() => Err(error.map(|it| in_its_file(it, module.op))),
            outcome => outcome,
        };
        let object = target.create_object(&module, serialized?, &job)?;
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
