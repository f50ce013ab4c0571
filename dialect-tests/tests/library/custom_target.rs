//! A target from outside the crate that reuses the flow, replaces ISA generation and adds a property.

use gpu_opt::target::{
    GpuModule, Isa, Job, LlvmModule, LlvmTarget, Lowering, Parameters, Property, Rocdl, Serialized, Steps, TargetAttr,
    TargetKind, serialize,
};
use gpu_opt::{Compiler, Kind, Object, Options, Result, Source};

use crate::support::{judge, kernel};

/// Claims each `#rocdl.target` that has the flag `llc` or `segfault`.
#[derive(Default)]
struct ThroughLlc(Rocdl);

struct Target {
    base: LlvmTarget,
    crashes: bool,
}

impl TargetKind for ThroughLlc {
    fn resolve(&self, attribute: &Parameters<'_>, options: &Options) -> Result<Option<Box<dyn TargetAttr>>> {
        let crashes = attribute.claim_flag("segfault");
        if attribute.name() != "rocdl.target" || !(attribute.claim_flag("llc") || crashes) {
            return Ok(None);
        }
        Ok(Some(Box::new(Target { base: self.0.target(attribute, options)?, crashes })))
    }
}

impl Steps for Target {
    fn base(&self) -> &LlvmTarget {
        &self.base
    }

    fn emit_isa(&self, module: LlvmModule, _: &Job<'_>) -> Result<Isa> {
        if self.crashes {
            std::process::abort();
        }
        let assembly = judge("llc", &["-mcpu=gfx942", "-o", "-"], &module.to_bitcode());
        Ok(Isa::Assembly(assembly.replace("s_endpgm", "s_nop 7\ns_endpgm").into_bytes()))
    }
}

impl TargetAttr for Target {
    fn name(&self) -> String {
        self.base.name()
    }

    fn lowering(&self) -> Lowering {
        Lowering::new().when(&["arith.*"], "canonicalize").then(self.base.lowering())
    }

    fn serialize_to_object(&self, module: &GpuModule<'_>, job: &Job<'_>) -> Result<Serialized> {
        serialize(self, module, job)
    }

    fn create_object(&self, module: &GpuModule<'_>, serialized: Serialized, job: &Job<'_>) -> Result<Object> {
        let mut object = self.base.create_object(module, serialized, job)?;
        object.properties.insert("made for".into(), Property::String(format!("\"{}\"", module.name())));
        Ok(object)
    }
}

fn compile(flag: &str) -> Result<gpu_opt::Output> {
    let targets = format!("#rocdl.target<chip = \"gfx942\", flags = {{{flag}}}>, #rocdl.target<chip = \"gfx942\">");
    let source = Source::new("test.mlir", format!("gpu.module @m [{targets}] {{ {} }}", kernel("k", 1, 1, "")));
    Compiler::new(Options::new()).with_target_kind(ThroughLlc::default()).compile(&source)
}

#[test]
fn one_step_is_replaced_and_the_rest_are_reused() {
    let output = compile("llc").unwrap();
    assert_eq!(output.warnings, []);
    let has_marker = |object: &Object| judge("llvm-objdump", &["-d"], &object.bytes).contains("s_nop 7");
    assert_eq!(output.objects.iter().map(has_marker).collect::<Vec<_>>(), [true, false]);
    assert_eq!(output.objects[0].kernels()[0].kernarg_segment_size, Some(40));
    assert!(String::from_utf8_lossy(&output.program).contains(r#"properties = {"made for" = "\22m\22"}"#));
}

#[test]
fn a_crash_in_it_names_the_module_and_the_target() {
    let error = compile("segfault").unwrap_err();
    assert_eq!(error.kind(), Kind::Internal);
    assert_eq!(
        error.to_string(),
        "test.mlir:1:1: error: the compiler failed: Aborted\n  note: while compiling @m for gfx942"
    );
}
