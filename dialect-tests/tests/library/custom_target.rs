//! A crash in a target from outside the crate. `examples/custom_target.rs` is one that works.

use gpu_opt::target::{GpuModule, Job, Lowering, Parameters, Serialized, TargetAttr, TargetKind};
use gpu_opt::{Compiler, Kind, Options, Result, Source};

use crate::support::kernel;

struct Crashes;

impl TargetKind for Crashes {
    fn resolve(&self, _: &Parameters<'_>, _: &Options) -> Result<Option<Box<dyn TargetAttr>>> {
        Ok(Some(Box::new(Self)))
    }
}

impl TargetAttr for Crashes {
    fn name(&self) -> String {
        "mine".into()
    }

    fn lowering(&self) -> Lowering {
        Lowering::new().when(&["arith.*"], "canonicalize")
    }

    fn serialize_to_object(&self, _: &GpuModule<'_>, _: &Job<'_>) -> Result<Serialized> {
        std::process::abort()
    }
}

#[test]
fn a_crash_in_it_names_the_module_and_the_target() {
    let source = Source::new("test.mlir", format!("gpu.module @m [#rocdl.target] {{ {} }}", kernel("k", 1, 1, "")));
    let error = Compiler::new(Options::new()).with_target_kind(Crashes).compile(&source).unwrap_err();
    assert_eq!(error.kind(), Kind::Internal);
    assert_eq!(
        error.to_string(),
        "test.mlir:1:1: error: the compiler failed: Aborted\n  note: while compiling @m for mine"
    );
}
