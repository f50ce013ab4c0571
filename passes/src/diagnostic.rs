//! Errors and warnings as owned values. Knows nothing of MLIR or of terminals.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A place in a source file. Lines and columns count from 1, and columns count bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Location {
    /// The file's name, as the input gave it.
    pub file: String,
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

impl Location {
    /// The place `file:line:column`.
    pub fn new(file: impl Into<String>, line: u32, column: u32) -> Self {
        Self { file: file.into(), line, column }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Nothing was produced.
    Error,
    /// The result is valid, but may not be what was wanted.
    Warning,
    /// Information that was asked for.
    Remark,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Remark => "remark",
        })
    }
}

/// What a diagnostic is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// An option or a pass pipeline.
    Usage,
    /// The input's encoding, syntax or validity.
    Input,
    /// A target's chip, features or other parameters.
    Target,
    /// Something that the module does and its target cannot.
    Unsupported,
    /// Registers, stack, workgroup memory or block size.
    Resources,
    /// A symbol, or a file that is linked in.
    Link,
    /// A toolkit, or a part of one, that was not found.
    MissingTool,
    /// An assembler or linker that failed.
    Tool,
    /// A file that could not be read or written.
    Io,
    /// A cache that could not be used. This is only ever a warning.
    Cache,
    /// A device that is missing, or that refused an object.
    Device,
    /// A compile that the caller cancelled.
    Cancelled,
    /// A contained crash, or an object that failed its final check.
    Internal,
}

/// A further fact about a [`Diagnostic`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// The fact.
    pub message: String,
    /// The place that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

/// A reason for a failure that the compiler acts on. Nothing is decided by a message's wording.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// An operation belongs to another vendor.
    ForeignOperation,
    /// The machine lacks an instruction, which a later version of its instruction set may have.
    MissingInstruction,
    /// The assembler says that the chip lacks an instruction.
    MissingFromChip,
    /// An operation is left after the lowering, which may have made it from another.
    NotLowered,
    /// The assembler no longer knows the chip, which the driver still does.
    DroppedChip,
    /// MLIR refused an entry of a target's `link` that is not a string.
    LinkEntryIsNoString,
    /// MLIR met a dialect that it does not have.
    UnknownDialect,
    /// MLIR could not pass a memref as a bare pointer.
    NoBarePointer,
    /// MLIR could not convert a `gpu.func`, and did not say why.
    IllegalKernel,
}

/// One error, warning or remark.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// What it is about.
    pub kind: Kind,
    /// The cause.
    pub message: String,
    /// Where the cause is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// Further facts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Note>,
    /// The remedy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    #[serde(skip)]
    cause: Option<Cause>,
}

/// The cause is left out, so that a diagnostic equals its serialized copy.
impl PartialEq for Diagnostic {
    fn eq(&self, other: &Self) -> bool {
        let Self { severity, kind, message, location, notes, help, cause: _ } = self;
        (severity, kind, message, location, notes, help)
            == (&other.severity, &other.kind, &other.message, &other.location, &other.notes, &other.help)
    }
}

/// Messages can quote types, attributes and tool logs of any size, so they are cut to this many characters.
const MESSAGE_LIMIT: usize = 800;

fn shorten(mut message: String) -> String {
    if let Some((end, _)) = message.char_indices().nth(MESSAGE_LIMIT) {
        message.replace_range(end.., "…");
    }
    message
}

impl Diagnostic {
    /// A diagnostic with no place yet.
    pub fn new(severity: Severity, kind: Kind, message: impl Into<String>) -> Self {
        Self {
            severity,
            kind,
            message: shorten(message.into()),
            location: None,
            notes: Vec::new(),
            help: None,
            cause: None,
        }
    }

    /// An error with no place yet.
    pub fn error(kind: Kind, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, kind, message)
    }

    /// A warning with no place yet.
    pub fn warning(kind: Kind, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, kind, message)
    }

    /// Sets the place, unless it has one.
    pub fn at(mut self, location: impl Into<Option<Location>>) -> Self {
        self.location = self.location.or(location.into());
        self
    }

    /// Sets the reason that the compiler can act on.
    #[doc(hidden)]
    pub fn because(self, cause: impl Into<Option<Cause>>) -> Self {
        Self { cause: cause.into(), ..self }
    }

    #[doc(hidden)]
    pub fn has_cause(&self, cause: Cause) -> bool {
        self.cause == Some(cause)
    }

    /// Adds a further fact.
    pub fn note(self, message: impl Into<String>) -> Self {
        self.note_at(message, None)
    }

    /// Adds a note for each of `messages`.
    #[must_use]
    pub fn notes(self, messages: impl IntoIterator<Item = impl Into<String>>) -> Self {
        messages.into_iter().fold(self, Self::note)
    }

    /// Adds a further fact about another place.
    pub fn note_at(mut self, message: impl Into<String>, location: impl Into<Option<Location>>) -> Self {
        self.notes.push(Note { message: shorten(message.into()), location: location.into() });
        self
    }

    /// Whether its message has `name`, so that a note need not repeat that.
    #[doc(hidden)]
    pub fn mentions(&self, name: &str) -> bool {
        self.message.contains(name)
    }

    /// Sets the remedy.
    pub fn help(mut self, remedy: impl Into<String>) -> Self {
        self.help = Some(shorten(remedy.into()));
        self
    }

    /// Makes the remedy the name among `known` that is nearest to `wrong`, if one is near.
    pub fn suggest<S: AsRef<str>>(self, wrong: &str, known: impl IntoIterator<Item = S>) -> Self {
        let length = wrong.chars().count();
        let scored = known.into_iter().filter(|_| length <= 256).map(|name| {
            let shared = wrong.bytes().zip(name.as_ref().bytes()).take_while(|(a, b)| a == b).count();
            ((strsim::osa_distance(wrong, name.as_ref()), usize::MAX - shared, name.as_ref().len()), name)
        });
        match scored.min_by_key(|(score, _)| *score) {
            Some(((distance, ..), name)) if distance <= (length / 2).clamp(1, 4) => {
                self.help(format!("did you mean `{}`?", name.as_ref()))
            }
            _ => self,
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = |location: &Option<Location>| location.as_ref().map_or(String::new(), |at| format!("{at}: "));
        write!(f, "{}{}: {}", place(&self.location), self.severity, self.message)?;
        for note in &self.notes {
            write!(f, "\n  note: {}{}", place(&note.location), note.message)?;
        }
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

/// Why something failed: at least one error, with any warnings that came before it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    diagnostics: Vec<Diagnostic>,
}

impl Error {
    /// The errors and warnings, in order.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The errors and warnings, in order.
    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        self.diagnostics
    }

    /// What the first error is about.
    pub fn kind(&self) -> Kind {
        self.diagnostics.iter().find(|it| it.severity == Severity::Error).map_or(Kind::Internal, |it| it.kind)
    }

    /// Whether any of its diagnostics has `cause`.
    #[doc(hidden)]
    pub fn has_cause(&self, cause: Cause) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.cause == Some(cause))
    }

    /// Rewrites each diagnostic.
    pub fn map(self, rewrite: impl FnMut(Diagnostic) -> Diagnostic) -> Self {
        self.diagnostics.into_iter().map(rewrite).collect()
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        [diagnostic].into_iter().collect()
    }
}

impl FromIterator<Diagnostic> for Error {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        let mut diagnostics: Vec<_> = diagnostics.into_iter().collect();
        if diagnostics.iter().all(|it| it.severity != Severity::Error) {
            diagnostics.push(Diagnostic::error(Kind::Internal, "a step failed without saying why"));
        }
        Self { diagnostics }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Error {}

/// A value, or why there is none.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an [`Error`] made of one [`Diagnostic`].
#[doc(hidden)]
#[macro_export]
macro_rules! bail {
    ($diagnostic:expr) => {
        return Err($crate::Error::from($diagnostic))
    };
}
