//! What a target reports of its toolkit.

use std::path::PathBuf;

use gpu_opt_passes::{Diagnostic, Kind};
use serde::Serialize;

/// A part of a toolkit, and where it was found or sought.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Component {
    /// What it is called.
    pub name: String,
    /// What needs it.
    pub purpose: String,
    /// Where it is.
    pub path: Option<PathBuf>,
    /// The places that were tried, in order.
    pub searched: Vec<String>,
    /// How to get it.
    pub remedy: String,
}

impl Component {
    /// A part that has not been found. Set [`path`](Self::path) and [`searched`](Self::searched) as it is sought.
    pub fn new(name: impl Into<String>, purpose: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { name: name.into(), purpose: purpose.into(), path: None, searched: Vec::new(), remedy: remedy.into() }
    }

    /// The error for its absence. `subject` is what needs it.
    pub fn missing(&self, subject: &str) -> Diagnostic {
        let error = Diagnostic::error(Kind::MissingTool, format!("{subject} needs {}, which was not found", self.name));
        error.note(format!("searched {}", self.searched.join(", "))).help(&self.remedy)
    }
}
