//! Operations of the LLVM dialect.

use super::Builder;
use crate::mlir::{Op, Type, Value, ValueExt};

/// Stands in a `llvm.getelementptr`'s constant indices for one that is an operand.
const DYNAMIC_INDEX: i32 = i32::MIN;

impl<'a> Builder<'a> {
    /// A call of the intrinsic `llvm.NAME`.
    pub fn intrinsic(self, name: &str, arguments: &[Value<'a>], result: Type<'a>) -> Value<'a> {
        let attributes = [
            ("intrin", self.attributes().string(format!("llvm.{name}"))),
            ("op_bundle_sizes", self.attributes().i32s(&[])),
            self.groups(&[arguments.len(), 0]),
        ];
        self.value("llvm.call_intrinsic", arguments, result, &attributes)
    }

    /// The results of a call of the `llvm.func` `function`.
    pub fn call(self, function: Op<'a>, arguments: &[Value<'a>], results: &[Type<'a>]) -> Vec<Value<'a>> {
        let attributes = [
            ("callee", self.attributes().symbol(&function.symbol().unwrap_or_default())),
            ("op_bundle_sizes", self.attributes().i32s(&[])),
            self.groups(&[arguments.len(), 0]),
        ];
        self.op("llvm.call", arguments, results, &attributes).results()
    }

    /// For code that has been converted already, and can hold no `arith.constant`.
    pub fn llvm_i32(self, value: i64) -> Value<'a> {
        let ty = self.types().integer(32);
        self.value("llvm.mlir.constant", &[], ty, &[("value", self.attributes().integer(ty, value))])
    }

    pub fn null(self) -> Value<'a> {
        self.value("llvm.mlir.zero", &[], self.types().pointer(0), &[])
    }

    /// The address that is `count` of `element` past `pointer`.
    pub fn advance(self, pointer: Value<'a>, count: Value<'a>, element: Type<'a>) -> Value<'a> {
        let make = self.attributes();
        let attributes = [("elem_type", make.of_type(element)), ("rawConstantIndices", make.i32s(&[DYNAMIC_INDEX]))];
        self.value("llvm.getelementptr", &[pointer, count], pointer.ty(), &attributes)
    }

    pub fn field(self, structure: Value<'a>, position: usize, ty: Type<'a>) -> Value<'a> {
        self.value("llvm.extractvalue", &[structure], ty, &[("position", self.attributes().i64s(&[position as i64]))])
    }

    /// A structure or an array of type `ty`.
    pub fn structure(self, ty: Type<'a>, fields: &[Value<'a>]) -> Value<'a> {
        let mut whole = self.value("llvm.mlir.poison", &[], ty, &[]);
        for (position, &field) in (0..).zip(fields) {
            whole = self.value(
                "llvm.insertvalue",
                &[whole, field],
                ty,
                &[("position", self.attributes().i64s(&[position]))],
            );
        }
        whole
    }

    pub fn trap(self) {
        self.op("llvm.intr.trap", &[], &[], &[]);
    }
}
