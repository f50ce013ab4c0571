//! One validated `#nvvm.target`, and its part in the shared flow.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use gpu_opt_objects::nvidia::{Chip, Variant, fatbin};
use gpu_opt_objects::{CodeObject, Format};
use gpu_opt_passes::{bail, device};

use super::assembler::Assembler;
use super::chip::{self, BACK_END};
use super::toolkit::Toolkit;
use super::{DIALECTS, TRIPLE, log, tiles};
use crate::flow::{Common, Library, Vendor, math};
use crate::llvm::{Builder, FastMath, FileKind, LlvmModule, MachineSpec};
use crate::target::{Isa, Job, LlvmTarget, Lowering, Parameters, Property, Serialized};
use crate::{DeviceLibs, Diagnostic, Error, Kind, Options, Payload, Result};

const ASSEMBLER_FLAG: &str = "ptxas-cmd-options";
const WARP_SIZE: u32 = 32;
/// The attribute's default chip, and the oldest that CUDA 13 has.
const DEFAULT_CHIPS: [u32; 2] = [50, 75];

#[derive(Clone)]
pub(super) struct NvvmTarget {
    common: Common,
    chip: Chip,
    /// Whether the chip is not the one that the attribute shows.
    replaces_chip: bool,
    /// The PTX version, times ten, if it was derived and so may be raised.
    derived_ptx: Option<u32>,
    machine: MachineSpec,
    toolkit: Arc<Toolkit>,
    assembler_options: Vec<String>,
    fast: bool,
    ftz: bool,
}

impl NvvmTarget {
    pub fn new(attribute: &Parameters<'_>, options: &Options, toolkit: Arc<Toolkit>) -> Result<Self> {
        if let Some(triple) =
            attribute.string("triple").filter(|it| it.split('-').next() != Some("nvptx64") || it.contains("nvcl"))
        {
            bail!(Diagnostic::error(
                Kind::Target,
                format!("kernels for CUDA need the triple `{TRIPLE}`, not `{triple}`")
            ));
        }
        if let Some(lanes) = options.subgroup_size.filter(|&lanes| lanes != WARP_SIZE) {
            bail!(Diagnostic::error(Kind::Target, format!("NVIDIA's subgroups have {WARP_SIZE} lanes, not {lanes}")));
        }
        let mut common = Common::new(attribute, options, &BACK_END.features, "nvptx64")?;
        common.ignore("--code-object-version", options.code_object_version.is_some());
        common.ignore("--device-libs", options.device_libs != DeviceLibs::Auto);
        common.ignore(
            "opts",
            !options.assembler_options.is_empty() && matches!(options.payload, Some(Payload::Llvm | Payload::Isa)),
        );
        let [default, newer] = DEFAULT_CHIPS.map(|sm| Chip::new(sm, Variant::Portable));
        let named = attribute.string("chip").map(|name| chip::parse(&name)).transpose()?;
        let replaces_chip = named.is_none()
            && Assembler { toolkit: &toolkit, chip: default, level: 0, options: &[] }.accepts_chip() == Some(false);
        let chip = named.unwrap_or(if replaces_chip { newer } else { default });
        // `+ptx60` is what upstream's passes attach when they are told nothing.
        let features: Vec<_> =
            common.features.iter().filter(|(name, _)| !(replaces_chip && name == "ptx60")).cloned().collect();
        let requested = chip::requested_ptx(chip, &features)?;
        let features = format!("+ptx{}", requested.unwrap_or(chip::default_ptx(chip)));
        attribute.warn_of_unknown_flags(&["fast", "ftz", ASSEMBLER_FLAG]);
        let flagged = attribute.flag_strings(ASSEMBLER_FLAG);
        Ok(Self {
            machine: MachineSpec {
                triple: TRIPLE.into(),
                chip: chip.to_string(),
                features,
                level: common.level,
                position_independent: false,
            },
            derived_ptx: requested.is_none().then(|| chip::default_ptx(chip)),
            assembler_options: options.assembler_options.iter().cloned().chain(flagged).collect(),
            fast: attribute.has_flag("fast"),
            ftz: attribute.has_flag("ftz") || attribute.has_flag("fast"),
            common,
            chip,
            replaces_chip,
            toolkit,
        })
    }
}

fn routine(function: &str, bits: u32) -> Option<String> {
    Some(format!("__nv_{function}{}", if bits == 32 { "f" } else { "" }))
}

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
        if is_ptx_identifier(&name) {
            continue;
        }
        if global.is_kernel() || !global.is_function() && !global.is_local() {
            let error = Diagnostic::error(Kind::Unsupported, format!("PTX cannot carry the name `{name}`"))
                .at(job.location_of(&name));
            bail!(error.help("a name has only ASCII letters, digits, `_` and `$`, and does not start with a digit"));
        }
        let mut valid = format!("_${}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        while module.global(&valid).is_some() {
            valid.push('_');
        }
        global.rename(&valid);
    }
    Ok(())
}

/// The parts' PTX as one module: the first whole, and the rest without their headers.
fn join(parts: &[String]) -> String {
    let body = |ptx: &'_ String| ptx.find(".address_size").and_then(|at| Some(at + ptx[at..].find('\n')?)).unwrap_or(0);
    parts.iter().enumerate().map(|(number, ptx)| &ptx[if number == 0 { 0 } else { body(ptx) }..]).collect()
}

impl Vendor for NvvmTarget {
    fn name(&self) -> String {
        self.chip.to_string()
    }

    fn dialects(&self) -> &'static [&'static str] {
        DIALECTS
    }

    fn intrinsic_prefix(&self) -> &'static str {
        "nvvm"
    }

    fn subgroup_size(&self) -> u32 {
        WARP_SIZE
    }

    fn machine(&self) -> &MachineSpec {
        &self.machine
    }

    fn common(&self) -> &Common {
        &self.common
    }

    fn lowering(&self) -> Lowering {
        let chip = self.chip;
        Lowering::new()
            .when(&["nvgpu.*"], "convert-nvgpu-to-nvvm,nvgpu-erase-descriptor-types")
            .then(device::preparation(WARP_SIZE))
            .when(&["gpu.subgroup_mma_elementwise"], format!("gpu-mma-elementwise-to-nvvm{{chip={chip}}}"))
            .when(&["gpu.subgroup_mma_compute"], "gpu-mma-match-layouts")
            .when(&["gpu.shuffle", "gpu.subgroup_*"], format!("gpu-subgroup-to-nvvm{{chip={chip}}}"))
            .when(&["llvm.atomicrmw"], "nvvm-fence-atomics")
            .then(device::conversion(&format!("convert-gpu-to-nvvm{{{}}}", self.common.conversion_options)))
            .when(&["nvvm.*"], "convert-nvvm-to-llvm")
            .when(&["builtin.unrealized_conversion_cast"], "reconcile-unrealized-casts")
            .when(&["llvm.alloca"], "llvm-place-allocas{address-space=0}")
            .always("nvvm-mark-kernels")
    }

    fn math_routine(&self, function: &str, bits: u32) -> String {
        routine(function, bits).unwrap_or_default()
    }

    fn prepare(&self, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        make_names_valid(module, job)?;
        tiles::align(module);
        if job.payload() == Payload::Isa {
            let mut assembly =
                module.functions().into_iter().flat_map(|it| it.instructions()).filter_map(|it| it.inline_assembly());
            job.has_inline_assembly.store(assembly.any(|text| !text.trim().is_empty()), Ordering::Relaxed);
        }
        math::call_library(module, routine);
        math::relax(module, if self.fast { FastMath::UNSAFE } else { 0 });
        Ok(())
    }

    fn library_for(&self, symbol: &str) -> Result<Option<Arc<Library>>> {
        symbol.starts_with("__nv_").then(|| self.toolkit.libdevice(symbol)).transpose()
    }

    /// libdevice asks about the modes through `__nvvm_reflect`. LLVM's own answers can be set only for the whole
    /// process, and make `sqrt` approximate, so the questions are answered here.
    fn configure(&self, module: &mut LlvmModule) {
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
        if self.ftz {
            math::flush_denormals(module);
        }
    }

    fn driver_provides(&self, symbol: &str) -> bool {
        matches!(symbol, "vprintf" | "__assertfail" | "malloc" | "free")
    }

    fn workgroup_memory_limit(&self) -> (u64, &'static str) {
        (48 << 10, "take the rest as dynamic shared memory, with `gpu.dynamic_shared_memory` and a size at the launch")
    }

    fn direct_output(&self) -> FileKind {
        FileKind::Assembly
    }

    fn part_size(&self) -> usize {
        1500
    }

    fn make_binary(&self, parts: Vec<Isa>, job: &Job<'_>) -> Result<Serialized> {
        let internal = |why: String| {
            Diagnostic::error(Kind::Internal, format!("cannot finish the object for {}: {why}", self.chip))
                .at(job.module_location.clone())
        };
        let text = |part| match part {
            Isa::Assembly(ptx) => Ok(String::from_utf8_lossy(&ptx).into_owned()),
            Isa::Object(_) => Err(internal("the generated code must be PTX".into())),
        };
        let parts = parts.into_iter().map(text).collect::<Result<Vec<_>, _>>()?;
        let ptx = join(&parts);
        let read = |bytes: &[u8]| CodeObject::parse(bytes).map_err(|error| internal(error.to_string()));
        let assembler = Assembler {
            toolkit: &self.toolkit,
            chip: self.chip,
            level: self.common.level,
            options: &self.assembler_options,
        };
        if job.payload() == Payload::Isa {
            // LLVM vouches for the PTX that it writes, but passes inline assembly through unread.
            if job.has_inline_assembly.load(Ordering::Relaxed) && assembler.accepts_chip() == Some(true) {
                assembler.assemble(&ptx, job)?;
            }
            let contents = read(ptx.as_bytes())?;
            return Ok(Serialized::new(ptx.into_bytes(), Payload::Isa, contents));
        }
        let (cubin, log) = assembler.assemble(&ptx, job)?;
        let mut contents = read(&cubin)?;
        log::add_spills(&log, &mut contents);
        // A cubin records no difference between a family's code and its first chip's.
        if self.chip.variant == Variant::Family
            && contents.target == Chip::new(self.chip.sm, Variant::Portable).to_string()
        {
            contents.target = self.name();
        }
        if job.payload() == Payload::Bin {
            return Ok(Serialized::new(cubin, Payload::Bin, contents));
        }
        contents.format = Format::Fatbin;
        let fatbin = fatbin::write(&[(self.chip, &cubin), (self.chip, ptx.as_bytes())])
            .map_err(|error| internal(error.to_string()))?;
        Ok(Serialized::new(fatbin, Payload::Fatbin, contents))
    }

    fn discrepancy(&self, contents: &CodeObject) -> Option<String> {
        (contents.target != self.name()).then(|| format!("it is for {}", contents.target))
    }

    fn fingerprint(&self) -> String {
        let libdevice = self.toolkit.libdevice("").ok().map(|library| library.digest());
        format!("{:?}", (self.fast, self.ftz, &self.assembler_options, libdevice, self.toolkit.assembler_version()))
    }

    fn toolkit_files(&self) -> Vec<PathBuf> {
        self.toolkit.files()
    }

    fn properties(&self, payload: Payload) -> Vec<(&'static str, Property)> {
        // The runtime passes `O` to the driver, which assembles the PTX when it loads it.
        let level = (payload == Payload::Isa).then_some(("O", Property::I32(self.common.level.into())));
        level.into_iter().chain(self.replaces_chip.then(|| ("chip", Property::String(self.name())))).collect()
    }

    /// An instruction may be newer than the chip's first PTX version.
    fn fallback(&self, error: &Error) -> Option<LlvmTarget> {
        let may_be_cured =
            |message: &str| ["has no instruction", "PTX ISA", "PTX version"].iter().any(|sign| message.contains(sign));
        let version = chip::next_ptx(self.derived_ptx?)
            .filter(|_| error.diagnostics().iter().any(|it| may_be_cured(&it.message)))?;
        let machine = MachineSpec { features: format!("+ptx{version}"), ..self.machine.clone() };
        Some(LlvmTarget::new(Self { derived_ptx: Some(version), machine, ..self.clone() }))
    }
}
