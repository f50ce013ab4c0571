//! The steps that a target may replace, and the order in which they run.

use gpu_opt_objects::{CodeObject, Format, Kernel};

use super::{LlvmTarget, checks, link, split, verify};
use crate::llvm::LlvmModule;
use crate::target::{GpuModule, Job, Serialized};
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
        let level = base.vendor().machine().level;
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
        self.base().vendor().make_binary(parts, job)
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
    let vendor = steps.base().vendor();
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
            let (code, extension) = match &isa {
                Isa::Assembly(code) => (code, "s"),
                Isa::Object(code) => (code, "o"),
            };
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
        let Some(fallback) = steps.base().vendor().fallback(&error) else { return Err(error) };
        job.take_warnings();
        with_fallbacks(&fallback, job, attempt).map_err(|_| error)
    })
}
