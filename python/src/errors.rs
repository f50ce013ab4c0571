//! Diagnostics as JSON, and failures as `gpu_opt.Error`.

use gpu_opt::{Diagnostic, Kind, Source, device_diagnostic, objects, render, runtime};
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
    match error {
        runtime::Error::Object(objects::Error::Arguments(why)) => usage(why),
        _ => raise(&[device_diagnostic(error, source)], Some(source)),
    }
}

pub fn on_device(error: runtime::Error) -> PyErr {
    in_source(&error, &Source::new("", []))
}

/// A mistake in a call.
pub fn usage(message: impl Into<String>) -> PyErr {
    raise(&[Diagnostic::error(Kind::Usage, message)], None)
}

pub fn type_name(value: &Bound<'_, PyAny>) -> String {
    value.get_type().name().map(|name| name.to_string()).unwrap_or_default()
}

/// Why a value cannot be an argument. The caller says which argument that is.
pub enum Unfit {
    Because(String),
    /// Looking at it has raised this.
    Raised(PyErr),
}

impl Unfit {
    pub fn into_error(self, blame: impl FnOnce(String) -> objects::Error) -> PyErr {
        match self {
            Self::Because(why) => on_device(blame(why).into()),
            Self::Raised(error) => error,
        }
    }
}

impl From<String> for Unfit {
    fn from(why: String) -> Self {
        Self::Because(why)
    }
}

impl From<PyErr> for Unfit {
    fn from(error: PyErr) -> Self {
        Self::Raised(error)
    }
}
