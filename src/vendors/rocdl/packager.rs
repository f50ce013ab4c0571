//! Links AMD's code into an hsaco.

use gpu_opt_objects::amd::merge_metadata;
use gpu_opt_objects::{CodeObject, Format};
use gpu_opt_passes::{Diagnostic, Kind, Result};

use super::chip::Hardware;
use crate::llvm::{Failure, link_shared};
use crate::options::Payload;
use crate::target::{Isa, Job, LlvmTarget, Packager, Property, Role, Serialized};

pub(super) struct HsacoPackager {
    pub hardware: Hardware,
    /// Whether an option made the version differ from the one that the attribute shows.
    pub overrides_version: bool,
}

impl HsacoPackager {
    fn tool_failure(&self, tool: &str, failure: &Failure, job: &Job<'_>) -> Diagnostic {
        let message = format!("{tool} failed for {}: {}", self.hardware.id, failure.first_line());
        Diagnostic::error(Kind::Tool, message).at(job.module_location.clone())
    }
}

impl Role for HsacoPackager {
    /// lld is a part of this program.
    fn fingerprint(&self) -> Option<Vec<u8>> {
        Some(Vec::new())
    }
}

impl Packager for HsacoPackager {
    fn make_binary(&self, target: &LlvmTarget, parts: Vec<Isa>, job: &Job<'_>) -> Result<Serialized> {
        let mut objects = Vec::new();
        let mut assembly = None;
        for part in parts {
            objects.push(match part {
                Isa::Object(object) => object,
                Isa::Assembly(text) => {
                    let assembled = job
                        .shared
                        .machines
                        .with(target.machine(job), |machine| machine.assemble(assembly.insert(text)));
                    assembled.map_err(|failure| self.tool_failure("the assembler", &failure, job))?
                }
            });
        }
        let unreadable = |error: gpu_opt_objects::Error| {
            self.tool_failure("reading the object back", &Failure::new(error.to_string()), job)
        };
        if objects.len() > 1 {
            merge_metadata(&mut objects).map_err(unreadable)?;
        }
        let hsaco = job
            .timings
            .time("link (lld)", || link_shared(&objects, |failure| self.tool_failure("lld", failure, job)))?;
        let mut contents = CodeObject::parse(&hsaco).map_err(unreadable)?;
        Ok(match assembly.filter(|_| job.payload() == Payload::Isa) {
            Some(assembly) => {
                contents.format = Format::AmdgcnAssembly;
                Serialized::new(assembly, Payload::Isa, contents)
            }
            None => Serialized::new(hsaco, Payload::Bin, contents),
        })
    }

    fn discrepancy(&self, contents: &CodeObject) -> Option<String> {
        let Hardware { id, wave_size, code_object_version, .. } = self.hardware;
        let wrong_wave = contents
            .kernels
            .iter()
            .find(|kernel| kernel.wavefront_size.is_some_and(|size| size != u64::from(wave_size)));
        if contents.target != id.to_string() {
            Some(format!("it is for {}", contents.target))
        } else if let Some(version) = contents.code_object_version.filter(|&version| version != code_object_version) {
            Some(format!("it has code object version {version}, not {code_object_version}"))
        } else {
            wrong_wave.map(|kernel| format!("`{}` is not built for wave{wave_size}", kernel.name))
        }
    }

    fn properties(&self, _: Payload) -> Vec<(String, Property)> {
        let version = ("code_object_version".into(), Property::I32(self.hardware.code_object_version as i32));
        if self.overrides_version { vec![version] } else { Vec::new() }
    }
}
