//! Compiles, and hands out the result.

use std::ffi::{CString, c_char};
use std::ptr::null;

use gpu_opt::objects::Kernel;
use gpu_opt::{Compiler, Diagnostic, Object, Options, Output, Report, render};

use crate::text::{self, c_string, text};

/// Compiles MLIR. Threads may share one, except while it is being set.
pub struct GpuOptCompiler(pub Compiler);

/// The outcome of one compile. Every pointer that is read from it lasts until it is freed.
pub struct GpuOptResult {
    output: Option<Output>,
    report: CString,
    /// Each object's module, target and kernels.
    names: Vec<(CString, CString, Vec<CString>)>,
    /// Each as text and as JSON.
    diagnostics: Vec<[CString; 2]>,
}

unsafe fn bytes(all: Option<&[u8]>, size: *mut usize) -> *const u8 {
    // SAFETY: the caller's promise.
    if let Some(size) = unsafe { size.as_mut() } {
        *size = all.map_or(0, <[u8]>::len);
    }
    all.map_or(null(), <[u8]>::as_ptr)
}

impl GpuOptResult {
    fn object(&self, object: usize) -> Option<&Object> {
        self.output.as_ref()?.objects.get(object)
    }

    fn kernel(&self, object: usize, kernel: usize) -> Option<&Kernel> {
        self.object(object)?.kernels().get(kernel)
    }
}

/// A compiler that uses up to `threads` threads, or one for each core if that is 0.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_compiler_new(threads: usize) -> Box<GpuOptCompiler> {
    Box::new(GpuOptCompiler(Compiler::new(Options::new().jobs(threads))))
}

/// Sets an option as the command's flag of that name does, such as target, O or cache. A flag without a value, such as
/// fast-math, takes "true" or "false". Returns false, and changes nothing, if the name or the value is wrong.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_opt_compiler_set(
    compiler: &mut GpuOptCompiler,
    name: *const c_char,
    value: *const c_char,
) -> bool {
    // SAFETY: the caller passes C strings.
    let (name, value) = unsafe { (text(name), text(value)) };
    // A compiler's threads are fixed when it is made.
    let Some(options) = compiler.0.options().clone().set(&name, value).ok().filter(|_| name != "jobs") else {
        return false;
    };
    compiler.0 = compiler.0.with_options(|_| options);
    true
}

/// Frees a compiler. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_compiler_free(compiler: Option<Box<GpuOptCompiler>>) {
    drop(compiler);
}

/// Compiles `size` bytes of MLIR text or bytecode, which messages call `name`. The result is never null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_opt_compile(
    compiler: &GpuOptCompiler,
    name: *const c_char,
    source: *const u8,
    size: usize,
) -> Box<GpuOptResult> {
    // SAFETY: the caller passes a C string, and that many bytes.
    let source = unsafe { text::source(name, source, size) };
    let outcome = source.as_ref().map_err(Clone::clone).and_then(|source| compiler.0.compile(source));
    let describe = |diagnostic: &Diagnostic| {
        let for_people = render(diagnostic, source.as_ref().ok(), false);
        [c_string(&for_people), c_string(&serde_json::json!(diagnostic).to_string())]
    };
    let diagnostics = outcome.as_ref().map_or_else(|error| error.diagnostics(), |output| &output.warnings);
    let diagnostics = diagnostics.iter().map(describe).collect();
    let output = outcome.ok();
    let objects = output.as_ref().map_or(&[][..], |output| &output.objects);
    let names_of = |object: &Object| {
        let kernels = object.kernels().iter().map(|kernel| c_string(&kernel.name)).collect();
        (c_string(&object.module), c_string(&object.contents.target), kernels)
    };
    let report = c_string(&serde_json::json!(Report::of(objects)).to_string());
    let names = objects.iter().map(names_of).collect();
    Box::new(GpuOptResult { output, report, names, diagnostics })
}

/// Frees a result. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_result_free(result: Option<Box<GpuOptResult>>) {
    drop(result);
}

/// Whether the compile succeeded. If not, there are no objects and at least one diagnostic.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_succeeded(result: &GpuOptResult) -> bool {
    result.output.is_some()
}

/// The whole program as MLIR text, without a terminating zero; null after a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_opt_program(result: &GpuOptResult, size: *mut usize) -> *const u8 {
    // SAFETY: the caller passes null or a place for the size.
    unsafe { bytes(result.output.as_ref().map(|output| &output.program[..]), size) }
}

/// Every kernel table, as the JSON of --report.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_report(result: &GpuOptResult) -> *const c_char {
    result.report.as_ptr()
}

/// The errors and warnings in turn, as text for people or as JSON; null past the last.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_diagnostic(result: &GpuOptResult, index: usize, as_json: bool) -> *const c_char {
    result.diagnostics.get(index).map_or(null(), |forms| forms[usize::from(as_json)].as_ptr())
}

/// The objects' bytes in turn; null past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_opt_object(result: &GpuOptResult, object: usize, size: *mut usize) -> *const u8 {
    // SAFETY: the caller passes null or a place for the size.
    unsafe { bytes(result.object(object).map(|object| &object.bytes[..]), size) }
}

/// The name of an object's gpu.module; null past the last object.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_object_module(result: &GpuOptResult, object: usize) -> *const c_char {
    result.names.get(object).map_or(null(), |names| names.0.as_ptr())
}

/// An object's chip; null past the last object.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_object_target(result: &GpuOptResult, object: usize) -> *const c_char {
    result.names.get(object).map_or(null(), |names| names.1.as_ptr())
}

/// The names of an object's kernels in turn; null past the last.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_kernel_name(result: &GpuOptResult, object: usize, kernel: usize) -> *const c_char {
    result.names.get(object).and_then(|names| names.2.get(kernel)).map_or(null(), |name| name.as_ptr())
}

/// A kernel's count by its key in the report, such as "vgpr_count"; -1 if it is not known.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_opt_kernel_count(
    result: &GpuOptResult,
    object: usize,
    kernel: usize,
    key: *const c_char,
) -> i64 {
    // SAFETY: the caller passes a C string.
    let key = unsafe { text(key) };
    let count = result.kernel(object, kernel).and_then(|kernel| kernel.counts().find(|(name, _)| *name == key));
    count.and_then(|(_, count)| count.try_into().ok()).unwrap_or(-1)
}
