//! Makes operations from typed values. Knows the spelling of upstream's operations, and no lowering.
//!
//! Nothing is verified as it is made: operands must have the types that each operation needs, and the verifier, which
//! runs after a lowering, reports it if they do not.

mod arith;
mod combining;
mod control;
mod llvm;
mod memory;
mod vector;

pub(crate) use arith::{FloatTest, IntegerTest};
pub(crate) use combining::Combining;
pub(crate) use memory::Layout;

use crate::mlir::{Attribute, Attributes, Ir, NewOp, Op, Type, Types, Value};

/// Puts operations in front of one that exists, at its location.
#[derive(Clone, Copy)]
pub(crate) struct Builder<'a> {
    ir: &'a Ir<'a>,
    anchor: Op<'a>,
}

impl<'a> Builder<'a> {
    pub fn before(ir: &'a Ir<'a>, anchor: Op<'a>) -> Self {
        Self { ir, anchor }
    }

    /// `op` must not be the last of its block.
    pub fn after(ir: &'a Ir<'a>, op: Op<'a>) -> Self {
        Self::before(ir, op.next().unwrap_or(op))
    }

    pub fn attributes(self) -> Attributes<'a> {
        self.ir.attributes()
    }

    pub fn types(self) -> Types<'a> {
        self.ir.types()
    }

    /// Any operation without regions.
    pub fn op(
        self,
        name: &str,
        operands: &[Value<'a>],
        results: &[Type<'a>],
        attributes: &[(&str, Attribute<'a>)],
    ) -> Op<'a> {
        self.ir.insert_before(self.anchor, NewOp { name, operands, results, attributes })
    }

    /// The result of an operation that has one.
    pub fn value(
        self,
        name: &str,
        operands: &[Value<'a>],
        result: Type<'a>,
        attributes: &[(&str, Attribute<'a>)],
    ) -> Value<'a> {
        self.op(name, operands, &[result], attributes).results()[0]
    }

    /// An operation with the name and the attributes of `model`.
    pub fn like(self, model: Op<'a>, operands: &[Value<'a>], results: &[Type<'a>]) -> Op<'a> {
        self.renamed(model, model.name(), operands, results)
    }

    /// An operation called `name`, with the attributes of `model`.
    pub fn renamed(self, model: Op<'a>, name: &str, operands: &[Value<'a>], results: &[Type<'a>]) -> Op<'a> {
        let attributes = model.attributes();
        let attributes: Vec<_> = attributes.iter().map(|(name, value)| (name.as_str(), *value)).collect();
        self.op(name, operands, results, &attributes)
    }

    /// Puts a copy of `op` here. It uses the same values from outside as `op` does.
    pub fn copy(self, op: Op<'a>) -> Op<'a> {
        self.ir.copy_before(op, self.anchor)
    }

    /// Moves `op` to where this builder works.
    pub fn adopt(self, op: Op<'a>) {
        self.ir.move_before(op, self.anchor);
    }

    /// The attribute that says how many operands are in each of an operation's groups.
    pub fn groups(self, sizes: &[usize]) -> (&'static str, Attribute<'a>) {
        let sizes: Vec<_> = sizes.iter().map(|&size| size as i32).collect();
        ("operandSegmentSizes", self.attributes().i32s(&sizes))
    }
}
