//! Standard error: diagnostics for people or for programs.

use std::io::{IsTerminal, Write};

use clap::{ColorChoice, ValueEnum};
use gpu_opt_passes::{Diagnostic, Error, Kind, Severity};

use super::progress::Bar;
use crate::report::render::render;
use crate::source::Source;

/// More than this many in one go help nobody, so the rest are counted.
const MAX_SHOWN: usize = 20;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum DiagnosticForm {
    Human,
    Json,
}

/// Why the command failed.
pub enum Failure {
    New(Error),
    /// The diagnostics have been shown.
    Shown(Kind),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::New(error.into())
    }
}

/// A mistake in the command.
pub fn usage(message: &str, help: &str) -> Failure {
    Diagnostic::error(Kind::Usage, message).help(help).into()
}

pub struct Console {
    form: DiagnosticForm,
    colour: bool,
    pub bar: Option<Bar>,
}

impl Console {
    pub fn new(form: DiagnosticForm, choice: ColorChoice) -> Self {
        let wanted = || {
            std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
                && std::env::var_os("TERM").is_none_or(|it| it != "dumb")
        };
        let colour =
            choice == ColorChoice::Always || choice == ColorChoice::Auto && std::io::stderr().is_terminal() && wanted();
        Self { form, colour, bar: (form == DiagnosticForm::Human).then(Bar::start).flatten() }
    }

    pub fn print(&self, text: &str) {
        let _ = std::io::stderr().write_all(text.as_bytes());
    }

    pub fn show(&self, diagnostics: &[Diagnostic], source: Option<&Source>) {
        if let Some(bar) = &self.bar {
            bar.clear();
        }
        if self.form == DiagnosticForm::Json {
            for line in diagnostics.iter().filter_map(|it| serde_json::to_string(it).ok()) {
                self.print(&(line + "\n"));
            }
            return;
        }
        // Errors come last in the list, and matter most.
        let (hidden, shown) = diagnostics.split_at(
            diagnostics.iter().position(|it| it.severity == Severity::Error).unwrap_or(0).saturating_sub(MAX_SHOWN / 2),
        );
        for diagnostic in shown.iter().take(MAX_SHOWN) {
            self.print(&render(diagnostic, source, self.colour));
        }
        let more = hidden.len() + shown.len().saturating_sub(MAX_SHOWN);
        if more > 0 {
            self.print(&format!("and {more} more; `--diagnostics=json` lists them all\n"));
        }
    }

    /// Shows the failure, if that has not been done, and returns its kind.
    pub fn fail(&self, failure: Failure) -> Kind {
        match failure {
            Failure::Shown(kind) => kind,
            Failure::New(error) => {
                self.show(error.diagnostics(), None);
                error.kind()
            }
        }
    }
}
