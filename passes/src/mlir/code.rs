//! Builds the replacement for an operation as MLIR text, which reads as the IR that it makes.

use super::{Ir, Op, TypeExt, Value, ValueExt};
use crate::{Kind, Result};

/// A sequence of operations over values from the surrounding IR. Values in it are SSA names, such as `%v3`.
///
/// The text must hold no user's text that has not been through [`quote`](super::quote).
#[derive(Default)]
pub struct Code<'a> {
    inputs: Vec<Value<'a>>,
    body: String,
    names: usize,
}

impl<'a> Code<'a> {
    /// The name by which the code can use `value`.
    pub fn input(&mut self, value: Value<'a>) -> String {
        self.inputs.push(value);
        format!("%in{}", self.inputs.len() - 1)
    }

    /// A name that nothing has yet.
    pub fn fresh(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    /// Adds an operation with one result, and returns the result's name.
    pub fn value(&mut self, operation: impl AsRef<str>) -> String {
        let name = self.fresh();
        self.line(format!("{name} = {}", operation.as_ref()));
        name
    }

    /// Adds any text: an operation without results, or the start or end of a region.
    pub fn line(&mut self, text: impl AsRef<str>) {
        self.body.push_str(text.as_ref());
        self.body.push('\n');
    }

    /// An `i32` constant.
    pub fn i32(&mut self, value: impl Into<i64>) -> String {
        self.value(format!("arith.constant {} : i32", value.into() as i32))
    }

    /// An `index` constant.
    pub fn index(&mut self, value: u64) -> String {
        self.value(format!("arith.constant {value} : index"))
    }

    /// `arith.<operation>` on an `i32` and a constant.
    pub fn i32_with(&mut self, operation: &str, left: &str, right: impl Into<i64>) -> String {
        let right = self.i32(right);
        self.value(format!("arith.{operation} {left}, {right} : i32"))
    }

    /// A call of an LLVM intrinsic, with each argument as its name and its type.
    pub fn intrinsic(&mut self, name: &str, arguments: &[(&str, &str)], result: &str) -> String {
        let (names, types): (Vec<_>, Vec<_>) = arguments.iter().copied().unzip();
        self.value(format!(
            "llvm.call_intrinsic \"llvm.{name}\"({}) : ({}) -> {result}",
            names.join(", "),
            types.join(", ")
        ))
    }

    /// Puts the code in front of `anchor`, and returns the values that `outputs` name, each with its type.
    pub fn insert_before(self, ir: &'a Ir<'_>, anchor: Op<'a>, outputs: &[(&str, &str)]) -> Result<Vec<Value<'a>>> {
        let arguments: Vec<_> =
            self.inputs.iter().enumerate().map(|(n, it)| format!("%in{n}: {}", it.ty().to_text())).collect();
        let (names, types): (Vec<_>, Vec<_>) = outputs.iter().copied().unzip();
        // Nothing verifies the wrapper, so a module can stand in for a function.
        let source = format!(
            "\"builtin.module\"() ({{\n^bb0({}):\n{}\"builtin.unrealized_conversion_cast\"({}) : ({}) -> ()\n}}) : () -> ()",
            arguments.join(", "),
            self.body,
            names.join(", "),
            types.join(", "),
        );
        let snippet = Ir::parse(ir.context(), "", source.as_bytes()).map_err(|error| {
            let reason = error.diagnostics().first().map_or("", |diagnostic| &diagnostic.message);
            anchor
                .error(Kind::Unsupported, format!("`{}` cannot be lowered with these types", anchor.name()))
                .note(reason)
        })?;
        Ok(ir.inline(&snippet, &self.inputs, anchor))
    }

    /// Replaces `op` with the code, and its results with the values that `outputs` name.
    pub fn replace(self, ir: &'a Ir<'_>, op: Op<'a>, outputs: &[&str]) -> Result<()> {
        let types: Vec<_> = op.results().into_iter().map(|result| result.ty().to_text()).collect();
        let outputs: Vec<_> = outputs.iter().zip(&types).map(|(name, ty)| (*name, ty.as_str())).collect();
        let values = self.insert_before(ir, op, &outputs)?;
        ir.replace(op, &values);
        Ok(())
    }
}
