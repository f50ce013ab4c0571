//! Expressions: what one element of a tensor is, in terms of its indices and of other tensors' elements.
//!
//! Equal expressions are one, so comparing them is comparing numbers, and work that two consumers share is seen to be
//! shared. They live in a table of the thread's, for as long as a [`Scope`] does.
//!
//! Nothing here branches. A choice computes both sides, and each read carries the guard under which it is made.

mod index;
mod logic;
mod rewrite;
mod storage;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use gpu_opt_passes::Location;

pub use self::index::{delinearize, linearize, product};
use crate::ty::Ty;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Expr(u32);

/// A tensor, by its number in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tensor(pub usize);

/// A whole number times some indices, which are in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub factors: Vec<Expr>,
    pub coefficient: i64,
}

/// One of MLIR's operations on numbers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    pub name: Rc<str>,
    /// As MLIR writes them between braces.
    pub attributes: Rc<str>,
    pub operands: Vec<Expr>,
    pub results: Vec<Ty>,
    /// The one of those that is meant.
    pub result: usize,
}

/// Takes `count` steps, each of which makes new loop-carried values of the old ones.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    pub counter: Expr,
    pub count: Expr,
    /// The variables that stand for the old values in `steps`.
    pub carried: Vec<Expr>,
    pub firsts: Vec<Expr>,
    pub steps: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An index that is a sum of terms and a constant. Every constant of 64 bits is one of these.
    Sum(Vec<Term>, i64),
    /// Rounded down, by a divisor that is not negative.
    Quotient(Expr, Expr),
    /// What that leaves, which is never negative.
    Remainder(Expr, Expr),
    Least(Expr, Expr),
    Greatest(Expr, Expr),
    IsNotNegative(Expr),
    Integer(i128),
    /// With the bits of an `f64`.
    Float(u64),
    /// An index below `bound` if it has one. Otherwise any value of its type.
    Variable {
        number: u32,
        bound: Option<Expr>,
    },
    /// A value that the host has when the kernels are launched.
    Host(u32),
    Operation(Operation),
    /// An element of a tensor. Where the guard is false, no memory is read and the value means nothing.
    Read {
        tensor: Tensor,
        indices: Vec<Expr>,
        guard: Expr,
    },
    /// The same by its offset in elements, once its tensor is known to be in memory. With a false guard its bits are 0.
    Load {
        tensor: Tensor,
        offset: Expr,
        guard: Expr,
    },
    /// `value`, after an assertion that `holds` is true.
    Checked {
        holds: Expr,
        message: Rc<str>,
        value: Expr,
    },
    /// The last value of the loop's carried variable with this number.
    Loop(Loop, usize),
}

/// The least and the greatest value of an integer, taken with a sign.
pub type Range = (i64, i64);
pub const ANY: Range = (i64::MIN, i64::MAX);

struct Entry {
    kind: Rc<Kind>,
    ty: Ty,
    range: Range,
    /// That of the operation which first gave it.
    place: Place,
    reads_memory: bool,
}

pub type Place = Option<Rc<Location>>;

#[derive(Default)]
struct Table {
    entries: Vec<Entry>,
    known: HashMap<(Rc<Kind>, Ty), Expr>,
    /// What new expressions get.
    place: Place,
    names: u32,
}

thread_local! {
    static TABLE: RefCell<Table> = RefCell::default();
}

/// Expressions are valid until this is dropped. A thread has one at a time.
pub struct Scope(());

impl Scope {
    pub fn new() -> Self {
        TABLE.take();
        Self(())
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        TABLE.take();
    }
}

/// Gives the expressions that are made from now on the place `at`, and returns the earlier one.
pub fn set_place(at: Place) -> Place {
    TABLE.with_borrow_mut(|table| std::mem::replace(&mut table.place, at))
}

/// How many expressions there are.
pub fn count() -> usize {
    TABLE.with_borrow(|table| table.entries.len())
}

fn new_name() -> u32 {
    TABLE.with_borrow_mut(|table| {
        table.names += 1;
        table.names
    })
}

fn range_of_type(ty: Ty) -> Range {
    match ty {
        Ty::Integer(bits @ ..64) => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
        _ => ANY,
    }
}

impl Expr {
    fn new(kind: Kind, ty: Ty, range: Range) -> Self {
        let reads_memory = matches!(kind, Kind::Read { .. } | Kind::Load { .. })
            || kind.operands().into_iter().any(Self::reads_memory);
        let kind = Rc::new(kind);
        TABLE.with_borrow_mut(|Table { entries, known, place, .. }| {
            *known.entry((kind.clone(), ty)).or_insert_with(|| {
                entries.push(Entry { kind, ty, range, place: place.clone(), reads_memory });
                Self(entries.len() as u32 - 1)
            })
        })
    }

    fn plain(kind: Kind, ty: Ty) -> Self {
        Self::new(kind, ty, range_of_type(ty))
    }

    fn entry<T>(self, read: impl FnOnce(&Entry) -> T) -> T {
        TABLE.with_borrow(|table| read(&table.entries[self.0 as usize]))
    }

    pub fn kind(self) -> Rc<Kind> {
        self.entry(|entry| entry.kind.clone())
    }

    pub fn ty(self) -> Ty {
        self.entry(|entry| entry.ty)
    }

    pub fn range(self) -> Range {
        self.entry(|entry| entry.range)
    }

    pub fn place(self) -> Place {
        self.entry(|entry| entry.place.clone())
    }

    /// False if the host can compute it by itself.
    pub fn reads_memory(self) -> bool {
        self.entry(|entry| entry.reads_memory)
    }

    /// A new index from 0 up to `bound`, which is left out.
    pub fn axis(bound: Self) -> Self {
        let range = (0, (bound.range().1 - 1).max(0));
        Self::new(Kind::Variable { number: new_name(), bound: Some(bound) }, Ty::INDEX, range)
    }

    pub fn variable(ty: Ty) -> Self {
        Self::plain(Kind::Variable { number: new_name(), bound: None }, ty)
    }

    pub fn host(ty: Ty) -> Self {
        Self::plain(Kind::Host(new_name()), ty)
    }

    /// A value of the host's that is known to be in `range`.
    pub fn host_index(range: Range) -> Self {
        Self::new(Kind::Host(new_name()), Ty::INDEX, range)
    }

    /// A tensor's size that only the call decides.
    pub fn host_size() -> Self {
        Self::host_index((0, 1 << 48))
    }

    pub fn integer(ty: Ty, value: i128) -> Self {
        let unused = 128 - ty.bits();
        let value = value << unused >> unused;
        match i64::try_from(value) {
            Ok(index) if ty == Ty::INDEX => index.into(),
            Ok(small) => Self::new(Kind::Integer(value), ty, (small, small)),
            Err(_) => Self::plain(Kind::Integer(value), ty),
        }
    }

    pub fn float(ty: Ty, value: f64) -> Self {
        Self::plain(Kind::Float(value.to_bits()), ty)
    }

    /// All of its bits are 0.
    pub fn zero(ty: Ty) -> Self {
        match ty {
            Ty::Float(format) => Self::float(ty, format.decode(&[0])),
            Ty::Complex(part) => Self::operation("complex.create", &[Self::zero(Ty::Float(part)); 2], ty),
            _ => Self::integer(ty, 0),
        }
    }

    pub fn operation(name: &str, operands: &[Self], ty: Ty) -> Self {
        Self::with_attributes(name, "", operands, ty)
    }

    pub fn with_attributes(name: &str, attributes: &str, operands: &[Self], ty: Ty) -> Self {
        let operands = operands.to_vec();
        Self::of(Operation { name: name.into(), attributes: attributes.into(), operands, results: vec![ty], result: 0 })
    }

    /// The operation `name` on it and `other`, which gives its own type.
    pub fn combined(self, name: &str, other: Self) -> Self {
        Self::operation(name, &[self, other], self.ty())
    }

    pub fn read(tensor: Tensor, ty: Ty, indices: Vec<Self>, guard: Self) -> Self {
        if guard == Self::from(false) { Self::zero(ty) } else { Self::plain(Kind::Read { tensor, indices, guard }, ty) }
    }

    pub fn load(tensor: Tensor, ty: Ty, offset: Self, guard: Self) -> Self {
        if guard == Self::from(false) { Self::zero(ty) } else { Self::plain(Kind::Load { tensor, offset, guard }, ty) }
    }

    /// It, after an assertion that `holds` is true.
    pub fn checked(self, holds: Self, message: &Rc<str>) -> Self {
        if holds == Self::from(true) {
            return self;
        }
        Self::new(Kind::Checked { holds, message: message.clone(), value: self }, self.ty(), self.range())
    }

    /// The last values of a loop.
    pub fn looped(steps: Loop) -> Vec<Self> {
        let result = |number: usize| match steps.count.as_index() {
            Some(..=0) => steps.firsts[number],
            _ => Self::plain(Kind::Loop(steps.clone(), number), steps.carried[number].ty()),
        };
        (0..steps.carried.len()).map(result).collect()
    }

    pub fn as_integer(self) -> Option<i128> {
        match *self.kind() {
            Kind::Integer(value) => Some(value),
            _ => self.as_index().map(i128::from),
        }
    }

    pub fn as_float(self) -> Option<f64> {
        if let Kind::Float(bits) = *self.kind() { Some(f64::from_bits(bits)) } else { None }
    }

    pub fn as_operation(self) -> Option<Operation> {
        if let Kind::Operation(operation) = &*self.kind() { Some(operation.clone()) } else { None }
    }

    /// Its operands, if it is the operation `name`.
    pub fn operands_of<const N: usize>(self, name: &str) -> Option<[Self; N]> {
        self.as_operation().filter(|operation| &*operation.name == name)?.operands.try_into().ok()
    }

    pub fn is_host_value(self) -> bool {
        matches!(*self.kind(), Kind::Host(_))
    }

    /// Its offset, if it is a load.
    pub fn offset(self) -> Option<Self> {
        if let Kind::Load { offset, .. } = *self.kind() { Some(offset) } else { None }
    }

    /// The tensor that it reads or loads, if it is itself such an access.
    pub fn tensor(self) -> Option<Tensor> {
        match *self.kind() {
            Kind::Read { tensor, .. } | Kind::Load { tensor, .. } => Some(tensor),
            _ => None,
        }
    }
}

impl Kind {
    /// The expressions that it is made of, without a loop's own variables.
    pub fn operands(&self) -> Vec<Expr> {
        match self {
            Self::Sum(terms, _) => terms.iter().flat_map(|term| term.factors.clone()).collect(),
            Self::Quotient(a, b) | Self::Remainder(a, b) | Self::Least(a, b) | Self::Greatest(a, b) => vec![*a, *b],
            Self::IsNotNegative(index) => vec![*index],
            Self::Integer(_) | Self::Float(_) | Self::Variable { .. } | Self::Host(_) => Vec::new(),
            Self::Operation(operation) => operation.operands.clone(),
            Self::Read { indices, guard, .. } => [&[*guard], &indices[..]].concat(),
            Self::Load { offset, guard, .. } => vec![*guard, *offset],
            Self::Checked { holds, value, .. } => vec![*holds, *value],
            Self::Loop(steps, _) => [&[steps.count], &steps.firsts[..], &steps.steps[..]].concat(),
        }
    }
}
