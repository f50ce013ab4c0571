//! Links lowered host code into this process, and runs it.

#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ffi::c_void;
use std::path::{Path, PathBuf};

use gpu_opt_passes::mlir::{AttributeExt, Context, Engine, Ir, LIBRARY_FOLDER, Op};
use gpu_opt_passes::{Diagnostic, Kind, Result, bail};
use gpu_opt_runtime::mgpu;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY, RTLD_LOCAL};

use super::signals;
use crate::driver::host_object::{add_missing_routines, embed_every_object};

/// An installed LLVM's are opened in this order, and only while a symbol is missing, since each brings in all of LLVM.
const RUNNER_UTILITIES: [&str; 3] =
    ["libmlir_runner_utils.so", "libmlir_c_runner_utils.so", "libmlir_async_runtime.so"];
/// Compiled code may call these without declaring it, and finds them only if they are loaded for everyone.
const SYSTEM_LIBRARIES: [&str; 2] = ["libm.so.6", "libgcc_s.so.1"];
/// Tutorials keep large buffers on the stack.
const STACK_SIZE: usize = 256 << 20;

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

/// The address of each symbol that the program uses and does not define.
fn resolve(root: Op<'_>, shared_libs: &[PathBuf]) -> Result<Vec<(String, *const c_void)>> {
    let unreadable = |error: libloading::Error| Diagnostic::error(Kind::Io, format!("cannot load a library: {error}"));
    let libraries = shared_libs.iter().map(|path| open(&Path::new(".").join(path), RTLD_GLOBAL).map_err(unreadable));
    let mut libraries = libraries.collect::<Result<Vec<_>, _>>()?;
    libraries.extend(SYSTEM_LIBRARIES.iter().filter_map(|name| open(Path::new(name), RTLD_GLOBAL).ok()));
    libraries.push(Box::leak(Box::new(Library::this())));
    let places = |name| [Path::new(LIBRARY_FOLDER).join(name), PathBuf::from(format!("{name}.22.1"))];
    let mut later =
        RUNNER_UTILITIES.into_iter().filter_map(|name| places(name).iter().find_map(|it| open(it, RTLD_LOCAL).ok()));

    let ours = mgpu::symbols();
    let mut symbols: Vec<_> = ours.iter().map(|&(name, address)| (name.to_owned(), address)).collect();
    let is_declaration =
        |op: &Op<'_>| matches!(op.name(), "llvm.func" | "llvm.mlir.global") && !op.has_body() && !op.has("value");
    let mut first_users = HashMap::new();
    for op in root.walk() {
        for path in op.symbol_references() {
            first_users.entry(path).or_insert(op);
        }
    }
    for name in root.children().into_iter().filter(is_declaration).filter(is_external).filter_map(Op::symbol) {
        let user = first_users.get(std::slice::from_ref(&name));
        let Some(user) = user.filter(|_| !name.starts_with("llvm.") && ours.iter().all(|(ours, _)| *ours != name))
        else {
            continue;
        };
        let find = |library: &Library| {
            // SAFETY: only the address is taken.
            unsafe { library.get::<*const c_void>(name.as_bytes()) }.ok().map(|it| it.into_raw().cast_const())
        };
        let found = libraries
            .iter()
            .find_map(|it| find(it))
            .or_else(|| built_in(&name))
            .or_else(|| later.by_ref().inspect(|it| libraries.push(it)).find_map(find));
        let Some(address) = found else {
            let error = user.error(Kind::Link, format!("`{name}` is used in host code, but nothing defines it"));
            bail!(
                error
                    .note(format!("MLIR's runner utilities were sought in {LIBRARY_FOLDER}"))
                    .help("name a library that does with `--shared-libs`")
            );
        };
        symbols.push((name, address));
    }
    Ok(symbols)
}

fn is_external(op: &Op<'_>) -> bool {
    op.attribute("linkage").is_none_or(|linkage| linkage.keyword() == "external")
}

/// The type that the function `name` returns, if it can be the program's entry.
fn result_type(root: Op<'_>, name: &str) -> Result<String> {
    let functions: Vec<_> =
        root.children().into_iter().filter(|op| op.name() == "llvm.func" && op.has_body()).collect();
    let Some(entry) = functions.iter().find(|function| function.symbol().as_deref() == Some(name)) else {
        let error = Diagnostic::error(Kind::Input, format!("the program has no function `@{name}`"));
        bail!(
            error
                .help("name the one to run with `--entry`")
                .suggest(name, functions.iter().filter_map(|it| it.symbol()))
        );
    };
    let signature = entry.attribute("function_type").map(AttributeExt::to_text).unwrap_or_default();
    let result = signature.strip_prefix("!llvm.func<").and_then(|rest| rest.strip_suffix(" ()>"));
    let result = result.filter(|result| ["void", "i32", "i64", "f32", "f64"].contains(result));
    let unfit =
        format!("`@{name}` cannot be run: it must take nothing, and return nothing or one i32, i64, f32 or f64");
    Ok(result.ok_or_else(|| entry.error(Kind::Input, unfit))?.to_owned())
}

/// Runs the function `entry` of lowered `bytecode`. A fault in the program ends this process with status 1.
pub fn run(bytecode: &[u8], entry: &str, shared_libs: &[PathBuf]) -> Result<()> {
    let work = || {
        let context = Context::new(false);
        let ir = Ir::parse(&context, "", bytecode)?;
        let result = result_type(ir.root(), entry)?;
        embed_every_object(&ir);
        add_missing_routines(&ir)?;
        let engine = Engine::new(&ir, 2, &resolve(ir.root(), shared_libs)?)?;
        signals::report_faults();
        // SAFETY: the signature has been checked, and running the user's program is what they asked for.
        let bytes = unsafe { engine.run(entry) };
        drop(engine);
        // SAFETY: null means every stream.
        if unsafe { libc::fflush(std::ptr::null_mut()) } != 0 {
            bail!(Diagnostic::error(Kind::Io, "cannot write the program's output"));
        }
        let bits = u64::from_le_bytes(bytes.ok_or_else(|| Diagnostic::error(Kind::Link, "cannot link the host code"))?);
        let status = match result.as_str() {
            "f32" => return Ok(Some(f32::from_bits(bits as u32).to_string())),
            "f64" => return Ok(Some(f64::from_bits(bits).to_string())),
            "i32" => (bits as i32).into(),
            _ => bits as i64,
        };
        if status == 0 {
            Ok(None)
        } else {
            bail!(Diagnostic::error(Kind::Input, format!("`@{entry}` returned {status}")))
        }
    };
    let no_thread = || Diagnostic::error(Kind::Internal, "the program's thread ended without a result");
    let value = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work);
        thread.ok().and_then(|thread| thread.join().ok()).ok_or_else(no_thread)?
    })?;
    if let Some(value) = value {
        _ = super::files::print(format!("{value}\n").as_bytes());
    }
    Ok(())
}
