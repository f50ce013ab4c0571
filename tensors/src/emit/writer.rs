//! Writes the operations that compute expressions. Each is written once, and is then known for the rest of its region.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use gpu_opt_passes::mlir::quote;
use indexmap::{IndexMap, IndexSet};

use super::text::{Text, assigning, list};
use crate::expr::{Expr, Kind, Loop, Operation, Place, Tensor};
use crate::ty::Ty;

/// An SSA value's, with its `%`.
pub type Name = String;

const NO_UNROLLING: &str = "{loop_annotation = #llvm.loop_annotation<unroll = <disable = true>>}";

#[derive(Default)]
pub(super) struct Scope {
    values: HashMap<Expr, Name>,
    /// The low 32 bits of indices.
    pub narrow: HashMap<Expr, Name>,
}

#[derive(Default)]
pub struct Writer {
    pub text: Text,
    /// That of the lines that are written now.
    pub place: Place,
    names: usize,
    pub(super) scope: Scope,
    pub(super) outer_scopes: Vec<Scope>,
    /// For each load that is made together with its neighbours, all of them in order.
    pub(super) runs: HashMap<Expr, Rc<[Expr]>>,
    /// The tensors that it has used, each with whether it wrote to it. They are `%t0` and so on.
    pub tensors: IndexMap<Tensor, bool>,
    /// The host's values that it has used without being told their names. They are `%h0` and so on, as they are stored.
    pub parameters: IndexSet<Expr>,
    /// The type of each array in workgroup memory. They are `%w0` and so on.
    pub arrays: Vec<String>,
    /// What the module must declare for it.
    pub globals: IndexSet<String>,
    /// Whether its loops are already unrolled as far as the registers allow.
    pub forbids_unrolling: bool,
}

impl Writer {
    pub fn new_name(&mut self) -> Name {
        self.names += 1;
        format!("%v{}", self.names)
    }

    pub fn new_names(&mut self, count: usize) -> Vec<Name> {
        (0..count).map(|_| self.new_name()).collect()
    }

    /// Writes an operation that has no result.
    pub fn line(&mut self, operation: impl Into<String>) {
        self.text.push(operation, &self.place);
    }

    /// Writes an operation that has one.
    pub fn assign(&mut self, operation: impl std::fmt::Display) -> Name {
        let name = self.new_name();
        self.line(format!("{name} = {operation}"));
        name
    }

    /// A new variable that stands for the value `name`.
    pub fn named(&mut self, name: Name, ty: Ty) -> Expr {
        let variable = Expr::variable(ty);
        self.bind(variable, name);
        variable
    }

    pub fn bind(&mut self, expr: Expr, name: Name) {
        self.scope.values.insert(expr, name);
    }

    pub(super) fn known(&self, expr: Expr) -> Option<Name> {
        std::iter::once(&self.scope).chain(&self.outer_scopes).find_map(|scope| scope.values.get(&expr)).cloned()
    }

    /// Writes `opening`, and then what `body` writes, whose values are forgotten afterwards. The caller closes the region.
    pub fn region<T>(&mut self, opening: impl Into<String>, body: impl FnOnce(&mut Self) -> T) -> T {
        self.open_region(opening);
        let result = body(self);
        self.leave_region();
        result
    }

    pub fn open_region(&mut self, opening: impl Into<String>) {
        self.text.push_opening(opening);
        self.outer_scopes.push(std::mem::take(&mut self.scope));
    }

    pub fn leave_region(&mut self) {
        self.scope = self.outer_scopes.pop().unwrap_or_default();
    }

    /// Has what `body` writes happen only if `condition` holds.
    pub fn when(&mut self, condition: Expr, body: impl FnOnce(&mut Self)) {
        match condition.as_integer() {
            Some(0) => {}
            Some(_) => body(self),
            None => {
                let condition = self.value(condition);
                self.region(format!("scf.if {condition} {{"), body);
                self.line("}");
            }
        }
    }

    /// A loop of `count` iterations. `step` is given the counter and the loop-carried values, and makes their next ones.
    pub fn repeat(
        &mut self,
        count: Expr,
        firsts: &[Expr],
        step: impl FnOnce(&mut Self, Expr, &[Expr]) -> Vec<Expr>,
    ) -> Vec<Expr> {
        if count == 1.into() {
            return step(self, 0.into(), firsts);
        }
        let counter = Expr::axis(count);
        let carried: Vec<_> = firsts.iter().map(|first| Expr::variable(first.ty())).collect();
        let names = self.write_loop(counter, count, &carried, firsts, |writer| step(writer, counter, &carried));
        names.into_iter().zip(firsts).map(|(name, first)| self.named(name, first.ty())).collect()
    }

    fn write_loop(
        &mut self,
        counter: Expr,
        count: Expr,
        carried: &[Expr],
        firsts: &[Expr],
        step: impl FnOnce(&mut Self) -> Vec<Expr>,
    ) -> Vec<Name> {
        let is_narrow = count.fits_32_bits() && counter.fits_32_bits();
        let [start, end, one] = [0.into(), count, 1.into()].map(|bound| self.index(bound, is_narrow));
        let firsts = self.values(firsts);
        let own = self.new_name();
        let olds = self.new_names(carried.len());
        let results = self.new_names(carried.len());
        let types = list(carried.iter().map(|old| old.ty()));
        let mut opening = format!("{}scf.for {own} = {start} to {end} step {one}", assigning(&results));
        if !carried.is_empty() {
            let pairs = olds.iter().zip(&firsts).map(|(old, first)| format!("{old} = {first}"));
            opening += &format!(" iter_args({}) -> ({types})", list(pairs));
        }
        self.region(format!("{opening} : {} {{", super::indices::index_type(is_narrow)), |writer| {
            writer.bind_index(counter, own, is_narrow);
            for (&old, name) in carried.iter().zip(olds) {
                writer.bind(old, name);
            }
            let steps = step(writer);
            let steps = writer.values(&steps);
            writer.yield_values(&steps, &types);
        });
        self.line(if self.forbids_unrolling { format!("}} {NO_UNROLLING}") } else { "}".into() });
        results
    }

    pub fn yield_values(&mut self, names: &[Name], types: &str) {
        self.line(if names.is_empty() { "scf.yield".into() } else { format!("scf.yield {} : {types}", list(names)) });
    }

    pub fn values(&mut self, exprs: &[Expr]) -> Vec<Name> {
        exprs.iter().map(|&expr| self.value(expr)).collect()
    }

    /// The name of `expr`, after any operations that it still needs.
    pub fn value(&mut self, expr: Expr) -> Name {
        if let Some(name) = self.known(expr) {
            return name;
        }
        let kind = expr.kind();
        let outer_place = self.place.clone();
        // What is on indices is shared so widely that its first place says nothing.
        if matches!(*kind, Kind::Operation(_) | Kind::Load { .. } | Kind::Checked { .. } | Kind::Loop(..)) {
            self.place = expr.place().or(outer_place.clone());
        }
        let name = self.compute(expr, &kind);
        self.place = outer_place;
        self.bind(expr, name.clone());
        name
    }

    fn compute(&mut self, expr: Expr, kind: &Kind) -> Name {
        let ty = expr.ty();
        match kind {
            Kind::Integer(value) if ty == Ty::BOOL => self.assign(format!("arith.constant {}", *value != 0)),
            Kind::Integer(value) => self.assign(format!("arith.constant {value} : {ty}")),
            Kind::Float(bits) => {
                self.assign(format!("arith.constant {:#x} : {ty}", ty.pattern_of(f64::from_bits(*bits))))
            }
            Kind::Host(_) => {
                let number = self.parameters.insert_full(expr).0;
                let stored = self.named(format!("%h{number}"), ty.stored_as());
                self.value(stored.restored(ty))
            }
            Kind::Operation(operation) => self.operation(operation),
            Kind::Load { tensor, offset, guard } => self.load(expr, *tensor, *offset, *guard),
            Kind::Checked { holds, message, value } => {
                self.assert(*holds, message);
                self.value(*value)
            }
            Kind::Loop(steps, result) => self.looped(steps).swap_remove(*result),
            _ => self.wide_index(expr),
        }
    }

    pub fn assert(&mut self, holds: Expr, message: &str) {
        let holds = self.value(holds);
        self.line(format!("cf.assert {holds}, {}", quote(message)));
    }

    fn operation(&mut self, operation: &Operation) -> Name {
        let Operation { name, attributes, operands, results, result } = operation;
        let names = self.values(operands);
        let own = self.new_names(results.len());
        let types = format!("({}) -> ({})", list(operands.iter().map(|operand| operand.ty())), list(results));
        self.line(format!("{}\"{name}\"({}) {{{attributes}}} : {types}", assigning(&own), list(names)));
        own[*result].clone()
    }

    fn looped(&mut self, steps: &Loop) -> Vec<Name> {
        for inner in invariant_loops(steps) {
            self.value(inner);
        }
        let names = self.write_loop(steps.counter, steps.count, &steps.carried, &steps.firsts, |_| steps.steps.clone());
        for (result, name) in Expr::looped(steps.clone()).into_iter().zip(&names) {
            self.bind(result, name.clone());
        }
        names
    }
}

/// The loops in the steps of `outer` that give the same in each iteration. LLVM would not move a whole loop out.
fn invariant_loops(outer: &Loop) -> Vec<Expr> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = outer.steps.clone();
    while let Some(part) = pending.pop() {
        if !seen.insert(part) {
            continue;
        }
        if !matches!(*part.kind(), Kind::Loop(..)) {
            pending.extend(part.kind().operands());
        } else if !part.parts().iter().any(|inner| *inner == outer.counter || outer.carried.contains(inner)) {
            found.push(part);
        }
    }
    found
}
