//! Takes one module to one object, in whichever context the thread has.

use gpu_opt_passes::mlir::{AttributeExt, Context, Ir, Nesting, Op, contain};

use super::checks::check_module;
use crate::target::{GpuModule, Job, LOCATING_FILE, Object, Shared, TargetAttr};
use crate::timing::Timings;
use crate::{Diagnostic, Error, Kind, Location, Options, Result};

#[derive(Clone, Copy)]
pub(super) struct Work<'a> {
    /// The `gpu.module`, with all its targets attached.
    pub bytecode: &'a [u8],
    /// Which of those this job is for.
    pub slot: usize,
    pub target: &'a dyn TargetAttr,
    pub vendor_dialects: &'a [&'a str],
    pub options: &'a Options,
    pub shared: &'a Shared,
    pub timings: &'a Timings,
}

pub(super) struct Finished {
    pub object: Result<Object>,
    pub warnings: Vec<Diagnostic>,
    /// The passes that were chosen, as a line.
    pub chosen: Option<String>,
}

/// The `gpu.module` in the `builtin.module` that parsing wraps it in.
fn gpu_module<'a>(ir: &'a Ir<'_>) -> Op<'a> {
    ir.root().children().into_iter().find(|op| op.name() == "gpu.module").unwrap_or(ir.root())
}

impl Work<'_> {
    pub fn run(&self, context: &Context) -> Finished {
        if context.has_crashed() {
            return self.run(&self.options.context());
        }
        let (mut passes, mut warnings, mut module) = (Vec::new(), Vec::new(), (String::new(), None));
        let object = contain("the compiler", || {
            self.options.check_cancelled()?;
            let mut ir = self.timings.time("parse", || Ir::parse(context, "", self.bytecode))?;
            module = (gpu_module(&ir).symbol().unwrap_or_default(), gpu_module(&ir).location());
            self.timings.time("lower", || self.lower(&mut ir, &mut passes))?;
            self.serialize(&ir, &mut warnings)
        });
        let (name, location) = module;
        let subject = format!("@{name} for {}", self.target.name());
        let place = |diagnostic: Diagnostic| {
            let is_cancelled = diagnostic.kind == Kind::Cancelled;
            let lacks_target =
                diagnostic.kind == Kind::Unsupported && !diagnostic.message.contains(&self.target.name());
            if lacks_target || matches!(diagnostic.kind, Kind::Internal | Kind::Tool) {
                diagnostic.note(format!("while compiling {subject}"))
            } else {
                diagnostic
            }
            .at(location.clone().filter(|_| !is_cancelled))
        };
        Finished {
            object: object.map_err(|error| error.map(place)),
            warnings: context.take_reported().into_iter().chain(warnings).map(|it| it.at(location.clone())).collect(),
            chosen: (!passes.is_empty()).then(|| format!("{subject}: {}", passes.join(","))),
        }
    }

    fn lower(&self, ir: &mut Ir<'_>, chosen: &mut Vec<String>) -> Result<()> {
        let module = gpu_module(ir);
        let own = module
            .attribute("targets")
            .and_then(AttributeExt::as_array)
            .and_then(|targets| targets.get(self.slot).copied());
        module.set("targets", ir.attributes().array(own.as_slice()));
        check_module(module, self.target, self.vendor_dialects, self.options)?;
        self.target.lowering().run(ir, chosen)?;
        // With one target attached, the verifier also holds each operation against the chip.
        ir.verify().map_err(|error| {
            error.map(|mut it| {
                it.kind = Kind::Unsupported;
                it
            })
        })
    }

    fn job(&self, module: Option<Op<'_>>, is_locating: bool) -> Job<'_> {
        let name = module.and_then(Op::symbol).unwrap_or_default();
        let symbols = module.into_iter().flat_map(Op::children);
        Job {
            module_location: module.and_then(Op::location),
            symbol_locations: symbols.filter_map(|op| Some((op.symbol()?, op.location()?))).collect(),
            is_locating,
            ..Job::new(self.options, self.shared, self.timings, &name, &self.target.name())
        }
    }

    /// Runs beside the job, on a thread that would otherwise be idle.
    pub fn warm_up(&self) {
        self.target.warm_up(&self.job(None, false));
    }

    fn serialize(&self, ir: &Ir<'_>, warnings: &mut Vec<Diagnostic>) -> Result<Object> {
        let module = GpuModule { context: ir.context(), op: gpu_module(ir) };
        let job = self.job(Some(module.op), false);
        job.stage_done("1-lowered.mlir", || module.op.print(self.options.print))?;
        let serialized = self.target.serialize_to_object(&module, &job).map_err(|error| self.locate(ir, error))?;
        let object = self.target.create_object(&module, serialized, &job)?;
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

    /// Finds the operation behind an error that arose after translation, by failing again with line tables in
    /// which each operation's number is its line. Only a failing compile pays for this.
    fn locate(&self, ir: &Ir<'_>, error: Error) -> Error {
        if ir.context().has_crashed()
            || error.kind() == Kind::Cancelled
            || error.diagnostics().iter().all(|it| it.location.is_some())
        {
            return error;
        }
        let mut copy = ir.duplicate();
        let ops = copy.root().walk();
        let places: Vec<_> = ops.iter().map(|op| op.location()).collect();
        ops.into_iter().zip(1..).for_each(|(op, number)| op.set_location(&Location::new(LOCATING_FILE, number, 1)));
        let again = copy
            .run_upstream(
                "ensure-debug-info-scope-on-llvm-func{emission-kind=DebugDirectivesOnly}",
                Nesting::Implicit,
                false,
            )
            .map(|()| {
                let module = GpuModule { context: ir.context(), op: gpu_module(&copy) };
                self.target.serialize_to_object(&module, &self.job(Some(module.op), true))
            });
        let Ok(Err(again)) = again else { return error };
        let mut found =
            again.into_diagnostics().into_iter().map(|it| it.location.filter(|at| at.file == LOCATING_FILE));
        error.map(|it| it.at(found.next().flatten().and_then(|at| places.get(at.line as usize - 1)?.clone())))
    }
}
