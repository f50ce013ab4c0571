//! Bitcode that can be linked in, and what it defines.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gpu_opt_passes::bail;

use super::{Member, members};
use crate::input::{LinkInput, read_file};
use crate::llvm::{Failure, Global, LazyModule, LlvmModule};
use crate::{Component, Diagnostic, Kind, Options, Result};

pub(super) const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

pub(crate) struct Library {
    /// For messages.
    pub name: String,
    /// Empty if the library names none, or is a device library.
    pub triple: String,
    pub bitcode: Arc<[u8]>,
    /// `None` for a device library.
    pub origin: Option<Origin>,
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
    let (fault, remedy) = match failure.message.split_once("(Producer: '") {
        Some((_, versions))
            if let Some((producer, _)) = versions.split_once('\'').filter(|(producer, _)| is_newer(producer)) =>
        {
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
            let module = LlvmModule::parse(&bytes).map_err(|failure| damaged(&name, &bytes, &failure))?;
            module.verify().map_err(|(complaint, _)| {
                Diagnostic::error(Kind::Link, format!("`{name}` is not valid LLVM IR"))
                    .note(complaint.lines().next().unwrap_or_default())
            })?;
            (
                describe(&module.symbols()),
                if bytes.starts_with(BITCODE_MAGIC) { bytes } else { module.to_bitcode().into() },
            )
        };
        Ok(Self { name, triple, bitcode, origin: Some(origin), symbols: symbols.into(), digest: OnceLock::new() })
    }

    /// A vendor's library, of which nothing is read until it is linked.
    fn unread(name: String, bitcode: Arc<[u8]>) -> Result<Self> {
        if !bitcode.starts_with(BITCODE_MAGIC) {
            bail!(Diagnostic::error(Kind::Link, format!("`{name}` is not LLVM bitcode")).help("install it again"));
        }
        Ok(Self {
            name,
            triple: String::new(),
            bitcode,
            origin: None,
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

type Slot = Arc<OnceLock<Result<Arc<Library>>>>;

/// The device libraries that have been read, so that each is read once however many jobs want it.
#[derive(Default)]
pub(crate) struct DeviceLibraries(Mutex<HashMap<String, Slot>>);

impl DeviceLibraries {
    /// The library `name`: the bytes that `options` supply, or else the file that `find` finds. `subject` is what
    /// needs it, for the error.
    pub fn get<'a>(
        &self,
        name: &str,
        options: &Options,
        subject: &str,
        find: impl FnOnce() -> &'a Component,
    ) -> Result<Arc<Library>> {
        let supplied = options.supplied_libraries.iter().rev().find_map(|input| match input {
            LinkInput::Bytes(supplied, bytes) if supplied == name => Some(bytes),
            _ => None,
        });
        if let Some(bytes) = supplied {
            return self
                .once(format!("{name} at {:p}", bytes.as_ptr()), || Library::unread(name.to_owned(), bytes.clone()));
        }
        let component = find();
        let path: &Path = component.path.as_deref().ok_or_else(|| component.missing(subject))?;
        let name = path.display().to_string();
        self.once(name.clone(), || Library::unread(name, read_file(path)?.into()))
    }

    fn once(&self, key: String, read: impl FnOnce() -> Result<Library>) -> Result<Arc<Library>> {
        let slot = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        slot.get_or_init(|| read().map(Arc::new)).clone()
    }
}
