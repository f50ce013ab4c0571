//! Diagnostics as JSON, and failures as `gpu_opt.Error`.

use gpu_opt::{Diagnostic, Source, device_diagnostic, render, runtime};
use pyo3::prelude::*;
use serde_json::{Value, json};

/// Each diagnostic, with the text that the command would show.
pub fn describe(diagnostics: &[Diagnostic], source: Option<&Source>) -> Value {
    let describe = |diagnostic: &Diagnostic| {
        let mut described = json!(diagnostic);
        described["text"] = render(diagnostic, source, false).into();
        described
    };
    diagnostics.iter().map(describe).collect()
}

pub fn raise(diagnostics: &[Diagnostic], source: Option<&Source>) -> PyErr {
    let described = describe(diagnostics, source).to_string();
    Python::attach(|py| {
        let error = py.import("gpu_opt._diagnostics").and_then(|module| module.call_method1("error_of", (described,)));
        error.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// A device's error, with any lines that it names quoted from `source`.
pub fn in_source(error: &runtime::Error, source: &Source) -> PyErr {
    raise(&[device_diagnostic(error, source)], Some(source))
}

pub fn on_device(error: runtime::Error) -> PyErr {
    in_source(&error, &Source::new("", []))
}
