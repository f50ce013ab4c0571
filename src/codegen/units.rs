//! Takes each unit of a module to a relocatable object, and those to the module's object.

use std::collections::HashMap;

use gpu_opt_objects::Promise;
use gpu_opt_passes::device::units::Holding;
use gpu_opt_passes::pipeline::matches;
use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use super::serialize::Serializer;
use crate::llvm::{Global, LlvmModule};
use crate::mends::workgroup_arrays::is_in_workgroup_memory;
use crate::target::{GpuModule, Isa, Job, LlvmTarget, Serialized};

/// Where the back end finds the formats of OpenCL's `printf`, which are numbered within a module.
const FORMAT_LIST: &str = "llvm.printf.fmts";

/// `holdings` are those of the unit's symbols, by name. This fails if the unit turns out to be tied to the others.
pub(crate) fn compile(
    target: &LlvmTarget,
    module: &GpuModule<'_>,
    holdings: &HashMap<String, Holding>,
    job: &Job<'_>,
) -> Result<Vec<u8>> {
    let foreign = holdings.iter().filter(|(_, holding)| **holding == Holding::ForeignTable);
    let foreign = Vec::from_iter(foreign.map(|(name, _)| name.clone()));
    let serializer = Serializer { defined_elsewhere: &foreign, ..Serializer::new(target, job, &[]) };
    let mut module = job.time("translate", || target.translate(module, job))?;
    serializer.link(&mut module)?;
    if has_state_of_its_own(&module, holdings) {
        bail!(cannot_stand_alone("a library's state would be copied"));
    }
    set_linkages(target, &module, holdings);
    match serializer.generate(module, "")? {
        Isa::Object(object) => Ok(object),
        Isa::Assembly(_) => bail!(cannot_stand_alone("its code is no object")),
    }
}

fn cannot_stand_alone(why: &str) -> Diagnostic {
    Diagnostic::error(Kind::Internal, format!("a kernel cannot be compiled alone: {why}"))
}

/// Whether lowering or linking has added something that all of the module's kernels must share.
fn has_state_of_its_own(module: &LlvmModule, holdings: &HashMap<String, Holding>) -> bool {
    let is_state = |global: &Global<'_>| {
        global.is_variable() && !global.is_declaration() && !global.is_constant() && !is_in_workgroup_memory(*global)
    };
    module.has_named_metadata(FORMAT_LIST)
        || module.globals().into_iter().filter(is_state).any(|global| !holdings.contains_key(&global.name()))
}

fn set_linkages(target: &LlvmTarget, module: &LlvmModule, holdings: &HashMap<String, Holding>) {
    let implied = target.profile.implied_names.unwrap_or_default();
    for global in module.globals().into_iter().filter(|global| !global.is_declaration()) {
        let name = global.name();
        let is_library_table = || global.is_constant() && implied.iter().any(|pattern| matches(pattern, &name));
        match holdings.get(&name) {
            Some(Holding::Copy) => global.internalize(),
            Some(Holding::OwnTable) => share(global, true),
            Some(Holding::TableCopy) => share(global, false),
            None if is_library_table() => share(global, false),
            _ => {}
        }
    }
}

fn share(table: Global<'_>, is_original: bool) {
    // Any unit's copy may be the one that is kept, and another unit may have been promised this.
    table.align_to(table.size().min(Promise::ALIGNMENT).next_power_of_two());
    table.share_among_objects(is_original);
}

/// Links the units' `objects`, which have `kernels` among them.
pub(crate) fn link(
    target: &LlvmTarget,
    objects: Vec<Vec<u8>>,
    kernels: &[String],
    job: &Job<'_>,
) -> Result<Serialized> {
    let serialized = target.packager().make_binary(target, objects.into_iter().map(Isa::Object).collect(), job)?;
    Serializer::new(target, job, kernels).verify(serialized)
}
