//! Kernel tables for people, and for programs as JSON.

mod diff;
pub(crate) mod render;
mod table;
mod text;

use gpu_opt_objects::CodeObject;
use gpu_opt_tensors::Plan;
use serde::{Deserialize, Serialize};

pub use self::diff::Diff;
use crate::target::Object;

/// The kernel tables of some objects. It prints as a table, and serializes as the JSON of `--report=FILE`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this format: 1.
    pub version: u32,
    /// The objects, in order.
    pub objects: Vec<ReportEntry>,
    /// What each function on tensors has become.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plans: Vec<Plan>,
}

/// One object in a [`Report`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReportEntry {
    /// The `gpu.module` that it was compiled from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// Its target, format and kernels.
    #[serde(flatten)]
    pub contents: CodeObject,
}

impl Report {
    /// The report on `objects`.
    pub fn of(objects: &[Object]) -> Self {
        let entry = |object: &Object| ReportEntry {
            module: Some(object.module.clone()).filter(|name| !name.is_empty()),
            contents: object.contents.clone(),
        };
        Self { version: 1, objects: objects.iter().map(entry).collect(), plans: Vec::new() }
    }
}
