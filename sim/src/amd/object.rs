//! A code object, loaded and decoded.

use std::collections::HashMap;
use std::collections::hash_map;
use std::sync::Arc;

use gpu_opt_objects::CodeObject;
use gpu_opt_objects::amd::{Descriptor, TargetId};

use super::entry::Entry;
use super::hostcall::HostCalls;
use super::image::{Elf, Image};
use super::lines::Lines;
use super::loaded::Loaded;
use super::program::Program;
use super::refusal::refusal;
use super::target::Target;
use crate::Result;
use crate::engine::{Code, Unit, is_mlir_file};
use crate::memory::Memory;

pub(crate) struct Object {
    loaded: Arc<Loaded>,
    kernels: HashMap<String, (Descriptor, Arc<Program>)>,
}

impl Object {
    pub fn load(bytes: &[u8], contents: &CodeObject, memory: &Arc<Memory>) -> Result<Self> {
        let id: TargetId = contents.target.parse().map_err(|_| refusal("this is no code object for an AMD chip"))?;
        let elf = Elf::parse(bytes).map_err(|error| refusal(format!("the code object is malformed: {error}")))?;
        let image = Image::load(&elf, memory)?;
        let lines = Lines::read(&elf);
        let mut programs = HashMap::new();
        let mut kernels = HashMap::new();
        for kernel in &contents.kernels {
            let Some(descriptor) = kernel.descriptor.clone() else { continue };
            let lanes = if descriptor.get("wavefront_size32") == Some(1) { 32 } else { 64 };
            if let hash_map::Entry::Vacant(slot) = programs.entry(lanes) {
                slot.insert(Arc::new(Program::decode(&image, &lines, Target::new(id.chip, lanes))?));
            }
            kernels.insert(kernel.name.clone(), (descriptor, programs[&lanes].clone()));
        }
        let rings = programs.values().flat_map(|it| &it.code).any(|it| it.text.starts_with("s_sendmsg "));
        let host_calls = rings.then(|| HostCalls::new(memory)).transpose()?;
        let is_from_mlir = lines.files().any(|file| is_mlir_file(file));
        Ok(Self { loaded: Arc::new(Loaded { image, lines, is_from_mlir, host_calls }), kernels })
    }
}

impl Unit for Object {
    fn kernel(self: Arc<Self>, name: &str) -> Result<Arc<dyn Code>> {
        let kernel = self.kernels.get(name).cloned();
        let (descriptor, program) = kernel.ok_or_else(|| refusal(format!("the module has no kernel `{name}`")))?;
        Ok(Arc::new(Entry::new(self.loaded.clone(), program, name, descriptor)?))
    }
}
