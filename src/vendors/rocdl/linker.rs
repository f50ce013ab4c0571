//! Adapts a module to ROCm's device libraries, and links them in.

use std::path::PathBuf;

use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use super::chip::Hardware;
use super::libraries::Libraries;
use crate::codegen::generate::run_passes;
use crate::codegen::libraries::{link_device_libraries, link_users_code, names_in};
use crate::codegen::math;
use crate::codegen::routines::Settings;
use crate::llvm::{Builder, FastMath, LlvmModule};
use crate::options::Payload;
use crate::target::{Job, Linker, LlvmTarget, Parameters, Role};

pub(super) const VERSION_FLAG: &str = "amdhsa_code_object_version";

/// The liberties that the attribute's flags allow.
pub(super) struct MathModes {
    daz: bool,
    finite_only: bool,
    unsafe_math: bool,
    unsafe_sqrt: bool,
}

impl MathModes {
    pub fn of(attribute: &Parameters<'_>, fast_math: bool) -> Self {
        let flag = |name| attribute.has_flag(name) || attribute.has_flag("fast") || fast_math;
        Self {
            daz: flag("daz"),
            finite_only: flag("finite_only"),
            unsafe_math: flag("unsafe_math"),
            unsafe_sqrt: flag("unsafe_sqrt"),
        }
    }

    fn relax(&self, module: &LlvmModule) {
        let finite = if self.finite_only { FastMath::FINITE } else { 0 };
        math::relax(module, finite | if self.unsafe_math { FastMath::UNSAFE } else { 0 });
        if self.unsafe_sqrt {
            let roots = module.functions().into_iter().filter(|function| function.name().starts_with("llvm.sqrt."));
            for call in roots.flat_map(|function| function.calls()) {
                call.relax(FastMath::APPROXIMATE);
            }
        }
    }
}

pub(super) struct RocdlLinker {
    pub hardware: Hardware,
    pub modes: MathModes,
    pub libraries: Libraries,
}

impl Role for RocdlLinker {
    fn fingerprint(&self) -> Option<Vec<u8>> {
        Some(format!("{:?}", (self.control_variables(), self.libraries.digests())).into_bytes())
    }

    fn input_files(&self) -> Vec<PathBuf> {
        self.libraries.files()
    }
}

impl Linker for RocdlLinker {
    fn link(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        let own = link_users_code(target, module, job)?;
        check_names(module, job)?;
        self.record_version(module)?;
        math::call_library(module, routine);
        // On halves these are off by up to two units in the last place, where all others keep to one.
        for function in ["asin", "atan2", "tan"] {
            math::widen_calls(module, &format!("__ocml_{function}_f16"), &format!("__ocml_{function}_f32"));
        }
        call_allocator(module);
        self.modes.relax(module);
        // This cannot wait for the back end, because it adds calls into the libraries.
        if module.global("printf").is_some_and(|printf| printf.is_declaration()) {
            run_passes(target, module, "amdgpu-printf-runtime-binding", job)?;
        }
        let settings = Settings {
            math_prefix: "__ocml_",
            identity: format!("{:?}", self.control_variables()),
            apply: &|module| self.configure(module),
        };
        link_device_libraries(target, module, own, Some(&settings), job, |symbol| self.libraries.library_for(symbol))
    }

    fn driver_provides(&self, _: &str) -> bool {
        false
    }

    fn names_beside(&self, symbol: &str) -> Vec<String> {
        names_in(self.libraries.library_for(symbol))
    }
}

impl RocdlLinker {
    fn configure(&self, module: &LlvmModule) {
        for (name, value) in self.control_variables() {
            if let Some(variable) = module.global(&format!("__oclc_{name}")) {
                variable.define_as(value.into());
            }
        }
        if self.modes.daz {
            math::flush_denormals(module);
        }
    }

    /// The constants through which ROCm's libraries learn of the target, without their `__oclc_` prefix.
    fn control_variables(&self) -> [(&'static str, u32); 8] {
        let Hardware { id, wave_size, code_object_version, .. } = self.hardware;
        let (major, minor, stepping) = id.chip.version();
        [
            ("ABI_version", code_object_version * 100),
            ("ISA_version", major * 1000 + minor * 100 + stepping),
            ("correctly_rounded_sqrt32", (!self.modes.unsafe_sqrt).into()),
            ("daz_opt", self.modes.daz.into()),
            ("finite_only_opt", self.modes.finite_only.into()),
            ("unsafe_math_opt", self.modes.unsafe_math.into()),
            ("wavefrontsize64", (wave_size == 64).into()),
            ("wavefrontsize_log2", wave_size.ilog2()),
        ]
    }

    fn record_version(&self, module: &LlvmModule) -> Result<()> {
        let version = self.hardware.code_object_version * 100;
        match module.flag(VERSION_FLAG) {
            None => module.add_flag(VERSION_FLAG, version),
            Some(flag) if flag == u64::from(version) => {}
            Some(flag) => bail!(Diagnostic::error(
                Kind::Target,
                format!("the module's `{VERSION_FLAG}` is {flag}, but the target's is {version}")
            )),
        }
        Ok(())
    }
}

fn suits_assembly(name: &str) -> bool {
    !name.starts_with(|c: char| c.is_ascii_digit()) && name != "." && !name.contains(['"', '\\'])
}

fn check_names(module: &LlvmModule, job: &Job<'_>) -> Result<()> {
    for global in module.globals() {
        let name = global.name();
        let is_exported = !global.is_local() && !global.is_declaration();
        let refusal = |message: String| Diagnostic::error(Kind::Unsupported, message).at(job.location_of(&name));
        if name.contains(char::is_control) {
            bail!(refusal(format!("the name {name:?} has a control character")));
        }
        if is_exported && (name.contains('@') || name.starts_with(".L")) {
            let error = refusal(format!("a code object cannot carry the name `{name}`"));
            bail!(error.help("in ELF, `@` starts a symbol's version and `.L` a label"));
        }
        if job.payload() == Payload::Isa && is_exported && !suits_assembly(&name) {
            let error = refusal(format!("assembly cannot carry the name `{name}`"));
            bail!(error.help("there a name is not `.`, does not start with a digit, and has no `\"` or `\\`"));
        }
    }
    Ok(())
}

/// The back end computes these `f32` functions accurately by itself.
fn routine(function: &str, bits: u32) -> Option<String> {
    match (function, bits) {
        ("exp" | "exp2" | "exp10" | "log" | "log2" | "log10", 32) => None,
        ("powi", _) => Some(format!("__ocml_pown_f{bits}")),
        _ => Some(format!("__ocml_{function}_f{bits}")),
    }
}

/// Gives device code the allocator that HIP's `malloc` and `free` use.
fn call_allocator(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        for (name, routine) in [("malloc", "__ockl_dm_alloc"), ("free", "__ockl_dm_dealloc")] {
            for call in module.global(name).filter(|it| it.is_declaration()).into_iter().flat_map(|it| it.calls()) {
                let ([argument], result) = (&call.operands()[..], call.value().ty()) else { continue };
                builder.replace(call, |builder| {
                    let argument = [builder.cast(*argument, builder.integer(64))];
                    match name {
                        "malloc" => builder.cast(builder.call(routine, &argument, builder.pointer(1)), result),
                        _ => builder.call(routine, &argument, result),
                    }
                });
            }
        }
    });
}
