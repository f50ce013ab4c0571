//! Turns a GPU's code into the host's, and links in the stand-ins for the GPU's intrinsics.

use std::sync::Arc;

use gpu_opt_objects::{CodeObject, Format, cpu};
use gpu_opt_passes::Result;

use super::entries::{self, EXPORTED};
use super::{intrinsics, math, matrices, sites, whole_wave};
use crate::bitcode::Library;
use crate::codegen::checks::check_workgroup_memory;
use crate::codegen::generate::run_passes;
use crate::codegen::libraries::{link_device_libraries, link_users_code, names_in, retarget};
use crate::llvm::{LlvmModule, WORKGROUP};
use crate::target::{Job, Linker, LlvmTarget, Role};

pub(super) struct CpuLinker {
    pub gpu: LlvmTarget,
    /// Static and dynamic together, for each block.
    pub shared_memory: u64,
    /// How many lanes a permute reaches.
    pub permute_reach: u32,
}

fn library_for(symbol: &str) -> Result<Option<Arc<Library>>> {
    Ok(Some(intrinsics::prelude()?).filter(|prelude| prelude.symbols().contains(symbol)))
}

impl Role for CpuLinker {
    fn fingerprint(&self) -> Option<Vec<u8>> {
        Some(format!("{:?}", self.gpu.profile.machine).into_bytes())
    }

    fn warm_up(&self, _: &LlvmTarget, _: &Job<'_>) {
        let _ = intrinsics::prelude();
    }
}

impl Linker for CpuLinker {
    fn link(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        let own = link_users_code(target, module, job)?;
        self.optimize_for_the_gpu(target, module, job)?;
        self.move_to_the_host(target, module, job)?;
        link_device_libraries(target, module, own, None, job, library_for)?;
        self.configure(module);
        Ok(())
    }

    fn driver_provides(&self, symbol: &str) -> bool {
        math::is_in_system_libraries(symbol)
    }

    fn names_beside(&self, symbol: &str) -> Vec<String> {
        names_in(library_for(symbol))
    }
}

impl CpuLinker {
    /// Does to the code all that the GPU's target would before selecting instructions, so that what LLVM concludes
    /// about a GPU shows here too. Only the data layout is the host's, and the device libraries stay calls.
    fn optimize_for_the_gpu(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        let gpu = &self.gpu;
        let generator = self.gpu.code_generator();
        module.set_triple(&gpu.profile.machine.triple);
        retarget(gpu, module, job);
        job.time("optimize (LLVM)", || generator.optimize(gpu, module, job))?;
        generator.mend(gpu, module, job)?;
        if let Some(passes) = gpu.profile.back_end_passes {
            run_passes(gpu, module, passes, job)?;
        }
        module.set_triple(&target.profile.machine.triple);
        Ok(())
    }

    fn move_to_the_host(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        intrinsics::widen_moves(module);
        intrinsics::check(module, target, job)?;
        check_workgroup_memory(target, module, job)?;
        let mut table = CodeObject::new(&target.profile.name, Format::Cpu);
        table.kernels = entries::describe(module, target.profile.subgroup_size);
        for function in module.functions().into_iter().filter(|function| !function.is_declaration()) {
            for key in ["target-cpu", "target-features"] {
                function.set_attribute(key, "");
            }
        }
        if sites::inline_around_meetings(module) {
            run_passes(target, module, "always-inline", job)?;
        }
        let places = sites::number(module);
        module.strip_debug_info();
        matrices::lower(module);
        if whole_wave::outline(module) {
            run_passes(target, module, "function(dce)", job)?;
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

    /// Tells the stand-ins about the GPU, and leaves only the entry points visible.
    fn configure(&self, module: &LlvmModule) {
        for (name, value) in [("cpu.width", self.gpu.profile.subgroup_size), ("cpu.permute.width", self.permute_reach)]
        {
            if let Some(variable) = module.global(name) {
                variable.define_as(value.into());
            }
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
