//! An [`LlvmTarget`] as a target, from its profile and its roles.

use std::path::PathBuf;

use gpu_opt_passes::Result;

use super::serialize::serialize;
use crate::target::{GpuModule, Job, LlvmTarget, Lowering, Object, Property, Serialized, TargetAttr};

impl LlvmTarget {
    pub(crate) fn add_properties(&self, mut object: Object, job: &Job<'_>) -> Object {
        object.properties.extend(self.packager().properties(object.payload));
        if let Some(section) = &job.options.code.section {
            object.properties.insert("section".into(), Property::String(section.clone()));
        }
        object
    }
}

impl TargetAttr for LlvmTarget {
    fn name(&self) -> String {
        self.profile.name.clone()
    }

    fn dialects(&self) -> &[&str] {
        self.profile.dialects
    }

    fn lowering(&self) -> Lowering {
        self.profile.lowering.clone()
    }

    fn serialize_to_object(&self, module: &GpuModule<'_>, job: &Job<'_>) -> Result<Serialized> {
        serialize(self, module, job)
    }

    fn create_object(&self, module: &GpuModule<'_>, serialized: Serialized, job: &Job<'_>) -> Result<Object> {
        Ok(self.add_properties(Object::new(module, serialized), job))
    }

    fn as_llvm_target(&self) -> Option<&LlvmTarget> {
        Some(self)
    }

    fn fingerprint(&self) -> Option<Vec<u8>> {
        let roles = self.roles().map(|role| role.fingerprint()).into_iter().collect::<Option<Vec<_>>>()?;
        let linked: Vec<_> = self.profile.link.iter().map(|library| library.digest()).collect();
        Some(format!("{:?}", (&self.profile.machine, &self.profile.fallback, linked, roles)).into_bytes())
    }

    fn unused_options(&self) -> Vec<&'static str> {
        self.profile.unused_options.clone()
    }

    fn records_positions(&self) -> bool {
        self.profile.records_positions
    }

    fn input_files(&self) -> Vec<PathBuf> {
        let of_roles = self.roles().into_iter().flat_map(|role| role.input_files());
        self.profile.link_files.iter().cloned().chain(of_roles).collect()
    }

    fn warm_up(&self, job: &Job<'_>) {
        for role in self.roles() {
            role.warm_up(self, job);
        }
    }
}
