//! A target from outside the crate: it generates ISA with `llc`, which must be on `PATH`, edits it, and adds a property.
//!
//! `cargo run --example custom_target examples/saxpy.mlir`

use std::io::Write;
use std::process::{Command, Stdio};

use gpu_opt::target::{
    GpuModule, Isa, Job, LlvmModule, LlvmTarget, Lowering, Parameters, Property, Rocdl, Serialized, Steps, TargetAttr,
    TargetKind, serialize,
};
use gpu_opt::{Compiler, Diagnostic, Kind, Object, Options, Result, Source};

/// Claims each `#rocdl.target` that has the flag `llc`.
#[derive(Default)]
struct ThroughLlc(Rocdl);

struct Target(LlvmTarget);

impl TargetKind for ThroughLlc {
    fn resolve(&self, attribute: &Parameters<'_>, options: &Options) -> Result<Option<Box<dyn TargetAttr>>> {
        let is_ours = attribute.name() == "rocdl.target" && attribute.claim_flag("llc");
        is_ours.then(|| Ok(Box::new(Target(self.0.target(attribute, options)?)) as _)).transpose()
    }
}

fn llc(chip: &str, bitcode: &[u8]) -> std::io::Result<String> {
    let mut llc =
        Command::new("llc").arg(format!("-mcpu={chip}")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    llc.stdin.take().map(|mut input| input.write_all(bitcode)).transpose()?;
    let output = llc.wait_with_output()?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into())
    } else {
        Err(std::io::Error::other(output.status.to_string()))
    }
}

impl Steps for Target {
    fn base(&self) -> &LlvmTarget {
        &self.0
    }

    fn emit_isa(&self, module: LlvmModule, _: &Job<'_>) -> Result<Isa> {
        let failed = |error| Diagnostic::error(Kind::Tool, format!("llc failed: {error}"));
        let assembly = llc(&self.name(), &module.to_bitcode()).map_err(failed)?;
        Ok(Isa::Assembly(assembly.replace("s_endpgm", "s_nop 7\ns_endpgm").into_bytes()))
    }
}

impl TargetAttr for Target {
    fn name(&self) -> String {
        self.0.name()
    }

    fn lowering(&self) -> Lowering {
        self.0.lowering()
    }

    fn serialize_to_object(&self, module: &GpuModule<'_>, job: &Job<'_>) -> Result<Serialized> {
        serialize(self, module, job)
    }

    fn create_object(&self, module: &GpuModule<'_>, serialized: Serialized, job: &Job<'_>) -> Result<Object> {
        let mut object = self.0.create_object(module, serialized, job)?;
        object.properties.insert("generator".into(), Property::String(format!("llc, for \"{}\"", module.name())));
        Ok(object)
    }
}

fn main() -> Result<()> {
    let source = Source::read(std::env::args_os().nth(1).unwrap_or_else(|| "examples/saxpy.mlir".into()))?;
    let options = Options::new().target(r#"#rocdl.target<chip = "gfx942", flags = {llc}>"#).target("gfx942");
    let output = Compiler::new(options).with_target_kind(ThroughLlc::default()).compile(&source)?;
    println!("{}", String::from_utf8_lossy(&output.program));
    Ok(())
}
