//! Bitcode that can be linked in, and what it defines.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use super::Routines;
use super::archive::{BITCODE_MAGIC, Member, members};
use crate::llvm::{Complaint, Failure, Global, LazyModule, LlvmModule};
use crate::support::input::LinkInput;

pub(crate) struct Library {
    /// For messages.
    pub name: String,
    /// Empty if the library names none, or is a device library.
    pub triple: String,
    pub bitcode: Arc<[u8]>,
    /// `None` for a device library.
    pub origin: Option<Origin>,
    /// For a device library: those of its routines that have been optimized.
    pub routines: Routines,
    symbols: OnceLock<BTreeSet<String>>,
    digest: OnceLock<blake3::Hash>,
}

/// A user's module's kernels, and what its code was built for.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    pub kernels: Vec<String>,
    pub chip: Option<String>,
    pub features: Vec<String>,
    pub code_object_version: Option<u32>,
}

impl Origin {
    fn of(module: &LazyModule<'_>) -> Self {
        let mut functions = module.globals();
        functions.retain(|it| it.is_function() && !it.is_declaration());
        let typical = functions.iter().find(|it| it.is_kernel()).or(functions.first());
        let attribute = |key| typical?.attribute(key).filter(|value| !value.is_empty());
        Self {
            kernels: functions.iter().filter(|it| it.is_kernel()).map(|it| it.name()).collect(),
            chip: attribute("target-cpu"),
            features: attribute("target-features").iter().flat_map(|it| it.split(',')).map(str::to_owned).collect(),
            code_object_version: module.flag("amdhsa_code_object_version").map(|version| version as u32 / 100),
        }
    }
}

fn offered(globals: Vec<Global<'_>>) -> BTreeSet<String> {
    globals.into_iter().filter(|global| !global.is_declaration() && !global.is_local()).map(Global::name).collect()
}

fn damaged(name: &str, bytes: &[u8], failure: &Failure) -> Diagnostic {
    let (fault, remedy) = match failure.complaint() {
        Complaint::UnreadableBitcode { producer } if is_newer(producer) => {
            (format!("was written by {producer}, which is newer than this LLVM 22"), "rebuild it with LLVM 22 or older")
        }
        _ if bytes.starts_with(BITCODE_MAGIC) => ("is truncated or damaged".to_owned(), "rebuild it"),
        _ => ("is neither LLVM bitcode nor textual IR".to_owned(), "build it with `clang -emit-llvm`"),
    };
    Diagnostic::error(Kind::Link, format!("`{name}` {fault}")).note(failure.first_line()).help(remedy)
}

fn is_newer(producer: &str) -> bool {
    let major = producer.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse::<u32>().ok());
    major.is_some_and(|major| major > 22)
}

impl Library {
    /// Reads a user's bitcode or textual IR, or an archive of bitcode.
    pub fn load_all(input: &LinkInput) -> Result<Vec<Self>> {
        let load = |member| match member {
            Member::Code { name, bytes, is_archived } => Some(Self::load(name, bytes, is_archived)),
            Member::Native { is_archived: true, .. } => None,
            Member::Native { name, .. } => Some(Err(damaged(&name, &[], &Failure::new("it is machine code")).into())),
        };
        members(input)?.into_iter().filter_map(load).collect()
    }

    /// Reads and verifies all of one module, unless it `is_archived`: most of an archive is never linked.
    pub fn load(name: String, bytes: Arc<[u8]>, is_archived: bool) -> Result<Self> {
        let describe = |module: &LazyModule<'_>| (module.triple(), offered(module.globals()), Origin::of(module));
        let ((triple, symbols, origin), bitcode) = if is_archived {
            (LlvmModule::inspect_symbols(&bytes, describe).map_err(|failure| damaged(&name, &bytes, &failure))?, bytes)
        } else {
            let mut module = LlvmModule::parse(&bytes).map_err(|failure| damaged(&name, &bytes, &failure))?;
            module.verify().map_err(|(failure, _)| {
                Diagnostic::error(Kind::Link, format!("`{name}` is not valid LLVM IR")).note(failure.first_line())
            })?;
            (
                describe(&module.symbols()),
                if bytes.starts_with(BITCODE_MAGIC) { bytes } else { module.to_bitcode().into() },
            )
        };
        Ok(Self {
            name,
            triple,
            bitcode,
            origin: Some(origin),
            routines: Routines::default(),
            symbols: symbols.into(),
            digest: OnceLock::new(),
        })
    }

    /// A vendor's library, of which nothing is read until it is linked.
    pub fn unread(name: String, bitcode: Arc<[u8]>) -> Result<Self> {
        if !bitcode.starts_with(BITCODE_MAGIC) {
            bail!(Diagnostic::error(Kind::Link, format!("`{name}` is not LLVM bitcode")).help("install it again"));
        }
        Ok(Self {
            name,
            triple: String::new(),
            bitcode,
            origin: None,
            routines: Routines::default(),
            symbols: OnceLock::new(),
            digest: OnceLock::new(),
        })
    }

    /// The symbols that it offers.
    pub fn symbols(&self) -> &BTreeSet<String> {
        self.symbols
            .get_or_init(|| LlvmModule::inspect(&self.bitcode, |module| offered(module.globals())).unwrap_or_default())
    }

    pub fn digest(&self) -> blake3::Hash {
        *self.digest.get_or_init(|| blake3::hash(&self.bitcode))
    }

    pub fn suits(&self, architecture: &str) -> bool {
        self.triple.is_empty() || self.triple.split('-').next() == Some(architecture)
    }

    pub fn check_suits(&self, architecture: &str) -> Result<()> {
        if !self.suits(architecture) {
            let message = format!("`{}` is bitcode for {}, but the target is {architecture}", self.name, self.triple);
            bail!(Diagnostic::error(Kind::Link, message).help(format!("compile it for {architecture}")));
        }
        Ok(())
    }

    pub fn is_users(&self) -> bool {
        self.origin.is_some()
    }

    pub fn is_for_a_gpu(&self) -> bool {
        ["amdgcn", "nvptx64"].iter().any(|architecture| self.suits(architecture))
    }
}
