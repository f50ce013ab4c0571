//! The C API. The comments on its items are those of its header.

#![allow(unsafe_code, clippy::missing_safety_doc)]

use std::ffi::{CStr, CString, c_char};
use std::ptr::null;

use gpu_opt::objects::Kernel;
use gpu_opt::{Cache, Compiler, Diagnostic, Kind, Object, Options, Output, Report, Source, render};

/// Compiles MLIR. Threads may share one, except while it is being set.
pub struct GpuOptCompiler(Compiler);

/// The outcome of one compile. Every pointer that is read from it lasts until it is freed.
pub struct GpuOptResult {
    output: Option<Output>,
    report: CString,
    /// Each object's module, target and kernels.
    names: Vec<(CString, CString, Vec<CString>)>,
    /// Each as text and as JSON.
    diagnostics: Vec<[CString; 2]>,
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// The text of a C string, with null as empty.
unsafe fn text(string: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if string.is_null() { String::new() } else { unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned() }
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

fn change(options: Options, name: &str, value: &str) -> Option<Options> {
    Some(match name {
        "target" => options.target(value),
        "format" => options.payload(value.parse().ok()?),
        "O" => options.opt_level(value.parse().ok()?),
        "llvm-passes" => options.llvm_passes(value),
        "code-object-version" => options.code_object_version(value.parse().ok()?),
        "subgroup-size" => options.subgroup_size(value.parse().ok()?),
        "bare-pointers" => options.bare_pointers(value.parse().ok()?),
        "index-bitwidth" => options.index_bitwidth(value.parse().ok()?),
        "fp-contract" => options.fp_contract(value.parse().ok()?),
        "allow-tf32" => options.allow_tf32(value.parse().ok()?),
        "fast-math" => options.fast_math(value.parse().ok()?),
        "assume" => gpu_opt::Promise::parse_list(value).ok()?.into_iter().fold(options, Options::assume),
        "max-registers" => options.max_registers(value.parse().ok()?),
        "waves-per-eu" => options.waves_per_eu(value.parse().ok()?),
        "preload-arguments" => options.preload_arguments(value.parse().ok()?),
        "g" => options.line_tables(value.parse().ok()?),
        "deny-warnings" => options.deny_warnings(value.parse().ok()?),
        "link" => options.link_file(value),
        "rocm-path" => options.rocm_path(value),
        "cuda-path" => options.cuda_path(value),
        "cache" => options.cache(Cache::new(value).ok()?),
        _ => return None,
    })
}

/// A compiler that uses up to `threads` threads, or one for each core if that is 0.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_compiler_new(threads: usize) -> Box<GpuOptCompiler> {
    Box::new(GpuOptCompiler(Compiler::new(Options::new().jobs(threads))))
}

/// Sets an option as the command's flag of that name does: target, link and assume, which add to a list; g,
/// bare-pointers, fast-math, allow-tf32, preload-arguments and deny-warnings, which are "true" or "false"; format, O,
/// llvm-passes, code-object-version, subgroup-size, index-bitwidth, fp-contract, max-registers, waves-per-eu,
/// rocm-path, cuda-path or cache. Returns false, and changes nothing, if the name or the form of the value is wrong.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_opt_compiler_set(
    compiler: &mut GpuOptCompiler,
    name: *const c_char,
    value: *const c_char,
) -> bool {
    // SAFETY: the caller passes C strings.
    let (name, value, mut is_known) = unsafe { (text(name), text(value), false) };
    compiler.0 = compiler
        .0
        .with_options(|options| change(options.clone(), &name, &value).inspect(|_| is_known = true).unwrap_or(options));
    is_known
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
    let is_readable = !source.is_null() && size as u64 <= gpu_opt::MAX_INPUT_SIZE;
    // SAFETY: the caller passes a C string, and that many bytes.
    let source =
        unsafe { Source::new(text(name), if is_readable { std::slice::from_raw_parts(source, size) } else { &[] }) };
    let refusal = || Diagnostic::error(Kind::Usage, "the source is null, or past the limit on size").into();
    let outcome = if is_readable { compiler.0.compile(&source) } else { Err(refusal()) };
    let describe =
        |it: &Diagnostic| [render(it, Some(&source), false), serde_json::json!(it).to_string()].map(|it| c_string(&it));
    let diagnostics = outcome.as_ref().map_or_else(|error| error.diagnostics(), |output| &output.warnings);
    let diagnostics = diagnostics.iter().map(describe).collect();
    let output = outcome.ok();
    let objects = output.as_ref().map_or(&[][..], |output| &output.objects);
    let names = |it: &Object| {
        (
            c_string(&it.module),
            c_string(&it.contents.target),
            it.kernels().iter().map(|it| c_string(&it.name)).collect(),
        )
    };
    let report = c_string(&serde_json::json!(Report::of(objects)).to_string());
    let names = objects.iter().map(names).collect();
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
