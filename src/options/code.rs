//! The options that affect an object's bytes.

use std::collections::BTreeSet;
use std::str::FromStr;

use gpu_opt_objects::Promise;
use gpu_opt_passes::switches::Switches;
use serde::{Deserialize, Serialize};

/// The options that affect an object's bytes. All of this is in the cache's key, so a new option belongs here unless
/// it is sure to leave every object as it is. Each is set by the method of [`Options`](crate::Options) with its name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CodeOptions {
    /// How far each module is taken.
    pub payload: Option<Payload>,
    /// The optimization level, in place of the target's `O`.
    pub opt_level: Option<u8>,
    /// LLVM's passes, in place of the level's.
    pub llvm_passes: Option<String>,
    /// AMD's code object version, in place of the target's `abi`.
    pub code_object_version: Option<u32>,
    /// Which of AMD's device libraries may be linked.
    pub device_libs: DeviceLibs,
    /// Whether a kernel takes a memref as one pointer.
    pub bare_pointers: bool,
    /// The width of `index` in kernels.
    pub index_bitwidth: Option<u32>,
    /// The lanes in a subgroup.
    pub subgroup_size: Option<u32>,
    /// Whether objects say which line each instruction is from.
    pub line_tables: bool,
    /// Whether kernels carry a second build of themselves, in which the simulator finds what the optimizer erases.
    pub(crate) checking_builds: bool,
    /// Whether a multiply and an add may be fused.
    pub fp_contract: FpContract,
    /// Whether floats may be computed faster and less exactly.
    pub fast_math: bool,
    /// Whether products of f32 matrices may round their factors to tf32.
    pub allow_tf32: bool,
    /// What is promised about every kernel.
    pub assume: BTreeSet<Promise>,
    /// The most vector registers for each thread.
    pub max_registers: Option<u32>,
    /// The fewest waves that are to fit on one of AMD's SIMDs.
    pub waves_per_eu: Option<u32>,
    /// Whether a wave starts with the kernel's first arguments in registers.
    pub preload_arguments: bool,
    /// The words of a serializing pass's `opts`.
    pub assembler_options: Vec<String>,
    /// A serializing pass's `section`.
    pub section: Option<String>,
    /// The features of the code that is being linked, of which a target named by its chip keeps those that matter.
    pub inherited_features: Vec<String>,
    /// Which workarounds of LLVM's and MLIR's faults are on.
    pub(crate) mends: Switches,
}

/// How far a module is taken. The names are those of `gpu-module-to-binary`'s `format`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Payload {
    /// Linked and optimized LLVM bitcode.
    Llvm,
    /// AMD assembly, or PTX.
    Isa,
    /// An hsaco, or a cubin.
    Bin,
    /// For NVIDIA, a fatbin of the cubin and its PTX. For AMD, the same as `Bin`.
    #[default]
    Fatbin,
}

impl Payload {
    /// Its value in the dialect's `CompilationTarget`.
    pub(crate) fn number(self) -> u32 {
        match self {
            Self::Llvm => 1,
            Self::Isa => 2,
            Self::Bin => 3,
            Self::Fatbin => 4,
        }
    }
}

impl FromStr for Payload {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "llvm" | "offloading" => Ok(Self::Llvm),
            "isa" | "assembly" => Ok(Self::Isa),
            "bin" | "binary" => Ok(Self::Bin),
            "fatbin" | "fatbinary" => Ok(Self::Fatbin),
            _ => Err("the formats are llvm, isa, bin and fatbin".into()),
        }
    }
}

/// Whether a multiply and an add may become one instruction, which rounds once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FpContract {
    /// Only where the operations' own `fastmath` allows it.
    #[default]
    Off,
    /// Anywhere.
    Fast,
}

impl FromStr for FpContract {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "off" => Ok(Self::Off),
            "fast" => Ok(Self::Fast),
            _ => Err("it must be off or fast".into()),
        }
    }
}

/// Which of AMD's device libraries may be linked. A library is read only if something in it is referenced.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceLibs {
    /// Any of them.
    #[default]
    Auto,
    /// Only these, of `ocml`, `ockl`, `hip` and `opencl`.
    Only(Vec<String>),
}

impl DeviceLibs {
    pub(crate) const NAMES: [&str; 4] = ["ocml", "ockl", "hip", "opencl"];
}

impl FromStr for DeviceLibs {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        match list {
            "auto" => Ok(Self::Auto),
            "none" => Ok(Self::Only(Vec::new())),
            _ if list.split(',').all(|name| Self::NAMES.contains(&name)) => {
                Ok(Self::Only(list.split(',').map(str::to_owned).collect()))
            }
            _ => Err(format!("give auto, none, or a list of {}", Self::NAMES.join(", "))),
        }
    }
}
