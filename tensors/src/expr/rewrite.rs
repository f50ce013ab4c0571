//! Walks over expressions, and makes new ones of them.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::{Expr, Kind, Loop, Operation, Tensor, set_place};

/// The operations that stop a program, or are undefined, for some divisors.
const DIVISIONS: [&str; 7] = [
    "arith.divsi",
    "arith.divui",
    "arith.remsi",
    "arith.remui",
    "arith.ceildivsi",
    "arith.ceildivui",
    "arith.floordivsi",
];

impl Expr {
    /// All that `roots` are made of, with each after its operands.
    pub fn parts_of(roots: &[Self]) -> Vec<Self> {
        let mut parts = Vec::new();
        let mut seen = HashSet::new();
        let mut pending: Vec<_> = roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((expr, is_ready)) = pending.pop() {
            if is_ready {
                parts.push(expr);
            } else if seen.insert(expr) {
                pending.push((expr, true));
                pending.extend(expr.kind().operands().into_iter().rev().map(|operand| (operand, false)));
            }
        }
        parts
    }

    pub fn parts(self) -> Vec<Self> {
        Self::parts_of(&[self])
    }

    pub fn depends_on(self, part: Self) -> bool {
        self.parts().contains(&part)
    }

    /// Its reads and its loads.
    pub fn accesses(self) -> Vec<Self> {
        self.parts().into_iter().filter(|part| part.tensor().is_some()).collect()
    }

    /// The tensors that `roots` read.
    pub fn tensors_in(roots: &[Self]) -> IndexSet<Tensor> {
        Self::parts_of(roots).into_iter().filter_map(Self::tensor).collect()
    }

    pub fn has_variables(self) -> bool {
        self.parts().into_iter().any(|part| matches!(*part.kind(), Kind::Variable { .. }))
    }

    pub fn has_loop(self) -> bool {
        self.parts().into_iter().any(|part| matches!(*part.kind(), Kind::Loop(..)))
    }

    /// The same kind of expression on `new`, which are in the order of [`Kind::operands`].
    fn with_operands(self, new: &[Self]) -> Self {
        match &*self.kind() {
            Kind::Sum(terms, constant) => {
                let mut factors = new.iter();
                let mut parts = Self::from(*constant).terms();
                for term in terms {
                    let own = factors.by_ref().take(term.factors.len());
                    parts.extend(own.fold(Self::from(term.coefficient), |all, &factor| all * factor).terms());
                }
                Self::sum(parts).rejoined()
            }
            Kind::Quotient(..) => new[0].over(new[1]),
            Kind::Remainder(..) => new[0].modulo(new[1]),
            Kind::Least(..) => new[0].least(new[1]),
            Kind::Greatest(..) => new[0].greatest(new[1]),
            Kind::IsNotNegative(_) => new[0].at_least(0),
            Kind::Integer(_) | Kind::Float(_) | Kind::Variable { .. } | Kind::Host(_) => self,
            Kind::Operation(operation) => Self::of(Operation { operands: new.into(), ..operation.clone() }),
            Kind::Read { tensor, .. } => Self::read(*tensor, self.ty(), new[1..].into(), new[0]),
            Kind::Load { tensor, .. } => Self::load(*tensor, self.ty(), new[1], new[0]),
            Kind::Checked { message, .. } => new[1].checked(new[0], message),
            Kind::Loop(old, result) => {
                let (firsts, steps) = new[1..].split_at(old.carried.len());
                Self::looped(Loop { count: new[0], firsts: firsts.into(), steps: steps.into(), ..old.clone() })[*result]
            }
        }
    }

    /// Makes `roots` anew from their leaves up. `change` is given each old part and the same on its new operands.
    pub fn rewrite_all(roots: &[Self], mut change: impl FnMut(Self, Self) -> Self) -> Vec<Self> {
        let mut done = HashMap::new();
        let outer_place = set_place(None);
        for part in Self::parts_of(roots) {
            set_place(part.place());
            let old = part.kind().operands();
            let new: Vec<Self> = old.iter().map(|operand| done[operand]).collect();
            done.insert(part, change(part, if old == new { part } else { part.with_operands(&new) }));
        }
        set_place(outer_place);
        roots.iter().map(|root| done[root]).collect()
    }

    pub fn rewrite(self, change: impl FnMut(Self, Self) -> Self) -> Self {
        Self::rewrite_all(&[self], change)[0]
    }

    /// `roots` with the second of each pair in place of the first.
    pub fn substitute_all(roots: &[Self], pairs: &[(Self, Self)]) -> Vec<Self> {
        Self::rewrite_all(roots, |old, new| pairs.iter().find(|(from, _)| *from == old).map_or(new, |(_, to)| *to))
    }

    pub fn substitute(self, pairs: &[(Self, Self)]) -> Self {
        Self::substitute_all(&[self], pairs)[0]
    }

    /// It with `indices` for `axes`, and harmless where `guard` is false.
    pub fn at(self, axes: &[Self], indices: &[Self], guard: Self) -> Self {
        self.rewrite(|old, new| match axes.iter().position(|&axis| axis == old) {
            Some(position) => indices[position],
            // What has been folded into something else has been dealt with as that.
            None if std::mem::discriminant(&*old.kind()) != std::mem::discriminant(&*new.kind()) => new,
            None => new.itself_under(guard),
        })
    }

    /// It, made harmless where `guard` is false. Its operands must be so already.
    pub fn itself_under(self, guard: Self) -> Self {
        if guard == true.into() {
            return self;
        }
        let mut operands = self.kind().operands();
        match &*self.kind() {
            // The one element of a tensor of rank 0 is always there.
            Kind::Read { indices, .. } if indices.is_empty() => return self,
            Kind::Read { .. } | Kind::Load { .. } => operands[0] = guard.and(operands[0]),
            Kind::Checked { .. } => operands[0] = guard.negated().or(operands[0]),
            Kind::Loop(..) => operands[0] = guard.select(operands[0], 0.into()),
            Kind::Operation(operation) if DIVISIONS.contains(&&*operation.name) && operands[1].range().0 < 1 => {
                operands[1] = guard.select(operands[1], Self::integer(self.ty(), 1));
            }
            _ => return self,
        }
        self.with_operands(&operands)
    }
}
