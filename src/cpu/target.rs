//! A GPU target with the host as its machine, and its part in the shared flow.

use std::path::PathBuf;
use std::sync::Arc;

use gpu_opt_objects::amd::TargetId;
use gpu_opt_objects::{CodeObject, Format, cpu};

use super::{entries, intrinsics, math, sites, whole_wave};
use crate::flow::{Common, Library, Vendor, WORKGROUP, check_workgroup_memory, link};
use crate::llvm::{Failure, FileKind, LlvmModule, MachineSpec, link_shared};
use crate::target::{Isa, Job, LlvmTarget, Lowering, Property, Serialized, Steps};
use crate::{Diagnostic, Kind, Payload, Result};

/// What starts the names that the object exports. The user's own are all given another prefix.
pub(super) const EXPORTED: &str = "gpu_opt_";

pub(super) struct CpuTarget {
    gpu: LlvmTarget,
    machine: MachineSpec,
    /// Static and dynamic together, for each block.
    shared_memory: u64,
}

impl CpuTarget {
    /// `shared_memory` is the limit, if dynamic memory may go past the static one.
    pub fn new(gpu: LlvmTarget, shared_memory: Option<u64>) -> Self {
        let shared_memory = shared_memory.unwrap_or(gpu.vendor().workgroup_memory_limit().0);
        Self { machine: MachineSpec::host(gpu.vendor().common().level), gpu, shared_memory }
    }

    fn failed(&self, failure: &Failure, job: &Job<'_>) -> Diagnostic {
        let message = format!("cannot finish the object for {}: {}", self.name(), failure.first_line());
        Diagnostic::error(Kind::Internal, message).at(job.module_location.clone())
    }

    fn run_passes(&self, module: &mut LlvmModule, pipeline: &str, job: &Job<'_>) -> Result<()> {
        let outcome = job.shared.machines.with(&self.machine, |machine| module.run_passes(machine, pipeline));
        Ok(outcome.map_err(|failure| self.failed(&failure, job))?)
    }

    /// Does to the code all that the GPU's target would before selecting instructions, so that what LLVM concludes
    /// about a GPU shows here too. Only the data layout is the host's, and the device libraries stay calls.
    fn optimize_for_the_gpu(&self, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        let vendor = self.gpu.vendor();
        module.set_triple(&vendor.machine().triple);
        link::retarget(vendor, module);
        job.timings.time("optimize (LLVM)", || self.gpu.optimize(module, job))?;
        self.gpu.mend_for_back_end(module, job)?;
        if let Some(passes) = vendor.back_end_passes() {
            self.gpu.run_passes(module, passes, job)?;
        }
        module.set_triple(&self.machine.triple);
        Ok(())
    }

    /// A core runs one block at a time, so a block's memory is that thread's own.
    fn place_workgroup_memory(&self, module: &LlvmModule) {
        let mut variables = module.globals();
        variables.retain(|global| global.is_variable() && global.address_space() == WORKGROUP);
        let dynamic = module.add_buffer("cpu.dynamic.shared", self.shared_memory, WORKGROUP);
        dynamic.make_thread_local();
        for variable in variables {
            if variable.is_declaration() { variable.replace_with(dynamic) } else { variable.make_thread_local() }
        }
    }
}

impl Vendor for CpuTarget {
    fn name(&self) -> String {
        format!("{}:{}", cpu::DEVICE, self.gpu.vendor().name())
    }

    fn dialects(&self) -> &'static [&'static str] {
        self.gpu.vendor().dialects()
    }

    fn intrinsic_prefix(&self) -> &'static str {
        self.gpu.vendor().intrinsic_prefix()
    }

    fn subgroup_size(&self) -> u32 {
        self.gpu.vendor().subgroup_size()
    }

    fn machine(&self) -> &MachineSpec {
        &self.machine
    }

    fn common(&self) -> &Common {
        self.gpu.vendor().common()
    }

    /// The line tables let the runtime say which barrier or trap it was.
    fn lowering(&self) -> Lowering {
        self.gpu
            .vendor()
            .lowering()
            .always("gpu-flatten-locations,ensure-debug-info-scope-on-llvm-func{emission-kind=DebugDirectivesOnly}")
    }

    fn math_routine(&self, function: &str, bits: u32) -> String {
        self.gpu.vendor().math_routine(function, bits)
    }

    fn prepare(&self, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        self.optimize_for_the_gpu(module, job)?;
        intrinsics::widen_moves(module);
        intrinsics::check(module, self, job)?;
        check_workgroup_memory(self, module, job)?;
        let mut table = CodeObject::new(self.name(), Format::Cpu);
        table.kernels = entries::describe(module, self.subgroup_size());
        for function in module.functions().into_iter().filter(|function| !function.is_declaration()) {
            ["target-cpu", "target-features"].into_iter().for_each(|key| function.set_attribute(key, ""));
        }
        if sites::inline_around_meetings(module) {
            self.run_passes(module, "always-inline", job)?;
        }
        let places = sites::number(module);
        module.strip_debug_info();
        if whole_wave::outline(module) {
            self.run_passes(module, "function(dce)", job)?;
        }
        for global in module.globals().into_iter().filter(|it| !it.is_declaration() && !it.is_reserved()) {
            // Otherwise the user's `sin` would be called in place of the C library's.
            global.rename(&format!("user.{}", global.name()));
        }
        entries::add(module, &table.kernels);
        self.place_workgroup_memory(module);
        math::call_c_library(module);
        intrinsics::redirect(module);

        table.metadata.insert(cpu::SITES.into(), serde_json::json!(places));
        table.metadata.insert(cpu::SHARED_MEMORY_LIMIT.into(), self.shared_memory.into());
        module.add_section(&format!("{EXPORTED}table"), cpu::SECTION, &cpu::table(&table));
        Ok(())
    }

    fn library_for(&self, symbol: &str) -> Result<Option<Arc<Library>>> {
        Ok(Some(intrinsics::prelude()?).filter(|prelude| prelude.symbols().contains(symbol)))
    }

    fn configure(&self, module: &mut LlvmModule) {
        // On these chips, a permute reaches only the reader's half of a 64-lane wave.
        let id = self.gpu.vendor().name().parse::<TargetId>();
        let reach = if id.is_ok_and(|id| matches!(id.chip.version().0, 10 | 11)) { 32 } else { self.subgroup_size() };
        for (name, value) in [("cpu.width", self.subgroup_size()), ("cpu.permute.width", reach)] {
            module.global(name).into_iter().for_each(|variable| variable.define_as(value.into()));
        }
        for global in module.globals().into_iter().filter(|global| !global.is_declaration()) {
            if global.name().starts_with(EXPORTED) {
                global.export()
            } else {
                global.internalize()
            }
            // A large frame must hit its stack's guard page, and not step over it.
            global.set_attribute("probe-stack", "inline-asm");
        }
    }

    fn driver_provides(&self, symbol: &str) -> bool {
        math::is_in_system_libraries(symbol)
    }

    fn workgroup_memory_limit(&self) -> (u64, &'static str) {
        self.gpu.vendor().workgroup_memory_limit()
    }

    fn direct_output(&self) -> FileKind {
        FileKind::Object
    }

    fn part_size(&self) -> usize {
        usize::MAX / 4
    }

    fn make_binary(&self, parts: Vec<Isa>, job: &Job<'_>) -> Result<Serialized> {
        let object = |part| match part {
            Isa::Object(object) => Ok(object),
            Isa::Assembly(_) => Err(Diagnostic::error(Kind::Unsupported, "the CPU device takes no assembly")
                .help("use `--emit=llvm` to see its code")
                .at(job.module_location.clone())),
        };
        let objects = parts.into_iter().map(object).collect::<Result<Vec<_>, _>>()?;
        let library = job.timings.time("link (lld)", || link_shared(&objects)).map_err(|it| self.failed(&it, job))?;
        let contents =
            CodeObject::parse(&library).map_err(|error| self.failed(&Failure::new(error.to_string()), job))?;
        Ok(Serialized::new(library, Payload::Bin, contents))
    }

    fn discrepancy(&self, _: &CodeObject) -> Option<String> {
        None
    }

    fn properties(&self, _: Payload) -> Vec<(&'static str, Property)> {
        Vec::new()
    }

    fn fingerprint(&self) -> String {
        self.subgroup_size().to_string()
    }

    fn records_positions(&self) -> bool {
        true
    }

    fn toolkit_files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn warm_up(&self, _: &Job<'_>) {
        let _ = intrinsics::prelude();
    }
}
