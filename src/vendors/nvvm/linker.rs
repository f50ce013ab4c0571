//! Adapts a module to PTX and to libdevice, and links that in.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use super::toolkit::Toolkit;
use crate::bitcode::Library;
use crate::codegen::libraries::{link_device_libraries, link_users_code, names_in};
use crate::codegen::math;
use crate::codegen::routines::Settings;
use crate::llvm::{Builder, FastMath, LlvmModule};
use crate::mends::tile_alignments;
use crate::options::Payload;
use crate::target::{Job, Linker, LlvmTarget, Role};

pub(super) struct NvvmLinker {
    pub toolkit: Arc<Toolkit>,
    pub fast: bool,
    pub ftz: bool,
}

impl Role for NvvmLinker {
    fn fingerprint(&self) -> Option<Vec<u8>> {
        let libdevice = self.toolkit.libdevice("").ok().map(|library| library.digest());
        Some(format!("{:?}", (self.fast, self.ftz, libdevice)).into_bytes())
    }

    fn input_files(&self) -> Vec<PathBuf> {
        self.toolkit.files()
    }
}

impl Linker for NvvmLinker {
    fn link(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        let own = link_users_code(target, module, job)?;
        make_names_valid(module, job)?;
        if job.mends("tile-alignments") {
            tile_alignments::align(module);
        }
        if job.payload() == Payload::Isa {
            let mut assembly =
                module.functions().into_iter().flat_map(|it| it.instructions()).filter_map(|it| it.inline_assembly());
            job.has_inline_assembly.store(assembly.any(|text| !text.trim().is_empty()), Ordering::Relaxed);
        }
        math::call_library(module, |function, bits| Some(routine(function, bits)));
        call_fast_routines(module);
        math::relax(module, if self.fast { FastMath::UNSAFE } else { 0 });
        let settings = Settings {
            math_prefix: "__nv_",
            identity: format!("{:?}", (self.fast, self.ftz)),
            apply: &|module| self.configure(module),
        };
        link_device_libraries(target, module, own, Some(&settings), job, |symbol| self.library_for(symbol))
    }

    fn driver_provides(&self, symbol: &str) -> bool {
        matches!(symbol, "vprintf" | "__assertfail" | "malloc" | "free")
    }

    fn names_beside(&self, symbol: &str) -> Vec<String> {
        names_in(self.library_for(symbol))
    }
}

impl NvvmLinker {
    fn library_for(&self, symbol: &str) -> Result<Option<Arc<Library>>> {
        symbol.starts_with("__nv_").then(|| self.toolkit.libdevice(symbol)).transpose()
    }

    fn configure(&self, module: &mut LlvmModule) {
        self.answer_reflection(module);
        if self.ftz {
            math::flush_denormals(module);
        }
    }

    /// libdevice asks about the modes through `__nvvm_reflect`. LLVM's own answers can be set only for the whole
    /// process, and make `sqrt` approximate, so the questions are answered here.
    fn answer_reflection(&self, module: &mut LlvmModule) {
        Builder::edit(module, |module, builder| {
            let reflections =
                ["__nvvm_reflect", "llvm.nvvm.reflect"].into_iter().filter_map(|name| module.global(name));
            for call in reflections.flat_map(|function| function.calls()) {
                let answer = match call.operands().first().and_then(|question| question.as_c_string()).as_deref() {
                    Some("__CUDA_FTZ") => self.ftz,
                    Some("__CUDA_PREC_SQRT" | "__CUDA_PREC_DIV") => !self.fast,
                    _ => continue,
                };
                builder.replace(call, |builder| builder.constant(32, answer.into()));
            }
        });
    }
}

/// libdevice's name for a C function on floats of 32 or 64 bits.
pub(super) fn routine(function: &str, bits: u32) -> String {
    format!("__nv_{function}{}", if bits == 32 { "f" } else { "" })
}

/// Has the calls that may be approximate go to the routines that CUDA's `--use_fast_math` takes.
fn call_fast_routines(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        for function in ["cos", "exp", "exp10", "log", "log10", "log2", "sin", "tan"] {
            let calls = module.global(&routine(function, 32)).filter(|it| it.is_declaration()).map(|it| it.calls());
            for call in calls.into_iter().flatten().filter(|call| call.has_fast_math(FastMath::APPROXIMATE)) {
                let fast = routine(&format!("fast_{function}"), 32);
                builder.replace(call, |builder| builder.call(&fast, &call.operands(), call.value().ty()));
            }
        }
    });
}

/// `ptxas` takes these for keywords, or crashes on them.
const RESERVED_NAMES: &[&str] = &["A7", "WARP_SZ", "function_name", "inlined_at"];

fn is_ptx_identifier(name: &str) -> bool {
    let continues = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$".contains(byte);
    match name.as_bytes() {
        [first, rest @ ..] => {
            (first.is_ascii_alphabetic() || b"_$".contains(first) && !rest.is_empty()) && rest.iter().all(continues)
        }
        [] => false,
    }
}

/// Renames what nothing outside can look up, and refuses any other name that PTX cannot carry.
fn make_names_valid(module: &LlvmModule, job: &Job<'_>) -> Result<()> {
    for global in module.globals().into_iter().filter(|global| !global.is_reserved() && !global.is_declaration()) {
        let name = global.name();
        let is_reserved = RESERVED_NAMES.contains(&name.as_str());
        if is_ptx_identifier(&name) && !is_reserved {
            continue;
        }
        if global.is_kernel() || !global.is_function() && !global.is_local() {
            let error = Diagnostic::error(Kind::Unsupported, format!("PTX cannot carry the name `{name}`"))
                .at(job.location_of(&name));
            bail!(error.help(if is_reserved {
                "NVIDIA's assembler reserves it, so choose another"
            } else {
                "a name has only ASCII letters, digits, `_` and `$`, and does not start with a digit"
            }));
        }
        let mut valid = format!("_${}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        while module.global(&valid).is_some() {
            valid.push('_');
        }
        global.rename(&valid);
    }
    Ok(())
}
