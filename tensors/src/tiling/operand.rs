//! A factor of a product as a matrix, and how that lies in memory.

use crate::expr::{Expr, Kind};
use crate::ty::{Ty, WIDEST};

/// A variable, and the number of its values.
#[derive(Clone, Copy)]
pub struct Axis {
    pub variable: Expr,
    pub size: Expr,
}

impl Axis {
    pub fn new(size: Expr) -> Self {
        Self { variable: Expr::axis(size), size }
    }

    /// The most neighbours, up to `most`, into which its values can be divided without a rest.
    pub fn whole_width(self, most: i64) -> i64 {
        widths_up_to(most).find(|&width| self.size.is_multiple_of(width)).unwrap_or(1)
    }
}

fn widths_up_to(most: i64) -> impl Iterator<Item = i64> {
    [16, 8, 4, 2].into_iter().filter(move |&width| width <= most)
}

/// A *line* is a row of the left factor or a column of the right one. The sum runs along its *depth*.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Lines,
    Depth,
}

#[derive(Clone, Copy)]
pub struct Operand {
    /// An element, with loads for its reads.
    pub value: Expr,
    pub is_unsigned: bool,
    pub line: Axis,
    pub depth: Axis,
}

/// How an operand can be loaded.
#[derive(Clone, Copy, PartialEq)]
pub struct Source {
    /// The direction in which its neighbours in memory lie.
    pub along: Direction,
    /// How many of those one load can take.
    pub width: i64,
    /// Whether that is as many as the widest access holds, both as they are loaded and as they are then.
    pub is_widest: bool,
}

/// `value` before it was widened, and whether that was done without a sign.
fn narrowed(value: Expr) -> (Expr, bool) {
    if let Some([narrow]) = value.operands_of("arith.extf").or(value.operands_of("arith.extsi")) {
        return narrowed(narrow);
    }
    if let Some([narrow]) = value.operands_of("arith.extui") {
        return (narrow, true);
    }
    if let Some([is_inside, inside, padding]) = value.operands_of("arith.select")
        && padding == Expr::zero(value.ty())
    {
        let (narrow, is_unsigned) = narrowed(inside);
        if narrow.ty().has_zero() {
            return (is_inside.select(narrow, Expr::zero(narrow.ty())), is_unsigned);
        }
    }
    (value, false)
}

/// `value` as one load, if it is that but for a padding with zeros. Where a load's guard is false, it gives zeros.
fn as_load(value: Expr) -> Option<Expr> {
    match value.operands_of("arith.select") {
        Some([is_inside, inside, padding]) if padding == Expr::zero(value.ty()) && !is_inside.reads_memory() => {
            Some(as_load(inside)?.itself_under(is_inside))
        }
        _ => value.offset().map(|_| value),
    }
}

impl Operand {
    pub fn new(value: Expr, line: Axis, depth: Axis) -> Self {
        let (narrow, is_unsigned) = narrowed(value);
        Self { value: as_load(narrow).unwrap_or(narrow), is_unsigned, line, depth }
    }

    pub fn ty(&self) -> Ty {
        self.value.ty()
    }

    pub fn widened(self, ty: Ty) -> Self {
        Self { value: self.value.resized(ty, !self.is_unsigned), ..self }
    }

    pub fn substitute(self, pairs: &[(Expr, Expr)]) -> Self {
        let [line, depth] = [self.line, self.depth].map(|axis| Axis { size: axis.size.substitute(pairs), ..axis });
        Self { value: self.value.substitute(pairs), line, depth, ..self }
    }

    /// Whether its bytes can be copied as they are.
    pub fn is_plain(&self) -> bool {
        self.value.offset().is_some()
    }

    pub fn axis(&self, direction: Direction) -> Axis {
        match direction {
            Direction::Lines => self.line,
            Direction::Depth => self.depth,
        }
    }

    pub fn source(&self) -> Source {
        let most = WIDEST / self.ty().size();
        let is_main = |load: &Expr| load.depends_on(self.line.variable) && load.depends_on(self.depth.variable);
        let Some(load) = self.value.accesses().into_iter().rfind(is_main) else {
            // One load that is the same along the lines or the depth is still copied as it lies.
            let suits = |&width: &i64| !self.is_plain() || takes_runs(self.value, self.depth, width);
            let width = widths_up_to(self.depth.whole_width(most)).find(suits).unwrap_or(1);
            return Source { along: Direction::Depth, width, is_widest: false };
        };
        let most = most.min(WIDEST / load.ty().size());
        let along = if self.reach(load, self.line) < self.reach(load, self.depth) {
            Direction::Lines
        } else {
            Direction::Depth
        };
        let axis = self.axis(along);
        let width = widths_up_to(axis.whole_width(most)).find(|&width| takes_runs(load, axis, width));
        Source { along, width: width.unwrap_or(1), is_widest: width == Some(most) }
    }

    /// How well its loads coalesce: the elements in each, and whether those of neighbouring threads are near.
    pub fn locality(&self) -> (i64, bool) {
        let source = self.source();
        let axis = self.axis(source.along);
        (source.width, self.value.accesses().into_iter().all(|load| self.reach(load, axis) <= 2))
    }

    /// How far `load` moves in memory as a subgroup's lanes go along `axis`.
    fn reach(&self, load: Expr, axis: Axis) -> i64 {
        let offset = load.offset().unwrap_or(load);
        let at = |step: i64| {
            offset.substitute(&[
                (axis.variable, step.into()),
                (self.line.variable, 0.into()),
                (self.depth.variable, 0.into()),
            ])
        };
        let steps = axis.size.estimate().clamp(2, 32) - 1;
        let distance = at(steps) - at(0);
        if distance.reads_memory() { i64::MAX } else { distance.estimate().saturating_abs() / steps }
    }
}

/// Whether each `width` neighbours along `axis` are one aligned access.
fn takes_runs(load: Expr, axis: Axis, width: i64) -> bool {
    let first = Expr::axis(axis.size.over(width)) * width;
    let start_of_run = |step: i64| match *load.substitute(&[(axis.variable, first + step)]).kind() {
        Kind::Load { offset, guard, .. } => Some((offset - step, guard)),
        _ => None,
    };
    let Some((start, guard)) = start_of_run(0) else { return false };
    start.is_multiple_of(width) && (1..width).all(|step| start_of_run(step) == Some((start, guard)))
}
