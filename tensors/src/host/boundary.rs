//! Converts between the source's types, with a memref for each tensor, and the plain numbers and pointers used here.

use super::Host;
use super::memory::Owner;
use crate::emit::{Name, list};
use crate::expr::{Expr, Tensor, product};
use crate::graph::{Typed, Value};
use crate::ty::Ty;

/// What a memref whose type is written `memref` holds.
fn element_of(memref: &str) -> &str {
    let mut rest = memref.strip_prefix("memref<").and_then(|inner| inner.strip_suffix('>')).unwrap_or(memref);
    while let Some((_, later)) =
        rest.split_once('x').filter(|(size, _)| size.chars().all(|it| it.is_ascii_digit() || "?*".contains(it)))
    {
        rest = later;
    }
    rest
}

impl Host<'_> {
    fn convert(&mut self, name: Name, from: &str, to: &str) -> Name {
        if from == to {
            return name;
        }
        let cast =
            if from == "index" || to == "index" { "arith.index_cast" } else { "builtin.unrealized_conversion_cast" };
        self.writer.assign(format!("{cast} {name} : {from} to {to}"))
    }

    /// A value that is no tensor, in the source's type `ty`.
    pub(super) fn give_scalar(&mut self, scalar: Expr, ty: &str) -> Name {
        let name = self.writer.value(scalar);
        if scalar.ty() == Ty::Other { name } else { self.convert(name, &scalar.ty().to_string(), ty) }
    }

    pub(super) fn receive_scalar(&mut self, scalar: Expr, name: Name, ty: &str) {
        let name = if scalar.ty() == Ty::Other { name } else { self.convert(name, ty, &scalar.ty().to_string()) };
        self.writer.bind(scalar, name);
    }

    /// The value of `typed`, which is no tensor.
    pub(super) fn give_plain(&mut self, typed: &Typed) -> Name {
        match typed.value {
            Value::Scalar(scalar) => self.give_scalar(scalar, &typed.ty),
            Value::Tensor(tensor) => self.pointer_to(tensor),
        }
    }

    /// The address of the memref `name`, whose sizes become the values of the unknown ones in `shape`.
    pub(super) fn open_memref(&mut self, name: &str, ty: &str, shape: &[Expr]) -> Name {
        for (axis, &size) in (0..).zip(shape).filter(|(_, size)| size.is_host_value()) {
            let axis = self.writer.as_index_type(Expr::from(axis));
            let given = self.writer.assign(format!("memref.dim {name}, {axis} : {ty}"));
            self.receive_scalar(size, given, "index");
        }
        let address = self.writer.assign(format!("memref.extract_aligned_pointer_as_index {name} : {ty} -> index"));
        let address = self.convert(address, "index", "i64");
        self.writer.assign(format!("llvm.inttoptr {address} : i64 to !llvm.ptr"))
    }

    /// A memref of the type `ty` for the elements at `pointer`.
    pub(super) fn make_memref(&mut self, pointer: &str, shape: &[Expr], ty: &str) -> Name {
        let rank = shape.len();
        let arrays = if rank == 0 { String::new() } else { format!(", array<{rank} x i64>").repeat(2) };
        let descriptor = format!("!llvm.struct<(ptr, ptr, i64{arrays})>");
        let mut fields =
            vec![(vec![0], pointer.to_owned()), (vec![1], pointer.to_owned()), (vec![2], self.writer.value(0.into()))];
        for axis in 0..rank {
            fields.push((vec![3, axis], self.writer.value(shape[axis])));
            fields.push((vec![4, axis], self.writer.value(product(&shape[axis + 1..]))));
        }
        let mut whole = self.writer.assign(format!("llvm.mlir.poison : {descriptor}"));
        for (position, field) in fields {
            whole = self.writer.assign(format!("llvm.insertvalue {field}, {whole}[{}] : {descriptor}", list(position)));
        }
        let dynamic = format!("memref<{}{}>", "?x".repeat(rank), element_of(ty));
        let memref = self.convert(whole, &descriptor, &dynamic);
        if dynamic == ty { memref } else { self.writer.assign(format!("memref.cast {memref} : {dynamic} to {ty}")) }
    }

    /// The types of what carries `values` into and out of regions. A tensor is a pointer and its sizes.
    pub(super) fn carried_types(&self, values: &[Typed]) -> Vec<String> {
        let mut types = Vec::new();
        for typed in values {
            match typed.value {
                Value::Scalar(_) => types.push(typed.ty.clone()),
                Value::Tensor(tensor) => {
                    types.push("!llvm.ptr".into());
                    types.extend(self.graph[tensor].shape.iter().map(|_| "i64".into()));
                }
            }
        }
        types
    }

    /// What carries `values`. Whoever receives a tensor owns it.
    pub(super) fn carry(&mut self, values: &[Typed], is_last_use: impl Fn(Tensor) -> bool) -> Vec<Name> {
        let mut names = Vec::new();
        for typed in values {
            match typed.value {
                Value::Scalar(scalar) => names.push(self.give_scalar(scalar, &typed.ty)),
                Value::Tensor(tensor) => {
                    names.push(self.take(tensor, is_last_use(tensor)));
                    names.extend(self.writer.values(&self.graph[tensor].shape));
                }
            }
        }
        names
    }

    /// Says that `names` carry `values`.
    pub(super) fn receive(&mut self, values: &[Typed], names: &[Name]) {
        let mut names = names.iter().cloned();
        for typed in values {
            let name = names.next().unwrap_or_default();
            match typed.value {
                Value::Scalar(scalar) => self.receive_scalar(scalar, name, &typed.ty),
                Value::Tensor(tensor) => {
                    self.settle(tensor, name, Owner::Itself);
                    for (&size, name) in
                        self.graph[tensor].shape.iter().zip(&mut names).filter(|(size, _)| size.is_host_value())
                    {
                        self.writer.bind(size, name);
                    }
                }
            }
        }
    }
}
