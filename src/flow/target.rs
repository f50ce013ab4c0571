//! A [`Vendor`] as a target, with the steps that need its machine.

use std::path::PathBuf;

use gpu_opt_passes::lowering::check_lowered;
use gpu_opt_passes::mlir::Attributes;

use super::explain::{self, Sites};
use super::{Isa, Steps, Vendor, conversions, serialize, with_fallbacks};
use crate::llvm::{Failure, FileKind, LlvmModule, Machine};
use crate::target::{GpuModule, Job, Lowering, Object, Property, Serialized, TargetAttr};
use crate::{Payload, Result};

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

    pub(super) fn translate_module(&self, module: &GpuModule<'_>, job: &Job<'_>) -> Result<LlvmModule> {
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

    /// Rewrites optimized code that the back end would get wrong.
    pub(crate) fn mend_for_back_end(&self, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        conversions::mend(module);
        self.vendor.before_code_generation(module);
        // Without optimization, the back end would leave these out.
        match self.vendor.back_end_passes().filter(|_| self.vendor.machine().level == 0) {
            Some(passes) => self.run_passes(module, passes, job),
            None => Ok(()),
        }
    }

    pub(super) fn generate_code(&self, mut module: LlvmModule, job: &Job<'_>) -> Result<Isa> {
        let kind = if job.payload() == Payload::Isa { FileKind::Assembly } else { self.vendor.direct_output() };
        self.mend_for_back_end(&mut module, job)?;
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

    fn unused_options(&self) -> Vec<&'static str> {
        self.vendor.common().unused_options.clone()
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
