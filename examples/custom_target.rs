//! A target from outside the crate: it generates ISA with `llc`, which must be on `PATH`, edits it, and adds a property.
//!
//! `cargo run --example custom_target examples/saxpy.mlir`

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use gpu_opt::objects::CodeObject;
use gpu_opt::target::{
    CodeGenerator, Isa, Job, LlvmModule, LlvmTarget, Packager, Parameters, Property, Rocdl, Role, Serialized,
    TargetAttr, TargetKind,
};
use gpu_opt::{Compiler, Diagnostic, Kind, Options, Payload, Result, Source};

/// Claims each `#rocdl.target` that has the flag `llc`.
#[derive(Default)]
struct ThroughLlc(Rocdl);

impl TargetKind for ThroughLlc {
    fn resolve(&self, attribute: &Parameters<'_>, options: &Options) -> Result<Option<Box<dyn TargetAttr>>> {
        if attribute.name() != "rocdl.target" || !attribute.claim_flag("llc") {
            return Ok(None);
        }
        let target = self.0.target(attribute, options)?;
        let generator = Llc(target.code_generator().clone());
        let packager = Labelled(target.packager().clone());
        Ok(Some(Box::new(target.with_code_generator(generator).with_packager(packager))))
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

/// Leaves all but the last step to the built-in generator.
struct Llc(Arc<dyn CodeGenerator>);

/// With no fingerprint, the target's objects are never cached.
impl Role for Llc {}

impl CodeGenerator for Llc {
    fn optimize(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        self.0.optimize(target, module, job)
    }

    fn mend(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        self.0.mend(target, module, job)
    }

    fn emit_isa(&self, target: &LlvmTarget, module: LlvmModule, job: &Job<'_>) -> Result<Isa> {
        let assembly = job.time("llc", || llc(&target.name(), &module.to_bitcode()));
        let assembly = assembly.map_err(|error| Diagnostic::error(Kind::Tool, format!("llc failed: {error}")))?;
        Ok(Isa::Assembly(assembly.replace("s_endpgm", "s_nop 7\ns_endpgm").into_bytes()))
    }
}

/// The built-in packager, with one more property.
struct Labelled(Arc<dyn Packager>);

impl Role for Labelled {}

impl Packager for Labelled {
    fn make_binary(&self, target: &LlvmTarget, parts: Vec<Isa>, job: &Job<'_>) -> Result<Serialized> {
        self.0.make_binary(target, parts, job)
    }

    fn discrepancy(&self, contents: &CodeObject) -> Option<String> {
        self.0.discrepancy(contents)
    }

    fn properties(&self, payload: Payload) -> Vec<(String, Property)> {
        let mut properties = self.0.properties(payload);
        properties.push(("generator".into(), Property::String("\"llc\", edited".into())));
        properties
    }
}

fn main() -> Result<()> {
    let source = Source::read(std::env::args_os().nth(1).unwrap_or_else(|| "examples/saxpy.mlir".into()))?;
    let options = Options::new().target(r#"#rocdl.target<chip = "gfx942", flags = {llc}>"#).target("gfx942");
    let output = Compiler::new(options).with_target_kind(ThroughLlc::default()).compile(&source)?;
    println!("{}", String::from_utf8_lossy(&output.program));
    Ok(())
}
