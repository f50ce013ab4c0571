//! The flow that every target shares: translate, link, optimize, emit ISA, make the binary, verify.
//! It knows vendors only through [`Vendor`].

mod archive;
mod checks;
mod explain;
mod graph;
mod library;
pub(crate) mod link;
pub(crate) mod math;
pub(crate) mod preset;
mod split;
mod vendor;
mod verify;

use std::path::PathBuf;

use gpu_opt_objects::{CodeObject, Format, Kernel};
use gpu_opt_passes::lowering::check_lowered;
use gpu_opt_passes::mlir::Attributes;

pub(crate) use self::archive::{Member, members};
pub(crate) use self::checks::check_workgroup_memory;
use self::explain::Sites;
pub(crate) use self::explain::readable;
pub(crate) use self::graph::{References, WORKGROUP};
pub(crate) use self::library::{DeviceLibraries, Library, Origin};
pub(crate) use self::vendor::{Common, Vendor};
use crate::llvm::{Failure, FileKind, LlvmModule, Machine};
use crate::target::{GpuModule, Job, Lowering, Object, Property, Serialized, TargetAttr};
use crate::{Error, Payload, Result};

/// Generated code, before it is assembled or linked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Isa {
    /// AMD assembly, or PTX.
    Assembly(Vec<u8>),
    /// A relocatable ELF object. Not accepted where the payload is [`Payload::Isa`].
    Object(Vec<u8>),
}

/// The steps of [`serialize`]. Each does what the base target does unless it is overridden.
///
/// A large module is cut into parts after linking, so `optimize` and `emit_isa` may be called several times at
/// once, each with some of the kernels.
pub trait Steps: Sync {
    /// The built-in target that this one is based on.
    fn base(&self) -> &LlvmTarget;

    /// Translates the lowered module to LLVM IR.
    fn translate(&self, module: &GpuModule<'_>, job: &Job<'_>) -> Result<LlvmModule> {
        self.base().translate_module(module, job)
    }

    /// Links in the user's bitcode and the device libraries, and applies the target's flags.
    fn link(&self, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        link::link(self.base(), module, job)
    }

    /// Runs LLVM's optimizer.
    fn optimize(&self, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        let base = self.base();
        let level = base.vendor.machine().level;
        if level == 0 {
            return base.run_passes(module, "default<O0>", job);
        }
        // The inliner would take these anyway, but only after simplifying them, and would then simplify the result
        // again. Most are library routines, and inlining them first saves a third of the optimizer's time.
        for function in module.functions().into_iter().filter(|it| it.is_local() && !it.has_flag("noinline")) {
            if function.calls().len() == 1 && function.value().users().len() == 1 {
                function.set_flag("alwaysinline");
            }
        }
        base.run_passes(module, &format!("always-inline,default<O{level}>"), job)
    }

    /// Generates code.
    fn emit_isa(&self, module: LlvmModule, job: &Job<'_>) -> Result<Isa> {
        self.base().generate_code(module, job)
    }

    /// Assembles and links the parts' code into the payload that the job asks for, and reads its kernels back.
    fn make_binary(&self, parts: Vec<Isa>, job: &Job<'_>) -> Result<Serialized> {
        self.base().vendor.make_binary(parts, job)
    }
}

/// Takes a lowered module through `steps`, checking it between them and verifying the result.
pub fn serialize(steps: &dyn Steps, module: &GpuModule<'_>, job: &Job<'_>) -> Result<Serialized> {
    let translated = job.timings.time("translate", || steps.translate(module, job))?;
    finish(steps, translated, Vec::new(), &module.kernels().into_keys().collect::<Vec<_>>(), job)
}

/// The steps from linking on. `natives` are relocatable objects to put beside the module's code.
pub(crate) fn finish(
    steps: &dyn Steps,
    mut linked: LlvmModule,
    natives: Vec<Isa>,
    kernels: &[String],
    job: &Job<'_>,
) -> Result<Serialized> {
    let vendor = steps.base().vendor.as_ref();
    job.stage_done("2-input.ll", || linked.to_text().into())?;
    job.timings.time("link libraries", || steps.link(&mut linked, job))?;
    job.stage_done("3-linked.ll", || linked.to_text().into())?;
    let optimized = |mut module: LlvmModule, part: &str| {
        job.timings.time("optimize (LLVM)", || steps.optimize(&mut module, job))?;
        job.stage_done(&format!("4-optimized{part}.ll"), || module.to_text().into())?;
        checks::check_optimized(vendor, &module, job)?;
        Ok::<_, Error>(module)
    };
    let serialized = if job.payload() == Payload::Llvm {
        let module = optimized(linked, "")?;
        let mut contents = CodeObject::new(vendor.name(), Format::Bitcode);
        contents.kernels =
            module.functions().into_iter().filter(|it| it.is_kernel()).map(|it| Kernel::new(it.name())).collect();
        contents.kernels.sort_by(|a, b| a.name.cmp(&b.name));
        Serialized::new(module.to_bitcode(), Payload::Llvm, contents)
    } else {
        let compile = |module, part: &str| {
            let module = optimized(module, part)?;
            let isa = job.timings.time("generate code (LLVM)", || steps.emit_isa(module, job))?;
            let ((Isa::Assembly(code), extension) | (Isa::Object(code), extension)) =
                (&isa, if matches!(isa, Isa::Object(_)) { "o" } else { "s" });
            job.stage_done(&format!("5-code{part}.{extension}"), || code.clone()).map(|()| isa)
        };
        let parts = match split::plan(&linked, vendor.part_size())
            .filter(|_| job.payload() != Payload::Isa && !job.is_locating)
        {
            None => vec![compile(linked, "")?],
            Some(parts) => {
                let bitcode = linked.to_bitcode();
                drop(linked);
                job.shared
                    .pool
                    .map(&parts, |part| {
                        compile(
                            job.timings.time("split", || part.extract(steps.base(), &bitcode, job))?,
                            &format!(".{}", part.number),
                        )
                    })
                    .into_iter()
                    .collect::<Result<_>>()?
            }
        };
        steps.make_binary([parts, natives].concat(), job)?
    };
    job.stage_done(&format!("6-object.{}", serialized.contents.format.extension()), || serialized.bytes.clone())?;
    verify::verify(vendor, kernels, &serialized.contents, job)?;
    Ok(serialized)
}

/// Tries again with a default of the target's raised, for as long as that may cure the error.
pub(crate) fn with_fallbacks<T>(
    steps: &dyn Steps,
    job: &Job<'_>,
    attempt: &dyn Fn(&dyn Steps) -> Result<T>,
) -> Result<T> {
    attempt(steps).or_else(|error| {
        let Some(fallback) = steps.base().vendor.fallback(&error) else { return Err(error) };
        job.take_warnings();
        with_fallbacks(&fallback, job, attempt).map_err(|_| error)
    })
}

/// A validated `#rocdl.target` or `#nvvm.target`, made by [`Rocdl`](crate::target::Rocdl) or
/// [`Nvvm`](crate::target::Nvvm).
pub struct LlvmTarget {
    vendor: Box<dyn Vendor>,
}

impl LlvmTarget {
    pub(crate) fn new(vendor: impl Vendor + 'static) -> Self {
        Self { vendor: Box::new(vendor) }
    }

    pub(crate) fn vendor(&self) -> &dyn Vendor {
        self.vendor.as_ref()
    }

    /// Lends `work` a target machine, and puts any failure in the user's terms.
    fn with_machine<T>(
        &self,
        job: &Job<'_>,
        sites: &Sites,
        work: impl FnOnce(&Machine) -> Result<T, Failure>,
    ) -> Result<T> {
        job.shared
            .machines
            .with(self.vendor.machine(), work)
            .map_err(|failure| explain::explain(&failure, self.vendor.as_ref(), sites, job).into())
    }

    pub(crate) fn run_passes(&self, module: &mut LlvmModule, pipeline: &str, job: &Job<'_>) -> Result<()> {
        self.with_machine(job, &Sites::default(), |machine| module.run_passes(machine, pipeline))?;
        explain::pass_on_warnings(module, job);
        Ok(())
    }

    fn translate_module(&self, module: &GpuModule<'_>, job: &Job<'_>) -> Result<LlvmModule> {
        check_lowered(module.op, &[&format!("{}.*", self.vendor.dialects()[0])], &self.vendor.name())?;
        // Translation takes default alignments from the layout, so it has to be the real one from the start.
        let layout = self.with_machine(job, &Sites::default(), |machine| Ok(machine.data_layout.clone()))?;
        module.op.set("llvm.data_layout", Attributes(module.context).string(layout));
        self.adopt(LlvmModule::translate(module.context, module.op)?, job)
    }

    /// Gives `module` this target's triple and data layout.
    pub(crate) fn adopt(&self, mut module: LlvmModule, job: &Job<'_>) -> Result<LlvmModule> {
        self.with_machine(job, &Sites::default(), |machine| {
            module.set_machine(machine);
            Ok(())
        })?;
        Ok(module)
    }

    fn generate_code(&self, mut module: LlvmModule, job: &Job<'_>) -> Result<Isa> {
        let kind = if job.payload() == Payload::Isa { FileKind::Assembly } else { self.vendor.direct_output() };
        self.vendor.before_code_generation(&mut module);
        let code = self.with_machine(job, &Sites::of(&module, job), |machine| {
            if kind != self.vendor.direct_output() {
                // An instruction that cannot be encoded is fatal in an object, but is silently left out of assembly.
                LlvmModule::parse(&module.to_bitcode())?.emit(machine, self.vendor.direct_output())?;
            }
            module.emit(machine, kind)
        })?;
        explain::pass_on_warnings(&module, job);
        Ok(if kind == FileKind::Object { Isa::Object(code) } else { Isa::Assembly(code) })
    }
}

impl Steps for LlvmTarget {
    fn base(&self) -> &LlvmTarget {
        self
    }
}

impl TargetAttr for LlvmTarget {
    fn name(&self) -> String {
        self.vendor.name()
    }

    fn dialects(&self) -> &[&str] {
        self.vendor.dialects()
    }

    fn lowering(&self) -> Lowering {
        self.vendor.lowering()
    }

    fn fingerprint(&self) -> Option<Vec<u8>> {
        let linked: Vec<_> = self.vendor.common().link.iter().map(|library| library.digest()).collect();
        Some(format!("{:?}", (self.vendor.machine(), linked, self.vendor.fingerprint())).into_bytes())
    }

    fn records_positions(&self) -> bool {
        self.vendor.records_positions()
    }

    fn input_files(&self) -> Vec<PathBuf> {
        self.vendor.common().files.iter().cloned().chain(self.vendor.toolkit_files()).collect()
    }

    fn warm_up(&self, job: &Job<'_>) {
        self.vendor.warm_up(job);
    }

    fn serialize_to_object(&self, module: &GpuModule<'_>, job: &Job<'_>) -> Result<Serialized> {
        with_fallbacks(self, job, &|steps| serialize(steps, module, job))
    }

    fn steps(&self) -> Option<&dyn Steps> {
        Some(self)
    }

    fn create_object(&self, module: &GpuModule<'_>, serialized: Serialized, job: &Job<'_>) -> Result<Object> {
        let mut object = Object::new(module, serialized);
        object
            .properties
            .extend(self.vendor.properties(object.payload).into_iter().map(|(key, value)| (key.to_owned(), value)));
        object
            .properties
            .extend(job.options.section.clone().map(|section| ("section".to_owned(), Property::String(section))));
        Ok(object)
    }
}
