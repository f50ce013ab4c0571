//! PTX as it is written, before any name is looked up.

use std::collections::HashMap;
use std::ops::Range;

use super::types::{Space, Type};

#[derive(Debug, Default)]
pub(super) struct Module<'a> {
    pub target: Option<gpu_opt_objects::nvidia::Chip>,
    pub variables: Vec<Variable<'a>>,
    pub functions: Vec<Function<'a>>,
    /// The sources that `.loc` names, by number.
    pub files: HashMap<u32, String>,
}

#[derive(Debug)]
pub(super) struct Variable<'a> {
    pub name: &'a str,
    pub line: u32,
    pub space: Space,
    pub ty: Type,
    /// In bytes. `None` for an array with no size.
    pub size: Option<u64>,
    pub alignment: u64,
    pub is_external: bool,
    pub initializer: Vec<Initial<'a>>,
}

/// One element's first value.
#[derive(Debug)]
pub(super) enum Initial<'a> {
    Value(Operand<'a>),
    /// The generic address of a variable, plus an offset.
    Generic(&'a str, i64),
    /// The byte of a value that a mask selects.
    Byte(u64, Box<Initial<'a>>),
}

#[derive(Debug, Default)]
pub(super) struct Function<'a> {
    pub name: &'a str,
    pub line: u32,
    pub is_kernel: bool,
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    /// What `.reqnctapercluster` asks for.
    pub cluster: Option<[u32; 3]>,
    /// `None` for a declaration.
    pub body: Option<Vec<Statement<'a>>>,
}

#[derive(Debug)]
pub(super) enum Statement<'a> {
    Open,
    Close,
    Label(&'a str),
    /// A list of labels for `brx.idx`.
    Targets(&'a str, Vec<&'a str>),
    /// One register, or `count` numbered ones.
    Register {
        name: &'a str,
        count: Option<u32>,
        ty: Type,
    },
    Variable(Box<Variable<'a>>),
    Location(Location),
    Instruction(Instruction<'a>),
}

/// A place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Location {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Debug)]
pub(super) struct Instruction<'a> {
    pub line: u32,
    /// Where its text is.
    pub span: Range<usize>,
    pub guard: Option<Operand<'a>>,
    pub opcode: &'a str,
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Operand<'a> {
    /// A name plus an offset.
    Name(&'a str, i64),
    /// Such as `%tid.x`.
    Component(&'a str, &'a str),
    Not(&'a str),
    Integer(u64),
    Single(u32),
    Double(u64),
    /// `_`
    Sink,
    /// `a|b`
    Pair(Box<[Operand<'a>; 2]>),
    /// `{a, b}`
    Vector(Vec<Operand<'a>>),
    /// `(a, b)`
    List(Vec<Operand<'a>>),
    /// `[a]`, or `[a, b]`
    Address(Vec<Operand<'a>>),
}

impl<'a> Operand<'a> {
    /// Calls `visit` with each name in it.
    pub fn for_each_name(&self, visit: &mut impl FnMut(&'a str)) {
        match self {
            Self::Name(name, _) | Self::Component(name, _) | Self::Not(name) => visit(name),
            Self::Pair(parts) => parts.iter().for_each(|part| part.for_each_name(visit)),
            Self::Vector(parts) | Self::List(parts) | Self::Address(parts) => {
                for part in parts {
                    part.for_each_name(visit);
                }
            }
            Self::Integer(_) | Self::Single(_) | Self::Double(_) | Self::Sink => {}
        }
    }
}
