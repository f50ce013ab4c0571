//! Code for one chip, and the choice of reader for its bytes.

use object::LittleEndian as LE;
use object::read::elf::FileHeader;
use serde::{Deserialize, Serialize};

use crate::bytes::Span;
use crate::elf::{self, Elf};
use crate::{Error, Kernel, Metadata, amd, cpu, interface, nvidia};

/// How a code object is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// An AMD HSA code object.
    Hsaco,
    /// AMD assembly text.
    AmdgcnAssembly,
    /// NVIDIA machine code.
    Cubin,
    /// NVIDIA's virtual assembly.
    Ptx,
    /// NVIDIA's container of cubins and PTX.
    Fatbin,
    /// Clang's container of AMD code objects, which HIP loads.
    OffloadBundle,
    /// A shared library for the CPU device.
    Cpu,
    /// LLVM bitcode.
    Bitcode,
    /// A format that a target outside this project defines.
    Other,
}

impl Format {
    /// The usual file extension, without its dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Hsaco => "hsaco",
            Self::AmdgcnAssembly => "s",
            Self::Cubin => "cubin",
            Self::Ptx => "ptx",
            Self::Fatbin => "fatbin",
            Self::OffloadBundle => "hipfb",
            Self::Cpu => "so",
            Self::Bitcode => "bc",
            Self::Other => "bin",
        }
    }
}

/// What an object for one chip says about itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CodeObject {
    /// The target ID (`gfx90a:xnack-`) or chip (`sm_90a`).
    pub target: String,
    /// How it is encoded.
    pub format: Format,
    /// AMD's code object version, from 3 to 6.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code_object_version: Option<u32>,
    /// AMD: the note's entries besides the kernels, such as `amdhsa.printf`.
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
    /// Its kernels, sorted by name.
    pub kernels: Vec<Kernel>,
    /// Symbols that it uses and does not define.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undefined_symbols: Vec<String>,
    /// Faults that do not stop it being read, such as a kernel that no runtime could find.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

impl CodeObject {
    /// An object with no kernels.
    pub fn new(target: impl Into<String>, format: Format) -> Self {
        Self {
            target: target.into(),
            format,
            code_object_version: None,
            metadata: Metadata::new(),
            kernels: Vec::new(),
            undefined_symbols: Vec::new(),
            problems: Vec::new(),
        }
    }

    /// Reads an hsaco, a cubin, PTX, or an object for the CPU device. [`unpack`](crate::unpack) reads containers too.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        const FACTS: &str = "table of promises and source types";
        let comments;
        let (mut object, facts) = if bytes.starts_with(elf::MAGIC) {
            let elf = Elf::parse(bytes)?;
            let object = match elf.header.e_machine(LE) {
                object::elf::EM_AMDGPU => amd::hsaco::read(&elf)?,
                object::elf::EM_CUDA => nvidia::cubin::read(&elf)?,
                _ if elf.section(cpu::SECTION).is_some() => cpu::read(&elf)?,
                machine => return Err(Error::Foreign(format!("an ELF file for machine {machine}"))),
            };
            (object, elf.section(interface::SECTION).map(|section| elf.contents(FACTS, section)).transpose()?)
        } else if nvidia::ptx::is_ptx(bytes) {
            comments = interface::lines_in_ptx(bytes);
            (nvidia::ptx::read(bytes)?, Some(Span::new(FACTS, &comments, 0)))
        } else {
            return Err(Error::Foreign("the bytes at offset 0x0 start no known format".into()));
        };
        object.kernels.sort_by(|a, b| a.name.cmp(&b.name));
        if let Some(facts) = facts {
            interface::read(facts, &mut object)?;
        }
        object.undefined_symbols.sort();
        object.undefined_symbols.dedup();
        object.estimate_occupancy(None, 0);
        Ok(object)
    }

    /// Sets each kernel's [`occupancy`](Kernel::occupancy), for blocks of `block_size` threads with
    /// `dynamic_shared_memory` bytes besides the kernel's own. A kernel that requires a block size is given that one.
    /// Without either, the figure is the best that the kernel allows, as after [`parse`](Self::parse).
    pub fn estimate_occupancy(&mut self, block_size: Option<u32>, dynamic_shared_memory: u64) {
        let amd = self.target.parse::<amd::TargetId>().ok();
        let nvidia = self.target.parse().ok();
        for kernel in &mut self.kernels {
            let threads = kernel.required_threads().or(block_size.map(u64::from));
            let dynamic_shared_memory = dynamic_shared_memory.max(kernel.dynamic_shared_memory.unwrap_or(0).into());
            kernel.occupancy = amd
                .and_then(|id| amd::occupancy::estimate(id.chip, kernel, threads, dynamic_shared_memory))
                .or_else(|| nvidia::occupancy::estimate(nvidia?, kernel, threads, dynamic_shared_memory));
        }
    }

    /// The kernel called `name`.
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }
}
