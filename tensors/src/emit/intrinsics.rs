//! Writes the LLVM operations whose types no expression has: vectors, structures, intrinsics and inline assembly.

use gpu_opt_passes::mlir::quote;

use super::text::list;
use super::writer::{Name, Writer};
use crate::expr::Expr;
use crate::ty::Ty;

/// An SSA value of any type.
#[derive(Clone)]
pub struct Raw {
    pub name: Name,
    pub ty: String,
}

/// The type of `count` numbers. One stands by itself.
pub fn vector_type(ty: Ty, count: usize) -> String {
    if count == 1 { ty.to_string() } else { format!("vector<{count}x{ty}>") }
}

pub fn structure_type(ty: Ty, count: usize) -> String {
    format!("!llvm.struct<({})>", list(vec![ty; count]))
}

fn names(values: &[Raw]) -> String {
    list(values.iter().map(|value| &value.name))
}

fn types(values: &[Raw]) -> String {
    list(values.iter().map(|value| &value.ty))
}

impl Writer {
    pub fn raw(&mut self, expr: Expr) -> Raw {
        Raw { name: self.value(expr), ty: expr.ty().to_string() }
    }

    pub fn raws(&mut self, exprs: &[Expr]) -> Vec<Raw> {
        exprs.iter().map(|&expr| self.raw(expr)).collect()
    }

    pub fn vector_of(&mut self, elements: &[Expr]) -> Raw {
        if let [only] = elements {
            return self.raw(*only);
        }
        let ty = vector_type(elements[0].ty(), elements.len());
        let mut name = self.assign(format!("llvm.mlir.poison : {ty}"));
        for (position, &element) in (0..).zip(elements) {
            let element = self.value(element);
            let position = self.index(position.into(), true);
            name = self.assign(format!("llvm.insertelement {element}, {name}[{position} : i32] : {ty}"));
        }
        Raw { name, ty }
    }

    /// The `count` numbers of the type `ty` in `vector`.
    pub fn elements_of(&mut self, vector: &Raw, ty: Ty, count: usize) -> Vec<Expr> {
        if count == 1 {
            return vec![self.named(vector.name.clone(), ty)];
        }
        let element = |position: i64| {
            let position = self.index(position.into(), true);
            let name = self.assign(format!("llvm.extractelement {}[{position} : i32] : {}", vector.name, vector.ty));
            self.named(name, ty)
        };
        (0..count as i64).map(element).collect()
    }

    /// The same for a structure.
    pub fn fields_of(&mut self, structure: &Raw, ty: Ty, count: usize) -> Vec<Expr> {
        let field = |position: usize| {
            let name = self.assign(format!("llvm.extractvalue {}[{position}] : {}", structure.name, structure.ty));
            self.named(name, ty)
        };
        (0..count).map(field).collect()
    }

    /// The bits of `elements`, as a value of the type `ty`.
    pub fn packed_as(&mut self, elements: &[Expr], ty: &str) -> Raw {
        let vector = self.vector_of(elements);
        if vector.ty == ty {
            return vector;
        }
        Raw { name: self.assign(format!("llvm.bitcast {} : {} to {ty}", vector.name, vector.ty)), ty: ty.into() }
    }

    /// Calls the intrinsic `name`, which has no result.
    pub fn call(&mut self, name: &str, arguments: &[Raw]) {
        self.line(format!("llvm.call_intrinsic \"{name}\"({}) : ({}) -> ()", names(arguments), types(arguments)));
    }

    /// Calls one that gives a value of the type `ty`.
    pub fn call_for(&mut self, ty: String, name: &str, arguments: &[Raw]) -> Raw {
        let call = format!("llvm.call_intrinsic \"{name}\"({}) : ({}) -> {ty}", names(arguments), types(arguments));
        Raw { name: self.assign(call), ty }
    }

    /// Writes `text`, which may touch any memory. `updated` are the first operands, and the result has their new values.
    /// `others` each have a constraint, and are numbered from twice as many on.
    pub fn assembly(&mut self, text: &str, updated: &[Expr], others: &[(&str, Raw)]) -> Vec<Expr> {
        let ties: Vec<_> = (0..updated.len()).map(|number| number.to_string()).collect();
        let tied = self.raws(updated);
        let mut operands: Vec<_> = ties.iter().map(String::as_str).zip(tied).collect();
        operands.extend_from_slice(others);
        self.assembly_for(updated.first().map_or(Ty::I32, |first| first.ty()), updated.len(), text, &operands)
    }

    /// The same for `text` that gives `count` new numbers of the type `ty`, after which its `operands` are numbered.
    pub fn assembly_for(&mut self, ty: Ty, count: usize, text: &str, operands: &[(&str, Raw)]) -> Vec<Expr> {
        let mut constraints = vec![if ty.is_float() { "=f" } else { "=r" }; count];
        constraints.extend(operands.iter().map(|(constraint, _)| *constraint));
        constraints.push("~{memory}");
        let operands: Vec<_> = operands.iter().map(|(_, operand)| operand.clone()).collect();

        let head = format!("llvm.inline_asm has_side_effects {}, \"{}\"", quote(text), constraints.join(","));
        let operation = format!("{head} {} : ({})", names(&operands), types(&operands));
        if count == 0 {
            self.line(format!("{operation} -> ()"));
            return Vec::new();
        }
        let structure = structure_type(ty, count);
        let results = Raw { name: self.assign(format!("{operation} -> {structure}")), ty: structure };
        self.fields_of(&results, ty, count)
    }
}
