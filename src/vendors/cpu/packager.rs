//! Links the host's code into a shared library, which the runtime loads.

use gpu_opt_objects::CodeObject;
use gpu_opt_passes::{Diagnostic, Kind, Result};

use crate::llvm::link_shared;
use crate::options::Payload;
use crate::target::{Isa, Job, LlvmTarget, Packager, Property, Role, Serialized};

pub(super) struct LibraryPackager;

impl Role for LibraryPackager {
    /// lld is a part of this program.
    fn fingerprint(&self) -> Option<Vec<u8>> {
        Some(Vec::new())
    }
}

impl Packager for LibraryPackager {
    fn make_binary(&self, target: &LlvmTarget, parts: Vec<Isa>, job: &Job<'_>) -> Result<Serialized> {
        let failed = |why: &str| {
            let message = format!("cannot finish the object for {}: {why}", target.profile.name);
            Diagnostic::error(Kind::Internal, message).at(job.module_location.clone())
        };
        let object = |part| match part {
            Isa::Object(object) => Ok(object),
            Isa::Assembly(_) => Err(Diagnostic::error(Kind::Unsupported, "the CPU device takes no assembly")
                .help("use `--emit=llvm` to see its code")
                .at(job.module_location.clone())),
        };
        let objects = parts.into_iter().map(object).collect::<Result<Vec<_>, _>>()?;
        let library = job.timings.time("link (lld)", || link_shared(&objects, |it| failed(it.first_line())))?;
        let contents = CodeObject::parse(&library).map_err(|error| failed(&error.to_string()))?;
        Ok(Serialized::new(library, Payload::Bin, contents))
    }

    fn discrepancy(&self, _: &CodeObject) -> Option<String> {
        None
    }

    fn properties(&self, _: Payload) -> Vec<(String, Property)> {
        Vec::new()
    }
}
