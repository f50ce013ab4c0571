//! What the simulator says when it stops.

use std::fmt;

use serde::Serialize;

/// A result of the simulator.
pub type Result<T, E = Box<Report>> = std::result::Result<T, E>;

/// The kinds of report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// An object is malformed, is past a limit, or has an instruction that is not modelled.
    Refused,
    /// An access beside an allocation, or past the end of a stack.
    OutOfBounds,
    /// An access to memory that has been freed.
    UseAfterFree,
    /// An access to no allocation, such as host memory that is not registered.
    UnknownMemory,
    /// An address that is not a multiple of what its instruction needs.
    Misaligned,
    /// Two accesses, one a write, that nothing orders.
    Race,
    /// A use of a value that nothing has written.
    Unwritten,
    /// A use of an asynchronous operation's result or source before its wait or its fence.
    MissingWait,
    /// A barrier or a subgroup operation that some threads miss.
    Divergence,
    /// No thread can go on.
    Deadlock,
    /// A failed assertion, or a trap.
    Trap,
    /// An operand, or a launch, that the instruction set does not allow.
    Misuse,
    /// Something that the kernel was compiled to rely on does not hold.
    BrokenPromise,
    /// The launch was stopped on request.
    Interrupted,
    /// The host lacks memory or threads, or the simulator itself has failed.
    Host,
}

/// A place in a kernel's source, or in its object if that has no line tables.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Position {
    /// `None` means the object itself.
    pub file: Option<String>,
    /// From 1, or 0 in machine code.
    pub line: u32,
    /// From 1, or 0 if it is not known.
    pub column: u32,
    /// In machine code: the address that a disassembler shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code_offset: Option<u64>,
}

impl Position {
    pub(crate) fn in_object(line: u32) -> Self {
        Self { file: None, line, column: 0, code_offset: None }
    }

    pub(crate) fn in_code(offset: u64) -> Self {
        Self { code_offset: Some(offset), ..Self::in_object(0) }
    }

    pub(crate) fn in_source(file: String, line: u32, column: u32) -> Self {
        Self { file: Some(file), line, column, code_offset: None }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.code_offset) {
            (Some(file), _) => write!(f, "{file}:{}:{}", self.line, self.column),
            (None, Some(offset)) => write!(f, "code offset {offset:#x}"),
            (None, None) => write!(f, "PTX line {}", self.line),
        }
    }
}

/// More about a [`Report`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// One sentence.
    pub text: String,
    /// The line that it is about, if that is another one.
    pub position: Option<Position>,
}

/// A fault in a kernel, or the reason why an object cannot be run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// Its kind.
    pub fault: Fault,
    /// One sentence.
    pub message: String,
    /// Where it happened.
    pub position: Option<Position>,
    /// The thread, the instruction, and any other access that took part.
    pub notes: Vec<Note>,
}

impl Report {
    pub(crate) fn new(fault: Fault, message: impl Into<String>) -> Box<Self> {
        Box::new(Self { fault, message: message.into(), position: None, notes: Vec::new() })
    }

    pub(crate) fn at(mut self: Box<Self>, position: Position) -> Box<Self> {
        self.position = Some(position);
        self
    }

    pub(crate) fn note(self: Box<Self>, text: impl Into<String>) -> Box<Self> {
        self.note_at(None, text)
    }

    pub(crate) fn note_at(mut self: Box<Self>, position: Option<Position>, text: impl Into<String>) -> Box<Self> {
        self.notes.push(Note { text: text.into(), position });
        self
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = |position: &Option<Position>| position.as_ref().map_or(String::new(), |it| format!("{it}: "));
        write!(f, "{}{}", prefix(&self.position), self.message)?;
        for note in &self.notes {
            write!(f, "\n   = note: {}{}", prefix(&note.position), note.text)?;
        }
        Ok(())
    }
}

impl std::error::Error for Report {}
