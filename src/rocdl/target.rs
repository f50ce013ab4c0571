//! One validated `#rocdl.target`, and its part in the shared flow.

use std::path::PathBuf;
use std::sync::Arc;

use gpu_opt_objects::amd::merge_metadata;
use gpu_opt_objects::{CodeObject, Format};
use gpu_opt_passes::{bail, device};

use super::chip::{self, BACK_END, Hardware};
use super::libraries::Libraries;
use super::{DIALECTS, TRIPLE, division};
use crate::flow::{Common, DeviceLibraries, Library, Vendor, math};
use crate::llvm::{Builder, Failure, FastMath, FileKind, LlvmModule, MachineSpec, link_shared};
use crate::target::{Isa, Job, Lowering, Parameters, Property, Serialized};
use crate::{Diagnostic, Kind, Options, Payload, Result};

const FLAGS: &[&str] = &["wave64", "no_wave64", "fast", "daz", "finite_only", "unsafe_math", "unsafe_sqrt"];
const SMALLEST_KERNEL: &str =
    "define amdgpu_kernel void @k(ptr addrspace(1) %p) { store i32 1, ptr addrspace(1) %p ret void }";
const VERSION_FLAG: &str = "amdhsa_code_object_version";

pub(super) struct RocdlTarget {
    common: Common,
    hardware: Hardware,
    machine: MachineSpec,
    libraries: Libraries,
    daz: bool,
    finite_only: bool,
    unsafe_math: bool,
    unsafe_sqrt: bool,
    /// Whether an option made the version differ from the one that the attribute shows.
    overrides_version: bool,
}

impl RocdlTarget {
    pub fn new(attribute: &Parameters<'_>, options: &Options, libraries: Arc<DeviceLibraries>) -> Result<Self> {
        let mut common = Common::new(attribute, options, &BACK_END.features, "amdgcn")?;
        let hardware = Hardware::new(attribute, &common.features, options)?;
        common.ignore("opts", !options.assembler_options.is_empty());
        common.ignore("--subgroup-size", options.subgroup_size.is_some_and(|lanes| lanes != hardware.wave_size));
        let version = hardware.code_object_version;
        for library in &common.link {
            let theirs = LlvmModule::inspect(&library.bitcode, |module| module.flag(VERSION_FLAG)).ok().flatten();
            if let Some(theirs) = theirs.filter(|&theirs| theirs != u64::from(version) * 100) {
                let message = format!(
                    "`{}` was built for code object version {}, but the target's is {version}",
                    library.name,
                    theirs / 100
                );
                bail!(
                    Diagnostic::error(Kind::Link, message).help(format!(
                        "set `abi = \"{theirs}\"`, or rebuild it with `-mcode-object-version={version}`"
                    ))
                );
            }
        }
        attribute.warn_of_unknown_flags(FLAGS);
        let flag = |name| attribute.has_flag(name) || attribute.has_flag("fast");
        let (chip, features) = (hardware.id.chip.to_string(), hardware.features.clone());
        Ok(Self {
            machine: MachineSpec {
                triple: TRIPLE.into(),
                chip,
                features,
                level: common.level,
                position_independent: true,
            },
            libraries: Libraries::new(libraries, options),
            daz: flag("daz"),
            finite_only: flag("finite_only"),
            unsafe_math: flag("unsafe_math"),
            unsafe_sqrt: flag("unsafe_sqrt"),
            overrides_version: !attribute
                .string("abi")
                .unwrap_or_else(|| "600".into())
                .starts_with(&version.to_string()),
            common,
            hardware,
        })
    }

    /// The constants through which ROCm's libraries learn of the target, without their `__oclc_` prefix.
    fn control_variables(&self) -> [(&'static str, u32); 8] {
        let Hardware { id, wave_size, code_object_version, .. } = self.hardware;
        let (major, minor, stepping) = id.chip.version();
        [
            ("ABI_version", code_object_version * 100),
            ("ISA_version", major * 1000 + minor * 100 + stepping),
            ("correctly_rounded_sqrt32", (!self.unsafe_sqrt).into()),
            ("daz_opt", self.daz.into()),
            ("finite_only_opt", self.finite_only.into()),
            ("unsafe_math_opt", self.unsafe_math.into()),
            ("wavefrontsize64", (wave_size == 64).into()),
            ("wavefrontsize_log2", wave_size.ilog2()),
        ]
    }

    fn tool_failure(&self, tool: &str, failure: &Failure, job: &Job<'_>) -> Diagnostic {
        let error =
            Diagnostic::error(Kind::Tool, format!("{tool} failed for {}: {}", self.name(), failure.first_line()));
        error.at(job.module_location.clone())
    }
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

/// gfx11 simulates a trap with a loop at the end of the function. If the trap is the last thing in its block,
/// LLVM 22 carries on from that loop, and leaves the pseudo-instructions in between unexpanded. So something is
/// put after it. Remove this once `lit/targets/trap-on-gfx11.mlir` passes without it.
fn pad_traps(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        for call in module.global("llvm.trap").into_iter().flat_map(|trap| trap.calls()) {
            builder.replace(call, |builder| {
                builder.call("llvm.trap", &[], call.value().ty());
                builder.call("llvm.amdgcn.s.nop", &[builder.constant(16, 0)], call.value().ty())
            });
        }
    });
}

impl Vendor for RocdlTarget {
    fn name(&self) -> String {
        self.hardware.id.to_string()
    }

    fn dialects(&self) -> &'static [&'static str] {
        DIALECTS
    }

    fn intrinsic_prefix(&self) -> &'static str {
        "amdgcn"
    }

    fn subgroup_size(&self) -> u32 {
        self.hardware.wave_size
    }

    fn machine(&self) -> &MachineSpec {
        &self.machine
    }

    fn common(&self) -> &Common {
        &self.common
    }

    fn lowering(&self) -> Lowering {
        let Hardware { id, wave_size, code_object_version, .. } = self.hardware;
        let wave = format!("{{chip={} subgroup-size={wave_size}}}", id.chip);
        // Upstream's passes know a chip by its version alone, and for a generic one that of a member serves.
        let (major, minor, stepping) = id.chip.version();
        let chipset = format!("chipset=gfx{major}{minor:x}{stepping:x}");
        device::preparation(wave_size)
            .when(&["amdgpu.raw_buffer_atomic_*"], format!("amdgpu-emulate-atomics{{{chipset}}}"))
            .when(&["gpu.subgroup_mma_*"], format!("gpu-mma-to-rocdl{wave}"))
            .when(&["amdgpu.fat_raw_buffer_cast"], "amdgpu-resolve-strided-metadata,lower-affine")
            .when(&["arith.extf", "arith.truncf", "arith.scaling_*"], format!("convert-arith-to-amdgpu{{{chipset}}}"))
            .when(&["gpu.shuffle", "gpu.subgroup_*"], format!("gpu-subgroup-to-rocdl{wave}"))
            .when(&["cf.assert"], "gpu-assert-to-trap")
            .when(
                &["gpu.block_dim", "gpu.grid_dim", "gpu.global_id"],
                format!("gpu-dims-to-rocdl{{code-object-version={code_object_version}}}"),
            )
            .then(device::conversion(&format!(
                "convert-gpu-to-rocdl{{{chipset} runtime=HIP {}}}",
                self.common.conversion_options
            )))
            .when(&["builtin.unrealized_conversion_cast"], "reconcile-unrealized-casts")
            .when(&["llvm.alloca"], "llvm-place-allocas{address-space=5}")
            .when(&["rocdl.mbcnt.lo"], "rocdl-drop-lane-ranges")
            .always("rocdl-mark-kernels")
    }

    fn math_routine(&self, function: &str, bits: u32) -> String {
        format!("__ocml_{function}_f{bits}")
    }

    fn prepare(&self, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        if let Some(name) =
            module.globals().iter().map(|global| global.name()).find(|name| name.contains(char::is_control))
        {
            bail!(
                Diagnostic::error(Kind::Unsupported, format!("the name {name:?} has a control character"))
                    .at(job.location_of(&name))
            );
        }
        let version = self.hardware.code_object_version * 100;
        match module.flag(VERSION_FLAG) {
            None => module.add_flag(VERSION_FLAG, version),
            Some(flag) if flag == u64::from(version) => {}
            Some(flag) => bail!(Diagnostic::error(
                Kind::Target,
                format!("the module's `{VERSION_FLAG}` is {flag}, but the target's is {version}")
            )),
        }
        math::call_library(module, routine);
        call_allocator(module);
        math::relax(
            module,
            if self.finite_only { FastMath::FINITE } else { 0 } | if self.unsafe_math { FastMath::UNSAFE } else { 0 },
        );
        let roots = module
            .functions()
            .into_iter()
            .filter(|function| self.unsafe_sqrt && function.name().starts_with("llvm.sqrt."));
        roots.flat_map(|function| function.calls()).for_each(|call| call.relax(FastMath::APPROXIMATE));
        Ok(())
    }

    fn early_passes(&self, module: &LlvmModule) -> Option<&'static str> {
        module.global("printf").is_some_and(|it| it.is_declaration()).then_some("amdgpu-printf-runtime-binding")
    }

    fn library_for(&self, symbol: &str) -> Result<Option<Arc<Library>>> {
        self.libraries.library_for(symbol)
    }

    fn configure(&self, module: &mut LlvmModule) {
        for (name, value) in self.control_variables() {
            module.global(&format!("__oclc_{name}")).into_iter().for_each(|variable| variable.define_as(value.into()));
        }
        if self.daz {
            math::flush_denormals(module);
        }
    }

    fn workgroup_memory_limit(&self) -> (u64, &'static str) {
        (self.hardware.id.chip.workgroup_memory_limit(), "use smaller tiles")
    }

    fn chips_with(&self, intrinsic: &str) -> Option<String> {
        let (family, feature) = [("mfma", "mai-insts"), ("wmma", "gfx11-insts")]
            .into_iter()
            .find(|(family, _)| intrinsic.contains(family))?;
        let chips: Vec<_> = chip::known()
            .filter(|chip| !chip.is_generic() && chip::has_feature(*chip, feature))
            .map(|chip| chip.name())
            .collect();
        Some(format!("the chips with {family} are {}, and its shapes and types differ among them", chips.join(", ")))
    }

    fn before_code_generation(&self, module: &mut LlvmModule) {
        division::mend(module);
        if self.hardware.id.chip.version().0 == 11 {
            pad_traps(module);
        }
    }

    /// This expands divisions. Those that reach instruction selection can be taken for 24-bit ones when they are not.
    fn back_end_passes(&self) -> Option<&'static str> {
        Some("function(amdgpu-codegenprepare)")
    }

    fn direct_output(&self) -> FileKind {
        FileKind::Object
    }

    fn part_size(&self) -> usize {
        1500
    }

    fn make_binary(&self, parts: Vec<Isa>, job: &Job<'_>) -> Result<Serialized> {
        let (mut objects, mut assembly) = (Vec::new(), None);
        for part in parts {
            objects.push(match part {
                Isa::Object(object) => object,
                Isa::Assembly(text) => {
                    let assembled =
                        job.shared.machines.with(&self.machine, |machine| machine.assemble(assembly.insert(text)));
                    assembled.map_err(|failure| self.tool_failure("the assembler", &failure, job))?
                }
            });
        }
        let unreadable = |error: gpu_opt_objects::Error| {
            self.tool_failure("reading the object back", &Failure::new(error.to_string()), job)
        };
        if objects.len() > 1 {
            merge_metadata(&mut objects).map_err(unreadable)?;
        }
        let hsaco = job
            .timings
            .time("link (lld)", || link_shared(&objects))
            .map_err(|failure| self.tool_failure("lld", &failure, job))?;
        let mut contents = CodeObject::parse(&hsaco).map_err(unreadable)?;
        Ok(match assembly.filter(|_| job.payload() == Payload::Isa) {
            Some(assembly) => {
                contents.format = Format::AmdgcnAssembly;
                Serialized::new(assembly, Payload::Isa, contents)
            }
            None => Serialized::new(hsaco, Payload::Bin, contents),
        })
    }

    fn discrepancy(&self, contents: &CodeObject) -> Option<String> {
        let Hardware { id, wave_size, code_object_version, .. } = self.hardware;
        let wrong_wave = contents
            .kernels
            .iter()
            .find(|kernel| kernel.wavefront_size.is_some_and(|size| size != u64::from(wave_size)));
        if contents.target != id.to_string() {
            Some(format!("it is for {}", contents.target))
        } else if let Some(version) = contents.code_object_version.filter(|&version| version != code_object_version) {
            Some(format!("it has code object version {version}, not {code_object_version}"))
        } else {
            wrong_wave.map(|kernel| format!("`{}` is not built for wave{wave_size}", kernel.name))
        }
    }

    fn fingerprint(&self) -> String {
        format!("{:?}", (self.control_variables(), self.libraries.digests()))
    }

    fn toolkit_files(&self) -> Vec<PathBuf> {
        self.libraries.files()
    }

    /// The back end builds its register tables on its first function, which takes as long as a small kernel does.
    fn warm_up(&self, job: &Job<'_>) {
        if job.payload() != Payload::Llvm {
            job.shared.machines.prime(&self.machine, SMALLEST_KERNEL);
        }
    }

    fn properties(&self, _: Payload) -> Vec<(&'static str, Property)> {
        let version = ("code_object_version", Property::I32(self.hardware.code_object_version as i32));
        Vec::from_iter(self.overrides_version.then_some(version))
    }
}
