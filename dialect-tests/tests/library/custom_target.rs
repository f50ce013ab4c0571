//! Targets from outside the crate. `examples/custom_target.rs` is one that replaces roles.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gpu_opt::objects::{CodeObject, Format};
use gpu_opt::target::{Component, GpuModule, Job, Lowering, Nvvm, Parameters, Serialized, TargetAttr, TargetKind};
use gpu_opt::{Cache, Compiler, Kind, Link, Options, Payload, Result, Source};

use crate::support::kernel;
use crate::wrapping::around_optimizer;

/// Claims every attribute. Its object is the options that it was compiled with.
struct Echo;

impl TargetKind for Echo {
    fn resolve(&self, _: &Parameters<'_>, _: &Options) -> Result<Option<Box<dyn TargetAttr>>> {
        Ok(Some(Box::new(Self)))
    }

    fn components(&self, options: &Options) -> Vec<Component> {
        let mut component = Component::new("echo", "objects", "set ECHO_ROOT");
        component.path = options.tools().variable("ECHO_ROOT").map(Into::into);
        vec![component]
    }
}

impl TargetAttr for Echo {
    fn name(&self) -> String {
        "mine".into()
    }

    fn lowering(&self) -> Lowering {
        Lowering::new().when(&["arith.*"], "canonicalize")
    }

    fn fingerprint(&self) -> Option<Vec<u8>> {
        Some(Vec::new())
    }

    fn serialize_to_object(&self, module: &GpuModule<'_>, job: &Job<'_>) -> Result<Serialized> {
        assert_ne!(module.name(), "panics", "on purpose");
        let code = job.options().code();
        let text = format!("{:?}", (code.opt_level, code.index_bitwidth, code.subgroup_size, code.code_object_version));
        Ok(Serialized::new(text.into(), Payload::Bin, CodeObject::new("mine", Format::Other)))
    }
}

fn module(name: &str) -> Source {
    Source::new("test.mlir", format!("gpu.module @{name} [#rocdl.target] {{ {} }}", kernel("k", 1, 1, "")))
}

#[test]
fn a_panic_in_it_names_the_module_and_the_target() {
    let error = Compiler::new(Options::new()).with_target_kind(Echo).compile(&module("panics")).unwrap_err();
    let text = error.to_string();
    assert_eq!(error.kind(), Kind::Internal);
    assert!(text.starts_with("test.mlir:1:1: error: the compiler failed: "), "{text}");
    assert!(text.ends_with("note: while compiling @panics for mine"), "{text}");
}

#[test]
fn it_reports_its_toolkit() {
    let compiler = Compiler::new(Options::new().environment([("ECHO_ROOT", "/opt/echo")])).with_target_kind(Echo);
    let first = &compiler.components()[0];
    assert_eq!((first.name.as_str(), first.path.clone()), ("echo", Some("/opt/echo".into())));
}

#[test]
fn each_option_that_it_reads_is_in_the_caches_key() {
    let folder = tempfile::tempdir().unwrap();
    let compiler = Compiler::new(Options::new().cache(Cache::new(folder.path()).unwrap())).with_target_kind(Echo);
    let compile = |change: fn(Options) -> Options| {
        let output = compiler.with_options(change).compile(&module("m")).unwrap();
        (String::from_utf8(output.objects[0].bytes.clone()).unwrap(), output.cache_hits)
    };
    assert_eq!(compile(|it| it), ("(None, None, None, None)".into(), 0));
    assert_eq!(compile(|it| it.opt_level(3)), ("(Some(3), None, None, None)".into(), 0));
    assert_eq!(compile(|it| it.index_bitwidth(32)), ("(None, Some(32), None, None)".into(), 0));
    assert_eq!(compile(|it| it.subgroup_size(64)), ("(None, None, Some(64), None)".into(), 0));
    assert_eq!(compile(|it| it.code_object_version(5)), ("(None, None, None, Some(5))".into(), 0));
    assert_eq!(compile(|it| it.print_generic(true).rocm_path("/elsewhere")), ("(None, None, None, None)".into(), 1));
}

/// Counts the modules that it optimizes.
#[derive(Default)]
struct Counting(Nvvm, Arc<AtomicUsize>);

impl TargetKind for Counting {
    fn resolve(&self, attribute: &Parameters<'_>, options: &Options) -> Result<Option<Box<dyn TargetAttr>>> {
        let count = self.1.clone();
        Ok(Some(around_optimizer(self.0.target(attribute, options)?, move |optimize| {
            count.fetch_add(1, Ordering::Relaxed);
            optimize()
        })))
    }
}

/// `ldmatrix` came with PTX 6.5, and sm_75 starts at 6.3.
#[test]
fn a_replaced_role_is_kept_when_the_ptx_version_is_raised() {
    let mlir = "gpu.module @m { llvm.func @k(%in: !llvm.ptr<3>, %out: !llvm.ptr) attributes {gpu.kernel} {
        %lane = nvvm.read.ptx.sreg.laneid : i32
        %x = llvm.call_intrinsic \"llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16\"(%in) : (!llvm.ptr<3>) -> i32
        llvm.store %x, %out : i32, !llvm.ptr
        llvm.return } }";
    let llvm = "define ptx_kernel void @k(ptr addrspace(3) %in, ptr %out) {
        %x = call i32 @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16(ptr addrspace(3) %in)
        store i32 %x, ptr %out
        ret void }";
    let count = Arc::<AtomicUsize>::default();
    let compiler = Compiler::new(Options::new().target("sm_75").payload(Payload::Isa))
        .with_target_kind(Counting(Nvvm::default(), count.clone()));
    let compiled = compiler.compile(&Source::new("test.mlir", mlir)).unwrap();
    let linked = compiler.link(&Link::new("m").bytes("k.ll", llvm.as_bytes())).unwrap();
    for output in [compiled, linked] {
        assert!(String::from_utf8_lossy(&output.objects[0].bytes).contains(".version 8.0"));
    }
    assert_eq!(count.load(Ordering::Relaxed), 4);
}

#[test]
fn an_error_in_code_generation_is_located_without_compiling_again() {
    let mlir = "gpu.module @m { llvm.func @k() attributes {gpu.kernel} {
        llvm.inline_asm has_side_effects \"membar.gl;\", \"\" : () -> ()
        llvm.inline_asm has_side_effects \"nonsense;\", \"\" : () -> ()
        llvm.return } }";
    let count = Arc::<AtomicUsize>::default();
    let compiler =
        Compiler::new(Options::new().target("sm_80")).with_target_kind(Counting(Nvvm::default(), count.clone()));
    let error = compiler.compile(&Source::new("some: folder/test.mlir", mlir)).unwrap_err();
    assert!(error.to_string().starts_with("some: folder/test.mlir:3:9: error: ptxas failed"), "{error}");
    assert_eq!(count.load(Ordering::Relaxed), 1);
}
