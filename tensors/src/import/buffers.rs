//! Where tensors meet memrefs. Each crossing is a copy, so that neither side sees the other's later changes.

use gpu_opt_passes::mlir::{self, Op, TypeExt, ValueExt};
use gpu_opt_passes::{Result, bail};
use melior::ir::TypeLike;

use super::{Importer, host_type, is_tensor, unsupported};
use crate::expr::Expr;
use crate::graph::{Statement, Typed, Value};
use crate::ty::Ty;

impl<'a> Importer<'a, '_> {
    /// A new memref of the type `ty` with the elements of `name`.
    fn copy_to_memref(&mut self, name: mlir::Value<'a>, ty: String) -> Result<Typed> {
        let tensor = self.require(self.tensor(name)?);
        let memref = Typed { value: Value::Scalar(Expr::host(Ty::Other)), ty };
        self.state(Statement::ToMemref { tensor, memref: memref.clone(), is_given: false });
        Ok(memref)
    }

    /// A memref whose rows have no gaps.
    fn plain_memref(&mut self, op: Op<'a>, name: mlir::Value<'a>) -> Result<Typed> {
        if !name.ty().has_identity_layout() {
            bail!(unsupported(op, "its memref must be ranked, and have the default layout"));
        }
        Ok(self.pass_all(&[name])?.remove(0))
    }

    /// Compiles a `linalg.generic` on memrefs as one on copies of them, and copies its results back.
    pub(super) fn generic_on_memrefs(&mut self, op: Op<'a>) -> Result<()> {
        let mut values = Vec::new();
        for name in op.operands() {
            if !name.ty().is_mem_ref() {
                values.push(self.operand(name)?);
                continue;
            }
            let memref = self.plain_memref(op, name)?;
            let tensor = self.given(op, name)?;
            self.state(Statement::FromMemref { memref, tensor });
            values.push(Value::Tensor(tensor));
        }
        let outputs = op.operand_groups().pop().unwrap_or_default();
        for (&name, result) in outputs.iter().zip(self.generic(op, &values, outputs.len())?) {
            let memref = self.plain_memref(op, name)?;
            let tensor = self.require(result);
            self.state(Statement::ToMemref { tensor, memref, is_given: true });
        }
        Ok(())
    }

    pub(super) fn bufferization(&mut self, op: Op<'a>) -> Result<Vec<Value>> {
        let operands = op.operands();
        match op.name() {
            "bufferization.to_tensor" => {
                let memref = self.plain_memref(op, operands[0])?;
                let value = self.receive(op, op.results()[0])?.value;
                self.state(Statement::FromMemref { memref, tensor: self.tensor(op.results()[0])? });
                Ok(vec![value])
            }
            "bufferization.to_buffer" => {
                Ok(vec![self.copy_to_memref(operands[0], op.results()[0].ty().to_text())?.value])
            }
            "bufferization.materialize_in_destination" if is_tensor(&operands[1]) => Ok(vec![self.value(operands[0])?]),
            "bufferization.materialize_in_destination" => {
                let memref = self.plain_memref(op, operands[1])?;
                let tensor = self.require(self.tensor(operands[0])?);
                self.state(Statement::ToMemref { tensor, memref, is_given: true });
                Ok(Vec::new())
            }
            "bufferization.alloc_tensor" => match operands.iter().find(|operand| is_tensor(operand)) {
                Some(&original) => Ok(vec![self.value(original)?]),
                None => Ok(vec![Value::Tensor(self.empty(op, &op.operand_groups()[0])?)]),
            },
            "bufferization.dealloc_tensor" => Ok(Vec::new()),
            _ => bail!(unsupported(op, "it is not among the operations on tensors")),
        }
    }

    /// Has the host run `op` with memrefs for its tensors. It reads a vector, or calls a function that is only declared,
    /// such as `printMemrefF32`.
    pub(super) fn with_memrefs(&mut self, op: Op<'a>) -> Result<Vec<Value>> {
        if self.element.is_some() || op.results().iter().any(is_tensor) {
            bail!(unsupported(op, "a function that is only declared cannot compute a tensor"));
        }
        let mut operands = Vec::new();
        for name in op.operands() {
            operands.push(match is_tensor(&name) {
                true => self.copy_to_memref(name, host_type(name.ty()))?,
                false => self.pass_all(&[name])?.remove(0),
            });
        }
        self.state_kept(op, op.operands(), operands)
    }
}
