//! Finds what host code calls and does not define.

#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ffi::c_void;
use std::path::{Path, PathBuf};

use gpu_opt_passes::mlir::{AttributeExt, LIBRARY_FOLDER, Op};
use gpu_opt_passes::{Diagnostic, Kind, Result, bail};
use gpu_opt_runtime::mgpu;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY, RTLD_LOCAL};

/// An installed LLVM's are opened in this order, and only while a symbol is missing, since each brings in all of LLVM.
const RUNNER_UTILITIES: [&str; 3] =
    ["libmlir_runner_utils.so", "libmlir_c_runner_utils.so", "libmlir_async_runtime.so"];
/// Compiled code may call these without declaring it, and finds them only if they are loaded for everyone.
const SYSTEM_LIBRARIES: [&str; 2] = ["libm.so.6", "libgcc_s.so.1"];

unsafe extern "C" {
    fn gpuOptRunnerUtility(name: *const u8, size: usize) -> *const c_void;
}

/// One of the runner utilities that are built in: those that print, copy and tell the time.
fn built_in(name: &str) -> Option<*const c_void> {
    // SAFETY: the name is readable for its length.
    Some(unsafe { gpuOptRunnerUtility(name.as_ptr(), name.len()) }).filter(|address| !address.is_null())
}

fn open(path: &Path, flags: i32) -> Result<&'static Library, libloading::Error> {
    // SAFETY: it is the system's or the user's, and is never unloaded.
    Ok(Box::leak(Box::new(unsafe { Library::open(Some(path), RTLD_LAZY | flags) }?)))
}

/// The places in which a symbol is sought, in order.
struct OpenLibraries {
    open: Vec<&'static Library>,
    /// The runner utilities that have not been tried.
    unopened: std::array::IntoIter<&'static str, 3>,
}

impl OpenLibraries {
    fn new(paths: &[PathBuf]) -> Result<Self> {
        let mut libraries = Vec::new();
        for path in paths {
            let library = open(&Path::new(".").join(path), RTLD_GLOBAL);
            libraries
                .push(library.map_err(|error| Diagnostic::error(Kind::Io, format!("cannot load a library: {error}")))?);
        }
        libraries.extend(SYSTEM_LIBRARIES.iter().filter_map(|name| open(Path::new(name), RTLD_GLOBAL).ok()));
        libraries.push(Box::leak(Box::new(Library::this())));
        Ok(Self { open: libraries, unopened: RUNNER_UTILITIES.into_iter() })
    }

    fn find(&mut self, name: &str) -> Option<*const c_void> {
        if let Some(address) = self.open.iter().find_map(|library| address_in(library, name)).or_else(|| built_in(name))
        {
            return Some(address);
        }
        for file in self.unopened.by_ref() {
            let places = [Path::new(LIBRARY_FOLDER).join(file), PathBuf::from(format!("{file}.22.1"))];
            let Some(library) = places.iter().find_map(|place| open(place, RTLD_LOCAL).ok()) else { continue };
            self.open.push(library);
            if let Some(address) = address_in(library, name) {
                return Some(address);
            }
        }
        None
    }
}

fn address_in(library: &Library, name: &str) -> Option<*const c_void> {
    // SAFETY: only the address is taken.
    let symbol = unsafe { library.get::<*const c_void>(name.as_bytes()) }.ok()?;
    Some(symbol.into_raw().cast_const())
}

/// The address of each symbol that the program uses and does not define. `paths` are the user's libraries.
pub(super) fn resolve(root: Op<'_>, paths: &[PathBuf]) -> Result<Vec<(String, *const c_void)>> {
    let mut libraries = OpenLibraries::new(paths)?;
    let mut ours = mgpu::symbols();
    // A program may have a `malloc` of its own.
    let defined: Vec<_> = root.children().into_iter().filter(|op| !is_declaration(op)).filter_map(Op::symbol).collect();
    ours.retain(|(name, _)| !defined.iter().any(|own| own == name));
    let mut symbols: Vec<_> = ours.iter().map(|&(name, address)| (name.to_owned(), address)).collect();
    let mut first_users = HashMap::new();
    for op in root.walk() {
        for path in op.symbol_references() {
            first_users.entry(path).or_insert(op);
        }
    }
    for name in root.children().into_iter().filter(is_declaration).filter(is_external).filter_map(Op::symbol) {
        let Some(user) = first_users.get(std::slice::from_ref(&name)) else { continue };
        if name.starts_with("llvm.") || ours.iter().any(|(own, _)| *own == name) {
            continue;
        }
        let Some(address) = libraries.find(&name) else {
            let error = user.error(Kind::Link, format!("`{name}` is used in host code, but nothing defines it"));
            let error = error.note(format!("MLIR's runner utilities were sought in {LIBRARY_FOLDER}"));
            bail!(error.help("name a library that does with `--shared-libs`"));
        };
        symbols.push((name, address));
    }
    Ok(symbols)
}

/// Whether the code may go on using, after a call, what that call has made: through a variable that can hold an address,
/// or through a function that is not known here, such as those that start threads.
pub(super) fn may_keep_addresses(root: Op<'_>) -> bool {
    let ours = mgpu::symbols();
    let is_harmless = |name: &str| {
        let is_plain =
            ["puts", "abort", "printf", "memcpy", "memset", "write"].contains(&name) || name.starts_with("llvm.");
        is_plain || ours.iter().any(|(own, _)| *own == name) || built_in(name).is_some()
    };
    root.children().into_iter().any(|op| {
        let type_text = |name| op.attribute(name).map(AttributeExt::to_text).unwrap_or_default();
        match op.name() {
            "llvm.mlir.global" => {
                !op.has("constant") && ["ptr", "i64"].iter().any(|ty| type_text("global_type").contains(ty))
            }
            "llvm.func" if !op.has_body() => {
                type_text("function_type").contains("ptr") && !is_harmless(&op.symbol().unwrap_or_default())
            }
            _ => false,
        }
    })
}

fn is_declaration(op: &Op<'_>) -> bool {
    matches!(op.name(), "llvm.func" | "llvm.mlir.global") && !op.has_body() && !op.has("value")
}

fn is_external(op: &Op<'_>) -> bool {
    op.attribute("linkage").is_none_or(|linkage| linkage.keyword() == "external")
}
