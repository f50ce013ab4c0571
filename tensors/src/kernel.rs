//! The tensors that one launch computes, as expressions in a row and a column.

use indexmap::IndexSet;

use crate::combiner::Combiner;
use crate::expr::{Expr, Tensor};

/// What a kernel's threads share out. Elementwise work has a row for each element, and one column.
#[derive(Clone, Copy)]
pub struct Space {
    pub rows: Expr,
    pub columns: Expr,
    /// How far apart a row's elements are, in a tensor that has one for each row and column.
    pub stride: Expr,
    /// Whether neighbouring threads should take neighbouring rows, since those are what is next to each other in memory.
    pub is_across: bool,
    /// The variables.
    pub row: Expr,
    pub column: Expr,
}

impl Space {
    pub fn new(rows: Expr, columns: Expr) -> Self {
        Self { rows, columns, stride: 1.into(), is_across: false, row: Expr::axis(rows), column: Expr::axis(columns) }
    }

    pub fn count(&self) -> Expr {
        self.rows * self.columns
    }

    /// Where the element of a row and a column is.
    pub fn offset(&self) -> Expr {
        let outer = self.row.over(self.stride);
        ((outer * self.columns + self.column) * self.stride + self.row.modulo(self.stride)).rejoined()
    }

    pub fn is_like(&self, other: &Self) -> bool {
        [self.rows, self.columns, self.stride] == [other.rows, other.columns, other.stride]
            && self.is_across == other.is_across
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It has an element for each row.
    Row,
    /// It has one for each row and column.
    Full,
    /// It has one for each row, which combines all the columns.
    Reduce(Combiner),
    /// It has one for each row and column, which combines the columns so far.
    Scan(Combiner),
}

impl Role {
    pub fn has_columns(self) -> bool {
        matches!(self, Self::Full | Self::Scan(_))
    }
}

#[derive(Clone)]
pub struct Member {
    pub tensor: Tensor,
    pub role: Role,
    /// Its element, or the term that is combined. It loads no other member, and has their `result`s in their place.
    pub value: Expr,
    /// `value` itself, or a variable for what the terms are combined to.
    pub result: Expr,
    /// Where its element goes, if its dimensions are in another order than the kernel's.
    pub permuted: Option<Expr>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Schedule {
    Elementwise,
    Reduction,
    Scan {
        is_reversed: bool,
    },
    /// Its first member is a product or attention, whose `value` stands for a sum. There is a row for each element.
    Tiles,
    /// Its one member takes over the memory of `base`, and each row's value goes to `offset`.
    Update {
        base: Tensor,
        offset: Expr,
    },
}

/// Why a tensor that reads a kernel's results is not computed in that kernel.
#[derive(Clone, Copy, PartialEq)]
pub enum Obstacle {
    OtherThreads,
    OtherShape,
    LaterKernel,
    Loops,
    Size,
}

#[derive(Clone)]
pub struct Kernel {
    pub schedule: Schedule,
    pub space: Space,
    pub members: Vec<Member>,
    /// The tensors that it loads.
    pub inputs: IndexSet<Tensor>,
    /// The first tensor that could not join it.
    pub left_out: Option<(Tensor, Obstacle)>,
}

impl Kernel {
    pub fn member(&self, tensor: Tensor) -> Option<&Member> {
        self.members.iter().find(|member| member.tensor == tensor)
    }

    /// Where the own element of a member with `role` is, unless that is permuted.
    pub fn offset_of(&self, role: Role) -> Expr {
        match self.schedule {
            Schedule::Update { offset, .. } => offset,
            _ if role.has_columns() => self.space.offset(),
            _ => self.space.row,
        }
    }

    pub fn offset_in(&self, member: &Member) -> Expr {
        member.permuted.unwrap_or_else(|| self.offset_of(member.role))
    }

    pub fn values(&self) -> Vec<Expr> {
        self.members.iter().map(|member| member.value).collect()
    }
}
